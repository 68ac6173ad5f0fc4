"""The drivers of `svd`."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64, real_dtype
from numr.cpu.dense.qr.factor import set_identity
from numr.cpu.dense.scaling import fill_with_nan
from numr.cpu.dense.svd.direct import decompose, decomposition_room, singular_values, singular_values_room
from numr.cpu.dense.svd.oblong import decompose_oblong, oblong_room, oblong_values, oblong_values_room
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.jit import Entry, Scratch, Tensor, kernel, staged

#: The chains of divisions for a pair of singular values take about as long as this many multiply-adds.
_PAIR_WORK = 600


def svd(dtype: DType, is_oblong: bool) -> Entry:
    return Entry(
        _oblong_svd if is_oblong else _direct_svd, Scratch, int64, int, dtype, dtype, real_dtype(dtype), dtype
    )


def values_alone(dtype: DType, is_oblong: bool) -> Entry:
    return Entry(
        _oblong_values if is_oblong else _direct_values, Scratch, int64, int, dtype, real_dtype(dtype)
    )


@staged
def _direct_svd(*arguments: Any) -> int:
    return _svd(decompose, decomposition_room, *arguments)


@staged
def _oblong_svd(*arguments: Any) -> int:
    return _svd(decompose_oblong, oblong_room, *arguments)


@staged
def _direct_values(*arguments: Any) -> int:
    return _values(singular_values, singular_values_room, *arguments)


@staged
def _oblong_values(*arguments: Any) -> int:
    return _values(oblong_values, oblong_values_room, *arguments)


@kernel
def _svd(
    route: Any,
    room_for: Any,
    scratch: Tensor,
    tuning: Tensor,
    lenient: bool,
    a: Tensor,
    u: Tensor,
    s: Tensor,
    vh: Tensor,
) -> int:
    rows, columns = length_from_end(a, 2), length_from_end(a, 1)
    count, vectors = min(rows, columns), max(length_from_end(u, 1), length_from_end(vh, 2))
    batch = Batch(a.shape, a.ndim - 2, work_of(max(rows, columns), 8 * vectors + _PAIR_WORK, max(count, 1)))
    if vectors == 0:
        return 0
    team, space = open_team(scratch, tuning, a.data, batch.work)
    size = room_for(a.data, rows, columns, vectors > count, team) if count else 0
    rooms, space = space.take_each(a.data, size, batch.slots(team))
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _svd_of_one, (route, lenient, a, u, s, vh, rooms))


@kernel
def _svd_of_one(
    batch: Batch,
    index: int,
    slot: int,
    team: Team,
    route: Any,
    lenient: bool,
    a: Tensor,
    u: Tensor,
    s: Tensor,
    vh: Tensor,
    rooms: Any,
) -> int:
    left, values, right = batch.matrix(u, index), batch.column(s, index), batch.matrix(vh, index)
    if values.rows == 0:
        set_identity(left if left.rows else right)
        return 0
    failure = route(batch.matrix(a, index), left, values, right, rooms[slot], team)
    if failure and lenient and not team.should_stop(0):
        fill_with_nan(left)
        fill_with_nan(values)
        fill_with_nan(right)
        return 0
    return failure + 2 * index if failure else 0


@kernel
def _values(
    route: Any, room_for: Any, scratch: Tensor, tuning: Tensor, lenient: bool, a: Tensor, s: Tensor
) -> int:
    rows, columns = length_from_end(a, 2), length_from_end(a, 1)
    count = min(rows, columns)
    batch = Batch(a.shape, a.ndim - 2, work_of(max(rows, columns), 4 * count + _PAIR_WORK, count))
    if count == 0:
        return 0
    team, space = open_team(scratch, tuning, a.data, batch.work)
    rooms, space = space.take_each(a.data, room_for(a.data, rows, columns, team), batch.slots(team))
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _values_of_one, (route, lenient, a, s, rooms))


@kernel
def _values_of_one(
    batch: Batch,
    index: int,
    slot: int,
    team: Team,
    route: Any,
    lenient: bool,
    a: Tensor,
    s: Tensor,
    rooms: Any,
) -> int:
    failure = route(batch.matrix(a, index), batch.column(s, index), rooms[slot], team)
    if failure and lenient:
        fill_with_nan(batch.column(s, index))
        return 0
    return failure + 2 * index if failure else 0
