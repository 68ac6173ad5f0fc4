"""The one element-wise function that differs from numr's."""

from __future__ import annotations

from numr import ops
from numr.core.array import Array


def clip(x: Array, /, min: Array | float | None = None, max: Array | float | None = None) -> Array:
    """Return the values held between the bounds. Unlike `numr.clip`, it always keeps the dtype of `x`.

    >>> clip(ops.asarray([1.0, 5.0], "float32"), max=ops.asarray([2.0, 2.0]))
    Array([1., 2.], dtype=float32)
    """
    return ops.astype(ops.clip(x, min, max), x.dtype, copy=False)
