"""From Python's and NumPy's values to arrays."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np

from numr.contract import DType, DTypeLike, as_dtype
from numr.core.array import Array, ArrayLike, Owner, Scalar, wrap
from numr.core.backend import HostArray
from numr.core.device import Device, DeviceLike
from numr.core.layout import Flat, may_overlap_itself, wants_columns
from numr.core.shapes import MOST_DIMENSIONS, as_integer
from numr.core.spec import spec_of
from numr.ops.nesting import NATIVE, NUMBERS, SEQUENCES, from_plain_list, from_python

__all__ = ["array", "asanyarray", "asarray", "asfortranarray"]

Order: TypeAlias = Literal["C", "F", "A", "K"] | None

CPU = Device("cpu")

_new = object.__new__


def asarray(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
) -> Array:
    """Return `a` as an Array, sharing the memory of a NumPy array or a buffer where that is possible.

    Byte-swapped and unaligned memory is copied. `copy=True` always copies, and `copy=False` never does.
    A copy is row-major unless `order` asks otherwise. Floats become integers as they do in `astype`.

    >>> source = np.zeros(3)
    >>> shared = asarray(source)
    >>> source[1] = 5
    >>> shared
    Array([0., 5., 0.])
    """
    if order is None and device is None:
        if dtype is None and not copy:
            if type(a) is Array:
                return a
            if type(a) is np.ndarray and (shared := _share_if_plain(a)) is not None:
                return shared
        if type(a) is list or type(a) is tuple:
            if a and copy is not False and (read := from_plain_list(a, dtype)) is not None:
                return read
        elif type(a) in NUMBERS and dtype is None and copy is not False:
            number = np.array(a)
            if like := NATIVE.get(number.dtype):
                return wrap(number, like)
    return _as_asked(a, dtype, order, device, copy)


def _as_asked(
    a: ArrayLike, dtype: DTypeLike | None, order: str | None, device: DeviceLike | None, copy: bool | None
) -> Array:
    order = order.upper() if isinstance(order, str) else order
    target = None if device is None else Device(device)
    if isinstance(a, Array):
        result, is_copy = a, False
    elif type(a) in NUMBERS or isinstance(a, SEQUENCES):
        (result, target), is_copy = from_python(a, dtype, target), True
        if dtype is None and order is None and target is CPU and copy is not False:
            return result
    elif isinstance(a, Flat):
        result, is_copy = a.copy(), True
    elif type(a) is not np.ndarray and hasattr(a, "__cuda_array_interface__"):
        from numr.ops.cuda_arrays import borrowed  # so that the CPU's users never import the backend

        result, is_copy = borrowed(a, a.__cuda_array_interface__), False
    else:
        result, is_copy = _from_buffer(a, dtype)
    spec = result._spec
    target = target or spec.device
    wanted = spec.dtype if dtype is None else as_dtype(dtype, target._backend.default_float)
    by_columns = order is not None and wants_columns("asarray", result, order) and result.ndim > 1
    rows = result.T if by_columns else result
    is_ordered = order not in ("C", "F") or rows.flags.c_contiguous
    is_ready = is_ordered and wanted is spec.dtype and target is spec.device
    if copy is False and (is_copy or not is_ready):
        raise ValueError("asarray: copy=False, but this input cannot be used without a copy; pass copy=None")
    if not is_ready or (copy and not is_copy):
        rows = _converted(rows, wanted, target)
        result = rows.T if by_columns else rows
    return result.copy() if isinstance(result, Scalar) and copy is not False else result


def array(
    object: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    order: Order = "K",
    subok: bool = False,
    ndmin: SupportsIndex = 0,
    device: DeviceLike | None = None,
) -> Array:
    """Return a new Array with the values of `object`, as `asarray` does, and with at least `ndmin` axes.

    Array has no subclasses to keep, so `subok` makes no difference.

    >>> array([1, 2], dtype="float32", ndmin=2)
    Array([[1., 2.]], dtype=float32)
    """
    result = asarray(object, dtype, None if order == "K" else order, device=device, copy=copy)
    if type(ndmin) is int and ndmin == 0:
        return result
    least = as_integer("array", "ndmin", ndmin)
    if least > MOST_DIMENSIONS:
        raise ValueError(f"array: ndmin is {least}, but an array has at most {MOST_DIMENSIONS} dimensions")
    return result[(None,) * (least - result.ndim)] if least > result.ndim else result


def asanyarray(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
) -> Array:
    """Return what `asarray` does: Array has no subclasses to keep, and a masked array is refused.

    >>> asanyarray([1, 2])
    Array([1, 2])
    """
    return asarray(a, dtype, order, device=device, copy=copy)


def asfortranarray(a: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """Return `a` in column-major order and with at least one axis, copying only if it must.

    >>> asfortranarray([[1, 2, 3], [4, 5, 6]]).strides
    (8, 16)
    """
    return array(a, dtype, copy=None, order="F", ndmin=1)


def as_operand(value: ArrayLike, beside: object = None) -> Array:
    """Return an argument as an Array. Host values go to the device of `beside`, if that is an Array."""
    if isinstance(value, Array):
        return value
    if isinstance(beside, Array) and beside._spec.device is not CPU:
        return asarray(value, device=beside._spec.device)
    if type(value) is np.ndarray and (shared := _share_if_plain(value)) is not None:
        return shared
    return asarray(value)


def _as_value_of(value: ArrayLike, dtype: DType) -> Array:
    converted = asarray(value, dtype)
    return converted if converted.ndim else converted[()]


DType.convert = _as_value_of


def _converted(x: Array, dtype: DType, device: Device) -> Array:
    """Return a row-major copy. The cast runs on the first device that has both dtypes."""
    if device is x.device or (dtype is not x.dtype and dtype in x.device._backend.dtypes):
        return x.astype(dtype).to_device(device)
    moved = x.to_device(device)
    return moved.astype(dtype, copy=not moved.flags.c_contiguous)


def _share_if_plain(values: HostArray) -> Array | None:
    """The commonest conversion, written out: contiguous memory, in a dtype that NumPy has too."""
    like, flags = NATIVE.get(values.dtype), values.flags
    if like is None or not (flags.forc and flags.aligned):
        return None
    result = _new(Array)
    result._storage, result._spec = values.view(), like.kin.get(values.shape) or like.replace(values.shape)
    owner = result._owner = Owner()
    owner.is_exposed = True
    return result


def _from_buffer(source: Any, dtype: DTypeLike | None) -> tuple[Array, bool]:
    """Return the array of whatever NumPy can read, and whether it had to be a copy."""
    is_numpys = isinstance(source, np.ndarray)
    # Looking at `np.ma` imports it, which plain arrays need not wait for.
    if is_numpys and type(source) is not np.ndarray and isinstance(source, np.ma.MaskedArray):
        raise TypeError("asarray: a masked array would lose its mask; pass its filled() form")
    values = np.asarray(source)
    if values.dtype.kind in "OU" and not is_numpys:
        return _from_objects(source, values, dtype), True
    found, flags = _dtype_held(values), values.flags
    # Kernels count strides in elements.
    if not (values.dtype.isnative and flags.aligned) or math.gcd(*values.strides) % found.itemsize:
        return _share(np.array(values, values.dtype.newbyteorder("="), order="C"), found), True
    result = _share(values, found)
    if not flags.forc and may_overlap_itself(values.shape, values.strides, values.itemsize):
        result._storage.flags.writeable = False  # what it would hold depends on the order of the writes
    result._owned().is_exposed = True
    return result, isinstance(source, np.generic)


def _dtype_held(values: HostArray) -> DType:
    try:
        return as_dtype(values.dtype)
    except TypeError:
        raise TypeError(
            f"asarray: numr has no dtype {values.dtype}; "
            "if the values stand for numbers, convert them with NumPy's astype() first"
        ) from None


def _from_objects(source: Any, values: HostArray, dtype: DTypeLike | None) -> Array:
    """A table of mixed columns, a fraction or text is read only into a dtype that the caller names."""
    if isinstance(source, str) or hasattr(source, "__array__") or hasattr(source, "__float__"):
        if dtype is not None:
            items = from_python(values.ravel().tolist(), dtype, None)[0]
            return items.reshape((*values.shape, *items.shape[1:]))
        remedy = "if its values stand for numbers, pass dtype=float"
    elif hasattr(source, "toarray"):
        remedy = "pass its toarray()"
    else:
        remedy = "pass list() of it" if isinstance(source, Iterable) else "pass numbers, or sequences of them"
    raise TypeError(
        f"asarray: a {type(source).__name__} gives the dtype {values.dtype}, which numr lacks; {remedy}"
    )


def _share(values: HostArray, dtype: DType) -> Array:
    # A view of our own: NumPy lets the holder of `values` change its shape and dtype in place.
    return wrap(values.view(dtype.storage), spec_of(values.shape, dtype, CPU))
