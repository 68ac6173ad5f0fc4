"""The driver of `cholesky`."""

from __future__ import annotations

from numr.contract import DType, int64
from numr.cpu.dense.cholesky.factor import factor_cholesky
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import MOVE_WORK, clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import spill_width
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.jit import Entry, Scratch, Tensor, kernel
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div

#: The triangle is copied in bands of rows, so that a transposed input is copied in blocks too.
_BAND = 16


def cholesky(dtype: DType) -> Entry:
    return Entry(_cholesky, Scratch, int64, dtype, dtype)


@kernel
def _cholesky(scratch: Tensor, tuning: Tensor, a: Tensor, out: Tensor) -> int:
    order = length_from_end(a, 1)
    batch = Batch(out.shape, out.ndim - 2, work_of(order, order, order) // 6)
    if order == 0:
        return 0
    team, space = open_team(scratch, tuning, out.data, batch.work)
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _factor_one, (a, out))


@kernel
def _factor_one(batch: Batch, index: int, slot: int, team: Team, a: Tensor, out: Tensor) -> int:
    factor = batch.matrix(out, index)
    order = factor.rows
    threads = team.threads_for(MOVE_WORK * order * order)
    parallel_for(ceil_div(order, _BAND), threads, _copy_band, factor, batch.matrix(a, index))
    failed = factor_cholesky(factor, team)
    if failed >= 0:
        return 1 + index * order + failed
    for row in range(order):
        for column in range(row + 1, min(order, row + 1 + max(_BAND, spill_width(out.data)))):
            factor[row, column] = 0
    return 0


@kernel
def _copy_band(band: int, seat: int, factor: Matrix, a: Matrix) -> None:
    start, stop = band * _BAND, min((band + 1) * _BAND, a.rows)
    rows = factor.row_range(start, stop)
    copy_matrix(rows.column_range(0, stop), a.block(start, 0, stop - start, stop))
    clear_matrix(rows.column_range(stop, a.rows))
