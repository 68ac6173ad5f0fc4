"""Reduction to Hessenberg form by reflectors (LAPACK's gehrd and orghr)."""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.columns import scale_column
from numr.cpu.dense.qr.factor import Room, adopt_reflectors, form_q, set_identity
from numr.cpu.dense.qr.reflector import make_reflector
from numr.cpu.dense.schur.sizes import HESSENBERG_PANEL
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix, column_major, padded_length, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import SET, SUBTRACT
from numr.cpu.gemm.vector import multiply_vector
from numr.cpu.jit import Pointer, inline, kernel, record, shared
from numr.cpu.simd import conj, lanes_of


@inline
def _panel_columns(order: int, team: Team) -> int:
    most = team.tuning[HESSENBERG_PANEL]
    return max(1, min(most, max(most // 2, order // 256 * 16)))


@inline
def _room_for_q(room: Pointer, order: int, team: Team) -> Room:
    return Room(room, order, order, order, max(1, min(order, _panel_columns(order, team))))


@kernel
def hessenberg_room(like: Pointer, order: int, team: Team) -> int:
    width, length = _panel_columns(order, team), padded_length(like, order)
    for_panels = (5 * width + 1) * length + (width + 1) * padded_length(like, width)
    return length + max(for_panels, _room_for_q(like, order, team).size)


@shared
def reduce_to_hessenberg(a: Matrix, q: Matrix, room: Pointer, team: Team) -> None:
    """Overwrite the row-major `a` with Qᴴ a Q, and fill the column-major `q` unless it has no rows."""
    order, first = a.rows, _first_unreduced_column(a)
    taus, room, width = room, room + padded_length(room, order), _panel_columns(order, team)
    if q.rows > 0:
        set_identity(q)
    for start in range(first, order - 1, width):
        panel = _panel_at(room, order - start - 1, min(width, order - 1 - start))
        _reduce_panel(a, start, panel, taus + start, team)
        _update_above(a.block(0, start + 1, start + 1, order - start - 1), panel, team)
        _update_trailing(a.corner(start + 1, start + panel.v.columns), panel, team)
        if q.rows > 0:
            copy_matrix(q.block(start + 1, start + 1, panel.v.rows, panel.v.columns), panel.v)
        if team.should_stop(0):
            return
    if q.rows > 0 and first < order - 1:
        corner = q.corner(first + 1, first + 1)
        for_q = _room_for_q(room, order, team)
        for_q = Room(room, corner.rows, corner.rows, corner.rows, min(corner.rows, for_q.width))
        adopt_reflectors(corner, Matrix(taus + first, corner.rows, 1, 1, 1), for_q, team)
        form_q(corner, for_q, team)


@inline
def _first_unreduced_column(a: Matrix) -> int:
    for column in range(a.rows - 2):
        for row in range(column + 2, a.rows):
            if a[row, column] != 0:
                return column
    return a.rows


@record
class _Panel:
    """Its reflectors multiply to I - W Vᴴ, and Y is the matrix times W. All three are column-major."""

    y_and_v: Matrix
    y: Matrix
    v: Matrix
    w: Matrix
    #: Room for twice the panel's columns, each as long as the whole matrix.
    spare: Pointer
    #: A square of the panel's width, and a column more.
    small: Matrix


@inline
def _panel_at(room: Pointer, rows: int, count: int) -> _Panel:
    small = column_major(room, count, count + 1)
    every = column_major(small.at(0, count + 1), rows, 3 * count)
    y, v = every.column_range(0, count), every.column_range(count, 2 * count)
    w = every.column_range(2 * count, 3 * count)
    return _Panel(every.column_range(0, 2 * count), y, v, w, every.at(0, 3 * count), small)


@kernel
def _reduce_panel(whole: Matrix, start: int, panel: _Panel, taus: Pointer, team: Team) -> None:
    """Each column catches up with the panel's reflectors just before its own is made."""
    a, count = whole.corner(start + 1, start), panel.v.columns
    finished = column_major(panel.spare, a.rows, count)
    copy_matrix(finished, a.column_range(0, count))
    clear_matrix(panel.v)
    for at in range(count):
        column, new = finished.column_range(at, at + 1), panel.v.column_range(at, at + 1)
        y, v, w = panel.y.column_range(0, at), panel.v.column_range(0, at), panel.w.column_range(0, at)
        dots = panel.small.block(0, 0, at, 1)
        if at > 0:
            multiply_vector(column, SUBTRACT, y, v.row_range(at - 1, at).H, team)
            _dot_with_columns(dots, w, column, team)
            multiply_vector(column, SUBTRACT, v, dots, team)
        tail = new.corner(at, 0)
        copy_matrix(tail, column.corner(at, 0))
        tau, length = make_reflector(tail.data, tail.rows)
        clear_matrix(column.corner(at, 0))
        column[at, 0], taus[at] = length, tau
        _dot_with_columns(dots, v.corner(at, 0), tail, team)
        # Starting on some of the zeros above `tail` makes the loads of the matrix aligned.
        back = min((start + at + 1) % lanes_of(taus), at)
        padded = new.corner(at - back, 0)
        multiply_vector(panel.y.column_range(at, at + 1), SET, a.corner(0, at + 1 - back), padded, team)
        copy_matrix(panel.w.column_range(at, at + 1), new)
        _extend(panel.y, dots, tau, team)
        _extend(panel.w, dots, tau, team)
    copy_matrix(a.column_range(0, count), finished)


@kernel
def _dot_with_columns(dots: Matrix, columns: Matrix, x: Matrix, team: Team) -> None:
    multiply_vector(dots, SET, columns.T, x.conjugate, team)
    for at in range(dots.rows):
        dots[at, 0] = conj(dots[at, 0])


@kernel
def _extend(columns: Matrix, dots: Matrix, tau: Any, team: Team) -> None:
    """Finish the next column of W or Y, given Vᴴ v."""
    new = columns.column_range(dots.rows, dots.rows + 1)
    multiply_vector(new, SUBTRACT, columns.column_range(0, dots.rows), dots, team)
    scale_column(new.data, new.rows, tau)


@kernel
def _update_above(a: Matrix, panel: _Panel, team: Team) -> None:
    count = panel.v.columns
    y = Matrix(panel.spare, a.rows, count, count, 1)
    multiply(y, SET, a, panel.w, team)
    multiply(a, SUBTRACT, y, panel.v.H, team)


@kernel
def _update_trailing(a: Matrix, panel: _Panel, team: Team) -> None:
    """Both sides in one product: subtract [Y V] times Vᴴ stacked on Wᴴ (A - Y Vᴴ)."""
    count = panel.v.columns
    stacked, square = row_major(panel.spare, 2 * count, a.columns), panel.small.column_range(0, count)
    upper, lower = stacked.row_range(0, count), stacked.row_range(count, 2 * count)
    copy_matrix(upper, panel.v.corner(count - 1, 0).H)
    multiply(lower, SET, panel.w.H, a, team)
    multiply(square, SET, panel.w.H, panel.y, team)
    multiply(lower, SUBTRACT, square, upper, team)
    multiply(a, SUBTRACT, panel.y_and_v, stacked, team)
