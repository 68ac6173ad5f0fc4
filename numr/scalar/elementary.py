"""The elementary functions that `functions` lacks, under NumPy's names, for real and complex operands."""

from __future__ import annotations

import math

from numr.scalar import complex_inverses, complexes, exponential, hyperbolic, logarithm, trigonometric
from numr.scalar.approximation import like
from numr.scalar.elements import Complex, Number
from numr.scalar.language import Value, sqrt
from numr.scalar.logarithm import BINARY, DECIMAL


def rsqrt(x: Number) -> Number:
    return complexes.rsqrt(x) if isinstance(x, Complex) else 1.0 / sqrt(x)


def log2(x: Number) -> Number:
    return complexes.log(x, BINARY) if isinstance(x, Complex) else logarithm.log(x, BINARY)


def log10(x: Number) -> Number:
    return complexes.log(x, DECIMAL) if isinstance(x, Complex) else logarithm.log(x, DECIMAL)


def log1p(x: Number) -> Number:
    return complexes.log1p(x) if isinstance(x, Complex) else logarithm.log1p(x)


def exp2(x: Number) -> Number:
    return complexes.exp2(x) if isinstance(x, Complex) else exponential.exp2(x)


def expm1(x: Number) -> Number:
    return complexes.expm1(x) if isinstance(x, Complex) else exponential.expm1(x)


def tan(x: Number) -> Number:
    return complexes.tan(x) if isinstance(x, Complex) else trigonometric.tan(x)


def sinc(x: Number) -> Number:
    return complexes.sinc(x) if isinstance(x, Complex) else trigonometric.sinc(x)


def asin(x: Number) -> Number:
    return complex_inverses.asin(x) if isinstance(x, Complex) else trigonometric.asin(x)


def acos(x: Number) -> Number:
    return complex_inverses.acos(x) if isinstance(x, Complex) else trigonometric.acos(x)


def atan(x: Number) -> Number:
    return complex_inverses.atan(x) if isinstance(x, Complex) else trigonometric.atan(x)


def sinh(x: Number) -> Number:
    return complexes.sinh(x) if isinstance(x, Complex) else hyperbolic.sinh(x)


def cosh(x: Number) -> Number:
    return complexes.cosh(x) if isinstance(x, Complex) else hyperbolic.cosh(x)


def tanh(x: Number) -> Number:
    return complexes.tanh(x) if isinstance(x, Complex) else hyperbolic.tanh(x)


def asinh(x: Number) -> Number:
    return complex_inverses.asinh(x) if isinstance(x, Complex) else hyperbolic.asinh(x)


def acosh(x: Number) -> Number:
    return complex_inverses.acosh(x) if isinstance(x, Complex) else hyperbolic.acosh(x)


def atanh(x: Number) -> Number:
    return complex_inverses.atanh(x) if isinstance(x, Complex) else hyperbolic.atanh(x)


def angle(z: Number) -> Value:
    real, imag = (z.real, z.imag) if isinstance(z, Complex) else (z, like(z, 0.0))
    return trigonometric.atan2(imag, real)


def angle_in_degrees(z: Number) -> Value:
    return rad2deg(angle(z))


def deg2rad(x: Value) -> Value:
    return x * (math.pi / 180)


def rad2deg(x: Value) -> Value:
    return x * (180 / math.pi)
