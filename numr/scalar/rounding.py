"""Rounding to whole numbers and to decimal places. An integer is already whole."""

from __future__ import annotations

from collections.abc import Callable

from numr.scalar import language
from numr.scalar.elements import Complex, Number
from numr.scalar.fixed_division import toward_zero
from numr.scalar.floats import copysign, is_finite, is_infinite
from numr.scalar.integers import magnitude
from numr.scalar.language import Value, convert, select


def floor(x: Value) -> Value:
    return language.floor(x) if x.dtype.kind == "f" else x


def ceil(x: Value) -> Value:
    return -language.floor(-x) if x.dtype.kind == "f" else x


def trunc(x: Value) -> Value:
    return copysign(language.floor(abs(x)), x) if x.dtype.kind == "f" else x


def rint(x: Number) -> Number:
    return each_part(language.rint, x)


def modf(x: Value) -> tuple[Value, Value]:
    whole = trunc(x)
    return copysign(select(is_infinite(x), 0.0, x - whole), x), whole


def round_to_fraction(x: Number, denominator: Value) -> Number:
    """Round to a multiple of `1 / denominator`. A number too large to scale is such a multiple already."""

    def rounded(part: Value) -> Value:
        scaled = part * denominator
        return select(is_finite(scaled), language.rint(scaled) / denominator, part)

    return each_part(rounded, x)


def round_to_multiple(x: Number, unit: Value) -> Number:
    """Round to a multiple of `unit`, which may have overflowed to infinity."""

    def rounded(part: Value) -> Value:
        count = language.rint(part / unit)
        return select(is_finite(part), select(count == 0.0, count, count * unit), part)

    return each_part(rounded, x)


def round_integer(x: Value, half: Value, multiplier: Value, shift: Value) -> Value:
    """Round exactly to a multiple of `2 * half`, ties to even. `half` is an unsigned, fixed divisor."""
    size = magnitude(x)
    halves = toward_zero(size, half, multiplier, shift)
    ties_down = (halves * half == size) & ((halves & 2) == 0)
    nearest = convert((halves + select(ties_down, -(halves & 1), halves & 1)) * half, x.dtype)
    return select(x < 0, -nearest, nearest)


def each_part(function: Callable[[Value], Value], x: Number) -> Number:
    return Complex(function(x.real), function(x.imag)) if isinstance(x, Complex) else function(x)
