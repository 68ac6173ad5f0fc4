"""Reading the arguments of a draw: its device, dtype, shape and parameters."""

from __future__ import annotations

import math
import numbers
import reprlib
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

import numr.ops as ops
from numr.contract import (
    DType,
    DTypeLike,
    as_dtype,
    float32,
    float64,
    int64,
    integer_range,
    is_integer,
    uint64,
)
from numr.core.array import Array, Scalar
from numr.core.device import Device, DeviceLike
from numr.core.errors import raise_if_late
from numr.core.shapes import Shape, ShapeLike, as_shape, broadcast_together, broadcasts_to
from numr.core.spec import check_supported
from numr.ops.conversion import CPU, asarray
from numr.ops.operands import first_array
from numr.random.laws import Law, Parameter

Size: TypeAlias = ShapeLike | None
Kind: TypeAlias = DTypeLike | None
Place: TypeAlias = DeviceLike | None

#: Up to so many probabilities, Python's numbers make a single draw sooner than arrays do.
_FEW = 32
_GREATEST_FLOAT32 = (2 - 2.0**-23) * 2.0**127
#: The kinds that may be asked for, by the kind of the default dtype.
_ALLOWED = {"f": ("f", "a real float"), "i": ("biu", "an integer dtype"), "b": ("biuf", "real")}


def device_of(device: DeviceLike | None, *values: Any) -> Device:
    if device is not None:
        return Device(device)
    array = first_array(values)
    return CPU if array is None else array.device


def dtype_of(name: str, dtype: DTypeLike | None, device: Device, default: DType | None = None) -> DType:
    """Return the result's dtype: a float if there is no default, and otherwise of the default's kind."""
    real = device._backend.default_float
    if dtype is None:
        return default or real
    found = as_dtype(dtype, real)
    kinds, wanted = _ALLOWED[(default or real).kind]
    if found.kind not in kinds:
        raise TypeError(f"{name}: dtype must be {wanted}, not {found}")
    check_supported(found, device)
    return found


def shape_of(name: str, size: ShapeLike | None, shapes: Iterable[Shape] = ()) -> Shape:
    """Return the shape of a result, to which the parameters' shapes must broadcast."""
    together = broadcast_together(name, shapes)
    if size is None:
        return together
    shape = as_shape(name, size)
    if not broadcasts_to(together, shape):
        raise ValueError(f"{name}: parameters of shape {together} do not broadcast to the size {shape}")
    return shape


def as_number(value: Any) -> int | float | None:
    """Return a value as a Python number, if it is one real number that the host can read for nothing."""
    if type(value) is float or type(value) is int:
        return value
    if type(value) is Scalar or type(value) is Array:  # a traced array must stay one
        is_single = not value.shape and value.device is CPU
    else:
        is_single = isinstance(value, np.number | np.bool_)
    if is_single:
        value = value.item()
    return value if isinstance(value, int | float) else None


def read(name: str, parameter: Parameter, value: Any, device: Device) -> Any:
    """Return a checked parameter: a Python number as the device would hold it, or else an array there."""
    dtype, number = parameter.dtype or device._backend.default_float, as_number(value)
    if number is None:
        value = _as_array(name, parameter, value, dtype, device)
    elif dtype.kind == "f":
        value = _rounded(number, dtype)
    elif not (isinstance(number, int) or number.is_integer()):
        raise ValueError(f"{name}: {parameter.name} must be a whole number, not {number}")
    else:
        value = int(number)
    if parameter.domain and not everywhere(holds := parameter.domain.holds(value)):
        found = value[~holds].reshape(-1)[0].item() if number is None else value
        rounding = (
            f" (which is {number} in {dtype})" if number is not None and number == number != value else ""
        )
        raise ValueError(f"{name}: {parameter.name} must be {parameter.domain.text}, not {found}{rounding}")
    return value.astype(dtype, copy=False) if number is None else value


