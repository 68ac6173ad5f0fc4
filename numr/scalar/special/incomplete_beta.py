"""The regularised incomplete beta function and its inverse."""

from __future__ import annotations

import math

from numr.scalar.approximation import like, unless
from numr.scalar.floats import FORMATS, at_least, at_most, polynomial
from numr.scalar.language import Value, fma, select, sqrt
from numr.scalar.logarithm import log_of_sum
from numr.scalar.special.beta import log_leading_divisor
from numr.scalar.special.error import ndtri
from numr.scalar.special.incomplete_coefficients import BETA_SERIES
from numr.scalar.special.pairs import Pair, exact_product, exact_sum, exactly, times_exp
from numr.scalar.special.tails import (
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

#: From this `ab / (a + b)` up, Temme's expansion reaches the last bit for `ζ²/2` up to the second.
_LARGE_SIZE, _CENTRAL = 20.0, 0.15


def betainc(a: Value, b: Value, x: Value) -> Value:
    limit = select(a < b, 1.0, select(a > b, 0.0, like(x, math.nan)))
    inside = select(_are_ordinary(a, b), at_most(_tails(a, b, x).lower, 1.0), limit)
    is_defined = (a >= 0.0) & (b >= 0.0) & (x >= 0.0) & (x <= 1.0) & (_are_ordinary(a, b) | (a != b))
    return select(is_defined, select((x == 0.0) | (x == 1.0), abs(x), inside), math.nan)


def betaincinv(a: Value, b: Value, p: Value) -> Value:
    """Solve for the odds `x / (1 - x)`, which resolve both ends of the interval."""

    def tails_at(odds: Value) -> Tails:
        is_high = odds > 1.0
        nearer = select(is_high, 1.0, odds) / (odds + 1.0)
        tails = _tails(select(is_high, b, a), select(is_high, a, b), nearer)
        return tails._replace(
            lower=select(is_high, tails.upper, tails.lower),
            upper=select(is_high, tails.lower, tails.upper),
            is_upper=tails.is_upper ^ is_high,
            density_slope=select(is_high, -tails.density_slope, tails.density_slope),
        )

    log_lower, log_upper = log_probabilities(p)
    is_solvable = _are_ordinary(a, b) & (p > 0.0) & (p < 1.0)
    start, is_settled = _first_odds(a, b, ndtri(p), log_lower, log_upper)
    odds = invert(tails_at, log_lower, log_upper, start, is_solvable & ~is_settled)
    x = select(odds > 1.0, 1.0 - 1.0 / (odds + 1.0), odds / (odds + 1.0))
    # Two tiny shapes make a plateau, on which one rounding of `p` would move `x` by half its digits or more.
    level = b / (a + b)
    is_flat = (a + b < math.sqrt(epsilon(p))) & (abs(p - level) < level * fma(a, 2000.0, 4 * epsilon(p)))
    x = select((a == b) & (p == 0.5), 0.5, select(is_flat, math.nan, x))
    is_end = (a > 0.0) & (b > 0.0) & ((p == 0.0) | (p == 1.0))
    return select(is_solvable, x, select(is_end, abs(p), math.nan))


def _are_ordinary(a: Value, b: Value) -> Value:
    return (a > 0.0) & (a < math.inf) & (b > 0.0) & (b < math.inf)


def _tails(a: Value, b: Value, x: Value) -> Tails:
    total, y = exact_sum(a, b), exact_sum(-x, 1.0)
    # This is `(a + b) x - a`, with the terms that cancel taken first.
    leading = exact_product(total.high, x)
    gap = exact_sum(leading.high, -a) + leading.low + exact_product(total.low, x)
    drop = deviance(a, gap, total, exactly(x)) + deviance(b, -gap, total, y)
    size = at_most(a, b) * (at_least(a, b) / total.high)
    is_ordinary = _are_ordinary(a, b) & (x > 0.0) & (x < 1.0)
    is_central = (size >= _LARGE_SIZE) & (drop.high < size * _CENTRAL)
    is_upper = gap.high > select(is_central, 0.0, fma(x, -2.0, 1.0))

    # From here on the tail is a lower one, with the two ends exchanged if need be.
    own, other = select(is_upper, b, a), select(is_upper, a, b)
    near, far = select(is_upper, y.high, x), select(is_upper, x, y.high)
    margin = select(is_upper, gap.high, -gap.high) + 1.0
    peaks = poisson_peak(a) / poisson_peak(total.high) * poisson_peak(b)
    fraction = _fraction(own, other, near, far, margin, is_ordinary & ~is_central)
    # The two forms are equal. Each underflows early where the other is used.
    outer = peaks * select(own > 1.0, size / (fraction * own), other / total.high / fraction)
    factor = unless(is_central, lambda: temme_factor(_taylor_series(a, b), size, drop.value, is_upper), outer)
    direct = times_exp(factor, -drop)
    cancels = is_ordinary & (own < 1.0) & (direct > 0.875)

    def complement() -> Value:
        spare = FORMATS[x.dtype].precision  # or the product might be subnormal
        logarithm = log_of_sum(near * 2.0**spare * (total.high + 1.0), None, exponent=like(x, -spare))
        first_term = fma(own, logarithm, -log_leading_divisor(own, other).value)
        return small_shape_complement(own, first_term, lambda k: (k - other) * near, cancels)

    rest = unless(cancels, complement, 1.0 - direct)
    lower, upper = select(is_upper, rest, direct), select(is_upper, direct, rest)
    return Tails(lower, upper, is_upper, factor, -drop, peaks * size, -gap.high)


def _fraction(a: Value, b: Value, x: Value, y: Value, margin: Value, needed: Value) -> Value:
    """Return `xᵃ yᵇ / (a B(a, b) I)`, by the even part of the classical continued fraction.

    `margin` is `1 + a - (a + b) x`. With it given accurately, nothing cancels (DiDonato and Morris).
    """

    def terms(m: Value) -> tuple[Value, Value]:
        """Return the numerator but for its factor `a + m - 1`, and the denominator."""
        inverse = 1.0 / (a + fma(m, 2.0, -1.0))
        share = (b - m) * x * inverse * m
        last = (a + m) / (a + fma(m, 2.0, 1.0)) * fma(m, y + 1.0, margin)
        return share * (((a + b) + (m - 1.0)) * x * inverse), m + share + last

    def later_terms(k: Value) -> tuple[Value, Value]:
        numerator, denominator = terms(k + 1.0)
        return numerator * (a + k), denominator

    numerator, denominator = terms(like(a, 1.0))
    return margin / (a + 1.0) + numerator / continued_fraction(denominator, later_terms, needed)


def _taylor_series(a: Value, b: Value) -> list[Value]:
    skew, spread = (b - a) / (a + b), a / (a + b) * (b / (a + b))
    terms: list[Value] = []
    rest = BETA_SERIES[a.dtype]
    while rest:
        length = len(terms) // 2 + 1
        term, rest = polynomial(spread, rest[:length]), rest[length:]
        terms.append(term * skew if len(terms) % 2 else term)
    return terms


def _first_odds(a: Value, b: Value, z: Value, log_lower: Pair, log_upper: Pair) -> tuple[Value, Value]:
    """Return a guess at the odds, and whether it is the answer already.

    The first term of each tail's series bounds the odds, closely near that end. Between the ends, the
    odds are a ratio of two gamma variables, and each takes its share of the normal score.
    """

    def reach(own: Value, other: Value, log_tail: Pair) -> Value:
        return times_exp(like(a, 1.0), (log_tail + log_leading_divisor(own, other)) / own)

    left, right = reach(a, b, log_lower), reach(b, a, log_upper)
    least, most = left / (a + b + 1.0), (a + b + 1.0) / right
    a_like, b_like = at_least(a, 1.0), at_least(b, 1.0)
    total = a_like + b_like
    root = cube_root_quantile(a_like, z * sqrt(b_like / total))
    root = root / cube_root_quantile(b_like, -z * sqrt(a_like / total))
    between = at_most(at_least(a_like / b_like * (root * root * root), least), most)
    is_left, is_right = left < (a + 1.0) * 0.125, right < (b + 1.0) * 0.125
    start = select(is_left, least, select(is_right, most, between))
    return start, (left < epsilon(a)) | (right < epsilon(a))
