"""Reductions of values into the bins that indices name."""

from __future__ import annotations

from functools import cache
from typing import Any, Literal, SupportsIndex

from numr.contract import (
    DType,
    DTypeLike,
    as_dtype,
    bool_,
    can_cast,
    compute_dtype,
    int64,
    integer_dtype,
    integer_range,
    is_inexact,
    is_integer,
    promote,
    real_dtype,
    sum_output_dtype,
)
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.device import Device
from numr.core.late import ops
from numr.core.shapes import as_integer, normalize_axis
from numr.ops.casting import as_stored_value
from numr.ops.conversion import as_operand, asarray
from numr.ops.gradients import slopes
from numr.ops.indexing.arguments import as_index_operand, as_indices
from numr.ops.indexing.operations import (
    MAP,
    SCATTER,
    Commuting,
    Picked,
    SelectionError,
    scatter,
    selection_of,
    unflagged,
)
from numr.ops.indexing.taking import picked_along
from numr.ops.indexing.totals import accumulate, as_terms, exact_totals, updating, with_warning
from numr.ops.mapped import Elementwise, elementwise
from numr.ops.signatures import Signature
from numr.scalar import Expression, functions, record
from numr.scalar.casts import clamp_to
from numr.scalar.elements import Complex, Element, Number
from numr.scalar.floats import at_least
from numr.scalar.language import Value, convert

_NAME = "scatter_reduce"
_VECTOR = selection_of(1, (0,), 1, 0)
_FEW_BINS, _MANY_PER_BIN = 1024, 4
_REDUCTIONS = ("sum", "prod", "mean", "max", "min")


