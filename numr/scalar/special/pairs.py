"""Arithmetic, logarithms and exponentials beyond the working precision.

An exponential turns the absolute error of its argument into a relative one, so an exponent of several
hundred needs some ten bits more than a float has. A pair of floats has them, on every device.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from numr.contract import DType, float32
from numr.scalar import coefficients
from numr.scalar.approximation import like, ordered_sum, series
from numr.scalar.exponential import LN2, take_out_ln2
from numr.scalar.floats import FORMATS, at_least, at_most, power_of_two, split_exponent, two_product, two_sum
from numr.scalar.language import Value, fma, rint, select
from numr.scalar.special.pair_coefficients import ATANH_TAIL, TWO_THIRDS

Term: TypeAlias = "Pair | Value | float"


@dataclass(frozen=True, eq=False)
class Pair:
    """The unevaluated sum `high + low`. It must stand left of a `Value`, and overflow makes it NaN."""

    high: Value
    low: Value

    @property
    def value(self) -> Value:
        return self.high + self.low

    def __neg__(self) -> Pair:
        return Pair(-self.high, -self.low)

    def __add__(self, other: Term) -> Pair:
        high, low = self._parts(other)
        total, lost = two_sum(self.high, high)
        return Pair(*ordered_sum(total, lost + (self.low if low is None else self.low + low)))

    def __sub__(self, other: Term) -> Pair:
        return self + -other

    def __mul__(self, other: Term) -> Pair:
        high, low = self._parts(other)
        rounded, lost = two_product(self.high, high)
        return Pair(rounded, fma(self.low, high, lost if low is None else fma(self.high, low, lost)))

    def __truediv__(self, other: Term) -> Pair:
        high, low = self._parts(other)
        first = self.high / high
        rest = fma(-first, high, self.high) + self.low
        return Pair(first, (rest if low is None else fma(-first, low, rest)) / high)

    def times_octave(self, power_of_two: Value | float) -> Pair:
        """Multiply by plus or minus a power of two, which is exact."""
        return Pair(self.high * power_of_two, self.low * power_of_two)

    def _parts(self, other: Term) -> tuple[Value, Value | None]:
        if isinstance(other, Pair):
            return other.high, other.low
        if isinstance(other, Value):
            return other, None
        rounded = struct.unpack("f", struct.pack("f", other))[0] if self.high.dtype is float32 else other
        return like(self.high, rounded), None if rounded == other else like(self.high, other - rounded)


def exactly(x: Value) -> Pair:
    return Pair(x, like(x, 0.0))


def exact_sum(a: Value, b: Value | float) -> Pair:
    return Pair(*two_sum(a, b if isinstance(b, Value) else like(a, b)))


def exact_product(a: Value, b: Value | float) -> Pair:
    return Pair(*two_product(a, b))


def tabled(table: Mapping[DType, Sequence[float]], x: Value) -> Pair:
    """Return a generated constant in the type of `x`."""
    return Pair(like(x, table[x.dtype][0]), like(x, table[x.dtype][1]))


def choose(condition: Value, chosen: Pair, otherwise: Pair) -> Pair:
    return Pair(select(condition, chosen.high, otherwise.high), select(condition, chosen.low, otherwise.low))


def log(x: Pair | Value) -> Pair:
    """Return the logarithm of a finite `x > 0`, with about twelve bits to spare."""
    mantissa, k = split_exponent(x.high if isinstance(x, Pair) else x, math.sqrt(0.5))
    f = mantissa - 1.0
    inverse = 1.0 / (mantissa + 1.0)
    s = f * inverse
    s_low = fma(-s, f, fma(s, -2.0, f)) * inverse
    tail = atanh_tail(Pair(s, s_low))
    octaves = tabled(coefficients.LN2, k) * k
    part, lost = ordered_sum(s + s, tail.high)
    total, also_lost = ordered_sum(octaves.high, part)
    low = fma(s_low, 2.0, tail.low) + lost + (also_lost + octaves.low)
    if isinstance(x, Value):
        return Pair(total, low)
    # Beside 1 the low part is most of the answer, so its quotient and square both count.
    shift = exactly(x.low) / x.high
    return Pair(total, fma(shift.high * -0.5, shift.high, low + shift.low)) + shift.high


def log1p(x: Pair) -> Pair:
    """Return `log(1 + x)`. The sum with 1 would drop the low part of a tiny `x`."""
    is_tiny = abs(x.high) < 2.0 ** -(FORMATS[x.high.dtype].precision // 2)
    return choose(is_tiny, x + x.high * x.high * fma(x.high, 1 / 3, -0.5), log(x + 1.0))


def normalized(x: Pair) -> tuple[Pair, Value]:
    """Return `m` in [1, 2] and `k` with `x = m 2**k`, for a finite `x > 0`."""
    mantissa, k = split_exponent(x.high)
    return Pair(mantissa, scaled(x.low, -k)), k


def magnitude(x: Pair) -> Pair:
    return choose(x.high < 0.0, -x, x)


def atanh_tail(s: Pair) -> Pair:
    """Return `2 atanh s - 2s`, for `|s| <= 0.172`."""
    square = s * s
    two_thirds, two_thirds_low = TWO_THIRDS[s.high.dtype]
    rest = fma(square.high, series(square.high, ATANH_TAIL[s.high.dtype]), two_thirds_low)
    return square * s * Pair(*ordered_sum(like(rest, two_thirds), rest))


def exp_parts(x: Pair) -> tuple[Pair, Value]:
    """Return `m` near 1 and `k` with `exp x = m 2**k`. A `k` that no factor could offset is clamped."""
    limit = _most_octaves(x.high) * LN2
    reduced = take_out_ln2(at_least(at_most(x.high, limit), -limit))
    correction = reduced.correction + select(abs(x.high) < limit, x.low, 0.0)
    tail = reduced._replace(r=reduced.head + correction, correction=correction).tail()
    leading, lost = ordered_sum(like(tail, 1.0), reduced.head)
    return Pair(*ordered_sum(leading, tail + lost)), reduced.k


def scaled(x: Value, k: Value) -> Value:
    """Return `x 2**k` for a whole `k`, with overflow and gradual underflow."""
    k = at_least(at_most(k, _most_octaves(k)), -_most_octaves(k))
    half = rint(k * 0.5)
    return x * power_of_two(half) * select(k > -_most_octaves(k), power_of_two(k - half), 0.0)


def times_exp(factor: Pair | Value, exponent: Pair) -> Value:
    """Return `factor exp(exponent)` for a finite factor, even if the exponential alone is out of range."""
    mantissa, k = exp_parts(exponent)
    return scaled((mantissa * factor).value, k)


def _most_octaves(x: Value) -> float:
    return 2.0 * (FORMATS[x.dtype].bias - 2)


def rescaling(a: Value, b: Value) -> tuple[Value, Value]:
    """Return the exponent of the greater in size, and the factor that removes it."""
    widest = FORMATS[a.dtype].bias - 1.0
    shift = at_least(at_most(split_exponent(at_least(abs(a), abs(b)))[1], widest), -widest)
    return shift, power_of_two(-shift)
