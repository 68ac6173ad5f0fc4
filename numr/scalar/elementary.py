"""The elementary functions, under NumPy's names, for real and complex operands."""

from __future__ import annotations

import math

from numr.scalar import complexes, exponential, trigonometric
from numr.scalar.elements import Complex, Number
from numr.scalar.language import Value, constant


def _logarithm(x: Number, factor: float) -> Number:
    if isinstance(x, Complex):
        natural = complexes.log(x)
        return Complex(natural.real * factor, natural.imag * factor)
    return exponential.log(x) * factor


def log2(x: Number) -> Number:
    return _logarithm(x, 1 / math.log(2))


def log10(x: Number) -> Number:
    return _logarithm(x, 1 / math.log(10))


def hypot(a: Value, b: Value) -> Value:
    return complexes.absolute(Complex(a, b))


def atan2(y: Value, x: Value) -> Value:
    return trigonometric.atan2(y, x)


def angle(z: Number) -> Value:
    return atan2(z.imag, z.real) if isinstance(z, Complex) else atan2(constant(z.dtype, 0.0), z)


def angle_in_degrees(z: Number) -> Value:
    return angle(z) * (180 / math.pi)
