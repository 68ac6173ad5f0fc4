"""A triangular system in which small singular values count as zero.

The triangle is bidiagonalised in its own memory. At full rank, substitution is the answer. Otherwise the
reflectors and the bidiagonal's singular vectors are applied in turn, and their products are never formed.
"""

from __future__ import annotations

from numr.cpu.dense.columns import divide_column
from numr.cpu.dense.qr.apply import apply_reflectors, reflectors_room
from numr.cpu.dense.scaling import epsilon_of
from numr.cpu.dense.sizes import REFLECTOR_BLOCK
from numr.cpu.dense.svd.direct import DIVERGED, NOT_FINITE, carve_form, normalise, real_team
from numr.cpu.dense.svd.divide import divide_and_conquer, dividing_room, whole_block
from numr.cpu.dense.svd.dqds import DQDS_LISTS, bidiagonal_values
from numr.cpu.dense.svd.leaf import Block
from numr.cpu.dense.svd.reduce import SPARE_COLUMNS, Bidiagonal, bidiagonalise, reduction_room
from numr.cpu.dense.triangular.solve import Triangle, solve_system
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix, padded_length, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import ADD, SET
from numr.cpu.jit import Pointer, inline, kernel, record, shared
from numr.cpu.simd import CACHE_LINE_BYTES, as_pointer, as_reals, conj, holds_complex, size_of
from numr.cpu.threads.workspace import ceil_div, round_up

#: A failure above any status that names a matrix.
NEEDS_ROOM = 1 << 61


@record
class Spectrum:
    """What decides the rank, and where it goes."""

    cutoff: float
    values: Matrix
    rank: Pointer
    has_room_for_vectors: bool


@inline
def triangle_size(like: Pointer, order: int) -> int:
    """Return the elements that `solve_truncated` overwrites, from the triangle's first."""
    return carve_form(like, order, order)[1]


@kernel
def truncated_room(like: Pointer, order: int, sides: int, with_vectors: bool, team: Team) -> int:
    """Return the elements of room that `solve_truncated` needs, at full rank or `with_vectors` at any."""
    size = max(
        reduction_room(like, order, order, team), ceil_div((DQDS_LISTS + 1) * order * 8, size_of(like))
    )
    if with_vectors:
        bands = _band_rows(order, team) * (padded_length(like, order) + padded_length(like, sides))
        size = max(
            size, max(_vectors_size(like, order, team) + bands, reflectors_room(like, order, sides, team))
        )
    return size + _sides_size(like, order, sides)


@inline
def _sides_size(like: Pointer, order: int, sides: int) -> int:
    return round_up(order * sides, CACHE_LINE_BYTES)


@inline
def _vectors_size(like: Pointer, order: int, team: Team) -> int:
    reals = dividing_room(as_reals(like), order, team.tuning)
    return round_up(ceil_div(reals, 2 if holds_complex(like) else 1), CACHE_LINE_BYTES)


@inline
def _band_rows(order: int, team: Team) -> int:
    return min(order, team.tuning[REFLECTOR_BLOCK])


@shared
def solve_truncated(
    r: Matrix, adjoint: bool, x: Matrix, spectrum: Spectrum, room: Pointer, team: Team
) -> int:
    """Overwrite `x` with the pseudo-inverse of `r`, or of its `adjoint`, times it; return 0 or why not.

    `r` is an upper triangle with zeros below, in aligned and padded rows, and is destroyed.
    """
    order, right = x.rows, Matrix(room, x.rows, x.columns, x.columns, 1)
    room += _sides_size(room, order, x.columns)
    is_deficient = _looks_deficient(r, spectrum.cutoff)
    if is_deficient and not spectrum.has_room_for_vectors:
        return NEEDS_ROOM
    copy_matrix(right, x)
    if not is_deficient:
        solve_system(Triangle(r.H if adjoint else r, adjoint, False), x, team)
    form = carve_form(r.data, order, order)[0]
    scale = normalise(_repack(form.a.T, r.conjugate if adjoint else r))
    if scale != scale:
        return NOT_FINITE
    bidiagonalise(form, room, team)
    if not is_deficient:
        if team.should_stop(0) or not _find_values(form, scale, spectrum.values, room, team):
            return DIVERGED
        if _count_rank(spectrum) == order:
            return 0
    if not spectrum.has_room_for_vectors:
        return NEEDS_ROOM
    _reflect(right, form, adjoint, True, room, team)
    block = whole_block(form.diagonal, form.upper, order, as_reals(room))
    if team.should_stop(0) or not divide_and_conquer(block, real_team(team)):
        return DIVERGED
    for at in range(order):
        spectrum.values[at, 0] = form.diagonal[block.order[order - 1 - at]] / scale
    kept = spectrum.values.row_range(0, _count_rank(spectrum))
    _divide(x, right.conjugate, block, adjoint, kept, room + _vectors_size(room, order, team), team)
    _reflect(x, form, not adjoint, False, room, team)
    for row in range(order if holds_complex(room) else 0):
        for column in range(x.columns):
            x[row, column] = conj(x[row, column])
    return 0


