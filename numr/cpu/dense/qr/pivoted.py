"""Blocked QR with column pivoting, of a column-major matrix, in LAPACK's packed form (its geqp3).

Norms only shrink, so a stale one is an upper bound. Within a panel, only the columns whose bound could
make them the pivot follow each reflector; they are kept in front. The others catch up at its end, in a
matrix product. The pivots are still exactly those of greatest norm.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.qr.passes import multiply_columns
from numr.cpu.dense.qr.reflector import column_norm, make_reflector
from numr.cpu.dense.qr.triangle import extend_triangle
from numr.cpu.dense.scaling import epsilon_of
from numr.cpu.dense.sizes import PIVOTED_PANEL
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix, column_major, padded_length, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.gemm.tile import SET, SUBTRACT
from numr.cpu.gemm.vector import multiply_vector
from numr.cpu.jit import Pointer, inline, kernel, record, shared
from numr.cpu.simd import (
    as_pointer,
    as_reals,
    cast,
    lanes_of,
    load,
    quotient,
    size_of,
    sqrt,
    squared_modulus,
    store,
)

#: Fewer columns than this do not repay the packing of a matrix product.
_MANY_COLUMNS = 48
_BANDS = 3
_NARROW_PANEL = 8


@record
class _Norms:
    """For each column: the norm of what is left of it, and that norm when it was last measured."""

    current: Pointer
    measured: Pointer
    #: The square of their ratio. Once it is below `trusted`, cancellation has taken half of its digits.
    fraction: Pointer
    trusted: float
    #: Where each column came from.
    order: Pointer
    #: Where it would be if only pivots were exchanged, as in LAPACK. This breaks ties.
    place: Pointer

    def beats(self, column: int, other: int) -> bool:
        mine, theirs = self.current[column], self.current[other]
        return mine > theirs or (mine == theirs and self.place[column] < self.place[other])

    def is_spent(self, column: int) -> bool:
        return self.fraction[column] <= self.trusted


@record
class _Panel:
    """The columns from `start` on are changed only at its end, by V times their `weights`, Tᴴ `dots`."""

    a: Matrix
    start: int
    norms: _Norms
    v: Matrix
    t_adjoint: Matrix
    dots: Matrix
    weights: Matrix
    #: Rows of R, for their share of each norm.
    finished: Matrix


@inline
def _panel_width(rows: int, columns: int, team: Team) -> int:
    """The bands of a matrix with few rows would otherwise take more memory than the matrix."""
    most = max(_NARROW_PANEL, rows // (8 * _BANDS)) if columns > 4 * rows else columns
    return max(1, min(min(rows, most), team.tuning[PIVOTED_PANEL]))


@kernel
def pivoted_room(like: Pointer, rows: int, columns: int, team: Team) -> int:
    """Return the elements of room that `factor_pivoted` needs."""
    width, line = _panel_width(rows, columns, team), padded_length(like, columns)
    matrices = width * (padded_length(like, rows) + padded_length(like, width) + _BANDS * line)
    return matrices + 4 * line * max(1, 8 // size_of(like))


@inline
def _panel_at(a: Matrix, start: int, order: Pointer, room: Pointer, width: int) -> _Panel:
    v = column_major(room, a.rows, width)
    t_adjoint = row_major(v.at(0, width), width, width)
    bands = row_major(t_adjoint.at(width, 0), _BANDS * width, a.columns)
    lists, count = as_pointer(bands.at(bands.rows, 0), 0.0), a.columns
    places = as_pointer(lists + 3 * count, order)
    norms = _Norms(lists, lists + count, lists + 2 * count, sqrt(epsilon_of(room)), order, places)
    dots, weights, finished = bands, bands.corner(width, 0), bands.corner(2 * width, 0)
    return _Panel(a, start, norms, v.corner(start, 0), t_adjoint, dots, weights, finished)


@shared
def factor_pivoted(
    a: Matrix, taus: Matrix, order: Pointer, pivoting: bool, room: Pointer, team: Team
) -> None:
    """Overwrite `a` with R and, below it, the reflectors. Column `j` of R is that of `a[:, order[j]]`."""
    start, width = 0, _panel_width(a.rows, a.columns, team)
    panel = _panel_at(a, 0, order, room, width)
    places = panel.norms.place
    for column in range(a.columns):
        order[column] = places[column] = column
        _measure(panel, 0, column, pivoting)
    while start < taus.rows:
        panel = _panel_at(a, start, order, room, width)
        stop = _factor_panel(panel, min(start + width, taus.rows), taus, team)
        trailing = a.corner(start, stop)
        weights = panel.weights.block(0, stop, stop - start, trailing.columns)
        multiply(trailing, SUBTRACT, panel.v.column_range(0, stop - start), weights, team)
        for column in range(stop, a.columns):
            if panel.norms.is_spent(column):
                _measure(panel, stop, column, pivoting)
        start = stop
        if team.should_stop(work_of(trailing.rows, trailing.columns, width)):
            return
    for column in range(start, a.columns):
        while places[column] != column:
            _swap(panel, column, places[column], 0)


@kernel
def _measure(panel: _Panel, row: int, column: int, pivoting: bool) -> None:
    """Without pivoting all norms count as zero, and ties go to the earlier column."""
    norm = column_norm(panel.a.at(row, column), panel.a.rows - row) if pivoting else 0.0
    panel.norms.current[column], panel.norms.measured[column], panel.norms.fraction[column] = norm, norm, 1


@kernel
def _factor_panel(panel: _Panel, last: int, taus: Matrix, team: Team) -> int:
    """Factor up to column `last`, or until a norm must be measured afresh; return where that was."""
    at = followers = panel.start
    clear_matrix(panel.t_adjoint)
    while at < last and not team.should_stop(0):
        followers = _admit(panel, at, followers, team)
        pivot = _best(panel.norms, at, followers)
        if pivot < 0:
            break
        _swap(panel, at, pivot, at - panel.start)
        _take_place(panel.norms.place, at)
        taus[at, 0] = _reflect(panel, at, team)
        at += 1
        _catch_up(panel, at - panel.start - 1, at - panel.start, at, followers, team)
    _catch_up(panel, 0, at - panel.start, followers, panel.a.columns, team)
    return at


@inline
def _take_place(places: Pointer, at: int) -> None:
    holder = at
    while places[holder] != at:
        holder += 1
    _exchange(places, at, holder)


@kernel
def _best(norms: _Norms, first: int, last: int) -> int:
    """Return the column of greatest norm, or -1 if one of the norms is spent."""
    best = first
    for column in range(first, last):
        if norms.is_spent(column):
            return -1
        if norms.beats(column, best):
            best = column
    return best


@inline
def _admit(panel: _Panel, at: int, followers: int, team: Team) -> int:
    """Bring forward every column that might beat those before `followers`, and return their new end."""
    norms, done = panel.norms, at - panel.start
    if followers == at:
        _swap(panel, at, _best(norms, at, panel.a.columns), 0)
        followers += 1
        _catch_up(panel, 0, done, at, followers, team)
    best, admitted = _best(norms, at, followers), followers
    if best >= 0:
        for column in range(followers, panel.a.columns):
            if norms.beats(column, best):
                _swap(panel, admitted, column, 0)
                admitted += 1
        _catch_up(panel, 0, done, followers, admitted, team)
    return admitted


@kernel
def _swap(panel: _Panel, one: int, other: int, reflectors: int) -> None:
    if one == other:
        return
    first, second, norms = panel.a.at(0, one), panel.a.at(0, other), panel.norms
    lanes = lanes_of(first)
    whole = panel.a.rows & -lanes
    for row in range(0, whole, lanes):
        kept = load(first + row)
        store(first + row, load(second + row))
        store(second + row, kept)
    for row in range(whole, panel.a.rows):
        first[row], second[row] = second[row], first[row]
    for row in range(reflectors):
        _exchange(panel.dots.at(row, 0), one, other)
        _exchange(panel.weights.at(row, 0), one, other)
    _exchange(norms.current, one, other)
    _exchange(norms.measured, one, other)
    _exchange(norms.fraction, one, other)
    _exchange(norms.order, one, other)
    _exchange(norms.place, one, other)


@inline
def _exchange(items: Pointer, one: int, other: int) -> None:
    items[one], items[other] = items[other], items[one]


@inline
def _reflect(panel: _Panel, at: int, team: Team) -> Any:
    """Bring the pivot's column up to date, add its reflector to the panel, and return its tau."""
    done, column = at - panel.start, panel.a.block(panel.start, at, panel.v.rows, 1)
    earlier, v = panel.v.column_range(0, done), panel.v.column_range(done, done + 1)
    multiply_vector(column, SUBTRACT, earlier, panel.weights.block(0, at, done, 1), team)
    tau, beta = make_reflector(column.at(done, 0), column.rows - done)
    copy_matrix(v, column)
    clear_matrix(v.row_range(0, done))
    column[done, 0] = beta
    dots = panel.finished.block(0, 0, 1, done).T
    multiply_vector(dots, SET, earlier.T, v.conjugate, team)
    extend_triangle(panel.t_adjoint, dots, tau, team)
    return tau


