"""Questions about anything that might be an array."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from numr.core.array import Array, ArrayLike, Scalar
from numr.core.shapes import MOST_DIMENSIONS, Shape, ShapeLike, normalize_axes


def shape(a: ArrayLike) -> Shape:
    """Return the lengths of the axes.

    >>> shape([[1, 2, 3]])
    (1, 3)
    """
    if isinstance(a, Array):
        return a.shape
    first: Any = a
    for _ in range(MOST_DIMENSIONS):
        if not (isinstance(first, list | tuple) and first):
            break
        first = first[0]
    if not isinstance(first, Array) or not isinstance(a, list | tuple):
        return np.shape(a)
    if len(shapes := set(map(shape, a))) > 1:
        raise ValueError(f"shape: the items have different shapes, {sorted(shapes)}")
    return (len(a), *shapes.pop())


def ndim(a: ArrayLike) -> int:
    """Return the number of axes.

    >>> ndim([[1, 2, 3]]), ndim(5)
    (2, 0)
    """
    return len(shape(a))


def size(a: ArrayLike, axis: ShapeLike | None = None) -> int:
    """Return the number of elements: in all, or along the given axes.

    >>> size([[1, 2, 3]]), size([[1, 2, 3]], 0)
    (3, 1)
    """
    lengths = shape(a)
    return math.prod(
        lengths if axis is None else [lengths[at] for at in normalize_axes("size", axis, lengths)]
    )


def isscalar(element: Any) -> bool:
    """Return whether this is a number, a string or a scalar result. A 0-d array that can change is none.

    >>> isscalar(2.5), isscalar([2.5])
    (True, False)
    """
    return isinstance(element, Scalar) or np.isscalar(element)


def iterable(y: Any) -> bool:
    """Return whether `iter` accepts this.

    >>> iterable([1]), iterable(1)
    (True, False)
    """
    return y.ndim > 0 if isinstance(y, Array) else bool(np.iterable(y))