@inline
def _looks_deficient(r: Matrix, cutoff: float) -> bool:
    """A triangle's diagonal, which QR leaves real, lies between its least and greatest singular values."""
    least = greatest = float(abs(r[0, 0].real))
    for at in range(1, r.rows):
        size = float(abs(r[at, at].real))
        least, greatest = min(least, size), max(greatest, size)
    return least <= cutoff * greatest


@inline
def _repack(packed: Matrix, r: Matrix) -> Matrix:
    """Move rows closer together within their own memory, pad them with zeros, and return all as one row."""
    stride = packed.row_stride
    for row in range(r.rows):
        line = packed.at(row, 0)
        for column in range(r.columns):
            line[column] = r[row, column]
        for column in range(r.columns, stride):
            line[column] = 0
    clear_matrix(packed.block(r.rows, 0, SPARE_COLUMNS, stride))
    return Matrix(packed.data, 1, (r.rows + SPARE_COLUMNS) * stride, 0, 1)


@inline
def _find_values(form: Bidiagonal, scale: float, values: Matrix, room: Pointer, team: Team) -> bool:
    """Return whether that converged. The form is kept, in case its vectors turn out to be needed."""
    order, found = values.rows, as_pointer(room, form.diagonal)
    for at in range(order):
        found[at] = form.diagonal[at]
    converged = bidiagonal_values(found, form.upper, order, epsilon_of(room), found + order, team)
    for at in range(order):
        values[at, 0] = found[at] / scale
    return converged


@inline
def _count_rank(spectrum: Spectrum) -> int:
    rank, values = 0, spectrum.values
    while rank < values.rows and values[rank, 0] > spectrum.cutoff * values[0, 0]:
        rank += 1
    spectrum.rank[0] = rank
    return rank


@kernel
def _reflect(c: Matrix, form: Bidiagonal, is_left: bool, adjoint: bool, room: Pointer, team: Team) -> None:
    """Multiply by the form's left reflectors or its right ones, or by their adjoint."""
    skipped = 0 if is_left else 1
    count, vectors = c.rows - skipped, form.a if is_left else form.a.T
    taus = Matrix(form.left_taus if is_left else form.right_taus, count, 1, 1, 1)
    apply_reflectors(c.corner(skipped, 0), vectors.block(skipped, 0, count, count), taus, adjoint, room, team)


@inline
def _divide(
    x: Matrix, right: Matrix, block: Block, left_first: bool, values: Matrix, room: Pointer, team: Team
) -> None:
    """Set `x` to the pseudo-inverse of the bidiagonal, or else of its transpose, times `right`."""
    first, second = (block.left, block.right) if left_first else (block.right, block.left)
    height = _band_rows(x.rows, team)
    clear_matrix(x)
    for start in range(0, values.rows, height):
        band = row_major(room, min(height, values.rows - start), x.rows)
        weights = row_major(band.at(height, 0), band.rows, x.columns)
        _fetch_vectors(band, first, block.order, start)
        multiply(weights, SET, band, right, team)
        for row in range(band.rows):
            divide_column(weights.at(row, 0), x.columns, values[start + row, 0])
        _fetch_vectors(band, second, block.order, start)
        multiply(x, ADD, band.T, weights, team)


@kernel
def _fetch_vectors(band: Matrix, vectors: Matrix, ascending: Pointer, start: int) -> None:
    """Copy real vectors, from that of the singular value `start` on, to rows that may be complex."""
    for row in range(band.rows):
        target, source = band.at(row, 0), vectors.at(ascending[band.columns - 1 - start - row], 0)
        for column in range(band.columns):
            target[column] = source[column]
