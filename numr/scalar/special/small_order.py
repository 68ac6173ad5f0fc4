"""Bessel functions of moderate order, by recurrence from the order μ in [-1/2, 1/2] that differs by a whole.

Y and K grow with the order, so they recur upward, as J does while it oscillates. Otherwise the ratio of two
successive J or I recurs downward, and the Wronskian fixes the scale. Below x = 2, each order's values are
scaled by a further power of two near x, so that nothing overflows on the way.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from numr.contract import float32, float64
from numr.scalar.approximation import like, series
from numr.scalar.exponential import LN2, exp2, power
from numr.scalar.floats import FORMATS, at_least, at_most, polynomial, split_exponent
from numr.scalar.language import Value, Values, branch, floor, fma, loop, rint, select, sqrt
from numr.scalar.logarithm import log
from numr.scalar.special import order_coefficients as fitted
from numr.scalar.special.pairs import scaled
from numr.scalar.special.phases import sine, tamed
from numr.scalar.special.states import BURST, loop_in_bursts

#: More than any recurrence or series here needs.
_MOST_STEPS = 64
#: A downward recurrence forgets its start in `a + b √x` steps: for J beyond the turning point, and for I.
_FORGETTING = {float32: ((4.0, 2.2), (4.0, 3.2)), float64: ((8.0, 3.7), (7.0, 5.4))}
_SINH_SERIES = [1 / math.factorial(2 * k + 1) for k in range(9)]


class _Ladder(NamedTuple):
    """The recurrence `C(ν + 1) = (2ν / x) C(ν) + sign C(ν - 1)`, on values scaled by `unit ** ν`."""

    octaves: Value
    #: `2 unit / x`, whose rounding would otherwise add up along the recurrence.
    factor: Value
    factor_low: Value
    #: `sign unit²`.
    coupling: Value

    def step(self, order: Value, before: Value, current: Value) -> Value:
        return fma(fma(order, self.factor, order * self.factor_low), current, self.coupling * before)

    def climb(self, order: Value, top: Value, *values: Value) -> Values:
        """Take the values of some solutions at `order` and `order + 1` to those at `top` and `top + 1`."""

        def advance(order: Value, *values: Value) -> Values:
            rungs = zip(values[0::2], values[1::2], strict=True)
            return order + 1.0, *(y for low, high in rungs for y in (high, self.step(order + 1.0, low, high)))

        return loop(lambda order, *_: order < top, advance, (order, *values), _MOST_STEPS)[1:]

    def minimal(self, v: Value, steps: Value, dominant: Value, following: Value) -> Value:
        """Return the minimal solution whose Wronskian with this dominant one is `2 / x`."""

        def descend(count: Value, above: Value, current: Value) -> Values:
            return count - 1.0, current, self.step(v + count, above, current)

        start = floor(fma(steps, 1 / BURST, 1 - 1 / BURST)) * BURST, like(v, 0.0), like(v, 1.0)
        _, above, current = loop_in_bursts(lambda count, *_: count > 0.0, descend, start, _MOST_STEPS)
        return self.factor / fma(self.coupling * (above / current), dominant, following)


def oscillating(v: Value, x: Value, needed: Value, needs_j: Value) -> Values:
    """Return `j`, `y` and `k` with `J = j / 2**k` and `Y = y 2**k`."""
    ladder, order = _ladder(x, -1.0), v - rint(v)

    def near() -> Values:
        return tuple(y * (-2 / math.pi) for y in _temme(order, x, ladder, needed & (x < 4.0), -1.0))

    j, j_next, *far = _hankel(order, at_least(x, 4.0))
    start = branch(needed & (x < 4.0), near, tuple(far))
    j, _, y, y_next = ladder.climb(order, select(needed, v, order), j, j_next, *start)

    falls = needed & needs_j & (x < at_least(v, 4.0))
    least, slope = _FORGETTING[x.dtype][0]
    steps = select(falls, fma(sqrt(x), slope, least) + at_least(x - v, 0.0), 0.0)
    (j,) = branch(falls, lambda: (ladder.minimal(v, steps, y, y_next) * (-1 / math.pi),), (j,))
    return j, y, -ladder.octaves * rint(v)


def modified(v: Value, x: Value, needed: Value) -> Values:
    """Return `i`, `k`, `n` and `e` with `I = i exp(x + e) / 2**n` and `K = k 2**n / exp(x + e)`."""
    ladder, order, is_near = _ladder(x, 1.0), v - rint(v), needed & (x < 2.0)
    inverse_root = 1.0 / sqrt(x)
    s, t = fma(order * 8.0, order, -1.0), fma(inverse_root, 3.8, -1.7)
    k, fall = (surface(s, t, table[x.dtype]) * inverse_root for table in (fitted.DECAY, fitted.DECAY_SLOPE))
    far = k, fma(order * 0.5 * ladder.factor, k, fall)
    start = branch(is_near, lambda: _temme(order, x, ladder, is_near, 1.0), far)
    k, k_next = ladder.climb(order, select(needed, v, order), *start)
    least, slope = _FORGETTING[x.dtype][1]
    i = ladder.minimal(v, select(needed, fma(sqrt(x), slope, least), 0.0), k, k_next) * 0.5
    return i, k, -ladder.octaves * rint(v), select(is_near, -x, 0.0)


def surface(s: Value, t: Value, rows: Sequence[Sequence[float]]) -> Value:
    """Evaluate a polynomial in two variables, which has a row of coefficients for each power of `s`."""
    total = series(t, rows[-1])
    for row in reversed(rows[:-1]):
        total = fma(total, s, series(t, row))
    return total


def _ladder(x: Value, sign: float) -> _Ladder:
    mantissa, k = split_exponent(x)
    octaves, span = at_most(k - 1.0, 0.0), select(x < 2.0, mantissa * 2.0, x)
    factor = 2.0 / span
    coupling = scaled(like(x, sign), octaves * 2.0)
    return _Ladder(octaves, factor, fma(-factor, span, 2.0) * factor * 0.5, coupling)


def _hankel(order: Value, x: Value) -> Values:
    """Return J and then Y, at the order and the next, for `x >= 4`. The Wronskian gives Hankel's R."""
    inverse = 1.0 / x
    u, t = fma(order * 8.0, order, -1.0), fma(inverse * 32.0, inverse, -1.0)
    p = surface(u, t, fitted.HANKEL_P[x.dtype])
    q, s = (surface(u, t, table[x.dtype]) * inverse for table in (fitted.HANKEL_Q, fitted.HANKEL_S))
    r = fma(-q, s, 1.0) / p
    angle, shift = tamed(x, order * (-math.pi / 2))
    amplitude = math.sqrt(2 / math.pi) / sqrt(x)
    sin, cos = sine(angle, -1, shift) * amplitude, sine(angle, 1, shift) * amplitude
    j, y = fma(p, cos, -q * sin), fma(p, sin, q * cos)
    return j, fma(order * inverse, j, fma(r, sin, s * cos)), y, fma(order * inverse, y, fma(s, sin, -r * cos))


