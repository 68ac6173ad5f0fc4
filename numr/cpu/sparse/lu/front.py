"""Elimination in one dense front, where only the leading rows and columns may hold pivots.

A column with no acceptable pivot among those rows moves behind the others, and is left for the parent.
Columns are halved as in dense LU, so that a large front spends its time in the matrix product.
"""

from __future__ import annotations

import math
from typing import Any

from numr.cpu.dense.triangular.pivots import divided, has_reciprocal, reciprocal
from numr.cpu.dense.triangular.solve import Triangle, solve_columns
from numr.cpu.gemm.matrix import Matrix, padded_length
from numr.cpu.gemm.product import EVERYWHERE, Product, multiply, sweep
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import SUBTRACT, tile_columns
from numr.cpu.jit import Pointer, Variable, inline, kernel, loop, record, shared, staged
from numr.cpu.simd import (
    CACHE_LINE_BYTES,
    first_lanes,
    lanes_of,
    load,
    max_lanes,
    multiply_add,
    quotient,
    select,
    size_of,
    splat,
    store,
    taxicab_modulus,
)
from numr.cpu.threads.workspace import round_up

#: So many pivots are taken one at a time, and applied without packing.
_LEAF = 8
#: A front of this side is not worth a call of the product.
_TINY = 16
#: From this side on, columns could crowd a few sets of the cache.
_PADDED_SIDE = 64
#: A column that fails is tried once more, after the other pivots have changed it.
_PASSES = 2


@record
class Pivoting:
    """The thresholds are shares of the greatest magnitude in the pivot's column."""

    #: A diagonal element this large is taken without a search.
    preferred: float
    #: No smaller element is a pivot.
    least: float
    #: The greatest element and multiplier so far.
    growth: Pointer


@record
class Front:
    """A square by columns, each of which is aligned and padded with zeros to whole vectors."""

    data: Pointer
    side: int
    stride: int
    #: How many of the leading rows and columns are fully summed.
    candidates: int
    row_labels: Pointer
    column_labels: Pointer

    def column(self, number: int) -> Pointer:
        return self.data + number * self.stride

    @property
    def matrix(self) -> Matrix:
        return Matrix(self.data, self.side, self.side, 1, self.stride)