@kernel
def _catch_up(panel: _Panel, known: int, done: int, first: int, last: int, team: Team) -> None:
    """Let the columns from `first` to `last` follow the panel's reflectors from `known` to `done`."""
    new, count = done - known, last - first
    if new == 0 or count == 0:
        return
    columns, v = panel.a.block(panel.start, first, panel.v.rows, count), panel.v.column_range(known, done)
    dots, weights = panel.dots.block(0, first, done, count), panel.weights.block(0, first, done, count)
    if new == 1 or count >= _MANY_COLUMNS:
        _product(dots.corner(known, 0), SET, v.H, columns, team)
    else:
        multiply_columns(dots.corner(known, 0), v, columns)
    _product(weights.corner(known, 0), SET, panel.t_adjoint.block(known, 0, new, done), dots, team)
    finished, norms = panel.finished.block(0, first, new, count), panel.norms
    copy_matrix(finished, columns.row_range(known, done))
    _product(finished, SUBTRACT, panel.v.block(known, 0, new, done), weights, team)
    for column in range(first, last):
        if norms.measured[column] > 0:
            for row in range(new):
                share = quotient(
                    finished[row, column - first], cast(norms.measured[column], as_reals(v.data))
                )
                norms.fraction[column] -= squared_modulus(share)
            norms.current[column] = norms.measured[column] * sqrt(max(norms.fraction[column], 0.0))


@kernel
def _product(c: Matrix, action: int, a: Matrix, b: Matrix, team: Team) -> None:
    if c.rows == 1:
        multiply_vector(c.T, action, b.T, a.T, team)
    else:
        multiply(c, action, a, b, team)
