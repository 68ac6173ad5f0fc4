"""Exponentials and logarithms."""

from __future__ import annotations

import math
from typing import Unpack

from numr.core.array import Array, ArrayLike
from numr.core.derivative import Derivative
from numr.ops.chain import over, times
from numr.ops.gradients import slopes
from numr.ops.mapping import Options, binary, elementwise, unary
from numr.ops.signatures import floating, inexact
from numr.ops.ufuncs import ufunc
from numr.scalar import elementary, exponential, functions
from numr.scalar.language import Value, select

EXP = elementwise(functions.exp, inexact, derivative=slopes(lambda g, y: times(g, y)))


@ufunc(EXP)
def exp(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return e to the power `x`. Overflow gives infinity, with no warning.

    >>> exp([0, 1])
    Array([1.        , 2.71828183])
    """
    return unary(EXP, x, out, options)


EXP2 = elementwise(elementary.exp2, inexact, derivative=slopes(lambda g, y: times(g, y * math.log(2))))


@ufunc(EXP2)
def exp2(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return 2 to the power `x`, exactly where `x` is whole.

    A huge imaginary part (from 4e3 in complex64, or 1e8) gives an angle with one rounding in it.

    >>> exp2([10, -1])
    Array([1.024e+03, 5.000e-01])
    """
    return unary(EXP2, x, out, options)


EXPM1 = elementwise(elementary.expm1, inexact, derivative=slopes(lambda g, x: times(g, exp(x))))


@ufunc(EXPM1)
def expm1(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `exp(x) - 1`, with all its digits however small `x` is.

    >>> expm1([1e-20])
    Array([1.e-20])
    """
    return unary(EXPM1, x, out, options)


LOG = elementwise(functions.log, inexact, derivative=slopes(lambda g, x: over(g, x)))


@ufunc(LOG)
def log(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the natural logarithm: -inf for zero and NaN for a negative real, with no warning.

    >>> log([1, 0, -1])
    Array([  0., -inf,  nan])
    """
    return unary(LOG, x, out, options)


LOG2 = elementwise(elementary.log2, inexact, derivative=slopes(lambda g, x: over(g / math.log(2), x)))


@ufunc(LOG2)
def log2(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the logarithm to base 2, which is exact for a power of two.

    >>> log2([1024, 0.5])
    Array([10., -1.])
    """
    return unary(LOG2, x, out, options)


LOG10 = elementwise(elementary.log10, inexact, derivative=slopes(lambda g, x: over(g / math.log(10), x)))


@ufunc(LOG10)
def log10(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the logarithm to base 10, which is exact for a power of ten.

    >>> log10([1000, 0.01])
    Array([ 3., -2.])
    """
    return unary(LOG10, x, out, options)


LOG1P = elementwise(elementary.log1p, inexact, derivative=slopes(lambda g, x: over(g, x + 1)))


@ufunc(LOG1P)
def log1p(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `log(1 + x)`, with all its digits however small `x` is.

    >>> log1p([1e-20])
    Array([1.e-20])
    """
    return unary(LOG1P, x, out, options)


def _of_sum_of_powers(base: float) -> Derivative:
    """A term's share comes from the operands' difference, which a large result has rounded away."""
    rate = math.log(base)

    def share_of_sum(own: Value, other: Value) -> Value:
        lead = select(own == other, 0.0, own - other) * rate
        ratio = exponential.exp(-abs(lead))
        return select(lead < 0.0, ratio, 1.0) / (1.0 + ratio)

    def through_share(g: Array, a: Array, b: Array, y: Array) -> Array:
        return times(g, rate * y * binary(share, b, a))

    of_share = slopes(through_share, lambda g, a, b, y: -through_share(g, a, b, y))
    share = elementwise(share_of_sum, floating, derivative=of_share)
    return slopes(
        lambda g, a, b: times(g, binary(share, a, b)), lambda g, a, b: times(g, binary(share, b, a))
    )


LOGADDEXP = elementwise(exponential.logaddexp, floating, derivative=_of_sum_of_powers(math.e))


@ufunc(LOGADDEXP)
def logaddexp(x1: ArrayLike, x2: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `log(exp(x1) + exp(x2))`, even where the exponentials would overflow.

    It is the greater operand plus a term of at most ln 2. Where those two cancel, the error is 2 ulp
    of the larger of them, not of the result.

    >>> logaddexp([0, 1000], [0, 1000])
    Array([6.93147181e-01, 1.00069315e+03])
    """
    return binary(LOGADDEXP, x1, x2, out, options)


LOGADDEXP2 = elementwise(exponential.logaddexp2, floating, derivative=_of_sum_of_powers(2))


@ufunc(LOGADDEXP2)
def logaddexp2(
    x1: ArrayLike, x2: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]
) -> Array:
    """Return `log2(2**x1 + 2**x2)`, as accurately as `logaddexp`.

    >>> logaddexp2([3, 2000], [3, 2000])
    Array([   4., 2001.])
    """
    return binary(LOGADDEXP2, x1, x2, out, options)
