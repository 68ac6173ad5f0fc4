"""Orthogonal polynomials and spherical harmonics, by their recurrences in the degree.

Near an end of the interval, successive values nearly agree and the plain recurrence loses `n²` roundings.
Carrying their difference instead (Reinsch's form) loses about `√n`.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from numr.scalar import coefficients
from numr.scalar.approximation import like, unless
from numr.scalar.elements import Complex
from numr.scalar.floats import FORMATS, at_least, at_most, is_finite, is_infinite, is_nan
from numr.scalar.language import Value, Values, floor, fma, loop, select, sqrt
from numr.scalar.special import complex_plane, pairs
from numr.scalar.special.gamma import log_factorial
from numr.scalar.special.jacobi import careful_jacobi
from numr.scalar.special.pairs import Pair, choose, exact_product, exact_sum, exactly, scaled, tabled
from numr.scalar.trigonometric import sin_and_cos, take_out_whole

#: A higher degree gives NaN, so that no call is endless.
MOST_DEGREE = 10**6


def eval_legendre(n: Value, x: Value) -> Value:
    return _classical(select(n < 0.0, -1.0 - n, n), x, 1.0, lambda k: k / (k + 1.0))


def eval_chebyt(n: Value, x: Value) -> Value:
    return _classical(abs(n), x, 1.0, lambda k: like(k, 1.0))


def eval_chebyu(n: Value, x: Value) -> Value:
    found = _classical(select(n < -1.0, -2.0 - n, abs(n)), x, 2.0, lambda k: like(k, 1.0))
    return select(n == -1.0, 0.0, select(n < 0.0, -found, found))


def eval_hermite(n: Value, x: Value) -> Value:
    twice = abs(x) * 2.0

    def step(k: Value, current: Value, previous: Value) -> Values:
        return fma(twice, current, k * -2.0 * previous), current

    return _unless_nan(_with_parity(n, x, scaled(*_recur(n, step, twice, like(x, 1.0)))), x)


def eval_laguerre(n: Value, x: Value) -> Value:
    def step(k: Value, current: Value, difference: Value) -> Values:
        difference = fma(-x, current, k * difference) / (k + 1.0)
        return current + difference, difference

    size, octaves = _recur(n, step, 1.0 - x, -x)
    found = select(is_infinite(size), _with_parity(n, -x, abs(size)), scaled(size, octaves))
    return _unless_nan(select((n < 0.0) & _is_whole(n), 0.0, found), x)


def eval_jacobi(n: Value, alpha: Value, beta: Value, x: Value) -> Value:
    """The difference is from the previous value times the ratio that holds at the nearer end."""
    a, b = select(x < 0.0, beta, alpha), select(x < 0.0, alpha, beta)
    half_gap, both = (abs(x) - 1.0) * 0.5, (a + 1.0) + (b + 1.0)

    def step(k: Value, current: Value, difference: Value) -> Values:
        t = fma(k - 1.0, 2.0, both)
        inverse = 1.0 / ((k + 1.0) * ((k - 1.0) + both) * t)
        difference = fma((t + 1.0) * t * half_gap, current, k * (k + b) * difference) * ((t + 2.0) * inverse)
        return fma(current, ((k + 1.0) + a) / (k + 1.0), difference), difference

    found = scaled(*_recur(n, step, fma(both, half_gap, a + 1.0), both * half_gap))
    # A step holds a parameter's cube, which must not overflow.
    is_stable = (at_most(a, b) > -1.0) & (at_least(a, b) < 2.0 ** (FORMATS[x.dtype].bias // 4))
    needs_care = ~is_stable & _is_degree(n) & (n > 0.0)
    degree = select(needs_care, n, 0.0)
    found = unless(needs_care, lambda: careful_jacobi(degree, a, b, abs(x), MOST_DEGREE), found)
    found = select((a == b) & (x == 0.0) & _is_degree(n) & take_out_whole(n)[1], 0.0, found)
    return _unless_nan(select((n < 0.0) & _is_whole(n), 0.0, _with_parity(n, x, found)), x, alpha, beta)


def lpmv(m: Value, n: Value, x: Value) -> Value:
    n, order = select(n < 0.0, -1.0 - n, n), abs(m)
    sine_squared = exact_sum(x, 1.0) * exact_sum(-x, 1.0)
    size, exponent = _associated(n, order, x, abs(x) - 1.0, pairs.log(sine_squared).times_octave(0.5))
    exponent = choose(m > 0.0, exponent + _log_ratio(n, order), exponent)
    found = select(is_infinite(size), size, _with_parity(m, -m, pairs.times_exp(size, exponent)))
    inside = select((abs(x) == 1.0) & (m != 0.0) | (m > n), 0.0, found)
    is_defined = _is_degree(n) & (floor(m) == m) & (m >= -n) & ((abs(x) <= 1.0) | (m == 0.0))
    return select(is_defined, inside, math.nan)


def sph_harm_y(n: Value, m: Value, theta: Value, phi: Value) -> Complex:
    sine, cosine = sin_and_cos(theta)
    order, gap = abs(m), -(sine * sine) / (abs(cosine) + 1.0)
    size, exponent = _associated(n, order, cosine, gap, pairs.log(abs(sine)))
    size = _with_parity(m, -m, size) * sqrt(fma(n, 2.0, 1.0) * (0.25 / math.pi))
    exponent = exponent + _log_ratio(n, order).times_octave(0.5)
    found = complex_plane.times_exp(Complex(size, like(size, 0.0)), exponent, exact_product(m, phi))
    vanishes = (order > n) | ((sine == 0.0) & (m != 0.0))
    is_defined = (
        (floor(m) == m) & (floor(n) == n) & (n <= float(MOST_DEGREE)) & is_finite(theta) & is_finite(phi)
    )
    return Complex(
        *(select(is_defined, select(vanishes, 0.0, x), math.nan) for x in (found.real, found.imag))
    )


def _unless_nan(value: Value, *arguments: Value) -> Value:
    """Pass on a NaN that a constant polynomial would ignore."""
    for x in arguments:
        value = select(is_nan(x), x, value)
    return value


def _is_whole(n: Value) -> Value:
    return (floor(n) == n) & is_finite(n)


def _is_degree(n: Value) -> Value:
    return (floor(n) == n) & (n >= 0.0) & (n <= float(MOST_DEGREE))


def _with_parity(n: Value, x: Value, value: Value) -> Value:
    return select((x < 0.0) & take_out_whole(n)[1], -value, value)


def _recur(n: Value, step: Callable[..., Values], first: Value, companion: Value) -> tuple[Value, Value]:
    """Return the polynomial of degree `n` as a number and a power of two.

    `step(k, value, companion)` goes from degree `k` to the next. Only a huge argument can still overflow,
    and the recurrence then stops.
    """
    octaves = FORMATS[n.dtype].bias // 3

    def advance(k: Value, value: Value, companion: Value, exponent: Value) -> Values:
        size = abs(value) + abs(companion)
        is_large, is_small = size > 2.0**octaves, size < 2.0**-octaves
        factor = select(is_large, 2.0**-octaves, select(is_small, 2.0**octaves, like(k, 1.0)))
        shift = select(is_large, float(octaves), select(is_small, float(-octaves), like(k, 0.0)))
        return k + 1.0, *step(k, value * factor, companion * factor), exponent + shift

    def unfinished(k: Value, value: Value, *_: Value) -> Value:
        return _is_degree(n) & (k < n) & is_finite(value)

    _, value, _, exponent = loop(
        unfinished, advance, (like(n, 1.0), first, companion, like(n, 0.0)), MOST_DEGREE
    )
    return select(n == 0.0, 1.0, select(_is_degree(n), value, math.nan)), exponent


def _symmetric(
    x: Value, gap: Value, slope: float, weight: Callable[[Value], Value]
) -> tuple[Callable[..., Values], Value, Value]:
    """Return the step and start of `p₊ = (1 + w) x p - w p₋` from 1 and `slope x`, for `x = 1 + gap`."""
    is_near = x > 0.5
    argument, sign = select(is_near, gap, x), select(is_near, 1.0, like(x, -1.0))

    def step(k: Value, current: Value, companion: Value) -> Values:
        w = weight(k)
        change = fma(fma(w, argument, argument), current, w * sign * companion)
        return select(is_near, current + change, change), select(is_near, change, current)

    return step, x * slope, select(is_near, fma(gap, slope, slope - 1.0), 1.0)


def _classical(n: Value, x: Value, slope: float, weight: Callable[[Value], Value]) -> Value:
    """These stay small inside [-1, 1] and only grow outside it, so they need no scaling."""
    step, *start = _symmetric(abs(x), abs(x) - 1.0, slope, weight)
    last = select(_is_degree(n), n, 0.0)
    state = loop(
        lambda k, *_: k < last, lambda k, *p: (k + 1.0, *step(k, *p)), (like(n, 1.0), *start), MOST_DEGREE
    )
    return select(n == 0.0, 1.0, select(_is_degree(n), _with_parity(n, x, state[1]), math.nan))


def _associated(n: Value, order: Value, x: Value, gap: Value, log_sine: Pair) -> tuple[Value, Pair]:
    """Return a factor and an exponent of the Legendre function of order `-order`.

    It is `(sin θ / 2)**order / order!` times a Gegenbauer polynomial that is 1 at `x = 1`.
    """
    size, octaves = _recur(n - order, *_symmetric(abs(x), gap, 1.0, lambda k: k / (k + fma(order, 2.0, 1.0))))
    front = choose(order > 0.0, log_sine * order - log_factorial(exactly(order)), exactly(like(x, 0.0)))
    return _with_parity(n - order, x, size), front + tabled(coefficients.LN2, x) * (octaves - order)


def _log_ratio(n: Value, order: Value) -> Pair:
    return log_factorial(exactly(n + order)) - log_factorial(exactly(n - order))