def read_all(name: str, law: Law, values: Sequence[Any], dtype: DType, device: Device) -> list[Any]:
    """As `read`, for all of a law's parameters and a result of this dtype."""
    values = [read(name, *pair, device) for pair in zip(law.parameters, values, strict=True)]
    if law.relation:
        broadcast_together(name, [x.shape for x in values if isinstance(x, Array)])
        holds = law.relation[1](*values)
        if device._backend.default_float is float32 and not isinstance(holds, Array):
            holds = law.relation[1](*(asarray(x, float32 if type(x) is float else None) for x in values))
        if not everywhere(holds):
            raise ValueError(f"{name}: {law.relation[0]}")
    if law.greatest and dtype.bits < int64.bits:
        check_fits(name, law.greatest(*values), dtype)
    return values


def check_fits(name: str, greatest: Any, dtype: DType) -> None:
    if not everywhere(greatest <= (1 if dtype.kind == "b" else integer_range(dtype)[1])):
        raise ValueError(
            f"{name}: with these parameters a count could overflow {dtype}; ask for a wider dtype"
        )


def everywhere(condition: Any) -> bool:
    return condition if isinstance(condition, bool) else bool(ops.all(condition))


def few_chances(pvals: Any) -> list[float] | None:
    """Return a short vector of probabilities that plainly needs neither completing nor refusing."""
    if getattr(pvals, "ndim", 0) == 1 and len(pvals) <= _FEW:
        pvals = pvals.tolist()
    if not isinstance(pvals, list | tuple) or len(pvals) > _FEW:
        return None
    is_plain = all(type(x) is float and 0 <= x <= 1 for x in pvals) and abs(math.fsum(pvals) - 1) < 1e-15
    return list(pvals) if is_plain else None


def real_array(name: str, what: str, value: Any, device: Device) -> Array:
    """Return a real array on the device. Only floats that it lacks are converted."""
    try:
        array = asarray(value)
    except (TypeError, OverflowError):
        raise_if_late()
        array = _from_objects(name, what, value)
    if array.dtype.kind == "c":
        raise TypeError(f"{name}: {what} must be real, not {array.dtype}")
    if array.device is device:
        return array
    backend = device._backend
    return asarray(array, None if array.dtype in backend.dtypes else backend.default_float, device=device)


def _from_objects(name: str, what: str, value: Any) -> Array:
    """Read the numbers that no dtype holds, such as fractions and vast integers, as floats."""
    items = np.array(value, object)
    if not all(isinstance(x, numbers.Real) for x in items.flat):
        raise TypeError(f"{name}: {what} must be real numbers, not {reprlib.repr(value)}") from None
    return asarray([_rounded(x, float64) for x in items.flat], float64).reshape(items.shape)


def _as_array(name: str, parameter: Parameter, value: Any, dtype: DType, device: Device) -> Array:
    """Integers stay as they are until they have been checked, so that none wraps."""
    if dtype.kind == "f":
        return real_array(name, parameter.name, value, device).astype(dtype, copy=False)
    return whole_array(name, parameter.name, value, device)


def _is_word(x: Any) -> bool:
    is_number = isinstance(x, numbers.Real)
    return is_number and x % 1 == 0 and 0 <= x < 1 << 64


def whole_array(name: str, what: str, value: Any, device: Device) -> Array:
    array = real_array(name, what, value, device_of(None, value))
    if array.dtype.kind == "f" and not hasattr(value, "dtype"):
        # Python's integers become floats when only some of them fit int64, or beside a float.
        items = np.array(value, object)
        if all(_is_word(x) for x in items.flat):
            array = asarray([int(x) for x in items.flat], uint64).reshape(items.shape)
    if array.dtype.kind == "f":
        array = array.astype(array.device._backend.default_float, copy=False)
        if not everywhere((ops.floor(array) == array) & (abs(array) < 2.0**63)):
            raise ValueError(f"{name}: {what} must be whole numbers that fit int64 or uint64")
    return (array if is_integer(array.dtype) else array.astype(int64)).to_device(device)


def _rounded(number: Any, dtype: DType) -> float:
    if type(number) is not float:
        number = (
            (math.inf if number > 0 else -math.inf) if abs(number) > sys.float_info.max else float(number)
        )
    if dtype is not float32:
        return number
    return math.copysign(math.inf, number) if abs(number) > _GREATEST_FLOAT32 else float(np.float32(number))
