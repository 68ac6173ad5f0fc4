"""Running sums and products."""

from __future__ import annotations

from functools import cache, partial
from typing import SupportsIndex

from numr.contract import (
    DType,
    DTypeLike,
    ExactInteger,
    bool_,
    compute_dtype,
    int32,
    is_inexact,
    sum_accumulator,
    sum_output_dtype,
)
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.op import Op
from numr.core.spec import Spec
from numr.ops.conversion import as_operand
from numr.ops.reductions.arguments import Out, one_axis, total_dtype
from numr.ops.reductions.recurrences import of_running_product, of_running_sum
from numr.ops.reductions.scanning import scan_into, scanning
from numr.ops.reductions.totals import term_dtype
from numr.scalar import Expression, functions, record, scans
from numr.scalar.casts import cast, computable
from numr.scalar.elements import Element, where
from numr.scalar.folds import Scan
from numr.scalar.language import constant


def choose_running_sum(source: Spec, dtype: DType | None, length: int) -> Scan:
    result = dtype or sum_output_dtype(source.dtype)
    if result is bool_:
        return scans.running(functions.add, result, associative=True)
    if is_inexact(result):
        return scans.running_float_sum(result)
    element = term_dtype(source.dtype, result)
    accumulator = sum_accumulator(element, length)
    assert isinstance(accumulator, ExactInteger)
    return scans.running_exact_sum(element, result, accumulator)


def choose_running_product(source: Spec, dtype: DType | None, _: int) -> Scan:
    """Floats are multiplied in order, so that they overflow and underflow where NumPy's do."""
    result = dtype or sum_output_dtype(source.dtype)
    if result is bool_ or is_inexact(result):
        return scans.running(functions.multiply, result, associative=result is bool_, of_none=1)
    return scans.running_exact_product(term_dtype(source.dtype, result), result)


@cache
def _replacing_nan(number: int, sources: tuple[DType, ...], targets: tuple[DType, ...]) -> Expression:
    def read(x: Element) -> Element:
        if is_inexact(x.dtype):
            x = computable(x)
            x = where(functions.isnan(x), cast(constant(int32, number), compute_dtype(x.dtype)), x)
        return cast(x, *targets)

    return record(read, *sources)


def scan_by(
    op: Op, a: ArrayLike, axis: SupportsIndex | None, dtype: DTypeLike | None, out: Out, leads: bool = False
) -> Array:
    a = a if isinstance(a, Array) else as_operand(a, out)
    if dtype is not None or out is not None:
        dtype = total_dtype(op.name, a, dtype, out, sum_output_dtype(a.dtype))
    ndim = len(a._spec.shape)
    if ndim == 0 or (axis is None and ndim > 1):
        a = a.reshape(-1)
    options = one_axis(op.name, axis) or 0, dtype, leads
    return apply(op, options, a) if out is None else scan_into(op, options, a, out)


CUMSUM = scanning("cumsum", choose_running_sum, derivative=of_running_sum(False))
CUMPROD = scanning("cumprod", choose_running_product, derivative=of_running_product(False))


def cumsum(
    a: ArrayLike, axis: SupportsIndex | None = None, dtype: DTypeLike | None = None, out: Out = None
) -> Array:
    """Return the running sum; with no axis, of all the elements in row-major order.

    The error in floats does not grow with the length, and a sum of terms that are not negative never falls.
    Integers keep their dtype: each exact total is clamped, with a `SaturationWarning`.

    >>> cumsum([[1, 2], [3, 4]])
    Array([ 1,  3,  6, 10])
    """
    return scan_by(CUMSUM, a, axis, dtype, out)


def cumprod(
    a: ArrayLike, axis: SupportsIndex | None = None, dtype: DTypeLike | None = None, out: Out = None
) -> Array:
    """Return the running product; with no axis, of all the elements in row-major order.

    Integers keep their dtype: each exact product is clamped, with a `SaturationWarning`.

    >>> cumprod([1.0, 2.0, 3.0, 4.0])
    Array([ 1.,  2.,  6., 24.])
    """
    return scan_by(CUMPROD, a, axis, dtype, out)


CUMULATIVE_SUM = scanning("cumulative_sum", choose_running_sum, derivative=of_running_sum(False))
CUMULATIVE_PROD = scanning("cumulative_prod", choose_running_product, derivative=of_running_product(False))


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    include_initial: bool = False,
) -> Array:
    """Return `cumsum`, after a leading 0 if `include_initial`. Only a vector may leave out the axis.

    >>> cumulative_sum([1, 2, 3], include_initial=True)
    Array([0, 1, 3, 6])
    """
    return _along_a_stated_axis(CUMULATIVE_SUM, as_operand(x, out), axis, dtype, out, include_initial)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    include_initial: bool = False,
) -> Array:
    """Return `cumprod`, after a leading 1 if `include_initial`. Only a vector may leave out the axis.

    >>> cumulative_prod([2.0, 3.0], include_initial=True)
    Array([1., 2., 6.])
    """
    return _along_a_stated_axis(CUMULATIVE_PROD, as_operand(x, out), axis, dtype, out, include_initial)


def _along_a_stated_axis(
    op: Op, x: Array, axis: SupportsIndex | None, dtype: DTypeLike | None, out: Out, include_initial: bool
) -> Array:
    if axis is None and x.ndim > 1:
        raise ValueError(f"{op.name}: an array of shape {x.shape} needs an axis=")
    return scan_by(op, x, axis, dtype, out, bool(include_initial))


NANCUMSUM = scanning("nancumsum", choose_running_sum, partial(_replacing_nan, 0), of_running_sum(True))
NANCUMPROD = scanning(
    "nancumprod", choose_running_product, partial(_replacing_nan, 1), of_running_product(True)
)


def nancumsum(
    a: ArrayLike, axis: SupportsIndex | None = None, dtype: DTypeLike | None = None, out: Out = None
) -> Array:
    """Return `cumsum`, taking each NaN as 0.

    >>> nancumsum([1.0, float("nan"), 2.0])
    Array([1., 1., 3.])
    """
    return scan_by(NANCUMSUM, a, axis, dtype, out)


def nancumprod(
    a: ArrayLike, axis: SupportsIndex | None = None, dtype: DTypeLike | None = None, out: Out = None
) -> Array:
    """Return `cumprod`, taking each NaN as 1.

    >>> nancumprod([2.0, float("nan"), 3.0])
    Array([2., 2., 6.])
    """
    return scan_by(NANCUMPROD, a, axis, dtype, out)
