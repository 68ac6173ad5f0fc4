"""Exponentials and real powers. Arguments near the ends of the range take a branch."""

from __future__ import annotations

import math
from typing import NamedTuple

from numr.scalar import coefficients
from numr.scalar.approximation import like, nearest_octave, ordered_fma, padded_square, series, unless
from numr.scalar.floats import (
    FORMATS,
    at_least,
    at_most,
    copysign,
    has_sign,
    is_finite,
    is_nan,
    polynomial,
    power_of_two,
    scale,
    two_product,
    two_sum,
)
from numr.scalar.language import Value, Values, floor, fma, rint, select
from numr.scalar.logarithm import BINARY, NATURAL, extended_log2, log_of_sum

LN2 = math.log(2)


class Reduced(NamedTuple):
    """An argument written as `k ln 2 + r`, so that its exponential is `2**k exp r`."""

    k: Value
    #: `2**k`, or the multiple of it that was asked for. Only a normal one is right.
    octave: Value
    r: Value
    #: What an exact subtraction left. `r` is this plus `correction`, rounded.
    head: Value
    correction: Value

    def even_terms(self) -> Value:
        """Return `(cosh r - 1) / r²`."""
        return polynomial(padded_square(self.r), coefficients.EXP[self.r.dtype][0::2])

    def odd_terms(self) -> Value:
        """Return `(sinh r - r) / r³`."""
        return polynomial(padded_square(self.r), coefficients.EXP[self.r.dtype][1::2])

    def curvature(self) -> Value:
        """Return `(exp r - 1 - r) / r²`."""
        return fma(self.odd_terms(), self.r, self.even_terms())

    def growth(self) -> Value:
        """Return `exp r - 1`, to be added to 1."""
        return fma(padded_square(self.r), self.curvature(), self.r)

    def tail(self) -> Value:
        """Return `exp r - 1 - head`."""
        return fma(self.r, self.r * self.curvature(), self.correction)


def take_out_ln2(x: Value, offset: int = 0) -> Reduced:
    """Reduce `x`, with `2 ** (k + offset)` as its octave."""
    ln2, ln2_low = coefficients.LN2[x.dtype]
    k, octave = nearest_octave(x, 1 / LN2, offset)
    head = fma(k, -ln2, x)
    return Reduced(k, octave, fma(k, -ln2_low, head), head, k * -ln2_low)


def normal_octaves(x: Value) -> int:
    """Return the greatest `k` for which numbers near both `2**k` and `2**-k` are normal."""
    return FORMATS[x.dtype].bias - 3


def scale_any(mantissa: Value, k: Value, side: Value) -> Value:
    """Return `mantissa 2**k`. If `k` is far out of range or NaN, `side` picks 0, infinity or NaN."""
    form = FORMATS[k.dtype]
    within = abs(k) <= form.bias + form.precision
    # Arithmetic that underflows is very slow, so lanes that are sure to do so are kept out of it.
    scaled = scale(mantissa, select(within, k, 0.0))
    return select(within, scaled, select(side < 0.0, 0.0, side * math.inf))


def exp(x: Value) -> Value:
    reduced = take_out_ln2(x)
    return _grown(reduced.octave, reduced.growth(), reduced.k)


def exp2(x: Value) -> Value:
    k, octave = nearest_octave(x, 1.0)
    return _grown(octave, _binary_growth(x - k), k)


def expm1(x: Value) -> Value:
    """Add the terms of `(2**k - 1) + 2**k (exp r - 1)` largest first, so that they cancel exactly."""
    reduced = take_out_ln2(at_least(x, -(FORMATS[x.dtype].precision + 2) * LN2))
    octave, tail = reduced.octave, reduced.tail()
    ordinary = copysign(fma(octave, tail, fma(octave, reduced.head, octave - 1.0)), x)
    large = reduced.k > normal_octaves(x)
    return unless(large, lambda: scale_any(reduced.head + tail + 1.0, reduced.k, x), ordinary)


def exp_as_product(x: Value) -> tuple[Value, Value]:
    """Return `a` and `b` with `exp x = a b²`, which a small multiplier can meet before they overflow."""
    reduced = take_out_ln2(at_most(x, widest_octaves(x) * LN2))
    return _as_product(reduced.growth() + 1.0, reduced.k, x)


def exp2_as_product(x: Value) -> tuple[Value, Value]:
    """Return `a` and `b` with `2**x = a b²`."""
    bounded = at_most(x, widest_octaves(x))
    k = rint(bounded)
    return _as_product(_binary_growth(bounded - k) + 1.0, k, x)


