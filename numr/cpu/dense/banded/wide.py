"""Wide bands, by dense LU of a block that slides down the diagonal."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64
from numr.cpu.dense.banded.band import Band, open_band
from numr.cpu.dense.lu.factor import eliminate, factor_panel, swap_type
from numr.cpu.dense.lu.strip import strip_buffer_size, strip_width
from numr.cpu.dense.sizes import BAND_PANEL
from numr.cpu.dense.triangular.pivots import first_bad_pivot, give_up
from numr.cpu.dense.triangular.solve import Triangle, solve_system
from numr.cpu.gemm.batch import Batch, for_each_matrix
from numr.cpu.gemm.copying import MOVE_WORK, clear_matrix, copy_in_parallel, copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.gemm.tile import SUBTRACT
from numr.cpu.gemm.vector import multiply_vector
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel

#: A whole panel's corners of zeros are worth carrying once the band below is this many panels wide.
_PANELS_BELOW = 3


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
    step, slots = _pivots_at_once(band, team), batch.slots(team)
    copies, space = space.take_each(x.data, band.held_size(step), slots)
    buffers, space = space.take_each(x.data, strip_buffer_size(x.data, band.below + step, step), slots)
    swaps, space = space.take_each(swap_type(), step, slots)
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _solve_one, (lenient, band, (b, x), (copies, buffers, swaps)))


@inline
def _pivots_at_once(band: Band, team: Team) -> int:
    panel = team.tuning[BAND_PANEL]
    return panel if band.below >= _PANELS_BELOW * panel else strip_width(band.ab.data)


@kernel
def _solve_one(
    batch: Batch, index: int, slot: int, team: Team, lenient: bool, band: Band, arrays: Any, room: Any
) -> int:
    (b, x), (copies, buffers, swaps) = arrays, room
    solution, step = batch.matrix_or_column(x, index, b.ndim == 1), _pivots_at_once(band, team)
    a, held = band.given(batch, index), band.held(copies[slot], step)
    copy_in_parallel(solution, batch.matrix_or_column(b, index, b.ndim == 1), team)
    # Only exchanges widen U, so `reach` follows the last column that may not be zero.
    reach = widest = 0
    for start in range(0, band.order, step):
        pivots, rows = min(step, band.order - start), min(step + band.below, band.order - start)
        _slide(held, a, band, start, start + rows)
        panel = held.block(start, start, rows, pivots)
        factor_panel(panel, pivots, swaps[slot], buffers[slot], team)
        bad = first_bad_pivot(panel)
        if bad >= 0:
            return give_up(solution, index, start + bad, panel[bad, bad] == 0 and not lenient)
        reach = max(reach, min(start + _furthest(swaps[slot], pivots) + band.above + 1, band.order))
        widest = max(widest, reach - start)
        rest = held.block(start, start + pivots, rows, reach - start - pivots)
        eliminate(rest, panel, swaps[slot], 0, pivots, team)
        eliminate(solution.row_range(start, start + rows), panel, swaps[slot], 0, pivots, team)
        if team.should_stop(work_of(rows + MOVE_WORK, held.row_stride + solution.columns, step)):
            return 0
    _substitute(held, solution, step, widest, team)
    return 0


@inline
def _furthest(swaps: Pointer, pivots: int) -> int:
    row = 0
    for at in range(pivots):
        row = max(row, int(swaps[at]))
    return row


@kernel
def _slide(held: Matrix, a: Matrix, band: Band, start: int, stop: int) -> None:
    """Clear the columns, and load the rows, that enter the block of rows `start` to `stop`."""
    width, first = held.row_stride, min(start + band.below, stop) if start > 0 else 0
    step = width - band.below - band.above
    clear_matrix(held.block(start, start + width - step, first - start, step))
    clear_matrix(Matrix(held.at(first, start), 1, (stop - first) * width, 0, 1))
    if first >= band.below and stop + band.above <= band.order:
        # With each row moved one to the left of the last, whole rows of the band are a rectangle.
        left, rows, count = first - band.below, stop - first, band.below + band.above + 1
        source = Matrix(a.at(first, left), rows, count, a.row_stride + a.column_stride, a.column_stride)
        copy_matrix(Matrix(held.at(first, left), rows, count, width + 1, 1), source)
        return
    for row in range(first, stop):
        left, right = band.columns_of(row)
        copy_matrix(held.block(row, left, 1, right - left), a.block(row, left, 1, right - left))


@kernel
def _substitute(upper: Matrix, x: Matrix, step: int, widest: int, team: Team) -> None:
    for start in range((x.rows - 1) // step * step, -1, -step):
        stop, reach = min(start + step, x.rows), min(start + widest, x.rows)
        rows, unknowns = upper.row_range(start, stop), x.row_range(start, stop)
        if x.columns == 1:
            multiply_vector(
                unknowns, SUBTRACT, rows.column_range(stop, reach), x.row_range(stop, reach), team
            )
        else:
            multiply(unknowns, SUBTRACT, rows.column_range(stop, reach), x.row_range(stop, reach), team)
        solve_system(Triangle(rows.column_range(start, stop), False, False), unknowns, team)
        if team.should_stop(0):
            return
