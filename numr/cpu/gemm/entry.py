"""The driver of `matmul`."""

from __future__ import annotations

from numr.contract import DType, int64
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import MOVE_WORK
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.gemm.tile import SET
from numr.cpu.gemm.vector import multiply_vector
from numr.cpu.jit import Entry, Scratch, Tensor, kernel


def matmul(dtype: DType) -> Entry:
    return Entry(_matmul, Scratch, int64, dtype, dtype, dtype)


@kernel
def _matmul(scratch: Tensor, tuning: Tensor, a: Tensor, b: Tensor, out: Tensor) -> int:
    rows = length_from_end(a, 2) if a.ndim > 1 else 1
    columns = length_from_end(b, 1) if b.ndim > 1 else 1
    work = work_of(max(rows, MOVE_WORK // 2), max(columns, MOVE_WORK // 2), length_from_end(a, 1))
    batch = Batch(out.shape, max(max(a.ndim, b.ndim) - 2, 0), work)
    if rows == 0 or columns == 0:
        return 0
    team, space = open_team(scratch, tuning, out.data, batch.work)
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _multiply_one, (a, b, out))


@kernel
def _multiply_one(batch: Batch, index: int, slot: int, team: Team, a: Tensor, b: Tensor, out: Tensor) -> int:
    left = batch.matrix(a, index) if a.ndim > 1 else batch.column(a, index).T
    right = batch.matrix_or_column(b, index, b.ndim == 1)
    c = Matrix(out.data + index * left.rows * right.columns, left.rows, right.columns, right.columns, 1)
    if c.columns == 1:
        multiply_vector(c, SET, left, right, team)
    elif c.rows == 1:
        multiply_vector(c.T, SET, right.T, left.T, team)
    else:
        multiply(c, SET, left, right, team)
    return 0
