"""Views with strides of their own: diagonals and sliding windows."""

from __future__ import annotations

from typing import Any, SupportsIndex

from numr.core.apply import apply_view
from numr.core.array import Array, ArrayLike
from numr.core.backend import Backend
from numr.core.derivative import Call, Gradient, Update, derivative, reads_nothing
from numr.core.late import ops
from numr.core.op import View
from numr.core.shapes import (
    Shape,
    ShapeLike,
    as_integer,
    as_integers,
    as_shape,
    normalize_axes,
    normalize_axis,
)
from numr.ops.conversion import as_operand
from numr.ops.gradients import zeros_beside
from numr.ops.views import along, remembered, transpose


def _take_diagonal(backend: Backend, storage: Any, options: tuple[int, bool]) -> Any:
    offset, writable = options
    corner = storage[..., max(-offset, 0) :, max(offset, 0) :] if offset else storage
    (*batch, rows, columns), (*outer, down, across) = corner.shape, storage.strides
    writable = writable and backend.is_writable(storage)
    return backend.restride(corner, (*batch, min(rows, columns)), (*outer, down + across), writable)


@derivative(reads_nothing)
def _diagonal_derivative(g: Array, call: Call) -> list[Gradient]:
    def add_into(total: Array, values: Array) -> None:
        part = apply_view(DIAGONAL, (call.options[0], True), total)
        part += values

    return [Update(add_into, g)]


#: Of the last two axes. The options are the offset, and whether the view may be written.
DIAGONAL = View("diagonal", _take_diagonal, derivative=_diagonal_derivative)


def diagonal_of(name: str, a: Array, offset: Any, axis1: Any, axis2: Any, writable: bool = False) -> Array:
    order = _plane_last(name, a._spec.shape, as_integers(name, (axis1, axis2), "each axis"))
    options = as_integer(name, "the offset", offset), writable
    return apply_view(DIAGONAL, options, a if order is None else transpose(a, order))


@remembered
def _plane_last(name: str, shape: Shape, axes: tuple[int, ...]) -> tuple[int, ...] | None:
    """Return the order of axes that ends with these two, or None if they are the last already."""
    if len(shape) < 2:
        raise ValueError(f"{name}: needs at least two axes, but the shape is {shape}")
    plane = normalize_axes(name, axes, shape)
    order = (*(axis for axis in range(len(shape)) if axis not in plane), *plane)
    return None if order == tuple(range(len(shape))) else order


def diagonal(
    a: ArrayLike, offset: SupportsIndex = 0, axis1: SupportsIndex = 0, axis2: SupportsIndex = 1
) -> Array:
    """Return the read-only view of a diagonal of two axes, as the last axis. A positive offset is above.

    >>> diagonal([[1, 2, 3], [4, 5, 6]], 1)
    Array([2, 6])
    """
    return diagonal_of("diagonal", as_operand(a), offset, axis1, axis2)


def _take_windows(backend: Backend, storage: Any, options: tuple[Shape, tuple[int, ...]]) -> Any:
    shape, axes = options
    return backend.restride(storage, shape, (*storage.strides, *(storage.strides[at] for at in axes)), False)


@derivative(reads_nothing)
def _windows_derivative(g: Array, call: Call) -> list[Gradient]:
    for axis in reversed(call.options[1]):
        g = _overlapped(g, axis)
    return [g]


def _overlapped(windows: Array, axis: int) -> Array:
    """Return the sum of the windows of the last axis, each laid along `axis` from its own position."""
    rows = ops.moveaxis(windows, axis, -1)
    # Position and offset count alike, and the shorter of them makes the less padding.
    rows = rows if rows.shape[-2] <= rows.shape[-1] else rows.mT
    *batch, count, width = rows.shape
    length = count + width - 1
    if not rows.size:
        return zeros_beside(rows._spec.replace((*batch[:axis], length, *batch[axis:])))
    # Read with one element fewer to a row, each row of a padded matrix starts one place later.
    padded = ops.concatenate([rows, zeros_beside(rows._spec.replace((*batch, count, count)))], -1)
    sheared = along(padded.reshape(*batch, -1), len(batch), slice(count * length))
    return ops.moveaxis(ops.sum(sheared.reshape(*batch, count, length), -2), -1, axis)


#: The options are the view's shape, and the source's axis that each of its new axes runs along.
WINDOWS = View("sliding_window_view", _take_windows, derivative=_windows_derivative)


def sliding_window_view(
    x: ArrayLike, window_shape: ShapeLike, axis: ShapeLike | None = None, *, writeable: bool = False
) -> Array:
    """Return the view of every window of that shape. The windows' own axes come last.

    It is always read-only, since its elements overlap.

    >>> sliding_window_view([1, 2, 3, 4], 3)
    Array([[1, 2, 3],
           [2, 3, 4]])
    """
    name, x = "sliding_window_view", as_operand(x)
    refuse_writeable(name, writeable)
    window = as_shape(name, window_shape)
    named = range(x.ndim) if axis is None else as_integers(name, axis, "axis")
    axes, positions = tuple(normalize_axis(name, at, x.shape) for at in named), list(x.shape)
    if len(window) != len(axes):
        raise ValueError(f"{name}: the window {window} needs one length for each of the axes {axes}")
    for at, length in zip(axes, window, strict=True):
        if length > positions[at]:
            raise ValueError(f"{name}: the window {window} is larger than the array of shape {x.shape}")
        positions[at] -= length - 1
    return apply_view(WINDOWS, (as_shape(name, (*positions, *window)), axes), x)


def refuse_writeable(name: str, writeable: bool) -> None:
    if writeable:
        raise ValueError(f"{name}: a view whose elements may overlap cannot be writeable; write to a copy()")
