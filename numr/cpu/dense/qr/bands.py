"""The R of a tall matrix, from bands of its rows in turn, so that it is never copied whole.

Each band lies below what is known of the triangle, whose zeros the reflectors skip (as in LAPACK's tpqrt).
So the arithmetic is about that of one QR, while a panel is only as long as a band.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.lookahead import factor_by_panels
from numr.cpu.dense.qr.factor import Room, room_for
from numr.cpu.dense.qr.panel import factor_panel
from numr.cpu.dense.scaling import scale_matrix
from numr.cpu.dense.sizes import TALL_BYTES
from numr.cpu.gemm.copying import clear_matrix, copy_in_parallel, copy_matrix
from numr.cpu.gemm.matrix import Matrix, padded_length
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.gemm.tile import ADD, SET, SUBTRACT
from numr.cpu.jit import Pointer, kernel, record, shared
from numr.cpu.simd import size_of, squared_modulus, stack_array
from numr.cpu.threads.workspace import ceil_div, round_up

#: A matrix of up to so many times `TALL_BYTES` is one band. That takes up to three times its memory, so
#: a large cache may not raise the limit beyond the second figure.
_SMALL, _LARGEST_SMALL_BYTES = 2, 1 << 20
#: A band is at least a quarter of the triangle. Below it there are from 3 to 32, of about this aspect.
_SHORTEST_SHARE, _FEWEST_BANDS, _MOST_BANDS, _BAND_ASPECT = 4, 3, 32, 16
#: Right-hand sides whose residuals are summed side by side.
_SUMS = 64


@kernel
def _plan(memory: Pointer, rows: int, order: int, sides: int, team: Team) -> Any:
    """Return the rows of a band, and the room for two panels at a time."""
    height, width = rows, room_for(memory, rows, order, order, team).width
    small_bytes = min(_SMALL * team.tuning[TALL_BYTES], _LARGEST_SMALL_BYTES)
    if work_of(rows, padded_length(memory, order), size_of(memory)) > small_bytes:
        bands = min(max(_FEWEST_BANDS, rows // (_BAND_ASPECT * order)), _MOST_BANDS)
        if 2 * rows < 3 * order:  # bands save too little to pay for wide panels
            width = ceil_div(width, 2)
        height = round_up(max(ceil_div(order, _SHORTEST_SHARE), ceil_div(rows - order, bands)), width)
    return height, Room(memory, height + 2 * width, order + sides, 2 * width, width)


@kernel
def bands_sizes(like: Pointer, rows: int, order: int, sides: int, team: Team) -> tuple[int, int]:
    """Return the elements that `factor_by_bands` needs for its `copy`, and for its `room`."""
    height, room = _plan(like, rows, order, sides, team)
    return min(rows, order + height) * padded_length(like, order + sides), room.size


@record
class _Job:
    #: The `kept` rows of the triangle, and then the band.
    a: Matrix
    kept: int
    room: Room
    width: int

    def pieces(self, start: int, stop: int) -> Any:
        """Return the two ranges of rows that a panel's reflectors touch. They are joined if they meet."""
        end = self.a.rows if stop >= self.kept else stop
        return self.a.row_range(start, end), self.a.row_range(max(end, self.kept), self.a.rows)

    def reflectors(self, start: int, stop: int, rows: int) -> Any:
        """Return V by columns and by rows, and T."""
        first = start // self.width % 2 * self.width
        by_columns, by_rows = self.room.v(first, first + stop - start)
        return (
            by_columns.row_range(0, rows),
            by_rows.row_range(0, rows),
            self.room.t(first, first + stop - start),
        )

    def factor(self, start: int, stop: int, team: Team) -> None:
        head, tail = self.pieces(start, stop)
        head, tail = head.column_range(start, stop), tail.column_range(start, stop)
        by_columns, by_rows, t = self.reflectors(start, stop, head.rows + tail.rows)
        copy_matrix(by_columns.row_range(0, head.rows), head)
        copy_matrix(by_columns.corner(head.rows, 0), tail)
        factor_panel(by_columns, head.row_range(0, t.rows), t, True, self.room.spare, team)
        clear_matrix(head.corner(t.rows, 0))
        clear_matrix(tail)
        copy_matrix(by_rows, by_columns)

    def update(self, start: int, stop: int, first: int, last: int, team: Team) -> None:
        head, tail = self.pieces(start, stop)
        head, tail = head.column_range(first, last), tail.column_range(first, last)
        by_columns, by_rows, t = self.reflectors(start, stop, head.rows + tail.rows)
        dots, weights = self.room.band(0, t.rows, first, last), self.room.band(1, t.rows, first, last)
        multiply(dots, SET, by_columns.row_range(0, head.rows).H, head, team)
        multiply(dots, ADD, by_columns.corner(head.rows, 0).H, tail, team)
        multiply(weights, SET, t.H, dots, team)
        multiply(head, SUBTRACT, by_rows.row_range(0, head.rows), weights, team)
        multiply(tail, SUBTRACT, by_rows.corner(head.rows, 0), weights, team)


@shared
def factor_by_bands(
    a: Matrix, b: Matrix, scale: float, squares: Matrix, copy: Pointer, room: Pointer, team: Team
) -> None:
    """Make the first rows of `copy`, padded, those of Qᴴ [A B] times `scale`: R, and its right-hand sides.

    The squares of the rest of each side are added to the real column `squares`.
    """
    order, joined, done, kept = a.columns, a.columns + b.columns, 0, 0
    height, panels = _plan(room, a.rows, order, b.columns, team)
    while done < a.rows and not team.should_stop(0):
        count = min(height, a.rows - done)
        both = Matrix(copy, kept + count, joined, padded_length(copy, joined), 1)
        copy_in_parallel(both.block(kept, 0, count, order), a.row_range(done, done + count), team)
        copy_in_parallel(both.corner(kept, order), b.row_range(done, done + count), team)
        if scale != 1:
            scale_matrix(both.corner(kept, 0), scale)
        pivots = min(order, both.rows)
        factor_by_panels(_Job(both, kept, panels, panels.width), pivots, team)
        add_squares(squares, both.corner(pivots, order))
        done, kept = done + count, pivots


@kernel
def add_squares(squares: Matrix, residuals: Matrix) -> None:
    sums = stack_array(0.0, _SUMS)
    for first in range(0, residuals.columns, _SUMS):
        count = min(_SUMS, residuals.columns - first)
        for column in range(count):
            sums[column] = squares[first + column, 0]
        for row in range(residuals.rows):
            for column in range(count):
                sums[column] += squared_modulus(residuals[row, first + column])
        for column in range(count):
            squares[first + column, 0] = sums[column]
