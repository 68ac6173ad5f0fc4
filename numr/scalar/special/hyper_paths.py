"""Hypergeometric functions whose series cancels, or is too slow, computed in pairs.

A polynomial recurs in its degree. Anything else starts where the series is sound, and follows the
differential equation by Taylor steps. Beside the function runs a shadow solution, to which each step adds
its rounding in the direction that enlarges it. So on an unstable path it grows as the error does.
"""

from __future__ import annotations

import math

from numr.scalar.approximation import like
from numr.scalar.floats import at_least, at_most, copysign, is_nan
from numr.scalar.language import Value, Values, branch, fma, loop, select, sqrt
from numr.scalar.special.hyper_series import (
    MOST_TERMS,
    TOLERANCE,
    Series,
    enlarged,
    pair_sum,
    roundoff,
)
from numr.scalar.special.pairs import Pair, choose, exactly, rescaling
from numr.scalar.special.states import in_pairs, in_parts

#: Gauss's series is slower than Taylor steps beyond here.
_FARTHEST_START = 0.75
#: A step spans at most this many radians, or e-foldings.
_STRIDE = 8.0
_MOST_STARTS, _MOST_STEPS, _MOST_TAYLOR_TERMS = 32, 2**12, 256
#: What allows for a shadow that is accidentally small.
_CAUTION = 32.0


def careful_sum(series: Series, x: Pair, y: Pair, needed: Value) -> Values:
    """Return `m` and `k` with the function `m 2**k`, or NaN for `m`. `y` is `1 - x`, or 1 in Kummer's."""
    recurs = needed & (series.degree < MOST_TERMS)
    found = branch(
        recurs, lambda: _by_degree(series, x, y, recurs), (like(x.high, math.nan), like(x.high, 0.0))
    )
    if (b := series.b) is not None:
        reflects = recurs & is_nan(found[0])
        found = branch(reflects, lambda: _by_reflection(series, b, x, y, reflects), found)
    remains = needed & is_nan(found[0])
    return branch(remains, lambda: _by_continuation(series, x, y, remains), found)


def _by_degree(series: Series, x: Pair, y: Pair, needed: Value) -> Values:
    """Run the contiguous relation in `a`, from 0 down to minus the degree."""
    degree, c, eps = select(needed, series.degree, 0.0), exactly(series.c), roundoff(x.high) ** 2

    def advance(k: Value, octaves: Value, old_error: Value, error: Value, *parts: Value) -> Values:
        old, current = in_pairs(parts)
        pull, drag, divisor = x if series.b is None else (series.b + k) * x, y * k, c + k
        lead = c + k * 2.0 - pull
        following = (lead * current - drag * old) / divisor + 0.0
        mass = fma(abs(series.c) + k * 2.0 + abs(pull.high), abs(current.high), abs(drag.high * old.high))
        carried = fma(lead.high, error, -drag.high * old_error) / divisor.high
        carried = enlarged(carried, mass * (8 * eps) / divisor.high, k)
        shift, factor = rescaling(current.high, following.high)
        rescaled = in_parts(current.times_octave(factor), following.times_octave(factor))
        return k + 1.0, octaves + shift, error * factor, carried * factor, *rescaled

    zero = like(degree, 0.0)
    start = *[zero] * 6, like(degree, 1.0), zero
    _, octaves, _, error, old, _, value, _ = loop(lambda k, *_: k < degree, advance, start, MOST_TERMS)
    return select(_is_accurate(value, old, error * _CAUTION), value, math.nan), octaves


def _by_reflection(series: Series, b: Pair, x: Pair, y: Pair, needed: Value) -> Values:
    """Sum Gauss's polynomial in powers of y: it is `F(-n, b; b - c - n + 1; y) (c - b)ₙ / (c)ₙ`."""
    degree, c = select(needed, series.degree, 0.0), exactly(series.c)
    lower = b - c + (1.0 - degree)
    total, _, error, octaves = pair_sum(series._replace(c=lower.high), y, x.high, needed, lower)

    def advance(k: Value, octaves: Value, high: Value, low: Value) -> Values:
        product = Pair(high, low) * ((c - b + k) / (c + k))
        shift, factor = rescaling(product.high, product.high)
        return k + 1.0, octaves + shift, *in_parts(product.times_octave(factor))

    start = like(degree, 0.0), octaves, total.high, total.low
    _, octaves, high, low = loop(lambda k, *_: k < degree, advance, start, MOST_TERMS)
    return select(_is_accurate(total.high, total.high, error), high + low, math.nan), octaves


