"""Operations that rearrange an array without copying it.

Analysis code calls these in loops, so what depends only on shapes is worked out once and kept.
"""

from __future__ import annotations

import math
from functools import cache, lru_cache
from typing import SupportsIndex

from numr import ops
from numr.contract import DType, DTypeLike, as_dtype, real_dtype
from numr.core.apply import apply_view
from numr.core.array import Array, ArrayLike, Scalar
from numr.core.derivative import (
    PASSED_ON,
    Call,
    Derivative,
    Gradient,
    Update,
    derivative,
    no_derivative,
    reads_nothing,
)
from numr.core.layout import is_row_major, wants_columns
from numr.core.op import View
from numr.core.shapes import (
    Shape,
    ShapeLike,
    as_integers,
    as_shape,
    broadcast_together,
    broadcasts_to,
    normalize_axes,
    normalize_axis,
)
from numr.core.spec import Spec, check_supported
from numr.ops.conversion import as_operand

__all__ = [
    "broadcast_shapes",
    "broadcast_to",
    "expand_dims",
    "matrix_transpose",
    "permute_dims",
    "ravel",
    "reshape",
    "squeeze",
    "swapaxes",
    "transpose",
]


@derivative(reads_nothing)
def PLACED_BACK(g: Array, call: Call) -> list[Gradient]:
    """Of any view that takes no element twice."""

    def add_into(total: Array, values: Array) -> None:
        part = apply_view(call.op, call.options, total)
        part += values

    return [Update(add_into, g)]


@derivative(reads_nothing)
def GATHERED_BACK(g: Array, call: Call) -> list[Gradient]:
    """Of any view that keeps the dtype."""
    (source,) = call.inputs
    numbered = ops.arange(source.size, device=source.device).reshape(source.shape)
    positions = apply_view(call.op, call.options, numbered)
    return [Update(lambda total, values: ops.add.at(total.reshape(-1), positions, values), g)]


