"""The real circular functions and their inverses, as polynomials on a reduced argument."""

from __future__ import annotations

import math

from numr.contract import float32, float64
from numr.scalar import coefficients
from numr.scalar.approximation import like, nearest_whole, ordered_sum, padded_square, series
from numr.scalar.floats import copysign, from_bits, has_sign, sign_bit, to_bits
from numr.scalar.huge_angles import reduce_huge
from numr.scalar.language import Value, Values, branch, floor, fma, rint, select, sqrt

#: Up to here, three floats hold enough of π/2.
_HUGE = {float32: 2.0**17, float64: 2.0**40}


def sin(x: Value) -> Value:
    return sin_and_cos(x)[0]


def cos(x: Value) -> Value:
    return sin_and_cos(x)[1]


def sin_and_cos(x: Value) -> tuple[Value, Value]:
    """Write `|x| = quadrant π/2 + r`; the quadrant then picks and signs sin r or cos r."""
    quadrant, r, r_low = _reduce(abs(x))
    square = padded_square(r)
    sine = r + fma(r * square, series(square, coefficients.SIN[x.dtype]), r_low)
    cosine = fma(square, series(square, (-0.5, *coefficients.COS[x.dtype])), 1.0)
    even = (quadrant & 1) == 0

    def negative_half(turn: Value) -> Value:
        return (turn & 2) << (x.dtype.bits - 2)

    return (
        from_bits(to_bits(select(even, sine, cosine)) ^ negative_half(quadrant) ^ sign_bit(x)),
        from_bits(to_bits(select(even, cosine, sine)) ^ negative_half(quadrant + 1)),
    )


def tan(x: Value) -> Value:
    """An odd quadrant gives `-1 / tan r`, which needs tan r to more than the working precision."""
    quadrant, r, r_low = _reduce(abs(x), keep_rounding=True)
    square = padded_square(r)
    tangent, lost = ordered_sum(r, fma(r * square, series(square, coefficients.TAN[x.dtype]), r_low))
    inverse = -1.0 / tangent
    inverse = fma(inverse, fma(inverse, lost, fma(inverse, tangent, 1.0)), inverse)
    return from_bits(to_bits(select((quadrant & 1) == 0, tangent, inverse)) ^ sign_bit(x))


def sinc(x: Value) -> Value:
    """With `r` the distance from the nearest integer, `sinc x = ±(r / x) sinc r`."""
    r, odd = take_out_whole(x)
    ratio = r / x
    ratio_low = fma(-ratio, x, r) / x
    # The first term of the polynomial meets r before it is squared, to save a rounding.
    first, *others = coefficients.SINC[x.dtype]
    dip = fma(r * r, series(r * r, others), first) * r
    size = fma(ratio * r, dip, fma(ratio_low, fma(dip, r, 1.0), fma(ratio, r, -(ratio * r)) * dip)) + ratio
    return select(r == 0.0, select(x == 0.0, 1.0, like(x, 0.0)), select(odd, -size, size))


def take_out_whole(x: Value) -> tuple[Value, Value]:
    """Return `x` less the nearest integer, and whether that is odd."""
    half = rint(x) * 0.5
    return x - rint(x), floor(half) != half


def asin(x: Value) -> Value:
    small, s, tail = _half_angle(x)
    half_pi, half_pi_low, _ = coefficients.HALF_PI[x.dtype]
    return copysign(select(small, s + tail, half_pi - fma(s, 2.0, fma(tail, 2.0, -half_pi_low))), x)


def acos(x: Value) -> Value:
    small, s, tail = _half_angle(x)
    half_pi, half_pi_low, _ = coefficients.HALF_PI[x.dtype]
    complement = half_pi - (s + (tail - half_pi_low))
    return select(small, complement, select(x < 0.0, complement, s + tail) * 2.0)


def atan(x: Value) -> Value:
    size = abs(x)
    steep = size > 1.0
    return copysign(_turned(select(steep, 1.0, like(x, 0.0)), select(steep, -1.0 / size, size)), x)


def atan2(y: Value, x: Value) -> Value:
    """Return the angle of the point (x, y), from that of the nearest axis."""
    steep = abs(y) > abs(x)
    short, long = select(steep, abs(x), abs(y)), select(steep, abs(y), abs(x))
    slope = short / long
    slope = select(short == long, select(long == 0.0, long, 1.0), slope)
    quarters = select(steep, 1.0, select(has_sign(x), 2.0, like(x, 0.0)))
    toward_x = from_bits(to_bits(slope) ^ sign_bit(x))
    return copysign(_turned(quarters, select(steep, -toward_x, toward_x)), y)


def _turned(quarters: Value, slope: Value) -> Value:
    """Return `quarters π/2 + atan(slope)`, for `|slope| <= 1`."""
    half_pi, half_pi_low, _ = coefficients.HALF_PI[slope.dtype]
    square = padded_square(slope)
    tail = fma(slope * square, series(square, coefficients.ATAN[slope.dtype]), quarters * half_pi_low)
    return fma(quarters, half_pi, slope) + tail


def _half_angle(x: Value) -> Values:
    """Return whether `|x| <= 1/2`, and in two terms `asin x` if so, and otherwise `acos |x| / 2`."""
    small = abs(x) <= 0.5
    square = select(small, padded_square(x), fma(abs(x), -0.5, 0.5))
    s = select(small, x, sqrt(square))
    return small, s, s * square * series(square, coefficients.ASIN[x.dtype])


def _reduce(x: Value, keep_rounding: bool = False) -> Values:
    """Return bits that end in the quadrant of `x >= 0`, and the remainder as an unevaluated sum."""
    first, second, third = coefficients.HALF_PI[x.dtype]
    k, quadrant = nearest_whole(x, 2 / math.pi)
    head = fma(k, -first, x)
    r, low = fma(k, -second, head), k * -third
    if keep_rounding:
        # Where the head and the second piece nearly cancel, `head - r` is inexact, but `r` lost nothing.
        low = select(padded_square(r) > 2.0**-14, fma(k, -second, head - r) + low, low)
    return branch(x > _HUGE[x.dtype], lambda: reduce_huge(x), (quadrant, r, low))
