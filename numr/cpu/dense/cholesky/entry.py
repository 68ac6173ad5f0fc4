"""The drivers of `cholesky` and `cho_solve`."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64
from numr.cpu.dense.cholesky.factor import factor_cholesky, is_leaf
from numr.cpu.dense.cholesky.leaf import factor_leaf
from numr.cpu.dense.triangular.pivots import first_bad_pivot, give_up
from numr.cpu.dense.triangular.solve import Triangle, solve_system
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import MOVE_WORK, clear_matrix, copy_in_parallel, copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.jit import Entry, Scratch, Tensor, kernel
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div

#: The triangle is copied in bands of rows, so that a transposed input is copied in blocks too.
_BAND = 16


def cholesky(dtype: DType) -> Entry:
    return Entry(_cholesky, Scratch, int64, int, dtype, dtype)


def cho_solve(dtype: DType) -> Entry:
    return Entry(_cho_solve, Scratch, int64, int, int, dtype, dtype, dtype)


@kernel
def _cholesky(scratch: Tensor, tuning: Tensor, lenient: bool, a: Tensor, out: Tensor) -> int:
    order = length_from_end(a, 1)
    batch = Batch(out.shape, out.ndim - 2, work_of(order, order, order) // 6)
    if order == 0:
        return 0
    team, space = open_team(scratch, tuning, out.data, batch.work)
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _factor_one, (lenient, a, out))


@kernel
def _factor_one(
    batch: Batch, index: int, slot: int, team: Team, lenient: bool, a: Tensor, out: Tensor
) -> int:
    factor, source = batch.matrix(out, index), batch.matrix(a, index)
    failed = (
        factor_leaf(factor, source) if is_leaf(factor.rows, team) else _factor_large(factor, source, team)
    )
    return 0 if failed < 0 else give_up(factor, index, failed, not lenient)


@kernel
def _factor_large(factor: Matrix, a: Matrix, team: Team) -> int:
    bands, threads = ceil_div(a.rows, _BAND), team.threads_for(MOVE_WORK * a.rows * a.rows)
    parallel_for(bands, threads, _copy_band, factor, a)
    failed = factor_cholesky(factor, team)
    parallel_for(bands, threads, _clear_band, factor)  # last, so that the zeros take no room in the cache
    return failed


@kernel
def _copy_band(band: int, seat: int, factor: Matrix, a: Matrix) -> None:
    start, stop = band * _BAND, min((band + 1) * _BAND, a.rows)
    copy_matrix(factor.block(start, 0, stop - start, stop), a.block(start, 0, stop - start, stop))


@kernel
def _clear_band(band: int, seat: int, factor: Matrix) -> None:
    for row in range(band * _BAND, min((band + 1) * _BAND, factor.rows)):
        clear_matrix(factor.block(row, row + 1, 1, factor.rows - row - 1))


@kernel
def _cho_solve(
    scratch: Tensor, tuning: Tensor, lower: bool, lenient: bool, c: Tensor, b: Tensor, x: Tensor
) -> int:
    order, columns = length_from_end(c, 1), length_from_end(b, 1) if b.ndim > 1 else 1
    batch = Batch(x.shape, x.ndim - min(b.ndim, 2), work_of(order, order, max(columns, MOVE_WORK)))
    if order == 0 or columns == 0:
        return 0
    team, space = open_team(scratch, tuning, x.data, batch.work)
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _solve_one, (lower, lenient, (c, b, x)))


@kernel
def _solve_one(
    batch: Batch, index: int, slot: int, team: Team, lower: bool, lenient: bool, arrays: Any
) -> int:
    c, b, x = arrays
    factor = batch.matrix(c, index) if lower else batch.matrix(c, index).H
    solution = batch.matrix_or_column(x, index, b.ndim == 1)
    bad = first_bad_pivot(factor)
    if bad >= 0:
        return give_up(solution, index, bad, factor[bad, bad] == 0 and not lenient)
    copy_in_parallel(solution, batch.matrix_or_column(b, index, b.ndim == 1), team)
    solve_system(Triangle(factor, True, False), solution, team)
    solve_system(Triangle(factor.H, False, False), solution, team)
    return 0
