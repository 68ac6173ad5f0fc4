"""QR of a column-major matrix in its own memory, where no panel need be copied."""

from __future__ import annotations

from numr.cpu.dense.lookahead import factor_by_panels
from numr.cpu.dense.qr.factor import Room, room_for
from numr.cpu.dense.qr.panel import factor_panel
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix, column_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import SET, SUBTRACT
from numr.cpu.jit import Pointer, inline, kernel, record
from numr.cpu.simd import lanes_of


@record
class Columns:
    """`a` becomes the reflectors, and `r` the triangle. `room` keeps each panel's T."""

    a: Matrix
    r: Matrix
    room: Room
    width: int

    def reflectors(self, start: int, stop: int) -> Matrix:
        return self.a.block(start, start, self.a.rows - start, stop - start)

    def factor(self, start: int, stop: int, team: Team) -> None:
        diagonal, t = self.r.block(start, start, stop - start, stop - start), self.room.t(start, stop)
        factor_panel(self.reflectors(start, stop), diagonal, t, True, self.room.spare, team)
        clear_matrix(self.r.block(stop, start, self.r.rows - stop, stop - start))

    def update(self, start: int, stop: int, first: int, last: int, team: Team) -> None:
        v, columns = (
            self.reflectors(start, stop),
            self.a.block(start, first, self.a.rows - start, last - first),
        )
        # Transposed, these products read the columns where they lie.
        dots = Matrix(
            self.room.band(0, 1, 0, 0).data + first * self.width, v.columns, last - first, 1, self.width
        )
        weights = self.room.band(1, v.columns, first, last)
        multiply(dots, SET, v.H, columns, team)
        multiply(weights, SET, self.room.t(start, stop).H, dots, team)
        multiply(columns, SUBTRACT, v, weights, team)
        copy_matrix(self.r.block(start, first, v.columns, last - first), columns.row_range(0, v.columns))


@kernel
def open_columns(memory: Pointer, rows: int, r: Matrix, sides: int, team: Team) -> tuple[Columns, int]:
    """Return the factorisation whose `a` is yet to be filled, and the elements of `memory` that it takes."""
    a = column_major(memory, rows + lanes_of(memory), r.columns).row_range(0, rows)
    room = room_for(a.at(0, a.columns), 0, max(a.columns, sides), a.columns, team)
    return Columns(a, r, room, room.width), a.columns * a.column_stride + room.size


@inline
def factor_columns(job: Columns, team: Team) -> None:
    factor_by_panels(job, job.a.columns, team)


@inline
def multiply_by_q(x: Matrix, job: Columns, team: Team) -> None:
    """Overwrite the row-major `x`, which has up to `sides` columns, with the full Q times it."""
    for start in range((job.a.columns - 1) // job.width * job.width, -1, -job.width):
        stop = min(start + job.width, job.a.columns)
        v, rows = job.reflectors(start, stop), x.corner(start, 0)
        dots, weights = job.room.band(0, v.columns, 0, x.columns), job.room.band(1, v.columns, 0, x.columns)
        multiply(dots, SET, v.H, rows, team)
        multiply(weights, SET, job.room.t(start, stop), dots, team)
        multiply(rows, SUBTRACT, v, weights, team)
        if team.should_stop(0):
            return
