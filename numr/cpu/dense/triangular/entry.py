"""The driver of `solve_triangular`."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64
from numr.cpu.dense.triangular.pivots import first_bad_pivot, give_up
from numr.cpu.dense.triangular.solve import Triangle, solve_system
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import MOVE_WORK, copy_in_parallel
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.jit import Entry, Scratch, Tensor, kernel


def triangular_solve(dtype: DType) -> Entry:
    return Entry(_triangular_solve, Scratch, int64, int, int, int, dtype, dtype, dtype)


@kernel
def _triangular_solve(
    scratch: Tensor, tuning: Tensor, lower: bool, unit: bool, lenient: bool, a: Tensor, b: Tensor, x: Tensor
) -> int:
    order, columns = length_from_end(a, 1), length_from_end(b, 1) if b.ndim > 1 else 1
    batch = Batch(x.shape, x.ndim - min(b.ndim, 2), work_of(order, order, max(columns, MOVE_WORK)) // 2)
    if order == 0 or columns == 0:
        return 0
    team, space = open_team(scratch, tuning, x.data, batch.work)
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _solve_one, ((lower, unit, lenient), a, b, x))


@kernel
def _solve_one(
    batch: Batch, index: int, slot: int, team: Team, options: Any, a: Tensor, b: Tensor, x: Tensor
) -> int:
    lower, unit, lenient = options
    triangle = Triangle(batch.matrix(a, index), lower, unit)
    solution = batch.matrix_or_column(x, index, b.ndim == 1)
    bad = -1 if unit else first_bad_pivot(triangle.matrix)
    if bad >= 0:
        return give_up(solution, index, bad, triangle.matrix[bad, bad] == 0 and not lenient)
    copy_in_parallel(solution, batch.matrix_or_column(b, index, b.ndim == 1), team)
    solve_system(triangle, solution, team)
    return 0
