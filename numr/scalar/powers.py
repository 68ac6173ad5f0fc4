"""Small whole powers as products. Each is within 2 ulp."""

from __future__ import annotations

from numr.scalar.elements import Number
from numr.scalar.floats import FORMATS, is_finite, two_product
from numr.scalar.functions import multiply, square
from numr.scalar.language import Value, constant, fma, select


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


def compensated_power(exponent: int, x: Value) -> Value:
    """Square and multiply, carrying what each rounding loses: from the fifth power on, that passes 2 ulp."""
    high, low = x, constant(x.dtype, 0.0)
    for bit in f"{exponent:b}"[1:]:
        twice = high + high
        high, lost = two_product(high, high)
        low = fma(twice, low, lost)
        if bit == "1":
            high, lost = two_product(high, x)
            low = fma(low, x, lost)
    return select(is_finite(high) & (high != 0.0), high + low, high)