def widest_octaves(x: Value) -> float:
    """Return a `k` so large that `2**k` overflows even when multiplied by the least subnormal."""
    return 2.5 * FORMATS[x.dtype].bias


def spare_octaves(k: Value) -> Value:
    """Return a third of a `k` so large that `2**k` is near overflow, and otherwise zero."""
    return select(k > normal_octaves(k), rint(k * (1 / 3)), 0.0)


def logaddexp(a: Value, b: Value) -> Value:
    greater, gap, gap_low = _greater_and_gap(a, b)
    reduced = take_out_ln2(gap)
    return greater + log_of_sum(*_one_plus(reduced.head, reduced.tail(), reduced.k, gap_low), NATURAL)


def logaddexp2(a: Value, b: Value) -> Value:
    greater, gap, gap_low = _greater_and_gap(a, b)
    k = rint(gap)
    head, lost = two_product(gap - k, coefficients.LN2[a.dtype][0])
    return greater + log_of_sum(*_one_plus(head, _binary_tail(gap - k, lost), k, gap_low * LN2), BINARY)


def power(x: Value, y: Value) -> Value:
    """Return `2 ** (y log2 |x|)` with C's signs and special cases. Twice the precision keeps 3**2 at 9."""
    logarithm, logarithm_low, octaves = extended_log2(abs(x))
    product, lost = two_product(y, logarithm)
    k, octave = nearest_octave(product, 1.0)
    r = product - k
    leading, leading_low = ordered_fma(r, coefficients.LN2[x.dtype][0], 1.0)
    tail = _binary_tail(r, leading_low)
    mantissa = leading + fma(leading + tail, fma(y, logarithm_low, lost) * LN2, tail)

    def in_general() -> Value:
        size = scale_any(mantissa, k, select(is_finite(octaves), product, y * octaves))
        size = select((abs(x) == 1.0) & ~is_nan(y), 1.0, size)
        whole = floor(y) == y
        odd = whole & (floor(y * 0.5) != y * 0.5)
        signed = select(odd & has_sign(x), -size, size)
        real = select((x < 0.0) & is_finite(x) & ~whole, math.nan, signed)
        return select((y == 0.0) | (x == 1.0), 1.0, real)

    return unless(~(abs(k) <= normal_octaves(x)) | (x < 0.0), in_general, mantissa * octave)


def _grown(octave: Value, growth: Value, k: Value) -> Value:
    """Return `2**k (1 + growth)`."""
    extreme = abs(k) > normal_octaves(k)
    return unless(extreme, lambda: scale_any(growth + 1.0, k, k), fma(octave, growth, octave))


def _binary_growth(r: Value) -> Value:
    """Return `2**r - 1`, for `|r| <= 1/2`."""
    return fma(r, coefficients.LN2[r.dtype][0], r * r * series(r, coefficients.EXP2[r.dtype]))


def _binary_tail(r: Value, addend: Value) -> Value:
    """Return `2**r - 1 - r * (the rounded ln 2) + addend`, for `|r| <= 1/2`."""
    linear = fma(r, coefficients.LN2[r.dtype][1], addend)
    return fma(r * r, series(r, coefficients.EXP2[r.dtype]), linear)


def _as_product(mantissa: Value, k: Value, x: Value) -> tuple[Value, Value]:
    spare = spare_octaves(k)
    first = scale_any(mantissa, k - spare - spare, x)
    return select(x == math.inf, x, first), power_of_two(spare)


def _greater_and_gap(a: Value, b: Value) -> Values:
    """Return the greater, or NaN, and the lesser's distance below it as an unevaluated, bounded sum."""
    greater, lesser = select(a < b, b, a), select(a < b, a, b)
    gap, low = two_sum(lesser, -greater)
    near = gap > -widest_octaves(a)
    otherwise = select(a == b, 0.0, like(a, -widest_octaves(a)))
    return select(is_nan(b), b, greater), select(near, gap, otherwise), select(near, low, 0.0)


def _one_plus(head: Value, tail: Value, k: Value, shift: Value) -> tuple[Value, Value]:
    """Return `1 + 2**k (1 + head + tail) exp(shift)` as an unevaluated sum, for `k <= 0` and a tiny shift."""
    mantissa = head + tail + 1.0
    lost = fma(mantissa, shift, ((1.0 - mantissa) + head) + tail)
    normal = k >= -normal_octaves(k)
    octave = power_of_two(select(normal, k, 0.0))
    total, total_low = ordered_fma(mantissa, octave, 1.0)
    least = scale_any(mantissa + lost, k, k)
    return select(normal, total, 1.0), select(normal, fma(lost, octave, total_low), least)
