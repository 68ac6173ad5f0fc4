"""Element-wise comparisons, tests, choices and bit operations."""

from __future__ import annotations

import math
from typing import Unpack

from numr.contract import int64, integer_range, is_inexact, is_integer, uint64
from numr.core.array import Array, ArrayLike
from numr.ops.conversion import as_operand, asarray
from numr.ops.mapping import Elementwise, Options, binary, elementwise, unary, variadic
from numr.ops.signatures import choice, predicate, promoted
from numr.ops.ufuncs import ufunc
from numr.scalar import elements, functions

EQUAL = elementwise(functions.equal, predicate)


@ufunc(EQUAL)
def equal(x1: ArrayLike, x2: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `x1 == x2`. Integers of any dtypes and sizes are compared exactly.

    >>> equal([1, 2, 3], 2)
    Array([False,  True, False])
    """
    return _compare(EQUAL, x1, x2, out, options)


NOT_EQUAL = elementwise(functions.not_equal, predicate)


@ufunc(NOT_EQUAL)
def not_equal(x1: ArrayLike, x2: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `x1 != x2`.

    >>> not_equal([1, 2, 3], 2)
    Array([ True, False,  True])
    """
    return _compare(NOT_EQUAL, x1, x2, out, options)


LESS = elementwise(functions.less, predicate)


@ufunc(LESS)
def less(x1: ArrayLike, x2: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `x1 < x2`. Complex numbers are ordered by real part, and then by imaginary part.

    >>> less([1, 2, 3], 2)
    Array([ True, False, False])
    """
    return _compare(LESS, x1, x2, out, options)


LESS_EQUAL = elementwise(functions.less_equal, predicate)


@ufunc(LESS_EQUAL)
def less_equal(
    x1: ArrayLike, x2: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]
) -> Array:
    """Return `x1 <= x2`.

    >>> less_equal([1, 2, 3], 2)
    Array([ True,  True, False])
    """
    return _compare(LESS_EQUAL, x1, x2, out, options)


GREATER = elementwise(functions.greater, predicate)


@ufunc(GREATER)
def greater(x1: ArrayLike, x2: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `x1 > x2`.

    >>> greater([1, 2, 3], 2)
    Array([False, False,  True])
    """
    return _compare(GREATER, x1, x2, out, options)


GREATER_EQUAL = elementwise(functions.greater_equal, predicate)


@ufunc(GREATER_EQUAL)
def greater_equal(
    x1: ArrayLike, x2: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]
) -> Array:
    """Return `x1 >= x2`.

    >>> greater_equal([1, 2, 3], 2)
    Array([False,  True,  True])
    """
    return _compare(GREATER_EQUAL, x1, x2, out, options)


def _compare(op: Elementwise, x1: ArrayLike, x2: ArrayLike, out: Array | None, options: Options) -> Array:
    if type(x2) is int:
        x1 = as_operand(x1, out)
        x2 = _comparable(x2, x1)
    elif type(x1) is int:
        x2 = as_operand(x2, out)
        x1 = _comparable(x1, x2)
    return binary(op, x1, x2, out, options)


def _comparable(number: int, other: Array) -> ArrayLike:
    """Return what compares with `other` as `number` does, even if its dtype cannot hold that."""
    if is_inexact(other.dtype):
        return number
    for dtype in (other.dtype if is_integer(other.dtype) else int64, int64, uint64):
        least, greatest = integer_range(dtype)
        if least <= number <= greatest:
            return number if dtype is other.dtype else asarray(number, dtype, device=other.device)
    return math.inf if number > 0 else -math.inf


ISNAN = elementwise(functions.isnan, predicate)


@ufunc(ISNAN)
def isnan(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return whether each element, or either of its parts, is NaN.

    >>> isnan([1, float("nan")])
    Array([False,  True])
    """
    return unary(ISNAN, x, out, options)


ISINF = elementwise(functions.isinf, predicate)


@ufunc(ISINF)
def isinf(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return whether each element, or either of its parts, is infinite.

    >>> isinf([1, float("-inf")])
    Array([False,  True])
    """
    return unary(ISINF, x, out, options)


ISFINITE = elementwise(functions.isfinite, predicate)


@ufunc(ISFINITE)
def isfinite(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return whether each element is neither infinite nor NaN.

    >>> isfinite([1, float("inf")])
    Array([ True, False])
    """
    return unary(ISFINITE, x, out, options)


WHERE = elementwise(elements.where, choice)


def where(condition: ArrayLike, x: ArrayLike, y: ArrayLike, /) -> Array:
    """Return `x` where `condition` is not zero, and `y` elsewhere. All three are required.

    >>> where([True, False], [1, 2], 0.5)
    Array([1. , 0.5])
    """
    return variadic(WHERE, (condition, x, y), None)


BITWISE_AND = elementwise(functions.bitwise_and, promoted("biu"))


@ufunc(BITWISE_AND)
def bitwise_and(
    x1: ArrayLike, x2: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]
) -> Array:
    """Return `x1 & x2`, for integers or bools.

    >>> bitwise_and([12], 10)
    Array([8])
    """
    return binary(BITWISE_AND, x1, x2, out, options)


BITWISE_OR = elementwise(functions.bitwise_or, promoted("biu"))


@ufunc(BITWISE_OR)
def bitwise_or(
    x1: ArrayLike, x2: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]
) -> Array:
    """Return `x1 | x2`, for integers or bools.

    >>> bitwise_or([12], 10)
    Array([14])
    """
    return binary(BITWISE_OR, x1, x2, out, options)


BITWISE_XOR = elementwise(functions.bitwise_xor, promoted("biu"))


@ufunc(BITWISE_XOR)
def bitwise_xor(
    x1: ArrayLike, x2: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]
) -> Array:
    """Return `x1 ^ x2`, for integers or bools.

    >>> bitwise_xor([12], 10)
    Array([6])
    """
    return binary(BITWISE_XOR, x1, x2, out, options)


BITWISE_INVERT = elementwise(functions.bitwise_invert, promoted("biu"))


@ufunc(BITWISE_INVERT)
def bitwise_invert(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `~x`, for integers or bools.

    >>> bitwise_invert([0, 5])
    Array([-1, -6])
    """
    return unary(BITWISE_INVERT, x, out, options)


BITWISE_LEFT_SHIFT = elementwise(functions.bitwise_left_shift, promoted("iu", bools_as_int8=True))


@ufunc(BITWISE_LEFT_SHIFT)
def bitwise_left_shift(
    x1: ArrayLike, x2: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]
) -> Array:
    """Return `x1 << x2`. A negative count, or one of the width or more, gives 0.

    >>> bitwise_left_shift(3, [2, 64])
    Array([12,  0])
    """
    return binary(BITWISE_LEFT_SHIFT, x1, x2, out, options)


BITWISE_RIGHT_SHIFT = elementwise(functions.bitwise_right_shift, promoted("iu", bools_as_int8=True))


@ufunc(BITWISE_RIGHT_SHIFT)
def bitwise_right_shift(
    x1: ArrayLike, x2: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]
) -> Array:
    """Return `x1 >> x2`. A negative count, or one of the width or more, leaves only the sign.

    >>> bitwise_right_shift(-12, [2, 64])
    Array([-3, -1])
    """
    return binary(BITWISE_RIGHT_SHIFT, x1, x2, out, options)
