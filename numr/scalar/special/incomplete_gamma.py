"""The regularised incomplete gamma functions and their inverses."""

from __future__ import annotations

import math

from numr.scalar import logarithm
from numr.scalar.approximation import like, unless
from numr.scalar.floats import at_least, at_most
from numr.scalar.language import Value, Values, fma, loop, select
from numr.scalar.special.error import ndtri
from numr.scalar.special.gamma import log_gamma_1p
from numr.scalar.special.incomplete_coefficients import GAMMA_SERIES
from numr.scalar.special.pairs import Pair, exact_sum, exactly, times_exp
from numr.scalar.special.tails import (
    MOST_ROUNDS,
    TERMS_PER_ROUND,
    Tails,
    continued_fraction,
    cube_root_quantile,
    deviance,
    epsilon,
    invert,
    log_probabilities,
    poisson_peak,
    small_shape_complement,
    temme_factor,
)

#: From this shape up, Temme's expansion reaches the last bit for `|ζ| <= 1`.
_LARGE_SHAPE = 12.0


def gammainc(a: Value, x: Value) -> Value:
    return _with_limits(a, x, _tails(a, x).lower, 0.0)


def gammaincc(a: Value, x: Value) -> Value:
    return _with_limits(a, x, _tails(a, x).upper, 1.0)


def gammaincinv(a: Value, p: Value) -> Value:
    return _quantile(a, p, ndtri(p), *log_probabilities(p), at_zero=0.0)


def gammainccinv(a: Value, q: Value) -> Value:
    log_upper, log_lower = log_probabilities(q)
    return _quantile(a, q, -ndtri(q), log_lower, log_upper, at_zero=1.0)


def _is_ordinary(x: Value) -> Value:
    return (x > 0.0) & (x < math.inf)


def _with_limits(a: Value, x: Value, ordinary: Value, at_zero: float) -> Value:
    limit = select(x < a, at_zero, select(x > a, 1.0 - at_zero, like(x, math.nan)))
    inside = select(_is_ordinary(a) & _is_ordinary(x), at_most(ordinary, 1.0), limit)
    return select((a < 0.0) | (x < 0.0), math.nan, inside)


def _tails(a: Value, x: Value) -> Tails:
    """Take the lower tail from its series, the upper from Legendre's fraction, or either from Temme."""
    gap = exact_sum(x, -a)
    drop, peak = deviance(a, gap, exactly(x)), poisson_peak(a)
    is_ordinary = _is_ordinary(a) & _is_ordinary(x)
    is_central = (a >= _LARGE_SHAPE) & (drop.high < a * 0.5)
    is_upper = select(is_central, x > a, x > at_least(a + 1.0, 1.5))

    def of_fraction(k: Value) -> tuple[Value, Value]:
        return k * (a - k), fma(k, 2.0, gap.high + 1.0)

    is_outer = is_ordinary & ~is_central
    fraction = continued_fraction(gap.high + 1.0, of_fraction, is_outer & is_upper)
    outer = peak * select(is_upper, a / fraction, _lower_series(a, x, is_outer & ~is_upper))
    factor = unless(is_central, lambda: temme_factor(GAMMA_SERIES[a.dtype], a, drop.value, is_upper), outer)
    direct = times_exp(factor, -drop)
    cancels = is_ordinary & ~is_upper & (a < 1.0) & (direct > 0.875)

    def complement() -> Value:
        return small_shape_complement(a, fma(a, logarithm.log(x), -log_gamma_1p(a)), lambda _: -x, cancels)

    lower = select(is_upper, 1.0 - direct, direct)
    upper = unless(cancels, complement, select(is_upper, direct, 1.0 - direct))
    return Tails(lower, upper, is_upper, factor, -drop, a * peak, -gap.high)


def _lower_series(a: Value, x: Value, needed: Value) -> Value:
    """Return `Σ xᵏ / ((a + 1) ... (a + k))`. The terms of a round share one denominator."""
    scale, one = 1.0 / (a + 1.0), like(a, 1.0)

    def advance(k: Value, term: Value, total: Value) -> Values:
        top, bottom, power = like(a, 0.0), one, one
        for ahead in range(TERMS_PER_ROUND):
            divisor = fma(k + float(ahead), scale, 1.0)
            power = power * (x * scale)
            top, bottom = fma(top, divisor, power), bottom * divisor
        share = term / bottom
        return k + float(TERMS_PER_ROUND), share * power, fma(share, top, total)

    def unfinished(_: Value, term: Value, total: Value) -> Value:
        return needed & (term > total * epsilon(a))

    state = loop(unfinished, advance, (like(a, 0.0), one, one), MOST_ROUNDS)
    return select(unfinished(*state), math.nan, state[2])


def _quantile(a: Value, p: Value, z: Value, log_lower: Pair, log_upper: Pair, at_zero: float) -> Value:
    # The first term of the series gives a bound from below, which for a tiny x is x itself.
    bound = times_exp(like(a, 1.0), (log_lower + log_gamma_1p(a)) / a)
    root = cube_root_quantile(a, z)
    far_out = -log_upper.high + logarithm.log(a)
    guess = select(a < 1.0, far_out - (1.0 - a) * logarithm.log1p(far_out), a * (root * root * root))
    is_solvable = _is_ordinary(a) & (p > 0.0) & (p < 1.0)
    is_settled = bound < epsilon(a)
    start = select(is_settled, bound, select(((a >= 1.0) | (far_out > 0.5)) & ~(guess < bound), guess, bound))
    x = invert(lambda x: _tails(a, x), log_lower, log_upper, start, is_solvable & ~is_settled)
    limit = select(p == at_zero, 0.0, select(p == 1.0 - at_zero, math.inf, like(a, math.nan)))
    return select(is_solvable, x, select(a >= 0.0, limit, math.nan))
