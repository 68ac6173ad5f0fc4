"""Jacobi polynomials in pairs, for parameters at which the recurrence in floats is unstable.

As in `hyper_paths`, the error is estimated, and the result is NaN if that is too large.
"""

from __future__ import annotations

import math

from numr.contract import float32, float64
from numr.scalar.approximation import like, unless
from numr.scalar.floats import FORMATS, at_least, at_most, is_finite
from numr.scalar.language import Value, Values, floor, fma, loop, select
from numr.scalar.special.hyper_series import enlarged, roundoff
from numr.scalar.special.pairs import Pair, exact_sum, rescaling, scaled
from numr.scalar.special.states import in_pairs, in_parts

_TOLERANCE = {float32: 1e-5, float64: 1e-13}
#: What allows for a shadow solution that is accidentally small.
_CAUTION = 32.0


def careful_jacobi(n: Value, a: Value, b: Value, x: Value, most_degree: int) -> Value:
    """The sum serves near `x = 1` and for low degrees, and the recurrence elsewhere."""
    total, error = _power_sum(n, a, b, x, most_degree)
    value = total.high + total.low
    is_sound = is_finite(value) & (
        error <= at_least(abs(value) * _TOLERANCE[x.dtype], FORMATS[x.dtype].least_normal)
    )
    return unless(~is_sound, lambda: _recurrence(select(is_sound, 0.0, n), a, b, x, most_degree), value)


def _power_sum(n: Value, a: Value, b: Value, x: Value, most_degree: int) -> tuple[Pair, Value]:
    """Add the powers of `(x - 1) / 2`, which needs no division by a parameter. Return the error too."""
    half_gap, top = exact_sum(x, -1.0).times_octave(0.5), exact_sum(a, b) + n
    least = FORMATS[x.dtype].least_normal / roundoff(x)

    def advance(k: Value, mass: Value, underflow: Value, *parts: Value) -> Values:
        term, total = in_pairs(parts)
        rise, ratio = top + k, exact_sum(a, k) / (n - k + 1.0)
        term = term * rise * half_gap / k + 0.0
        underflow = select(rise.high == 0.0, 0.0, underflow)
        mass = fma(mass, abs(ratio.high), abs(term.high) + underflow)
        return k + 1.0, mass, underflow, *in_parts(term, total * ratio + term)

    one, zero = like(x, 1.0), like(x, 0.0)
    start = one, one, select(x == 1.0, zero, least), one, zero, one, zero
    _, mass, _, *parts = loop(lambda k, mass, *_: (k <= n) & is_finite(mass), advance, start, most_degree)
    return in_pairs(parts)[1], mass * (n * (8 * roundoff(x) ** 2))


def _recurrence(n: Value, a: Value, b: Value, x: Value, most_degree: int) -> Value:
    both, eps = exact_sum(a, b), roundoff(x) ** 2
    skew = both * exact_sum(a, -b)

    def advance(k: Value, octaves: Value, old_error: Value, error: Value, *parts: Value) -> Values:
        old, current = in_pairs(parts)
        t = both + k * 2.0
        pull, divisor = (t + 2.0) * t * x, (both + (k + 1.0)) * t * fma(k, 2.0, 2.0)
        lead = (pull + skew) * (t + 1.0) / divisor
        drag = exact_sum(a, k) * exact_sum(b, k) * (t + 2.0) * 2.0 / divisor
        following = lead * current - drag * old + 0.0
        reach = (abs(pull.high) + abs(skew.high)) * abs((t.high + 1.0) / divisor.high)
        carried = fma(lead.high, error, -drag.high * old_error)
        carried = enlarged(carried, fma(reach, abs(current.high), abs(drag.high * old.high)) * (16 * eps), k)
        shift, factor = rescaling(current.high, following.high)
        rescaled = in_parts(current.times_octave(factor), following.times_octave(factor))
        return k + 1.0, octaves + shift, error * factor, carried * factor, *rescaled

    # Where `a + b` is whole, the steps up to degree `-(a + b)` may divide by zero.
    nearest = floor(0.5 - both.high)
    first = at_most(select(abs(both.high + nearest) < 1e-6, at_least(nearest, 1.0), 1.0), n)
    (old, old_error), (current, error) = (_power_sum(k, a, b, x, most_degree) for k in (first - 1.0, first))
    start = first, like(x, 0.0), -old_error, error, *in_parts(old, current)
    _, octaves, _, error, before, _, value, _ = loop(lambda k, *_: k < n, advance, start, most_degree)
    # At a zero it is enough to be far closer than the last bit of the argument would take it.
    size = at_least(abs(value), abs(before) * roundoff(x))
    is_sound = is_finite(value) & (abs(error) * _CAUTION <= size * _TOLERANCE[x.dtype])
    return select(is_sound, scaled(value, octaves), math.nan)
