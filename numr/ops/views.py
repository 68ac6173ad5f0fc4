"""Operations that rearrange an array without copying it."""

from __future__ import annotations

import math
from typing import SupportsIndex

from numr.core.apply import apply_view
from numr.core.array import Array, ArrayLike
from numr.core.op import View
from numr.core.shapes import (
    Shape,
    ShapeLike,
    as_integers,
    as_shape,
    broadcast_together,
    broadcasts_to,
    normalize_axes,
    normalize_axis,
)
from numr.ops.casting import ascontiguousarray
from numr.ops.conversion import as_operand

__all__ = [
    "broadcast_shapes",
    "broadcast_to",
    "expand_dims",
    "matrix_transpose",
    "ravel",
    "reshape",
    "squeeze",
    "swapaxes",
    "transpose",
]

RESHAPE = View("reshape", lambda _, storage, shape: storage.reshape(shape, copy=False))
TRANSPOSE = View("transpose", lambda _, storage, axes: storage.transpose(axes))
BROADCAST = View("broadcast_to", lambda backend, storage, shape: backend.broadcast(storage, shape))


def reshape(a: ArrayLike, /, shape: ShapeLike, *, copy: bool | None = None) -> Array:
    """Return the elements, in row-major order, in another shape: as a view, if the strides allow.

    One length may be -1. `copy=True` always copies, and `copy=False` raises rather than copy.

    >>> reshape([1, 2, 3, 4], (2, -1))
    Array([[1, 2],
           [3, 4]])
    """
    a = as_operand(a)
    target = _complete_shape(as_integers("reshape", shape, "the shape"), a.shape)
    if not copy:
        try:
            return apply_view(RESHAPE, target, a)
        except ValueError:
            if copy is not None:
                raise ValueError(
                    f"reshape: copy=False, but shape {a.shape} with strides {a.strides} has no view "
                    f"of shape {target}"
                ) from None
    return apply_view(RESHAPE, target, a.copy())


def _complete_shape(lengths: tuple[int, ...], source: Shape) -> Shape:
    size, complete = math.prod(source), lengths
    if lengths.count(-1) == 1 and (known := -math.prod(lengths)) > 0:
        complete = tuple(size // known if length == -1 else length for length in lengths)
    if math.prod(complete) != size or min(complete, default=0) < 0:
        raise ValueError(f"reshape: an array of shape {source} cannot take the shape {lengths}")
    return as_shape("reshape", complete)


def ravel(a: ArrayLike) -> Array:
    """Return the elements in row-major order along one axis: as a view, if they lie in that order.

    >>> ravel([[1, 2], [3, 4]])
    Array([1, 2, 3, 4])
    """
    return reshape(ascontiguousarray(a), -1)


def transpose(a: ArrayLike, axes: ShapeLike | None = None) -> Array:
    """Return the view whose axes are `axes` of `a`; by default they are reversed.

    >>> transpose([[1, 2, 3]]).shape
    (3, 1)
    """
    a = as_operand(a)
    if axes is None:
        return apply_view(TRANSPOSE, tuple(range(a.ndim - 1, -1, -1)), a)
    order = normalize_axes("transpose", axes, a.shape)
    if len(order) != a.ndim:
        raise ValueError(f"transpose: {axes} must name every axis of an array of shape {a.shape}")
    return apply_view(TRANSPOSE, order, a)


def swapaxes(a: ArrayLike, axis1: SupportsIndex, axis2: SupportsIndex) -> Array:
    """Return the view with two axes exchanged.

    >>> swapaxes([[[1, 2, 3]]], 0, -1).shape
    (3, 1, 1)
    """
    a = as_operand(a)
    first, second = (normalize_axis("swapaxes", axis, a.shape) for axis in (axis1, axis2))
    order = list(range(a.ndim))
    order[first], order[second] = second, first
    return apply_view(TRANSPOSE, tuple(order), a)


def matrix_transpose(x: ArrayLike, /) -> Array:
    """Return the view in which each matrix of a stack is transposed.

    >>> matrix_transpose([[[1, 2, 3]]]).shape
    (1, 3, 1)
    """
    x = as_operand(x)
    if x.ndim < 2:
        raise ValueError(f"matrix_transpose: needs at least two axes, but the shape is {x.shape}")
    return swapaxes(x, -1, -2)


def expand_dims(a: ArrayLike, axis: ShapeLike = 0) -> Array:
    """Return the view with a new axis of length 1 at each position of `axis`.

    >>> expand_dims([1, 2], (0, -1)).shape
    (1, 2, 1)
    """
    a = as_operand(a)
    count = len(as_integers("expand_dims", axis, "axis"))
    new, old = normalize_axes("expand_dims", axis, a.shape, count), iter(a.shape)
    return reshape(a, tuple(1 if at in new else next(old) for at in range(a.ndim + count)))


def squeeze(a: ArrayLike, axis: ShapeLike | None = None) -> Array:
    """Return the view without its axes of length 1, or without those of `axis`.

    >>> squeeze([[[1], [2]]]).shape
    (2,)
    """
    a = as_operand(a)
    ones = [at for at, length in enumerate(a.shape) if length == 1]
    dropped = ones if axis is None else normalize_axes("squeeze", axis, a.shape)
    if not set(dropped) <= set(ones):
        raise ValueError(f"squeeze: axis {axis} of an array of shape {a.shape} does not have length 1")
    return reshape(a, tuple(length for at, length in enumerate(a.shape) if at not in dropped))


def broadcast_to(array: ArrayLike, shape: ShapeLike) -> Array:
    """Return the read-only view that repeats `array` to fill `shape`.

    >>> broadcast_to([1, 2], (2, 2))
    Array([[1, 2],
           [1, 2]])
    """
    array, target = as_operand(array), as_shape("broadcast_to", shape)
    if not broadcasts_to(array.shape, target):
        raise ValueError(f"broadcast_to: the shape {array.shape} does not broadcast to {target}")
    return apply_view(BROADCAST, target, array)


def broadcast_shapes(*shapes: ShapeLike) -> Shape:
    """Return the shape to which all these broadcast.

    >>> broadcast_shapes((3, 1), 4)
    (3, 4)
    """
    return broadcast_together("broadcast_shapes", [as_shape("broadcast_shapes", x) for x in shapes])
