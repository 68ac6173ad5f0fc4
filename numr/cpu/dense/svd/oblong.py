"""The SVD of a matrix far from square, as that of its triangle R (Chan). A wide one is transposed."""

from __future__ import annotations

from numr.cpu.dense.qr.bands import bands_sizes, factor_by_bands
from numr.cpu.dense.qr.factor import factor_qr, form_q, room_for
from numr.cpu.dense.qr.tall import (
    factor_skinny,
    factor_tall,
    is_skinny,
    multiply_skinny_q,
    multiply_tall_q,
    skinny_room,
    tall_room,
)
from numr.cpu.dense.scaling import largest_entry, unit_scale
from numr.cpu.dense.svd.direct import (
    DIVERGED,
    NOT_FINITE,
    decompose,
    decomposition_room,
    normalise,
    singular_values_room,
    values_in_place,
)
from numr.cpu.dense.svd.reduce import SPARE_COLUMNS
from numr.cpu.dense.svd.sweep import lift_of
from numr.cpu.gemm.copying import clear_matrix, copy_in_parallel
from numr.cpu.gemm.matrix import Matrix, padded_length, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import SET
from numr.cpu.jit import Pointer, inline, kernel
from numr.cpu.simd import CACHE_LINE_BYTES
from numr.cpu.threads.workspace import round_up

#: Up to so many columns, the tree's single panel is the quicker way to factor even one block of rows.
_FEW_COLUMNS = 24


@inline
def _square_size(like: Pointer, order: int) -> int:
    return order * padded_length(like, order)


@inline
def _goes_by_tree(like: Pointer, rows: int, columns: int, team: Team) -> bool:
    return columns <= _FEW_COLUMNS or is_skinny(like, rows, columns, team)


@kernel
def oblong_values_room(like: Pointer, rows: int, columns: int, team: Team) -> int:
    long, short = max(rows, columns), min(rows, columns)
    copy, panels = bands_sizes(like, long, short, 0, team)
    size = copy + panels
    if _goes_by_tree(like, long, short, team):
        size = max(size, _square_size(like, short) + skinny_room(like, long, short, team))
    return max(size, singular_values_room(like, short, short, team))


@kernel
def oblong_values(a: Matrix, values: Matrix, room: Pointer, team: Team) -> int:
    """As `singular_values`."""
    if a.rows < a.columns:
        a = a.T
    r, scale = row_major(room, a.columns, a.columns), 1.0
    if _goes_by_tree(room, a.rows, a.columns, team):
        factor_skinny(a, a.column_range(0, 0), r, r.column_range(0, 0), r.at(r.rows, 0), team)
    else:
        _factor_by_bands(a, scale, values, room, team)
    if _is_doubtful(r, team):
        largest = largest_entry(a)
        if largest != largest:
            return NOT_FINITE
        scale = unit_scale(largest, room)
        _factor_by_bands(a, scale, values, room, team)
    if team.should_stop(0):
        return DIVERGED
    _turn_into_form(r)
    return _unscale(values_in_place(r.rows, values, room, team), values, scale)


@kernel
def _factor_by_bands(a: Matrix, scale: float, values: Matrix, room: Pointer, team: Team) -> None:
    """Leave the R of `scale` times `a` in the first rows of the room."""
    panels = room + bands_sizes(room, a.rows, a.columns, 0, team)[0]
    factor_by_bands(a, a.column_range(0, 0), scale, values.row_range(0, 0), room, panels, team)


@inline
def _turn_into_form(r: Matrix) -> None:
    """Make the row-major triangle column-major in its own memory, with the zeros of a `Bidiagonal`."""
    for row in range(r.rows):
        for column in range(row + 1, r.columns):
            r[column, row], r[row, column] = r[row, column], 0
    clear_matrix(r.block(0, r.columns, r.rows, r.row_stride - r.columns))
    clear_matrix(r.block(r.rows, 0, SPARE_COLUMNS, r.row_stride))


@inline
def _factors_size(like: Pointer, long: int, short: int, is_full: bool, team: Team) -> int:
    if is_full:
        size = room_for(like, long, long, short, team).size
    elif _goes_by_tree(like, long, short, team):
        size = skinny_room(like, long, short, team)
    else:
        size = tall_room(like, long, short, True, team)
    return round_up(size, CACHE_LINE_BYTES)


@kernel
def oblong_room(like: Pointer, rows: int, columns: int, is_full: bool, team: Team) -> int:
    long, short = max(rows, columns), min(rows, columns)
    rest = max(decomposition_room(like, short, short, False, team), long * short * is_full)
    return _square_size(like, short) + _factors_size(like, long, short, is_full, team) + rest


@kernel
def decompose_oblong(a: Matrix, u: Matrix, values: Matrix, vh: Matrix, room: Pointer, team: Team) -> int:
    """As `decompose`, but `a` must not share the results' memory."""
    if a.rows < a.columns:
        a, u, vh = a.T, vh.T, u.T
    r, q, is_full = row_major(room, a.columns, a.columns), u.column_range(0, a.columns), u.columns > a.columns
    factors, scale = room + _square_size(room, a.columns), 1.0
    rest = factors + _factors_size(room, a.rows, a.columns, is_full, team)
    panels = room_for(factors, a.rows, a.rows, a.columns, team)
    if is_full:
        scale = _copy_scaled(q, a, team)
        if scale == scale:
            factor_qr(q, r, u, panels, team)
    else:
        _factor(a, r, q, factors, team)
        if _is_doubtful(r, team):
            scale = _copy_scaled(q, a, team)
            if scale == scale:
                _factor(q, r, q, factors, team)
    if scale != scale:
        return NOT_FINITE
    failure = DIVERGED if team.should_stop(0) else decompose(r, r, values, vh, rest, team)
    if failure == 0 and is_full:
        form_q(u, panels, team)
        copy = Matrix(rest, a.rows, a.columns, a.columns, 1)
        copy_in_parallel(copy, q, team)
        multiply(q, SET, copy, r, team)
    elif failure == 0 and _goes_by_tree(room, a.rows, a.columns, team):
        multiply_skinny_q(q, r, factors, team)
    elif failure == 0:
        multiply_tall_q(q, r, factors, team)
    return _unscale(failure, values, scale)


@inline
def _factor(a: Matrix, r: Matrix, q: Matrix, room: Pointer, team: Team) -> None:
    if _goes_by_tree(room, a.rows, a.columns, team):
        factor_skinny(a, a.column_range(0, 0), r, q, room, team)
    else:
        factor_tall(a, r, q, room, team)


@inline
def _is_doubtful(r: Matrix, team: Team) -> bool:
    """R shows whether the matrix is not finite, or too near either end of the range. That saves a pass."""
    return not (team.should_stop(0) or largest_entry(r) * lift_of(r.data) >= 1)


@kernel
def _copy_scaled(target: Matrix, a: Matrix, team: Team) -> float:
    """Return the factor that brings the copy to about 1, or NaN if `a` is not finite."""
    copy_in_parallel(target, a, team)
    return normalise(target)


@inline
def _unscale(failure: int, values: Matrix, scale: float) -> int:
    for at in range(values.rows):
        values[at, 0] /= scale
    return failure
