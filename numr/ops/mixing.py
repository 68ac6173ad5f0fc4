"""Promotion, for functions that must go on where a device lacks the dtype in which their operands meet."""

from __future__ import annotations

from numr.contract import DType, complex_dtype, promote
from numr.core.spec import Spec


def common_dtype(first: Spec, *others: DType) -> DType:
    """Return the promoted dtype, or in its place the device's default float or complex."""
    default = first.default_float
    dtype = promote(first.dtype, *others, default_float=default)
    if dtype in first.device._backend.dtypes:
        return dtype
    return complex_dtype(default) if dtype.kind == "c" else default
