"""The drivers of `solve` and `lu_solve`."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int32, int64
from numr.cpu.dense.lu.factor import swap_type
from numr.cpu.dense.lu.room import Room, take_room
from numr.cpu.dense.lu.strip import exchange_rows
from numr.cpu.dense.triangular.pivots import first_bad_pivot, give_up
from numr.cpu.dense.triangular.solve import Triangle, solve_system
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import MOVE_WORK, copy_in_parallel
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel
from numr.cpu.threads.workspace import Slots


def solve(dtype: DType) -> Entry:
    return Entry(_solve, Scratch, int64, int, dtype, dtype, dtype)


def lu_solve(dtype: DType) -> Entry:
    return Entry(_lu_solve, Scratch, int64, int, int, int, dtype, int32, dtype, dtype)


@kernel
def _solve(scratch: Tensor, tuning: Tensor, lenient: bool, a: Tensor, b: Tensor, x: Tensor) -> int:
    order, columns = length_from_end(a, 1), length_from_end(b, 1) if b.ndim > 1 else 1
    batch = Batch(x.shape, x.ndim - min(b.ndim, 2), work_of(order, order, order // 3 + columns))
    if order == 0 or columns == 0 or batch.count == 0:
        return 0
    team, space = open_team(scratch, tuning, x.data, batch.work)
    room, space = take_room(space, x.data, order, order + columns, batch, team)
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _solve_one, (lenient, (a, b, x), room))


@kernel
def _solve_one(
    batch: Batch, index: int, slot: int, team: Team, lenient: bool, arrays: Any, room: Room
) -> int:
    """Eliminate in [A B], which leaves U and the right-hand sides that go with it. L is not needed."""
    a, b, x = arrays
    solution = batch.matrix_or_column(x, index, b.ndim == 1)
    right = room.copy(slot).corner(0, room.order)
    copy_in_parallel(right, batch.matrix_or_column(b, index, b.ndim == 1), team)
    upper = room.factor(slot, batch.matrix(a, index), team)
    bad = first_bad_pivot(upper)
    if bad >= 0:
        return give_up(solution, index, bad, upper[bad, bad] == 0 and not lenient)
    copy_in_parallel(solution, right, team)
    solve_system(Triangle(upper, False, False), solution, team)
    return 0


@kernel
def _lu_solve(
    scratch: Tensor,
    tuning: Tensor,
    transposed: bool,
    conjugated: bool,
    lenient: bool,
    factors: Tensor,
    swaps: Tensor,
    b: Tensor,
    x: Tensor,
) -> int:
    order, columns = length_from_end(factors, 1), length_from_end(b, 1) if b.ndim > 1 else 1
    batch = Batch(x.shape, x.ndim - min(b.ndim, 2), work_of(order, order, max(columns, MOVE_WORK)))
    if order == 0 or columns == 0:
        return 0
    team, space = open_team(scratch, tuning, x.data, batch.work)
    checked, space = space.take_each(swap_type(), order, batch.slots(team))
    if space.is_short:
        return space.request
    options = transposed, conjugated, lenient
    return for_each_matrix(batch, team, _substitute_one, (options, (factors, swaps, b, x), checked))


@kernel
def _substitute_one(
    batch: Batch, index: int, slot: int, team: Team, options: Any, arrays: Any, checked: Slots
) -> int:
    transposed, conjugated, lenient = options
    factors, swaps, b, x = arrays
    packed, solution = batch.matrix(factors, index), batch.matrix_or_column(x, index, b.ndim == 1)
    if not _copy_if_valid(checked[slot], batch.column(swaps, index)):
        return 1 + 2 * index * packed.rows
    bad = first_bad_pivot(packed)
    if bad >= 0:
        return 2 * give_up(solution, index, bad, packed[bad, bad] == 0 and not lenient)
    copy_in_parallel(solution, batch.matrix_or_column(b, index, b.ndim == 1), team)
    if transposed:
        packed = packed.H if conjugated else packed.T
    else:
        exchange_rows(solution, checked[slot], 0, solution.rows)
    solve_system(Triangle(packed, True, not transposed), solution, team)
    solve_system(Triangle(packed, False, transposed), solution, team)
    for row in range(solution.rows if transposed else 0, 0, -1):
        exchange_rows(solution, checked[slot], row - 1, row)
    return 0


@inline
def _copy_if_valid(checked: Pointer, swaps: Matrix) -> bool:
    """Use only a checked copy of the caller's swaps, which another thread could change meanwhile."""
    for row in range(swaps.rows):
        other = swaps.at(row, 0)[0]
        if not 0 <= other < swaps.rows:
            return False
        checked[row] = other
    return True
