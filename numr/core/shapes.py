"""Checks and arithmetic on shapes and axes. Each error names the operation and the shapes."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex, TypeAlias

from numpy.exceptions import AxisError

from numr.core.errors import raise_if_late

Shape: TypeAlias = tuple[int, ...]
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Axes: TypeAlias = ShapeLike | None

MOST_DIMENSIONS = 64


def as_integer(name: str, what: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise_if_late()
        raise TypeError(f"{name}: {what} must be an integer, not {value!r}") from None


def as_integers(name: str, value: Any, what: str) -> tuple[int, ...]:
    """Return an integer, or a sequence of them, as a tuple."""
    if type(value) is int:
        return (value,)
    if type(value) is tuple:
        for part in value:
            if type(part) is not int:
                break
        else:
            return value
    try:
        if isinstance(value, Sequence) or getattr(value, "ndim", 0) == 1:
            return tuple(map(operator.index, value))
        return (operator.index(value),)
    except TypeError:
        raise_if_late()
        raise TypeError(f"{name}: {what} must be an integer or a sequence of them, not {value!r}") from None


def as_shape(name: str, value: ShapeLike) -> Shape:
    shape = as_integers(name, value, "the shape")
    if any(length < 0 for length in shape):
        raise ValueError(f"{name}: the shape {shape} has a negative length")
    if len(shape) > MOST_DIMENSIONS:
        raise ValueError(f"{name}: an array has at most {MOST_DIMENSIONS} dimensions, not {len(shape)}")
    return shape


def normalize_axis(name: str, axis: SupportsIndex, shape: Shape, new_axes: int = 0) -> int:
    """Return `axis` counted from the front. The error is NumPy's: a ValueError and an IndexError."""
    index = as_integer(name, "an axis", axis)
    count = len(shape) + new_axes
    if not -count <= index < count:
        raise AxisError(f"{name}: axis {index} is out of range for an array of shape {shape}")
    return index % count


def normalize_axes(name: str, axes: ShapeLike, shape: Shape, new_axes: int = 0) -> tuple[int, ...]:
    """Return the axes counted from the front, in the order given."""
    normal = tuple(normalize_axis(name, axis, shape, new_axes) for axis in as_integers(name, axes, "axis"))
    if len(set(normal)) < len(normal):
        raise ValueError(f"{name}: {axes} repeats an axis of an array of shape {shape}")
    return normal


def broadcast_together(name: str, shapes: Iterable[Shape], shown: Iterable[Shape] | None = None) -> Shape:
    """Return the shape to which all broadcast. An error lists `shown`, if those are the user's shapes."""
    shapes = list(shapes)
    result = []
    for axis in range(-max(map(len, shapes), default=0), 0):
        lengths = {shape[axis] for shape in shapes if len(shape) >= -axis} - {1}
        if len(lengths) > 1:
            listed = " and ".join(map(str, shown or shapes))
            raise ValueError(f"{name}: the shapes {listed} do not broadcast together")
        result.append(lengths.pop() if lengths else 1)
    return tuple(result)


def broadcasts_to(shape: Shape, target: Shape) -> bool:
    tail = zip(reversed(shape), reversed(target), strict=False)
    return len(shape) <= len(target) and all(length in (1, wanted) for length, wanted in tail)


def unravel(flat: int, shape: Shape) -> tuple[int, ...]:
    """Return the index of the element that is number `flat` in row-major order."""
    index = []
    for length in reversed(shape):
        flat, position = divmod(flat, length)
        index.append(position)
    return tuple(reversed(index))
