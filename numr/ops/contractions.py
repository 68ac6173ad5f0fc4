"""Sums of products over chosen axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import SupportsIndex

from numr.contract import DType, compute_dtype, is_inexact, matmul_output_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Backend, Launch, Specs
from numr.core.late import ops
from numr.core.op import Op
from numr.core.shapes import ShapeLike, as_integer, broadcast_together, normalize_axes, normalize_axis
from numr.ops.conversion import as_operand
from numr.ops.outputs import deliver
from numr.scalar import Expression, functions, monoids, record
from numr.scalar.casts import cast, computable
from numr.scalar.elements import Element

__all__ = ["tensordot", "vecdot"]


def tensordot(a: ArrayLike, b: ArrayLike, axes: SupportsIndex | Sequence[ShapeLike] = 2) -> Array:
    """Sum products over the last `axes` axes of `a` and the first of `b`, or over two lists of axes.

    The dtype is that of `matmul`.

    >>> tensordot([[1.0, 2.0], [3.0, 4.0]], [1.0, 10.0], axes=(0, 0))
    Array([31., 42.])
    """
    left, right = as_operand(a, b), as_operand(b, a)
    summed_left, summed_right = _paired_axes(axes, left, right)
    lengths = [left.shape[axis] for axis in summed_left]
    if lengths != [right.shape[axis] for axis in summed_right]:
        raise ValueError(
            f"tensordot: the axes {summed_left} of the shape {left.shape} do not match "
            f"the axes {summed_right} of the shape {right.shape}"
        )
    kept_left = [axis for axis in range(left.ndim) if axis not in summed_left]
    kept_right = [axis for axis in range(right.ndim) if axis not in summed_right]
    rows, columns = [left.shape[x] for x in kept_left], [right.shape[x] for x in kept_right]
    depth = math.prod(lengths)
    product = ops.matmul(
        left.transpose((*kept_left, *summed_left)).reshape(math.prod(rows), depth),
        right.transpose((*summed_right, *kept_right)).reshape(depth, math.prod(columns)),
    )
    return product.reshape((*rows, *columns))


def _paired_axes(
    axes: SupportsIndex | Sequence[ShapeLike], a: Array, b: Array
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    if isinstance(axes, Sequence) or getattr(axes, "ndim", 0) > 0:
        pair = list(axes)  # type: ignore[arg-type]
        if len(pair) != 2:
            raise ValueError(f"tensordot: axes is a count, or the axes of a and those of b, not {axes!r}")
        return normalize_axes("tensordot", pair[0], a.shape), normalize_axes("tensordot", pair[1], b.shape)
    count = as_integer("tensordot", "axes", axes)
    if not 0 <= count <= min(a.ndim, b.ndim):
        raise ValueError(f"tensordot: cannot sum over {count} axes of the shapes {a.shape} and {b.shape}")
    return tuple(range(a.ndim - count, a.ndim)), tuple(range(count))


@cache
def _products(a: DType, b: DType, dtype: DType) -> Expression:
    def product(x: Element, y: Element) -> Element:
        return functions.multiply(functions.conj(computable(cast(x, dtype))), computable(cast(y, dtype)))

    return record(product, a, b)


def _prepare_vecdot(backend: Backend, dtype: DType, inputs: Specs, outputs: Specs) -> Launch:
    a, b = inputs
    total = monoids.float_sum(compute_dtype(dtype), dtype)
    return backend.reduce(total, _products(a.dtype, b.dtype, dtype), (a.ndim - 1,), inputs, outputs)


#: One reduction of the products is much faster than a stack of 1 × 1 matrix products.
VECDOT = Op("vecdot", lambda dtype, a, _: a.replace(a.shape[:-1], dtype), _prepare_vecdot)


def vecdot(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: Array | None = None,
    *,
    axis: SupportsIndex = -1,
    keepdims: bool = False,
) -> Array:
    """Return the sum of `conj(x1) * x2` along `axis` of each. The other axes broadcast.

    The dtype is that of `matmul`.

    >>> vecdot([[1.0, 2.0], [3.0, 4.0]], [1.0, 10.0]), vecdot([1j], [1j])
    (Array([21., 43.]), Array(1.+0.j))
    """
    a, b = as_operand(x1, x2), as_operand(x2, x1)
    shapes = a.shape, b.shape
    a, b = _moved_last(a, axis), _moved_last(b, axis)
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"vecdot: the shapes {shapes[0]} and {shapes[1]} differ in length along axis {axis}")
    dtype = matmul_output_dtype(a.dtype, b.dtype, a._spec.default_float)
    if b.ndim == 1 and a.dtype.kind != "c":
        result = ops.matmul(a, b)
    elif a.ndim == 1 and a.dtype.kind != "c":
        result = ops.matmul(b, a)
    else:
        shape = broadcast_together("vecdot", (a.shape, b.shape), shown=shapes)
        if is_inexact(dtype):
            result = apply(VECDOT, dtype, a if a.shape == shape else ops.broadcast_to(a, shape), b)
        else:
            result = ops.matmul(a[..., None, :], b[..., None])[..., 0, 0]
    return deliver("vecdot", ops.expand_dims(result, axis) if keepdims else result, out)


def _moved_last(x: Array, axis: SupportsIndex) -> Array:
    moved = normalize_axis("vecdot", axis, x.shape)
    return x if moved == x.ndim - 1 else x.transpose((*range(moved), *range(moved + 1, x.ndim), moved))
