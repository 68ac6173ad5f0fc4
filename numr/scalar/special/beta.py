"""The beta function and its logarithm."""

from __future__ import annotations

import math

from numr.scalar import logarithm
from numr.scalar.approximation import like
from numr.scalar.floats import FORMATS, at_least, at_most, is_finite, is_nan
from numr.scalar.language import Value, Values, branch, floor, fma, select
from numr.scalar.special import pairs
from numr.scalar.special.gamma import log_factorial, log_gamma_1p, sine_over_pi, stirling_excess
from numr.scalar.special.gamma_coefficients import EXCESS
from numr.scalar.special.pairs import Pair, choose, exact_sum, exactly, times_exp
from numr.scalar.trigonometric import take_out_whole

#: If both arguments are beyond this, the beta function underflows.
_VANISHING = 2000.0


def beta(a: Value, b: Value) -> Value:
    least, most = _in_order(a, b)
    size, sign = _log_size_and_sign(at_most(least, _VANISHING), most)
    return _with_limits(least, most, sign, times_exp(sign, size), 0.0, sign * math.inf)


def betaln(a: Value, b: Value) -> Value:
    least, most = _in_order(a, b)
    size, sign = _log_size_and_sign(least, most)
    return _with_limits(
        least,
        most,
        sign,
        select((abs(least) == 1.0) & (most == 1.0), 0.0, size.value),
        -math.inf,
        like(a, math.inf),
    )


def log_leading_divisor(a: Value, b: Value) -> Pair:
    """Return `log(a B(a, b) (a + b + 1)**a)`, with an error that shrinks with `a`."""
    before, after = 1.0 / (b + 1.0), 1.0 / (a + b + 1.0)
    # The slope of the chord of Stirling's excess, by Horner's rule for both its ends at once.
    height, slope = like(a, 0.0), like(a, 0.0)
    for coefficient in reversed(EXCESS[a.dtype]):
        height, slope = fma(height, before - 0.5, coefficient), fma(slope, after - 0.5, height)
    excess_fall = fma(slope, after, height) * before * after
    growth = at_least(a * before, 2.0 ** -FORMATS[a.dtype].precision)
    mean_slope = (b + 0.5) * before * (logarithm.log1p(growth) / growth)
    return pairs.log1p(exactly(a) / b) + fma(a, (1.0 - mean_slope) + excess_fall, log_gamma_1p(a))


def _in_order(a: Value, b: Value) -> tuple[Value, Value]:
    return select(a < b, a, b), select(a < b, b, a)


def _with_limits(
    least: Value, most: Value, sign: Value, ordinary: Value, vanished: float, grown: Value
) -> Value:
    """As `most` grows without bound, the result becomes `vanished`, or `grown` if `least` is not positive."""
    result = select(sign == 0.0, vanished, select(is_finite(sign), ordinary, math.inf))
    result = select(most == math.inf, select(least > 0.0, vanished, grown), result)
    return select(is_nan(least) | is_nan(most), math.nan, result)


def _log_of_positive(small: Pair, large: Pair) -> Pair:
    """Stirling's formula, with the terms of `large` and of the sum taken together so that none cancel."""
    following = large + 1.0
    total = following + small
    rise = (
        pairs.log1p(small / following) * (large + 0.5)
        + (pairs.log(total) - 1.0) * small
        + (stirling_excess(total.high) - stirling_excess(following.high))
    )
    return log_factorial(small) - rise + pairs.log(small / large + 1.0) - pairs.log(small)


def _log_size_and_sign(least: Value, most: Value) -> tuple[Pair, Value]:
    """Return `log |B|` and the sign, which is 0 at a zero and infinite at a pole.

    Reflection turns a beta function of negative arguments into one of positive ones, or its reciprocal.
    """
    total = exact_sum(least, most)
    is_reflected, is_balanced = least <= 0.0, (most > 0.0) & (total.high <= 0.0)

    def reflected_arguments() -> Values:
        first = choose(is_balanced, -total, exactly(-least)) + 1.0
        second = choose(most > 0.0, choose(is_balanced, exactly(most), total), exact_sum(-most, 1.0))
        small, large = (
            choose(x, first, second) for x in (first.high < second.high, first.high >= second.high)
        )
        return small.high, small.low, large.high, large.low

    zero = like(least, 0.0)
    parts = branch(is_reflected, reflected_arguments, (least, zero, most, zero))
    size = _log_of_positive(Pair(*parts[:2]), Pair(*parts[2:]))

    def with_sines() -> Values:
        one = exactly(like(least, 1.0))
        r, odd = take_out_whole(total.high)
        top = choose(total.high > 0.0, one, sine_over_pi(select(odd, -(r + total.low), r + total.low)))
        bottom = sine_over_pi(least)
        other = choose(
            most > 0.0, choose(is_balanced, one, exactly(most)), sine_over_pi(most) * (-total + 1.0)
        )
        # Where two poles cancel, the sines' ratio tends to plus or minus one.
        cancels = is_balanced & (floor(least) == least) & (floor(most) == most) & is_finite(least)
        top, bottom = choose(cancels, one, top), choose(cancels, one, bottom)
        logs = [pairs.log(pairs.magnitude(x)) for x in (top, bottom, other)]
        whole = choose(is_balanced, size, -size) + logs[0] - logs[1] - logs[2]
        is_negative = (top.high < 0.0) ^ (bottom.high < 0.0) ^ (other.high < 0.0)
        is_negative ^= cancels & take_out_whole(most)[1]
        sign = select(top.high == 0.0, 0.0, select(is_negative, -1.0, one.high))
        is_regular = (abs(bottom.high) > 0.0) & (abs(other.high) > 0.0)
        return whole.high, whole.low, select(is_regular, sign, math.inf)

    high, low, sign = branch(is_reflected, with_sines, (size.high, size.low, like(least, 1.0)))
    return Pair(high, low), sign
