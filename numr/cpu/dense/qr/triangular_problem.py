"""The first half of `lstsq`, for callers that join many problems before they solve one."""

from __future__ import annotations

from numr.contract import DType, int64, real_dtype
from numr.cpu.dense.qr.least_squares import PASS_WORK, reduce_tall, tall_sizes
from numr.cpu.dense.teams import open_mixed_team
from numr.cpu.gemm.batch import Batch, length_from_end
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.team import work_of
from numr.cpu.jit import Entry, Scratch, Tensor, kernel


def triangularize(dtype: DType) -> Entry:
    """`a, b -> the top of Qᴴ [A B], the squares of the rest of each side`, for one tall matrix."""
    return Entry(_triangularize, Scratch, int64, dtype, dtype, dtype, real_dtype(dtype))


@kernel
def _triangularize(
    scratch: Tensor, tuning: Tensor, a: Tensor, b: Tensor, top: Tensor, squares: Tensor
) -> int:
    rows, columns, sides = length_from_end(a, 2), length_from_end(a, 1), length_from_end(b, 1)
    batch = Batch(a.shape, 0, work_of(rows, columns + sides, 2 * columns + PASS_WORK))
    team, space = open_mixed_team(scratch, tuning, a.data, batch.work)
    kept, passing = tall_sizes(a.data, rows, columns, sides, team)
    copy, space = space.take(a.data, kept)
    room, space = space.take(a.data, passing)
    if space.is_short:
        return space.request
    sums = batch.column(squares, 0)
    clear_matrix(sums)
    reduced = reduce_tall(batch.matrix(a, 0), batch.matrix(b, 0), sums, copy, room, team)
    copy_matrix(batch.matrix(top, 0), reduced)
    return 0
