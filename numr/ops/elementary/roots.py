"""Roots and lengths."""

from __future__ import annotations

from typing import Unpack

from numr.core.array import Array, ArrayLike
from numr.ops.chain import over, times
from numr.ops.gradients import slopes
from numr.ops.mapping import Options, binary, elementwise, unary
from numr.ops.signatures import floating, inexact
from numr.ops.ufuncs import ufunc
from numr.scalar import elementary, functions, roots

SQRT = elementwise(functions.sqrt, inexact, derivative=slopes(lambda g, y: over(g, y + y)))


@ufunc(SQRT)
def sqrt(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the square root. That of a negative real number is NaN, with no warning.

    >>> sqrt([4, -1]), sqrt([-4 + 0j])
    (Array([ 2., nan]), Array([0.+2.j]))
    """
    return unary(SQRT, x, out, options)


RSQRT = elementwise(elementary.rsqrt, inexact, derivative=slopes(lambda g, x, y: times(g, over(y * -0.5, x))))


@ufunc(RSQRT)
def rsqrt(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `1 / sqrt(x)` in one pass. NumPy has no such function.

    >>> rsqrt([4, 0, -1])
    Array([0.5, inf, nan])
    """
    return unary(RSQRT, x, out, options)


CBRT = elementwise(roots.cbrt, floating, derivative=slopes(lambda g, y: over(g, 3 * y * y)))


@ufunc(CBRT)
def cbrt(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the real cube root, which is exact for a perfect cube.

    >>> cbrt([27, -8])
    Array([ 3., -2.])
    """
    return unary(CBRT, x, out, options)


HYPOT = elementwise(
    roots.hypot,
    floating,
    derivative=slopes(lambda g, a, y: times(g, over(a, y)), lambda g, b, y: times(g, over(b, y))),
)


@ufunc(HYPOT)
def hypot(x1: ArrayLike, x2: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `sqrt(x1**2 + x2**2)`, even where the squares would overflow or underflow.

    >>> hypot([3, 3e200], [4, 4e200])
    Array([5.e+000, 5.e+200])
    """
    return binary(HYPOT, x1, x2, out, options)
