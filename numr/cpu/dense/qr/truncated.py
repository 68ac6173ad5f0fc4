"""A triangular system in which small singular values count as zero.

The triangle is bidiagonalised in its own memory. At full rank, substitution is the answer. Otherwise the
reflectors and the bidiagonal's singular vectors are applied in turn, and are never formed.
"""

from __future__ import annotations

from numr.cpu.dense.columns import divide_column
from numr.cpu.dense.qr.apply import apply_reflectors, reflectors_room
from numr.cpu.dense.scaling import epsilon_of
from numr.cpu.dense.svd.direct import DIVERGED, NOT_FINITE, carve_form, normalise, real_team
from numr.cpu.dense.svd.dqds import DQDS_LISTS, bidiagonal_values
from numr.cpu.dense.svd.implicit import apply_vectors, carve_tree, grow_tree
from numr.cpu.dense.svd.reduce import SPARE_COLUMNS, Bidiagonal, bidiagonalise, reduction_room
from numr.cpu.dense.triangular.solve import Triangle, solve_system
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team
from numr.cpu.jit import Pointer, inline, kernel, record, shared
from numr.cpu.simd import CACHE_LINE_BYTES, as_pointer, as_reals, conj, holds_complex, size_of
from numr.cpu.threads.workspace import ceil_div, round_up


@record
class Spectrum:
    """What decides the rank, and where it goes."""

    cutoff: float
    values: Matrix
    rank: Pointer


@inline
def triangle_size(like: Pointer, order: int) -> int:
    """Return the elements that `solve_truncated` overwrites, from the triangle's first."""
    return carve_form(like, order, order)[1]


@kernel
def truncated_room(like: Pointer, order: int, sides: int, team: Team) -> int:
    """Return the elements of room that `solve_truncated` needs."""
    parts, words = 2 if holds_complex(like) else 1, as_pointer(like, 0.0)
    tree = ceil_div(carve_tree(words, words, order, parts * sides, as_reals(like), team)[1], parts)
    lists = ceil_div((DQDS_LISTS + 1) * order * 8, size_of(like))
    reflecting = max(reduction_room(like, order, order, team), reflectors_room(like, order, sides, team))
    return _sides_size(like, order, sides) + max(max(tree, lists), reflecting)


@inline
def _sides_size(like: Pointer, order: int, sides: int) -> int:
    return round_up(order * sides, CACHE_LINE_BYTES)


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
    _reflect(right, form, adjoint, True, room, team)
    copy_matrix(x, right.conjugate)
    if team.should_stop(0) or not _divide(x, form, scale, adjoint, spectrum, room, team):
        return DIVERGED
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
    x: Matrix, form: Bidiagonal, scale: float, left_first: bool, spectrum: Spectrum, room: Pointer, team: Team
) -> bool:
    """Multiply by the pseudo-inverse of the bidiagonal, or of its transpose; return if that converged."""
    order, parts, reals = x.rows, 2 if holds_complex(room) else 1, real_team(team)
    sides = Matrix(as_reals(x.data), order, parts * x.columns, parts * x.row_stride, 1)
    tree = carve_tree(form.diagonal, form.upper, order, sides.columns, as_reals(room), team)[0]
    if not grow_tree(tree, reals):
        return False
    for at in range(order):
        spectrum.values[at, 0] = form.diagonal[tree.whole.order[order - 1 - at]] / scale
    rank = _count_rank(spectrum)
    apply_vectors(sides, tree, left_first, False, reals)
    for at in range(order):
        row = tree.whole.order[order - 1 - at]
        if at < rank:
            divide_column(x.at(row, 0), x.columns, spectrum.values[at, 0])
        else:
            clear_matrix(x.row_range(row, row + 1))
    apply_vectors(sides, tree, not left_first, True, reals)
    return True
