"""The standard's searching functions."""

from __future__ import annotations

from typing import Literal

from numr import ops
from numr.core.array import Array


def argmax(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """Return the position of the first greatest value, or of the first NaN."""
    return ops.argmax(x, axis=axis, keepdims=keepdims)


def argmin(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """Return the position of the first least value, or of the first NaN."""
    return ops.argmin(x, axis=axis, keepdims=keepdims)


def count_nonzero(x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Array:
    """Return how many elements are not zero."""
    return ops.count_nonzero(x, axis=axis, keepdims=keepdims)


def searchsorted(
    x1: Array, x2: Array | float, /, *, side: Literal["left", "right"] = "left", sorter: Array | None = None
) -> Array:
    """Return where each value of `x2` belongs in the sorted vector `x1`."""
    return ops.searchsorted(x1, x2, side=side, sorter=sorter)
