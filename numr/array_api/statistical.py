"""The standard's statistical functions. Integer sums and products widen to 64 bits, and saturate there."""

from __future__ import annotations

from numr import ops
from numr.contract import DType
from numr.contract.widening import widened_sum_dtype
from numr.core.array import Array


def sum(
    x: Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    dtype: DType | None = None,
    keepdims: bool = False,
) -> Array:
    """Return the sum over the given axes, or over all.

    >>> sum(ops.asarray([100, 100], "int8"))
    Array(200)
    """
    return ops.sum(
        x, axis=axis, dtype=widened_sum_dtype(x.dtype) if dtype is None else dtype, keepdims=keepdims
    )


def prod(
    x: Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    dtype: DType | None = None,
    keepdims: bool = False,
) -> Array:
    """Return the product over the given axes, or over all."""
    return ops.prod(
        x, axis=axis, dtype=widened_sum_dtype(x.dtype) if dtype is None else dtype, keepdims=keepdims
    )


def cumulative_sum(
    x: Array, /, *, axis: int | None = None, dtype: DType | None = None, include_initial: bool = False
) -> Array:
    """Return the running sums along `axis`, which only a vector may leave out."""
    return ops.cumulative_sum(
        x,
        axis=axis,
        dtype=widened_sum_dtype(x.dtype) if dtype is None else dtype,
        include_initial=include_initial,
    )


def cumulative_prod(
    x: Array, /, *, axis: int | None = None, dtype: DType | None = None, include_initial: bool = False
) -> Array:
    """Return the running products along `axis`, which only a vector may leave out."""
    return ops.cumulative_prod(
        x,
        axis=axis,
        dtype=widened_sum_dtype(x.dtype) if dtype is None else dtype,
        include_initial=include_initial,
    )


def max(x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Array:
    """Return the greatest value over the given axes, or over all."""
    return ops.max(x, axis=axis, keepdims=keepdims)


def min(x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Array:
    """Return the least value over the given axes, or over all."""
    return ops.min(x, axis=axis, keepdims=keepdims)


def mean(x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Array:
    """Return the mean over the given axes, or over all."""
    return ops.mean(x, axis=axis, keepdims=keepdims)


def var(
    x: Array, /, *, axis: int | tuple[int, ...] | None = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """Return the variance, whose divisor is the count less `correction`."""
    return ops.var(x, axis=axis, ddof=correction, keepdims=keepdims)


def std(
    x: Array, /, *, axis: int | tuple[int, ...] | None = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """Return the standard deviation, whose divisor is the count less `correction`."""
    return ops.std(x, axis=axis, ddof=correction, keepdims=keepdims)
