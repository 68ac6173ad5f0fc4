"""Views that move, reverse or add axes."""

from __future__ import annotations

from typing import Any, SupportsIndex

from numr.core.apply import apply_view
from numr.core.array import Array, ArrayLike
from numr.core.shapes import (
    Shape,
    ShapeLike,
    as_integer,
    as_integers,
    broadcast_together,
    normalize_axes,
    normalize_axis,
)
from numr.ops.conversion import as_operand
from numr.ops.manipulation.operands import as_operands
from numr.ops.views import (
    SLICE,
    WHOLE,
    along,
    broadcast_to,
    remembered,
    reshape,
    swapaxes,
    transpose,
)

BACKWARD = slice(None, None, -1)


def moveaxis(a: ArrayLike, source: ShapeLike, destination: ShapeLike) -> Array:
    """Return the view with the axes `source` at the positions `destination`, and the rest in order.

    >>> moveaxis([[[1, 2, 3]]], -1, 0).shape
    (3, 1, 1)
    """
    a = as_operand(a)
    moves = as_integers("moveaxis", source, "source"), as_integers("moveaxis", destination, "destination")
    return transpose(a, _moved(a._spec.shape, *moves))


@remembered
def _moved(shape: Shape, source: tuple[int, ...], destination: tuple[int, ...]) -> tuple[int, ...]:
    if len(source) != len(destination):
        raise ValueError(f"moveaxis: source {source} and destination {destination} must be equally long")
    moving = normalize_axes("moveaxis", source, shape)
    arriving = dict(zip(normalize_axes("moveaxis", destination, shape), moving, strict=True))
    staying = (axis for axis in range(len(shape)) if axis not in moving)
    return tuple(arriving[at] if at in arriving else next(staying) for at in range(len(shape)))


def rollaxis(a: ArrayLike, axis: SupportsIndex, start: SupportsIndex = 0) -> Array:
    """Return the view with `axis` moved to just before the axis that is now number `start`.

    >>> rollaxis([[[1, 2, 3]]], 2, 1).shape
    (1, 3, 1)
    """
    a = as_operand(a)
    source, before = normalize_axis("rollaxis", axis, a.shape), as_integer("rollaxis", "start", start)
    if before != a.ndim:
        before = normalize_axis("rollaxis", before, a.shape)
    return moveaxis(a, source, before - (source < before))


def flip(m: ArrayLike, axis: ShapeLike | None = None) -> Array:
    """Return the view that runs backward along `axis`: one, several, or by default all.

    >>> flip([[1, 2], [3, 4]], 1)
    Array([[2, 1],
           [4, 3]])
    """
    m = as_operand(m)
    index = _flipping(m._spec.shape, None if axis is None else as_integers("flip", axis, "axis"))
    return apply_view(SLICE, index, m) if index else m[()]


@remembered
def _flipping(shape: Shape, axes: tuple[int, ...] | None) -> tuple[slice, ...]:
    flipped = range(len(shape)) if axes is None else normalize_axes("flip", axes, shape)
    return tuple(BACKWARD if at in flipped else WHOLE for at in range(len(shape)))


def flipud(m: ArrayLike) -> Array:
    """Return the view with the rows in reverse order.

    >>> flipud([1, 2, 3])
    Array([3, 2, 1])
    """
    m = as_operand(m)
    return along(m, normalize_axis("flipud", 0, m.shape), BACKWARD)


def fliplr(m: ArrayLike) -> Array:
    """Return the view with the columns in reverse order.

    >>> fliplr([[1, 2, 3]])
    Array([[3, 2, 1]])
    """
    m = as_operand(m)
    return along(m, normalize_axis("fliplr", 1, m.shape), BACKWARD)


def rot90(m: ArrayLike, k: SupportsIndex = 1, axes: ShapeLike = (0, 1)) -> Array:
    """Return the view after `k` quarter turns from the first of `axes` toward the second.

    >>> rot90([[1, 2], [3, 4]])
    Array([[2, 4],
           [1, 3]])
    """
    m = as_operand(m)
    plane, turns = normalize_axes("rot90", axes, m.shape), as_integer("rot90", "k", k) % 4
    if len(plane) != 2:
        raise ValueError(f"rot90: axes must be two axes, not {axes}")
    flipped = flip(m, ((), plane[1], plane, plane[0])[turns])
    return swapaxes(flipped, *plane) if turns % 2 else flipped


def with_leading_axes(a: Array, ndim: int) -> Array:
    """Return `a` with as many new first axes as give it `ndim`."""
    shape = a._spec.shape
    return a if len(shape) >= ndim else reshape(a, (1,) * (ndim - len(shape)) + shape)


def with_depth(a: Array) -> Array:
    """Return `a`, or if it has under three axes, the image of one channel that it makes."""
    return a if a.ndim >= 3 else along(with_leading_axes(a, 2), 2, None)


def _one_or_all(arrays: list[Array]) -> Any:
    return arrays[0] if len(arrays) == 1 else tuple(arrays)


def atleast_1d(*arys: ArrayLike) -> Any:
    """Return each argument with at least one axis: an array for one argument, and otherwise a tuple.

    >>> atleast_1d(5)
    Array([5])
    """
    return _one_or_all([with_leading_axes(as_operand(x), 1) for x in arys])


def atleast_2d(*arys: ArrayLike) -> Any:
    """As `atleast_1d`, with two axes. A vector becomes a row.

    >>> atleast_2d([1, 2])
    Array([[1, 2]])
    """
    return _one_or_all([with_leading_axes(as_operand(x), 2) for x in arys])


def atleast_3d(*arys: ArrayLike) -> Any:
    """As `atleast_2d`, with a third axis after those two.

    >>> atleast_3d([1, 2]).shape
    (1, 2, 1)
    """
    return _one_or_all([with_depth(as_operand(x)) for x in arys])


def broadcast_arrays(*args: ArrayLike) -> tuple[Array, ...]:
    """Return the arguments in their common shape. Those that had another become read-only views.

    >>> broadcast_arrays([1, 2], 7)
    (Array([1, 2]), Array([7, 7]))
    """
    arrays = as_operands(args)
    shape = broadcast_together("broadcast_arrays", [x.shape for x in arrays])
    return tuple(x if x.shape == shape else broadcast_to(x, shape) for x in arrays)
