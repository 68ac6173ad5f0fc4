"""The element-wise functions, under NumPy's names, for every kind of number.

Operands arrive already promoted to one dtype, with narrow floats widened. Only the comparisons
also take int64 with uint64, which no common type holds.
"""

from __future__ import annotations

import math

from numr.contract import bool_, integer_dtype, uint64
from numr.scalar import complexes, division, exponential, floats, language, logarithm, rounding, trigonometric
from numr.scalar.casts import computable, truth
from numr.scalar.elements import Complex, Element, Number, where
from numr.scalar.language import Value, Values, constant, convert, loop, select


def add(a: Number, b: Number) -> Number:
    if isinstance(a, Value) and isinstance(b, Value):
        return a | b if a.dtype is bool_ else a + b
    return Complex(real(a) + real(b), imag(a) + imag(b))


def subtract(a: Number, b: Number) -> Number:
    if isinstance(a, Value) and isinstance(b, Value):
        return a - b
    return Complex(real(a) - real(b), imag(a) - imag(b))


def multiply(a: Number, b: Number) -> Number:
    if isinstance(a, Value) and isinstance(b, Value):
        return a & b if a.dtype is bool_ else a * b
    return complexes.multiply(_complex(a), _complex(b))


def divide(a: Number, b: Number) -> Number:
    if isinstance(a, Value) and isinstance(b, Value):
        return a / b
    return complexes.divide(_complex(a), _complex(b))


def floor_divide(a: Value, b: Value) -> Value:
    return divmod(a, b)[0]


def remainder(a: Value, b: Value) -> Value:
    return divmod(a, b)[1]


def divmod(a: Value, b: Value) -> tuple[Value, Value]:
    return division.float_divmod(a, b) if a.dtype.kind == "f" else division.integer_divmod(a, b)


def trunc_divide(a: Value, b: Value) -> Value:
    return rounding.trunc(a / b) if a.dtype.kind == "f" else division.trunc_divide(a, b)


def fmod(a: Value, b: Value) -> Value:
    if a.dtype.kind == "f":
        return division.fmod(a, b)
    return select(b == 0, 0, a - division.trunc_divide(a, b) * b)


def reciprocal(x: Number) -> Number:
    if isinstance(x, Complex):
        return divide(constant(x.real.dtype, 1.0), x)
    return 1.0 / x if x.dtype.kind == "f" else select(absolute(x) == 1, x, 0)


def fma(a: Number, b: Number, c: Number) -> Number:
    if isinstance(a, Value) and a.dtype.kind == "f":
        return language.fma(a, real(b), real(c))
    return add(multiply(a, b), c)


def add_mul(a: Number, b: Number, c: Number) -> Number:
    return multiply(add(a, b), c)


def power(a: Number, b: Number) -> Number:
    if isinstance(a, Value) and isinstance(b, Value):
        return exponential.power(a, b) if a.dtype.kind == "f" else _integer_power(a, b)
    return complexes.power(_complex(a), _complex(b))


def square(x: Number) -> Number:
    return multiply(x, x)


def negative(x: Number) -> Number:
    return Complex(-x.real, -x.imag) if isinstance(x, Complex) else -x


def positive(x: Number) -> Number:
    return x


def absolute(x: Number) -> Value:
    if isinstance(x, Complex):
        return complexes.absolute(x)
    if x.dtype.kind == "i":
        return select(x < 0, -x, x)
    return abs(x) if x.dtype.kind == "f" else x


def sign(x: Number) -> Number:
    if isinstance(x, Complex):
        return _direction(x)
    if x.dtype.kind == "u":
        return convert(x != 0, x.dtype)
    return select(x > 0, 1, select(x < 0, -1, select(x == 0, 0, x)))


def heaviside(x: Value, at_zero: Value) -> Value:
    return select(x > 0.0, 1.0, select(x < 0.0, 0.0, select(x == 0.0, at_zero, x)))


def real(x: Number) -> Value:
    return x.real if isinstance(x, Complex) else x


def imag(x: Number) -> Value:
    return x.imag if isinstance(x, Complex) else constant(x.dtype, 0)


def conj(x: Number) -> Number:
    return Complex(x.real, -x.imag) if isinstance(x, Complex) else x


def sqrt(x: Number) -> Number:
    return complexes.sqrt(x) if isinstance(x, Complex) else language.sqrt(x)


def exp(x: Number) -> Number:
    return complexes.exp(x) if isinstance(x, Complex) else exponential.exp(x)


def log(x: Number) -> Number:
    return complexes.log(x) if isinstance(x, Complex) else logarithm.log(x)


def sin(x: Number) -> Number:
    return complexes.sin(x) if isinstance(x, Complex) else trigonometric.sin(x)


def cos(x: Number) -> Number:
    return complexes.cos(x) if isinstance(x, Complex) else trigonometric.cos(x)


def isnan(x: Number) -> Value:
    if isinstance(x, Complex):
        return isnan(x.real) | isnan(x.imag)
    return floats.is_nan(x) if x.dtype.kind == "f" else constant(bool_, False)


def isinf(x: Number) -> Value:
    if isinstance(x, Complex):
        return isinf(x.real) | isinf(x.imag)
    return floats.is_infinite(x) if x.dtype.kind == "f" else constant(bool_, False)


def isfinite(x: Number) -> Value:
    if isinstance(x, Complex):
        return isfinite(x.real) & isfinite(x.imag)
    return floats.is_finite(x) if x.dtype.kind == "f" else constant(bool_, True)


