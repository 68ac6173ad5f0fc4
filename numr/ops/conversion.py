"""From Python's and NumPy's values to arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from numr.contract import DType, DTypeLike, as_dtype, complex_dtype, float64, is_inexact, is_narrow_float
from numr.core.array import Array, ArrayLike, Scalar, wrap
from numr.core.backend import HostArray
from numr.core.device import Device, DeviceLike
from numr.core.spec import spec_of

__all__ = ["array", "asarray"]

CPU = Device("cpu")


def asarray(
    obj: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
) -> Array:
    """Return `obj` as an Array, sharing a NumPy array's memory where that is possible.

    Byte-swapped and unaligned memory is copied. `copy=True` always copies, and `copy=False` never does.

    >>> source = np.zeros(3)
    >>> shared = asarray(source)
    >>> source[1] = 5
    >>> shared
    Array([0., 5., 0.])
    """
    if type(obj) is Array and dtype is None and device is None and not copy:
        return obj
    target = Device(device) if device is not None else obj.device if isinstance(obj, Array) else CPU
    wanted = None if dtype is None else as_dtype(dtype, target._backend.default_float)
    if isinstance(obj, Array):
        result, is_copy = obj, False
    elif isinstance(obj, int | float | complex | list | tuple | range) and not isinstance(obj, np.generic):
        result, is_copy = _from_python(obj, wanted, target), True
    else:
        result, is_copy = _from_numpy(obj)
    wanted = wanted or result.dtype
    must_convert = wanted is not result.dtype or target is not result.device
    if copy is False and (is_copy or must_convert):
        raise ValueError("asarray: copy=False, but this input cannot be used without a copy")
    if must_convert:
        if wanted is not result.dtype and wanted in result.device._backend.dtypes:
            result = result.astype(wanted)
        result = result.to_device(target)
        result, is_copy = result if wanted is result.dtype else result.astype(wanted), True
    if isinstance(result, Scalar) or (copy and not is_copy):
        return result.copy()
    return result


def array(
    obj: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = True,
) -> Array:
    """Return a new Array with the values of `obj`.

    >>> array([[1, 2], [3, 4]], dtype="float32")
    Array([[1., 2.],
           [3., 4.]], dtype=float32)
    """
    return asarray(obj, dtype, device=device, copy=copy)


def _as_value_of(value: ArrayLike, dtype: DType) -> Array:
    converted = asarray(value, dtype)
    return converted if converted.ndim else converted[()]


DType.convert = _as_value_of


def as_operand(value: ArrayLike, beside: object = None) -> Array:
    """Return an argument as an Array. Host values go to the device of `beside`, if that is an Array."""
    if isinstance(value, Array):
        return value
    return asarray(value, device=beside.device if isinstance(beside, Array) else None)


def _from_python(obj: Any, dtype: DType | None, device: Device) -> Array:
    """Python's numbers have no dtype, so they are read straight into the one that is wanted."""
    if dtype is not None:
        # A narrow float is rounded once, by our own cast.
        return _share(np.array(obj, float64.dtype if is_narrow_float(dtype) else dtype.dtype))
    values = np.array(obj)
    if values.dtype == object and all(isinstance(x, int | float | complex) for x in values.flat):
        raise OverflowError("asarray: a Python integer does not fit 64 bits; pass dtype=float")
    found, default = as_dtype(values.dtype), device._backend.default_float
    if is_inexact(found) and found not in device._backend.dtypes:
        values = np.array(obj, (complex_dtype(default) if found.kind == "c" else default).dtype)
    return _share(values)


def _from_numpy(obj: Any) -> tuple[Array, bool]:
    """Return the array, and whether it had to be a copy."""
    if isinstance(obj, np.ndarray) and type(obj) is not np.ndarray and isinstance(obj, np.ma.MaskedArray):
        raise TypeError("asarray: a masked array would lose its mask; pass its filled() form")
    values = np.asarray(obj)
    if values.dtype == object and not isinstance(obj, np.ndarray):
        raise TypeError(f"asarray: cannot make an array of numbers from a {type(obj).__name__}")
    size = as_dtype(values.dtype).itemsize
    # Kernels count strides in elements.
    usable = values.dtype.isnative and values.flags.aligned and not any(x % size for x in values.strides)
    if not usable:
        return _share(np.array(values, values.dtype.newbyteorder("="), order="C")), True
    result = _share(values)
    if not values.flags.forc and _may_overlap_itself(values):
        result._data.flags.writeable = False  # what it would hold depends on the order of the writes
    result._owned().is_exposed = True
    return result, isinstance(obj, np.generic)


def _may_overlap_itself(values: HostArray) -> bool:
    """No slice or transpose does, but `as_strided` and `broadcast_arrays` can make one that does."""
    span = values.itemsize
    for stride, length in sorted(zip(map(abs, values.strides), values.shape, strict=True)):
        if length > 1 and stride < span:
            return True
        span += stride * (length - 1)
    return False


def _share(values: HostArray) -> Array:
    dtype = as_dtype(values.dtype)
    # A view of our own: NumPy lets the holder of `values` change its shape and dtype in place.
    return wrap(values.view(dtype.storage), spec_of(values.shape, dtype, CPU))
