"""QR of a matrix with at least as many rows as columns, whose Q is wanted only times a square, if at all.

A skinny matrix is cut into blocks of rows that the cache holds. Their triangles are stacked and factored
in the same way, in a tree that the shape alone fixes. The top square of rows joins only at the root, which
gives R the very signs that one Householder factorisation would.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.qr.factor import factor_qr, form_q, room_for
from numr.cpu.dense.qr.panel import factor_panel
from numr.cpu.dense.sizes import TALL_BYTES
from numr.cpu.gemm.copying import clear_matrix, copy_in_parallel, copy_matrix
from numr.cpu.gemm.matrix import Matrix, column_major, padded_length, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.sizes import COPIED_ROWS
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.gemm.tile import SET
from numr.cpu.jit import Pointer, inline, kernel, record, shared
from numr.cpu.simd import CACHE_LINE_BYTES, size_of
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div, round_up

#: A block is at least this many times as long as wide, as its triangle must be factored again.
_LEAST_ASPECT = 8
#: The tree does more arithmetic, and wins only while a block is not far larger than the cache.
_MOST_OVERFLOW = 8
#: Longer columns would push a leaf's few out of the level 1 cache.
_LONGEST_COLUMN_BYTES = 8192
#: Square matrices that each thread works with.
_SQUARES = 3
#: The passes over an element take about as long as this many multiply-adds.
_PASS_WORK = 64


@inline
def _block_rows(like: Pointer, columns: int, team: Team) -> int:
    fitting = min(team.tuning[TALL_BYTES] // columns, _LONGEST_COLUMN_BYTES) // size_of(like)
    return max(fitting, _LEAST_ASPECT * columns)


@kernel
def is_skinny(like: Pointer, rows: int, columns: int, team: Team) -> bool:
    """Whether a matrix of this shape is factored by a tree."""
    if columns == 0:
        return False
    block = _block_rows(like, columns, team)
    return (
        rows > 2 * block
        and work_of(block, columns, size_of(like)) <= _MOST_OVERFLOW * team.tuning[TALL_BYTES]
    )


@record
class _Level:
    """One level of the tree. Its memory starts at `stack`, and each thread's own at `seats`."""

    seats: Pointer
    stack: Pointer
    rows: int
    columns: int
    block_rows: int

    @property
    def is_root(self) -> bool:
        return self.rows <= self.block_rows + self.columns

    @property
    def kept(self) -> int:
        """The top rows, which pass to the next level as they are."""
        return 0 if self.is_root else self.columns

    @property
    def blocks(self) -> int:
        return 1 if self.is_root else ceil_div(self.rows - self.kept, self.block_rows)

    def block(self, a: Matrix, index: int) -> Matrix:
        each, longer = divmod(self.rows - self.kept, self.blocks)
        return a.block(self.kept + index * each + min(index, longer), 0, each + (index < longer), a.columns)

    def square(self, stacked: Matrix, index: int) -> Matrix:
        return stacked.block(self.kept + index * self.columns, 0, self.columns, stacked.columns)

    @property
    def stacked(self) -> Matrix:
        return Matrix(self.stack, self.kept + self.blocks * self.columns, self.columns, self.columns, 1)

    @property
    def next(self) -> _Level:
        rows = self.stacked.rows
        return _Level(self.seats, self.stack + rows * self.columns, rows, self.columns, self.block_rows)

    @property
    def seat_size(self) -> int:
        square = padded_length(self.seats, self.columns)
        return self.columns * (padded_length(self.seats, self.block_rows + self.columns) + _SQUARES * square)

    def own_square(self, seat: int, which: int) -> Matrix:
        start = seat * self.seat_size + which * self.columns * padded_length(self.seats, self.columns)
        return row_major(self.seats + start, self.columns, self.columns)

    def own_block(self, seat: int) -> Pointer:
        return self.own_square(seat, _SQUARES).data


@kernel
def _first_level(room: Pointer, rows: int, columns: int, team: Team) -> _Level:
    level = _Level(room, room, rows, columns, _block_rows(room, columns, team))
    return _Level(room, room + team.threads * level.seat_size, rows, columns, level.block_rows)


@shared
def tall_room(like: Pointer, rows: int, columns: int, wants_q: bool, team: Team) -> int:
    """Return the elements of room that `factor_tall` fills and `multiply_tall_q` reads."""
    if not is_skinny(like, rows, columns, team):
        copied = min(rows, team.tuning[COPIED_ROWS]) if wants_q else rows
        return room_for(like, rows, columns, columns, team).size + copied * padded_length(like, columns)
    return skinny_room(like, rows, columns, team)


@kernel
def skinny_room(like: Pointer, rows: int, columns: int, team: Team) -> int:
    """Return the elements of room that `factor_skinny` needs."""
    level = _first_level(like, rows, columns, team)
    size = team.threads * level.seat_size
    while not level.is_root:
        level = level.next
        size += level.rows * columns
    return round_up(size, CACHE_LINE_BYTES)


