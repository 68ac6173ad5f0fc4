"""The standard's sorting functions, which unlike numr's are stable unless told otherwise."""

from __future__ import annotations

from numr import ops
from numr.core.array import Array


def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """Return the positions that sort `x`. Ties keep their order when descending too, where NaN comes first.

    >>> argsort(ops.asarray([1.0, 2.0, 1.0, 2.0]), descending=True)
    Array([1, 3, 0, 2])
    """
    return ops.argsort(x, axis, stable=stable, descending=descending)


def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """Return the values in order. NaN is the greatest.

    >>> sort(ops.asarray([0.0, 1.0, -0.0]), descending=True)
    Array([ 1.,  0., -0.])
    """
    # Only zeros and NaNs can tie and yet differ, so integers may take the faster sort.
    return ops.sort(x, axis, stable=stable and x.dtype.kind in "fc", descending=descending)
