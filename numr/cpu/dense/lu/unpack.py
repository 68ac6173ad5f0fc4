"""The driver that parts packed LU factors into P, L and U."""

from __future__ import annotations

from numr.contract import DType, int32, int64, real_dtype
from numr.cpu.gemm.batch import Batch
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, kernel


def unpack_lu(dtype: DType) -> Entry:
    return Entry(_unpack_lu, Scratch, int64, int, dtype, int32, int32, real_dtype(dtype), dtype, dtype)


@kernel
def find_places(places: Pointer, rows: int, swaps: Pointer, pivots: int) -> None:
    """Note where the exchanges take each row."""
    for row in range(rows):
        places[row] = row
    for row in range(pivots - 1, -1, -1):
        other = swaps[row]
        places[row], places[other] = places[other], places[row]


@kernel
def _unpack_lu(
    scratch: Tensor,
    tuning: Tensor,
    permute: bool,
    factors: Tensor,
    swaps: Tensor,
    places: Tensor,
    p: Tensor,
    lower: Tensor,
    upper: Tensor,
) -> None:
    batch = Batch(factors.shape, factors.ndim - 2, 0)
    for index in range(batch.count):
        packed, own_places = batch.matrix(factors, index), batch.start(places, 1, index)
        left, right = batch.matrix(lower, index), batch.matrix(upper, index)
        find_places(own_places, packed.rows, batch.start(swaps, 1, index), left.columns)
        _mark_places(batch.matrix(p, index), own_places)
        for row in range(left.rows):
            source = own_places[row] if permute else row
            _keep(left.row_range(row, row + 1), packed, source, 0, min(source, left.columns))
            if source < left.columns:
                left[row, source] = 1
        for row in range(right.rows):
            _keep(right.row_range(row, row + 1), packed, row, row, right.columns)


@kernel
def _mark_places(p: Matrix, places: Pointer) -> None:
    if p.columns > 0:
        clear_matrix(p)
        for row in range(p.rows):
            p[row, places[row]] = 1


@kernel
def _keep(target: Matrix, packed: Matrix, row: int, start: int, stop: int) -> None:
    """Fill a row with these columns of a packed one, and with zeros elsewhere."""
    clear_matrix(target)
    copy_matrix(target.column_range(start, stop), packed.block(row, start, 1, stop - start))
