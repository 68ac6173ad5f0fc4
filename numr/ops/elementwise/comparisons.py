"""Element-wise comparisons, and those of whole arrays."""

from __future__ import annotations

import math
from typing import Unpack

from numr import ops
from numr.contract import (
    DType,
    Promotable,
    bool_,
    compute_dtype,
    int64,
    integer_range,
    is_inexact,
    is_integer,
    promote,
    real_dtype,
    uint64,
)
from numr.core.array import Array, ArrayLike
from numr.core.derivative import NO_FLOAT_RESULTS
from numr.ops.conversion import as_operand, asarray
from numr.ops.mapping import Elementwise, Options, Out, binary, elementwise, variadic
from numr.ops.meeting import as_compared_pair, comparable, would_round
from numr.ops.signatures import Signature, inexact, predicate
from numr.ops.ufuncs import ufunc
from numr.scalar import functions

EQUAL = elementwise(functions.equal, predicate, derivative=NO_FLOAT_RESULTS)


@ufunc(EQUAL)
def equal(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 == x2`. Integers of any dtypes and sizes are compared exactly.

    >>> equal([1, 2, 3], 2)
    Array([False,  True, False])
    """
    return _compare(EQUAL, x1, x2, out, options)


NOT_EQUAL = elementwise(functions.not_equal, predicate, derivative=NO_FLOAT_RESULTS)


@ufunc(NOT_EQUAL)
def not_equal(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 != x2`.

    >>> not_equal([1, 2, 3], 2)
    Array([ True, False,  True])
    """
    return _compare(NOT_EQUAL, x1, x2, out, options)


LESS = elementwise(functions.less, predicate, derivative=NO_FLOAT_RESULTS)


@ufunc(LESS)
def less(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 < x2`. Complex numbers are ordered by real part, and then by imaginary part.

    >>> less([1, 2, 3], 2)
    Array([ True, False, False])
    """
    return _compare(LESS, x1, x2, out, options)


LESS_EQUAL = elementwise(functions.less_equal, predicate, derivative=NO_FLOAT_RESULTS)


@ufunc(LESS_EQUAL)
def less_equal(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 <= x2`.

    >>> less_equal([1, 2, 3], 2)
    Array([ True,  True, False])
    """
    return _compare(LESS_EQUAL, x1, x2, out, options)


GREATER = elementwise(functions.greater, predicate, derivative=NO_FLOAT_RESULTS)


@ufunc(GREATER)
def greater(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 > x2`.

    >>> greater([1, 2, 3], 2)
    Array([False, False,  True])
    """
    return _compare(GREATER, x1, x2, out, options)


GREATER_EQUAL = elementwise(functions.greater_equal, predicate, derivative=NO_FLOAT_RESULTS)


@ufunc(GREATER_EQUAL)
def greater_equal(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return `x1 >= x2`.

    >>> greater_equal([1, 2, 3], 2)
    Array([False,  True,  True])
    """
    return _compare(GREATER_EQUAL, x1, x2, out, options)


def _compare(op: Elementwise, x1: ArrayLike, x2: ArrayLike, out: Out, options: Options) -> Array:
    if type(x2) is float:
        x2 = _as_limit(x2, op, LESS, GREATER_EQUAL) if would_round(x1) else x2
    elif type(x1) is float:
        x1 = _as_limit(x1, op, GREATER, LESS_EQUAL) if would_round(x2) else x1
    elif type(x1) is not type(x2) and type(x2) is not int:
        x1, x2 = comparable(op.name, x1, x2), comparable(op.name, x2, x1)
    if type(x2) is int:
        x1 = as_operand(x1, out)
        x2 = _comparable(x2, x1)
    elif type(x1) is int:
        x2 = as_operand(x2, out)
        x1 = _comparable(x1, x2)
    return binary(op, x1, x2, out, options)


def _as_limit(number: float, op: Elementwise, *upward: Elementwise) -> float:
    """Return what any integer compares with as it does with `number`. The `upward` ops take the ceiling."""
    if not math.isfinite(number):
        return number
    if op in (EQUAL, NOT_EQUAL) and not number.is_integer():
        return math.nan
    return math.ceil(number) if op in upward else math.floor(number)


def _comparable(number: int, other: Array) -> ArrayLike:
    """Return what compares with `other` as `number` does, even if its dtype cannot hold that."""
    if is_inexact(other.dtype):
        return number
    for dtype in (other.dtype if is_integer(other.dtype) else int64, int64, uint64):
        least, greatest = integer_range(dtype)
        if least <= number <= greatest:
            return number if dtype is other.dtype else asarray(number, dtype, device=other.device)
    return math.inf if number > 0 else -math.inf


def _closeness(
    default_float: DType, a: Promotable, b: Promotable, *tolerances: Promotable
) -> Signature | None:
    common = inexact(default_float, a, b).result
    real = real_dtype(compute_dtype(common))
    return None if promote(*tolerances).kind == "c" else Signature((common, common, real, real, bool_), bool_)


ISCLOSE = elementwise(functions.isclose, _closeness, derivative=NO_FLOAT_RESULTS)


def isclose(
    a: ArrayLike, b: ArrayLike, rtol: ArrayLike = 1e-05, atol: ArrayLike = 1e-08, equal_nan: bool = False
) -> Array:
    """Return whether `|a - b| <= atol + rtol * |b|`. An infinity is close only to itself.

    >>> isclose([1.0, 1.1, math.inf, math.nan], [1 + 1e-9, 1, math.inf, math.nan])
    Array([ True, False,  True, False])
    """
    return variadic(ISCLOSE, (a, b, rtol, atol, bool(equal_nan)))


def allclose(
    a: ArrayLike, b: ArrayLike, rtol: ArrayLike = 1e-05, atol: ArrayLike = 1e-08, equal_nan: bool = False
) -> bool:
    """Return whether `isclose` holds for every pair of elements.

    >>> allclose([1.0, 2.0], [1.0, 2.0 + 1e-9])
    True
    """
    return bool(ops.all(isclose(a, b, rtol, atol, equal_nan)))


_EQUAL_OR_NAN = elementwise(functions.equal_or_nan, predicate, "array_equal", derivative=NO_FLOAT_RESULTS)


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Return whether two arrays have the same shape and equal elements.

    >>> array_equal([1, 2], [1.0, 2.0]), array_equal([1, 1], 1)
    (True, False)
    """
    pair = _as_pair(a1, a2)
    if pair is None or pair[0].shape != pair[1].shape:
        return False
    return bool(ops.all(binary(_EQUAL_OR_NAN if equal_nan else EQUAL, *pair)))


def array_equiv(a1: ArrayLike, a2: ArrayLike) -> bool:
    """Return whether two arrays broadcast together and then have equal elements.

    >>> array_equiv([1, 1], 1), array_equiv([1, 1], [1, 1, 1])
    (True, False)
    """
    pair = _as_pair(a1, a2)
    if pair is None:
        return False
    lengths = zip(reversed(pair[0].shape), reversed(pair[1].shape), strict=False)
    return all(m == n or 1 in (m, n) for m, n in lengths) and bool(ops.all(binary(EQUAL, *pair)))


def _as_pair(a1: ArrayLike, a2: ArrayLike) -> tuple[Array, Array] | None:
    """Return both as arrays; or None if just one is None or text, which equals no array of numbers."""
    if isinstance(a1, str | bytes | None) != isinstance(a2, str | bytes | None):
        return None
    return as_compared_pair("array_equal", a1, a2)
