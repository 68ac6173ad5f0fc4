"""Real plane rotations."""

from __future__ import annotations

from typing import Any

from numr.cpu.jit import Pointer, inline, kernel, loop, staged, when
from numr.cpu.simd import (
    cast,
    lanes_of,
    load,
    load_first,
    multiply_add,
    size_of,
    sqrt,
    store,
    store_first,
)

#: A sum of two squares between a bound and its reciprocal lost nothing to underflow, and did not overflow.
_SAFE_SINGLE, _SAFE_DOUBLE = 2.0**-100, 2.0**-960


@inline
def plane_rotation(f: Any, g: Any) -> Any:
    """Return the `cosine, sine, length` for which `rotated` turns (f, g) into (length, 0)."""
    safe = _SAFE_SINGLE if size_of(f) == 4 else _SAFE_DOUBLE
    square = multiply_add(f, f, g * g)
    if not safe < square < 1 / safe:
        return _scaled_rotation(f, g)
    length = sqrt(square)
    return f / length, g / length, length


@kernel
def _scaled_rotation(f: Any, g: Any) -> Any:
    largest = max(abs(f), abs(g))
    if largest == 0:
        return cast(1, f), cast(0, f), largest
    f, g = f / largest, g / largest
    length = sqrt(multiply_add(f, f, g * g))
    return f / length, g / length, length * largest


@staged
def rotated(x: Any, y: Any, cosine: Any, sine: Any) -> Any:
    """Return `cosine * x + sine * y` and `cosine * y - sine * x`, for real scalars or vectors."""
    return multiply_add(cosine, x, sine * y), multiply_add(cosine, y, -(sine * x))


@staged
def rotate_rows(x: Pointer, y: Pointer, count: int, cosine: Any, sine: Any) -> None:
    """Replace two rows of reals as `rotated` says. A count of whole vectors is quickest."""
    whole = count & -lanes_of(x)
    with loop(0, whole, lanes_of(x)) as at:
        first, second = rotated(load(x + at), load(y + at), cosine, sine)
        store(x + at, first)
        store(y + at, second)
    with when(whole < count):
        left = count - whole
        first, second = rotated(load_first(x + whole, left), load_first(y + whole, left), cosine, sine)
        store_first(x + whole, first, left)
        store_first(y + whole, second, left)
