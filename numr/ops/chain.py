"""The product and quotient of the chain rule, in which a zero outweighs an infinity or a NaN.

So a branch that `where` leaves out adds nothing to a gradient, whatever was computed in it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numr.core.array import Array
from numr.core.derivative import through
from numr.ops.gradients import slopes
from numr.ops.mapping import Elementwise, binary, elementwise
from numr.ops.signatures import inexact
from numr.scalar.casts import truth
from numr.scalar.elements import Element, Number, from_parts, parts_of
from numr.scalar.functions import divide, isinf, isnan, multiply
from numr.scalar.language import Value, select


def chain_multiply(a: Number, b: Number) -> Element:
    return _settled(multiply(a, b), ~(truth(a) & truth(b)))


def chain_divide(a: Number, b: Number) -> Element:
    return _settled(divide(a, b), ~truth(a) | isinf(b))


def _settled(x: Number, vanishes: Value) -> Element:
    return from_parts(x.dtype, [select(vanishes & isnan(part), 0.0, part) for part in parts_of(x)])


CHAIN_MULTIPLY = elementwise(
    chain_multiply, inexact, derivative=slopes(lambda g, b: times(g, b), lambda g, a: times(g, a))
)
CHAIN_DIVIDE = elementwise(
    chain_divide, inexact, derivative=slopes(lambda g, b: over(g, b), lambda g, b, y: over(times(g, y), -b))
)


def times(a: Array, b: Array) -> Array:
    """Return `a * b`, and zero where either is zero."""
    return binary(CHAIN_MULTIPLY, a, b)


def over(a: Array, b: Array) -> Array:
    """Return `a / b`, and zero where `a` is zero or `b` is infinite."""
    return binary(CHAIN_DIVIDE, a, b)


def fused(name: str, function: Callable[..., Any], form: Callable[..., Array] | None = None) -> Elementwise:
    """Return a rule's last few steps as one map. Its own derivatives come from `form`, the same on arrays.

    A function that uses only arithmetic operators is its own form.
    """
    steps = form or function
    return elementwise(function, inexact, name, derivative=through(lambda _, *operands: steps(*operands)))


def in_one_pass(
    name: str, slope: Callable[[Any], Number], curvature: Callable[[Array], Array] | None
) -> Callable[[Array, Array], Array]:
    """Return `times(g, slope(x))` as one operation, for a function so cheap that each pass shows.

    `slope` is in the scalar language, and `curvature` is its derivative, on arrays. None is zero.
    """

    def scaled(g: Array, x: Array) -> Array:
        return binary(op, g, x)

    rule = slopes(lambda g, b: scaled(g, b), curvature and (lambda g, a, b: times(times(g, a), curvature(b))))
    op = elementwise(lambda g, x: chain_multiply(g, slope(x)), inexact, f"{name}_slope", derivative=rule)
    return scaled
