"""Python's lists and numbers beside arrays. Having no dtype of their own, they never call for float64."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from numr.contract import DType, complex_dtype, float32, int64, is_integer, promote
from numr.core.array import Array, ArrayLike
from numr.ops.conversion import CPU, as_operand, asarray
from numr.ops.nesting import NUMBERS, SEQUENCES

#: float32 tells whole numbers apart up to here.
_EXACT_BELOW = 2**24


def is_pythons(value: Any) -> bool:
    """Return whether this is a Python number, or nested sequences of nothing else."""
    return type(value) in NUMBERS or (isinstance(value, SEQUENCES) and all(map(is_pythons, value)))


def _default_in_common(given: Sequence[Any], arrays: Sequence[Any]) -> DType | None:
    """Return the default float or complex, if only Python's values take these beyond the device's dtypes."""
    if arrays[0].device is CPU:
        return None
    backend = arrays[0].device._backend
    default = backend.default_float
    common = promote(*{x.dtype for x in arrays}, default_float=default)
    if common in backend.dtypes:
        return None
    typed = {x.dtype for value, x in zip(given, arrays, strict=True) if not is_pythons(value)}
    if promote(bool, *typed, default_float=default) not in backend.dtypes:
        return None
    return complex_dtype(default) if common.kind == "c" else default


def met(given: Sequence[Any], arrays: Sequence[Any]) -> Sequence[Any]:
    """Return the dense or sparse arrays that were made of the `given` values, ready to be promoted."""
    if (dtype := _default_in_common(given, arrays)) is None:
        return arrays
    return [x.astype(dtype, copy=False) for x in arrays]


def as_pair(first: ArrayLike, second: ArrayLike) -> tuple[Array, Array]:
    """Return two arguments as arrays on one device, ready to be promoted together."""
    a, b = as_operand(first, second), as_operand(second, first)
    if a._spec.device is not CPU and (a is not first or b is not second):
        a, b = met((first, second), (a, b))
    return a, b


def would_round(x: Any) -> bool:
    """Return whether this is an array of integers that a Python float would take to float32."""
    return isinstance(x, Array) and x._spec.default_float is float32 and is_integer(x.dtype)


def as_compared_pair(name: str, first: ArrayLike, second: ArrayLike) -> tuple[Array, Array]:
    """As `as_pair`, for arguments that are only compared."""
    if type(first) is Array and type(second) is Array:
        return first, second
    return as_pair(comparable(name, first, second), comparable(name, second, first))


def comparable(name: str, value: Any, other: Any) -> Any:
    """Return Python's floats in a form that float32 does not confuse with large integers in `other`."""
    if not (would_round(other) and other.dtype.bits > 16 and is_pythons(value)):
        return value
    if (numbers := np.array(value)).dtype.kind != "f":
        return value
    sizes = np.abs(numbers)
    if not ((sizes >= _EXACT_BELOW // 2) & (sizes <= 2.0**64)).any():
        return value
    if not ((sizes < 2.0**63) & (numbers == np.floor(numbers))).all():
        raise TypeError(
            f"{name}: the device {other.device} has no float64 to compare such large floats with integers; "
            "pass integers, or use float32 by astype()"
        )
    return asarray(numbers, int64, device=other.device)
