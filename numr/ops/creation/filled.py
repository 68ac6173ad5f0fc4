"""New arrays that hold one value, or none yet.

All are row-major, or column-major for `order="F"`. numr has no subclasses, so `subok` changes nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numr.contract import DTypeLike, as_dtype
from numr.core.array import Array, ArrayLike, wrap
from numr.core.device import Device, DeviceLike
from numr.core.shapes import Shape, ShapeLike, as_integers, as_shape, broadcasts_to
from numr.core.spec import Spec, spec_of
from numr.core.tracing import plain_spec
from numr.ops.conversion import CPU, as_operand, asarray
from numr.ops.manipulation.axes import with_leading_axes
from numr.ops.manipulation.operands import spread
from numr.ops.mapping import PYTHON_SCALARS, from_number
from numr.ops.views import check_order, remembered, transpose


@remembered
def new_spec(name: str, shape: Shape, dtype: DTypeLike | None, device: DeviceLike | None) -> Spec:
    """Return the spec that a function's arguments ask for: by default, of floats on the CPU."""
    device = CPU if device is None else Device(device)
    dtype = as_dtype(float if dtype is None else dtype, device._backend.default_float)
    return spec_of(as_shape(name, shape), dtype, device)


@remembered
def one_like(spec: Spec) -> Array:
    """Return the 0-d one of this dtype and device. It is shared, so it must not be written."""
    return from_number(1, spec.replace(()))


@remembered
def _allocator(spec: Spec) -> Callable[[], Any]:
    return spec.device._backend.allocator(spec)


def _is_column_major(name: str, order: str) -> bool:
    check_order(name, order, "CF")
    return order == "F"


def empty(
    shape: ShapeLike, dtype: DTypeLike | None = None, order: str = "C", *, device: DeviceLike | None = None
) -> Array:
    """Return an array whose elements are not set.

    >>> empty((2, 3)).shape
    (2, 3)
    """
    spec = new_spec("empty", as_integers("empty", shape, "the shape"), dtype, device)
    if order != "C" and _is_column_major("empty", order):
        return transpose(empty(spec.shape[::-1], dtype, device=device))
    return wrap(_allocator(spec)(), spec)


def zeros(
    shape: ShapeLike, dtype: DTypeLike | None = None, order: str = "C", *, device: DeviceLike | None = None
) -> Array:
    """Return an array of zeros.

    >>> zeros(2)
    Array([0., 0.])
    """
    spec = new_spec("zeros", as_integers("zeros", shape, "the shape"), dtype, device)
    if order != "C" and _is_column_major("zeros", order):
        return transpose(zeros_of(_reversed(spec)))
    return zeros_of(spec)


def zeros_of(spec: Spec) -> Array:
    return wrap(spec.device._backend.zeros(spec), spec)


def ones(
    shape: ShapeLike, dtype: DTypeLike | None = None, order: str = "C", *, device: DeviceLike | None = None
) -> Array:
    """Return an array of ones.

    >>> ones(2, dtype="int8")
    Array([1, 1], dtype=int8)
    """
    spec = new_spec("ones", as_integers("ones", shape, "the shape"), dtype, device)
    return _filled("ones", spec, one_like(spec), order)


def full(
    shape: ShapeLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: DeviceLike | None = None,
) -> Array:
    """Return an array filled with `fill_value`, which broadcasts, and by default of its dtype.

    >>> full(3, 7)
    Array([7, 7, 7])
    """
    lengths = as_integers("full", shape, "the shape")
    if type(fill_value) is float or (dtype is not None and type(fill_value) in PYTHON_SCALARS):
        spec = new_spec("full", lengths, dtype, device)
        return _filled("full", spec, from_number(fill_value, spec.replace(())), order)
    value = asarray(fill_value, dtype, device=device)
    if not broadcasts_to(value.shape, lengths):
        raise ValueError(f"full: a value of shape {value.shape} does not fill the shape {lengths}")
    return _filled("full", value._spec.replace(as_shape("full", lengths)), value, order)


def _filled(name: str, spec: Spec, value: Array, order: str) -> Array:
    if order != "C" and _is_column_major(name, order):
        return transpose(spread(transpose(with_leading_axes(value, spec.ndim)), _reversed(spec)))
    return spread(value, spec)


def _reversed(spec: Spec) -> Spec:
    return spec.replace(spec.shape[::-1])


def _like(name: str, a: ArrayLike, dtype: Any, order: str, shape: Any, device: Any) -> tuple[Spec, str]:
    """Return the spec and the order that the `_like` function `name` is asked for."""
    spec = plain_spec(as_operand(a)._spec)
    if not (dtype is None and shape is None and device is None):
        lengths = spec.shape if shape is None else as_integers(name, shape, "the shape")
        spec = new_spec(name, lengths, spec.dtype if dtype is None else dtype, device or spec.device)
    if order != "K":
        check_order(name, order, "CFAK")
    return spec, "F" if order == "F" else "C"


def empty_like(
    prototype: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """Return an unset array that has, by default, the shape, dtype and device of `prototype`.

    Unlike NumPy's, it is row-major unless `order` is "F".

    >>> empty_like([[1, 2]]).shape
    (1, 2)
    """
    spec, order = _like("empty_like", prototype, dtype, order, shape, device)
    return (
        wrap(_allocator(spec)(), spec)
        if order == "C"
        else empty(spec.shape, spec.dtype, order, device=spec.device)
    )


def zeros_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """As `empty_like`, filled with zeros.

    >>> zeros_like([1, 2])
    Array([0, 0])
    """
    spec, order = _like("zeros_like", a, dtype, order, shape, device)
    return zeros_of(spec) if order == "C" else transpose(zeros_of(_reversed(spec)))


def ones_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """As `empty_like`, filled with ones.

    >>> ones_like([1, 2])
    Array([1, 1])
    """
    spec, order = _like("ones_like", a, dtype, order, shape, device)
    return _filled("ones_like", spec, one_like(spec), order)


def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """As `empty_like`, filled with `fill_value`.

    >>> full_like([1.5, 2.5], 7)
    Array([7., 7.])
    """
    spec, order = _like("full_like", a, dtype, order, shape, device)
    return full(spec.shape, fill_value, spec.dtype, order, device=spec.device)
