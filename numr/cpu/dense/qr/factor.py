"""Blocked Householder QR of a row-major matrix, and the forming of Q (LAPACK's geqrf and orgqr)."""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.lookahead import factor_by_panels
from numr.cpu.dense.qr.panel import factor_panel
from numr.cpu.dense.qr.passes import multiply_columns
from numr.cpu.dense.qr.triangle import block_width, form_triangle, make_unit_lower
from numr.cpu.dense.sizes import QR_PANEL
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix, column_major, padded_length, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.gemm.tile import SET, SUBTRACT, tile_columns
from numr.cpu.jit import Pointer, inline, kernel, record, shared
from numr.cpu.simd import address_of
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div, round_up


@record
class Room:
    """The working memory of one factorisation, carved out of `size` elements at `memory`."""

    memory: Pointer
    rows: int
    #: Of the widest matrix that reflectors are applied to.
    columns: int
    pivots: int
    width: int

    @property
    def _square_size(self) -> int:
        return self.width * padded_length(self.memory, self.width)

    @property
    def _band_size(self) -> int:
        return self.width * padded_length(self.memory, self.columns)

    @property
    def _panel_size(self) -> int:
        return 2 * self.width * padded_length(self.memory, self.rows)

    @property
    def _panels_start(self) -> int:
        return (2 + ceil_div(self.pivots, self.width)) * self._square_size + 2 * self._band_size

    @property
    def size(self) -> int:
        return self._panels_start + min(2, ceil_div(self.pivots, self.width)) * self._panel_size

    def band(self, which: int, rows: int, first: int, last: int) -> Matrix:
        """Return one of two matrices with a row for each reflector. Tasks own their columns of it."""
        band = row_major(self.memory + which * self._band_size, rows, self.columns)
        return band.column_range(first, last)

    @property
    def spare(self) -> Pointer:
        return self.memory + 2 * self._band_size

    def t(self, start: int, stop: int) -> Matrix:
        """Return the T of a panel, which is kept until Q is formed."""
        return row_major(
            self.spare + (2 + start // self.width) * self._square_size, stop - start, stop - start
        )

    def v(self, start: int, stop: int) -> Any:
        """Return a panel's V by columns and by rows, so that both products read it where it lies.

        Panels alternate between two places, as one is factored while the last is still applied.
        """
        data = self.memory + self._panels_start + start // self.width % 2 * self._panel_size
        rows, count = self.rows - start, stop - start
        return column_major(data, rows, count), Matrix(data + self._panel_size // 2, rows, count, count, 1)


@inline
def room_for(memory: Pointer, rows: int, columns: int, pivots: int, team: Team) -> Room:
    return Room(
        memory, rows, columns, pivots, max(1, min(pivots, block_width(pivots, team.tuning[QR_PANEL])))
    )


@record
class _Job:
    a: Matrix
    r: Matrix
    q: Matrix
    room: Room
    width: int

    def factor(self, start: int, stop: int, team: Team) -> None:
        rows, count = self.a.rows - start, stop - start
        by_columns, by_rows = self.room.v(start, stop)
        copy_matrix(by_columns, self.a.block(start, start, rows, count))
        diagonal = self.r.block(start, start, count, count)
        factor_panel(by_columns, diagonal, self.room.t(start, stop), True, self.room.spare, team)
        clear_matrix(self.r.block(stop, start, self.r.rows - stop, count))
        copy_matrix(by_rows, by_columns)
        if self.q.columns > 0:
            copy_matrix(self.q.block(start, start, rows, count), by_rows)

    def update(self, start: int, stop: int, first: int, last: int, team: Team) -> None:
        columns = self.a.block(start, first, self.a.rows - start, last - first)
        by_columns, by_rows = self.room.v(start, stop)
        dots, weights = (
            self.room.band(0, stop - start, first, last),
            self.room.band(1, stop - start, first, last),
        )
        multiply(dots, SET, by_columns.H, columns, team)
        multiply(weights, SET, self.room.t(start, stop).H, dots, team)
        multiply(columns, SUBTRACT, by_rows, weights, team)
        if address_of(self.r.data) != address_of(self.a.data):
            copy_matrix(
                self.r.block(start, first, stop - start, last - first), columns.row_range(0, stop - start)
            )


@shared
def factor_qr(a: Matrix, r: Matrix, q: Matrix, room: Room, team: Team) -> None:
    """Destroy `a` to make `r`, and leave the reflectors in `q` for `form_q`, unless it has no columns.

    `a` may be the memory of `r` or of `q`.
    """
    factor_by_panels(_Job(a, r, q, room, room.width), room.pivots, team)


@kernel
def adopt_reflectors(q: Matrix, taus: Matrix, room: Room, team: Team) -> None:
    """Make ready for `form_q` the reflectors that lie below the diagonal of a column-major `q`."""
    for start in range(0, room.pivots, room.width):
        count = min(room.width, room.pivots - start)
        v, dots = q.block(start, start, q.rows - start, count), row_major(room.spare, count, count)
        t_adjoint = row_major(dots.at(count, 0), count, count)
        make_unit_lower(v)
        multiply_columns(dots, v, v)
        form_triangle(t_adjoint, dots, taus.corner(start, 0), team)
        copy_matrix(room.t(start, start + count), t_adjoint.H)


@shared
def form_q(q: Matrix, room: Room, team: Team) -> None:
    """Apply the panels to the identity, last first, so that each touches only its own corner."""
    set_identity(q.corner(room.pivots, room.pivots))
    for panel in range(ceil_div(room.pivots, room.width) - 1, -1, -1):
        start = panel * room.width
        stop = min(start + room.width, room.pivots)
        corner, work = q.corner(start, start), 2 * work_of(q.rows - start, q.columns - start, stop - start)
        threads = team.threads_for(work)
        parallel_for(2, threads, _fetch_reflectors, corner, room, start, stop)
        columns = round_up(ceil_div(corner.columns, threads), tile_columns(q.data))
        parallel_for(
            ceil_div(corner.columns, columns), threads, _extend_q, q, room, start, stop, columns, team
        )
        if team.should_stop(work):
            return


@kernel
def _fetch_reflectors(layout: int, seat: int, corner: Matrix, room: Room, start: int, stop: int) -> None:
    by_columns, by_rows = room.v(start, stop)
    copy_matrix(by_rows if layout else by_columns, corner.column_range(0, stop - start))


@kernel
def _extend_q(
    task: int, seat: int, q: Matrix, room: Room, start: int, stop: int, columns: int, team: Team
) -> None:
    """Before this panel, its own columns of Q are the identity's, and its rows of the others are zero."""
    first, count, own = start + task * columns, stop - start, team.alone(seat)
    last = min(first + columns, q.columns)
    middle = min(max(first, stop), last)
    by_columns, by_rows = room.v(start, stop)
    copy_matrix(room.band(0, count, first, middle), by_columns.row_range(first - start, middle - start).H)
    formed = q.block(stop, middle, q.rows - stop, last - middle)
    multiply(room.band(0, count, middle, last), SET, by_columns.corner(count, 0).H, formed, own)
    weights = room.band(1, count, first, last)
    multiply(weights, SET, room.t(start, stop), room.band(0, count, first, last), own)
    clear_matrix(q.block(start, middle, count, last - middle))
    clear_matrix(q.block(start, first, q.rows - start, middle - first))
    for at in range(first, middle):
        q[at, at] = 1
    multiply(q.block(start, first, q.rows - start, last - first), SUBTRACT, by_rows, weights, own)


@inline
def set_identity(a: Matrix) -> None:
    clear_matrix(a)
    for at in range(min(a.rows, a.columns)):
        a[at, at] = 1
