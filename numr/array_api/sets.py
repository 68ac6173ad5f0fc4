"""The one set function that differs from numr's."""

from __future__ import annotations

from numr import ops
from numr.core.array import Array


def isin(x1: Array | int, x2: Array | int, /, *, invert: bool = False) -> Array:
    """Return whether each element of `x1` occurs in `x2`."""
    return ops.isin(x1, x2, invert=invert)
