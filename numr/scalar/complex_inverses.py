"""The complex inverse circular and hyperbolic functions, after Kahan.

On a branch cut, the sign of the zero part picks the side, as in C.
"""

from __future__ import annotations

import math

from numr.scalar import complexes, hyperbolic
from numr.scalar.approximation import like
from numr.scalar.complexes import swap
from numr.scalar.elements import Complex
from numr.scalar.floats import FORMATS, copysign, is_infinite, is_nan, two_sum
from numr.scalar.language import Value, Values, fma, select
from numr.scalar.logarithm import log_of_sum
from numr.scalar.trigonometric import atan2


def asin(z: Complex) -> Complex:
    sine, cosine, height = _arc(z)
    return Complex(atan2(sine, cosine), copysign(height, z.imag))


def acos(z: Complex) -> Complex:
    sine, cosine, height = _arc(z)
    return Complex(atan2(cosine, sine), copysign(height, -z.imag))


def atan(z: Complex) -> Complex:
    return swap(atanh(swap(z)))


def asinh(z: Complex) -> Complex:
    return swap(asin(swap(z)))


def acosh(z: Complex) -> Complex:
    sine, cosine, height = _arc(z)
    return Complex(height, copysign(atan2(cosine, sine), z.imag))


def atanh(z: Complex) -> Complex:
    """Return `log1p(4x / |1 - z|²) / 4 + i atan2(2y, 1 - |z|²) / 2`, which far out is `1/z ± iπ/2`."""
    form, x, y = FORMATS[z.real.dtype], abs(z.real), abs(z.imag)
    far = _either_exceeds(x, y, 2.0 ** (form.bias // 2 - 2))
    at_pole = (x == 1.0) & (y < 2.0**-form.precision)  # where y² may underflow
    gap = 1.0 - x
    total, lost = two_sum(x * 4.0 / fma(gap, gap, y * y), like(x, 1.0))
    exponent = select(at_pole, -1.0, like(x, 0.0))
    logarithm = log_of_sum(select(at_pole, y, total), select(at_pole, 0.0, lost), exponent=exponent)
    real = logarithm * select(at_pole, -0.5, like(x, 0.25))

    long, short = select(x < y, y, x), select(x < y, x, y)
    slope = short / long
    real = select(far, x / long / fma(slope, slope, 1.0) / long, real)
    real = select((x == 0.0) | is_infinite(x) | is_infinite(y), 0.0, real)
    angle = atan2(y + y, fma(-short, short, fma(-long, long, 1.0))) * 0.5
    return Complex(copysign(real, z.real), copysign(select(far & ~is_nan(y), math.pi / 2, angle), z.imag))


def _arc(z: Complex) -> Values:
    """Return multiples of the sine and cosine of `Re asin z`, and `|Im asin z|`.

    They come from the roots of `1 - z` and `1 + z`, by sums of products that are never negative.
    """
    x, y = abs(z.real), abs(z.imag)
    # The products are as large as |z|, so the largest arguments shrink by two octaves.
    huge = _either_exceeds(x, y, 2.0 ** (FORMATS[x.dtype].bias - 2))
    factor = select(huge, 0.25, like(x, 1.0))
    below = complexes.sqrt(Complex(fma(-x, factor, 1.0), y * factor))
    above = complexes.sqrt(Complex(fma(x, factor, 1.0), y * factor))
    cosine = select(huge, y, fma(below.real, above.real, below.imag * above.imag))
    sinh = fma(below.real, above.imag, below.imag * above.real)
    height = hyperbolic.asinh(sinh, select(huge, 2.0, like(x, 0.0)))
    return z.real, select(x == 0.0, 1.0, cosine), select(is_infinite(x) | is_infinite(y), math.inf, height)


def _either_exceeds(x: Value, y: Value, limit: float) -> Value:
    return (x > limit) | (y > limit)