@inline
def front_stride(like: Pointer, side: int) -> int:
    if side >= _PADDED_SIDE:
        return padded_length(like, side)
    return round_up(side, CACHE_LINE_BYTES // size_of(like))


@shared
def eliminate_front(front: Front, rule: Pivoting, team: Team) -> int:
    """Return how many pivots were taken. They lead, and the corner after them is the Schur complement."""
    is_tiny, done = front.side <= _TINY or front.candidates == 1, 0
    for _ in range(_PASSES):
        if is_tiny:
            done = _eliminate_leaf(front, done, front.candidates, front.side, rule)
        else:
            done = _eliminate_columns(front, done, front.candidates, rule, team)
        if done == front.candidates:
            break
    if not is_tiny:
        _update(front, 0, done, front.candidates, front.side, team)
    return done


@kernel
def _eliminate_columns(front: Front, start: int, stop: int, rule: Pivoting, team: Team) -> int:
    """Return where the pivots end. The columns from there to `stop` failed, and have had every update."""
    if stop - start <= _LEAF:
        return _eliminate_leaf(front, start, stop, stop, rule)
    if team.should_stop(0):
        return start
    middle = start + round_up((stop - start) // 2, _LEAF)
    done = _eliminate_columns(front, start, middle, rule, team)
    _update(front, start, done, middle, stop, team)
    failed = middle - done
    for moved in range(min(failed, stop - middle)):
        _exchange(front, done + moved, stop - 1 - moved)
    end = _eliminate_columns(front, done, stop - failed, rule, team)
    _update(front, done, end, stop - failed, stop, team)
    return end


@kernel
def _update(front: Front, start: int, stop: int, first: int, last: int, team: Team) -> None:
    """Apply the pivots from `start` to `stop` to the columns from `first` to `last`."""
    count, a = stop - start, front.matrix
    if count == 0 or first == last:
        return
    top, multipliers = a.block(start, first, count, last - first), a.block(stop, start, a.rows - stop, count)
    rest = a.block(stop, first, a.rows - stop, last - first)
    if count > _LEAF:
        solve_columns(Triangle(a.block(start, start, count, count), True, True), top, team)
        multiply(rest, SUBTRACT, multipliers, top, team)
        return
    _solve_few(a.at(start, start), top)
    if rest.rows > 0:
        product = Product(rest.T, top.T, multipliers.T, SUBTRACT, EVERYWHERE)
        sweep(product, multipliers.data, front.stride, tile_columns(front.data))


@kernel
def _solve_few(lower: Pointer, top: Matrix) -> None:
    stride = top.column_stride
    for row in range(1, top.rows):
        for column in range(top.columns):
            own = top.data + column * stride
            total = own[row]
            for earlier in range(row):
                total = multiply_add(-lower[earlier * stride + row], own[earlier], total)
            own[row] = total


@kernel
def _eliminate_leaf(front: Front, start: int, stop: int, last: int, rule: Pivoting) -> int:
    """As `_eliminate_columns`, a pivot at a time, and updating the columns up to `last`."""
    at = start
    while at < stop:
        column = front.column(at)
        greatest = float(_greatest_from(column, at, front.side))
        row, size = at, float(taxicab_modulus(column[at]))
        if not (size >= rule.preferred * greatest and size > 0):
            for other in range(at + 1, front.candidates):
                if taxicab_modulus(column[other]) > size:
                    row, size = other, float(taxicab_modulus(column[other]))
        if size >= rule.least * greatest and size > 0:
            if row != at:
                _exchange_rows(front, at, row)
            if greatest > rule.growth[0] * min(size, 1.0):
                rule.growth[0] = greatest / min(size, 1.0)
            _take_pivot(front, at, last)
            at += 1
        else:
            if size != size:
                rule.growth[0] = math.inf
            stop -= 1
            _exchange(front, at, stop)
    return at


@staged
def _greatest_from(column: Pointer, start: int, stop: int) -> Any:
    lanes = lanes_of(column)
    first = start & -lanes
    sizes = select(first_lanes(start - first, lanes), 0, taxicab_modulus(load(column + first)))
    best = Variable(select(sizes > 0, sizes, 0))
    with loop(first + lanes, stop, lanes) as row:
        sizes = taxicab_modulus(load(column + row))
        best.value = select(sizes > best.value, sizes, best.value)
    return max_lanes(best.value)


@inline
def _take_pivot(front: Front, at: int, last: int) -> None:
    column, lanes = front.column(at), lanes_of(front.data)
    pivot = column[at]
    if not has_reciprocal(pivot):
        for row in range(at + 1, front.side):
            column[row] = quotient(column[row], pivot)
        pivot = splat(1, column)[0]
    inverse = reciprocal(pivot)
    # Aligned vectors let a load follow a store at once, but the first has rows that must not change.
    for row in range((at + 1) & -lanes, front.side, lanes):
        entries, is_above = load(column + row), first_lanes(at + 1 - row, lanes)
        multipliers = divided(entries, pivot, inverse)
        store(column + row, select(is_above, entries, multipliers))
        negated = select(is_above, splat(0, column), -multipliers)
        for number in range(at + 1, last):
            later = front.column(number)
            store(later + row, multiply_add(later[at], negated, load(later + row)))


@kernel
def _exchange_rows(front: Front, one: int, other: int) -> None:
    _swap(front.row_labels + one, front.row_labels + other, 1, 1)
    _swap(front.data + one, front.data + other, front.side, front.stride)


@kernel
def _exchange(front: Front, one: int, other: int) -> None:
    """Exchange two columns, and their rows too, so that the diagonal stays the diagonal."""
    if one != other:
        _exchange_rows(front, one, other)
        _swap(front.column_labels + one, front.column_labels + other, 1, 1)
        _swap(front.column(one), front.column(other), front.side, 1)


@inline
def _swap(one: Pointer, other: Pointer, count: int, stride: int) -> None:
    for step in range(count):
        at = step * stride
        one[at], other[at] = other[at], one[at]
