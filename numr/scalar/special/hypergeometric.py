"""Kummer's and Gauss's hypergeometric functions: the choice of a form, and of a method.

Each method estimates its error and gives NaN if that is too large. The quick ones in floats go first, and
what they leave goes to `hyper_paths`.
"""

from __future__ import annotations

import math

from numr.scalar import coefficients
from numr.scalar.approximation import like, unless
from numr.scalar.floats import FORMATS, at_least, at_most, is_finite, is_infinite, is_nan
from numr.scalar.language import Value, Values, branch, floor, fma, loop, select
from numr.scalar.special import pairs
from numr.scalar.special.gamma import log_factorial, sine_over_pi
from numr.scalar.special.hyper_near_one import MOST_EXCESS, near_one
from numr.scalar.special.hyper_paths import careful_sum
from numr.scalar.special.hyper_series import Bounded, Series, offset, plain_sum, roundoff
from numr.scalar.special.pairs import Pair, choose, exact_sum, exactly, magnitude, scaled, tabled, times_exp
from numr.scalar.special.states import in_parts, loop_in_bursts
from numr.scalar.trigonometric import take_out_whole

#: Gauss's series gives way to the solutions about 1 when `1 - x` is less than this.
_NEAR_ONE = 0.15
_MOST_ASYMPTOTIC_TERMS = 512


def hyp1f1(a: Value, b: Value, x: Value) -> Value:
    """Kummer's `M(a, b, x) = exp(x) M(b - a, b, -x)` makes x positive, or the series finite."""
    given, x = x, _bounded(x)
    other, is_pole = exact_sum(b, -a), _degree(exactly(b)) < math.inf
    degree, other_degree = _degree(exactly(a)), select(is_pole, math.inf, _degree(other))
    is_gentle = (abs(x) < b * 0.7) & (abs(a * x) < b * 3.0)
    reflects = (other_degree < degree) | ((degree == math.inf) & (x < 0.0) & ~is_gentle)
    series = Series(choose(reflects, other, exactly(a)), None, b, select(reflects, other_degree, degree))
    argument, zero = select(reflects, -x, x), like(x, 0.0)
    is_undefined = ~(is_finite(a) & is_finite(b)) | is_nan(x)
    diverges = is_pole & (degree > -b)
    needed = ~is_undefined & ~diverges

    is_far = (
        needed & (series.degree == math.inf) & (argument > fma(abs(a) + abs(other.high), 1.2, _digits(x)))
    )
    far = unless(is_far, lambda: _asymptotic(series, argument, reflects, is_far), like(x, math.nan))

    def summed() -> Value:
        remains = needed & is_nan(far)
        plain = plain_sum(series, argument, 1.0 - argument, remains)[0]
        overflows = (plain.value == math.inf) & (a > 0.0) & (b > 0.0) & (x > 0.0)
        one, growth = exactly(like(x, 1.0)), exactly(select(reflects, x, zero))
        value = _finished(series, exactly(argument), one, plain.if_accurate(), growth, remains & ~overflows)
        return select(overflows, math.inf, value)

    value = unless(needed & is_nan(far), summed, far)
    vanishes = (given < 0.0) & ((a > 0.0) | (other_degree < degree))
    value = select(is_infinite(given) & (a != 0.0), select(vanishes, 0.0, value * math.inf), value)
    return select(is_undefined, math.nan, select(diverges, math.inf, value))


def hyp2f1(a: Value, b: Value, c: Value, z: Value) -> Value:
    given, z = z, _bounded(z)
    c_less_a, c_less_b, is_pole = exact_sum(c, -a), exact_sum(c, -b), _degree(exactly(c)) < math.inf
    own = at_most(_degree(exactly(a)), _degree(exactly(b)))
    other = select(is_pole, math.inf, at_most(_degree(c_less_a), _degree(c_less_b)))
    excess, is_endless = c_less_a - b, at_most(own, other) == math.inf
    is_undefined = ~(is_finite(a) & is_finite(b) & is_finite(c)) | is_nan(z)
    at_one = is_endless & (z == 1.0)
    diverges = (
        (is_pole & (own > -c) & (z != 0.0)) | (is_endless & (z > 1.0)) | (at_one & (excess.high <= 0.0))
    )
    needed = ~is_undefined & ~diverges

    value = _gauss_series(a, b, c, z, (own, other), needed & ~at_one & (z != 0.0))
    value = unless(needed & at_one, lambda: _gauss_sum(exactly(c), excess, c_less_a, c_less_b), value)
    decays = [(p > 0.0) | (_degree(q) < own) for p, q in ((a, c_less_a), (b, c_less_b))]
    limit = select(decays[0] & decays[1], 0.0, value * math.inf)
    value = select(is_infinite(given) & (own != 0.0), limit, select(z == 0.0, 1.0, value))
    return select(is_undefined, math.nan, select(diverges, math.inf, value))


