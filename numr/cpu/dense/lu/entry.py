"""The driver of `lu_factor`."""

from __future__ import annotations

from numr.contract import DType, int32, int64
from numr.cpu.dense.lu.factor import buffer_size, factor_lu, finish_lower
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import copy_in_parallel
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.jit import Entry, Scratch, Tensor, kernel
from numr.cpu.threads.workspace import Slots


def lu(dtype: DType) -> Entry:
    return Entry(_lu, Scratch, int64, dtype, dtype, int32)


@kernel
def _lu(scratch: Tensor, tuning: Tensor, a: Tensor, factors: Tensor, swaps: Tensor) -> int:
    rows, columns = length_from_end(a, 2), length_from_end(a, 1)
    pivots = min(rows, columns)
    batch = Batch(a.shape, a.ndim - 2, work_of(rows, columns, pivots) // 3)
    if pivots == 0 or batch.count == 0:
        return 0
    team, space = open_team(scratch, tuning, a.data, batch.work)
    size = buffer_size(a.data, rows, columns, pivots, team)
    buffers, space = space.take_each(a.data, size, batch.slots(team))
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _factor_one, (a, factors, swaps, buffers))


@kernel
def _factor_one(
    batch: Batch, index: int, slot: int, team: Team, a: Tensor, factors: Tensor, swaps: Tensor, buffers: Slots
) -> int:
    matrix, own_swaps = batch.matrix(factors, index), batch.start(swaps, 1, index)
    pivots = min(matrix.rows, matrix.columns)
    copy_in_parallel(matrix, batch.matrix(a, index), team)
    factor_lu(matrix, pivots, own_swaps, buffers[slot], team)
    finish_lower(matrix, pivots, own_swaps, team)
    return 0
