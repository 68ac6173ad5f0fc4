"""Orders of elimination that keep a factor sparse."""

from __future__ import annotations

from typing import Literal

from numr.core.array import Array
from numr.core.backend import HostArray
from numr.core.tally import count_handover
from numr.cpu.sparse.orderings.launch import amd_order, colamd_order
from numr.cpu.sparse.symbolic.analysis import NUMBER, POSITION
from numr.ops.conversion import CPU
from numr.ops.host import HOST_OPERATIONS
from numr.sparse.base import sparray
from numr.sparse.linalg.factorisation import from_host
from numr.sparse.operands import as_sparse, canonical

__all__ = ["amd", "colamd"]

HOST_OPERATIONS.extend(__all__)


def amd(A: object) -> Array:
    """Return the int32 permutation `p` for which the Cholesky or LU factors of `A[p][:, p]` fill little.

    It is an approximate minimum degree ordering of the stored entries of `A + A.T`, so one triangle will
    do. Dense rows go last.

    >>> from numr.sparse import csr_array
    >>> arrow = csr_array([[4, 1, 1, 1], [1, 4, 0, 0], [1, 0, 4, 0], [1, 0, 0, 4]])
    >>> amd(arrow)
    Array([3, 2, 0, 1], dtype=int32)
    """
    matrix = as_sparse("amd", A)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"amd: needs a square matrix, but the shape is {matrix.shape}; colamd takes any")
    indptr, indices = host_pattern("amd", matrix, "csc" if matrix.format == "csc" else "csr")[1:]
    return from_host(amd_order(indptr, indices), matrix.device)


def colamd(A: object) -> Array:
    """Return the int32 permutation `p` for which QR, or LU with any row pivots, of `A[:, p]` fills little.

    It is an approximate minimum degree ordering of the stored entries of `A.T @ A`, which is formed only if
    it is no larger than `A`. Dense rows are ignored, and dense columns go last.

    >>> from numr.sparse import csr_array
    >>> colamd(csr_array([[1, 1, 0, 0], [1, 0, 1, 0], [1, 0, 0, 1]]))
    Array([1, 2, 0, 3], dtype=int32)
    """
    matrix, indptr, indices = host_pattern("colamd", as_sparse("colamd", A), "csc")
    return from_host(colamd_order(indptr, indices, matrix.shape[0]), matrix.device)


def host_pattern(
    name: str, a: sparray, format: Literal["csr", "csc"]
) -> tuple[sparray, HostArray, HostArray]:
    """Return the canonical matrix, and copies on the CPU of its int64 `indptr` and int32 `indices`."""
    if sum(a.shape) >= 2**31:
        raise ValueError(f"{name}: the shape {a.shape} is too large: its sides must sum to under 2**31")
    matrix = canonical(name, a, format)
    if matrix.device is not CPU:
        count_handover(matrix.device, name)
    return matrix, matrix.indptr._download().astype(POSITION), matrix.indices._download().astype(NUMBER)
