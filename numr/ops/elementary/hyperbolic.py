"""The hyperbolic functions and their inverses."""

from __future__ import annotations

from typing import Unpack

from numr import ops
from numr.core.array import Array, ArrayLike
from numr.ops.chain import over, times
from numr.ops.elementary.derivatives import SECH_SQUARED, cosh_of_asinh, plus_one
from numr.ops.gradients import slopes
from numr.ops.mapping import Elementwise, Options, elementwise, unary
from numr.ops.signatures import inexact
from numr.ops.ufuncs import ufunc
from numr.scalar import elementary

SINH: Elementwise = elementwise(
    elementary.sinh, inexact, derivative=slopes(lambda g, x: times(g, unary(COSH, x)))
)


@ufunc(SINH)
def sinh(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the hyperbolic sine.

    >>> sinh([0, 1])
    Array([0.        , 1.17520119])
    """
    return unary(SINH, x, out, options)


COSH: Elementwise = elementwise(
    elementary.cosh, inexact, derivative=slopes(lambda g, x: times(g, unary(SINH, x)))
)


@ufunc(COSH)
def cosh(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the hyperbolic cosine.

    >>> cosh([0, 1])
    Array([1.        , 1.54308063])
    """
    return unary(COSH, x, out, options)


TANH: Elementwise = elementwise(
    elementary.tanh, inexact, derivative=slopes(lambda g, x: times(g, unary(SECH_SQUARED, x)))
)


@ufunc(TANH)
def tanh(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the hyperbolic tangent.

    >>> tanh([1, -1000])
    Array([ 0.76159416, -1.        ])
    """
    return unary(TANH, x, out, options)


ASINH = elementwise(elementary.asinh, inexact, derivative=slopes(lambda g, x: over(g, cosh_of_asinh(x))))


@ufunc(ASINH)
def asinh(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the inverse hyperbolic sine.

    >>> asinh([0, 1])
    Array([0.        , 0.88137359])
    """
    return unary(ASINH, x, out, options)


ACOSH = elementwise(
    elementary.acosh,
    inexact,
    derivative=slopes(lambda g, x: over(g, ops.sqrt(x - 1) * ops.sqrt(plus_one(x)))),
)


@ufunc(ACOSH)
def acosh(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the inverse hyperbolic cosine. That of a real below 1 is NaN, with no warning.

    >>> acosh([2, 0])
    Array([1.3169579,       nan])
    """
    return unary(ACOSH, x, out, options)


ATANH = elementwise(elementary.atanh, inexact, derivative=slopes(lambda g, x: over(g, (1 - x) * (1 + x))))


@ufunc(ATANH)
def atanh(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the inverse hyperbolic tangent. That of a real beyond ±1 is NaN, with no warning.

    >>> atanh([0.5, 1])
    Array([0.54930614,        inf])
    """
    return unary(ATANH, x, out, options)


arcsinh = asinh
arccosh = acosh
arctanh = atanh
