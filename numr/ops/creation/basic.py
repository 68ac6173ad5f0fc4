"""New arrays."""

from __future__ import annotations

import math
import operator
from typing import Any, SupportsIndex

from numr.contract import DTypeLike, as_dtype, inexact_dtype, int64, integer_range, is_integer, promote
from numr.core.array import Array, ArrayLike, wrap
from numr.core.device import Device, DeviceLike
from numr.core.shapes import ShapeLike, as_shape
from numr.core.spec import Spec, spec_of
from numr.ops.conversion import CPU, as_operand, asarray


def empty(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None) -> Array:
    """Return an array whose elements are not set.

    >>> empty((2, 3)).shape
    (2, 3)
    """
    spec = _new_spec("empty", shape, dtype, device)
    return wrap(spec.device._backend.allocator(spec)(), spec)


def _new_spec(name: str, shape: ShapeLike, dtype: DTypeLike | None, device: DeviceLike | None) -> Spec:
    device = CPU if device is None else Device(device)
    dtype = as_dtype(float if dtype is None else dtype, device._backend.default_float)
    return spec_of(as_shape(name, shape), dtype, device)


def full(
    shape: ShapeLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """Return an array filled with `fill_value`, and by default of its dtype.

    >>> full(3, 7)
    Array([7, 7, 7])
    """
    value = asarray(fill_value, dtype, device=device)
    result = empty(as_shape("full", shape), value.dtype, device=value.device)
    result[...] = value
    return result


def zeros(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None) -> Array:
    """Return an array of zeros.

    >>> zeros(2)
    Array([0., 0.])
    """
    spec = _new_spec("zeros", shape, dtype, device)
    return wrap(spec.device._backend.zeros(spec), spec)


def ones(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None) -> Array:
    """Return an array of ones.

    >>> ones(2, dtype="int8")
    Array([1, 1], dtype=int8)
    """
    return full(as_shape("ones", shape), 1, float if dtype is None else dtype, device=device)


def empty_like(a: ArrayLike, /, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None) -> Array:
    """Return an unset row-major array with the shape of `a`, and by default its dtype and device.

    >>> empty_like([[1, 2]]).shape
    (1, 2)
    """
    a = as_operand(a)
    return empty(a.shape, a.dtype if dtype is None else dtype, device=device or a.device)


def full_like(
    a: ArrayLike, fill_value: ArrayLike, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None
) -> Array:
    """As `empty_like`, filled with `fill_value`.

    >>> full_like([1.5, 2.5], 7)
    Array([7., 7.])
    """
    a = as_operand(a)
    return full(a.shape, fill_value, a.dtype if dtype is None else dtype, device=device or a.device)


def zeros_like(a: ArrayLike, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None) -> Array:
    """As `empty_like`, filled with zeros.

    >>> zeros_like([1, 2])
    Array([0, 0])
    """
    a = as_operand(a)
    return zeros(a.shape, a.dtype if dtype is None else dtype, device=device or a.device)


def ones_like(a: ArrayLike, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None) -> Array:
    """As `empty_like`, filled with ones.

    >>> ones_like([1, 2])
    Array([1, 1])
    """
    return full_like(a, 1, dtype, device=device)


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """Return an `N` by `M` matrix with ones on its diagonal number `k`.

    >>> eye(2, 3, k=1)
    Array([[0., 1., 0.],
           [0., 0., 1.]])
    """
    result, k = zeros((N, N if M is None else M), dtype, device=device), operator.index(k)
    (rows, columns), row, column = result.shape, max(-k, 0), max(k, 0)
    if (length := min(rows - row, columns - column)) > 0:
        result.reshape(-1)[row * columns + column :: columns + 1][:length] = 1
    return result


def arange(
    start: Any,
    stop: Any = None,
    step: Any = 1,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """Return `start`, `start + step` and so on, short of `stop`; with one argument, from 0.

    Each value is computed in the arguments' own kind and then converted to `dtype`.

    >>> arange(3), arange(1, 2, 0.25)
    (Array([0, 1, 2]), Array([1.  , 1.25, 1.5 , 1.75]))
    """
    start, stop, step = (
        _real("arange", x) for x in ((0, start, step) if stop is None else (start, stop, step))
    )
    if step == 0:
        raise ValueError("arange: the step must not be zero")
    if all(isinstance(x, int) for x in (start, stop, step)):
        count = max(-((start - stop) // step), 0)
        least, greatest = integer_range(int64)
        if not all(least <= x <= greatest for x in (start, step, start + max(count - 1, 0) * step)):
            raise OverflowError(f"arange: the values from {start} to {stop} do not fit int64")
    else:
        start, steps = float(start), (stop - start) / step
        if not math.isfinite(steps):
            raise ValueError(f"arange: there is no finite number of steps of {step} from {start} to {stop}")
        count = max(math.ceil(steps), 0)
    values = _count_up(count, device)
    if isinstance(start, float) or (start, step) != (0, 1):
        values = values * type(start)(step) + start
    return values if dtype is None else values.astype(dtype, copy=False)


def linspace(
    start: Any,
    stop: Any,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """Return `num` evenly spaced values from the real number `start` to `stop`.

    >>> linspace(0, 1, 5)
    Array([0.  , 0.25, 0.5 , 0.75, 1.  ])
    """
    first, last, count = float(_real("linspace", start)), float(_real("linspace", stop)), operator.index(num)
    if count < 0:
        raise ValueError(f"linspace: the number of values must not be negative, but is {count}")
    intervals = count - 1 if endpoint else count
    values = _count_up(count, device) * ((last - first) / max(intervals, 1)) + first
    if endpoint and count > 1:
        values[-1] = last
    if dtype is None:
        typed = (asarray(x).dtype if hasattr(x, "dtype") else float for x in (start, stop))
        dtype = inexact_dtype(promote(*typed, default_float=values.dtype), values.dtype)
    return (values // 1 if is_integer(as_dtype(dtype)) else values).astype(dtype, copy=False)


def _real(name: str, value: Any) -> Any:
    number = value.item() if getattr(value, "ndim", None) == 0 else value
    if not isinstance(number, int | float):
        raise TypeError(f"{name}: the bounds and the step must be real numbers, not {value!r}")
    return int(number) if isinstance(number, int) else number


def _count_up(count: int, device: DeviceLike | None) -> Array:
    """Return 0, 1, 2, ... as a table of sums of two shorter counts, which any device can add."""
    if count <= 256:
        return asarray(range(count), int64, device=device)
    result = empty(count, int64, device=device)
    width = math.isqrt(count)
    rows, columns = count // width, _count_up(width, device)
    table = result[: rows * width].reshape(rows, width)
    table[...] = columns
    table += (_count_up(rows, device) * width)[:, None]
    result[rows * width :] = columns[: count % width] + rows * width
    return result
