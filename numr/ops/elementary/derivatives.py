"""The slopes whose textbook formulas would cancel, overflow, or take the wrong side of a branch cut."""

from __future__ import annotations

import math
from functools import cache, partial
from typing import Any

from numr import ops
from numr.core.array import Array
from numr.core.derivative import Derivative
from numr.ops.chain import times
from numr.ops.gradients import slopes
from numr.ops.mapping import Elementwise, elementwise, unary
from numr.ops.signatures import inexact
from numr.scalar import elementary
from numr.scalar.approximation import like
from numr.scalar.elements import Complex, Element, Number, from_parts, parts_of, where
from numr.scalar.functions import absolute, add, cos, divide, exp, multiply, negative, real, sin, square
from numr.scalar.language import rint


def plus_one(x: Array) -> Array:
    """Subtracting keeps an imaginary part of -0.0, and so the side of a cut."""
    return x - -1


def cos_of_asin(x: Array) -> Array:
    if x.dtype.kind == "c":
        return ops.sqrt(plus_one(-x)) * ops.sqrt(plus_one(x))
    return ops.sqrt((1 - x) * (1 + x))


def cosh_of_asinh(x: Array) -> Array:
    return cos_of_asin(unary(_QUARTER_TURN, x)) if x.dtype.kind == "c" else ops.hypot(x, 1)


def _quarter_turn(z: Complex) -> Complex:
    """Multiply by i, keeping the signs of zeros."""
    return Complex(-z.imag, z.real)


_QUARTER_TURN = elementwise(_quarter_turn, inexact, "quarter_turn", derivative=slopes(lambda g: g * 1j))


def times_constant(x: Any, factor: float) -> Any:
    return from_parts(x.dtype, [part * factor for part in parts_of(x)])


def sech_squared(x: Number) -> Number:
    """`1 - tanh(x)²` would have no digits left in the tails."""
    small = exp(times_constant(where(real(x) < 0.0, x, negative(x)), 2.0))
    return divide(times_constant(small, 4.0), square(add(small, like(real(x), 1.0))))


def _through_sech_squared(g: Array, x: Array, y: Array) -> Array:
    return times(g, -2 * y * ops.tanh(x))


SECH_SQUARED: Elementwise = elementwise(sech_squared, inexact, derivative=slopes(_through_sech_squared))


def _sinc_by_series(order: int, angle: Number, reach: float) -> Number:
    """Return a derivative of `sin(t) / t` at `t = angle`, within `reach` of zero."""
    ratio = times_constant(angle, 1 / reach)  # so that no coefficient underflows
    total: Number = like(real(angle), 0.0)
    for power in reversed(range(order % 2, 22 + 4 * order, 2)):
        size = reach**power / (math.factorial(power) * (power + order + 1))
        total = add(multiply(total, square(ratio)), like(real(angle), size * (-1) ** ((power + order) // 2)))
    return multiply(total, ratio) if order % 2 else total


def _sinc_derivative(order: int, x: Number) -> Element:
    """Leibniz's rule on `t f(t) = sin t` gives each derivative from the last, but cancels near zero."""
    angle, reach = times_constant(x, math.pi), 1 + order / 2
    within_turn = times_constant(add(x, -2.0 * rint(real(x) * 0.5)), math.pi)
    far = elementary.sinc(x)
    for k in range(1, order + 1):
        wave = times_constant((cos if k % 2 else sin)(within_turn), (-1) ** (k // 2))
        far = divide(add(wave, times_constant(far, -k)), angle)
    return times_constant(
        where(absolute(angle) < reach, _sinc_by_series(order, angle, reach), far), math.pi**order
    )


def of_sinc(order: int) -> Derivative:
    """Return the rule of sinc's derivative of this order."""
    return slopes(lambda g, x: times(g, unary(_sinc_operation(order + 1), x)))


@cache
def _sinc_operation(order: int) -> Elementwise:
    function = partial(_sinc_derivative, order)
    return elementwise(function, inexact, f"sinc_derivative_{order}", derivative=of_sinc(order))
