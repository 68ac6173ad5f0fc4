"""Bessel functions of large order, by Debye's expansions, and by Olver's about the turning point x = ν.

Debye's series is in powers of `1 / s`, where `s² = |ν² ± x²|`, so it also serves any order at a large x.
Exponents and phases are pairs, in a unit that keeps the squares finite.
"""

from __future__ import annotations

import math

from numr.contract import float32, float64
from numr.scalar.approximation import like, series
from numr.scalar.floats import FORMATS, at_least, at_most, power_of_two, split_exponent
from numr.scalar.language import Value, Values, branch, fma, select, sqrt
from numr.scalar.roots import cbrt
from numr.scalar.special import order_coefficients as fitted
from numr.scalar.special.airy import airy
from numr.scalar.special.pairs import Pair, exact_product, exact_sum, exp_parts, magnitude
from numr.scalar.special.phases import (
    full_atan,
    full_log,
    sine,
    square_root,
    tamed,
    widest_phase,
    within_a_turn,
)
from numr.scalar.special.small_order import surface

#: Where these expansions take over: the order for J and Y, and `s` for I and K.
LEAST_ORDER = {float32: 16.0, float64: 50.0}
LEAST_RADIUS = {float32: 10.0, float64: 28.0}
#: Debye's series fails where `ν |d|^(3/2)` is less than this, for `d = (ν - x) / (ν + x)`.
_TURNING_ZONE = {float32: 3.7, float64: 11.5}


def oscillating(v: Value, x: Value) -> Values:
    """Return `j`, `y` and `k` with `J = j / 2**k` and `Y = y 2**k`."""
    order, argument, unit = _in_units(v, x)
    gap = exact_sum(order, -argument)
    d = gap.high / (order + argument)
    s = square_root(magnitude(gap * exact_sum(order, argument)))
    sign = select(d < 0.0, -1.0, like(x, 1.0))
    even, odd, root = _debye_series(order, s.high, unit, sign)
    amplitude, zero = math.sqrt(2 / math.pi) / root, like(x, 0.0)

    def below() -> Values:
        growth, k = exp_parts((full_log((s + order) / argument) * order - s).times_octave(unit))
        size = select(loses_exponent(v, k), math.nan, growth.high)
        return (even + odd) * amplitude * 0.5 / size, (odd - even) * amplitude * size, k

    def above() -> Values:
        """The phase is `x - νπ/2 - π/4 + ν (α - tan(α/2))`, where `sin α = ν / x`."""
        slope = Pair(order, zero) / (s + argument)
        lead = ((full_atan(slope).times_octave(2.0) - slope) * order).times_octave(unit)
        shift = select(lead.high < widest_phase(x), within_a_turn(lead, v * -0.5), math.nan)
        angle, shift = tamed(x, shift)
        sin, cos = sine(angle, -1, shift) * amplitude, sine(angle, 1, shift) * amplitude
        return fma(cos, even, sin * odd), fma(sin, even, -cos * odd), zero

    is_served = v >= LEAST_ORDER[x.dtype]
    turns = v * abs(d) * sqrt(abs(d)) < _TURNING_ZONE[x.dtype]
    found = branch(is_served & turns, lambda: (*_olver(v, d), zero), (zero,) * 3)
    found = branch(is_served & ~turns & (d > 0.0), below, found)
    return branch(is_served & ~turns & (d < 0.0), above, found)


def modified(v: Value, x: Value) -> Values:
    """Return what `small_order.modified` does, with the exponent's excess as a pair and its unit."""
    order, argument, unit = _in_units(v, x)
    square = exact_product(order, order)
    s = square_root(square + exact_product(argument, argument))
    even, odd, root = _debye_series(order, s.high, unit, like(x, 1.0))
    excess = square / (s + argument) - full_log((s + order) / argument) * order
    i, k = (even + odd) * (1 / math.sqrt(2 * math.pi)), (even - odd) * math.sqrt(math.pi / 2)
    return i / root, k / root, like(x, 0.0), excess.high, excess.low, unit


def loses_exponent(v: Value, octaves: Value) -> Value:
    """Return whether a result is within range, at an order too large for a pair to tell its size."""
    return (v > widest_phase(v)) & (abs(octaves) < 1.9 * FORMATS[v.dtype].bias)


def _in_units(v: Value, x: Value) -> Values:
    """Return the order and the argument in a unit near the greater, and that unit."""
    form = FORMATS[x.dtype]
    k = at_most(split_exponent(at_least(v, x))[1], form.bias - 1.0)
    inverse = power_of_two(-k)
    # At this argument the results are already far out of range.
    return v * inverse, at_least(x * inverse, 2.0 ** -(2 * form.precision)), power_of_two(k)


def _debye_series(order: Value, s: Value, unit: Value, sign: Value) -> Values:
    """Return the sums of the even and odd terms, and `√s`. A negative sign makes `s` imaginary."""
    r = 1.0 / s / unit
    q = (order / s) * (order / s) * r * sign
    plain, by_q, by_r, by_both = (
        surface(q * q * sign, r * r * sign, table[s.dtype])
        for table in (fitted.DEBYE_PLAIN, fitted.DEBYE_Q, fitted.DEBYE_R, fitted.DEBYE_QR)
    )
    return fma(q * r * sign, by_both, plain), fma(q, by_q, r * by_r), sqrt(s) * sqrt(unit)


def _olver(v: Value, d: Value) -> Values:
    root, inverse_square = cbrt(v), 1.0 / (v * v)
    ai, ai_slope, bi, bi_slope = airy(root * root * d * series(d, fitted.ZETA[d.dtype]))
    even = fitted.OLVER_A0, fitted.OLVER_A1, fitted.OLVER_A2, fitted.OLVER_A3
    odd = fitted.OLVER_B0, fitted.OLVER_B1, fitted.OLVER_B2
    a, b = (surface(inverse_square, d, [table[d.dtype] for table in tables]) for tables in (even, odd))
    b /= v * root
    return fma(ai, a, ai_slope * b) / root, -fma(bi, a, bi_slope * b) / root
