"""Element-wise arithmetic. Integers wrap, and nothing warns of overflow or of division by zero."""

from __future__ import annotations

from typing import Unpack

from numr import ops
from numr.core.array import Array, ArrayLike
from numr.ops.chain import CHAIN_DIVIDE, in_one_pass, over, times
from numr.ops.gradients import slopes
from numr.ops.mapping import Elementwise, Options, Out, binary, elementwise, unary, variadic
from numr.ops.signatures import floating, inexact, magnitude, promoted
from numr.ops.ufuncs import ufunc
from numr.scalar import functions

ADD = elementwise(functions.add, promoted(), derivative=slopes(lambda g: g, lambda g: g, holomorphic=False))


@ufunc(ADD)
def add(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 + x2`.

    >>> add([1, 2], 10)
    Array([11, 12])
    """
    return binary(ADD, x1, x2, out, options)


SUBTRACT = elementwise(
    functions.subtract, promoted("iufc"), derivative=slopes(lambda g: g, lambda g: -g, holomorphic=False)
)


@ufunc(SUBTRACT)
def subtract(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 - x2`.

    >>> subtract([1, 2], 0.5)
    Array([0.5, 1.5])
    """
    return binary(SUBTRACT, x1, x2, out, options)


MULTIPLY = elementwise(
    functions.multiply, promoted(), derivative=slopes(lambda g, b: times(g, b), lambda g, a: times(g, a))
)


@ufunc(MULTIPLY)
def multiply(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 * x2`.

    >>> multiply([[1], [2]], [3, 4])
    Array([[3, 4],
           [6, 8]])
    """
    return binary(MULTIPLY, x1, x2, out, options)


DIVIDE = elementwise(functions.divide, inexact, derivative=CHAIN_DIVIDE.derivative)


@ufunc(DIVIDE)
def divide(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 / x2`, a float. A complex quotient that fits does not overflow on the way.

    >>> divide([1, 3], [2, 0])
    Array([0.5, inf])
    """
    return binary(DIVIDE, x1, x2, out, options)


_through_reciprocal = in_one_pass(
    "reciprocal", lambda y: functions.negative(functions.square(y)), lambda y: -2 * y
)

RECIPROCAL = elementwise(
    functions.reciprocal,
    promoted(bools_as_int8=True),
    derivative=slopes(lambda g, y: _through_reciprocal(g, y)),
)


@ufunc(RECIPROCAL)
def reciprocal(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `1 / x`. Integers keep their dtype, so all but 1 and -1 give 0.

    >>> reciprocal([4.0, -0.5])
    Array([ 0.25, -2.  ])
    """
    return unary(RECIPROCAL, x, out, options)


_through_square = in_one_pass(
    "square", lambda x: functions.add(x, x), lambda x: ops.full((), 2, x.dtype, device=x.device)
)

SQUARE = elementwise(functions.square, promoted(bools_as_int8=True), derivative=slopes(_through_square))


@ufunc(SQUARE)
def square(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x * x`.

    >>> square([-3, 4])
    Array([ 9, 16])
    """
    return unary(SQUARE, x, out, options)


NEGATIVE = elementwise(
    functions.negative, promoted("iufc"), derivative=slopes(lambda g: -g, holomorphic=False)
)


@ufunc(NEGATIVE)
def negative(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `-x`.

    >>> negative([1, -2])
    Array([-1,  2])
    """
    return unary(NEGATIVE, x, out, options)


POSITIVE = elementwise(
    functions.positive, promoted("iufc"), derivative=slopes(lambda g: g, holomorphic=False)
)


@ufunc(POSITIVE)
def positive(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `+x`, a copy.

    >>> positive([1, -2])
    Array([ 1, -2])
    """
    return unary(POSITIVE, x, out, options)


_through_real_abs = in_one_pass("abs", functions.sign, None)


def _through_abs(g: Array, x: Array) -> Array:
    return times(g, sign(x)) if x.dtype.kind == "c" else _through_real_abs(g, x)


ABS = elementwise(functions.absolute, magnitude, "abs", derivative=slopes(_through_abs, holomorphic=False))


@ufunc(ABS)
def abs(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return the absolute value. That of the least integer wraps to itself.

    >>> abs([-2, 3 + 4j])
    Array([2., 5.])
    """
    return unary(ABS, x, out, options)


absolute = abs
true_divide = divide


FABS = elementwise(functions.absolute, floating, "fabs", derivative=ABS.derivative)


@ufunc(FABS)
def fabs(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return the absolute value of a real number, as a float.

    >>> fabs([-2, 3])
    Array([2., 3.])
    """
    return unary(FABS, x, out, options)


def _through_sign(g: Array, x: Array) -> Array | None:
    """A complex sign follows only the motion along the circle."""
    if x.dtype.kind != "c":
        return None
    tangent = sign(x) * 1j
    return over(times(times(g, ops.conj(tangent)).real, tangent), abs(x))


SIGN: Elementwise = elementwise(
    functions.sign, promoted("iufc"), derivative=slopes(_through_sign, holomorphic=False)
)


@ufunc(SIGN)
def sign(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return -1, 0 or 1, and NaN for NaN. For a complex number other than zero, return `x / |x|`.

    >>> sign([-2.5, 0, 7]), sign([3 + 4j])
    (Array([-1.,  0.,  1.]), Array([0.6+0.8j]))
    """
    return unary(SIGN, x, out, options)


HEAVISIDE = elementwise(
    functions.heaviside, floating, derivative=slopes(None, lambda g, a: ops.where(a == 0, g, 0))
)


@ufunc(HEAVISIDE)
def heaviside(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return 0 where `x1` is negative, 1 where it is positive, and `x2` where it is zero.

    >>> heaviside([-2, 0, 3], 0.5)
    Array([0. , 0.5, 1. ])
    """
    return binary(HEAVISIDE, x1, x2, out, options)


FMA = elementwise(
    functions.fma,
    promoted(),
    derivative=slopes(lambda g, b: times(g, b), lambda g, a: times(g, a), lambda g: g),
)


@ufunc(FMA)
def fma(a: ArrayLike, b: ArrayLike, c: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `a * b + c` in one pass. A float32 or float64 result is rounded once, and integers wrap.

    >>> fma([2, 0.1], [3, 10], -1)
    Array([5.00000000e+00, 5.55111512e-17])
    """
    return variadic(FMA, (a, b, c), out, options)


ADD_MUL = elementwise(
    functions.add_mul,
    promoted(),
    derivative=slopes(lambda g, c: times(g, c), lambda g, c: times(g, c), lambda g, a, b: times(g, a + b)),
)


@ufunc(ADD_MUL)
def add_mul(
    a: ArrayLike, b: ArrayLike, c: ArrayLike, /, out: Out = None, **options: Unpack[Options]
) -> Array:
    """Return `(a + b) * c` in one pass. Integers wrap.

    >>> add_mul([1, 2], 3, 10)
    Array([40, 50])
    """
    return variadic(ADD_MUL, (a, b, c), out, options)
