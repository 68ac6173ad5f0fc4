"""The reduction to a tridiagonal matrix by way of a band, for a large matrix with few vectors or none.

Reducing in one stage reads the whole matrix once for each column, at the speed of memory. Reaching a band
takes only matrix products. But each vector must go back through both stages, which many cannot afford.
"""

from __future__ import annotations

from numr.cpu.dense.eigh.bulges import band_in, band_size, band_width, chase_bulges, undo_sweeps
from numr.cpu.dense.eigh.reduction import Reduction, apply_panel
from numr.cpu.dense.qr.apply import apply_reflectors
from numr.cpu.dense.qr.panel import factor_panel
from numr.cpu.dense.scaling import scale_matrix
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix, column_major, padded_length, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.gemm.tile import ADD, SET, SUBTRACT, tile_columns
from numr.cpu.jit import Pointer, inline, kernel, shared
from numr.cpu.simd import conj
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div

#: A task of the Hermitian product makes this many tiles' width of rows.
_TILES_OF_ROWS = 4


@inline
def _panels_size(a: Matrix) -> int:
    width = band_width(a.data)
    return 3 * width * a.column_stride + (2 * a.rows + 3 * width) * padded_length(a.data, width)


@inline
def two_stages_room(a: Matrix) -> int:
    return _panels_size(a) + band_size(a.data, a.rows)


@shared
def tridiagonalise_in_two_stages(job: Reduction, room: Pointer, team: Team) -> None:
    """As `tridiagonalise`, for `undo_two_stages`. `a` is padded to a multiple of `band_width`."""
    a, width, memory = job.a, band_width(room), room + _panels_size(job.a)
    clear_matrix(Matrix(memory, 1, band_size(room, a.rows), 0, 1))
    band = band_in(memory, job.order)
    for start in range(0, a.rows, width):
        if start + width < a.rows:
            _clear_below_band(job, start, band.block(start + width, start, width, width), room, team)
        if team.should_stop(0):
            return
        copy_matrix(band.block(start, start, width, width), a.block(start, start, width, width))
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
def undo_two_stages(job: Reduction, vectors: Matrix, room: Pointer, team: Team) -> None:
    """Multiply by Q. `vectors` is column-major, with zeros up to a width past the padded order."""
    width = band_width(room)
    count = job.a.rows - width
    undo_sweeps(vectors, _sweeps_of(job), team)
    below, taus = job.a.block(width, 0, count, count), Matrix(job.taus, count, 1, 1, 0)
    apply_reflectors(vectors.row_range(width, job.a.rows), below, taus, False, room, team)


@inline
def _clear_below_band(job: Reduction, start: int, triangle: Matrix, room: Pointer, team: Team) -> None:
    """With Q = I - V T Vᴴ and U = V T, Qᴴ a Q is a - V Wᴴ - W Vᴴ, where W = a U - V (Uᴴ a U) / 2."""
    a, width = job.a, band_width(room)
    first = start + width
    rest, panel = a.corner(first, first), column_major(room + width * a.column_stride, a.rows, 2 * width)
    u, v, w = (
        column_major(room, rest.rows, width),
        panel.block(first, 0, rest.rows, width),
        panel.corner(first, width),
    )
    u_conjugate = row_major(panel.at(0, 2 * width), rest.rows, width)
    spare = row_major(u_conjugate.at(rest.rows, 0), rest.rows, width)
    small = row_major(spare.at(rest.rows, 0), width, width)

    copy_matrix(v, a.block(first, start, rest.rows, width))
    factor_panel(v, triangle, small, True, small.at(width, 0), team)
    copy_matrix(a.block(first, start, rest.rows, width), v)
    for column in range(width):
        job.taus[start + column] = small[column, column]
    multiply(u, SET, v, small, team)
    copy_matrix(u_conjugate, u.conjugate)
    height, work = _TILES_OF_ROWS * tile_columns(room), work_of(rest.rows, rest.rows, width)
    bands = ceil_div(rest.rows, height)
    parallel_for(bands, team.threads_for(work), _multiply_band, w, rest, u, u_conjugate, spare, height, team)
    multiply(small, SET, w.T, u_conjugate, team)
    scale_matrix(small, 0.5)
    multiply(w, SUBTRACT, v, small.T, team)
    apply_panel(a, first, panel, team)
    team.should_stop(2 * work)


@kernel
def _multiply_band(
    band: int,
    seat: int,
    product: Matrix,
    a: Matrix,
    u: Matrix,
    u_conjugate: Matrix,
    spare: Matrix,
    height: int,
    team: Team,
) -> None:
    """Make some rows of `a @ u`. What they have past the diagonal is read from the columns below it."""
    top, bottom, own = band * height, min((band + 1) * height, a.rows), team.alone(seat)
    rows, below = product.row_range(top, bottom), a.block(bottom, top, a.rows - bottom, bottom - top)
    multiply(spare.row_range(top, bottom), SET, below.T, u_conjugate.row_range(bottom, a.rows), own)
    copy_matrix(rows, spare.row_range(top, bottom).conjugate)
    _mirror(a.block(top, top, rows.rows, rows.rows))
    multiply(rows, ADD, a.block(top, 0, rows.rows, bottom), u.row_range(0, bottom), own)


@kernel
def _mirror(a: Matrix) -> None:
    """Fill the upper triangle from the lower."""
    step = band_width(a.data) // 2
    for start in range(0, a.rows, step):
        stop = min(start + step, a.rows)
        copy_matrix(a.block(0, start, start, stop - start), a.block(start, 0, stop - start, start).H)
        for column in range(start, stop):
            for row in range(start, column):
                a[row, column] = conj(a[column, row])
