"""Factoring one block, once every earlier block has been subtracted from it."""

from __future__ import annotations

import math
from typing import Any

from numr.cpu.dense.triangular.solve import Triangle, solve_columns
from numr.cpu.gemm.team import Team
from numr.cpu.jit import Const, Pointer, Variable, inline, loop, shared, staged, when
from numr.cpu.simd import (
    conj,
    first_lanes,
    lanes_of,
    load,
    multiply_add,
    select,
    splat,
    sqrt,
    squared_modulus,
    store,
)
from numr.cpu.sparse.cholesky.blocks import Block

#: The columns that are worked on at once, in registers.
GROUP = 4


@inline
def factor_block(block: Block, widest_light: int, team: Team) -> int:
    """Return the first column, in L's numbering, whose pivot is not positive and finite, or -1."""
    start = 0 if block.width <= widest_light else block.below & -lanes_of(block.origin)
    failed = _eliminate(block, start)
    if failed >= 0:
        return block.row(failed)
    if start > 0:
        diagonal = Triangle(block.part(block.below, block.height).H, False, False)
        solve_columns(diagonal, block.part(0, start), team)
    return -1


@shared
def _eliminate(block: Block, start: int) -> int:
    """Finish the rows from `start`, a group of columns at a time. The odd ones go first, with no sums."""
    low = block.height - 1 - (block.width - 1) % GROUP
    failed = _finish_any_group(block, start, low, min(GROUP, block.height - low))
    while failed < 0 and low > block.below:
        low -= GROUP
        multiply_group(
            block, low + GROUP, low, GROUP, start, low + GROUP, block.column(low), block.stride, True
        )
        failed = _finish_group(block, start, low, GROUP)
    return failed


@staged
def multiply_group(
    block: Any,
    first: int,
    low: int,
    count: Const,
    start: int,
    stop: int,
    target: Pointer,
    stride: int,
    subtracts: Const,
) -> None:
    """Multiply the rows from `start` to `stop` by the adjoint of `count` from `low`, in columns from `first`.

    Whole vectors are done, and `start` must begin one. Products go to `target[which * stride + row]`.
    """
    lanes = lanes_of(target)
    paired = start + ((stop - start + lanes - 1) & (-2 * lanes))

    def do_tile(row: Any, vectors: int) -> None:
        places = [[target + (at * stride + row + k * lanes) for k in range(vectors)] for at in range(count)]
        sums = [[Variable(splat(0, target)) for _ in line] for line in places]
        with loop(first, block.height) as term:
            column = block.origin + term * block.stride
            factors = [load(column + (row + k * lanes)) for k in range(vectors)]
            for at, totals in enumerate(sums):
                scalar = conj(column[low + at])
                for factor, total in zip(factors, totals, strict=True):
                    total.value = multiply_add(scalar, factor, total.value)
        for line, totals in zip(places, sums, strict=True):
            for place, total in zip(line, totals, strict=True):
                store(place, load(place) - total.value if subtracts else total.value)

    with loop(start, paired, 2 * lanes) as row:
        do_tile(row, 2)
    with when(paired < stop):
        do_tile(paired, 1)


@staged
def _finish_any_group(block: Any, start: int, low: int, count: int) -> int:
    failed = Variable(-1)
    for size in range(1, GROUP + 1):
        with when(count == size):
            failed.value = _finish_group(block, start, low, size)
    return failed.value


@staged
def _finish_group(block: Any, start: int, low: int, count: Const) -> int:
    """Eliminate within `count` columns, and clear above their diagonal. Return a bad pivot, or -1."""
    lanes, pivots = lanes_of(block.origin), [low + at for at in reversed(range(count))]
    columns = [block.origin + pivot * block.stride for pivot in pivots]
    corner, inverses, failed = _factor_corner(columns, pivots)
    end = (pivots[0] + lanes) & -lanes
    with loop(start, end, lanes) as row:
        solved: list[Any] = []
        for at, column in enumerate(columns):
            rest = load(column + row)
            for earlier, finished in enumerate(solved):
                rest = multiply_add(-conj(corner[earlier][at]), finished, rest)
            solved.append(inverses[at] * rest)
            store(column + row, select(first_lanes(pivots[at] - row, lanes), solved[at], 0))
    with loop(end, block.stride, lanes) as row:
        for column in columns:
            store(column + row, splat(0, column))
    for at, column in enumerate(columns):
        column[pivots[at]] = corner[at][at]
    return failed


def _factor_corner(columns: list[Any], pivots: list[Any]) -> tuple[list[dict[int, Any]], list[Any], Any]:
    """Return the finished triangle where some columns meet their own rows, and its pivots' reciprocals."""
    size = len(columns)
    corner = [{row: column[pivots[row]] for row in range(at, size)} for at, column in enumerate(columns)]
    squares, inverses = [own[at].real for at, own in enumerate(corner)], []
    for at, own in enumerate(corner):
        own[at] = sqrt(squares[at])
        inverses.append(1 / own[at])
        for row in range(at + 1, size):
            own[row] = inverses[at] * own[row]
        for later in range(at + 1, size):
            squares[later] = squares[later] - squared_modulus(own[later])
            for row in range(later + 1, size):
                corner[later][row] = multiply_add(-conj(own[later]), own[row], corner[later][row])
    failed: Any = -1
    for at in reversed(range(size)):
        failed = select((squares[at] > 0) & (squares[at] < math.inf), failed, pivots[at])
    return corner, inverses, failed
