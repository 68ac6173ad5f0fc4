"""What the functions of this package share: stretches along an axis, and scaling by a real step."""

from __future__ import annotations

from collections.abc import Callable

from numr.core.array import Array
from numr.ops.views import WHOLE, along
from numr.scalar import functions
from numr.scalar.elements import Complex, Number


def stretch(x: Array, axis: int, start: int, length: int, step: int = 1) -> Array:
    """Return the view of `length` elements from `start` along an axis. No argument is negative."""
    return along(x, axis, slice(start, start + length * step, step))


def shifted(x: Array, axis: int, count: int) -> list[Array]:
    """Return `count` views, which together hold every window of that many neighbours along an axis."""
    length = max(x._spec.shape[axis] - count + 1, 0)
    return [stretch(x, axis, start, length) for start in range(count)]


def laid_along(vector: Array, axis: int, ndim: int) -> Array:
    """Return a view of a vector that broadcasts along that axis of an array of `ndim` axes."""
    return vector if ndim == 1 else vector[(None,) * axis + (WHOLE,) + (None,) * (ndim - 1 - axis)]


def with_length(x: Array, axis: int, length: int) -> tuple[int, ...]:
    return (*x.shape[:axis], length, *x.shape[axis + 1 :])


def times(x: Number, factor: Number) -> Number:
    return _scaled(functions.multiply, x, factor)


def over(x: Number, divisor: Number) -> Number:
    return _scaled(functions.divide, x, divisor)


def _scaled(operation: Callable[[Number, Number], Number], x: Number, step: Number) -> Number:
    """A real step scales each part of a complex number alone, which keeps an infinity in its part."""
    if isinstance(x, Complex) and not isinstance(step, Complex):
        return Complex(*(functions.real(operation(part, step)) for part in (x.real, x.imag)))
    return operation(x, step)