def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: SupportsIndex = 0) -> Array:
    """Count each of the integers from 0 to the greatest in `x`, or add up its weights in order.

    >>> bincount([1, 3, 1]), bincount([1, 0, 1], weights=[0.5, 2, 1], minlength=3)
    (Array([0, 2, 0, 1]), Array([2. , 1.5, 0. ]))
    """
    bins = as_indices("bincount", x, weights, "the values")
    length, spec = as_integer("bincount", "minlength", minlength), bins._spec
    if len(spec.shape) != 1:
        raise ValueError(
            f"bincount: the values must have one axis, but their shape is {spec.shape}; use ravel()"
        )
    if length < 0:
        raise ValueError(f"bincount: minlength must not be negative, but is {length}")
    commuting: Commuting | None = None
    if weights is None:
        terms, dtype, update, commuting = _one(spec.device), int64, _counting(), "count"
    else:
        terms, dtype = _as_weights(weights, bins), spec.default_float
        update = updating(functions.add, dtype, terms._spec.dtype)
    length = max(length, _bins_needed(bins) if spec.shape[0] else 0)
    totals = ops.zeros(length, dtype, device=spec.device)
    if length <= max(_FEW_BINS, spec.shape[0] // _MANY_PER_BIN):
        # Into a fresh array, a scatter copies the bins instead of reading the indices twice.
        try:
            return apply(SCATTER, (_VECTOR, update, commuting), totals, terms, bins)
        except SelectionError:
            pass  # another thread has changed the values; the other route words the error
    scatter(Picked("bincount", totals, _VECTOR, (bins,), (0,)), terms, update, commuting)
    return totals


def _as_weights(weights: ArrayLike, bins: Array) -> Array:
    terms = as_operand(weights, bins)
    if terms._spec.shape != bins._spec.shape:
        raise ValueError(f"bincount: the weights' shape {terms.shape} is not the values' {bins.shape}")
    if terms._spec.dtype.kind == "c":
        raise TypeError(f"bincount: the weights must be real, not {terms.dtype}; use scatter_reduce()")
    return terms


def _bins_needed(bins: Array) -> int:
    """Read as unsigned, a negative value is greater than any other, so one pass finds both."""
    unsigned, limit = _as_unsigned(bins._spec.dtype)
    greatest = ops.max(ops.view(bins, unsigned)).item()
    if greatest > limit:
        raise ValueError(f"bincount: the values must not be negative, but one is {bins.min()}")
    return greatest + 1


@cache
def _as_unsigned(dtype: DType) -> tuple[DType, int]:
    return integer_dtype(dtype.bits, signed=False), integer_range(dtype)[1]


def scatter_reduce(
    x: ArrayLike,
    index: ArrayLike,
    values: ArrayLike,
    *,
    reduce: Literal["sum", "prod", "mean", "max", "min"] = "sum",
    axis: SupportsIndex = 0,
    include_self: bool = True,
    dtype: DTypeLike | None = None,
) -> Array:
    """Return a copy of `x` in which each element is reduced with the values that `index` sends to it.

    `index` is as for `put_along_axis`, or is 1-d and stands for whole slices along `axis`. The values
    broadcast to it, and join in index order. Without `include_self`, an element that receives values
    starts from them alone; one that receives none always stays.

    The result has the dtype of `x`, or `dtype`; bools give what `sum` and `mean` give. Integer results
    are exact and clamped once, and their mean is rounded toward zero. NaN propagates.

    >>> scatter_reduce([1, 1, 1], [0, 2, 0], [10, 20, 30])
    Array([41,  1, 21])
    >>> scatter_reduce([1.0, 1.0, 1.0], [0, 2, 0], [10, 20, 30], reduce="mean", include_self=False)
    Array([20.,  1., 20.])
    """
    if reduce not in _REDUCTIONS:
        raise ValueError(f"{_NAME}: reduce must be one of {', '.join(_REDUCTIONS)}, not {reduce!r}")
    x = as_operand(x, index if isinstance(index, Array) else values)
    picked, terms = _picked(x, index, axis), as_terms(values, x)
    result = _result_dtype(x, terms, reduce, dtype)
    if reduce in ("max", "min"):
        return _extremes(picked, terms, reduce, include_self, result)
    working = compute_dtype(result) if is_inexact(result) or can_cast(x.dtype, result) else x.dtype
    picked = picked.of(x.astype(working))
    if not include_self:
        # Negative zero is the identity that keeps the sign of a zero.
        identity = 1 if reduce == "prod" else complex(-0.0, -0.0) if working.kind == "c" else -0.0
        scatter(picked, as_stored_value(_NAME, identity, picked.x))
    how: Any = "prod" if reduce == "prod" else "sum"
    counts = _counts(picked, include_self) if reduce == "mean" else None
    if is_integer(result) and (counts is not None or working is not result):
        return with_warning(_NAME, *exact_totals(picked, terms, how, result, counts))
    accumulate(picked, terms, how)
    if counts is not None:
        return apply(AVERAGE, None, picked.x, counts).astype(result, copy=False)
    return picked.x.astype(result, copy=False)


def _picked(x: Array, index: ArrayLike, axis: SupportsIndex) -> Picked:
    indices, axis = as_index_operand(index, x), normalize_axis(_NAME, axis, x.shape)
    if indices.ndim == 1:
        indices = indices.reshape([len(indices) if at == axis else 1 for at in range(x.ndim)])
    return picked_along(_NAME, x, indices, axis)


def _result_dtype(x: Array, terms: Array, reduce: str, dtype: DTypeLike | None) -> DType:
    default_float = x._spec.default_float
    if dtype is not None:
        result = as_dtype(dtype, default_float)
    elif x.dtype is bool_ and reduce not in ("max", "min"):
        result = default_float if reduce == "mean" else sum_output_dtype(bool_)
    else:
        result = x.dtype
    if result is bool_ and reduce not in ("max", "min"):
        raise TypeError(f"{_NAME}: a {reduce} cannot be taken in bool; use 'max' for any, and 'min' for all")
    for source in (x.dtype, terms.dtype):
        if not (can_cast(source, result, "same_kind") or (is_integer(source) and is_integer(result))):
            raise TypeError(
                f"{_NAME}: {source} cannot be reduced into {result}; pass dtype=, or use astype()"
            )
    return result


def _extremes(picked: Picked, terms: Array, reduce: Commuting, include_self: bool, result: DType) -> Array:
    working = promote(picked.x.dtype, terms.dtype, result) if is_integer(result) else result
    if is_inexact(working) and is_integer(result):
        raise TypeError(f"{_NAME}: no integer dtype holds both uint64 and signed values; use astype()")
    picked = picked.of(picked.x.astype(working))
    if not include_self:
        scatter(picked, terms)  # any one of its own values will do as an element's start
    function = functions.maximum if reduce == "max" else functions.minimum
    scatter(picked, terms, updating(function, working, terms.dtype), reduce)
    if working is result:
        return picked.x
    return with_warning(_NAME, *apply(MAP, _clamping(working, result), picked.x))


def _counts(picked: Picked, include_self: bool) -> Array:
    """Return the number of terms of each element, with length 1 where whole slices share it."""
    x, (index,), (axis,) = picked.x, picked.indices, picked.selection.indexed
    shape = [length if at == axis or index.shape[at] != 1 else 1 for at, length in enumerate(x.shape)]
    counts = ops.full(shape, int(bool(include_self)), int64, device=x.device)
    scatter(picked.of(counts), _one(x.device), _counting(), "count")
    return counts


@cache
def _one(device: Device) -> Array:
    return asarray(1, device=device)


@cache
def _counting() -> Expression:
    return record(lambda count, _: unflagged(count + 1), int64, int64)


def _average(x: Number, count: Value) -> Element:
    divisor = convert(at_least(count, 1), real_dtype(x.dtype))
    return Complex(x.real / divisor, x.imag / divisor) if isinstance(x, Complex) else x / divisor


#: A total over its number of terms, if it has any.
AVERAGE: Elementwise = elementwise(
    _average,
    lambda _, total, count: Signature((total, int64), total),
    "average",
    derivative=slopes(lambda g, b: apply(AVERAGE, None, g, b), None),
)


@cache
def _clamping(source: DType, target: DType) -> Expression:
    return record(lambda x: (convert(clamp_to(x, target), target), clamp_to(x, target) != x), source)
