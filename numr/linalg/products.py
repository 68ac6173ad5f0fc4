"""The array standard's products. Matrices lie in the last two axes, and shapes are checked more strictly."""

from __future__ import annotations

from collections.abc import Sequence
from typing import SupportsIndex

from numr import ops
from numr.contract import DTypeLike
from numr.core.array import Array, ArrayLike
from numr.core.shapes import ShapeLike, normalize_axis
from numr.ops import matmul, matrix_transpose
from numr.ops.meeting import as_pair

__all__ = ["cross", "diagonal", "matmul", "matrix_transpose", "outer", "tensordot", "trace", "vecdot"]


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: SupportsIndex = -1) -> Array:
    """Return the cross products of the vectors along `axis`, which have three components.

    >>> cross([1, 0, 0], [0, 2, 0])
    Array([0, 0, 2])
    """
    a, b = as_pair(x1, x2)
    if any(x.shape[normalize_axis("cross", axis, x.shape)] != 3 for x in (a, b)):
        raise ValueError(
            f"cross: the shapes {a.shape} and {b.shape} must have the length 3 along axis {axis}"
        )
    return ops.cross(a, b, axis=axis)


def diagonal(x: ArrayLike, /, *, offset: SupportsIndex = 0) -> Array:
    """Return the read-only view of a diagonal of each matrix. A positive offset is above.

    >>> diagonal([[[1, 2], [3, 4]]])
    Array([[1, 4]])
    """
    return ops.diagonal(x, offset, -2, -1)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Return the matrix of each element of one vector times each of another.

    >>> outer([1, 10], [1, 2]).tolist()
    [[1, 2], [10, 20]]
    """
    a, b = as_pair(x1, x2)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(
            f"outer: needs two vectors, not the shapes {a.shape} and {b.shape}; numr.outer flattens"
        )
    return ops.outer(a, b)


def tensordot(x1: ArrayLike, x2: ArrayLike, /, *, axes: SupportsIndex | Sequence[ShapeLike] = 2) -> Array:
    """Sum products over the last `axes` axes of `x1` and the first of `x2`, or over two lists of axes.

    >>> tensordot([[1, 2], [3, 4]], [[1, 0], [0, 10]])
    Array(41)
    """
    return ops.tensordot(x1, x2, axes)


def trace(x: ArrayLike, /, *, offset: SupportsIndex = 0, dtype: DTypeLike | None = None) -> Array:
    """Return the sum of a diagonal of each matrix. Integers saturate, as in `sum`.

    >>> trace([[[1, 2], [3, 4]]])
    Array([5])
    """
    return ops.trace(x, offset, -2, -1, dtype)


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: SupportsIndex = -1) -> Array:
    """Return the sum of `conj(x1) * x2` along `axis` of each. The other axes broadcast.

    >>> vecdot([[1.0, 2.0], [3.0, 4.0]], [1.0, 10.0])
    Array([21., 43.])
    """
    return ops.vecdot(x1, x2, axis=axis)
