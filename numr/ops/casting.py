"""Copies, casts and assignment."""

from __future__ import annotations

from functools import cache
from typing import Any, TypeAlias

from numpy.exceptions import ComplexWarning

from numr.contract import DType, DTypeLike, as_dtype
from numr.core.apply import apply, apply_into, check_writable
from numr.core.array import Array, ArrayLike, Scalar
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import PASSED_ON
from numr.core.device import Device, DeviceLike
from numr.core.errors import warn
from numr.core.layout import wants_columns
from numr.core.op import Op
from numr.core.shapes import Shape, broadcasts_to
from numr.core.spec import Spec
from numr.ops.conversion import as_operand, asarray
from numr.ops.mapping import PYTHON_SCALARS, from_number
from numr.scalar import Expression, record
from numr.scalar.casts import cast

__all__ = ["ascontiguousarray", "astype", "copy"]


#: The dtype, whether to saturate, and the shape that the source is broadcast to if not its own.
Cast: TypeAlias = tuple[DType, bool, Shape | None]


def _cast_rule(options: Cast, source: Spec) -> Spec:
    dtype, _, shape = options
    if shape is not None and not broadcasts_to(source.shape, shape):
        raise ValueError(f"assignment: a value of shape {source.shape} does not fit the shape {shape}")
    return source.replace(shape, dtype)


def _prepare_cast(backend: Backend, options: Cast, inputs: Specs, outputs: Specs) -> Launch:
    return backend.map(cast_expression(inputs[0].dtype, *options[:2]), inputs, outputs)


@cache
def cast_expression(source: DType, target: DType, saturate: bool = False) -> Expression:
    return record(lambda x: cast(x, target, saturate=saturate), source)


CAST = Op("assignment", _cast_rule, _prepare_cast, derivative=PASSED_ON)


def astype(
    x: ArrayLike,
    dtype: DTypeLike,
    /,
    *,
    copy: bool = True,
    saturate: bool = False,
    device: DeviceLike | None = None,
) -> Array:
    """Return the values in another dtype, row-major; or `x` itself, if it has that dtype and not `copy`.

    A float becomes an integer by truncating and clamping, and NaN becomes 0. Integers wrap, or are
    clamped if `saturate`.

    >>> astype([1.9, -1e9, float("nan")], "int8"), astype([300], "uint8", saturate=True)
    (Array([   1, -128,    0], dtype=int8), Array([255], dtype=uint8))
    """
    x = as_operand(x)
    if device is not None and Device(device) is not x.device:
        moved = asarray(x, dtype, device=device) if not saturate else astype(x, dtype, saturate=True)
        return moved.to_device(device)
    target = as_dtype(dtype, x._spec.default_float)
    if target is x.dtype and not copy:
        return x
    warn_if_imaginary_is_lost("astype", x.dtype, target)
    result = apply(CAST, (target, bool(saturate), None), x)
    return result if isinstance(x, Scalar) else result._thawed()


def copy(a: ArrayLike, order: str = "K", subok: bool = False) -> Array:
    """Return a writable copy. Unlike NumPy's, it is row-major for `order="K"`. `subok` changes nothing.

    >>> copy([1, 2])
    Array([1, 2])
    """
    a = as_operand(a)
    if order != "C" and wants_columns("copy", a, order):
        return copy(a.T).T
    return apply(CAST, (a._spec.dtype, False, None), a)._thawed()


def ascontiguousarray(a: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """Return `a` in row-major order and with at least one axis, copying only if it must.

    >>> ascontiguousarray(asarray([[1, 2], [3, 4]]).T).strides
    (16, 8)
    """
    a = as_operand(a)
    a = a if a.ndim else a.reshape(1)
    return astype(a, a.dtype if dtype is None else dtype, copy=not a.flags.c_contiguous)


def as_stored_value(name: str, value: Any, target: Array) -> Array:
    """Return what is to be written to `target`. Python's numbers are read straight into its dtype."""
    spec = target._spec
    if type(value) in PYTHON_SCALARS:
        return from_number(value, spec.replace(()), Scalar)
    if not isinstance(value, Array):
        value = asarray(value, None if hasattr(value, "__array__") else spec.dtype, device=spec.device)
    if value._spec.dtype is not spec.dtype:
        warn_if_imaginary_is_lost(name, value.dtype, spec.dtype)
    return value


def assign(target: Array, value: ArrayLike) -> None:
    """Write `value`, broadcast and cast, into all of `target`."""
    spec, value = target._spec, as_stored_value("assignment", value, target)
    source = value._spec
    if source is spec and _is_same_view(target, value):  # as at the end of `x[1:] += 1`
        return check_writable("assignment", target)
    extra = len(source.shape) - len(spec.shape)
    if extra > 0 and source.shape[:extra] == (1,) * extra:
        value = value.reshape(source.shape[extra:])
    return apply_into(CAST, (spec.dtype, False, spec.shape), target, value)


def _is_same_view(a: Array, b: Array) -> bool:
    shares = type(a) is Array and type(b) is Array and a._owner is b._owner
    return shares and a._spec.device._backend.overlap(a._storage, b._storage) == "same"


def warn_if_imaginary_is_lost(name: str, source: DType, target: DType) -> None:
    if source.kind == "c" and target.kind not in "bc":
        warn(f"{name}: casting {source} to {target} discards the imaginary part; use real()", ComplexWarning)
