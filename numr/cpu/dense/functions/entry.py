"""The driver of `sqrtm`, `logm`, `signm` and `fractional_matrix_power`: f(A) is Z f(T) Zᴴ."""

from __future__ import annotations

from functools import partial
from typing import Any

from numr.contract import DType, int64
from numr.cpu.dense.functions.blocks import eigenvalue, leading
from numr.cpu.dense.functions.hermitian import from_eigenvectors, is_hermitian
from numr.cpu.dense.functions.roots import take_square_root
from numr.cpu.dense.functions.series import SERIES_SQUARES, take_logarithm, take_power
from numr.cpu.dense.functions.spectrum import check_cut, negligible_size, size_of_zeros, status_of
from numr.cpu.dense.functions.squares import Squares, parts_in, room_for_squares
from numr.cpu.dense.functions.sylvester import solve_sylvester
from numr.cpu.dense.scaling import largest_entry, scale_matrix, unit_scale
from numr.cpu.dense.schur import forms
from numr.cpu.dense.schur.entry import batch_of
from numr.cpu.dense.schur.forms import (
    any_room,
    any_route,
    find_form,
    form_room,
    indices_room,
    small_room,
    small_route,
)
from numr.cpu.dense.schur.reorder import reorder, reorder_room
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team, open_team
from numr.cpu.gemm.tile import SET, SUBTRACT
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, shared
from numr.cpu.simd import as_pointer, as_reals, modulus
from numr.cpu.threads.workspace import Slots
from numr.scalar.matrix_functions import (
    DEFECTIVE,
    INSEPARABLE,
    LOGARITHM,
    NO_FAILURE,
    NOT_CONVERGED,
    NOT_FINITE,
    ON_AXIS,
    OVERFLOWS,
    POWER,
    SIGN,
)

_SCHUR_NOT_FINITE = forms.NOT_FINITE
#: Zero eigenvalues have no Jordan block if what couples them is within so many times a negligible size.
_COUPLING_SLACK = 16
#: Up to this order, two more products cost next to nothing beside the Schur form.
_GREATEST_POLISHED = 64


def function_of_matrix(dtype: DType, is_small: bool) -> Entry:
    route = (small_route, small_room) if is_small else (any_route, any_room)
    return Entry(partial(_drive, *route), Scratch, int64, int, float, int, dtype, dtype)


@inline
def _is_square_root(kind: int, exponent: float) -> bool:
    return kind == POWER and exponent == 0.5


@kernel
def _drive(
    route: Any,
    room_for: Any,
    scratch: Tensor,
    tuning: Tensor,
    kind: int,
    exponent: Any,
    lenient: bool,
    a: Tensor,
    out: Tensor,
) -> int:
    order, batch = length_from_end(a, 1), batch_of(a)
    if order == 0 or batch.count == 0:
        return 0
    team, space = open_team(scratch, tuning, a.data, batch.work)
    squares = 2 if kind == SIGN or _is_square_root(kind, exponent) else SERIES_SQUARES
    sorting = indices_room(a.data, order) + reorder_room(a.data, order, team)
    most = max(
        max(form_room(room_for, a.data, order, team), sorting),
        room_for_squares(a.data, order, squares) + order,
    )
    rooms, space = space.take_each(a.data, room_for_squares(a.data, order, 1) + most, batch.slots(team))
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _evaluate, (route, (kind, exponent, lenient), (a, out), rooms))


@kernel
def _evaluate(
    batch: Batch, index: int, slot: int, team: Team, route: Any, options: Any, arrays: Any, rooms: Slots
) -> int:
    """T is found in the result's memory. The room holds Z, and after it what each stage needs in turn."""
    (kind, exponent, lenient), t = options, batch.matrix(arrays[1], index)
    squares = Squares(rooms[slot], t.rows)
    z, room = squares[0].T, squares[1].data
    a = batch.matrix(arrays[0], index)
    failure = find_form(route, a, t, z, True, room, team)
    if failure:
        return status_of(NOT_FINITE if failure == _SCHUR_NOT_FINITE else NOT_CONVERGED, index, t, lenient)
    if team.should_stop(0):
        return 0
    if t.rows <= _GREATEST_POLISHED:
        _polish(z.T, Squares(room, t.rows), team)
    if is_hermitian(a):
        w = Matrix(as_reals(t.data), t.rows, 1, (t.row_stride + 1) * parts_in(room), 1)
        cause = from_eigenvectors(t, w, z, kind, exponent, room, team)
    else:
        cause = _from_schur_form(t, z, kind, exponent, room, team)
    return status_of(cause, index, t, lenient)


