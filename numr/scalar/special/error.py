"""The error function, the normal distribution and their inverses, for real arguments."""

from __future__ import annotations

import math

from numr.scalar.approximation import like, ordered_sum, padded_square, series, unless
from numr.scalar.exponential import take_out_ln2
from numr.scalar.floats import at_most, copysign
from numr.scalar.language import Value, fma, select, sqrt
from numr.scalar.logarithm import log, log_of_sum
from numr.scalar.special.error_coefficients import (
    ERF_FAR,
    ERF_NEAR,
    ERFCX,
    INVERSE_FAR,
    INVERSE_NEAR,
    ROOT_HALF,
)
from numr.scalar.special.pairs import Pair, exact_product, exact_sum, tabled, times_exp

#: `exp(-x²/2)` is zero beyond this in every dtype.
_FAR = 64.0


def erf(x: Value) -> Value:
    size = at_most(abs(x), 6.0)
    square = padded_square(size)
    near = fma(size, series(square, ERF_NEAR[x.dtype]), size)
    reduced = take_out_ln2(-square)
    bell = fma(reduced.octave, reduced.growth(), reduced.octave)
    far = fma(-bell, series(size - 1.5, ERF_FAR[x.dtype]), 1.0)
    return copysign(select(size < 1.0, near, at_most(far, 1.0)), x)


def erfc(x: Value) -> Value:
    size = at_most(abs(x), _FAR)
    tail = times_exp(scaled_tail(size), -exact_product(size, size))
    return select(x < 0.0, 2.0 - tail, select(x == 0.0, 1.0, tail))


def erfcx(x: Value) -> Value:
    positive = select(x == math.inf, 0.0, select(x == 0.0, 1.0, scaled_tail(abs(x)).value))
    size = at_most(abs(x), _FAR)

    def reflected() -> Value:
        return times_exp(like(x, 2.0), exact_product(size, size)) - select(size < _FAR, positive, 0.0)

    return unless(x < 0.0, reflected, positive)


def ndtr(x: Value) -> Value:
    _, tail = _normal_tail(at_most(abs(x), _FAR))
    return select(x < 0.0, tail, 1.0 - tail)


def log_ndtr(x: Value) -> Value:
    scaled, tail = _normal_tail(abs(x))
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


def _normal_tail(x: Value) -> tuple[Pair, Value]:
    """Return `Φ(-x) exp(x²/2)` and `Φ(-x)`, for `x >= 0`."""
    scaled = scaled_tail((tabled(ROOT_HALF, x) * x).value).times_octave(0.5)
    tail = times_exp(scaled, exact_product(x * -0.5, x))
    return scaled, select(x > _FAR, 0.0, select(x == 0.0, 0.5, tail))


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
