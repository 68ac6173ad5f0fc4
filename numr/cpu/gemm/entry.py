"""The driver of a product whose operands and result are all float32, or float64, or one of their complex."""

from __future__ import annotations

from numr.contract import DType, int64
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import MOVE_WORK, copy_matrix
from numr.cpu.gemm.deep import count_parts, multiply_in_parts
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import multiply, multiply_lower
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.gemm.tile import SET, tile_columns
from numr.cpu.gemm.vector import multiply_vector
from numr.cpu.jit import Entry, Scratch, Tensor, inline, kernel
from numr.cpu.simd import address_of, as_bytes, as_pointer, size_of, stack_array
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import Slots, ceil_div

_MIRRORED_ROWS = 16
#: Each packing buffer of a small product. `SMALL_TUNING` must keep within it.
_SMALL_BYTES = 40 << 10
_BUFFERS_BYTES = 2 * _SMALL_BYTES


def matmul(dtype: DType) -> Entry:
    return Entry(_matmul, Scratch, int64, dtype, dtype, dtype)


def small_matmul(dtype: DType) -> Entry:
    """Return the entry for a few products that are not worth a thread, which packs on the stack."""
    return Entry(_small_matmul, int64, dtype, dtype, dtype)


@kernel
def _small_matmul(tuning: Tensor, a: Tensor, b: Tensor, out: Tensor) -> None:
    size, progress = _SMALL_BYTES // size_of(out.data), stack_array(tuning.data, 1)
    buffers = as_pointer(stack_array(as_bytes(out.data), _BUFFERS_BYTES), out.data)
    progress[0] = 0
    team = Team(buffers, size, 2 * size, 1, tuning.data, progress, False)
    batch = Batch(out.shape, max(max(a.ndim, b.ndim) - 2, 0), 0)
    for index in range(batch.count):
        _multiply_one(batch, index, 0, team, a, b, out, 1, Slots(buffers, 0))


@kernel
def _matmul(scratch: Tensor, tuning: Tensor, a: Tensor, b: Tensor, out: Tensor) -> int:
    rows = length_from_end(a, 2) if a.ndim > 1 else 1
    columns = length_from_end(b, 1) if b.ndim > 1 else 1
    depth = length_from_end(a, 1)
    work = work_of(max(rows, MOVE_WORK // 2), max(columns, MOVE_WORK // 2), depth)
    batch = Batch(out.shape, max(max(a.ndim, b.ndim) - 2, 0), work)
    team, space = open_team(scratch, tuning, out.data, batch.work)
    parts = count_parts(out.data, rows, columns, depth, team.tuning) if batch.count == 1 else 1
    results, space = space.take_each(out.data, rows * columns * (parts > 1), parts)
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _multiply_one, (a, b, out, parts, results))


@kernel
def _multiply_one(
    batch: Batch,
    index: int,
    slot: int,
    team: Team,
    a: Tensor,
    b: Tensor,
    out: Tensor,
    parts: int,
    results: Slots,
) -> int:
    left = batch.matrix(a, index) if a.ndim > 1 else batch.column(a, index).T
    right = batch.matrix_or_column(b, index, b.ndim == 1)
    c = Matrix(out.data + index * left.rows * right.columns, left.rows, right.columns, right.columns, 1)
    if parts > 1:
        multiply_in_parts(_multiply_by_shape, c, left, right, parts, results, team)
    else:
        _multiply_by_shape(c, SET, left, right, team)
    if _is_gram(left, right):
        threads = team.threads_for(MOVE_WORK * c.rows * c.rows)
        parallel_for(ceil_div(c.rows, _MIRRORED_ROWS), threads, _mirror_band, c)
    return 0


@kernel
def _multiply_by_shape(c: Matrix, action: int, a: Matrix, b: Matrix, team: Team) -> None:
    if c.columns == 1:
        multiply_vector(c, action, a, b, team)
    elif c.rows == 1:
        multiply_vector(c.T, action, b.T, a.T, team)
    elif _is_gram(a, b):
        multiply_lower(c, action, a, b, team)
    else:
        multiply(c, action, a, b, team)


@inline
def _is_gram(a: Matrix, b: Matrix) -> bool:
    """Whether `a` is `b.T`, and the result wider than a tile, so that its lower triangle is less work."""
    is_same = address_of(a.data) == address_of(b.data) and a.rows == b.columns > tile_columns(a.data)
    return is_same and a.row_stride == b.column_stride and a.column_stride == b.row_stride


@kernel
def _mirror_band(band: int, seat: int, c: Matrix) -> None:
    """Copy some rows of the lower triangle to their columns."""
    start, stop = band * _MIRRORED_ROWS, min((band + 1) * _MIRRORED_ROWS, c.rows)
    copy_matrix(c.block(0, start, start, stop - start), c.block(start, 0, stop - start, start).T)
    for row in range(start + 1, stop):
        for column in range(start, row):
            c[column, row] = c[row, column]