@shared
def factor_tall(a: Matrix, r: Matrix, q: Matrix, room: Pointer, team: Team) -> None:
    """Make the square `r` of `a`, which is only read, and leave reflectors in `q` unless it has no columns.

    `q` has the shape of `a`, and contiguous rows or columns.
    """
    if is_skinny(room, a.rows, a.columns, team):
        factor_skinny(a, a.column_range(0, 0), r, q, room, team)
    elif a.columns > 0:
        panels = room_for(room, a.rows, a.columns, a.columns, team)
        working = q if q.columns > 0 else row_major(room + panels.size, a.rows, a.columns)
        copy_in_parallel(working, a, team)
        factor_qr(working, r, q, panels, team)


@shared
def multiply_tall_q(q: Matrix, x: Matrix, room: Pointer, team: Team) -> None:
    """Overwrite the reflectors that `factor_tall` left in `q` with Q times the square `x`."""
    if is_skinny(room, q.rows, q.columns, team):
        multiply_skinny_q(q, x, room, team)
    elif q.columns > 0:
        panels = room_for(room, q.rows, q.columns, q.columns, team)
        form_q(q, panels, team)
        step = team.tuning[COPIED_ROWS]
        for start in range(0, q.rows, step):
            rows = q.row_range(start, min(start + step, q.rows))
            copy = row_major(room + panels.size, rows.rows, rows.columns)
            copy_in_parallel(copy, rows, team)
            multiply(rows, SET, copy, x, team)
            if team.should_stop(0):
                return


@shared
def factor_skinny(a: Matrix, beside: Matrix, r: Matrix, q: Matrix, room: Pointer, team: Team) -> None:
    """As `factor_tall`, always by a tree, for the columns of `a` and then those of `beside`."""
    level = _first_level(room, a.rows, r.columns, team)
    while True:
        stacked = r if level.is_root else level.stacked
        copy_matrix(stacked.block(0, 0, level.kept, a.columns), a.row_range(0, level.kept))
        copy_matrix(stacked.block(0, a.columns, level.kept, beside.columns), beside.row_range(0, level.kept))
        _for_each_block(level, team, _factor_block, (a, beside, stacked, q))
        if level.is_root or team.should_stop(0):
            return
        level, a, beside = level.next, stacked, stacked.column_range(0, 0)
        q = stacked.column_range(0, q.columns)


@inline
def multiply_skinny_q(q: Matrix, x: Matrix, room: Pointer, team: Team) -> None:
    """As `multiply_tall_q`, after `factor_skinny`. A narrower `x` gives only so many of the first columns."""
    _descend(_first_level(room, q.rows, q.columns, team), q, x, team)


@kernel
def _descend(level: _Level, q: Matrix, x: Matrix, team: Team) -> None:
    if not level.is_root:
        _descend(level.next, level.stacked, x, team)
        x = level.stacked.column_range(0, x.columns)
        copy_matrix(q.block(0, 0, level.kept, x.columns), x.row_range(0, level.kept))
    _for_each_block(level, team, _multiply_block, (q, x))


@kernel
def _for_each_block(level: _Level, team: Team, each: Any, operands: Any) -> None:
    work = work_of(level.block_rows, level.columns, level.columns + _PASS_WORK)
    step = max(team.threads, team.round_work // work)
    for first in range(0, level.blocks, step):
        count = min(step, level.blocks - first)
        if team.should_stop(count * work):
            return
        parallel_for(count, team.threads_for(count * work), each, first, level, team, operands)


@kernel
def _factor_block(task: int, seat: int, first: int, level: _Level, team: Team, operands: Any) -> None:
    a, beside, stacked, q = operands
    index, t, wants_q = first + task, level.own_square(seat, 0), q.columns > 0
    v = column_major(level.own_block(seat), level.block(a, index).rows, level.columns)
    copy_matrix(v.column_range(0, a.columns), level.block(a, index))
    copy_matrix(v.column_range(a.columns, v.columns), level.block(beside, index))
    factor_panel(
        v, level.square(stacked, index), t, wants_q, level.own_square(seat, 1).data, team.alone(seat)
    )
    if wants_q:
        # T just fits where V is known to hold zeros and ones.
        for row in range(t.rows):
            for column in range(row, t.columns):
                v[row, column] = t[row, column]
        copy_matrix(level.block(q, index), v)


@kernel
def _multiply_block(task: int, seat: int, first: int, level: _Level, team: Team, operands: Any) -> None:
    """Q [X; 0] is [X; 0] - V T Vᴴ [X; 0], in which only one product is long."""
    q, stacked = operands
    block, x, own = level.block(q, first + task), level.square(stacked, first + task), team.alone(seat)
    t, dots = level.own_square(seat, 0), level.own_square(seat, 1).column_range(0, x.columns)
    weights = level.own_square(seat, 2).column_range(0, x.columns)
    v = Matrix(level.own_block(seat), block.rows, block.columns, block.columns, 1)
    if block.column_stride != 1:
        v = column_major(v.data, v.rows, v.columns)
    copy_matrix(v, block)
    clear_matrix(t)
    for row in range(t.rows):
        for column in range(row, t.columns):
            t[row, column], v[row, column] = -v[row, column], row == column
    multiply(dots, SET, v.row_range(0, x.rows).H, x, own)
    multiply(weights, SET, t, dots, own)
    multiply(block.column_range(0, x.columns), SET, v, weights, own)
    for row in range(x.rows):
        for column in range(x.columns):
            block[row, column] += x[row, column]
