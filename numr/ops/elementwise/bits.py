"""Element-wise operations on the bits of integers."""

from __future__ import annotations

from typing import Unpack

from numr.contract import DType, Promotable, uint8
from numr.core.array import Array, ArrayLike
from numr.core.derivative import NO_FLOAT_RESULTS
from numr.ops.mapping import Options, Out, binary, elementwise, unary
from numr.ops.signatures import Signature, promoted
from numr.ops.ufuncs import ufunc
from numr.scalar import functions, integers

BITWISE_AND = elementwise(functions.bitwise_and, promoted("biu"), derivative=NO_FLOAT_RESULTS)


@ufunc(BITWISE_AND)
def bitwise_and(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 & x2`, for integers or bools.

    >>> bitwise_and([12], 10)
    Array([8])
    """
    return binary(BITWISE_AND, x1, x2, out, options)


BITWISE_OR = elementwise(functions.bitwise_or, promoted("biu"), derivative=NO_FLOAT_RESULTS)


@ufunc(BITWISE_OR)
def bitwise_or(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 | x2`, for integers or bools.

    >>> bitwise_or([12], 10)
    Array([14])
    """
    return binary(BITWISE_OR, x1, x2, out, options)


BITWISE_XOR = elementwise(functions.bitwise_xor, promoted("biu"), derivative=NO_FLOAT_RESULTS)


@ufunc(BITWISE_XOR)
def bitwise_xor(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 ^ x2`, for integers or bools.

    >>> bitwise_xor([12], 10)
    Array([6])
    """
    return binary(BITWISE_XOR, x1, x2, out, options)


BITWISE_INVERT = elementwise(functions.bitwise_invert, promoted("biu"), derivative=NO_FLOAT_RESULTS)


@ufunc(BITWISE_INVERT)
def bitwise_invert(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `~x`, for integers or bools.

    >>> bitwise_invert([0, 5])
    Array([-1, -6])
    """
    return unary(BITWISE_INVERT, x, out, options)


BITWISE_LEFT_SHIFT = elementwise(
    functions.bitwise_left_shift, promoted("iu", bools_as_int8=True), derivative=NO_FLOAT_RESULTS
)


@ufunc(BITWISE_LEFT_SHIFT)
def bitwise_left_shift(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 << x2`. A negative count, or one of the width or more, gives 0.

    >>> bitwise_left_shift(3, [2, 64])
    Array([12,  0])
    """
    return binary(BITWISE_LEFT_SHIFT, x1, x2, out, options)


BITWISE_RIGHT_SHIFT = elementwise(
    functions.bitwise_right_shift, promoted("iu", bools_as_int8=True), derivative=NO_FLOAT_RESULTS
)


@ufunc(BITWISE_RIGHT_SHIFT)
def bitwise_right_shift(
    x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]
) -> Array:
    """Return `x1 >> x2`. A negative count, or one of the width or more, leaves only the sign.

    >>> bitwise_right_shift(-12, [2, 64])
    Array([-3, -1])
    """
    return binary(BITWISE_RIGHT_SHIFT, x1, x2, out, options)


invert = bitwise_invert
bitwise_not = bitwise_invert
left_shift = bitwise_left_shift
right_shift = bitwise_right_shift


def _counting(default_float: DType, x: Promotable) -> Signature | None:
    signature = promoted("iu", bools_as_int8=True)(default_float, x)
    return signature and signature._replace(result=uint8)


BITWISE_COUNT = elementwise(integers.bitwise_count, _counting, derivative=NO_FLOAT_RESULTS)


@ufunc(BITWISE_COUNT)
def bitwise_count(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return how many bits are set in the magnitude of each integer.

    >>> bitwise_count([7, -8])
    Array([3, 1], dtype=uint8)
    """
    return unary(BITWISE_COUNT, x, out, options)
