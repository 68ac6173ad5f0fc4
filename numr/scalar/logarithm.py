"""Logarithms.

Write `x = 2**k (1 + f)` and `s = f / (2 + f)`. Then `log(1 + f) = 2 atanh s`, whose leading term
is `2s = f - s f`: starting from the exact `f` keeps the rounding of `s` out of it.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from numr.contract import DType, float32, int32
from numr.scalar import coefficients
from numr.scalar.approximation import like, ordered_fma, ordered_sum, outside, rough_quotient, series
from numr.scalar.floats import FORMATS, copysign, from_bits, polynomial, split_exponent, to_bits, two_product
from numr.scalar.language import Value, Values, bitcast, bits_of, branch, convert, fma, select

_LEAST_MANTISSA = math.sqrt(0.5)


class Base(NamedTuple):
    """The logarithms of 2 and of e in this base, as unevaluated sums. None stands for exactly 1."""

    of_two: Mapping[DType, Sequence[float]] | None
    of_e: Mapping[DType, Sequence[float]] | None


NATURAL = Base(coefficients.LN2, None)
BINARY = Base(None, coefficients.LOG2_E)
DECIMAL = Base(coefficients.LOG10_2, coefficients.LOG10_E)


def log(x: Value, base: Base = NATURAL) -> Value:
    return log_of_sum(x, None, base)


def log1p(x: Value) -> Value:
    total = x + 1.0
    return copysign(log_of_sum(total, x - (total - 1.0)), x)


def log_of_sum(x: Value, low: Value | None, base: Base = NATURAL, exponent: Value | None = None) -> Value:
    """Return the logarithm of `(x + low) 2**exponent`, where `low` is about the last bit of `x` or less."""
    mantissa, k, finite_k, f_low = _split(x, low)
    if exponent is not None:
        k, finite_k = k + exponent, finite_k + exponent
    f = mantissa - 1.0
    s = f / (mantissa + 1.0)
    excess = fma(s * s, series(s * s, coefficients.LOG[x.dtype]), -f)
    if base.of_e is None:
        small = finite_k * coefficients.LN2[x.dtype][1]
        if low is not None:  # it is worth f_low / (1 + f), and 1 / (1 + f) is near 1 - 2s
            excess, small = fma(f_low, -2.0, excess), fma(finite_k, coefficients.LN2[x.dtype][1], f_low)
        return fma(k, coefficients.LN2[x.dtype][0], f + fma(s, excess, small))
    tail = s * excess if low is None else fma(s, fma(f_low, -2.0, excess), f_low)
    of_e, of_e_low = base.of_e[x.dtype]
    if base.of_two is None:
        return k + fma(f, of_e, fma(tail, of_e, f * of_e_low))
    of_two, of_two_low = base.of_two[x.dtype]
    return fma(k, of_two, fma(f, of_e, fma(tail, of_e, fma(f, of_e_low, finite_k * of_two_low))))


def extended_log2(x: Value) -> Values:
    """Return log2 x as an unevaluated sum, and `k`. Where `k` is infinite or NaN, the sum is NaN."""
    mantissa, k, _, _ = _split(x, None)
    f = mantissa - 1.0
    inverse = 1.0 / (mantissa + 1.0)
    s = f * inverse
    s_low = fma(-s, f, fma(s, -2.0, f)) * inverse
    square, square_low = two_product(s, s)

    # log2(1 + f) = s * slope, where slope = linear + cubic s² + ...
    linear, linear_low = (2 * piece for piece in coefficients.LOG2_E[x.dtype])
    cubic, cubic_low = coefficients.TWO_THIRDS_LOG2_E[x.dtype]
    slope, slope_low = ordered_fma(square, cubic, linear)
    slope_low = fma(square_low, cubic, fma(square, cubic_low, slope_low + linear_low))
    slope_low = fma(square * square, series(square, coefficients.LOG2_EXTENDED[x.dtype]), slope_low)

    total, low = ordered_fma(s, slope, k)
    # The derivative of 2 atanh s is 2 / (1 - s²).
    low = fma(s_low, polynomial(square, (linear, linear, linear)), low)
    return *ordered_sum(total, fma(s, slope_low, low)), k


def _split(x: Value, low: Value | None) -> Values:
    """Return `1 + f`, `k`, a finite stand-in for `k`, and `low / 2**k`.

    For an `x` that has no finite logarithm, `k` is the infinity or NaN that is due.
    """
    form = FORMATS[x.dtype]
    fraction, least = (1 << form.fraction_bits) - 1, bits_of(x.dtype, _LEAST_MANTISSA)
    if x.dtype is float32:
        bits = to_bits(x) - least
        k = convert(bitcast(bits, int32) >> form.fraction_bits, float32)
    else:  # AVX2 neither shifts signed 64-bit integers nor converts them
        bits, units = to_bits(x) + (bits_of(x.dtype, 1.0) - least), 2.0**form.fraction_bits
        k = from_bits((bits >> form.fraction_bits) | bits_of(x.dtype, units)) - (units + form.bias)
    mantissa = from_bits((bits & fraction) + least)
    octave = from_bits(to_bits(x) - to_bits(mantissa) + bits_of(x.dtype, 1.0))
    f_low = like(x, 0.0) if low is None else low * rough_quotient(1.0, octave)

    def in_general() -> Values:
        mantissa, k = split_exponent(x, _LEAST_MANTISSA)
        not_positive = select(x == 0.0, -math.inf, like(x, math.nan))
        return mantissa, select(x > 0.0, select(x < math.inf, k, x), not_positive), k, like(x, 0.0)

    return branch(outside(x, form.least_normal, 2.0 ** (form.bias - 1)), in_general, (mantissa, k, k, f_low))
