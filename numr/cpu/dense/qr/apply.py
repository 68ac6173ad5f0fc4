"""Stored Householder reflectors times another matrix (LAPACK's ormqr).

A block of reflectors is I - V T Vᴴ, and so two products. One task makes the next block's V and T
while the others apply this one to their columns.
"""

from __future__ import annotations

from numr.cpu.dense.qr.triangle import block_width, form_triangle, make_unit_lower
from numr.cpu.dense.sizes import REFLECTOR_BLOCK
from numr.cpu.gemm.copying import copy_matrix
from numr.cpu.gemm.matrix import Matrix, column_major, padded_length, row_major
from numr.cpu.gemm.product import multiply, multiply_lower
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.gemm.tile import SET, SUBTRACT, tile_columns
from numr.cpu.jit import Pointer, inline, kernel, record, shared
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div, round_up

_TASKS_FOR_A_THREAD, _FEWEST_TILES = 3, 2


@inline
def _block_width(rows: int, columns: int, team: Team) -> int:
    return block_width(min(rows, columns), team.tuning[REFLECTOR_BLOCK])


@inline
def _strip_size(like: Pointer, length: int, width: int) -> int:
    return max(width * padded_length(like, length), length * padded_length(like, width))


@kernel
def reflectors_room(like: Pointer, rows: int, columns: int, team: Team) -> int:
    """Return the elements of room that `apply_reflectors` needs for a `c` of up to this shape."""
    width = _block_width(rows, columns, team)
    strips = 4 * _strip_size(like, rows, width) + 2 * _strip_size(like, columns, width)
    return strips + 3 * _strip_size(like, width, width)


@record
class _Job:
    c: Matrix
    vectors: Matrix
    taus: Matrix
    adjoint: bool
    room: Pointer
    width: int

    @property
    def blocks(self) -> int:
        return ceil_div(self.vectors.columns, self.width)

    def start(self, step: int) -> int:
        """Return the first reflector of a step's block."""
        return self.width * (step if self.adjoint else self.blocks - 1 - step)

    def folds_t(self, v: Matrix) -> bool:
        """Whether T is cheaper to multiply into V than into Vᴴ C."""
        return v.rows < self.c.columns

    def v(self, step: int, along_c: bool) -> Matrix:
        """Return one of a step's two copies of V: laid out as C is, or across it for Vᴴ C."""
        start = self.start(step)
        data = self.room + (2 * (step % 2) + along_c) * _strip_size(self.room, self.c.rows, self.width)
        count = min(self.width, self.vectors.columns - start)
        v = _laid_out(data, self.c.rows - start, count, along_c == (self.c.column_stride == 1))
        return v if along_c else v.conjugate

    def small(self, which: int) -> Pointer:
        """Return the memory of the two steps' T, of Vᴴ V, and of two matrices as wide as C."""
        square = self.width * padded_length(self.room, self.width)
        band = _strip_size(self.room, self.c.columns, self.width)
        start = self.room + 4 * _strip_size(self.room, self.c.rows, self.width)
        return start + (min(which, 3) * square + (which == 4) * band)

    def t(self, step: int, count: int) -> Matrix:
        """Return the triangle that a step applies: T, or Tᴴ for the adjoint."""
        stored = row_major(self.small(step % 2), count, count)
        return stored if self.adjoint else stored.H


@inline
def _laid_out(data: Pointer, rows: int, columns: int, by_rows: bool) -> Matrix:
    return row_major(data, rows, columns) if by_rows else column_major(data, rows, columns)


@shared
def apply_reflectors(
    c: Matrix, vectors: Matrix, taus: Matrix, adjoint: bool, room: Pointer, team: Team
) -> None:
    """Overwrite `c` with Q c, or with Qᴴ c, where Q = H₀ H₁ ... and Hᵢ = I - taus[i, 0] vᵢ vᵢᴴ.

    Column `i` of `vectors` holds vᵢ below an implicit 1 on the diagonal, and nothing else of it is used.
    It has as many rows as `c`, whose rows or (a tenth quicker) columns must be contiguous. For c Q, pass
    `c.T`, the conjugates of `vectors` and `taus`, and the opposite `adjoint`.
    """
    if c.columns == 0 or vectors.columns == 0:
        return
    job = _Job(c, vectors, taus, adjoint, room, _block_width(c.rows, c.columns, team))
    _prepare(job, 0, team.alone(0))
    for step in range(job.blocks):
        work = 2 * work_of(c.rows - job.start(step), c.columns, job.width)
        threads, tile = team.threads_for(work), tile_columns(room)
        tasks = 1 if threads == 1 else _TASKS_FOR_A_THREAD * threads
        columns = round_up(max(ceil_div(c.columns, tasks), _FEWEST_TILES * tile), tile)
        parallel_for(1 + ceil_div(c.columns, columns), threads, _step, job, step, columns, team)
        if team.should_stop(work):
            return


@kernel
def _step(task: int, seat: int, job: _Job, step: int, columns: int, team: Team) -> None:
    if task > 0:
        _update(job, step, (task - 1) * columns, min(task * columns, job.c.columns), team.alone(seat))
    elif step + 1 < job.blocks:
        _prepare(job, step + 1, team.alone(seat))


@kernel
def _prepare(job: _Job, step: int, team: Team) -> None:
    start, along, across = job.start(step), job.v(step, True), job.v(step, False)
    count = along.columns
    copy_matrix(along, job.vectors.block(start, start, along.rows, count))
    make_unit_lower(along)
    copy_matrix(across.conjugate, along.conjugate)
    dots = row_major(job.small(2), count, count)
    left, right = (across, along) if job.c.column_stride == 1 else (along, across)
    multiply_lower(dots, SET, left.H, right, team)
    form_triangle(row_major(job.small(step % 2), count, count), dots, job.taus.corner(start, 0), team)
    if job.folds_t(along):
        multiply(along, SET, across, job.t(step, count), team)


@inline
def _update(job: _Job, step: int, first: int, last: int, team: Team) -> None:
    along, by_rows = job.v(step, True), job.c.column_stride == 1
    c = job.c.block(job.start(step), first, along.rows, last - first)
    weights = _laid_out(job.small(3), along.columns, job.c.columns, by_rows).column_range(first, last)
    multiply(weights, SET, job.v(step, False).H, c, team)
    if not job.folds_t(along):
        dots = weights
        weights = _laid_out(job.small(4), along.columns, job.c.columns, by_rows).column_range(first, last)
        multiply(weights, SET, job.t(step, along.columns), dots, team)
    multiply(c, SUBTRACT, along, weights, team)