def _by_continuation(series: Series, x: Pair, y: Pair, needed: Value) -> Values:
    can_travel = (x.high > 0.0) & (y.high > 0.0)
    first = x
    if series.b is not None:
        is_far = (x.high > _FARTHEST_START) & (series.degree == math.inf)
        first = choose(is_far, exactly(like(x.high, _FARTHEST_START)), x)

    def complement(point: Pair) -> Pair:
        return y if series.b is None else choose(_is_at(point, x), y, -point + 1.0)

    def attempt(is_wanted: Value, *state: Value) -> Values:
        """Sum the series at a point. If it cancels too much, the next attempt is nearer zero."""
        point = Pair(*state[:2])
        total, moment, error, octaves = pair_sum(series, point, complement(point).high, is_wanted)
        is_sound = error < (abs(total.high) + abs(moment.high) * 2.0**-10) * roundoff(error) ** 1.1
        is_answer = _is_at(point, x) & _is_accurate(total.high, moment.high, error)
        retreats = can_travel & ~is_sound & ~is_answer & ~is_nan(error)
        point = choose(retreats, exactly(point.high * 0.25), point)
        return retreats, *in_parts(point, total, moment), error, octaves

    start = needed, *in_parts(first), *[like(x.high, 0.0)] * 6
    is_lost, *parts, error, octaves = loop(lambda wanted, *_: wanted, attempt, start, _MOST_STARTS)
    point, total, moment = in_pairs(parts)
    error = select(is_lost, math.nan, error)
    travels = needed & can_travel & ~_is_at(point, x) & ~is_nan(error)

    def travelled() -> Values:
        state = in_parts(point, complement(point), total, moment * complement(point))
        return _travel(series, x, y, (travels, octaves, error, error * _STRIDE, *state))

    value, slope, error, octaves = branch(travels, travelled, (total.high, moment.high, error, octaves))
    return select(_is_accurate(value, slope, error), value, math.nan), octaves


def _travel(series: Series, goal_x: Pair, goal_y: Pair, start: Values) -> Values:
    """Follow `x y F'' + q F' = rising(0) F`. Steps are in units of `x y`, and so is the slope."""

    def step(_: Value, octaves: Value, error: Value, slope_error: Value, *parts: Value) -> Values:
        x, y, value, slope = in_pairs(parts)
        unit = x * y
        q = -(x if series.b is None else (series.a + series.b + 1.0) * x) + series.c
        pace = abs(q.high) + sqrt(abs(series.rising(like(error, 0.0)).high * unit.high))
        longest = at_most(_STRIDE / pace, 0.5)
        remaining = (goal_x - x if series.b is None else choose(x.high < 0.5, goal_x - x, y - goal_y)) / unit
        goes_on = remaining.high > longest
        span = choose(goes_on, exactly(longest), remaining)
        bend = y if series.b is None else y - x
        first_terms = value, slope * span, error, slope_error * span.high
        value, slope, error, slope_error, local = _taylor(
            series, bend * span, q * span, span * span * unit, *first_terms
        )

        x_growth = span * y + 1.0
        y_growth = exactly(like(error, 1.0)) if series.b is None else -(span * x) + 1.0
        to_slope = x_growth * y_growth / span
        slope, slope_error = (
            slope * to_slope,
            (slope_error + copysign(local * _STRIDE, slope_error)) * to_slope.high,
        )
        error += copysign(local, error)
        shift, factor = rescaling(value.high, slope.high)
        state = x * x_growth + 0.0, y * y_growth + 0.0, value.times_octave(factor), slope.times_octave(factor)
        return goes_on, octaves + shift, error * factor, slope_error * factor, *in_parts(*state)

    def unfinished(goes_on: Value, _: Value, error: Value, *__: Value) -> Value:
        return goes_on & (abs(error) < 1.0)

    is_short, octaves, error, slope_error, *parts = loop(unfinished, step, start, _MOST_STEPS)
    value, slope = parts[4], parts[6]
    # The two errors are out of phase, so together they measure an oscillating shadow.
    error = abs(error) + abs(slope_error) * at_most(abs(value / slope), 1.0) * (1 / _STRIDE)
    return value, slope, select(is_short, math.nan, error * _CAUTION), octaves


def _taylor(
    series: Series, bend: Pair, drift: Pair, pull: Pair, first: Pair, second: Pair, *shadow: Value
) -> tuple[Pair, Pair, Value, Value, Value]:
    """Sum one step's series from its first two terms, and the shadow's likewise.

    Return the sum of the terms and of each times its index, the same for the shadow, and the rounding.
    """
    eps = roundoff(first.high) ** 2

    def unfinished(_: Value, mass: Value, *state: Value) -> Value:
        return abs(state[4]) + abs(state[6]) > mass * eps

    def advance(k: Value, mass: Value, old_shade: Value, shade: Value, *state: Value) -> Values:
        (shade_total, shade_moment), (old, current, total, moment) = state[:2], in_pairs(state[2:])
        push, brake, divisor = series.rising(k) * pull, (bend * k + drift) * (k + 1.0), (k + 1.0) * (k + 2.0)
        term = (push * old - brake * current) / divisor
        new_shade = fma(push.high, old_shade, -brake.high * shade) / divisor
        shades = shade, new_shade, shade_total + new_shade, fma(new_shade, k + 2.0, shade_moment)
        sums = in_parts(current, term, total + term, moment + term * (k + 2.0))
        return k + 1.0, mass + abs(term.high), *shades, *sums

    shades = *shadow, shadow[0] + shadow[1], shadow[1]
    mass = abs(first.high) + abs(second.high)
    start = like(mass, 0.0), mass, *shades, *in_parts(first, second, first + second, second)
    _, mass, _, _, error, slope_error, *parts = loop(unfinished, advance, start, _MOST_TAYLOR_TERMS)
    old, current, total, moment = in_pairs(parts)
    return total, moment, error, slope_error, (mass * eps + abs(old.high) + abs(current.high)) * 64.0


def _is_at(point: Pair, goal: Pair) -> Value:
    return (point.high == goal.high) & (point.low == goal.low)


def _is_accurate(value: Value, slope: Value, error: Value) -> Value:
    """At a zero it is enough to be far closer than the last bit of the argument would take it."""
    return abs(error) <= at_least(abs(value), abs(slope) * roundoff(value)) * TOLERANCE[value.dtype]
