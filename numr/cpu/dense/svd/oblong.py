"""The SVD of a matrix far from square, as that of its triangle R (Chan). A wide one is transposed."""

from __future__ import annotations

from numr.cpu.dense.qr.factor import factor_qr, form_q, room_for
from numr.cpu.dense.qr.tall import factor_tall, multiply_tall_q, tall_room
from numr.cpu.dense.scaling import largest_entry
from numr.cpu.dense.svd.direct import (
    DIVERGED,
    NOT_FINITE,
    decompose,
    decomposition_room,
    normalise,
    singular_values,
    singular_values_room,
)
from numr.cpu.dense.svd.sweep import lift_of
from numr.cpu.gemm.copying import copy_in_parallel
from numr.cpu.gemm.matrix import Matrix, padded_length, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import SET
from numr.cpu.jit import Pointer, inline, kernel
from numr.cpu.simd import CACHE_LINE_BYTES
from numr.cpu.threads.workspace import round_up


@inline
def _square_size(like: Pointer, order: int) -> int:
    return order * padded_length(like, order)


@kernel
def oblong_values_room(like: Pointer, rows: int, columns: int, team: Team) -> int:
    long, short = max(rows, columns), min(rows, columns)
    factoring = max(
        tall_room(like, long, short, False, team),
        long * short + tall_room(like, long, short, True, team) + CACHE_LINE_BYTES,
    )
    return _square_size(like, short) + max(factoring, singular_values_room(like, short, short, team))


@kernel
def oblong_values(a: Matrix, values: Matrix, room: Pointer, team: Team) -> int:
    """As `singular_values`."""
    if a.rows < a.columns:
        a = a.T
    r, rest, scale = row_major(room, a.columns, a.columns), room + _square_size(room, a.columns), 1.0
    factor_tall(a, r, r.column_range(0, 0), rest, team)
    if _is_doubtful(r, team):
        copy = Matrix(rest, a.rows, a.columns, a.columns, 1)
        scale = _copy_scaled(copy, a, team)
        if scale != scale:
            return NOT_FINITE
        factor_tall(copy, r, copy, rest + round_up(a.rows * a.columns, CACHE_LINE_BYTES), team)
    return (
        DIVERGED if team.should_stop(0) else _unscale(singular_values(r, values, rest, team), values, scale)
    )


@inline
def _factors_size(like: Pointer, long: int, short: int, is_full: bool, team: Team) -> int:
    size = (
        room_for(like, long, long, short, team).size if is_full else tall_room(like, long, short, True, team)
    )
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
        factor_tall(a, r, q, factors, team)
        if _is_doubtful(r, team):
            scale = _copy_scaled(q, a, team)
            if scale == scale:
                factor_tall(q, r, q, factors, team)
    if scale != scale:
        return NOT_FINITE
    failure = DIVERGED if team.should_stop(0) else decompose(r, r, values, vh, rest, team)
    if failure == 0 and is_full:
        form_q(u, panels, team)
        copy = Matrix(rest, a.rows, a.columns, a.columns, 1)
        copy_in_parallel(copy, q, team)
        multiply(q, SET, copy, r, team)
    elif failure == 0:
        multiply_tall_q(q, r, factors, team)
    return _unscale(failure, values, scale)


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