def _temme(order: Value, x: Value, ladder: _Ladder, needed: Value, sign: float) -> Values:
    """Return K, or `-πY/2` for a negative sign, at the order and the next, by Temme's series."""
    square = order * order
    odd, even = (series(square, table[x.dtype]) for table in (fitted.GAMMA_ODD, fitted.GAMMA_EVEN))
    gamma_above, gamma_below = 1.0 / fma(-order, odd, even), 1.0 / fma(order, odd, even)
    depth = LN2 - log(x)
    falling = power(x, order) * exp2(-order)  # halving a subnormal would round it
    rising, exponent = 1.0 / falling, order * depth
    gentle = depth * polynomial(exponent * exponent, _SINH_SERIES)
    sinh_over_order = select(abs(exponent) < 1.0, gentle, (rising - falling) * 0.5 / order)
    f = gamma_above * gamma_below * fma((rising + falling) * 0.5, odd, sinh_over_order * even)
    p, q = rising * gamma_above * 0.5, falling * gamma_below * 0.5
    twist = order * series(square, fitted.HALF_VERSINE[x.dtype]) if sign < 0 else None
    ratio = x * x * (sign / 4)

    def term(f: Value, q: Value) -> Value:
        return f if twist is None else fma(twist, q, f)

    def advance(k: Value, bound: Value, f: Value, p: Value, q: Value, first: Value, second: Value) -> Values:
        factor = ratio / (k * fma(k, k, -square))
        f, p, q = fma(k, f, p + q) * factor, p * (k + order) * factor, q * (k - order) * factor
        bound *= abs(factor) * (k + 0.5)
        return k + 1.0, bound, f, p, q, first + term(f, q), second + fma(-k, term(f, q), p)

    def unfinished(_: Value, bound: Value, *__: Value) -> Value:
        return bound > 2.0 ** -FORMATS[x.dtype].precision

    start = like(x, 1.0), select(needed, like(x, 1.0), 0.0), f, p, q, term(f, q), p
    *_, first, second = loop_in_bursts(unfinished, advance, start, _MOST_STEPS)
    return first, second * ladder.factor
