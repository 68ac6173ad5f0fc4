"""The SVD of one matrix of any shape, by way of its bidiagonal form. A tall one is quicker after QR."""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.back_transform import gather_vectors, reflect_back
from numr.cpu.dense.qr.apply import reflectors_room
from numr.cpu.dense.qr.factor import set_identity
from numr.cpu.dense.scaling import epsilon_of, largest_entry, scale_matrix, unit_scale
from numr.cpu.dense.svd.divide import divide_and_conquer, dividing_room, whole_block
from numr.cpu.dense.svd.dqds import DQDS_LISTS, bidiagonal_values
from numr.cpu.dense.svd.reduce import SPARE_COLUMNS, Bidiagonal, bidiagonalise, reduction_room
from numr.cpu.dense.teams import team_for
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix, column_major, padded_length
from numr.cpu.gemm.team import Team
from numr.cpu.jit import Pointer, inline, kernel, shared
from numr.cpu.simd import as_pointer, as_reals, holds_complex, size_of
from numr.cpu.threads.workspace import ceil_div

NOT_FINITE, DIVERGED = 1, 2


@kernel
def carve_form(room: Pointer, rows: int, columns: int) -> Any:
    """Return the form of a matrix that is not wide, and the elements of room that it takes."""
    a, line = column_major(room, rows, columns), padded_length(room, columns)
    taus = a.at(0, columns + SPARE_COLUMNS)
    diagonal = as_pointer(taus + 2 * line, 0.0)
    size = (columns + SPARE_COLUMNS) * a.column_stride + line * (2 + 16 // size_of(room))
    return Bidiagonal(a, diagonal, diagonal + columns, taus, taus + line), size


@shared
def singular_values_room(like: Pointer, rows: int, columns: int, team: Team) -> int:
    """Return the elements of room that `singular_values` needs."""
    long, short = max(rows, columns), min(rows, columns)
    lists = ceil_div(DQDS_LISTS * short * 8, size_of(like))
    return carve_form(like, long, short)[1] + max(reduction_room(like, long, short, team), lists)


@shared
def decomposition_room(like: Pointer, rows: int, columns: int, is_full: bool, team: Team) -> int:
    """Return the elements of room that `decompose` needs."""
    long, short = max(rows, columns), min(rows, columns)
    dividing = ceil_div(dividing_room(as_reals(like), short, team.tuning), 2 if holds_complex(like) else 1)
    reflecting = reflectors_room(like, long, long if is_full else short, team)
    return carve_form(like, long, short)[1] + max(
        reduction_room(like, long, short, team), max(dividing, reflecting)
    )


@shared
def singular_values(a: Matrix, values: Matrix, room: Pointer, team: Team) -> int:
    """Fill the real column `values` from `a`, which is not empty and is only read.

    `room` starts a cache line. Return 0, `NOT_FINITE` or `DIVERGED`; Ctrl-C also gives the last.
    """
    if a.rows < a.columns:
        a = a.T
    _fill(carve_form(room, a.rows, a.columns)[0], a)
    return values_in_place(a.rows, values, room, team)


@shared
def values_in_place(rows: int, values: Matrix, room: Pointer, team: Team) -> int:
    """As `singular_values`, for a matrix that is already the `a` of `carve_form`, with its zeros."""
    count = values.rows
    form, size = carve_form(room, rows, count)
    scale = _reduce(form, room + size, team)
    if scale != scale:
        return NOT_FINITE
    lists = as_pointer(room + size, form.diagonal)
    if not bidiagonal_values(form.diagonal, form.upper, count, epsilon_of(room), lists, team):
        return DIVERGED
    for at in range(count):
        values[at, 0] = form.diagonal[at] / scale
    return 0


@shared
def decompose(a: Matrix, u: Matrix, values: Matrix, vh: Matrix, room: Pointer, team: Team) -> int:
    """As `singular_values`, with the reduced or full `u` and `vh`, whose rows or columns are contiguous.

    `a` is read before anything is written, so it may share their memory.
    """
    if a.rows < a.columns:
        a, u, vh = a.T, vh.T, u.T
    count = a.columns
    form, size = carve_form(room, a.rows, count)
    _fill(form, a)
    scale = _reduce(form, room + size, team)
    if scale != scale:
        return NOT_FINITE
    block = whole_block(form.diagonal, form.upper, count, as_reals(room + size))
    if team.should_stop(0) or not divide_and_conquer(block, real_team(team)):
        return DIVERGED
    for at in range(count):
        values[at, 0] = form.diagonal[block.order[count - 1 - at]] / scale
    descending = Matrix(block.order, count, 1, 1, 1).upside_down
    gather_vectors(u.block(0, 0, count, count), block.left, descending, team)
    gather_vectors(vh.T, block.right, descending, team)
    clear_matrix(u.block(count, 0, u.rows - count, count))
    clear_matrix(u.block(0, count, count, u.columns - count))
    set_identity(u.corner(count, count))
    reflect_back(u, form.a, form.left_taus, room + size, team)
    reflect_back(
        vh.T.corner(1, 0), form.a.T.block(1, 0, count - 1, count - 1), form.right_taus, room + size, team
    )
    return 0


@inline
def _padded(form: Bidiagonal) -> Matrix:
    return Matrix(form.a.data, 1, (form.a.columns + SPARE_COLUMNS) * form.a.column_stride, 0, 1)


@inline
def _fill(form: Bidiagonal, a: Matrix) -> None:
    clear_matrix(_padded(form))
    copy_matrix(form.a, a)


@kernel
def _reduce(form: Bidiagonal, room: Pointer, team: Team) -> float:
    """Bidiagonalise a multiple of `form.a`, and return the factor, or NaN if it is not finite."""
    scale = normalise(_padded(form))
    if scale == scale:
        bidiagonalise(form, room, team)
    return scale


@kernel
def normalise(a: Matrix) -> float:
    """Bring the largest element to about 1, and return the factor, or NaN if `a` is not finite."""
    largest = largest_entry(a)
    scale = unit_scale(largest, a.data) if largest == largest else largest
    scale_matrix(a, scale)
    return scale


@inline
def real_team(team: Team) -> Team:
    """The bidiagonal's code is real for every dtype. It packs into its own room, so any team will do."""
    return team_for(team, as_reals(team.buffers))
