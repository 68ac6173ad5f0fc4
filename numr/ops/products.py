"""Matrix products."""

from __future__ import annotations

from numr.contract import DType, compute_dtype, is_inexact, matmul_output_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.op import Op
from numr.core.shapes import broadcast_together
from numr.core.spec import Spec
from numr.ops.conversion import as_operand
from numr.ops.outputs import deliver

__all__ = ["matmul"]


def _matmul_rule(_: None, a: Spec, b: Spec) -> Spec:
    shapes = f"the shapes {a.shape} and {b.shape}"
    if not (a.ndim and b.ndim):
        raise ValueError(f"matmul: {shapes} do not both have an axis; use * to scale by a number")
    depth = b.shape[-2] if b.ndim > 1 else b.shape[0]
    if a.shape[-1] != depth:
        raise ValueError(f"matmul: {shapes} do not match: {a.shape[-1]} columns against {depth} rows")
    batch = broadcast_together("matmul", (a.shape[:-2], b.shape[:-2]), shown=(a.shape, b.shape))
    return a.replace((*batch, *a.shape[-2:-1], *(b.shape[-1:] if b.ndim > 1 else ())))


MATMUL = Op("matmul", _matmul_rule, lambda backend, _, inputs, outputs: backend.gemm(inputs, outputs))


def matmul(x1: ArrayLike, x2: ArrayLike, /, out: Array | None = None) -> Array:
    """Return the matrix product, `x1 @ x2`, of floats or complex numbers. Leading axes broadcast.

    >>> matmul([[1.0, 2.0], [3.0, 4.0]], [1.0, 1.0])
    Array([3., 7.])
    """
    if type(x1) is Array and type(x2) is Array and out is None:
        dtype = x1._spec.dtype
        if dtype is x2._spec.dtype and dtype.kind in "fc" and dtype.bits >= 32:
            return apply(MATMUL, None, x1, x2)
    a, b = as_operand(x1, x2), as_operand(x2, x1)
    dtype = matmul_output_dtype(a.dtype, b.dtype, a._spec.default_float)
    return deliver("matmul", product("matmul", a, b, dtype), out)


def product(name: str, a: Array, b: Array, dtype: DType, *, strict: bool = False) -> Array:
    """Return `a @ b`, converted once to `dtype`. A clamp warns, or if `strict` raises OverflowError."""
    if not is_inexact(dtype):
        raise NotImplementedError(
            f"{name}: products of {a.dtype} and {b.dtype} are not supported yet; use astype(float)"
        )
    wide = compute_dtype(dtype)
    result = apply(MATMUL, None, a.astype(wide, copy=False), b.astype(wide, copy=False))
    return result.astype(dtype, copy=False)
