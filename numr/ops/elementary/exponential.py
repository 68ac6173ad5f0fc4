"""Exponentials and logarithms."""

from __future__ import annotations

from typing import Unpack

from numr.core.array import Array, ArrayLike
from numr.ops.mapping import Options, elementwise, unary
from numr.ops.signatures import inexact
from numr.ops.ufuncs import ufunc
from numr.scalar import elementary, functions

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


LOG2 = elementwise(elementary.log2, inexact)


@ufunc(LOG2)
def log2(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the logarithm to base 2, which is exact for a power of two.

    >>> log2([1024, 0.5])
    Array([10., -1.])
    """
    return unary(LOG2, x, out, options)


LOG10 = elementwise(elementary.log10, inexact)


@ufunc(LOG10)
def log10(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the logarithm to base 10, which is exact for a power of ten.

    >>> log10([1000, 0.01])
    Array([ 3., -2.])
    """
    return unary(LOG10, x, out, options)
