"""Handing over a result: into `out=`, or with a warning."""

from __future__ import annotations

from typing import Any

import numpy as np

from numr.contract import DType, as_dtype, can_cast
from numr.core.array import Array
from numr.core.errors import SaturationWarning, warn
from numr.core.layout import is_row_major
from numr.core.spec import Spec
from numr.ops.casting import assign
from numr.ops.mapping import as_target, written
from numr.ops.views import remembered


def deliver(name: str, result: Array, out: Any) -> Array:
    """Return the result, or else `out` with the result in it."""
    if out is None:
        return result
    dtype_of_out(name, result.dtype, out)
    if out.shape != result.shape:
        raise ValueError(
            f"{name}: a result of shape {result.shape} does not fit the output's shape {out.shape}"
        )
    target = as_target(name, out)
    assign(target, result)
    return written(out, target)


def can_receive(target: Array, *operands: Array) -> bool:
    """Return whether the target is row-major, and shares no memory with the operands."""
    device = target._spec.device
    for x in operands:
        if not (type(x) is type(target) is Array and x._spec.device is device):
            return False
        if device._backend.overlap(x._storage, target._storage) != "none":
            return False
    return _is_row_major(target._spec, target._storage.strides)


@remembered
def _is_row_major(spec: Spec, strides: tuple[int, ...]) -> bool:
    return is_row_major(spec.shape, strides, spec.dtype.itemsize)


def dtype_of_out(name: str, result: DType, out: object) -> DType:
    if not isinstance(out, Array | np.ndarray):
        raise TypeError(f"{name}: out must be an Array or a NumPy array, not a {type(out).__name__}")
    stored = as_dtype(out.dtype)
    if not can_cast(result, stored, "same_kind"):
        raise TypeError(f"{name}: a result in {result} cannot be stored as {stored}; use astype()")
    return stored


def warn_of_clamping(name: str, dtype: DType, *, takes_dtype: bool = True) -> None:
    remedy = "pass a wider dtype=" if takes_dtype else "widen an operand with asarray(x, dtype=...)"
    warn(f"{name}: the exact result does not fit {dtype} and was clamped; {remedy}", SaturationWarning)
