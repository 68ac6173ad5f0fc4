"""The drivers of `lu` and `solve`."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int32, int64
from numr.cpu.dense.lu.factor import buffer_size, factor_lu, finish_lower
from numr.cpu.dense.triangular.solve import Triangle, first_zero_pivot, solve_system
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import copy_in_parallel
from numr.cpu.gemm.matrix import padded_length, row_major
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.jit import Entry, Scratch, Tensor, kernel, staged
from numr.cpu.simd import cast
from numr.cpu.threads.workspace import Slots


def lu(dtype: DType) -> Entry:
    return Entry(_lu, Scratch, int64, dtype, dtype, int32)


def solve(dtype: DType) -> Entry:
    return Entry(_solve, Scratch, int64, dtype, dtype, dtype)


@kernel
def _lu(scratch: Tensor, tuning: Tensor, a: Tensor, factors: Tensor, swaps: Tensor) -> int:
    rows, columns = length_from_end(a, 2), length_from_end(a, 1)
    pivots = min(rows, columns)
    batch = Batch(a.shape, a.ndim - 2, work_of(rows, columns, pivots) // 3)
    if pivots == 0:
        return 0
    team, space = open_team(scratch, tuning, a.data, batch.work)
    buffers, space = space.take_each(a.data, buffer_size(a.data, rows, pivots, team), batch.slots(team))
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
    if not team.should_stop(0):
        finish_lower(matrix, pivots, own_swaps, team)
    return 0


@kernel
def _solve(scratch: Tensor, tuning: Tensor, a: Tensor, b: Tensor, x: Tensor) -> int:
    order, columns = length_from_end(a, 1), length_from_end(b, 1) if b.ndim > 1 else 1
    batch = Batch(x.shape, x.ndim - min(b.ndim, 2), work_of(order, order, order // 3 + columns))
    if order == 0 or columns == 0:
        return 0
    team, space = open_team(scratch, tuning, x.data, batch.work)
    slots = batch.slots(team)
    systems, space = space.take_each(x.data, order * padded_length(x.data, order + columns), slots)
    buffers, space = space.take_each(x.data, buffer_size(x.data, order, order, team), slots)
    swaps, space = space.take_each(_swap_type(), order, slots)
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _solve_one, (a, b, x, (systems, buffers, swaps)))


@staged
def _swap_type() -> Any:
    return cast(0, int32)


@kernel
def _solve_one(
    batch: Batch, index: int, slot: int, team: Team, a: Tensor, b: Tensor, x: Tensor, room: Any
) -> int:
    """Eliminate in [A B], which leaves U and the right-hand sides that go with it. L is not needed."""
    systems, buffers, swaps = room
    solution = batch.matrix_or_column(x, index, b.ndim == 1)
    order = solution.rows
    system = row_major(systems[slot], order, order + solution.columns)
    upper, right = system.column_range(0, order), system.column_range(order, system.columns)
    copy_in_parallel(upper, batch.matrix(a, index), team)
    copy_in_parallel(right, batch.matrix_or_column(b, index, b.ndim == 1), team)
    factor_lu(system, order, swaps[slot], buffers[slot], team)
    zero = first_zero_pivot(upper)
    if zero >= 0:
        return 1 + index * order + zero
    copy_in_parallel(solution, right, team)
    solve_system(Triangle(upper, False, False), solution, team)
    return 0
