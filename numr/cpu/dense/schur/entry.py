"""The drivers of `hessenberg` and `schur`, and of what changes a Schur form. Z is always stored transposed.

A status is `1 + 2 * matrix`, and one more for the second of a driver's two kinds of failure.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, complex_dtype, int64
from numr.cpu.dense.scaling import epsilon_of, largest_entry
from numr.cpu.dense.schur.blocks import read_eigenvalues, standardise
from numr.cpu.dense.schur.forms import (
    NOT_FINITE,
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
from numr.cpu.gemm.copying import MOVE_WORK, copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.jit import Entry, Scratch, Tensor, inline, kernel, staged
from numr.cpu.simd import as_pointer, taxicab_modulus
from numr.cpu.threads.workspace import Slots

#: The chains of roots and divisions take about as long as this many multiply-adds for each element.
_ELEMENT_WORK = 2000
_NOT_SWAPPED = _NOT_A_SCHUR_FORM = 2


def form(dtype: DType, is_small: bool) -> Entry:
    return Entry(_small_form if is_small else _any_form, Scratch, int64, int, dtype, dtype, dtype)


def reordered(dtype: DType) -> Entry:
    return Entry(_reordered, Scratch, int64, dtype, dtype, int64, dtype, dtype)


def eigenvalues(dtype: DType) -> Entry:
    return Entry(_eigenvalues, Scratch, int64, dtype, complex_dtype(dtype))


def complex_form(dtype: DType) -> Entry:
    return Entry(_complex_form, Scratch, int64, dtype, dtype, complex_dtype(dtype), complex_dtype(dtype))


@inline
def batch_of(a: Tensor) -> Batch:
    order = length_from_end(a, 1)
    return Batch(a.shape, a.ndim - 2, work_of(order, order, 8 * order + _ELEMENT_WORK))


@staged
def _small_form(*arguments: Any) -> int:
    return _form(small_route, small_room, *arguments)


@staged
def _any_form(*arguments: Any) -> int:
    return _form(any_route, any_room, *arguments)


@kernel
def _form(
    route: Any,
    room_for: Any,
    scratch: Tensor,
    tuning: Tensor,
    iterates: bool,
    a: Tensor,
    t: Tensor,
    z: Tensor,
) -> int:
    order, batch = length_from_end(a, 1), batch_of(a)
    if order == 0:
        return 0
    team, space = open_team(scratch, tuning, a.data, batch.work)
    rooms, space = space.take_each(a.data, form_room(room_for, a.data, order, team), batch.slots(team))
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _form_of_one, (route, iterates, (a, t, z), rooms))


@kernel
def _form_of_one(
    batch: Batch, index: int, slot: int, team: Team, route: Any, iterates: bool, arrays: Any, rooms: Slots
) -> int:
    t, z = batch.matrix(arrays[1], index), batch.matrix(arrays[2], index).T
    failure = find_form(route, batch.matrix(arrays[0], index), t, z, iterates, rooms[slot], team)
    return failure + 2 * index if failure else 0


@kernel
def _reordered(
    scratch: Tensor, tuning: Tensor, t: Tensor, z: Tensor, keys: Tensor, new_t: Tensor, new_z: Tensor
) -> int:
    order, batch = length_from_end(t, 1), batch_of(t)
    if order == 0:
        return 0
    team, space = open_team(scratch, tuning, t.data, batch.work)
    size = indices_room(t.data, order) + reorder_room(t.data, order, team)
    rooms, space = space.take_each(t.data, size, batch.slots(team))
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _reorder_one, ((t, z, keys, new_t, new_z), rooms))


@kernel
def _reorder_one(batch: Batch, index: int, slot: int, team: Team, arrays: Any, rooms: Slots) -> int:
    t, z, room = batch.matrix(arrays[3], index), batch.matrix(arrays[4], index).T, rooms[slot]
    copy_matrix(t, batch.matrix(arrays[0], index))
    copy_matrix(z, batch.matrix(arrays[1], index))
    given, keys = batch.column(arrays[2], index), as_pointer(room, 0)
    for at in range(t.rows):
        keys[at] = given[at, 0]
    return 0 if reorder(t, z, keys, room + indices_room(room, t.rows), team) else _NOT_SWAPPED + 2 * index


@kernel
def _eigenvalues(scratch: Tensor, tuning: Tensor, t: Tensor, values: Tensor) -> None:
    batch = batch_of(t)
    for index in range(batch.count):
        read_eigenvalues(batch.start(values, 1, index), batch.matrix(t, index))


@kernel
def _complex_form(scratch: Tensor, tuning: Tensor, t: Tensor, z: Tensor, new_t: Tensor, new_z: Tensor) -> int:
    order = length_from_end(t, 1)
    batch = Batch(t.shape, t.ndim - 2, work_of(order, order, 16 * MOVE_WORK))
    team, space = open_team(scratch, tuning, t.data, batch.work)
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _complex_form_of_one, ((t, z, new_t, new_z),))


@kernel
def _complex_form_of_one(batch: Batch, index: int, slot: int, team: Team, arrays: Any) -> int:
    t, z = batch.matrix(arrays[2], index), batch.matrix(arrays[3], index).T
    _convert(t, batch.matrix(arrays[0], index))
    _convert(z.T, batch.matrix(arrays[1], index).T)
    if not largest_entry(t) + largest_entry(z) >= 0:
        return NOT_FINITE + 2 * index
    if not _tidy_schur_form(t):
        return _NOT_A_SCHUR_FORM + 2 * index
    for at in range(t.rows - 1):
        standardise(t, z, at)
    return 0


@kernel
def _convert(target: Matrix, source: Matrix) -> None:
    for row in range(target.rows):
        for column in range(target.columns):
            target[row, column] = source[row, column]


@inline
def _tidy_schur_form(t: Matrix) -> bool:
    """Clear any rounding errors below the blocks, and return whether there was nothing else."""
    noise = epsilon_of(t.data) * t.rows * largest_entry(t)
    for row in range(1, t.rows):
        size = taxicab_modulus(t[row, row - 1])
        before = taxicab_modulus(t[row - 1, row - 2]) if row > 1 else 0.0
        after = taxicab_modulus(t[row + 1, row]) if row + 1 < t.rows else 0.0
        is_block = before == 0 and size >= after
        for column in range(row - is_block):
            if taxicab_modulus(t[row, column]) > noise:
                return False
            t[row, column] = 0
    return True
