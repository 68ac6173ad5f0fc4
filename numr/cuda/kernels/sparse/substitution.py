"""Substitution in a triangle whose rows and columns are in order of level."""

from __future__ import annotations

from typing import NamedTuple

from numr.contract import DType, int32, int64
from numr.core.primitives.sparse import BAD_PIVOT
from numr.cuda.jit import (
    Arguments,
    Complex,
    Matrix,
    Number,
    Pointer,
    Status,
    Value,
    Variable,
    added,
    atomic,
    barrier,
    block_index,
    block_size,
    cast,
    constant,
    either,
    fma,
    global_index,
    is_finite,
    leading_zeros,
    leave_if,
    loop,
    maximum,
    minimum,
    scalar,
    select,
    thread_index,
    when,
    wide,
)
from numr.cuda.kernels.team import Team
from numr.gpu.sparse.terms import factor_dtype
from numr.scalar import functions

#: The entries that a thread loads before it needs the first.
_BATCH = 4


def take_rows(given: Arguments, dtype: DType) -> None:
    """Write the chosen rows of a matrix."""
    source, target = (Matrix(given.pointer(dtype), *given.integers(2)) for _ in range(2))
    chosen, count = given.pointer(int64), given.integer()
    row, column = given.divisor().divmod(global_index())
    leave_if(row >= count)
    target[row, column] = source[chosen[row], column]


class _Triangle(NamedTuple):
    data: Pointer
    indices: Pointer
    pointers: Pointer

    def sums(self, row: Value, is_real: Value, team: Team, x: Matrix) -> list[Number]:
        """Return a member's share of a row's products with what is solved, and of its pivot."""
        factor = factor_dtype(self.data.dtype, x.start.dtype)
        total, pivot = Variable(constant(x.start.dtype, 0)), Variable(constant(factor, 0))
        start, stop = wide(self.pointers[row]), select(is_real, wide(self.pointers[row + 1]), 0)
        for first in loop(start + team.member, stop, _BATCH * team.size):
            places = [first + at * team.size for at in range(_BATCH)]
            columns, entries = (
                [each[minimum(at, stop - 1)] for at in places] for each in (self.indices, self.data)
            )
            solved = [x[column, 0] for column in columns]
            for at, column, entry, element in zip(places, columns, entries, solved, strict=True):
                entry = cast(entry, self.data.dtype, factor)
                total.value = select(
                    (at < stop) & (column != row), fma(entry, element, total.value), total.value
                )
                pivot.value += select((at < stop) & (column == row), entry, 0)
        return [total.value, pivot.value]


def solve_levels(given: Arguments, data: DType, index: DType, dtype: DType) -> None:
    """Overwrite the rows of some levels with the solution. Lanes take columns, and teams take rows.

    Several levels need a barrier between them, so each group of columns must then have a single block.
    """
    triangle = _Triangle(*given.pointers((data, index, index)))
    table, order, whole = given.pointers((int64, int64, dtype))
    status, columns, lane_bits = given.status(), given.integer(), given.integer(int32)
    is_lower, is_unit = (x != 0 for x in given.integers(2))
    block, group = given.divisor().divmod(block_index())
    first_level, end_level, blocks = given.integers(3)
    column = (group << lane_bits) + (thread_index() & (1 << lane_bits) - 1)
    x = Matrix(whole + minimum(column, columns - 1), columns * dtype.itemsize, 0)
    for level in loop(first_level, end_level):
        (start, first_entry), (stop, end_entry) = ((table + 2 * at).load(2) for at in (level, level + 1))
        mean_bits = leading_zeros(stop - start) - leading_zeros(end_entry - first_entry)
        team = Team(minimum(maximum(mean_bits - 2, 0), block_size().bit_length() - 1 - lane_bits), lane_bits)
        teams = team.count >> lane_bits
        for first in loop(start + block * teams, stop, blocks * teams):
            row = first + (team.number >> lane_bits)
            is_real, row = (row < stop) & (column < columns), minimum(row, stop - 1)
            right = x[row, 0]
            total, pivot = team.join(triangle.sums(row, is_real, team, x), added)
            with when(is_real & (team.member == 0)):
                result = Variable(right - total)
                with when(~is_unit):
                    result.value = _quotient(result.value, pivot)
                    with when((pivot == 0) | ~is_finite(pivot)):
                        _report_pivot(status, order[row], is_lower)
                x[row, 0] = result.value
        barrier()


def _quotient(a: Number, b: Number) -> Number:
    return scalar(functions.divide, a, b) if isinstance(b, Complex) else a / b


def _report_pivot(status: Status, row: Value, is_lower: Value) -> None:
    """Keep the one that a plain substitution would meet first."""
    with either(is_lower) as (from_the_top, from_the_bottom):
        with from_the_top:
            status.report_least(BAD_PIVOT * (row + 1))
        with from_the_bottom:
            atomic("max", status.words, BAD_PIVOT * (row + 1))