def _inverse(axes: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(map(axes.index, range(len(axes))))


RESHAPE = View(
    "reshape",
    lambda _, storage, shape: storage.reshape(shape, copy=False),
    derivative=Derivative(lambda g, call: [reshape(g, call.inputs[0].shape)], reads_nothing),
)
TRANSPOSE = View(
    "transpose",
    lambda _, storage, axes: storage.transpose(axes),
    derivative=Derivative(lambda g, call: [transpose(g, _inverse(call.options))], reads_nothing),
)
BROADCAST = View(
    "broadcast_to", lambda backend, storage, shape: backend.broadcast(storage, shape), derivative=PASSED_ON
)
SLICE = View("index", lambda _, storage, index: storage[index], derivative=PLACED_BACK)

WHOLE = slice(None)

#: For functions of specs and of what `as_integers` returns: as keys, 2.0 and 2 would be one.
remembered = lru_cache(maxsize=1024)
_new = object.__new__


def check_order(name: str, order: object, allowed: str) -> None:
    if order is not None and order not in tuple(allowed):
        raise ValueError(f"{name}: order must be one of {', '.join(map(repr, allowed))}, not {order!r}")


def along(a: Array, axis: int, index: slice | int | None) -> Array:
    """Return the view that a checked index takes of one axis, which is counted from the front."""
    return apply_view(SLICE, (*(WHOLE,) * axis, index, ...), a)


def reshape(a: ArrayLike, /, shape: ShapeLike, order: str = "C", *, copy: bool | None = None) -> Array:
    """Return the elements in another shape: as a view, if the strides allow.

    One length may be -1. With `order="F"` the first axis runs fastest, in both shapes. `copy=True` always
    copies, and `copy=False` raises rather than copy.

    >>> reshape([1, 2, 3, 4], (2, -1))
    Array([[1, 2],
           [3, 4]])
    """
    if type(a) is not Array:
        a = as_operand(a)
    target = _completed(a._spec, as_integers("reshape", shape, "the shape"))
    if order != "C":
        check_order("reshape", order, "CFA")
        if wants_columns("reshape", a, order):
            return transpose(reshape(transpose(a), target.shape[::-1], copy=copy))
    if not copy:
        try:
            return _reshaped(a, target)
        except ValueError:
            if copy is not None:
                raise ValueError(
                    f"reshape: copy=False, but shape {a.shape} with strides {a.strides} has no view "
                    f"of shape {target.shape}"
                ) from None
    return _reshaped(a.copy(), target)


@remembered
def _completed(source: Spec, lengths: tuple[int, ...]) -> Spec:
    size, complete = source.size, lengths
    if lengths.count(-1) == 1 and (known := -math.prod(lengths)) > 0:
        complete = tuple(size // known if length == -1 else length for length in lengths)
    if math.prod(complete) != size or min(complete, default=0) < 0:
        raise ValueError(f"reshape: an array of shape {source.shape} cannot take the shape {lengths}")
    return source.replace(as_shape("reshape", complete))


def _reshaped(a: Array, target: Spec) -> Array:
    if type(a) is not Array:
        return a if isinstance(a, Scalar) and not target.shape else apply_view(RESHAPE, target.shape, a)
    # What `apply_view` does, for a spec that is already known.
    result = _new(Array)
    result._storage = a._storage.reshape(target.shape, copy=False)
    result._spec, result._owner = target, a._owner or a._owned()
    return result


def ravel(a: ArrayLike, order: str = "C") -> Array:
    """Return the elements along one axis: as a view, if they lie in that order.

    The last axis runs fastest for `order="C"` and the first for "F"; "A" and "K" follow the memory.

    >>> ravel([[1, 2], [3, 4]]), ravel([[1, 2], [3, 4]], "F")
    (Array([1, 2, 3, 4]), Array([1, 3, 2, 4]))
    """
    if type(a) is not Array:
        a = as_operand(a)
    if order != "C":
        check_order("ravel", order, "CFAK")
        if order == "K":
            a = transpose(a, _memory_order(a))
        elif wants_columns("ravel", a, order):
            a = transpose(a)
    if type(a) is Scalar:
        return reshape(a, -1)
    flat, is_view = _flattened(a._spec, a._storage.strides if type(a) is Array else a.strides)
    return _reshaped(a if is_view else a.copy(), flat)


@remembered
def _flattened(source: Spec, strides: tuple[int, ...]) -> tuple[Spec, bool]:
    """Return the spec of the elements in a line, and whether these strides lay them out so."""
    return source.replace((source.size,)), is_row_major(source.shape, strides, source.dtype.itemsize)


def _memory_order(a: Array) -> list[int]:
    """Return the axes from the longest stride to the shortest. One that does not move keeps its place."""
    moving = [axis for axis, stride in enumerate(a.strides) if stride and a.shape[axis] > 1]
    by_stride = iter(sorted(moving, key=lambda axis: -abs(a.strides[axis])))
    return [next(by_stride) if axis in moving else axis for axis in range(a.ndim)]


def transpose(a: ArrayLike, axes: ShapeLike | None = None) -> Array:
    """Return the view whose axes are `axes` of `a`; by default they are reversed.

    >>> transpose([[1, 2, 3]]).shape
    (3, 1)
    """
    if type(a) is not Array:
        a = as_operand(a)
    order, target = _permuted(a._spec, None if axes is None else as_integers("transpose", axes, "axes"))
    if type(a) is not Array:
        return a if isinstance(a, Scalar) else apply_view(TRANSPOSE, order, a)
    result = _new(Array)
    result._storage, result._spec, result._owner = a._storage.transpose(order), target, a._owner or a._owned()
    return result


@remembered
def _permuted(source: Spec, axes: tuple[int, ...] | None) -> tuple[tuple[int, ...], Spec]:
    shape = source.shape
    order = tuple(range(len(shape)))[::-1] if axes is None else normalize_axes("transpose", axes, shape)
    if len(order) != len(shape):
        raise ValueError(f"transpose: {axes} must name every axis of an array of shape {shape}")
    return order, source.replace(tuple(shape[axis] for axis in order))


def permute_dims(a: ArrayLike, /, axes: ShapeLike | None = None) -> Array:
    """The array API's name for `transpose`.

    >>> permute_dims([[[1, 2, 3]]], (2, 0, 1)).shape
    (3, 1, 1)
    """
    return transpose(a, axes)


def swapaxes(a: ArrayLike, axis1: SupportsIndex, axis2: SupportsIndex) -> Array:
    """Return the view with two axes exchanged.

    >>> swapaxes([[[1, 2, 3]]], 0, -1).shape
    (3, 1, 1)
    """
    a = as_operand(a)
    return transpose(a, _swapped(a._spec.shape, as_integers("swapaxes", (axis1, axis2), "each axis")))


@remembered
def _swapped(shape: Shape, axes: tuple[int, ...]) -> tuple[int, ...]:
    first, second = (normalize_axis("swapaxes", axis, shape) for axis in axes)
    return tuple({first: second, second: first}.get(axis, axis) for axis in range(len(shape)))


def matrix_transpose(x: ArrayLike, /) -> Array:
    """Return the view in which each matrix of a stack is transposed.

    >>> matrix_transpose([[[1, 2, 3]]]).shape
    (1, 3, 1)
    """
    x = as_operand(x)
    if x.ndim < 2:
        raise ValueError(f"matrix_transpose: needs at least two axes, but the shape is {x.shape}")
    return swapaxes(x, -1, -2)


def expand_dims(a: ArrayLike, axis: ShapeLike = 0) -> Array:
    """Return the view with a new axis of length 1 at each position of `axis`.

    >>> expand_dims([1, 2], (0, -1)).shape
    (1, 2, 1)
    """
    a = as_operand(a)
    return _reshaped(a, _expanded(a._spec, as_integers("expand_dims", axis, "axis")))


@remembered
def _expanded(source: Spec, axes: tuple[int, ...]) -> Spec:
    new, old = normalize_axes("expand_dims", axes, source.shape, len(axes)), iter(source.shape)
    lengths = [1 if at in new else next(old) for at in range(source.ndim + len(axes))]
    return source.replace(as_shape("expand_dims", lengths))


def squeeze(a: ArrayLike, axis: ShapeLike | None = None) -> Array:
    """Return the view without its axes of length 1, or without those of `axis`.

    >>> squeeze([[[1], [2]]]).shape
    (2,)
    """
    a = as_operand(a)
    return _reshaped(a, _squeezed(a._spec, None if axis is None else as_integers("squeeze", axis, "axis")))


@remembered
def _squeezed(source: Spec, axes: tuple[int, ...] | None) -> Spec:
    ones = [at for at, length in enumerate(source.shape) if length == 1]
    dropped = ones if axes is None else normalize_axes("squeeze", axes, source.shape)
    if longer := sorted(set(dropped) - set(ones)):
        raise ValueError(
            f"squeeze: axis {longer[0]} of an array of shape {source.shape} does not have length 1"
        )
    return source.replace(tuple(length for at, length in enumerate(source.shape) if at not in dropped))


def broadcast_to(array: ArrayLike, shape: ShapeLike) -> Array:
    """Return the read-only view that repeats `array` to fill `shape`.

    >>> broadcast_to([1, 2], (2, 2))
    Array([[1, 2],
           [1, 2]])
    """
    array, target = as_operand(array), as_shape("broadcast_to", shape)
    if not broadcasts_to(array.shape, target):
        raise ValueError(f"broadcast_to: the shape {array.shape} does not broadcast to {target}")
    return apply_view(BROADCAST, target, array)


def broadcast_shapes(*shapes: ShapeLike) -> Shape:
    """Return the shape to which all these broadcast.

    >>> broadcast_shapes((3, 1), 4)
    (3, 4)
    """
    return broadcast_together("broadcast_shapes", [as_shape("broadcast_shapes", x) for x in shapes])


def view(a: Array, dtype: DTypeLike | None = None) -> Array:
    """Return the view that reads the same bytes as `dtype`. Another item size rescales the last axis.

    Unlike NumPy's, it is refused if the new elements would not be aligned.

    >>> view(as_operand([1.0]), "uint16")
    Array([    0,     0,     0, 16368], dtype=uint16)
    """
    target = a.dtype if dtype is None else as_dtype(dtype, a._spec.default_float)
    check_supported(target, a.device)
    if target.itemsize != a.itemsize and (fault := _obstacle_to_rescaling(a, target.itemsize)):
        raise ValueError(f"view: {a.dtype} of shape {a.shape} cannot be read as {target}, as {fault}")
    result = apply_view(_reinterpretation(target), None, a)
    if type(result) is Array and a.device == "cpu" and not result._download().flags.aligned:
        raise ValueError(f"view: this memory is not aligned for {target}; view a copy()")
    return result[()] if isinstance(a, Scalar) else result


def _obstacle_to_rescaling(a: Array, itemsize: int) -> str | None:
    if a.ndim == 0:
        return "a 0-d array must keep its item size"
    if a.shape[-1] * a.itemsize % itemsize:
        return f"the bytes of its last axis do not divide into items of {itemsize}"
    if a.size and a.shape[-1] > 1 and a.strides[-1] != a.itemsize:
        return "its last axis is not contiguous; view a copy()"
    if a.size and any(x % itemsize for x, n in zip(a.strides[:-1], a.shape[:-1], strict=True) if n > 1):
        return f"its strides {a.strides} are not whole items; view a copy()"
    return None


@derivative(reads_nothing)
def _reinterpretation_derivative(g: Array, call: Call) -> list[Gradient]:
    """A complex number is its two parts. In any other format, the bits mean something unrelated."""
    source = call.inputs[0].dtype
    if real_dtype(source) is not real_dtype(g.dtype):
        raise no_derivative(f"view of {source} as {g.dtype}")
    return [g if source is g.dtype else view(g.copy(), source)]


@cache
def _reinterpretation(dtype: DType) -> View:
    return View(
        "view",
        lambda backend, storage, _: backend.reinterpret(storage, dtype),
        lambda _: dtype,
        _reinterpretation_derivative,
    )
