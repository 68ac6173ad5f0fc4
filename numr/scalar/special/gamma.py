"""The gamma function, its logarithm and that logarithm's derivative, for real arguments.

Stirling's formula, with a fitted excess in place of its divergent series, holds from 1 upward. Both
`Γ(x) = Γ(1 + x) / x` and the reflection `Γ(x) = π / (sin(πx) Γ(1 - x))` need only `Γ(1 + |x|)`.
"""

from __future__ import annotations

import math

from numr.contract import int32
from numr.scalar import coefficients, logarithm
from numr.scalar.approximation import like, ordered_sum, series, unless
from numr.scalar.floats import FORMATS, at_least, at_most, copysign, is_finite, is_nan
from numr.scalar.language import Value, convert, floor, fma, lookup, select
from numr.scalar.special import pairs
from numr.scalar.special.gamma_coefficients import (
    DIGAMMA_FAR,
    DIGAMMA_NEAR,
    DIGAMMA_ROOT,
    EXCESS,
    FACTORIALS,
    FAR_EXCESS,
    NEAR_TWO,
    PI,
    SLOPE_AT_TWO,
    STIRLING,
)
from numr.scalar.special.pairs import Pair, choose, exact_sum, exactly, exp_parts, scaled, tabled
from numr.scalar.trigonometric import take_out_whole

#: Beyond this size, Γ and its reciprocal are zero or infinite in every dtype.
_OUT_OF_RANGE = 400.0


def gamma(x: Value) -> Value:
    mantissa, k, divisor = _gamma_parts(x)
    return unless(floor(x) == x, lambda: _gamma_of_whole(x), scaled((mantissa / divisor).value, k))


def rgamma(x: Value) -> Value:
    mantissa, k, divisor = _gamma_parts(x)
    is_pole = (x <= 0.0) & (floor(x) == x)
    return select(is_pole, select(x == 0.0, x, 0.0), scaled((divisor / mantissa).value, -k))


def gammaln(x: Value) -> Value:
    size = abs(x)
    positive = log_gamma(size)

    def reflected() -> Value:
        return -(positive + pairs.log(pairs.magnitude(sine_over_pi(x)) * size)).value

    # So near zero the sign makes no difference, and the product with the sine would underflow.
    result = unless(x < -(2.0 ** -(FORMATS[x.dtype].precision + 4)), reflected, positive.value)
    is_ordinary = is_finite(result) & ((x > 0.0) | (floor(x) != x)) & is_finite(x)
    return select(is_ordinary, result, select(is_nan(x) | (x == -math.inf), x, math.inf))


def digamma(x: Value) -> Value:
    """Below 3, a polynomial is what remains when the zero and the two nearest poles are divided out."""
    y = select(x < 0.0, 1.0 - x, x)
    inverse = 1.0 / at_least(y, 3.0)
    deficit = fma(inverse, series(inverse * inverse, DIGAMMA_FAR[x.dtype]), 0.5)
    far = fma(-inverse, deficit, logarithm.log(y))
    small = at_most(y, 3.0)
    cleared = exact_sum(small, series(small - 1.5, DIGAMMA_NEAR[x.dtype])) + 1.0
    near = (cleared * (-tabled(DIGAMMA_ROOT, x) + small)).value / fma(small, small, small)
    positive = select(y < 3.0, near, far)

    def reflected() -> Value:
        r, _ = take_out_whole(x)
        cotangent = (sine_over_pi(0.5 - abs(r)) * tabled(PI, x)).value / sine_over_pi(r).value
        return select(r == 0.0, math.nan, positive - cotangent)

    return unless(x < 0.0, reflected, select(x == 0.0, copysign(like(x, math.inf), -x), positive))


def log_gamma(x: Value) -> Pair:
    """Return log Γ for a finite `x > 0`. Below 3 it comes from Γ(2 + t), which keeps both zeros exact."""
    is_far, is_least, is_less = x >= 3.0, x < 0.25, x < 1.25
    log_x = pairs.log(select(is_least, fma(x, x, x), x))
    inverse = 1.0 / at_least(x, 3.0)
    far = (log_x - 1.0) * (x - 0.5) + fma(
        inverse, series(inverse * inverse, FAR_EXCESS[x.dtype]), STIRLING[x.dtype][0]
    )
    shift = select(is_least, 0.0, select(is_less, 1.0, like(x, 2.0)))
    near = log_gamma_near_two(at_most(x, 3.0) - shift) - log_x.times_octave(convert(is_less, x.dtype))
    return choose(is_far, far, near)


def log_gamma_near_two(t: Value) -> Pair:
    """Return log Γ(2 + t), for `t` from -3/4 to 1."""
    slope, slope_low = SLOPE_AT_TWO[t.dtype]
    return Pair(*ordered_sum(like(t, slope), fma(t, series(t, NEAR_TWO[t.dtype]), slope_low))) * t


def stirling_excess(x: Value) -> Value:
    """Return `log Γ(x) - (x - 1/2) log x + x - log(2π) / 2`, for `x >= 1`."""
    inverse = 1.0 / x
    return inverse * series(inverse - 0.5, EXCESS[x.dtype])


def log_factorial(x: Pair) -> Pair:
    """Return log Γ(1 + x) for `x >= 0`, with an absolute error that its exponential does not show."""
    following = x + 1.0
    constant_part = tabled(STIRLING, x.high) + stirling_excess(following.high)
    return (pairs.log(following) - 1.0) * (x + 0.5) + constant_part


def log_gamma_1p(x: Value) -> Value:
    """Return log Γ(1 + x) for `x >= 0`, with an error that shrinks with `x`."""
    large = at_least(x, 1.0)
    log_part = logarithm.log1p(select(x < 1.0, x, x - 1.0))
    far = fma(large + 0.5, log_part - 1.0, stirling_excess(large) + (STIRLING[x.dtype][0] + 1.0))
    return select(x < 1.0, (log_gamma_near_two(at_most(x, 1.0)) - log_part).value, far)


def sine_over_pi(x: Value) -> Pair:
    """Return `sin(πx) / π`, which is exactly zero at whole numbers."""
    r, odd = take_out_whole(x)
    r = select(odd, -r, r)
    square = pairs.exact_product(r, r)
    first, *others = coefficients.SINC[x.dtype]
    dip = square * exact_sum(square.high * series(square.high, others), first)
    return (dip + 1.0) * r


def _gamma_parts(x: Value) -> tuple[Pair, Value, Pair]:
    """Return `m`, `k` and `d` with `Γ(x) = 2**k m / d`, where `m / d` cannot overflow."""
    is_negative = x < 0.0
    exponent = log_factorial(exactly(at_most(abs(x), _OUT_OF_RANGE)))
    mantissa, k = exp_parts(choose(is_negative, -exponent, exponent))
    spare = FORMATS[x.dtype].precision + 4
    divisor = choose(is_negative, sine_over_pi(x), exactly(at_most(x, _OUT_OF_RANGE)))
    return mantissa, k + spare, divisor.times_octave(2.0**spare)


def _gamma_of_whole(x: Value) -> Value:
    index = convert(select(x > 0.0, at_most(x, _OUT_OF_RANGE), 1.0), int32) - 1
    factorial = lookup(x.dtype, (*FACTORIALS[x.dtype], math.inf), index)
    return select(x > 0.0, factorial, select(x == 0.0, 1.0 / x, math.nan))
