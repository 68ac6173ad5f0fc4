"""Phases and exponents that must be right in absolute terms, however large they are."""

from __future__ import annotations

import math

from numr.contract import float32, float64
from numr.scalar import coefficients
from numr.scalar.approximation import like, nearest_whole, ordered_sum, padded_square, series
from numr.scalar.floats import FORMATS, from_bits, polynomial, split_exponent, to_bits
from numr.scalar.huge_angles import reduce_huge
from numr.scalar.language import Value, Values, branch, fma, rint, select, sqrt
from numr.scalar.special.bessel_coefficients import WIDE_SINE
from numr.scalar.special.order_coefficients import ODD_RECIPROCALS, ODD_RECIPROCALS_LOW
from numr.scalar.special.pairs import Pair, exactly, tabled

#: Up to here, two floats hold enough of π.
_HUGE = {float32: 2.0**17, float64: 2.0**40}


def tamed(angle: Value, shift: Value) -> Values:
    """Return an angle and a shift that `sine` can take, whose sum is the same but for whole turns."""

    def reduced() -> Values:
        quadrant, r, _ = reduce_huge(angle)
        odd = select((quadrant & 1) == 0, 0.0, like(angle, math.pi / 2))
        return select(angle == math.inf, math.nan, r), shift + select((quadrant & 2) == 0, odd, odd - math.pi)

    return branch(angle > _HUGE[angle.dtype], reduced, (angle, shift))


def sine(angle: Value, eighths: int, shift: Value) -> Value:
    """Return `sin(angle + eighths π/4 + shift)` with a small absolute error, for a shift of a few radians."""
    half_pi, half_pi_low, _ = coefficients.HALF_PI[angle.dtype]
    k, bits = nearest_whole(angle + (shift + eighths * math.pi / 4), 1 / math.pi)
    half_turns = k - eighths / 4
    r = fma(half_turns, -2 * half_pi, angle) + fma(half_turns, -2 * half_pi_low, shift)
    square = padded_square(r)
    size = fma(r * square, series(square, WIDE_SINE[angle.dtype]), r)
    return from_bits(to_bits(size) ^ (bits << (angle.dtype.bits - 1)))


def within_a_turn(angle: Pair, half_turns: Value) -> Value:
    """Return `angle + π half_turns`, less whole turns."""
    pi = tabled(coefficients.HALF_PI, half_turns).times_octave(2.0)
    total = angle / pi + _modulo_two(half_turns)
    return _modulo_two(_modulo_two(total.high) + total.low) * math.pi


def widest_phase(x: Value) -> float:
    """Return the size beyond which a pair no longer holds an angle or an exponent to the last few bits."""
    return 2.0 ** (FORMATS[x.dtype].precision + 2)


def square_root(x: Pair) -> Pair:
    """Return the root of `x > 0`."""
    root = sqrt(x.high)
    return Pair(root, (fma(-root, root, x.high) + x.low) / (root + root))


def full_log(x: Pair) -> Pair:
    """Return the logarithm of a normal `x > 0` to the whole precision of a pair."""
    mantissa, k = split_exponent(x.high, math.sqrt(0.5))
    near_one = Pair(mantissa, x.low * (mantissa / x.high))
    s = (near_one - 1.0) / (near_one + 1.0)
    return tabled(coefficients.LN2, k) * k + (s * _arc_series(s * s)).times_octave(2.0)


def full_atan(slope: Pair) -> Pair:
    """Return the arctangent of a slope of at most 1, to the whole precision of a pair."""
    for _ in range(2):
        slope /= square_root(slope * slope + 1.0) + 1.0
    return (slope * _arc_series(-(slope * slope))).times_octave(4.0)


def _arc_series(z: Pair) -> Pair:
    """Return `1 + z/3 + z²/5 + ...` for `|z| <= 0.04`. The later half of the terms needs no pairs."""
    highs, lows = ODD_RECIPROCALS[z.high.dtype], ODD_RECIPROCALS_LOW[z.high.dtype]
    half = len(highs) // 2
    total = exactly(polynomial(z.high, highs[half:]))
    for high, low in zip(highs[half - 1 :: -1], lows[half - 1 :: -1], strict=True):
        product = total * z
        rounded, lost = ordered_sum(like(z.high, high), product.high)
        total = Pair(rounded, lost + (product.low + low))
    return total


def _modulo_two(x: Value) -> Value:
    return fma(rint(x * 0.5), -2.0, x)
