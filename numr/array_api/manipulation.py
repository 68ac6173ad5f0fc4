"""The standard's manipulation functions."""

from __future__ import annotations

from collections.abc import Sequence

from numr import ops
from numr.core.array import Array
from numr.core.shapes import Shape


def broadcast_to(x: Array, /, shape: Shape) -> Array:
    """Return a read-only view of that shape."""
    return ops.broadcast_to(x, shape)


def concat(arrays: Sequence[Array], /, *, axis: int | None = 0) -> Array:
    """Join arrays along an axis that they have; or, with None, flatten and join them."""
    return ops.concatenate(arrays, axis=axis)


def expand_dims(x: Array, /, axis: int | tuple[int, ...]) -> Array:
    """Return a view with a new axis of length 1 at each given place."""
    return ops.expand_dims(x, axis)


def flip(x: Array, /, *, axis: int | tuple[int, ...] | None = None) -> Array:
    """Return a view that runs backwards along the given axes, or along all."""
    return ops.flip(x, axis)


def permute_dims(x: Array, /, axes: tuple[int, ...]) -> Array:
    """Return a view with its axes in the given order."""
    return ops.transpose(x, axes)


def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    """Repeat each slice along `axis`, or each element of the flattened array."""
    return ops.repeat(x, repeats, axis)


def reshape(x: Array, /, shape: Shape, *, copy: bool | None = None) -> Array:
    """Return the elements, in row-major order, in another shape."""
    return ops.reshape(x, shape, copy=copy)


def roll(x: Array, /, shift: int | tuple[int, ...], *, axis: int | tuple[int, ...] | None = None) -> Array:
    """Move the elements `shift` places on, with those that fall off the end coming back at the start."""
    return ops.roll(x, shift, axis)


def squeeze(x: Array, /, axis: int | tuple[int, ...]) -> Array:
    """Return a view without the given axes, whose length must be 1."""
    return ops.squeeze(x, axis)


def stack(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    """Join arrays of one shape along a new axis."""
    return ops.stack(arrays, axis=axis)


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    """Return the slices of `x` along `axis`."""
    return tuple(ops.unstack(x, axis=axis))
