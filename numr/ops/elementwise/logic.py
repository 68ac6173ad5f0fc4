"""Element-wise tests, and the logical operations."""

from __future__ import annotations

from typing import Unpack

from numr.core.array import Array, ArrayLike
from numr.core.derivative import NO_FLOAT_RESULTS
from numr.ops.mapping import Elementwise, Options, Out, binary, elementwise, unary
from numr.ops.signatures import logical, predicate, real_predicate
from numr.ops.ufuncs import ufunc
from numr.scalar import functions

ISNAN: Elementwise = elementwise(functions.isnan, predicate, derivative=NO_FLOAT_RESULTS)


@ufunc(ISNAN)
def isnan(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return whether each element, or either of its parts, is NaN.

    >>> isnan([1, float("nan")])
    Array([False,  True])
    """
    return unary(ISNAN, x, out, options)


ISINF = elementwise(functions.isinf, predicate, derivative=NO_FLOAT_RESULTS)


@ufunc(ISINF)
def isinf(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return whether each element, or either of its parts, is infinite.

    >>> isinf([1, float("-inf")])
    Array([False,  True])
    """
    return unary(ISINF, x, out, options)


ISFINITE: Elementwise = elementwise(functions.isfinite, predicate, derivative=NO_FLOAT_RESULTS)


@ufunc(ISFINITE)
def isfinite(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return whether each element is neither infinite nor NaN.

    >>> isfinite([1, float("inf")])
    Array([ True, False])
    """
    return unary(ISFINITE, x, out, options)


ISPOSINF: Elementwise = elementwise(functions.isposinf, real_predicate, derivative=NO_FLOAT_RESULTS)


def isposinf(x: ArrayLike, out: Out = None) -> Array:
    """Return whether each real element is +inf.

    >>> isposinf([1, float("inf"), float("-inf")])
    Array([False,  True, False])
    """
    return unary(ISPOSINF, x, out)


ISNEGINF: Elementwise = elementwise(functions.isneginf, real_predicate, derivative=NO_FLOAT_RESULTS)


def isneginf(x: ArrayLike, out: Out = None) -> Array:
    """Return whether each real element is -inf.

    >>> isneginf([1, float("inf"), float("-inf")])
    Array([False, False,  True])
    """
    return unary(ISNEGINF, x, out)


LOGICAL_AND = elementwise(functions.logical_and, logical, derivative=NO_FLOAT_RESULTS)


@ufunc(LOGICAL_AND)
def logical_and(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return whether both are other than zero. NaN counts as true.

    >>> logical_and([0, 2, 2], [1.5, 0, 1.5])
    Array([False, False,  True])
    """
    return binary(LOGICAL_AND, x1, x2, out, options)


LOGICAL_OR = elementwise(functions.logical_or, logical, derivative=NO_FLOAT_RESULTS)


@ufunc(LOGICAL_OR)
def logical_or(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return whether either is other than zero.

    >>> logical_or([0, 2, 0], [1.5, 0, 0])
    Array([ True,  True, False])
    """
    return binary(LOGICAL_OR, x1, x2, out, options)


LOGICAL_XOR = elementwise(functions.logical_xor, logical, derivative=NO_FLOAT_RESULTS)


@ufunc(LOGICAL_XOR)
def logical_xor(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return whether exactly one is other than zero.

    >>> logical_xor([0, 2, 0], [1.5, 1.5, 0])
    Array([ True, False, False])
    """
    return binary(LOGICAL_XOR, x1, x2, out, options)


LOGICAL_NOT = elementwise(functions.logical_not, logical, derivative=NO_FLOAT_RESULTS)


@ufunc(LOGICAL_NOT)
def logical_not(x: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return whether each element is zero.

    >>> logical_not([0, 2])
    Array([ True, False])
    """
    return unary(LOGICAL_NOT, x, out, options)
