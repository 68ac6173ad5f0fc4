"""The passes over a whole matrix that begin and end a blocked factorisation."""

from __future__ import annotations

from numr.contract import DType, int32
from numr.cuda.jit import (
    WARP,
    Arguments,
    Variable,
    block_index,
    block_size,
    constant,
    lane_index,
    loop,
    minimum,
    select,
    thread_index,
    warp_index,
    when,
    wide,
)
from numr.cuda.kernels.dense.pivots import FAULTLESS, fault_of, not_a_number, read_verdict
from numr.cuda.kernels.dense.teams import block_least


def copy_lower(given: Arguments, dtype: DType) -> None:
    """Copy what lies at least `depth` below the diagonal, a tile to a block. The rest is the identity's."""
    source, target = given.stack(dtype), given.stack(dtype)
    rows, columns, depth = given.integers(3)
    rest, across = given.divisor().divmod(block_index())
    number, down = given.divisor().divmod(rest)
    source_matrix, target_matrix = source.matrix(number), target.matrix(number)
    by_rows, places = abs(target_matrix.column_stride) <= abs(target_matrix.row_stride), []
    for first in range(0, WARP, block_size() // WARP):
        line = first + warp_index()
        row, column = select(by_rows, [line, lane_index()], [lane_index(), line])
        row, column = down * WARP + row, across * WARP + column
        is_inside, instead = (row < rows) & (column < columns), select(row == column, constant(dtype, 1), 0)
        x = source_matrix.at(row, column).get(0, is_inside & (row - column >= depth), instead)
        places.append((is_inside, row, column, x))
    for is_inside, row, column, x in places:
        with when(is_inside):
            target_matrix[row, column] = x


def judge_diagonal(given: Arguments, dtype: DType) -> None:
    """Report each matrix's first bad pivot, and fill its row-major result with NaN if it has one."""
    a, results, verdict = given.stack(dtype), given.pointer(dtype), read_verdict(given)
    order, size, number = given.integer(int32), given.integer(), block_index()
    matrix, first = a.matrix(number), Variable(FAULTLESS)
    for at in loop(thread_index(), order, block_size(), unroll=4):
        first.value = minimum(first.value, fault_of(matrix[at, at], at))
    fault = block_least(first.value)
    verdict.report(fault, number, order, thread_index() == 0)
    with when(fault != FAULTLESS):
        for at in loop(wide(thread_index()), size, block_size()):
            results[number * size + at] = not_a_number(dtype)
