"""The reduction to a tridiagonal matrix by way of a band, for a large matrix with few vectors or none.

Reducing in one stage reads the whole matrix once for each column, at the speed of memory. Reaching a band
takes only matrix products. But each vector must go back through both stages, which many cannot afford.
"""

from __future__ import annotations

from numr.cpu.dense.eigh.bulges import band_in, band_size, band_width, chase_bulges, undo_sweeps
from numr.cpu.dense.eigh.reduction import Reduction, apply_panel
from numr.cpu.dense.eigh.squares import copy_below_diagonal
from numr.cpu.dense.qr.panel import factor_panel
from numr.cpu.dense.scaling import scale_matrix
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix, column_major, padded_length, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.gemm.tile import ADD, SET, SUBTRACT, tile_columns
from numr.cpu.jit import Const, Pointer, inline, kernel, shared, staged
from numr.cpu.simd import stack_array
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div

#: A task of the Hermitian product makes this many tiles' width of rows.
_TILES_OF_ROWS = 4


@staged
def _band_height(like: Pointer) -> Const:
    return _TILES_OF_ROWS * tile_columns(like)


@staged
def _band_elements(like: Pointer) -> Const:
    return _band_height(like) * band_width(like)


@inline
def two_stages_room(a: Matrix) -> int:
    """The room serves the panels, and then holds the band."""
    width = band_width(a.data)
    swapped = a.rows * padded_length(a.data, 2 * width)
    rest = max(swapped, width * (a.column_stride + a.rows)) + 4 * width * padded_length(a.data, width)
    return max(2 * width * a.column_stride + rest, band_size(a.data, a.rows))


@shared
def tridiagonalise_in_two_stages(job: Reduction, room: Pointer, team: Team) -> None:
    """As `tridiagonalise`, with `a` padded to a multiple of `band_width`.

    The first stage's reflectors start a width below the diagonal, and `undo_second_stage` reads the others.
    """
    a, width = job.a, band_width(room)
    for start in range(0, a.rows - width, width):
        _clear_below_band(job, start, room, team)
        if team.should_stop(0):
            return
    clear_matrix(Matrix(room, 1, band_size(room, a.rows), 0, 1))
    band = band_in(room, job.order)
    for column in range(a.columns):
        length = min(width + 1, a.rows - column)
        copy_matrix(band.block(column, column, length, 1), a.block(column, column, length, 1))
    for start in range(1, job.order, width):
        _mirror(band.block(start, start, width, width))
    chase_bulges(band, _sweeps_of(job), team)
    for row in range(job.order):
        job.diagonal[row], job.off_diagonal[row] = band[row, row].real, band[row + 1, row].real


@inline
def _sweeps_of(job: Reduction) -> Matrix:
    """The second stage's reflectors shorten as the columns above the first stage's lengthen."""
    return Matrix(job.a.at(0, job.a.columns - 1), job.a.rows, job.order, 1, -job.a.column_stride)


@inline
def second_stage_room(a: Matrix, count: int) -> int:
    return count * padded_length(a.data, a.rows + band_width(a.data))


@inline
def undo_second_stage(job: Reduction, vectors: Matrix, room: Pointer, team: Team) -> None:
    """Turn the tridiagonal matrix's vectors into the band's."""
    padded = column_major(room, job.a.rows + band_width(room), vectors.columns)
    copy_matrix(padded.row_range(0, vectors.rows), vectors)
    clear_matrix(padded.corner(vectors.rows, 0))
    undo_sweeps(padded, _sweeps_of(job), team)
    copy_matrix(vectors, padded.row_range(0, vectors.rows))


@inline
def _clear_below_band(job: Reduction, start: int, room: Pointer, team: Team) -> None:
    """With Q = I - V T Vᴴ and U = V T, Qᴴ a Q is a - V Wᴴ - W Vᴴ, where W = a U - V (Uᴴ a U) / 2."""
    a, width = job.a, band_width(room)
    first = start + width
    rest, panel = a.corner(first, first), column_major(room, a.rows, 2 * width)
    v, w = panel.block(first, 0, rest.rows, width), panel.corner(first, width)
    u = column_major(panel.at(0, 2 * width), rest.rows, width)
    u_conjugate = Matrix(u.at(0, width), rest.rows, width, width, 1)
    triangle = row_major(u_conjugate.at(rest.rows, 0), width, width)
    small = triangle.block(width, 0, width, width)

    copy_matrix(v, a.block(first, start, rest.rows, width))
    factor_panel(v, triangle, small, True, small.at(width, 0), team)
    copy_matrix(a.block(first, start, rest.rows, width), v)
    for column in range(width):
        job.taus[start + column] = small[column, column]
        for row in range(column + 1):
            a[first + row, start + column] = triangle[row, column]
    multiply(u, SET, v, small, team)
    copy_matrix(u_conjugate, u.conjugate)
    bands, work = ceil_div(rest.rows, _band_height(room)), work_of(rest.rows, rest.rows, width)
    parallel_for(bands, team.threads_for(work), _multiply_band, w, rest, u, u_conjugate, team)
    multiply(small, SET, w.T, u_conjugate, team)
    scale_matrix(small, 0.5)
    multiply(w, SUBTRACT, v, small.T, team)
    apply_panel(a, first, panel, team)
    team.should_stop(2 * work)


@kernel
def _multiply_band(
    band: int, seat: int, product: Matrix, a: Matrix, u: Matrix, u_conjugate: Matrix, team: Team
) -> None:
    """Make some rows of `a @ u`. What they have past the diagonal is read from the columns below it."""
    height = _band_height(a.data)
    top, bottom, own = band * height, min((band + 1) * height, a.rows), team.alone(seat)
    rows, below = product.row_range(top, bottom), a.block(bottom, top, a.rows - bottom, bottom - top)
    spare = Matrix(stack_array(a.data, _band_elements(a.data)), rows.rows, rows.columns, rows.columns, 1)
    multiply(spare, SET, below.T, u_conjugate.row_range(bottom, a.rows), own)
    copy_matrix(rows, spare.conjugate)
    _mirror(a.block(top, top, rows.rows, rows.rows))
    multiply(rows, ADD, a.block(top, 0, rows.rows, bottom), u.row_range(0, bottom), own)


@inline
def _mirror(a: Matrix) -> None:
    """Fill the upper triangle from the lower."""
    copy_below_diagonal(a.T, a.conjugate)
