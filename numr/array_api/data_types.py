"""The standard's data type functions."""

from __future__ import annotations

from numr import ops
from numr.contract import DType
from numr.core.array import Array
from numr.core.device import DeviceLike


def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: DeviceLike | None = None) -> Array:
    """Return the values in another dtype, and on `device` if one is given."""
    if device is None or x.device == device:
        return ops.astype(x, dtype, copy=copy)
    return ops.asarray(x, dtype, device=device)
