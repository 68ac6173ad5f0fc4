"""Sums, products and counts. A result has the same bits at any number of threads."""

from __future__ import annotations

from typing import SupportsIndex

from numr import ops
from numr.contract import (
    DType,
    DTypeLike,
    ExactInteger,
    bool_,
    compute_dtype,
    int64,
    is_inexact,
    is_integer,
    sum_accumulator,
    sum_output_dtype,
    uint64,
)
from numr.core.array import Array, ArrayLike, Axes
from numr.core.derivative import NO_FLOAT_RESULTS
from numr.ops.conversion import as_operand
from numr.ops.reductions.arguments import Out, total_dtype
from numr.ops.reductions.cofactors import of_product
from numr.ops.reductions.derivatives import of_sum
from numr.ops.reductions.reducing import Reduction, Request, reduce_by, reduction, varied
from numr.scalar import monoids
from numr.scalar.folds import Monoid


def term_dtype(source: DType, result: DType) -> DType:
    """Return the dtype of a total's terms. Floats are truncated one by one, but clamped only in total."""
    if is_inexact(source) and is_integer(result):
        return uint64 if result is uint64 else int64
    return source


def sum_monoid(element: DType, result: DType, terms: int, *, mean: bool = False) -> Monoid:
    accumulator = sum_accumulator(element, terms)
    if isinstance(accumulator, ExactInteger):
        return monoids.exact_sum(element, result, accumulator, mean=mean)
    return monoids.float_sum(element, result, mean=mean)


def choose_sum(request: Request) -> Monoid:
    element, result = _dtypes(request)
    if result is bool_:
        return varied(request, monoids.logical(element, "any"))
    return varied(request, sum_monoid(element, result, request.terms))


def choose_product(request: Request) -> Monoid:
    element, result = _dtypes(request)
    if result is bool_:
        return varied(request, monoids.logical(element, "all"))
    if request.skips_nan and not is_inexact(result):
        raise TypeError(f"nanprod: a NaN has no value in {result}; pass a float dtype=, or use nan_to_num()")
    return varied(
        request, (monoids.float_product if is_inexact(result) else monoids.exact_product)(element, result)
    )


def _dtypes(request: Request) -> tuple[DType, DType]:
    """Return those of the elements and of the result. `initial` is an element, and needs room."""
    source, result = request.source, request.dtype or sum_output_dtype(request.source)
    if not request.has_initial or result is bool_:
        return term_dtype(source, result), result
    if is_inexact(result):
        return compute_dtype(result), result
    is_unsigned = source is uint64 or (result is uint64 and source.kind != "i")
    return uint64 if is_unsigned else int64, result


def total_by(
    op: Reduction,
    a: ArrayLike,
    axis: Axes,
    dtype: DTypeLike | None,
    out: Out,
    keepdims: bool,
    initial: ArrayLike | None,
    where: ArrayLike,
) -> Array:
    a = a if isinstance(a, Array) else as_operand(a, out)
    if dtype is not None or out is not None:
        dtype = total_dtype(op.name, a, dtype, out, sum_output_dtype(a.dtype))
    return reduce_by(op, a, axis, out, keepdims, dtype, initial, where)


SUM = reduction("sum", choose_sum, derivative=of_sum(False))


def sum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """Return the sum. Floats are added pairwise along every axis.

    Unlike in NumPy, integers keep their dtype: the exact sum is clamped once, with a `SaturationWarning`.

    >>> sum([[1, 2], [3, 4]], axis=0), sum([0.5, 1.5])
    (Array([4, 6]), Array(2.))
    """
    return total_by(SUM, a, axis, dtype, out, keepdims, initial, where)


PROD = reduction("prod", choose_product, derivative=of_product(False))


def prod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """Return the product. One of floats overflows or underflows only if the whole product does.

    Unlike in NumPy, integers keep their dtype: the exact product is clamped once, with a `SaturationWarning`.

    >>> prod([[1, 2], [3, 4]], axis=0)
    Array([3, 8])
    """
    return total_by(PROD, a, axis, dtype, out, keepdims, initial, where)


COUNT_NONZERO = reduction(
    "count_nonzero", lambda request: monoids.nonzero_count(request.source), derivative=NO_FLOAT_RESULTS
)


def count_nonzero(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Return how many elements are not zero.

    >>> count_nonzero([[True, False], [True, True]], axis=1)
    Array([1, 2])
    """
    return reduce_by(COUNT_NONZERO, as_operand(a), axis, None, keepdims)


TRACE = reduction("trace", choose_sum, derivative=of_sum(False))


def trace(
    a: ArrayLike,
    offset: SupportsIndex = 0,
    axis1: SupportsIndex = 0,
    axis2: SupportsIndex = 1,
    dtype: DTypeLike | None = None,
    out: Out = None,
) -> Array:
    """Return the sum along a diagonal. Integers saturate, as in `sum`.

    >>> trace([[1, 2], [3, 4]]), trace([[1, 2], [3, 4]], offset=1)
    (Array(5), Array(2))
    """
    a = as_operand(a, out)
    if a.ndim < 2:
        raise ValueError(f"trace: the array needs at least two axes, but its shape is {a.shape}")
    return total_by(TRACE, ops.diagonal(a, offset, axis1, axis2), -1, dtype, out, False, None, True)