@inline
def _polish(rows: Matrix, spare: Squares, team: Team) -> None:
    """Make the rows more nearly orthonormal by a Newton-Schulz step, which can halve the error of f(A)."""
    excess = spare[0]
    multiply(excess, SET, rows, rows.H, team)
    for at in range(rows.rows):
        excess[at, at] -= 1
    scale_matrix(excess, 0.5)
    copy_matrix(spare[1], rows)
    multiply(rows, SUBTRACT, excess, spare[1], team)


@shared
def _from_schur_form(t: Matrix, z: Matrix, kind: int, exponent: float, room: Pointer, team: Team) -> int:
    negligible = negligible_size(t)
    if negligible != negligible:
        return OVERFLOWS
    zeros = size_of_zeros(t, negligible) if kind == POWER and exponent > 0 else -1.0
    if kind == SIGN:
        cause = _take_sign(t, z, negligible, room, team)
    elif zeros >= 0:
        cause = _take_singular_power(t, z, exponent, (zeros, negligible), room, team)
    else:
        cause = _take_principal(t, kind, exponent, negligible, room, team)
    if cause != NO_FAILURE or team.should_stop(0):
        return cause
    half_way = Squares(room, t.rows)[0]
    multiply(half_way, SET, t, z.H, team)
    multiply(t, SET, z, half_way, team)
    return NO_FAILURE if largest_entry(t) >= 0 else OVERFLOWS


@kernel
def _take_principal(
    t: Matrix, kind: int, exponent: float, negligible: float, room: Pointer, team: Team
) -> int:
    cause = check_cut(t, negligible)
    if cause != NO_FAILURE or t.rows == 0:
        return cause
    if _is_square_root(kind, exponent):
        take_square_root(t, team)
        return NO_FAILURE
    squares = Squares(room, t.rows)
    is_done = (
        take_logarithm(t, squares, team) if kind == LOGARITHM else take_power(t, exponent, squares, team)
    )
    return NO_FAILURE if is_done else OVERFLOWS


@inline
def _take_singular_power(t: Matrix, z: Matrix, exponent: float, sizes: Any, room: Pointer, team: Team) -> int:
    """With the zero eigenvalues last, T is [T₁ T₁₂; 0 0], and f(T) is f(T₁) [I T₁⁻¹ T₁₂; 0 0]."""
    (zeros, negligible), keys = sizes, as_pointer(room, 0)
    for at in range(t.rows):
        keys[at] = modulus(eigenvalue(t, at)) <= zeros
    rank = _put_last(t, z, room, team)
    if rank < 0:
        return INSEPARABLE
    regular, coupling, null = leading(t, rank), t.block(0, rank, rank, t.rows - rank), t.corner(rank, rank)
    if largest_entry(null) > _COUPLING_SLACK * negligible:
        return DEFECTIVE
    clear_matrix(null)
    solve_sylvester(regular, 1, null, coupling, -1.0, team)
    cause = _take_principal(regular, POWER, exponent, negligible, room, team)
    spare = Squares(room, t.rows)[0].block(0, 0, rank, null.rows)
    copy_matrix(spare, coupling)
    multiply(coupling, SET, regular, spare, team)
    return cause


@inline
def _take_sign(t: Matrix, z: Matrix, negligible: float, room: Pointer, team: Team) -> int:
    """With the left half-plane's eigenvalues first, the sign is [-I X; 0 I], where T₁ X - X T₂ = -2 T₁₂."""
    keys = as_pointer(room, 0)
    for at in range(t.rows):
        if abs(t[at, at].real) <= negligible:
            return ON_AXIS
        keys[at] = t[at, at].real > 0
    scale_matrix(t, unit_scale(largest_entry(t), room))
    count = _put_last(t, z, room, team)
    if count < 0:
        return INSEPARABLE
    left, coupling, right = (
        leading(t, count),
        t.block(0, count, count, t.rows - count),
        t.corner(count, count),
    )
    scale_matrix(coupling, -2.0)
    solve_sylvester(left, -1, right, coupling, -1.0, team)
    clear_matrix(left)
    clear_matrix(right)
    for at in range(t.rows):
        t[at, at] = -1 if at < count else 1
    return NO_FAILURE


@kernel
def _put_last(t: Matrix, z: Matrix, room: Pointer, team: Team) -> int:
    """Sort by the flags that begin the room. Return how many are not set, or -1 on failure."""
    keys, count = as_pointer(room, 0), t.rows
    for at in range(t.rows):
        count -= keys[at]
    is_sorted = reorder(t, z, keys, room + indices_room(room, t.rows), team)
    return count if is_sorted and not team.should_stop(0) else -1
