"""The hypergeometric series, summed in floats or in pairs, with an estimate of the error."""

from __future__ import annotations

import math
from typing import NamedTuple

from numr.contract import float32, float64
from numr.scalar.approximation import like, ordered_sum
from numr.scalar.floats import FORMATS, at_least, at_most, copysign, is_finite, power_of_two, split_exponent
from numr.scalar.language import Value, Values, floor, fma, loop, select, sqrt
from numr.scalar.special.pairs import Pair, exactly
from numr.scalar.special.states import in_pairs, in_parts, loop_in_bursts

#: A result is kept only if its estimated relative error is less than this.
TOLERANCE = {float32: 1e-4, float64: 1e-11}
MOST_TERMS = 2**16
#: A longer sum in floats would gather too much rounding.
_MOST_PLAIN_TERMS = 2**12


class Series(NamedTuple):
    """Gauss's series in `a`, `b` and `c`, or Kummer's, which has no `b`. Its last term is `x ** degree`."""

    a: Pair
    b: Pair | None
    c: Value
    degree: Value

    def rising(self, k: Value) -> Pair:
        """Return the numerator of the ratio of term `k + 1` to term `k`."""
        return self.a + k if self.b is None else (self.a + k) * (self.b + k)

    def settles_at(self, x: Value, y: Value) -> Value:
        """Return an index after which no term exceeds the one before. `y` is `1 - x`, unrounded."""
        a, c, last = self.a.high, self.c, at_least(1.0 - self.c, 0.0)
        for signed, rest in ((x, y), (-x, 1.0 + x)):
            if self.b is None:
                root = _greater_root(like(x, 1.0), c + 1.0 - signed, fma(-signed, a, c))
            else:
                b = self.b.high
                root = _greater_root(rest, fma(-signed, a + b, c + 1.0), fma(-signed * a, b, c))
            last = at_least(root, last)
        return select(last < self.degree, last, self.degree)


