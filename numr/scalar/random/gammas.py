"""The gamma distribution, by Marsaglia and Tsang's method, and those that are made from it."""

from __future__ import annotations

import math
from typing import NamedTuple

from numr.scalar.approximation import like, unless
from numr.scalar.exponential import exp
from numr.scalar.floats import at_most, polynomial
from numr.scalar.language import Value, Values, fma, select, sqrt
from numr.scalar.logarithm import log, log1p
from numr.scalar.random.variates import Supply, exponential, fine_fraction, normal, series_reach


class Gamma(NamedTuple):
    """The variate `base * exp(-decay / shape)`, in parts that do not underflow however small the shape."""

    base: Value
    #: Zero, for a shape of 1 or more.
    decay: Value
    shape: Value

    def value(self) -> Value:
        return unless(self.shape < 1.0, lambda: self.base * exp(-self.decay / abs(self.shape)), self.base)


def standard(supply: Supply, shape: Value) -> Gamma:
    """Draw `d (1 + t)³` for a normal `t` of variance `1 / 9d`. A shape of 1 needs only an exponential."""
    d = shape + select(shape < 1.0, 2 / 3, like(shape, -1 / 3))
    deviation = (1 / 3) / sqrt(d)

    def attempt(supply: Supply) -> Values:
        t, word = normal(supply.word(), d.dtype) * deviation, supply.word()
        square, root = t * t, t + 1.0
        quartic = (d * square) * square

        def is_accepted() -> Value:
            """The log of the chance is 3d times what log(1 + t) has beyond its cubic term."""
            beyond = select(
                abs(t) < series_reach(t),
                quartic * polynomial(t, [(-1) ** (k + 1) / k for k in range(4, 10)]),
                d * (log1p(select(t > -1.0, t, 0.0)) - t * polynomial(t, (1.0, -1 / 2, 1 / 3))),
            )
            return (t > -1.0) & (exponential(word, d.dtype) > beyond * -3.0)

        # The exponential exceeds its word's fraction, and the quartic term bounds the rest of the series.
        is_sure = fine_fraction(word, d.dtype) * at_most(root, 1.0) > quartic * 0.75
        near_d = fma(d, t * polynomial(t, (3.0, 3.0, 1.0)), d)
        return unless(~is_sure, is_accepted, is_sure), select(t < -0.125, d * root * root * root, near_d)

    decay = supply.exponential_if(shape <= 1.0)
    base = supply.until_accepted(shape != 1.0, attempt, decay)
    return Gamma(base, select(shape < 1.0, decay, 0.0), shape)


def gamma(supply: Supply, shape: Value, scale: Value) -> Value:
    return standard(supply, shape).value() * scale


def scaled_log_gamma(supply: Supply, shape: Value, factor: Value) -> Value:
    """Return the logarithm times a factor about as small as the shape, which keeps it finite."""
    x = standard(supply, shape)
    return factor * log(x.base) - x.decay * (factor / abs(shape))


def chisquare(supply: Supply, df: Value) -> Value:
    return standard(supply, df * 0.5).value() * 2.0


def beta(supply: Supply, a: Value, b: Value) -> Value:
    x, y = standard(supply, a), standard(supply, b)

    def with_decays() -> Value:
        lead = _lead(x, y)
        lesser = exp(-abs(lead))
        return _share(x.base * select(lead < 0.0, lesser, 1.0), y.base * select(lead < 0.0, 1.0, lesser))

    return unless(at_most(a, b) < 1.0, with_decays, _share(x.base, y.base))


def f(supply: Supply, dfnum: Value, dfden: Value) -> Value:
    return _ratio(standard(supply, _half(dfnum)), dfnum, standard(supply, _half(dfden)), dfden)


def noncentral_chisquare(supply: Supply, df: Value, nonc: Value) -> Value:
    return _noncentral(supply, df, nonc).value() * 2.0


def noncentral_f(supply: Supply, dfnum: Value, dfden: Value, nonc: Value) -> Value:
    return _ratio(_noncentral(supply, dfnum, nonc), dfnum, standard(supply, _half(dfden)), dfden)


def _noncentral(supply: Supply, df: Value, nonc: Value) -> Gamma:
    """Draw half of a noncentral chi-square variate.

    It gains two degrees of freedom for each event of a Poisson process before the time `nonc / 2`. After
    the first event there is a whole degree, which can take the rest of `nonc` as a shifted normal's square.
    """
    time_left = nonc * 0.5 - exponential(supply.word(), df.dtype)
    has_event = time_left > 0.0
    shifted = fma(normal(supply.word(), df.dtype), math.sqrt(0.5), sqrt(abs(time_left)))
    x = standard(supply, select(has_event, fma(df, 0.5, 0.5), _half(df)))
    base = select(has_event, fma(shifted, shifted, x.value()), x.base)
    return Gamma(base, select(has_event, 0.0, x.decay), x.shape)


def _ratio(x: Gamma, dfnum: Value, y: Gamma, dfden: Value) -> Value:
    def with_decays() -> Value:
        return exp(_lead(x, y) + ((log(x.base) - log(dfnum)) - (log(y.base) - log(dfden))))

    return unless(at_most(x.shape, y.shape) < 1.0, with_decays, (x.base / dfnum) / (y.base / dfden))


def student(supply: Supply, df: Value) -> Value:
    x = standard(supply, _half(df))
    ordinary = normal(supply.word(), df.dtype) * (sqrt(x.shape) / sqrt(x.base))
    # The exponential may be infinite.
    return unless((x.shape < 1.0) & (ordinary != 0.0), lambda: ordinary * exp(x.decay / df), ordinary)


def _half(df: Value) -> Value:
    """Half of the least subnormal would be no shape at all."""
    return select(df * 0.5 == 0.0, df, df * 0.5)


def _share(x: Value, y: Value) -> Value:
    """Return `x / (x + y)`, from the lesser share so that a result near 1 is rounded only once."""
    lesser = (at_most(x, y) * 0.5) / fma(x, 0.5, y * 0.5)
    return select(x < y, lesser, 1.0 - lesser)


def _lead(x: Gamma, y: Gamma) -> Value:
    """Return the log of the ratio of the two exponential factors. Either alone may be infinite."""
    least = at_most(x.shape, y.shape)
    return (y.decay * (least / y.shape) - x.decay * (least / x.shape)) / least
