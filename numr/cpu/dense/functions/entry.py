"""The driver of `sqrtm`, `logm`, `signm` and `fractional_matrix_power`: f(A) is Z f(T) Zᴴ."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from numr.contract import DType, int64
from numr.cpu.dense.functions.blocks import eigenvalue
from numr.cpu.dense.functions.forms import Form, is_square_root, take_function
from numr.cpu.dense.functions.hermitian import from_eigenvectors, is_hermitian, mirror
from numr.cpu.dense.functions.refinement import GREATEST_POLISHED, GREATEST_REFINED, polish, refinement_room
from numr.cpu.dense.functions.series import SERIES_SQUARES
from numr.cpu.dense.functions.spectrum import negligible_size, status_of
from numr.cpu.dense.functions.squares import Squares, is_upper_triangular, parts_in, room_for_squares
from numr.cpu.dense.scaling import largest_entry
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
from numr.cpu.dense.schur.reorder import reorder_room
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team, open_team
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record, shared
from numr.cpu.simd import as_reals, modulus
from numr.cpu.threads.workspace import Slots
from numr.scalar.matrix_functions import (
    DEFLATED_TRY,
    HIDDEN_ZEROS,
    MARKING_TRY,
    NOT_CONVERGED,
    NOT_FINITE,
    OVERFLOWS,
    SIGN,
)

_SCHUR_NOT_FINITE = forms.NOT_FINITE
#: A square root is quick, so it is refined only if an element of T is so many times |λ| + Re λ.
_WELL_CONDITIONED = 16


@record
class _Task:
    kind: int
    exponent: float
    attempt: int
    #: Whether the operand is itself a computed Schur form.
    is_rounded: bool


def function_of_matrix(dtype: DType, is_small: bool) -> Entry:
    route = (small_route, small_room) if is_small else (any_route, any_room)
    return Entry(partial(_drive, *route), Scratch, int64, int, float, int, int, int, dtype, dtype)


@kernel
def _drive(
    route: Any,
    room_for: Any,
    scratch: Tensor,
    tuning: Tensor,
    kind: int,
    exponent: Any,
    lenient: bool,
    attempt: int,
    is_rounded: bool,
    a: Tensor,
    out: Tensor,
) -> int:
    order, batch = length_from_end(a, 1), batch_of(a)
    if order == 0 or batch.count == 0:
        return 0
    team, space = open_team(scratch, tuning, a.data, batch.work)
    squares = 2 if kind == SIGN or is_square_root(kind, exponent) else SERIES_SQUARES
    sorting = indices_room(a.data, order) + reorder_room(a.data, order, team)
    most = max(
        max(form_room(room_for, a.data, order, team), sorting),
        max(room_for_squares(a.data, order, squares) + order, refinement_room(a.data, order, squares)),
    )
    rooms, space = space.take_each(a.data, room_for_squares(a.data, order, 1) + most, batch.slots(team))
    if space.is_short:
        return space.request
    task = _Task(kind, exponent, attempt, is_rounded != 0)
    return for_each_matrix(batch, team, _evaluate, (route, (task, lenient != 0), (a, out), rooms))


@kernel
def _evaluate(
    batch: Batch, index: int, slot: int, team: Team, route: Any, options: Any, arrays: Any, rooms: Slots
) -> int:
    """T is found in the result's memory. The room holds Z, and after it what each stage needs in turn."""
    (task, lenient), a, t = options, batch.matrix(arrays[0], index), batch.matrix(arrays[1], index)
    squares = Squares(rooms[slot], t.rows)
    z, room = squares[0].T, squares[1].data
    failure = find_form(route, a, t, z, True, room, team)
    if failure:
        return status_of(NOT_FINITE if failure == _SCHUR_NOT_FINITE else NOT_CONVERGED, index, t, lenient)
    if team.should_stop(0):
        return 0
    cause = _from_schur_form(a, t, z, task, room, team)
    if cause == HIDDEN_ZEROS and task.attempt == MARKING_TRY:
        t[0, 0] = math.inf
        return 0
    return status_of(cause, index, t, lenient and cause != HIDDEN_ZEROS)


@shared
def _from_schur_form(a: Matrix, t: Matrix, z: Matrix, task: _Task, room: Pointer, team: Team) -> int:
    kind, exponent, negligible = task.kind, task.exponent, negligible_size(t)
    if negligible != negligible:
        return OVERFLOWS
    if t.rows <= GREATEST_POLISHED:
        polish(z.T, Squares(room, t.rows), team)
    is_triangle, is_own_adjoint = is_upper_triangular(a) or is_upper_triangular(a.T), is_hermitian(a)
    is_refined = not is_triangle and _is_worth_refining(t, task, negligible, is_own_adjoint)
    if is_own_adjoint and not is_refined:
        w = Matrix(as_reals(t.data), t.rows, 1, (t.row_stride + 1) * parts_in(room), 1)
        return from_eigenvectors(t, w, z, kind, exponent, room, team)
    if is_own_adjoint:
        _keep_real_diagonal(t)
    is_exact = is_triangle and not task.is_rounded
    form = Form(a, t, z, negligible, is_exact, is_refined, task.attempt == DEFLATED_TRY)
    cause = take_function(form, kind, exponent, room, team)
    if is_own_adjoint:
        mirror(t)
    return cause


@inline
def _is_worth_refining(t: Matrix, task: _Task, negligible: float, is_own_adjoint: bool) -> bool:
    """A derivative is no guide near a zero eigenvalue. A Hermitian matrix must have a Hermitian result."""
    if t.rows > GREATEST_REFINED:
        return False
    least = math.inf
    for at in range(t.rows):
        own = eigenvalue(t, at)
        size = modulus(own)
        if size <= negligible or (is_own_adjoint and own.real < 0 and task.kind != SIGN):
            return False
        least = min(least, size + own.real)
    return not is_square_root(task.kind, task.exponent) or largest_entry(t) > _WELL_CONDITIONED * least


@inline
def _keep_real_diagonal(t: Matrix) -> None:
    for row in range(t.rows):
        for column in range(t.rows):
            t[row, column] = t[row, column].real if row == column else 0.0