def _gauss_series(a: Value, b: Value, c: Value, z: Value, degrees: Values, needed: Value) -> Value:
    """Return a power of `1 - z` times a series that is finite, or else has its argument in [0, 1).

    Pfaff's transformation takes a negative z there. Euler's then turns one form into another: the terms of
    one shrink sooner, and those of the other cancel less.
    """
    own, other = degrees
    degree, base, one = at_most(own, other), exact_sum(-z, 1.0), exactly(like(z, 1.0))
    is_endless = degree == math.inf
    pfaff = is_endless & (z < 0.0)
    x, y = choose(pfaff, exactly(-z) / base, exactly(z)), choose(pfaff, one / base, base)
    excess = choose(pfaff, exact_sum(b, -a), exact_sum(c, -a) - b)

    def parameters(euler: Value) -> tuple[Pair, Pair]:
        return choose(euler, exact_sum(c, -a), exactly(a)), choose(
            euler ^ pfaff, exact_sum(c, -b), exactly(b)
        )

    p, q = (parameter.high for parameter in parameters(excess.high < 0.0))
    is_near = needed & is_endless & (y.high < _NEAR_ONE) & (abs(excess.high) < MOST_EXCESS)
    is_near &= abs(p * q) * y.high < at_least(abs(excess.high), 1.0) * 4.0
    cancels = ~is_near & (at_most(p, q) < -1.0) & (abs(p * q) * x.high > at_least(abs(c), 1.0) * 3.0)
    euler = (is_endless & ((excess.high < 0.0) ^ cancels)) | (other < own)
    first, second = parameters(euler)
    ends = _degree(first) == degree
    first, second = choose(ends, first, second), choose(ends, second, first)
    series = Series(first, second, c, degree)

    plain = plain_sum(series, select(is_near, 0.5, x.high), select(is_near, 0.5, y.high), needed)
    value = unless(
        is_near,
        lambda: near_one(series, second, y.high, plain, is_near).if_accurate(),
        plain[0].if_accurate(),
    )
    power = choose(pfaff, exactly(-select(euler, b, a)), choose(euler, excess, exactly(like(z, 0.0))))
    exponent = branch(
        (power.high != 0.0) & (z != 1.0), lambda: in_parts(pairs.log(magnitude(base)) * power), (one.low,) * 2
    )
    value = _finished(series, x, y, value, Pair(*exponent), needed)

    # Only a polynomial reaches 1 or beyond.
    r, odd = take_out_whole(power.high)
    beyond = select((r == 0.0) & (power.low == 0.0), select(odd, -value, value), math.nan)
    at_one = select(power.high == 0.0, value, select(power.high > 0.0, 0.0, like(z, math.inf)))
    return select(z > 1.0, beyond, select(z == 1.0, at_one, value))


def _finished(series: Series, x: Pair, y: Pair, quick: Value, exponent: Pair, needed: Value) -> Value:
    """Return the series times `exp(exponent)`, summing it again where the quick sum is NaN."""
    remains = needed & is_nan(quick)
    value, octaves = branch(remains, lambda: careful_sum(series, x, y, remains), (quick, like(quick, 0.0)))

    def grown() -> Value:
        return times_exp(value, exponent + tabled(coefficients.LN2, value) * octaves)

    return unless(exponent.high != 0.0, grown, scaled(value, octaves))


