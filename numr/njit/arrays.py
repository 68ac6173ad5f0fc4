"""A `numr.Array` as an argument of compiled code, where it is a NumPy array of the same memory."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from numba.core import cgutils, types
from numba.core.boxing import unbox_array
from numba.core.datamodel import models, register_default
from numba.core.errors import TypingError
from numba.core.imputils import lower_constant
from numba.extending import NativeValue, lower_cast, unbox
from numba.np.numpy_support import from_dtype

from numr.contract import DType, as_dtype, is_narrow_float
from numr.core.array import Array, Scalar
from numr.core.tracing import Traced
from numr.store.loader import immortal


class SharedArray(types.Array):
    """It differs from its base only in how it arrives. Cached functions name this class."""

    def __init__(self, dtype: Any, ndim: int, layout: str, readonly: bool) -> None:
        name = f"{'readonly ' * readonly}numr.Array({dtype}, {ndim}d, {layout})"
        super().__init__(dtype, ndim, layout, readonly, name)

    def copy(self, *arguments: Any, **changes: Any) -> Any:
        """Numba freezes a global array by this call, and must still know what it came from."""
        if not arguments and changes == {"readonly": True}:
            return SharedArray(self.dtype, self.ndim, self.layout, True)
        return super().copy(*arguments, **changes)


register_default(SharedArray)(models.ArrayModel)


@cache
def number_type(dtype: DType) -> Any:
    if is_narrow_float(dtype):
        raise TypingError(f"Numba has no arrays or numbers of {dtype}; convert with astype(float32) first")
    return from_dtype(dtype.storage)


@cache
def _array_type(dtype: str, ndim: int, layout: str, is_writable: bool) -> SharedArray:
    return SharedArray(number_type(as_dtype(dtype)), ndim, layout, not is_writable)


def check_readable(x: Array) -> None:
    if isinstance(x, Traced):
        raise TypingError(
            "@njit code cannot take an array that grad, jvp or a graph is tracing, since its arithmetic "
            "would go unseen; give the function a derivative with numr.custom_vjp"
        )
    if x.device != "cpu":
        raise TypingError(f"@njit code cannot read the device {x.device}; use to_device('cpu') first")


def type_of_array(x: Array, is_global: bool = False) -> Any:
    """A `Scalar` is a number, or an array with no axes where Numba takes only its own numbers."""
    spec = x._spec
    if type(x) is not Array or spec.device.name != "cpu":
        check_readable(x)
        if type(x) is Scalar:
            is_array = spec.dtype.kind == "c" or (is_global and spec.dtype.kind == "b")
            return _array_type(spec.dtype.name, 0, "C", False) if is_array else number_type(spec.dtype)
    flags = x._storage.flags
    layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
    return _array_type(spec.dtype.name, len(spec.shape), layout, flags.writeable)


@unbox(SharedArray)
def _unbox(kind: SharedArray, python: Any, unboxer: Any) -> NativeValue:
    """`__array__` tells the array's owner that writes may now go uncounted, which autograd must know."""
    builder, api = unboxer.builder, unboxer.pyapi
    result = cgutils.alloca_once_value(builder, unboxer.context.get_constant_null(kind))
    failed = cgutils.alloca_once_value(builder, cgutils.true_bit)
    shared = api.call_method(python, "__array__")
    with builder.if_then(cgutils.is_not_null(builder, shared), likely=True):
        native = unbox_array(kind, shared, unboxer)
        api.decref(shared)
        builder.store(native.value, result)
        builder.store(native.is_error, failed)
    return NativeValue(builder.load(result), is_error=builder.load(failed))


@lower_cast(SharedArray, SharedArray)
@lower_cast(SharedArray, types.Array)
@lower_cast(types.Array, SharedArray)
def _cast(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    """Numba's own cast insists that two array types differ in layout or in being writable."""
    return value


@lower_constant(SharedArray)
def _freeze(context: Any, builder: Any, kind: SharedArray, x: Array) -> Any:
    """Numba copies only a small contiguous array. Of any other it keeps the address, but no reference."""
    immortal(values := x.to_numpy())
    return context.make_constant_array(builder, kind, values)


def offer_type(cls: Any, type_of: Callable[[Any], Any]) -> None:
    """Give `cls` the attribute that the dispatcher tries before `typeof`, which takes several times as long.

    What we refuse must lack it, since `@cuda.jit` looks there too, and takes a GPU's array by other means.
    """

    def numba_type(value: Any) -> Any:
        try:
            return type_of(value)
        except TypingError:
            raise AttributeError("_numba_type_") from None

    cls._numba_type_ = property(numba_type)


offer_type(Array, type_of_array)
