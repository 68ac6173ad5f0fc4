"""Small whole powers as products. Each is within 2 ulp, which a fifth power by products would not be."""

from __future__ import annotations

from numr.scalar.elements import Number
from numr.scalar.floats import FORMATS
from numr.scalar.functions import multiply, square
from numr.scalar.language import Value, constant, select


def cube(x: Number) -> Number:
    return multiply(square(x), x)


def fourth_power(x: Number) -> Number:
    return square(square(x))


def inverse_square(x: Value) -> Value:
    """Scale toward 1 first, so that the square is normal wherever its reciprocal is finite and not zero."""
    step = 2.0 ** FORMATS[x.dtype].precision
    factor = select(abs(x) > 1.0, 1 / step, constant(x.dtype, step))
    scaled = x * factor
    return (factor * factor) / (scaled * scaled)