def _asymptotic(series: Series, x: Value, is_reflected: Value, needed: Value) -> Value:
    """Return Kummer's function for a large x, if its algebraic part is lost beside the exponential one."""
    a, b, eps = series.a, exactly(series.c), roundoff(x)
    first, second, inverse = -a + 1.0, b - a, 1.0 / x

    def advance(k: Value, term: Value, total: Value, mass: Value) -> Values:
        term *= offset(first, k) * inverse * offset(second, k) / (k + 1.0)
        return k + 1.0, term, total + term, fma(abs(term), k + 6.0, mass)

    def unfinished(k: Value, term: Value, total: Value, _: Value) -> Value:
        return needed & (abs(term) > abs(total) * eps) & (k < x)

    start = like(x, 0.0), like(x, 1.0), like(x, 1.0), like(x, 6.0)
    _, term, total, mass = loop_in_bursts(unfinished, advance, start, _MOST_ASYMPTOTIC_TERMS)
    (log_b, b_sign), (log_a, a_sign), log_x = _log_gamma(b), _log_gamma(a), pairs.log(x)
    power = log_x * second
    log_ratio = log_a.high - _log_gamma(second)[0].high + fma(-a.high, log_x.high, power.high) - x
    is_lost = (
        log_ratio + abs(a.high * inverse * (second.high - 1.0)) < math.log(eps) + pairs.log(abs(total)).high
    )
    error = fma(mass, eps, abs(term) * 8.0) + abs(total) * _error_of_logs(log_a, log_b, power)
    factor = select(is_lost, Bounded(total, error).if_accurate() * a_sign * b_sign, math.nan)
    return times_exp(factor, log_b - log_a - power + select(is_reflected, 0.0, x))


def _gauss_sum(*arguments: Pair) -> Value:
    """Return `Γ(p) Γ(q) / (Γ(r) Γ(s))`. It is a loop because that compiles sooner."""

    def advance(index: Value, sign: Value, error: Value, high: Value, low: Value) -> Values:
        above, below = choose(index == 0.0, *arguments[:2]), choose(index == 2.0, *arguments[2:])
        term, own_sign = _log_gamma(choose(index < 2.0, above, below))
        total = Pair(high, low) + choose(index < 2.0, term, -term)
        return index + 1.0, sign * own_sign, error + _error_of_logs(term), total.high, total.low

    zero = like(arguments[0].high, 0.0)
    _, sign, error, *total = loop(
        lambda index, *_: index < 4.0, advance, (zero, zero + 1.0, zero, zero, zero), 4
    )
    return times_exp(Bounded(sign, error).if_accurate(), Pair(*total))


def _log_gamma(x: Pair) -> tuple[Pair, Value]:
    """Return `log |Γ(x)|` and the sign, by `Γ(x) = Γ(1 + x) / x` or by reflection."""
    r, odd = take_out_whole(x.high)
    reflected = sine_over_pi(r + x.low)
    divisor = choose(x.high > 0.0, x, choose(odd, -reflected, reflected))
    growth = log_factorial(magnitude(x))
    size = choose(x.high > 0.0, growth, -growth) - pairs.log(magnitude(divisor))
    return size, select(divisor.high < 0.0, -1.0, like(r, 1.0))


def _error_of_logs(*terms: Pair) -> Value:
    """Estimate the absolute error of a sum of logarithms from `pairs.log`."""
    return (
        sum((abs(term.high) for term in terms[1:]), abs(terms[0].high)) * roundoff(terms[0].high) * 2.0**-12
    )


def _degree(parameter: Pair) -> Value:
    """Return the degree at which this parameter ends the series, or infinity."""
    ends = (parameter.high <= 0.0) & (floor(parameter.high) == parameter.high) & (parameter.low == 0.0)
    return select(ends, abs(parameter.high), math.inf)


def _bounded(x: Value) -> Value:
    """Replace an infinity by a number so large that it gives the sign of the limit."""
    return select(
        is_infinite(x), select(x < 0.0, -1.0, like(x, 1.0)) * 2.0 ** (FORMATS[x.dtype].bias // 2), x
    )


def _digits(x: Value) -> float:
    """Return an exponent whose exponential is lost beside 1."""
    return FORMATS[x.dtype].precision * 0.75
