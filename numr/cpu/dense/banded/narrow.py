"""Narrow bands, whose speed is set by the wait for each pivot rather than by arithmetic."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64
from numr.cpu.dense.banded.band import Band, open_band
from numr.cpu.dense.triangular.pivots import give_up, is_finite, is_usable
from numr.cpu.gemm.batch import Batch, for_each_matrix
from numr.cpu.gemm.copying import MOVE_WORK, clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team, open_team
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel
from numr.cpu.simd import cast, lanes_of, load, multiply_add, quotient, store, taxicab_modulus
from numr.cpu.threads.workspace import Slots

#: Between looks for Ctrl-C.
_ROUND_ROWS = 1 << 10


def solve_banded(dtype: DType) -> Entry:
    return Entry(_solve_banded, Scratch, int64, int, int, int, dtype, dtype, dtype)


@kernel
def _solve_banded(
    scratch: Tensor, tuning: Tensor, lenient: bool, below: int, above: int, ab: Tensor, b: Tensor, x: Tensor
) -> int:
    band, batch = open_band(below, above, ab, b, x)
    if batch.work_each == 0:
        return 0
    team, space = open_team(scratch, tuning, x.data, batch.work)
    copies, space = space.take_each(x.data, band.held_size(1), batch.slots(team))
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _solve_one, (lenient, band, (b, x), copies))


@kernel
def _solve_one(
    batch: Batch, index: int, slot: int, team: Team, lenient: bool, band: Band, arrays: Any, copies: Slots
) -> int:
    b, x = arrays
    right, solution = (
        batch.matrix_or_column(b, index, b.ndim == 1),
        batch.matrix_or_column(x, index, b.ndim == 1),
    )
    a, held = band.given(batch, index), band.held(copies[slot], 1)
    if band.below == 1 and band.above == 1 and right.columns == 1:
        bad, pivot = _eliminate_tridiagonal(held.data, solution.data, a, right)
        if bad < 0:
            _substitute_tridiagonal(held.data, solution.data, band.order)
    else:
        copy_matrix(solution, right)
        bad, pivot = _eliminate(held, solution, a, band, team)
        if bad < 0:
            _substitute(held, solution, team)
    return 0 if bad < 0 else give_up(solution, index, bad, pivot == 0 and not lenient)


@kernel
def _eliminate_tridiagonal(upper: Pointer, x: Pointer, a: Matrix, b: Matrix) -> Any:
    """Store three elements for each row of U. Return the place and value of a bad pivot, or -1."""
    last, zero = a.rows - 1, cast(0, x)
    pivot, beside, term = a[0, 0], a[0, 1], b[0, 0]
    for at in range(last):
        own = pivot, beside, zero, term
        other = a[at + 1, at], a[at + 1, at + 1], a[at + 1, at + 2] if at + 1 < last else zero, b[at + 1, 0]
        if taxicab_modulus(other[0]) > taxicab_modulus(pivot):
            own, other = other, own
        if not is_usable(own[0]):
            return at, own[0]
        upper[3 * at], upper[3 * at + 1], upper[3 * at + 2], x[at] = own
        factor = -quotient(other[0], own[0])
        pivot, beside = multiply_add(factor, own[1], other[1]), multiply_add(factor, own[2], other[2])
        term = multiply_add(factor, own[3], other[3])
    upper[3 * last], upper[3 * last + 1], upper[3 * last + 2], x[last] = pivot, zero, zero, term
    return -1 if is_usable(pivot) else last, pivot


@kernel
def _substitute_tridiagonal(upper: Pointer, x: Pointer, order: int) -> None:
    near = far = cast(0, x)
    for at in range(order - 1, -1, -1):
        row = upper + 3 * at
        rest = multiply_add(-row[2], far, x[at])
        # Dividing first keeps the division out of the wait for the last unknown, but could overflow.
        unknown = multiply_add(-quotient(row[1], row[0]), near, quotient(rest, row[0]))
        if not is_finite(unknown):
            unknown = quotient(multiply_add(-row[1], near, rest), row[0])
        x[at] = unknown
        near, far = unknown, near


@kernel
def _eliminate(held: Matrix, x: Matrix, a: Matrix, band: Band, team: Team) -> Any:
    """Load each row when a pivot first needs it. Return the place and value of a bad pivot, or -1."""
    clear_matrix(held.block(0, 0, band.below, held.row_stride))
    for row in range(band.below):
        _load_row(held, a, band, row)
    for at in range(band.order):
        if at + band.below < band.order:
            _load_row(held, a, band, at + band.below)
        stop, width = min(at + band.below + 1, band.order), min(held.row_stride, band.order - at)
        chosen, top = at, held.at(at, at)
        for row in range(at + 1, stop):
            chosen = row if taxicab_modulus(held[row, at]) > taxicab_modulus(held[chosen, at]) else chosen
        if chosen != at:
            _exchange(top, held.at(chosen, at), width)
            _exchange(x.at(at, 0), x.at(chosen, 0), x.columns)
        if not is_usable(top[0]):
            return at, top[0]
        for row in range(at + 1, stop):
            own = held.at(row, at)
            factor = -quotient(own[0], top[0])
            own[0] = 0  # the next column of the row above
            for column in range(1, width):
                own[column] = multiply_add(factor, top[column], own[column])
            _add_row(x, row, factor, at)
        if _should_stop(at, held, x, team):
            return at, top[0]
    return -1, cast(0, x.data)


@kernel
def _substitute(held: Matrix, x: Matrix, team: Team) -> None:
    lanes = lanes_of(x.data)
    whole = x.columns & -lanes
    for at in range(x.rows - 1, -1, -1):
        top, own, width = held.at(at, at), x.at(at, 0), min(held.row_stride, x.rows - at)
        for column in range(0, whole, lanes):
            rests = load(own + column)
            for ahead in range(width - 1, 0, -1):
                rests = multiply_add(-top[ahead], load(x.at(at + ahead, 0) + column), rests)
            store(own + column, quotient(rests, top[0]))
        for column in range(whole, x.columns):
            rest = own[column]
            for ahead in range(width - 1, 0, -1):
                rest = multiply_add(-top[ahead], x.at(at + ahead, 0)[column], rest)
            own[column] = quotient(rest, top[0])
        if _should_stop(at, held, x, team):
            return


@inline
def _should_stop(row: int, held: Matrix, x: Matrix, team: Team) -> bool:
    return row % _ROUND_ROWS == 0 and team.should_stop(MOVE_WORK * _ROUND_ROWS * held.row_stride * x.columns)


@inline
def _load_row(held: Matrix, a: Matrix, band: Band, row: int) -> None:
    start, stop = band.columns_of(row)
    if row > 0:
        held[row, start - 1] = 0  # the next column of the row above
    for column in range(start, stop):
        held.at(row, 0)[column] = a[row, column]


@inline
def _exchange(one: Pointer, other: Pointer, count: int) -> None:
    for at in range(count):
        one[at], other[at] = other[at], one[at]


@inline
def _add_row(x: Matrix, row: int, factor: Any, source: int) -> None:
    own, other, whole = x.at(row, 0), x.at(source, 0), x.columns & -lanes_of(x.data)
    for column in range(0, whole, lanes_of(own)):
        store(own + column, multiply_add(factor, load(other + column), load(own + column)))
    for column in range(whole, x.columns):
        own[column] = multiply_add(factor, other[column], own[column])
