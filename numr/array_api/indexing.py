"""The standard's indexing functions."""

from __future__ import annotations

from numr import ops
from numr.core.array import Array


def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    """Return the slices of `x` at `indices` along `axis`, which only a vector may leave out."""
    if axis is None and x.ndim != 1:
        raise ValueError(f"take: an array of shape {x.shape} is no vector, so it needs an axis")
    return ops.take(x, indices, axis=axis)


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    """Return the elements that `indices` picks from each line of `x` along `axis`."""
    return ops.take_along_axis(x, indices, axis=axis)
