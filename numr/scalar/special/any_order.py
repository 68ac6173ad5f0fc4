"""The Bessel functions of any real order: methods, negative orders and arguments, and limits."""

from __future__ import annotations

import math

from numr.scalar.approximation import like, unless
from numr.scalar.floats import FORMATS, is_finite, is_nan
from numr.scalar.language import Value, Values, branch, fma, select
from numr.scalar.special import large_order, small_order
from numr.scalar.special.pairs import Pair, exp_parts, scaled
from numr.scalar.special.phases import sine
from numr.scalar.trigonometric import take_out_whole


def jv(v: Value, x: Value) -> Value:
    j, y, k = _oscillating(abs(v), abs(x), v == v)

    def reflected() -> Value:
        sin, cos = _sin_and_cos_pi(abs(v))
        return _sum(cos * j, -k, -sin * y, k)

    value = unless(v < 0.0, reflected, scaled(j, -k))
    return _continued(v, x, select((v == 0.0) & (x == 0.0), 1.0, value))


def yv(v: Value, x: Value) -> Value:
    j, y, k = _oscillating(abs(v), abs(x), v < 0.0)

    def reflected() -> Value:
        sin, cos = _sin_and_cos_pi(abs(v))
        return _sum(sin * j, -k, cos * y, k)

    return select(x < 0.0, math.nan, unless(v < 0.0, reflected, scaled(y, k)))


def iv(v: Value, x: Value) -> Value:
    return _modified_first(v, x, 0)


def ive(v: Value, x: Value) -> Value:
    return _modified_first(v, x, 1)


def kv(v: Value, x: Value) -> Value:
    return _modified_second(v, x, 0)


def kve(v: Value, x: Value) -> Value:
    return _modified_second(v, x, -1)


def _oscillating(v: Value, x: Value, needs_j: Value) -> Values:
    """Return `j`, `y` and `k` with `J = j / 2**k` and `Y = y 2**k`, for `v, x >= 0`."""
    is_ordinary, is_small = _is_ordinary(v, x), v < large_order.LEAST_ORDER[v.dtype]
    found = small_order.oscillating(v, x, is_ordinary & is_small, needs_j)
    j, y, k = branch(is_ordinary & ~is_small, lambda: large_order.oscillating(v, x), found)
    undefined = select(is_finite(x) & ~is_nan(v), 0.0, like(x, math.nan))
    beyond = 2.0 * FORMATS[x.dtype].bias
    return (
        select(is_ordinary, j, undefined),
        select(is_ordinary, y, undefined - 1.0),
        select(is_ordinary, k, beyond),
    )


def _modified_first(v: Value, x: Value, damping: int) -> Value:
    """Return `I exp(-damping |x|)`."""
    (i, i_octaves), (k, k_octaves) = _modified(abs(v), abs(x), damping)
    value = scaled(i, i_octaves)

    def reflected() -> Value:
        return _sum(i, i_octaves, _sin_and_cos_pi(abs(v))[0] * (2 / math.pi) * k, k_octaves)

    value = unless(v < 0.0, reflected, value)
    return _continued(v, x, select((v == 0.0) & (x == 0.0), 1.0, value))


def _modified_second(v: Value, x: Value, damping: int) -> Value:
    return select(x < 0.0, math.nan, scaled(*_modified(abs(v), abs(x), damping)[1]))


def _modified(v: Value, x: Value, damping: int) -> tuple[Values, Values]:
    """Return I and K times `exp(-damping x)`, each as a number and a count of octaves, for `v, x >= 0`."""
    is_ordinary = _is_ordinary(v, x)
    is_small = fma(v, v, x * x) < large_order.LEAST_RADIUS[v.dtype] ** 2
    zero = like(x, 0.0)
    # Both methods give I / exp(x + excess) and K exp(x + excess), with the excess in multiples of a unit.
    found = branch(
        is_ordinary & is_small,
        lambda: (*small_order.modified(v, x, is_ordinary & is_small), zero, like(x, 1.0)),
        (zero,) * 6,
    )
    i, k, octaves, high, low, unit = branch(
        is_ordinary & ~is_small, lambda: large_order.modified(v, x), found
    )
    excess, units = Pair(high, low), x / unit
    growth, up = exp_parts((excess + units * (1.0 - damping)).times_octave(unit))
    decay, down = exp_parts((excess + units * (1.0 + damping)).times_octave(-unit))
    i, k = i * growth.high, k * decay.high
    i, k = (select(large_order.loses_exponent(v, n), math.nan, y) for y, n in ((i, up), (k, down)))

    # At the edges each is zero or infinite.
    is_far, beyond = x == math.inf, 2.0 * FORMATS[x.dtype].bias
    undefined = select(is_nan(v) | is_nan(x) | (is_far & (v == math.inf)), math.nan, zero)
    i_limit = undefined + (0.0 if damping else select(is_far, 1.0, zero))
    k_limit = undefined + select(is_far, zero, 1.0)
    return (
        (select(is_ordinary, i, i_limit), select(is_ordinary, up - octaves, beyond)),
        (select(is_ordinary, k, k_limit), select(is_ordinary, down + octaves, beyond)),
    )


def _is_ordinary(v: Value, x: Value) -> Value:
    return is_finite(v) & is_finite(x) & (x > 0.0)


def _sum(a: Value, a_octaves: Value, b: Value, b_octaves: Value) -> Value:
    return scaled(a, a_octaves) + scaled(b, b_octaves)


def _sin_and_cos_pi(v: Value) -> tuple[Value, Value]:
    """Return the sine and cosine of πv, each exactly zero where it should be."""
    r, odd = take_out_whole(v)
    sin, cos = (sine(part * math.pi, 0, like(v, 0.0)) for part in (r, 0.5 - abs(r)))
    cos = select(r == 0.0, 1.0, cos)
    return select(odd, -sin, sin), select(odd, -cos, cos)


def _continued(v: Value, x: Value, value: Value) -> Value:
    """Continue J or I to negative arguments, where only a whole order gives a real value."""
    r, odd = take_out_whole(v)
    return select(x < 0.0, select(r == 0.0, select(odd, -value, value), math.nan), value)
