"""The standard's creation functions."""

from __future__ import annotations

from typing import Any, Literal

from numr import ops
from numr.contract import DType
from numr.core.array import Array
from numr.core.device import DeviceLike
from numr.core.shapes import Shape


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """Return the values from `start` up to, but without, `stop`; or from 0 to `start`.

    >>> arange(5, step=2)
    Array([0, 2, 4])
    """
    start, stop = (0, start) if stop is None else (start, stop)
    return ops.arange(start, stop, step, dtype=dtype, device=device)


def asarray(
    obj: Any, /, *, dtype: DType | None = None, device: DeviceLike | None = None, copy: bool | None = None
) -> Array:
    """Return `obj` as an Array, sharing its memory where that is possible."""
    return ops.asarray(obj, dtype=dtype, device=device, copy=copy)


def empty(shape: int | Shape, *, dtype: DType | None = None, device: DeviceLike | None = None) -> Array:
    """Return an array of unset values, of the default float unless `dtype` is given."""
    return ops.empty(shape, dtype=dtype, device=device)


def empty_like(x: Array, /, *, dtype: DType | None = None, device: DeviceLike | None = None) -> Array:
    """Return an array of unset values, with the shape, dtype and device of `x`."""
    return ops.empty_like(x, dtype=dtype, device=device)


def ones(shape: int | Shape, *, dtype: DType | None = None, device: DeviceLike | None = None) -> Array:
    """Return an array of ones, of the default float unless `dtype` is given."""
    return ops.ones(shape, dtype=dtype, device=device)


def ones_like(x: Array, /, *, dtype: DType | None = None, device: DeviceLike | None = None) -> Array:
    """Return an array of ones, with the shape, dtype and device of `x`."""
    return ops.ones_like(x, dtype=dtype, device=device)


def zeros(shape: int | Shape, *, dtype: DType | None = None, device: DeviceLike | None = None) -> Array:
    """Return an array of zeros, of the default float unless `dtype` is given."""
    return ops.zeros(shape, dtype=dtype, device=device)


def zeros_like(x: Array, /, *, dtype: DType | None = None, device: DeviceLike | None = None) -> Array:
    """Return an array of zeros, with the shape, dtype and device of `x`."""
    return ops.zeros_like(x, dtype=dtype, device=device)


def full(
    shape: int | Shape, fill_value: complex, *, dtype: DType | None = None, device: DeviceLike | None = None
) -> Array:
    """Return an array that holds `fill_value` everywhere."""
    return ops.full(shape, fill_value, dtype=dtype, device=device)


def full_like(
    x: Array, /, fill_value: complex, *, dtype: DType | None = None, device: DeviceLike | None = None
) -> Array:
    """Return an array of `fill_value`, with the shape, dtype and device of `x`."""
    return ops.full_like(x, fill_value, dtype=dtype, device=device)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """Return a matrix with ones on the diagonal that is `k` above the main one."""
    return ops.eye(n_rows, n_cols, k, dtype=dtype, device=device)


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
    endpoint: bool = True,
) -> Array:
    """Return `num` evenly spaced values from `start` to `stop`."""
    return ops.linspace(start, stop, num, endpoint=endpoint, dtype=dtype, device=device)


def meshgrid(*arrays: Array, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    """Return the coordinates of each point of the grid that the vectors span."""
    return tuple(ops.meshgrid(*arrays, indexing=indexing))


def tril(x: Array, /, *, k: int = 0) -> Array:
    """Return the matrices with zeros above diagonal `k`."""
    return ops.tril(x, k)


def triu(x: Array, /, *, k: int = 0) -> Array:
    """Return the matrices with zeros below diagonal `k`."""
    return ops.triu(x, k)
