"""The driver of `inv`: X solves U X = L⁻¹ P, so that each column is as good as `solve` would make it.

L⁻¹ is a triangle, so the whole takes 2n³ flops, and a large matrix is inverted in the result's own memory.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64
from numr.cpu.dense.lu.factor import buffer_size, factor_lu, finish_lower, swap_type
from numr.cpu.dense.lu.unpack import find_places
from numr.cpu.dense.sizes import INVERSE_LEAF, LU_PANEL
from numr.cpu.dense.triangular.pivots import first_bad_pivot, give_up
from numr.cpu.dense.triangular.solve import Triangle, solve_columns
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import MOVE_WORK, clear_matrix, copy_in_parallel, copy_matrix
from numr.cpu.gemm.matrix import Matrix, padded_length, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.gemm.tile import SUBTRACT, tile_columns
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, kernel
from numr.cpu.simd import cast
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div, round_up


def inv(dtype: DType) -> Entry:
    return Entry(_inv, Scratch, int64, int, dtype, dtype)


@kernel
def _inv(scratch: Tensor, tuning: Tensor, lenient: bool, a: Tensor, out: Tensor) -> int:
    order = length_from_end(a, 1)
    batch = Batch(a.shape, a.ndim - 2, work_of(order, order, order))
    if order == 0 or batch.count == 0:
        return 0
    team, space = open_team(scratch, tuning, a.data, batch.work)
    size = max(
        _band_rows(order, team) * padded_length(a.data, order), buffer_size(a.data, order, order, order, team)
    )
    buffers, space = space.take_each(a.data, size, batch.slots(team))
    indices, space = space.take_each(swap_type(), 2 * order, batch.slots(team))
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _invert_one, (lenient, a, out, (buffers, indices)))


@kernel
def _band_rows(order: int, team: Team) -> int:
    return min(order, max(team.tuning[LU_PANEL], team.tuning[INVERSE_LEAF]))


@kernel
def _invert_one(
    batch: Batch, index: int, slot: int, team: Team, lenient: bool, a: Tensor, out: Tensor, room: Any
) -> int:
    x, buffer, swaps = batch.matrix(out, index), room[0][slot], room[1][slot]
    order, places = x.rows, swaps + x.rows
    copy_in_parallel(x, batch.matrix(a, index), team)
    factor_lu(x, order, swaps, buffer, team)
    finish_lower(x, order, swaps, team)
    if team.should_stop(0):
        return 0
    bad = first_bad_pivot(x)
    if bad >= 0:
        return give_up(x, index, bad, x[bad, bad] == 0 and not lenient)
    find_places(places, order, swaps, order)
    band = row_major(buffer, _band_rows(order, team), order)
    if order <= team.tuning[INVERSE_LEAF]:
        _invert_small(x, places, band, team)
        return 0
    _invert_lower(x, buffer, team)
    _divide_by_upper(x, band, team)
    shares = min(band.rows, team.threads_for(work_of(order, order, 2 * MOVE_WORK)))
    parallel_for(shares, shares, _permute_columns, x, places, band.row_range(0, shares))
    return 0


@kernel
def _invert_small(x: Matrix, places: Pointer, factors: Matrix, team: Team) -> None:
    """Solve for P itself, which takes more flops but less time than moving the columns."""
    copy_matrix(factors, x)
    clear_matrix(Matrix(x.data, 1, x.rows * x.rows, 0, 1))
    for column in range(x.rows):
        x[places[column], column] = 1
    solve_columns(Triangle(factors, True, True), x, team)
    solve_columns(Triangle(factors, False, False), x, team)


@kernel
def _invert_lower(a: Matrix, buffer: Pointer, team: Team) -> None:
    """Replace the unit triangle below the diagonal with minus its inverse's."""
    order = a.rows
    if order <= team.tuning[INVERSE_LEAF]:
        inverse = row_major(buffer, order, order)
        clear_matrix(inverse)
        for at in range(order):
            inverse[at, at] = -1
        solve_columns(Triangle(a, True, True), inverse, team)
        for row in range(1, order):
            copy_matrix(a.block(row, 0, 1, row), inverse.block(row, 0, 1, row))
        return
    multiple = tile_columns(buffer)
    half = order // 2 if order <= 2 * multiple else round_up(order // 2, multiple)
    top, below, rest = a.block(0, 0, half, half), a.block(half, 0, order - half, half), a.corner(half, half)
    solve_columns(Triangle(top.T, False, True), below.T, team)
    solve_columns(Triangle(rest, True, True), below, team)
    _invert_lower(top, buffer, team)
    _invert_lower(rest, buffer, team)


@kernel
def _divide_by_upper(x: Matrix, band: Matrix, team: Team) -> None:
    """Replace U and the negated L⁻¹ with minus U⁻¹ L⁻¹, from the bottom, moving rows of U aside in bands."""
    order = x.rows
    height = ceil_div(order, ceil_div(order, band.rows))
    for stop in range(order, 0, -height):
        start = max(0, stop - height)
        rows, upper = x.row_range(start, stop), band.block(0, 0, stop - start, order - start)
        copy_matrix(upper, rows.corner(0, start))
        for row in range(start, stop):
            clear_matrix(x.block(row, row, 1, order - row))
            x[row, row] = -1
        multiply(rows, SUBTRACT, upper.corner(0, rows.rows), x.corner(stop, 0), team)
        solve_columns(Triangle(upper.column_range(0, rows.rows), False, False), rows, team)
        if team.should_stop(0):
            return


@kernel
def _permute_columns(share: int, seat: int, x: Matrix, places: Pointer, spare_rows: Matrix) -> None:
    """Multiply by -P from the right."""
    spare, shares = spare_rows.row_range(share, share + 1), spare_rows.rows
    for row in range(x.rows * share // shares, x.rows * (share + 1) // shares):
        copy_matrix(spare, x.row_range(row, row + 1))
        target = x.at(row, 0)
        for column in range(x.columns):
            target[column] = cast(0, target) - spare.data[places[column]]  # keeps zeros positive
