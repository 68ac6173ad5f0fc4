"""The arguments that reductions and scans share: axes, `dtype`, `out`, `where` and `initial`."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from numr.contract import DType, DTypeLike, as_dtype, bool_, is_integer, promote
from numr.core.array import Array, ArrayLike
from numr.core.backend import HostArray
from numr.core.errors import raise_if_late
from numr.core.shapes import Shape, as_integers, broadcasts_to, normalize_axes
from numr.core.tracing import Traced
from numr.ops.casting import astype, warn_if_imaginary_is_lost
from numr.ops.conversion import as_operand, asarray
from numr.ops.outputs import dtype_of_out
from numr.scalar import Expression, record
from numr.scalar.casts import cast

Out: TypeAlias = Array | HostArray | None


def as_axes(name: str, axis: Any) -> int | tuple[int, ...] | None:
    """Return the axis or axes in a form that can be a key."""
    if axis is None or type(axis) is int:
        return axis
    if any(isinstance(x, bool | np.bool) for x in (axis if isinstance(axis, Sequence) else (axis,))):
        raise TypeError(f"{name}: an axis must be an integer, not a bool, as in {axis!r}")
    return as_integers(name, axis, "axis")


def one_axis(name: str, axis: Any) -> int | None:
    if axis is None or type(axis) is int:
        return axis
    if not isinstance(axis, bool):
        try:
            return operator.index(axis)
        except TypeError:
            pass
    raise TypeError(f"{name}: the axis must be one integer or None, not {axis!r}")


def reduced_axes(name: str, axis: int | tuple[int, ...] | None, shape: Shape) -> tuple[int, ...]:
    """Return the axes in order. As in NumPy, a 0-d array may be reduced along its one missing axis."""
    if axis is None or (not shape and axis in (0, -1)):
        return tuple(range(len(shape)))
    return tuple(sorted(normalize_axes(name, axis, shape)))


def surely(condition: Array | bool) -> bool:
    """Return whether a bool is known to be true. While a graph is recorded, it may have no value."""
    return not isinstance(condition, Traced) and bool(condition)


def surely_not(condition: Array | bool) -> bool:
    return not isinstance(condition, Traced) and not condition


def count_terms(axes: tuple[int, ...], shape: Shape) -> int:
    return math.prod(shape[axis] for axis in axes)


def total_dtype(name: str, a: Array, dtype: DTypeLike | None, out: Out, usual: DType) -> DType | None:
    """Return the dtype that was asked for, or the one that `out` implies."""
    if dtype is not None:
        wanted = as_dtype(dtype, a._spec.default_float)
        warn_if_imaginary_is_lost(name, a.dtype, wanted)
        return wanted
    if out is None:
        return None
    # An exact total is clamped to an integer of either sign.
    stored = dtype_of_out(name, bool_ if is_integer(usual) else usual, out)
    return stored if is_integer(stored) else promote(usual, stored, default_float=a._spec.default_float)


def as_mask(name: str, where: ArrayLike, a: Array) -> Array:
    if where is None:
        raise TypeError(f"{name}: where must hold bools, not None; leave it out to take every element")
    is_typed = isinstance(where, Array | np.ndarray)
    mask = as_operand(where, a) if is_typed else asarray(where, bool_, device=a.device)
    if mask.dtype is not bool_:
        raise TypeError(f"{name}: where must hold bools, not {mask.dtype}; compare it with 0")
    return fitting(name, "where", mask, a)


def fitting(name: str, what: str, value: Array, a: Array) -> Array:
    if not broadcasts_to(value.shape, a.shape):
        raise ValueError(f"{name}: {what} has the shape {value.shape}, which does not broadcast to {a.shape}")
    return value


def as_initial(name: str, initial: Any, dtype: DType, a: Array) -> Array:
    """Return one number as a 0-d array. A Python integer that does not fit is an OverflowError."""
    if isinstance(initial, Array) and initial.device is a.device:
        value = astype(initial, dtype, copy=False, saturate=True)
    else:
        number = initial.item() if isinstance(initial, np.generic) else initial
        if is_integer(dtype) and isinstance(number, float) and math.isnan(number):
            raise ValueError(f"{name}: initial=nan has no value in {dtype}; convert the array to floats")
        try:
            value = asarray(number, dtype, device=a.device)
        except OverflowError:
            raise_if_late()
            raise OverflowError(f"{name}: initial={initial!r} does not fit {dtype}") from None
    if value.ndim:
        raise ValueError(f"{name}: initial must be one number, not an array of shape {value.shape}")
    return value


@cache
def casts(sources: tuple[DType, ...], targets: tuple[DType, ...]) -> Expression:
    return record(lambda *elements: tuple(map(cast, elements, targets)), *sources)
