"""Copies with elements added or taken away."""

from __future__ import annotations

import math
from typing import Any, SupportsIndex

from numr import ops
from numr.contract import bool_, int64
from numr.core.apply import apply_view
from numr.core.array import Array, ArrayLike
from numr.core.shapes import ShapeLike, as_shape, broadcasts_to, normalize_axes, normalize_axis
from numr.ops.casting import assign
from numr.ops.conversion import as_operand, asarray
from numr.ops.manipulation.axes import flip, moveaxis, with_leading_axes
from numr.ops.manipulation.joining import join
from numr.ops.manipulation.operands import as_pieces
from numr.ops.views import SLICE, WHOLE, along, broadcast_to, reshape


def append(arr: ArrayLike, values: ArrayLike, axis: SupportsIndex | None = None) -> Array:
    """Return `arr` with `values` after it along `axis`; by default, the elements of both in one line.

    >>> append([1, 2], 3)
    Array([1, 2, 3])
    """
    pieces = as_pieces((arr, values))
    if axis is None:
        return join("append", [x if x.ndim == 1 else reshape(x, -1) for x in pieces], 0)
    return join("append", pieces, axis)


def _along_axis(name: str, arr: ArrayLike, axis: SupportsIndex | None, beside: Any) -> tuple[Array, int]:
    a = as_operand(arr, beside)
    return (reshape(a, -1), 0) if axis is None else (a, normalize_axis(name, axis, a.shape))


def _index_array(name: str, obj: Any, a: Array, axis: int) -> Array:
    """Return a slice, or anything that converts to integers or bools, as an array."""
    if isinstance(obj, slice):
        return ops.arange(*obj.indices(a.shape[axis]), device=a.device)
    index = as_operand(obj, a)
    if index.size and index.dtype.kind not in "biu":
        raise IndexError(f"{name}: positions must be integers or bools, not {index.dtype}")
    return index if index.dtype is bool_ else index.astype(int64, copy=False, saturate=True)


def _checked(name: str, position: int, length: int, last: int) -> int:
    if not -length <= position <= last:
        raise IndexError(f"{name}: position {position} is out of range for an axis of length {length}")
    return position + length if position < 0 else position


def delete(arr: ArrayLike, obj: Any, axis: SupportsIndex | None = None) -> Array:
    """Return a copy without some positions along `axis`: an integer, a slice, integers or a mask.

    With no axis, the elements are first put in one line.

    >>> delete([5, 6, 7, 8], 1), delete([5, 6, 7, 8], [0, -1])
    (Array([5, 7, 8]), Array([6, 7]))
    """
    a, at = _along_axis("delete", arr, axis, obj)
    length = a.shape[at]
    if type(obj) is not int and not isinstance(obj, slice):
        obj = _index_array("delete", obj, a, at)
        if obj.dtype is bool_:
            if obj.shape != (length,):
                raise ValueError(f"delete: a mask of shape {obj.shape} does not fit axis {at} of {a.shape}")
            return a[(*(WHOLE,) * at, ~obj)]
        obj = obj.item() if obj.size == 1 else obj
    if type(obj) is int:
        obj = slice(position := _checked("delete", obj, length, length - 1), position + 1)
    if isinstance(obj, slice) and (run := range(length)[obj]).step == 1:
        kept = slice(run.start), slice(run.start + len(run), None)
        return join("delete", [along(a, at, part) for part in kept], at)
    stays = ops.ones(length, bool_, device=a.device)
    stays[obj] = False
    return a[(*(WHOLE,) * at, stays)]


