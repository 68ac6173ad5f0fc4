"""The driver of `check_finite`."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, bool_, int64
from numr.cpu.dense.triangular.pivots import is_finite
from numr.cpu.gemm.batch import Batch, length_from_end
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Entry, Scratch, Tensor, inline, kernel
from numr.cpu.simd import any_lane, lanes_of, load, size_of, splat

#: Up to this order, it is quicker to read a whole stack than to pick out its diagonals.
_SHORT_DIAGONAL = 16


def all_finite(dtype: DType) -> Entry:
    return Entry(_all_finite, Scratch, int64, int, dtype, bool_)


@kernel
def _all_finite(scratch: Tensor, tuning: Tensor, diagonal_suffices: bool, x: Tensor, answer: Tensor) -> None:
    count = _contiguous_count(x)
    if count >= 0 and not (diagonal_suffices and length_from_end(x, 1) > _SHORT_DIAGONAL):
        answer.data[0] = _is_line_finite(x.data, count, 1)
        return
    batch, is_clean = Batch(x.shape, max(x.ndim - 2, 0), 0), True
    for index in range(batch.count):
        a = batch.matrix_or_column(x, index, x.ndim == 1)
        if diagonal_suffices:
            a = Matrix(a.data, 1, min(a.rows, a.columns), 0, a.row_stride + a.column_stride)
        elif a.columns == 1 or a.row_stride == 1:
            a = a.T
        for row in range(a.rows if a.columns > 0 else 0):
            is_clean &= _is_line_finite(a.at(row, 0), a.columns, a.column_stride)
    answer.data[0] = is_clean


@inline
def _contiguous_count(x: Tensor) -> int:
    """Return how many elements a row-major array has, or -1 for another layout."""
    count = 1
    for axis in range(x.ndim - 1, -1, -1):
        if x.shape[axis] > 1 and x.strides[axis] != count * size_of(x.data):
            return -1
        count *= x.shape[axis]
    return count


@kernel
def _is_line_finite(data: Any, count: int, stride: int) -> bool:
    whole, zeros = count & -lanes_of(data) if stride == 1 else 0, splat(0, data)
    for at in range(0, whole, lanes_of(data)):
        zeros += load(data + at) - load(data + at)
    is_clean = not any_lane(zeros != zeros)
    for at in range(whole, count):
        is_clean &= is_finite(data[at * stride])
    return is_clean
