"""The Cholesky factor of a small matrix.

It is found in a transposed copy, where the columns of L are rows and so fill vectors. A few rows at a
time are brought up to date in registers, and their diagonal block is factored in scalars.
"""

from __future__ import annotations

import math
from typing import Any

from numr.cpu.gemm.copying import copy_matrix
from numr.cpu.gemm.matrix import Matrix, row_major
from numr.cpu.jit import Const, Variable, loop, shared, staged
from numr.cpu.simd import (
    conj,
    first_lanes,
    holds_complex,
    lanes_of,
    load,
    multiply_add,
    select,
    splat,
    sqrt,
    squared_modulus,
    stack_array,
    store,
)
from numr.cpu.threads.workspace import round_up

LARGEST_LEAF = 64
#: Room for the padded rows of any dtype.
_ROOM = LARGEST_LEAF * (LARGEST_LEAF + 16)


@staged
def _height(like: Any) -> Const:
    return 4 if holds_complex(like) else 8


@shared
def factor_leaf(factor: Matrix, a: Matrix) -> int:
    """Write L, and zeros above it, from the lower triangle of `a`, which may be the same memory.

    Return the first pivot that is not positive and finite, or -1.
    """
    order, lanes, height = a.rows, lanes_of(a.data), _height(a.data)
    room = row_major(stack_array(a.data, _ROOM), round_up(order, height), round_up(order, height))
    # What pads the rows and columns is never used, but stray subnormal numbers there would be slow.
    for row in range(room.rows):
        for column in range((order - 1) & -lanes if row < order else 0, room.columns, lanes):
            store(room.at(row, column), splat(0, a.data))
    copy = room.block(0, 0, order, order)
    copy_matrix(copy, a.T)
    for start in range(0, order, height):
        _update_rows(copy, start)
        failed = start + _factor_rows(copy, start)
        if failed < min(start + height, order):
            return failed
    copy_matrix(factor, copy.T)
    return -1


@staged
def _update_rows(a: Any, start: int) -> None:
    lanes = lanes_of(a.data)
    with loop(start & -lanes, select(start > 0, a.columns, 0), lanes) as column:
        places = [a.data + ((start + row) * a.row_stride + column) for row in range(_height(a.data))]
        entries = [Variable(conj(load(place))) for place in places]
        with loop(0, start) as earlier:
            finished = a.data + earlier * a.row_stride
            # Negating or conjugating the one vector is cheaper than doing so to each scalar.
            negated = -conj(load(finished + column))
            for row, entry in enumerate(entries):
                entry.value = multiply_add(finished[start + row], negated, entry.value)
        for place, entry in zip(places, entries, strict=True):
            store(place, conj(entry.value))


@staged
def _factor_rows(a: Any, start: int) -> int:
    """Finish the rows from `start`, and return how many come before the first bad pivot."""
    lanes, height = lanes_of(a.data), _height(a.data)
    rows = [a.data + (start + row) * a.row_stride for row in range(height)]
    block, inverses, good = _factor_block([row + start for row in rows])
    with loop(0, start & -lanes, lanes) as column:
        for row in rows:
            store(row + column, splat(0, row))
    with loop(start & -lanes, a.columns, lanes) as column:
        solved: list[Any] = []
        for at, row in enumerate(rows):
            rest = load(row + column)
            for earlier, above in enumerate(solved):
                rest = multiply_add(-conj(block[earlier][at]), above, rest)
            solved.append(inverses[at] * rest)
            store(row + column, select(first_lanes(start + at - column, lanes), 0, solved[at]))
    for at, row in enumerate(rows):
        row[start + at] = block[at][at]
    return good


def _factor_block(rows: list[Any]) -> tuple[list[dict[int, Any]], list[Any], Any]:
    """Return the finished upper triangle of a block, its pivots' reciprocals, and how many are good."""
    size = len(rows)
    block = [{column: row[column] for column in range(at, size)} for at, row in enumerate(rows)]
    squares, inverses = [own[at].real for at, own in enumerate(block)], []
    for at, own in enumerate(block):
        own[at] = sqrt(squares[at])
        inverses.append(1 / own[at])
        for column in range(at + 1, size):
            own[column] = inverses[at] * own[column]
        for later in range(at + 1, size):
            squares[later] = squares[later] - squared_modulus(own[later])
            for column in range(later + 1, size):
                block[later][column] = multiply_add(-conj(own[later]), own[column], block[later][column])
    good: Any = size
    for at in reversed(range(size)):
        good = select((squares[at] > 0) & (squares[at] < math.inf), good, at)
    return block, inverses, good
