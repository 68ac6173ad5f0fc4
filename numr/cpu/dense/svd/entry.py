"""The drivers of `svd`."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64, real_dtype
from numr.cpu.dense.scaling import fill_with_nan
from numr.cpu.dense.svd.direct import decompose, decomposition_room, singular_values, singular_values_room
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import clear_matrix
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.jit import Entry, Scratch, Tensor, kernel

#: The chains of divisions for a pair of singular values take about as long as this many multiply-adds.
_PAIR_WORK = 600


def svd(dtype: DType) -> Entry:
    return Entry(_svd, Scratch, int64, int, dtype, dtype, real_dtype(dtype), dtype)


def values_alone(dtype: DType) -> Entry:
    return Entry(_values_alone, Scratch, int64, int, dtype, real_dtype(dtype))


@kernel
def _svd(scratch: Tensor, tuning: Tensor, lenient: bool, a: Tensor, u: Tensor, s: Tensor, vh: Tensor) -> int:
    rows, columns = length_from_end(a, 2), length_from_end(a, 1)
    count, vectors = min(rows, columns), max(length_from_end(u, 1), length_from_end(vh, 2))
    batch = Batch(a.shape, a.ndim - 2, work_of(max(rows, columns), 8 * vectors + _PAIR_WORK, max(count, 1)))
    if vectors == 0:
        return 0
    team, space = open_team(scratch, tuning, a.data, batch.work)
    size = decomposition_room(a.data, rows, columns, vectors > count, team) if count else 0
    rooms, space = space.take_each(a.data, size, batch.slots(team))
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _svd_of_one, (lenient, a, u, s, vh, rooms))


@kernel
def _svd_of_one(
    batch: Batch,
    index: int,
    slot: int,
    team: Team,
    lenient: bool,
    a: Tensor,
    u: Tensor,
    s: Tensor,
    vh: Tensor,
    rooms: Any,
) -> int:
    left, values, right = batch.matrix(u, index), batch.column(s, index), batch.matrix(vh, index)
    if values.rows == 0:
        square = left if left.rows else right
        clear_matrix(square)
        for at in range(square.rows):
            square[at, at] = 1
        return 0
    failure = decompose(batch.matrix(a, index), left, values, right, rooms[slot], team)
    if failure and lenient and not team.should_stop(0):
        fill_with_nan(left)
        fill_with_nan(values)
        fill_with_nan(right)
        return 0
    return failure + 2 * index if failure else 0


@kernel
def _values_alone(scratch: Tensor, tuning: Tensor, lenient: bool, a: Tensor, s: Tensor) -> int:
    rows, columns = length_from_end(a, 2), length_from_end(a, 1)
    count = min(rows, columns)
    batch = Batch(a.shape, a.ndim - 2, work_of(max(rows, columns), 4 * count + _PAIR_WORK, count))
    if count == 0:
        return 0
    team, space = open_team(scratch, tuning, a.data, batch.work)
    rooms, space = space.take_each(
        a.data, singular_values_room(a.data, rows, columns, team), batch.slots(team)
    )
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _values_of_one, (lenient, a, s, rooms))


@kernel
def _values_of_one(
    batch: Batch, index: int, slot: int, team: Team, lenient: bool, a: Tensor, s: Tensor, rooms: Any
) -> int:
    failure = singular_values(batch.matrix(a, index), batch.column(s, index), rooms[slot], team)
    if failure and lenient:
        fill_with_nan(batch.column(s, index))
        return 0
    return failure + 2 * index if failure else 0
