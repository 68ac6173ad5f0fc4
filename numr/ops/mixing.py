"""Small decisions that composed functions make on every call, remembered by specs."""

from __future__ import annotations

from functools import lru_cache

from numr.contract import DType, complex_dtype, promote
from numr.core.array import Array
from numr.core.spec import Spec
from numr.ops.operands import from_number


@lru_cache(maxsize=256)
def common_dtype(first: Spec, *others: DType) -> DType:
    """Return the promoted dtype, or in its place the device's default float or complex."""
    default = first.default_float
    dtype = promote(first.dtype, *others, default_float=default)
    if dtype in first.device._backend.dtypes:
        return dtype
    return complex_dtype(default) if dtype.kind == "c" else default


@lru_cache(maxsize=256, typed=True)
def kept_number(number: float, like: Spec) -> Array:
    """Return a 0-d array of the spec's dtype and device, which calls may share as nothing writes to it."""
    return from_number(number, like.replace(()))