def insert(arr: ArrayLike, obj: Any, values: ArrayLike, axis: SupportsIndex | None = None) -> Array:
    """Return a copy with `values`, in its dtype, before some positions along `axis`.

    The positions are an integer, a slice, integers or a mask. With no axis, the elements are first put
    in one line.

    >>> insert([5, 6, 7], 1, [0, 0]), insert([5, 6, 7], [0, 3], [1, 2])
    (Array([5, 0, 0, 6, 7]), Array([1, 5, 6, 7, 2]))
    """
    a, at = _along_axis("insert", arr, axis, values)
    new = asarray(values, a.dtype, device=a.device)
    new = with_leading_axes(new, a.ndim)
    if type(obj) is not int:
        index = _index_array("insert", obj, a, at)
        if index.ndim > 1 or (index.dtype is bool_ and index.ndim == 0):
            raise ValueError(f"insert: positions must be an integer or a vector, not of shape {index.shape}")
        index = ops.flatnonzero(index) if index.dtype is bool_ else index
        if index.size != 1:
            return _insert_apart(a, at, index, new)
        if index.ndim == 1:
            return _insert_together(a, at, index.item(), new)
        obj = index.item()
    # Each item along the first axis of the values is one slice to insert.
    return _insert_together(a, at, obj, moveaxis(new, 0, at))


def _slices_to_insert(a: Array, axis: int, count: int, new: Array) -> Array:
    shape = (*a.shape[:axis], count, *a.shape[axis + 1 :])
    if not broadcasts_to(new.shape, shape):
        raise ValueError(f"insert: values of shape {new.shape} do not fill the new space of shape {shape}")
    return new if new.shape == shape else broadcast_to(new, shape)


def _insert_together(a: Array, axis: int, position: int, new: Array) -> Array:
    position = _checked("insert", position, a.shape[axis], a.shape[axis])
    middle = _slices_to_insert(a, axis, new.shape[axis], new)
    return join(
        "insert", (along(a, axis, slice(position)), middle, along(a, axis, slice(position, None))), axis
    )


def _insert_apart(a: Array, axis: int, index: Array, new: Array) -> Array:
    length, count = a.shape[axis], index.size
    new = _slices_to_insert(a, axis, count, new)
    if count == 0:
        return a.copy()
    for extreme in ops.min(index), ops.max(index):
        _checked("insert", int(extreme), length, length)
    places = ops.where(index < 0, index + length, index)
    # Each new slice is pushed along by those that go in before it.
    places[ops.argsort(places, stable=True)] += ops.arange(count, device=a.device)
    is_old = ops.ones(length + count, bool_, device=a.device)
    is_old[places] = False
    result = ops.empty((*a.shape[:axis], length + count, *a.shape[axis + 1 :]), a.dtype, device=a.device)
    result[(*(WHOLE,) * axis, places)] = new
    result[(*(WHOLE,) * axis, is_old)] = a
    return result


def resize(a: ArrayLike, new_shape: ShapeLike) -> Array:
    """Return an array of any shape, filled with the elements of `a` over and over; or with zeros, if none.

    >>> resize([1, 2, 3], (2, 2))
    Array([[1, 2],
           [3, 1]])
    """
    line, shape = reshape(a, -1), as_shape("resize", new_shape)
    if line.size == 0:
        return ops.zeros_like(line, shape=shape)
    result = ops.empty_like(line, shape=math.prod(shape))
    rounds, rest = divmod(result.size, line.size)
    assign(reshape(result[: result.size - rest], (rounds, line.size)), line)
    assign(result[result.size - rest :], line[:rest])
    return reshape(result, shape)


def trim_zeros(filt: ArrayLike, trim: str = "fb", axis: ShapeLike | None = None) -> Array:
    """Return the view without the zeros at the front ("f") and back ("b") of `axis`; by default, of all.

    Unlike NumPy's, it returns an Array for a list too.

    >>> trim_zeros([0, 1, 0, 2, 0])
    Array([1, 0, 2])
    """
    a = as_operand(filt)
    if not isinstance(trim, str) or (ends := trim.lower()) not in ("fb", "bf", "f", "b"):
        raise ValueError(f"trim_zeros: trim must be 'f', 'b' or 'fb', not {trim!r}")
    kept = [WHOLE] * a.ndim
    for at in range(a.ndim) if axis is None else normalize_axes("trim_zeros", axis, a.shape):
        occupied = ops.any(a, axis=tuple(other for other in range(a.ndim) if other != at))
        if not ops.any(occupied).item():
            kept[at] = slice(0)
            continue
        front = int(ops.argmax(occupied)) if "f" in ends else 0
        back = int(ops.argmax(flip(occupied))) if "b" in ends else 0
        kept[at] = slice(front, a.shape[at] - back)
    return apply_view(SLICE, (*kept, ...), a)