def isposinf(x: Value) -> Value:
    return x == math.inf if x.dtype.kind == "f" else constant(bool_, False)


def isneginf(x: Value) -> Value:
    return x == -math.inf if x.dtype.kind == "f" else constant(bool_, False)


def iscomplex(x: Number) -> Value:
    return x.imag != 0.0 if isinstance(x, Complex) else constant(bool_, False)


def isreal(x: Number) -> Value:
    return ~iscomplex(x)


def isclose(a: Number, b: Number, relative: Value, tolerance: Value, equal_nan: Value) -> Value:
    near = absolute(subtract(a, b)) <= tolerance + relative * absolute(b)
    return (near & isfinite(b)) | equal(a, b) | (equal_nan & isnan(a) & isnan(b))


def equal_or_nan(a: Number, b: Number) -> Value:
    return equal(a, b) | (isnan(a) & isnan(b))


def equal(a: Number, b: Number) -> Value:
    if isinstance(a, Complex) or isinstance(b, Complex):
        return (real(a) == real(b)) & (imag(a) == imag(b))
    if a.dtype is b.dtype:
        return a == b
    return (a >= 0) & (b >= 0) & (convert(a, uint64) == convert(b, uint64))


def not_equal(a: Number, b: Number) -> Value:
    return ~equal(a, b)


def less(a: Number, b: Number) -> Value:
    """Complex numbers are ordered by real part, then by imaginary part."""
    if isinstance(a, Complex) or isinstance(b, Complex):
        ordered = ~isnan(a) & ~isnan(b)
        return ordered & select(real(a) == real(b), imag(a) < imag(b), real(a) < real(b))
    if a.dtype is bool_:
        return ~a & b
    if a.dtype is b.dtype:
        return a < b
    return (a < 0) | ((b >= 0) & (convert(a, uint64) < convert(b, uint64)))


def less_equal(a: Number, b: Number) -> Value:
    if isinstance(a, Value) and a.dtype.kind == "f":
        return a <= real(b)
    return less(a, b) | equal(a, b)


def greater(a: Number, b: Number) -> Value:
    return less(b, a)


def greater_equal(a: Number, b: Number) -> Value:
    return less_equal(b, a)


def maximum(a: Number, b: Number) -> Element:
    return where(isnan(a), a, where(less(b, a), a, b))


def minimum(a: Number, b: Number) -> Element:
    return where(isnan(a), a, where(less(a, b), a, b))


def fmax(a: Number, b: Number) -> Element:
    return where(isnan(b) | less(b, a), a, b)


def fmin(a: Number, b: Number) -> Element:
    return where(isnan(b) | less(a, b), a, b)


def clip(x: Number, least: Number, greatest: Number) -> Element:
    raised = computable(where(less(x, least) | isnan(least), least, x))
    return where(less(greatest, raised) | isnan(greatest), greatest, raised)


def logical_and(a: Number, b: Number) -> Value:
    return truth(a) & truth(b)


def logical_or(a: Number, b: Number) -> Value:
    return truth(a) | truth(b)


def logical_xor(a: Number, b: Number) -> Value:
    return truth(a) ^ truth(b)


def logical_not(x: Number) -> Value:
    return ~truth(x)


def bitwise_and(a: Value, b: Value) -> Value:
    return a & b


def bitwise_or(a: Value, b: Value) -> Value:
    return a | b


def bitwise_xor(a: Value, b: Value) -> Value:
    return a ^ b


def bitwise_invert(x: Value) -> Value:
    return ~x


def bitwise_left_shift(x: Value, count: Value) -> Value:
    return select(_within_width(count), x << (count & (x.dtype.bits - 1)), 0)


def bitwise_right_shift(x: Value, count: Value) -> Value:
    if x.dtype.kind == "i":
        return x >> select(_within_width(count), count, x.dtype.bits - 1)
    return select(_within_width(count), x >> (count & (x.dtype.bits - 1)), 0)


def _within_width(count: Value) -> Value:
    return _unsigned(count) < count.dtype.bits


def _unsigned(x: Value) -> Value:
    return convert(x, integer_dtype(x.dtype.bits, signed=False))


def _complex(x: Number) -> Complex:
    return Complex(real(x), imag(x))


def _direction(z: Complex) -> Complex:
    """Return `z / |z|`. A lone infinite part decides the direction, and two leave it undefined."""
    form, size = floats.FORMATS[z.real.dtype], floats.at_least(abs(z.real), abs(z.imag))
    # The length must neither overflow nor be subnormal.
    factor = select(size > 2.0**form.precision, 0.5, constant(size.dtype, 2.0**form.precision))
    length = complexes.absolute(Complex(z.real * factor, z.imag * factor))

    def part(own: Value, other: Value) -> Value:
        of_infinity = select(isinf(other), math.nan, floats.copysign(constant(own.dtype, 1.0), own))
        ordinary = select((length == 0.0) | isinf(other), 0.0, own * factor / length)
        return select(isinf(own), of_infinity, ordinary)

    return Complex(part(z.real, z.imag), part(z.imag, z.real))


def _integer_power(base: Value, exponent: Value) -> Value:
    """Square and multiply, wrapping. The exponent must not be negative."""

    def use_one_bit(bits: Value, product: Value, factor: Value) -> Values:
        return bits >> 1, select((bits & 1) == 1, product * factor, product), factor * factor

    start = _unsigned(exponent), constant(base.dtype, 1), base
    return loop(lambda bits, *_: bits != 0, use_one_bit, start, exponent.dtype.bits)[1]
