"""New arrays that hold one value, or none yet.

All are row-major, or column-major for `order="F"`. numr has no subclasses, so `subok` changes nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numr.contract import DTypeLike, as_dtype
from numr.core.array import Array, ArrayLike, wrap
from numr.core.device import Device, DeviceLike
from numr.core.shapes import Shape, ShapeLike, as_shape, broadcasts_to
from numr.core.spec import Spec, spec_of
from numr.ops.conversion import CPU, as_operand, asarray
from numr.ops.manipulation.axes import with_leading_axes
from numr.ops.manipulation.operands import spread
from numr.ops.mapping import PYTHON_SCALARS, from_number
from numr.ops.views import check_order, integers, remembered, transpose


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
    spec = new_spec("empty", integers("empty", shape, "the shape"), dtype, device)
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
    spec = new_spec("zeros", integers("zeros", shape, "the shape"), dtype, device)
    if order != "C" and _is_column_major("zeros", order):
        return transpose(zeros(spec.shape[::-1], dtype, device=device))
    return wrap(spec.device._backend.zeros(spec), spec)


def ones(
    shape: ShapeLike, dtype: DTypeLike | None = None, order: str = "C", *, device: DeviceLike | None = None
) -> Array:
    """Return an array of ones.

    >>> ones(2, dtype="int8")
    Array([1, 1], dtype=int8)
    """
    spec = new_spec("ones", integers("ones", shape, "the shape"), dtype, device)
    return _filled("ones", spec.shape, one_like(spec), order)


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
    lengths = integers("full", shape, "the shape")
    if type(fill_value) is float or (dtype is not None and type(fill_value) in PYTHON_SCALARS):
        return _filled("full", lengths, from_number(fill_value, new_spec("full", (), dtype, device)), order)
    value = asarray(fill_value, dtype, device=device)
    if not broadcasts_to(value.shape, lengths):
        raise ValueError(f"full: a value of shape {value.shape} does not fill the shape {lengths}")
    return _filled("full", lengths, value, order)


def _filled(name: str, shape: Shape, value: Array, order: str) -> Array:
    if order != "C" and _is_column_major(name, order):
        return transpose(spread(name, transpose(with_leading_axes(value, len(shape))), shape[::-1]))
    return spread(name, value, shape)


def _like(
    name: str, a: ArrayLike, dtype: Any, order: str, shape: ShapeLike | None, device: DeviceLike | None
) -> tuple[ShapeLike, DTypeLike, str, DeviceLike]:
    """Return the shape, dtype, order and device that the `_like` function `name` is asked for."""
    spec = as_operand(a)._spec
    if order != "K":
        check_order(name, order, "CFAK")
    return (
        spec.shape if shape is None else shape,
        spec.dtype if dtype is None else dtype,
        "F" if order == "F" else "C",
        spec.device if device is None else device,
    )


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
    shape, dtype, order, device = _like("empty_like", prototype, dtype, order, shape, device)
    return empty(shape, dtype, order, device=device)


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
    shape, dtype, order, device = _like("zeros_like", a, dtype, order, shape, device)
    return zeros(shape, dtype, order, device=device)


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
    shape, dtype, order, device = _like("ones_like", a, dtype, order, shape, device)
    return ones(shape, dtype, order, device=device)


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
    shape, dtype, order, device = _like("full_like", a, dtype, order, shape, device)
    return full(shape, fill_value, dtype, order, device=device)
