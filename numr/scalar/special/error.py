"""The error function, the normal distribution and their inverses, for real arguments."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from numr.contract import DType, float32, float64
from numr.scalar.approximation import like, ordered_fma, ordered_sum, padded_square, series, unless
from numr.scalar.exponential import take_out_ln2
from numr.scalar.floats import at_most, copysign, two_product
from numr.scalar.language import Value, fma, select, sqrt
from numr.scalar.logarithm import log, log_of_sum
from numr.scalar.special.error_coefficients import (
    ERF_FAR,
    ERF_NEAR,
    ERFC_D,
    ERFC_N,
    ERFCX,
    INVERSE_FAR,
    INVERSE_NEAR,
    NDTR_D,
    NDTR_N,
    ROOT_HALF,
)
from numr.scalar.special.pairs import Pair, exact_product, exact_sum, tabled, times_exp

#: `exp(x²)` overflows before this in every dtype.
_FAR = 64.0
#: A tail is found so many octaves too large, so that only its last product can be subnormal.
_SPARE_OCTAVES = 64


class _Tail(NamedTuple):
    """`exp(-rate x²) (1 + x N(x) / D(x)) / (slope x + start)`, for `x >= 0`.

    The quotient is below a fifth, so its rounding hardly shows, and only the rest needs extra precision.
    """

    rate: float
    slope: float
    start: float
    numerator: Mapping[DType, Sequence[float]]
    denominator: Mapping[DType, Sequence[float]]
    #: From here on it rounds to zero.
    ends: Mapping[DType, float]

    def at(self, size: Value) -> Value:
        end = self.ends[size.dtype]
        x = at_most(size, end)
        line, line_low = ordered_fma(x, self.slope, self.start)
        below = series(x, self.denominator[x.dtype])
        shared = 1.0 / (below * line)  # one division serves both quotients
        inverse = below * shared
        shortfall = fma(-inverse, line_low, fma(-inverse, line, 1.0))
        rest = fma(series(x, self.numerator[x.dtype]), x * shared, inverse * shortfall)
        exponent, exponent_low = two_product(x * -self.rate, x)
        reduced = take_out_ln2(exponent, _SPARE_OCTAVES)
        correction = reduced.correction + exponent_low
        head, tail = reduced.head, reduced._replace(r=reduced.head + correction, correction=correction).tail()
        leading, leading_low = ordered_fma(inverse, head, inverse)
        small = fma(rest, head + tail, fma(inverse, tail, leading_low)) + rest
        # A product that underflows is very slow, and one with zero is not.
        return (leading + small) * reduced.octave * select(size < end, like(x, 2.0**-_SPARE_OCTAVES), 0.0)


_ERFC = _Tail(1.0, 1.75, 1.0, ERFC_N, ERFC_D, {float32: 10.0625, float64: 27.25})
_NDTR = _Tail(0.5, 2.5, 2.0, NDTR_N, NDTR_D, {float32: 14.1875, float64: 38.5})


def erf(x: Value) -> Value:
    size = at_most(abs(x), 6.0)
    square = padded_square(size)
    near = fma(size, series(square, ERF_NEAR[x.dtype]), size)
    reduced = take_out_ln2(-square)
    bell = fma(reduced.octave, reduced.growth(), reduced.octave)
    far = fma(-bell, series(size - 1.5, ERF_FAR[x.dtype]), 1.0)
    return copysign(select(size < 1.0, near, at_most(far, 1.0)), x)


def erfc(x: Value) -> Value:
    tail = _ERFC.at(abs(x))
    return select(x < 0.0, 2.0 - tail, tail)


def erfcx(x: Value) -> Value:
    positive = select(x == math.inf, 0.0, select(x == 0.0, 1.0, scaled_tail(abs(x)).value))
    size = at_most(abs(x), _FAR)

    def reflected() -> Value:
        return times_exp(like(x, 2.0), exact_product(size, size)) - select(size < _FAR, positive, 0.0)

    return unless(x < 0.0, reflected, positive)


def ndtr(x: Value) -> Value:
    tail = _NDTR.at(abs(x))
    return select(x < 0.0, tail, 1.0 - tail)


def log_ndtr(x: Value) -> Value:
    scaled = scaled_tail((tabled(ROOT_HALF, x) * abs(x)).value).times_octave(0.5)
    tail = _NDTR.at(abs(x))
    rest, rest_low = ordered_sum(like(x, 1.0), -tail)
    is_left = x < 0.0
    logarithm = log_of_sum(select(is_left, scaled.high, rest), select(is_left, scaled.low, rest_low))
    return select(is_left, fma(x * -0.5, x, select(x == -math.inf, 0.0, logarithm)), -abs(logarithm))


def erfinv(x: Value) -> Value:
    return _inverse(x, 1.0 - abs(x), None)


def erfcinv(y: Value) -> Value:
    return _inverse(1.0 - y, at_most(y, 2.0 - y), None)


def ndtri(p: Value) -> Value:
    return _inverse(fma(p, 2.0, -1.0), at_most(p, 1.0 - p) * 2.0, tabled(ROOT_HALF, p).times_octave(2.0))


def scaled_tail(x: Value) -> Pair:
    """Return erfcx of a finite `x >= 0`. One polynomial serves them all, once they are mapped to [-1, 1]."""
    bump = series(fma(x / (x + 4.0), 2.0, -1.0), ERFCX[x.dtype])
    return Pair(*ordered_sum(like(x, 0.5), bump * 0.5)) / exact_sum(x, 0.5)


def _inverse(x: Value, distance: Value, factor: Pair | None) -> Value:
    """Return `factor erfinv x`, where `distance` is `1 - |x|` with a small relative error."""
    w = -log(distance * (2.0 - distance))

    def times(a: Value, b: Value) -> Value:
        return a * b if factor is None else (factor * a * b).value

    def far() -> Value:
        root = sqrt(w)
        size = fma(root, series(log(w) - 4.25, INVERSE_FAR[x.dtype]), root)
        return copysign(select(distance == 0.0, math.inf, times(size, like(x, 1.0))), x)

    return unless(w > 6.25, far, times(x, series(w - 3.125, INVERSE_NEAR[x.dtype])))
