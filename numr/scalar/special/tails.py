"""What the incomplete gamma and beta functions share: the leading factor, expansions and inversion.

Each computes one tail, as a factor and an exponent, and takes the other from it. A loop that does not
converge within its limit gives NaN.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from numr.scalar import coefficients, logarithm
from numr.scalar.approximation import like, unless
from numr.scalar.exponential import exp, expm1
from numr.scalar.floats import FORMATS, at_least, at_most, is_finite
from numr.scalar.language import Operand, Value, Values, fma, loop, select, sqrt
from numr.scalar.special import pairs
from numr.scalar.special.error import scaled_tail
from numr.scalar.special.gamma import log_gamma_1p, stirling_excess
from numr.scalar.special.pairs import Pair, choose, exact_sum, exactly

#: The terms that a loop takes between its divisions and tests.
TERMS_PER_ROUND = 4
MOST_ROUNDS = 100
_MOST_NEWTON_STEPS = 40


class Tails(NamedTuple):
    """A distribution at one point. Slopes are in the logarithm of the point, or of its odds."""

    lower: Value
    upper: Value
    #: Which of the two is `factor exp(exponent)`.
    is_upper: Value
    factor: Value
    exponent: Pair
    #: The size of that tail's slope is `density exp(exponent)`.
    density: Value
    #: The slope of the logarithm of that.
    density_slope: Value


def epsilon(x: Value) -> float:
    return 2.0 ** -FORMATS[x.dtype].precision


def deviance(count: Value, gap: Pair, *factors: Pair) -> Pair:
    """Return `count log(count / mean) + gap`, where `mean = count + gap` is the product of the factors."""
    s = gap.times_octave(0.25) / (gap.times_octave(0.25) + count * 0.5)
    near = gap * s - pairs.atanh_tail(s) * count
    ratio, octaves = pairs.normalized(exactly(count))
    for factor in factors:
        mantissa, k = pairs.normalized(factor)
        ratio, octaves = ratio / mantissa, octaves - k
    far = (pairs.log(ratio) + pairs.tabled(coefficients.LN2, count) * octaves) * count + gap
    found = choose(abs(s.high) < 0.17, near, far)
    huge = 2.0 ** (FORMATS[count.dtype].bias - 2)
    return choose(found.high < huge, found, exactly(like(count, huge)))


def poisson_peak(a: Value) -> Value:
    """Return `a**a exp(-a) / Γ(1 + a)`."""
    large = at_least(a, 1.0)
    exponent = unless(
        a < 1.0, lambda: fma(a, logarithm.log(a), -a) - log_gamma_1p(a), -stirling_excess(large)
    )
    return exp(exponent) * select(a < 1.0, 1.0, math.sqrt(0.5 / math.pi) / sqrt(large))


def temme_factor(taylor: Sequence[Operand], size: Value, drop: Value, is_upper: Value) -> Value:
    """Return a tail of the distribution `exp(-size ζ²/2) f(ζ)` times `exp(drop)`, for `drop = size ζ²/2`.

    Integration by parts moves each term of the Taylor series of `f` to the one two places below, and what
    reaches the constant term is the whole integral.
    """
    inverse = 1.0 / size
    distance = sqrt(drop * inverse * 2.0)
    zeta = select(is_upper, distance, -distance)
    current = following = total = like(size, 0.0)
    for m in reversed(range(len(taylor))):
        total = fma(total, zeta, current)
        current, following = fma(following, inverse * float(m + 1), taylor[m]), current
    correction = total * math.sqrt(0.5 / math.pi) / (current * sqrt(size))
    return fma(scaled_tail(sqrt(drop)).value, 0.5, select(is_upper, correction, -correction))


def continued_fraction(first: Value, terms: Callable[[Value], tuple[Value, Value]], needed: Value) -> Value:
    """Return `first + a₁ / (b₁ + a₂ / (b₂ + ...))` for `first >= 1`, where `terms(k)` is `aₖ, bₖ`.

    Wallis's recurrences need no division, and their determinant gives the last change without cancellation.
    """
    scale, zero, one = 1.0 / first, like(first, 0.0), like(first, 1.0)

    def advance(k: Value, top: Value, last_top: Value, last_bottom: Value, determinant: Value) -> Values:
        bottom = one
        for ahead in range(TERMS_PER_ROUND):
            a, b = terms(k + float(ahead))
            a, b = a * scale * scale, b * scale
            top, last_top = fma(b, top, a * last_top), top
            bottom, last_bottom = fma(b, bottom, a * last_bottom), bottom
            determinant = determinant * a
        shrink = 1.0 / bottom
        shrunk = (x * shrink for x in (top, last_top, last_bottom, determinant * shrink))
        return k + float(TERMS_PER_ROUND), *shrunk

    def unfinished(_: Value, top: Value, __: Value, last_bottom: Value, determinant: Value) -> Value:
        return needed & (abs(determinant) > abs(top * last_bottom) * epsilon(first))

    state = loop(unfinished, advance, (one, one, one, zero, one), MOST_ROUNDS)
    return select(unfinished(*state), math.nan, state[1] * first)


def small_shape_complement(a: Value, leading: Value, ratio: Callable[[Value], Value], needed: Value) -> Value:
    """Return `1 - exp(leading) (1 + a Σ tₖ / (a + k))` for `tₖ = tₖ₋₁ ratio(k) / k`, even if it is tiny."""

    def advance(k: Value, term: Value, total: Value) -> Values:
        inverse = 1.0 / (k * (a + k))
        rising = term * ratio(k) * inverse
        return k + 1.0, rising * (a + k), total + rising

    def unfinished(_: Value, term: Value, __: Value) -> Value:
        return needed & (abs(term) > epsilon(a))

    one = like(a, 1.0)
    state = loop(unfinished, advance, (one, one, like(a, 0.0)), TERMS_PER_ROUND * MOST_ROUNDS)
    grown = expm1(leading)
    return select(unfinished(*state), math.nan, -fma(grown + 1.0, a * state[2], grown))


def cube_root_quantile(a: Value, z: Value) -> Value:
    """Return about `∛(x / a)` for the gamma quantile `x` of the normal score `z` (Wilson and Hilferty)."""
    third = (1 / 3) / sqrt(a)
    return at_least(fma(third, z - third, 1.0), 2.0**-10)


def log_probabilities(p: Value) -> tuple[Pair, Pair]:
    """Return the logarithms of `p` and of `1 - p`."""
    return pairs.log(p), pairs.log(exact_sum(-p, 1.0))


def invert(
    tails_at: Callable[[Value], Tails], log_lower: Pair, log_upper: Pair, start: Value, needed: Value
) -> Value:
    """Return the positive point whose tails have these logarithms, or `start` where it is not needed.

    The logarithm of either tail is concave in that of the point, so Newton's method converges on it.
    Following the smaller tail keeps clear of the flat ends, and each step fits an exponential.
    """
    form = FORMATS[start.dtype]
    least, most = 2.0 ** (2 - form.bias - form.precision), (2 - 2 * epsilon(start)) * 2.0**form.bias
    near = 2.0 ** -(form.precision // 3 + 2)

    def advance(x: Value, _: Value) -> Values:
        tails = tails_at(x)
        is_upper = tails.upper < tails.lower
        is_direct = is_upper == tails.is_upper
        smaller, larger = at_most(tails.lower, tails.upper), at_least(tails.lower, tails.upper)
        size = at_least(select(is_direct, tails.factor, smaller), least)
        excess = (
            choose(is_direct, tails.exponent, exactly(like(x, 0.0)))
            + pairs.log(size)
            - choose(is_upper, log_upper, log_lower)
        ).value
        slope = tails.density / tails.factor * select(is_direct, 1.0, larger / size)
        slope = select(is_upper, -slope, slope)
        newton = at_least(at_most(-excess / slope, 2.0**12), -(2.0**12))
        bend = at_least((tails.density_slope - slope) * newton, -0.8)
        bends = (abs(bend) > epsilon(x)) & (abs(excess) < 2.0 ** (form.precision - 10))
        step = newton * select(bends, logarithm.log1p(bend) / bend, 1.0)
        moved = at_least(at_most(x * exp(step), most), least)
        is_close = (abs(newton) < near) & (abs(excess) < near) | (abs(newton) < 16 * epsilon(x))
        return moved, ~is_close & (moved != x) & is_finite(moved)

    within = at_least(at_most(start, most), least)
    x, unfinished = loop(lambda _, going: going, advance, (within, needed), _MOST_NEWTON_STEPS)
    return select(needed, select(unfinished, math.nan, select(x == least, 0.0, x)), start)
