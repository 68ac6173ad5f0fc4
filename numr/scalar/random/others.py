"""The distributions that need several words, but stand on neither the gamma sampler nor that of counts."""

from __future__ import annotations

import math

from numr.contract import int64, uint64
from numr.scalar.approximation import like, unless
from numr.scalar.exponential import exp, expm1
from numr.scalar.floats import at_most, copysign
from numr.scalar.language import Value, Values, constant, convert, floor, fma, select, sqrt
from numr.scalar.logarithm import log, log1p
from numr.scalar.random.inverted import cauchy
from numr.scalar.random.variates import Supply, exponential, fine_fraction, normal
from numr.scalar.trigonometric import atan, atan2, sin_and_cos

#: The positive integers of int64 span so many powers of two.
_OCTAVES = 63


def wald(supply: Supply, mean: Value, scale: Value) -> Value:
    """Michael, Schucany and Haas's method: one chi-square variate has the roots `mean q²` and `mean / q²`."""
    s = abs(normal(supply.word(), mean.dtype)) * 0.5 * sqrt(mean) / sqrt(scale)
    q = s + select(s > 2.0**30, s, sqrt(fma(s, s, 1.0)))
    is_greater = fine_fraction(supply.word(), mean.dtype) * fma(q, q, 1.0) < 1.0
    return select(is_greater, mean * q * q, mean / q / q)


def vonmises(supply: Supply, mu: Value, kappa: Value) -> Value:
    """Best and Fisher's rejection from a wrapped Cauchy distribution.

    It is written in the tangent of half the angle, in which nothing cancels however large `kappa` is.
    """
    least = 0.5 + 0.25 / (sqrt(fma(kappa, kappa, 0.25)) + kappa)
    width = sqrt(least * 0.5) / sqrt(fma(least, 0.5, kappa))

    def attempt(supply: Supply) -> Values:
        """The density over the proposal's is proportional to `y exp(-y)`, which is greatest at 1."""
        tangent = cauchy(supply.word(), width)
        scaled = tangent * sqrt(kappa)
        y = at_most(least + scaled * scaled / fma(tangent, tangent, 1.0) * 2.0, 80.0)
        return fine_fraction(supply.word(), kappa.dtype) <= y * exp(1.0 - y), tangent

    centre = unless(abs(mu) > math.pi, lambda: atan2(*sin_and_cos(mu)), mu)
    angle = fma(atan(supply.until_accepted(kappa >= 0.0, attempt, width)), 2.0, centre)
    return select(abs(angle) > math.pi, angle - copysign(like(mu, math.tau), angle), angle)


def zipf(supply: Supply, a: Value) -> Value:
    """Draw a power of two, then an integer evenly from there to the next. So every int64 can occur."""
    rate = (a - 1.0) * math.log(2)

    def attempt(supply: Supply) -> Values:
        word, digits = supply.word(), supply.word()

        def within_int64() -> Value:
            return -log1p(fine_fraction(word, a.dtype) * expm1(rate * -_OCTAVES))

        # At a high rate few octaves are past the end, and the plain exponential has the finer tail.
        octave = floor(unless(rate < 1 / 16, within_int64, exponential(word, a.dtype)) / rate)
        shift = _OCTAVES - convert(select(octave > 0.0, at_most(octave, _OCTAVES), 0.0), uint64)
        count = (digits | 1 << 63) >> shift
        excess = convert(count << shift << 1, a.dtype) * 2.0**-64
        is_kept = exponential(supply.word(), a.dtype) > a * log1p(excess)
        return (octave < _OCTAVES) & is_kept, convert(count, int64)

    return supply.until_accepted(a > 1.0, attempt, constant(int64, 1))


def logseries(supply: Supply, p: Value) -> Value:
    """Kemp's mixture: a geometric count whose chance of success is a random power of `1 - p`.

    The result is a whole float.
    """
    power = fine_fraction(supply.word(), p.dtype) * log1p(-p)
    log_of_failure = select(power < -1.0, log1p(-exp(power)), log(abs(expm1(power))))
    return floor(exponential(supply.word(), p.dtype) / -log_of_failure) + 1.0