class Bounded(NamedTuple):
    """A number, and an estimate of its absolute error that arithmetic carries along."""

    value: Value
    error: Value

    def plus(self, other: Bounded) -> Bounded:
        return Bounded(self.value + other.value, self.error + other.error)

    def minus(self, other: Bounded) -> Bounded:
        return Bounded(self.value - other.value, self.error + other.error)

    def times(self, other: Bounded | Value) -> Bounded:
        if isinstance(other, Value):
            return Bounded(self.value * other, self.error * abs(other))
        error = fma(self.error, abs(other.value) + other.error, other.error * abs(self.value))
        return Bounded(self.value * other.value, error)

    def if_accurate(self) -> Value:
        """Return the number, or NaN if it may be wrong or is near an end of the range."""
        size, edge = abs(self.value), 2.0 ** (FORMATS[self.value.dtype].bias * 7 // 8)
        is_sound = (self.error < size * TOLERANCE[size.dtype]) & (size < edge) & (size > 1 / edge)
        return select(is_sound, self.value, math.nan)


def roundoff(x: Value) -> float:
    return 2.0 ** -FORMATS[x.dtype].precision


def enlarged(shadow: Value, rounding: Value, k: Value) -> Value:
    """Add the rounding of step `k` to the shadow of a recurrence, in irregular amounts.

    While the shadow alternates, smooth amounts would cancel in the other solution, which may dominate later.
    """
    turns = k * 0.6180339887498949
    turns = (turns - floor(turns)) * k
    return shadow + copysign(rounding * (turns - floor(turns) + 0.5), shadow)


def offset(parameter: Pair, k: Value) -> Value:
    """Return `parameter + k`, accurately even where it nearly vanishes."""
    return (parameter.high + k) + parameter.low


def plain_sum(series: Series, x: Value, y: Value, needed: Value) -> tuple[Bounded, Bounded]:
    """Return the function, and x times its derivative."""
    settled, degree = series.settles_at(x, y), select(needed, series.degree, 0.0)
    eps, least = roundoff(x), 2.0 ** -(FORMATS[x.dtype].bias // 2)

    def is_done(k: Value, term: Value, mass: Value) -> Value:
        return (k >= degree) | ((k >= settled) & (abs(term) * (k + 1.0) <= mass * eps))

    def unfinished(k: Value, term: Value, mass: Value, *_: Value) -> Value:
        return ~is_done(k, term, mass) & (abs(term) > least) & (mass < math.inf)

    def advance(k: Value, term: Value, mass: Value, weighted: Value, total: Value, moment: Value) -> Values:
        above = offset(series.a, k) if series.b is None else offset(series.a, k) * offset(series.b, k)
        term *= select(k < degree, above / ((series.c + k) * (k + 1.0)) * x, 0.0)
        k += 1.0
        return k, term, mass + abs(term), fma(abs(term), k, weighted), total + term, fma(term, k, moment)

    zero, one = like(x, 0.0), like(x, 1.0)
    k, term, mass, weighted, total, moment = loop_in_bursts(
        unfinished, advance, (zero, one, one, zero, one, zero), _MOST_PLAIN_TERMS
    )
    unit = select(is_done(k, term, mass), eps, like(x, math.nan))
    error = fma(mass, 6.0, weighted) * unit
    return Bounded(total, error), Bounded(moment, fma(weighted * unit, weighted / mass + 6.0, error))


def pair_sum(
    series: Series, x: Pair, y: Value, needed: Value, c: Pair | None = None
) -> tuple[Pair, Pair, Value, Value]:
    """Return the function, x times its derivative and their error, in multiples of `2**k`, and `k`.

    The term has an exponent of its own, because it may sink far below the sum and rise again.
    `c` is the series' own in full, where one float does not hold it.
    """
    settled, widest = series.settles_at(x.high, y), FORMATS[y.dtype].bias - 1.0
    degree, eps = select(needed & (settled < MOST_TERMS), series.degree, 0.0), roundoff(y) ** 2

    def unfinished(k: Value, size: Value, mass: Value, *_: Value) -> Value:
        return (k < degree) & ((k < settled) | (size * (k + 1.0) > mass * eps))

    def advance(k: Value, _: Value, mass: Value, lag: Value, octaves: Value, *parts: Value) -> Values:
        term, total, moment = in_pairs(parts)
        term *= series.rising(k) / (((c or exactly(series.c)) + k) * (k + 1.0)) * x
        shift = at_least(at_most(split_exponent(abs(term.high))[1], widest), -widest)
        term = Pair(*ordered_sum(term.high, term.low)).times_octave(power_of_two(-shift))
        rise = at_least(lag + shift, 0.0)
        lag, shrink = lag + shift - rise, power_of_two(-rise)
        part = term.times_octave(select(lag < -widest / 2, 0.0, power_of_two(at_least(lag, -widest))))
        total, moment = total.times_octave(shrink) + part, moment.times_octave(shrink) + part * (k + 1.0)
        size = abs(part.high)
        return k + 1.0, size, fma(mass, shrink, size), lag, octaves + rise, *in_parts(term, total, moment)

    zero, one = like(y, 0.0), like(y, 1.0)
    start = zero, one, one, zero, zero, one, zero, one, zero, zero, zero
    k, size, mass, _, octaves, *parts = loop(unfinished, advance, start, MOST_TERMS)
    _, total, moment = in_pairs(parts)
    has_failed = unfinished(k, size, mass) | ~(settled < MOST_TERMS)
    # Parameters may be so tiny that the first ratio is subnormal.
    underflow = FORMATS[y.dtype].least_normal * roundoff(y) * 16 / abs(series.rising(zero).high)
    return (
        total,
        moment,
        select(has_failed, math.nan, mass * (fma(k, 4 * eps, 32 * eps) + underflow)),
        octaves,
    )


def _greater_root(square: Value, linear: Value, constant: Value) -> Value:
    """Return where a quadratic becomes positive for good."""
    scale = 1.0 / at_least(abs(linear), 1.0)
    square, linear, constant = square * scale, linear * scale, constant * scale
    discriminant = fma(linear, linear, square * constant * -4.0)
    far = abs(linear) + sqrt(discriminant)
    root = select(linear > 0.0, constant * -2.0 / far, far / (square * 2.0))
    return select((square > 0.0) & is_finite(discriminant), select(discriminant <= 0.0, 0.0, root), math.inf)
