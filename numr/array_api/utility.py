"""The standard's utility functions."""

from __future__ import annotations

from numr import ops
from numr.core.array import Array


def all(x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Array:
    """Return whether no element is zero."""
    return ops.all(x, axis=axis, keepdims=keepdims)


def any(x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Array:
    """Return whether some element is not zero."""
    return ops.any(x, axis=axis, keepdims=keepdims)


def diff(
    x: Array, /, *, axis: int = -1, n: int = 1, prepend: Array | None = None, append: Array | None = None
) -> Array:
    """Return the differences of neighbours, taken `n` times, after joining `prepend` and `append` on."""
    return ops.diff(x, n, axis, prepend, append)
