"""The products in the standard's main namespace."""

from __future__ import annotations

from collections.abc import Sequence

from numr import ops
from numr.core.array import Array


def tensordot(x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2) -> Array:
    """Sum products over the last `axes` axes of `x1` and the first of `x2`, or over two lists of axes."""
    return ops.tensordot(x1, x2, axes)


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """Return the sum of `conj(x1) * x2` along `axis`."""
    return ops.vecdot(x1, x2, axis=axis)
