"""The standard's linear algebra extension."""

from __future__ import annotations

from typing import Literal

from numr import linalg, ops
from numr.array_api.linear_algebra import tensordot, vecdot
from numr.contract import DType
from numr.contract.widening import widened_sum_dtype
from numr.core.array import Array
from numr.linalg import (
    EigResult,
    QRResult,
    SVDResult,
    cross,
    det,
    eigh,
    eigvalsh,
    inv,
    matmul,
    matrix_norm,
    matrix_power,
    matrix_transpose,
    outer,
    slogdet,
    solve,
    svdvals,
    vector_norm,
)
from numr.linalg.operands import check_matrix

__all__ = [
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]


def cholesky(x: Array, /, *, upper: bool = False) -> Array:
    """Return the lower, or the upper, Cholesky factor of each matrix."""
    return linalg.cholesky(x, upper=upper)


def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    """Return a diagonal of each matrix, which lies in the last two axes."""
    return ops.diagonal(x, offset, -2, -1)


def eig(x: Array, /) -> EigResult:
    """Return the complex eigenvalues and right eigenvectors of each matrix."""
    return linalg.eig(x)


def eigvals(x: Array, /) -> Array:
    """Return the complex eigenvalues of each matrix."""
    return linalg.eigvals(x)


def matrix_rank(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    """Return how many singular values of each matrix exceed `rtol` times its greatest."""
    check_matrix("matrix_rank", x._spec)
    return linalg.matrix_rank(x, rtol=rtol)


def pinv(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    """Return the pseudo-inverse of each matrix."""
    return linalg.pinv(x, rtol=rtol, atol=0)  # beside atol, the default is the standard's


def qr(x: Array, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """Return Q with orthonormal columns, and the upper triangular R, of each matrix."""
    return linalg.qr(x, mode)


def svd(x: Array, /, *, full_matrices: bool = True) -> SVDResult:
    """Return U, the singular values and Vh of each matrix."""
    return linalg.svd(x, full_matrices)


def trace(x: Array, /, *, offset: int = 0, dtype: DType | None = None) -> Array:
    """Return the sum of a diagonal of each matrix. Integers widen to 64 bits."""
    return ops.trace(x, offset, -2, -1, dtype=widened_sum_dtype(x.dtype) if dtype is None else dtype)
