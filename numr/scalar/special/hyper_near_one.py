"""Gauss's function near 1, as a combination of the two solutions in powers of `y = 1 - x`.

Write `c - a - b = m + ε`. The usual solutions coincide as ε vanishes, so one is replaced by a series whose
terms are `y**k (p + q L)`, with `L = (y**ε - 1) / ε`. That is smooth in ε, and tends to the logarithm.
The weights come from Wronskians with the plain series at 1/2, so no gamma function or pole arises.
"""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

from numr.scalar.approximation import like
from numr.scalar.exponential import LN2, exp, exp2, expm1
from numr.scalar.language import Value, Values, fma, loop, rint, select
from numr.scalar.logarithm import log
from numr.scalar.special.hyper_series import Bounded, Series, offset, roundoff
from numr.scalar.special.pairs import Pair, exactly
from numr.scalar.special.states import loop_in_bursts

#: With a greater `c - a - b`, the plain series converges quickly even at 1.
MOST_EXCESS = 20
_MOST_TERMS = 2**10


class _Sums(NamedTuple):
    """The sums of a series at 1/2, there with each term times its power, and at `y`."""

    at_half: Bounded
    moment: Bounded
    at_y: Bounded

    def times(self, factor: Value) -> _Sums:
        return _Sums(*(x.times(factor) for x in self))


def near_one(series: Series, b: Pair, y: Value, at_half: tuple[Bounded, Bounded], needed: Value) -> Bounded:
    """Return the function at `1 - y`, given what `plain_sum` finds at 1/2, for `c - a - b >= 0`."""
    c = exactly(series.c)
    excess = c - series.a - b
    m = select(needed, rint(excess.high), 0.0)
    epsilon = offset(excess, -m)
    finite, weight = _finite_part(series.a, b, m, epsilon, y)
    plain, logarithmic = _endless_parts((series.a + m, b + m), (c - series.a, c - b), m, epsilon, y, needed)

    # The pure power is `y**(m + ε)` times the series that the other solution has beside L.
    (half_l, half_power), (y_l, y_power) = _logarithm(like(y, -LN2), epsilon), _logarithm(log(y), epsilon)
    half_m, y_m = exp2(-m), exp(m * log(y))
    pure = _Sums(
        logarithmic.at_half.times(half_power * half_m),
        logarithmic.moment.plus(logarithmic.at_half.times(epsilon)).times(half_power * half_m),
        logarithmic.at_y.times(y_power * y_m),
    )
    tail = _Sums(
        plain.at_half.plus(logarithmic.at_half.times(half_l)).times(half_m),
        plain.moment.plus(logarithmic.moment.times(half_l))
        .plus(logarithmic.at_half.times(half_power))
        .times(half_m),
        plain.at_y.plus(logarithmic.at_y.times(y_l)).times(y_m),
    )
    other = _Sums(*(x.plus(z) for x, z in zip(finite, tail.times(weight), strict=True)))

    value, fall = at_half
    other_weight = value.times(pure.moment).plus(fall.times(pure.at_half))
    pure_weight = value.times(other.moment).plus(fall.times(other.at_half))
    power = series.a + b
    wronskian = select(m == 0.0, -1.0, excess.high) * exp2(power.high) * fma(power.low, LN2, 1.0)
    return other_weight.times(other.at_y).minus(pure_weight.times(pure.at_y)).times(1.0 / wronskian)


def _logarithm(log_y: Value, epsilon: Value) -> tuple[Value, Value]:
    """Return L and `y**ε`."""
    exponent = log_y * epsilon
    return select(abs(exponent) < roundoff(log_y), log_y, expm1(exponent) / epsilon), exp(exponent)


def _finite_part(a: Pair, b: Pair, m: Value, epsilon: Value, y: Value) -> tuple[_Sums, Value]:
    """Return the terms before the power m, which have no L, and the weight of the series that follows."""

    def advance(k: Value, p: Value, half_k: Value, y_k: Value, *sums: Value) -> Values:
        terms = p * half_k, p * half_k * k, p * y_k
        sums = tuple(total + x for total, x in zip(sums, (*terms, *map(abs, terms)), strict=True))
        divisor = select(k + 1.0 == m, m, (k + 1.0) * ((k + 1.0 - m) - epsilon))
        return k + 1.0, p * offset(a, k) * offset(b, k) / divisor, half_k * 0.5, y_k * y, *sums

    zero, one = like(y, 0.0), like(y, 1.0)
    _, weight, _, _, *sums = loop(
        lambda k, *_: k < m, advance, (zero, one, one, one, *[zero] * 6), MOST_EXCESS
    )
    unit = (m + 6.0) * roundoff(y)
    return _Sums(
        *(Bounded(total, mass * unit) for total, mass in zip(sums[:3], sums[3:], strict=True))
    ), weight


def _endless_parts(
    shifted: tuple[Pair, Pair],
    reflected: tuple[Pair, Pair],
    m: Value,
    epsilon: Value,
    y: Value,
    needed: Value,
) -> tuple[_Sums, _Sums]:
    """Return the sums of `p` and of `q`, from the power m on and without the factor `y**m`."""
    eps, excess = roundoff(y), m + epsilon
    # At 1/2, both series shrink from here on.
    settled = Series(*reflected, excess + 1.0, like(y, math.inf)).settles_at(like(y, 0.5), like(y, 0.5)) + 2.0

    def unfinished(j: Value, p: Value, q: Value, _: Value, mass: Value, *__: Value) -> Value:
        return needed & ((j < settled) | ((abs(p) + abs(q)) * j > mass * eps)) & (mass < math.inf)

    def advance(j: Value, p: Value, q: Value, ratio: Value, *sums: Value) -> Values:
        first, second = offset(shifted[0], j), offset(shifted[1], j)
        source = fma(first * second, p, (first + second + epsilon) * q)
        above = offset(reflected[0], j) * offset(reflected[1], j)
        j += 1.0
        p_divisor, q_divisor = (j + m) * (j - epsilon), (j + excess) * j
        inverse = 0.5 / (p_divisor * q_divisor)
        q *= above * p_divisor * inverse
        p = fma(fma(j, -4.0, m * -2.0), q, source) * (q_divisor * inverse)
        ratio *= y + y
        added = itertools.product((abs(p) + abs(q), p, q), (like(y, 1.0), j, ratio))
        return (
            j,
            p,
            q,
            ratio,
            *(fma(x, factor, total) for total, (x, factor) in zip(sums, added, strict=True)),
        )

    zero, one = like(y, 0.0), like(y, 1.0)
    start = zero, zero, one, one, one, zero, one, zero, zero, zero, one, zero, one
    j, p, q, _, mass, weighted, y_mass, *sums = loop_in_bursts(unfinished, advance, start, _MOST_TERMS)
    unit = select(unfinished(j, p, q, one, mass), math.nan, (weighted / mass + 8.0) * eps)
    errors = mass * unit, fma(mass, m + 1.0, weighted) * unit, y_mass * unit

    def gathered(at_half: Value, moment: Value, at_y: Value) -> _Sums:
        return _Sums(*map(Bounded, (at_half, fma(m, at_half, moment), at_y), errors))

    return gathered(*sums[:3]), gathered(*sums[3:])
