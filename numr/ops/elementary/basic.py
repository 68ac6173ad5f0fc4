"""Element-wise elementary functions.

Real results are within 2 ulp. Integers of any width give the default float, and nothing warns.
"""

from __future__ import annotations

from typing import Unpack

from numr.core.array import Array, ArrayLike
from numr.ops.mapping import Options, elementwise, unary
from numr.ops.signatures import inexact
from numr.ops.ufuncs import ufunc
from numr.scalar import functions

SQRT = elementwise(functions.sqrt, inexact)


@ufunc(SQRT)
def sqrt(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the square root. That of a negative real number is NaN, with no warning.

    >>> sqrt([4, -1]), sqrt([-4 + 0j])
    (Array([ 2., nan]), Array([0.+2.j]))
    """
    return unary(SQRT, x, out, options)


EXP = elementwise(functions.exp, inexact)


@ufunc(EXP)
def exp(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return e to the power `x`. Overflow gives infinity, with no warning.

    >>> exp([0, 1])
    Array([1.        , 2.71828183])
    """
    return unary(EXP, x, out, options)


LOG = elementwise(functions.log, inexact)


@ufunc(LOG)
def log(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the natural logarithm: -inf for zero and NaN for a negative real, with no warning.

    >>> log([1, 0, -1])
    Array([  0., -inf,  nan])
    """
    return unary(LOG, x, out, options)


SIN = elementwise(functions.sin, inexact)


@ufunc(SIN)
def sin(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the sine of an angle in radians, accurately however large it is.

    >>> sin([0, 1e22])
    Array([ 0.        , -0.85220085])
    """
    return unary(SIN, x, out, options)


COS = elementwise(functions.cos, inexact)


@ufunc(COS)
def cos(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the cosine of an angle in radians, accurately however large it is.

    >>> cos([0, 1e22])
    Array([1.        , 0.52321479])
    """
    return unary(COS, x, out, options)
