"""The standard's linear algebra extension, as far as numr has its functions."""

from __future__ import annotations

from typing import Literal

from numr import linalg, ops
from numr.array_api.linear_algebra import tensordot, vecdot
from numr.contract import DType
from numr.contract.widening import widened_sum_dtype
from numr.core.array import Array
from numr.linalg import QRResult, cholesky, matmul, matrix_transpose, solve

__all__ = [
    "cholesky",
    "diagonal",
    "matmul",
    "matrix_transpose",
    "qr",
    "solve",
    "tensordot",
    "trace",
    "vecdot",
]


def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    """Return a diagonal of each matrix, which lies in the last two axes."""
    return ops.diagonal(x, offset, -2, -1)


def qr(x: Array, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """Return Q with orthonormal columns, and the upper triangular R, of each matrix."""
    return linalg.qr(x, mode)


def trace(x: Array, /, *, offset: int = 0, dtype: DType | None = None) -> Array:
    """Return the sum of a diagonal of each matrix. Integers widen to 64 bits."""
    return ops.trace(x, offset, -2, -1, dtype=widened_sum_dtype(x.dtype) if dtype is None else dtype)
