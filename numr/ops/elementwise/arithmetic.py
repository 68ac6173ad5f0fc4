"""Element-wise arithmetic. Integers wrap, and nothing warns of overflow or of division by zero."""

from __future__ import annotations

from typing import Unpack

from numr import ops
from numr.contract import integer_range, is_inexact, is_integer, power_operator_dtype, promote
from numr.core.array import Array, ArrayLike
from numr.core.tracing import Traced
from numr.ops.conversion import as_operand
from numr.ops.mapping import PYTHON_SCALARS, Options, Out, binary, elementwise, unary, variadic
from numr.ops.signatures import floating, inexact, magnitude, promoted
from numr.ops.ufuncs import ufunc
from numr.scalar import functions

ADD = elementwise(functions.add, promoted())


@ufunc(ADD)
def add(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 + x2`.

    >>> add([1, 2], 10)
    Array([11, 12])
    """
    return binary(ADD, x1, x2, out, options)


SUBTRACT = elementwise(functions.subtract, promoted("iufc"))


@ufunc(SUBTRACT)
def subtract(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 - x2`.

    >>> subtract([1, 2], 0.5)
    Array([0.5, 1.5])
    """
    return binary(SUBTRACT, x1, x2, out, options)


MULTIPLY = elementwise(functions.multiply, promoted())


@ufunc(MULTIPLY)
def multiply(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 * x2`.

    >>> multiply([[1], [2]], [3, 4])
    Array([[3, 4],
           [6, 8]])
    """
    return binary(MULTIPLY, x1, x2, out, options)


DIVIDE = elementwise(functions.divide, inexact)


@ufunc(DIVIDE)
def divide(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 / x2`, a float. A complex quotient that fits does not overflow on the way.

    >>> divide([1, 3], [2, 0])
    Array([0.5, inf])
    """
    return binary(DIVIDE, x1, x2, out, options)


FLOOR_DIVIDE = elementwise(functions.floor_divide, promoted("iuf", bools_as_int8=True))


@ufunc(FLOOR_DIVIDE)
def floor_divide(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 // x2`. An integer divided by zero is 0, with no warning.

    >>> floor_divide([7, -7, 7], [2, 2, 0])
    Array([ 3, -4,  0])
    """
    return binary(FLOOR_DIVIDE, x1, x2, out, options)


REMAINDER = elementwise(functions.remainder, promoted("iuf", bools_as_int8=True))


@ufunc(REMAINDER)
def remainder(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 % x2`, which has the sign of `x2`. An integer modulo zero is 0, with no warning.

    >>> remainder([7, -7, 7], [3, 3, 0])
    Array([1, 2, 0])
    """
    return binary(REMAINDER, x1, x2, out, options)


POWER = elementwise(functions.power, promoted(bools_as_int8=True))


@ufunc(POWER)
def power(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 ** x2`.

    Integers to the power of a negative Python integer give floats, where NumPy raises.

    >>> power([2, 4], 3), power([2, 4], -1)
    (Array([ 8, 64]), Array([0.5 , 0.25]))
    """
    if type(x2) is int or type(x2) is float:
        return _scalar_power(as_operand(x1, out), x2, out, options)
    if type(x2) not in PYTHON_SCALARS:
        x2 = as_operand(x2, x1)
        if x2.dtype.kind == "i":
            x1 = x1 if type(x1) in PYTHON_SCALARS else as_operand(x1, x2)
            _refuse_negative_powers_of_integers(x1, x2)
    return binary(POWER, x1, x2, out, options)


def _scalar_power(base: Array, exponent: int | float, out: Out, options: Options) -> Array:
    dtype = power_operator_dtype(base.dtype, exponent, base._spec.default_float)
    if dtype is base.dtype:
        if exponent == 2:
            return square(base, out, **options)
        if exponent == 0.5:
            return ops.sqrt(base, out, **options)
        if exponent == -1:
            return divide(1, base, out, **options)
    if is_inexact(dtype):
        return binary(POWER, base, float(exponent), out, options)
    if exponent > integer_range(dtype)[1]:
        # Wrapped powers of odd numbers repeat with this period, and by then those of even ones are 0.
        period = 1 << (dtype.bits - 2)
        exponent = period + exponent % period
    return binary(POWER, base, exponent, out, options)


def _refuse_negative_powers_of_integers(base: ArrayLike, exponent: Array) -> None:
    kind = base.dtype if isinstance(base, Array) else type(base)
    readable = exponent.size > 0 and not isinstance(exponent, Traced)
    if is_integer(promote(kind, exponent.dtype)) and readable and int(ops.min(exponent)) < 0:
        raise ValueError("power: integers cannot be raised to an array of negative powers; use floats")


SQUARE = elementwise(functions.square, promoted(bools_as_int8=True))


@ufunc(SQUARE)
def square(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x * x`.

    >>> square([-3, 4])
    Array([ 9, 16])
    """
    return unary(SQUARE, x, out, options)


NEGATIVE = elementwise(functions.negative, promoted("iufc"))


@ufunc(NEGATIVE)
def negative(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `-x`.

    >>> negative([1, -2])
    Array([-1,  2])
    """
    return unary(NEGATIVE, x, out, options)


POSITIVE = elementwise(functions.positive, promoted("iufc"))


@ufunc(POSITIVE)
def positive(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `+x`, a copy.

    >>> positive([1, -2])
    Array([ 1, -2])
    """
    return unary(POSITIVE, x, out, options)


ABS = elementwise(functions.absolute, magnitude, "abs")


@ufunc(ABS)
def abs(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return the absolute value. That of the least integer wraps to itself.

    >>> abs([-2, 3 + 4j])
    Array([2., 5.])
    """
    return unary(ABS, x, out, options)


absolute = abs
mod = remainder
pow = power
true_divide = divide


FABS = elementwise(functions.absolute, floating, "fabs")


@ufunc(FABS)
def fabs(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return the absolute value of a real number, as a float.

    >>> fabs([-2, 3])
    Array([2., 3.])
    """
    return unary(FABS, x, out, options)


SIGN = elementwise(functions.sign, promoted("iufc"))


@ufunc(SIGN)
def sign(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return -1, 0 or 1, and NaN for NaN. For a complex number other than zero, return `x / |x|`.

    >>> sign([-2.5, 0, 7]), sign([3 + 4j])
    (Array([-1.,  0.,  1.]), Array([0.6+0.8j]))
    """
    return unary(SIGN, x, out, options)


HEAVISIDE = elementwise(functions.heaviside, floating)


@ufunc(HEAVISIDE)
def heaviside(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return 0 where `x1` is negative, 1 where it is positive, and `x2` where it is zero.

    >>> heaviside([-2, 0, 3], 0.5)
    Array([0. , 0.5, 1. ])
    """
    return binary(HEAVISIDE, x1, x2, out, options)


FMA = elementwise(functions.fma, promoted())


@ufunc(FMA)
def fma(a: ArrayLike, b: ArrayLike, c: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `a * b + c` in one pass. A float32 or float64 result is rounded once, and integers wrap.

    >>> fma([2, 0.1], [3, 10], -1)
    Array([5.00000000e+00, 5.55111512e-17])
    """
    return variadic(FMA, (a, b, c), out, options)


ADD_MUL = elementwise(functions.add_mul, promoted())


@ufunc(ADD_MUL)
def add_mul(
    a: ArrayLike, b: ArrayLike, c: ArrayLike, /, out: Out = None, **options: Unpack[Options]
) -> Array:
    """Return `(a + b) * c` in one pass. Integers wrap.

    >>> add_mul([1, 2], 3, 10)
    Array([40, 50])
    """
    return variadic(ADD_MUL, (a, b, c), out, options)
