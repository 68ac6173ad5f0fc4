"""The driver of `check_finite`."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, bool_, int64
from numr.cpu.dense.triangular.pivots import is_finite
from numr.cpu.gemm.batch import Batch
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Entry, Scratch, Tensor, kernel
from numr.cpu.simd import any_lane, lanes_of, load, splat


def all_finite(dtype: DType) -> Entry:
    return Entry(_all_finite, Scratch, int64, int, dtype, bool_)


@kernel
def _all_finite(scratch: Tensor, tuning: Tensor, diagonal_only: bool, x: Tensor, answer: Tensor) -> None:
    batch, is_found = Batch(x.shape, max(x.ndim - 2, 0), 0), x.ndim == 0 and not is_finite(x.data[0])
    for index in range(batch.count if x.ndim > 0 else 0):
        a = batch.matrix_or_column(x, index, x.ndim == 1)
        if diagonal_only:
            a = Matrix(a.data, 1, min(a.rows, a.columns), 0, a.row_stride + a.column_stride)
        elif a.columns == 1 or a.row_stride == 1:
            a = a.T
        for row in range(a.rows if a.columns > 0 else 0):
            is_found |= not _is_line_finite(a.at(row, 0), a.columns, a.column_stride)
    answer.data[0] = not is_found


@kernel
def _is_line_finite(data: Any, count: int, stride: int) -> bool:
    whole, zeros = count & -lanes_of(data) if stride == 1 else 0, splat(0, data)
    for at in range(0, whole, lanes_of(data)):
        zeros += load(data + at) - load(data + at)
    is_clean = not any_lane(zeros != zeros)
    for at in range(whole, count):
        is_clean &= is_finite(data[at * stride])
    return is_clean
