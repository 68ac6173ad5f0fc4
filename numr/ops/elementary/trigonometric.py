"""The circular functions and their inverses."""

from __future__ import annotations

from typing import Unpack

from numr import ops
from numr.core.array import Array, ArrayLike
from numr.ops.chain import over, times
from numr.ops.elementary.derivatives import cos_of_asin, of_sinc
from numr.ops.gradients import slopes
from numr.ops.mapping import Elementwise, Options, binary, elementwise, unary
from numr.ops.signatures import floating, inexact
from numr.ops.ufuncs import ufunc
from numr.scalar import elementary, functions, trigonometric

SIN: Elementwise = elementwise(
    functions.sin, inexact, derivative=slopes(lambda g, x: times(g, unary(COS, x)))
)


@ufunc(SIN)
def sin(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the sine of an angle in radians, accurately however large it is.

    >>> sin([0, 1e22])
    Array([ 0.        , -0.85220085])
    """
    return unary(SIN, x, out, options)


COS: Elementwise = elementwise(
    functions.cos, inexact, derivative=slopes(lambda g, x: times(g, -unary(SIN, x)))
)


@ufunc(COS)
def cos(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the cosine of an angle in radians, accurately however large it is.

    >>> cos([0, 1e22])
    Array([1.        , 0.52321479])
    """
    return unary(COS, x, out, options)


TAN = elementwise(elementary.tan, inexact, derivative=slopes(lambda g, y: times(g, 1 + y * y)))


@ufunc(TAN)
def tan(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the tangent of an angle in radians, accurately however large it is.

    >>> tan([1, 1e22])
    Array([ 1.55740772, -1.62877823])
    """
    return unary(TAN, x, out, options)


ASIN = elementwise(elementary.asin, inexact, derivative=slopes(lambda g, x: over(g, cos_of_asin(x))))


@ufunc(ASIN)
def asin(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the inverse sine, from -π/2 to π/2. That of a real beyond ±1 is NaN, with no warning.

    >>> asin([1, 2])
    Array([1.57079633,        nan])
    """
    return unary(ASIN, x, out, options)


ACOS = elementwise(elementary.acos, inexact, derivative=slopes(lambda g, x: over(-g, cos_of_asin(x))))


@ufunc(ACOS)
def acos(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the inverse cosine, from 0 to π. That of a real beyond ±1 is NaN, with no warning.

    >>> acos([1, -1])
    Array([0.        , 3.14159265])
    """
    return unary(ACOS, x, out, options)


ATAN = elementwise(elementary.atan, inexact, derivative=slopes(lambda g, x: over(g, 1 + x * x)))


@ufunc(ATAN)
def atan(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the inverse tangent, from -π/2 to π/2.

    >>> atan([0, 1])
    Array([0.        , 0.78539816])
    """
    return unary(ATAN, x, out, options)


def _turning(g: Array, moved: Array, fixed: Array) -> Array:
    """The radius divides twice, because its square may be out of range."""
    radius = ops.hypot(moved, fixed)
    return times(g, over(over(fixed, radius), radius))


ATAN2 = elementwise(
    trigonometric.atan2,
    floating,
    derivative=slopes(lambda g, a, b: _turning(g, a, b), lambda g, a, b: -_turning(g, b, a)),
)


@ufunc(ATAN2)
def atan2(x1: ArrayLike, x2: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the angle, from -π to π, of the point whose height is `x1` and whose abscissa is `x2`.

    >>> atan2([1, 0.0, -0.0], -1)
    Array([ 2.35619449,  3.14159265, -3.14159265])
    """
    return binary(ATAN2, x1, x2, out, options)


SINC = elementwise(elementary.sinc, inexact, derivative=of_sinc(0))


def sinc(x: ArrayLike) -> Array:
    """Return `sin(πx) / πx`, which is 1 at zero.

    Whole turns are removed before π is rounded, so a real result is within 2 ulp even near the
    other integers, and exactly 0 at them. A complex one is within `6 + 4 |Im x|` ulp.

    >>> sinc([0, 0.5, 3])
    Array([1.        , 0.63661977, 0.        ])
    """
    return unary(SINC, x)


arcsin = asin
arccos = acos
arctan = atan
arctan2 = atan2
