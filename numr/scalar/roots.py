"""Cube roots and lengths."""

from __future__ import annotations

import math

from numr.scalar import coefficients
from numr.scalar.approximation import like, outside, series, unless
from numr.scalar.floats import FORMATS, at_least, copysign, from_bits, is_finite, is_infinite, to_bits
from numr.scalar.language import Value, Values, branch, fma, select, sqrt

#: The shift, in octaves, that centres the error of a root guessed from bits.
_GUESS_SHIFT = 0.0662


def cbrt(x: Value) -> Value:
    """Guess `x**(-1/3)` from a third of the bits, correct it by a polynomial, and end by Newton's step."""
    form = FORMATS[x.dtype]

    def in_general() -> Values:
        ordinary = is_finite(x) & (x != 0.0)
        size = select(ordinary, abs(x) * 2.0 ** (3 * form.precision), 1.0)
        return size, select(ordinary, copysign(like(x, 2.0**-form.precision), x), x)

    # The last residual must not be subnormal either.
    rare = outside(abs(x), form.least_normal * 2.0**form.precision)
    size, factor = branch(rare, in_general, (abs(x), copysign(like(x, 1.0), x)))

    half = x.dtype.bits // 2
    third = (to_bits(size) >> half) * ((1 << half) // 3)
    guess = from_bits(round((form.bias * 4 / 3 - _GUESS_SHIFT) * 2**form.fraction_bits) - third)
    error = fma(-(size * guess), guess * guess, 1.0)
    inverse = fma(guess * error, series(error, coefficients.INVERSE_CBRT[x.dtype]), guess)
    root = size * (inverse * inverse)
    return fma(fma(-(root * root), root, size), inverse * inverse * (1 / 3), root) * factor


def hypot(a: Value, b: Value) -> Value:
    form = FORMATS[a.dtype]
    square = fma(a, a, b * b)

    def rescaled() -> Value:
        shift = 2.0 ** (3 * (form.bias + 1) // 4)
        large = at_least(abs(a), abs(b)) > 1.0
        factor, undo = select(large, 1 / shift, like(a, shift)), select(large, shift, like(a, 1 / shift))
        x, y = a * factor, b * factor
        return select(is_infinite(a) | is_infinite(b), math.inf, sqrt(fma(x, x, y * y)) * undo)

    return unless(outside(square, form.least_normal * 2.0**form.precision), rescaled, sqrt(square))
