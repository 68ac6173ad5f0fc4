"""The arguments that indexing functions share: indices, masks, values, targets and `out=`."""

from __future__ import annotations

from typing import Any, cast

import numpy as np

from numr.contract import bool_, int64, uint64
from numr.core.apply import check_writable
from numr.core.array import Array, ArrayLike
from numr.core.late import ops
from numr.core.primitives.indexing import Mode
from numr.ops.conversion import as_operand, asarray


def as_index_operand(value: Any, beside: object) -> Array:
    """As `as_operand`, but an empty sequence holds integers."""
    if type(value) is Array:
        return value
    array = as_operand(value, beside)
    if isinstance(value, list | tuple | range) and array.size == 0:
        return asarray(np.empty(array.shape, np.int64), device=array.device)
    return array


def as_indices(name: str, value: Any, beside: object, what: str = "indices") -> Array:
    """Return an array of integers. Bools count as 0 and 1."""
    array = as_index_operand(value, beside)
    if array._spec.dtype is bool_:
        return array.astype("uint8")
    if array._spec.dtype.kind not in "iu":
        raise TypeError(f"{name}: {what} must be integers, not {array.dtype}; convert with astype(int)")
    return array


def as_mode(name: str, mode: Any) -> Mode:
    if not isinstance(mode, str) or mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"{name}: mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    return cast(Mode, mode)


def signed_for(mode: Mode, indices: Array, length: int) -> Array:
    """Return indices that mean the same once they are clamped to int64, as kernels read them."""
    if indices.dtype is uint64 and mode == "wrap" and length:
        return ops.remainder(indices, length).astype(int64)
    return indices


def as_mask(value: ArrayLike, beside: object = None) -> Array:
    """Return where a value is not zero."""
    array = as_operand(value, beside)
    return array if array._spec.dtype is bool_ else array.astype(bool_)


def as_target(name: str, value: Any) -> Array:
    """Return an array that may be written. A NumPy array is written through its own memory."""
    if isinstance(value, np.ndarray):
        try:
            value = asarray(value, copy=False)
        except ValueError:
            raise ValueError(
                f"{name}: byte-swapped or unaligned memory cannot be written in place; use asarray() first"
            ) from None
    elif not isinstance(value, Array):
        raise TypeError(f"{name}: the target must be an array, not a {type(value).__name__}")
    check_writable(name, value)
    return value
