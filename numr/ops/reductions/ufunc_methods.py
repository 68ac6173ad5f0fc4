"""`reduce`, `accumulate` and `reduceat`, for any element-wise function of two operands.

Sums and products saturate. A function whose order cannot matter is reduced in a tree, and any other is
folded strictly from left to right.
"""

from __future__ import annotations

import math
from functools import cache, partial
from typing import Any, SupportsIndex

import numpy as np

from numr import ops
from numr.contract import (
    DType,
    DTypeLike,
    bool_,
    compute_dtype,
    int64,
    integer_range,
    is_inexact,
    is_integer,
    promote,
    sum_output_dtype,
)
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike, Axes
from numr.core.derivative import NO_FLOAT_RESULTS
from numr.core.op import Op
from numr.core.shapes import normalize_axis
from numr.core.spec import Spec
from numr.core.tracing import Traced
from numr.ops.conversion import as_operand, asarray
from numr.ops.mapped import Elementwise
from numr.ops.outputs import deliver, dtype_of_out
from numr.ops.reductions.arguments import (
    Out,
    as_axes,
    as_initial,
    as_mask,
    one_axis,
    reduced_axes,
    surely,
    total_dtype,
)
from numr.ops.reductions.cofactors import of_product
from numr.ops.reductions.cumulative import choose_running_product, choose_running_sum
from numr.ops.reductions.derivatives import of_sum
from numr.ops.reductions.extremes import extreme, logical
from numr.ops.reductions.folds import (
    OF_TREES,
    of_accumulation,
    of_fold,
    of_segments,
    scalar_function,
    without_overlap,
)
from numr.ops.reductions.recurrences import of_running_product, of_running_sum
from numr.ops.reductions.reducing import Reduction, Request, reduce_by, reduction, varied
from numr.ops.reductions.scanning import scan_into, scanning, segment_folding
from numr.ops.reductions.totals import choose_product, choose_sum
from numr.scalar import monoids, scans
from numr.scalar.folds import Monoid, Scan

#: These have reductions of their own, each made from a name.
_REDUCTIONS = {
    "add": partial(reduction, choose=choose_sum, derivative=of_sum(False)),
    "multiply": partial(reduction, choose=choose_product, derivative=of_product(False)),
    "maximum": partial(extreme, which="max"),
    "minimum": partial(extreme, which="min"),
    "fmax": partial(extreme, which="max", skips_nan=True),
    "fmin": partial(extreme, which="min", skips_nan=True),
    "logical_or": partial(logical, which="any"),
    "logical_and": partial(logical, which="all"),
}
#: The other functions that are associative and commutative. -1 stands for all bits set.
_IDENTITIES = {
    **dict.fromkeys(("logical_xor", "bitwise_or", "bitwise_xor", "gcd", "hypot"), 0),
    **dict.fromkeys(("logaddexp", "logaddexp2"), -math.inf),
    "bitwise_and": -1,
}
_TOTALS = {"add": choose_running_sum, "multiply": choose_running_product}
_OF_TOTALS = {"add": of_running_sum(False), "multiply": of_running_product(False)}


def reduce(
    op: Elementwise,
    array: ArrayLike,
    axis: Axes = 0,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """Combine the elements along `axis`, after `initial` if that is given."""
    name, a = f"{op.name}.reduce", as_operand(array, out)
    work = _work_dtype(op, name, a, dtype, out)
    if _is_orderless(op):
        return reduce_by(_reduction(op), a, axis, out, keepdims, work, initial, where)
    axes = reduced_axes(name, as_axes(name, axis), a.shape)
    if len(axes) > 1:
        raise ValueError(f"{name}: the order matters, so only one axis can be reduced, not the axes {axes}")
    mask = None if where is True else as_mask(name, where, a)
    if not axes:
        a, mask = a[..., None], mask if mask is None else mask[..., None]
    along = axes[0] if axes else a.ndim - 1
    result = _fold(op, a, along, work, initial, mask)
    return deliver(name, result if keepdims and axes else result[(*[slice(None)] * along, 0)], out)


def accumulate(
    op: Elementwise,
    array: ArrayLike,
    axis: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    out: Out = None,
) -> Array:
    """Return the result after each element along `axis`."""
    name, a = f"{op.name}.accumulate", as_operand(array, out)
    along, work = _only_axis(name, axis, a), _work_dtype(op, name, a, dtype, out)
    _refuse_negative_exponents(op, a, along, work, bases=slice(1))
    return scan_into(_accumulation(op), (along, work, False), a, out)


def reduceat(
    op: Elementwise,
    array: ArrayLike,
    indices: ArrayLike,
    axis: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    out: Out = None,
) -> Array:
    """Reduce from each index up to the next, or the end; if the next is no greater, take one element."""
    name, a = f"{op.name}.reduceat", as_operand(array, out)
    along, work = _only_axis(name, axis, a), _work_dtype(op, name, a, dtype, out)
    starts = as_operand(indices, a)
    if starts.ndim != 1:
        raise ValueError(f"{name}: the indices must be a vector, not an array of shape {starts.shape}")
    if not is_integer(starts.dtype) and (starts.size or isinstance(indices, Array | np.ndarray)):
        raise TypeError(f"{name}: the indices must be integers, not {starts.dtype}")
    starts = starts.astype(int64, copy=False)
    if isinstance(a, Traced) and is_inexact(work):
        a, starts = without_overlap(a, indices, starts, along)
    result = apply(_segments(op, "reduceat"), (along, work, False), a, starts)
    _refuse_negative_exponents(op, a, along, work, bases=starts)
    return deliver(name, result, out)


def _fold(op: Elementwise, a: Array, axis: int, work: DType, initial: Any, mask: Array | None) -> Array:
    """Fold the whole axis as one segment, which keeps it with length 1."""
    name, start = f"{op.name}.reduce", asarray([0], device=a.device)
    if initial is None:
        if mask is not None or a.shape[axis] == 0:
            reason = (
                "where= may leave no elements" if mask is not None else f"axis {axis} of {a.shape} is empty"
            )
            raise ValueError(f"{name}: {reason}, and {op.name} has no identity; pass initial=")
        _refuse_negative_exponents(op, a, axis, work, bases=slice(1))
        return apply(_segments(op, "reduce"), (axis, work, False), a, start)
    first = as_initial(name, initial, compute_dtype(work), a)
    if a.shape[axis] == 0:
        return ops.broadcast_to(first, (*a.shape[:axis], 1, *a.shape[axis + 1 :])).astype(work)
    mask = asarray(True, device=a.device) if mask is None else mask
    _refuse_negative_exponents(op, a, axis, work, bases=slice(0), mask=mask)
    return apply(_fold_from_initial(op), (axis, work, False), a, mask, first, start)


def _is_orderless(op: Elementwise) -> bool:
    return op.name in _REDUCTIONS or op.name in _IDENTITIES


def _only_axis(name: str, axis: Any, a: Array) -> int:
    if a.ndim == 0:
        raise TypeError(f"{name}: the array needs at least one axis")
    if axis is None or isinstance(axis, tuple):
        axes = reduced_axes(name, as_axes(name, axis), a.shape)
        if len(axes) != 1:
            raise ValueError(f"{name}: it runs along one axis, not along the axes {axes}")
        return axes[0]
    return normalize_axis(name, one_axis(name, axis) or 0, a.shape)


def _work_dtype(op: Elementwise, name: str, a: Array, dtype: DTypeLike | None, out: Out) -> DType:
    """Return the dtype of the result, which the function must both take and give."""
    if op.name in _TOTALS:
        usual = sum_output_dtype(a.dtype)
        return total_dtype(name, a, dtype, out, usual) or usual
    asked, default_float = total_dtype(name, a, dtype, None, a.dtype), a._spec.default_float
    source = asked or (bool_ if op.name.startswith("logical_") else a.dtype)
    if asked is None and out is not None and source is not bool_:
        source = promote(source, dtype_of_out(name, bool_, out), default_float=default_float)
    signature = op.typing(default_float, source, source)
    if signature is None or {*signature.operands, asked or signature.result} != {signature.result}:
        raise TypeError(f"{name} is not defined for {source}, as it cannot take its own result; use astype()")
    return signature.result


def _refuse_negative_exponents(
    op: Elementwise, a: Array, axis: int, work: DType, bases: Any, mask: Array | None = None
) -> None:
    if op.name != "power" or work.kind != "i":
        return
    negative = ops.less(a.astype(work, copy=False), 0)
    negative[(*[slice(None)] * axis, bases)] = False
    if surely(ops.any(negative, where=True if mask is None else mask)):
        raise ValueError("power: integers cannot be raised to negative powers; pass dtype=float")


@cache
def _reduction(op: Elementwise) -> Reduction:
    def choose(request: Request) -> Monoid:
        dtype, identity = request.dtype or request.source, _IDENTITIES[op.name]
        if dtype is bool_ and op.name.endswith("xor"):
            return varied(request, monoids.parity())
        if dtype is bool_:
            return varied(request, monoids.logical(bool_, "all" if identity else "any"))
        if identity == -1 and dtype.kind == "u":
            identity = integer_range(dtype)[1]
        return varied(request, monoids.of_function(scalar_function(op, dtype), dtype, identity))

    rule = OF_TREES.get(op.name, NO_FLOAT_RESULTS)
    make: Any = _REDUCTIONS.get(op.name, partial(reduction, choose=choose, derivative=rule))
    return make(f"{op.name}.reduce")


def _choose_scan(op: Elementwise, source: Spec, dtype: DType | None, length: int) -> Scan:
    if op.name in _TOTALS:
        return _TOTALS[op.name](source, dtype, length)
    work = dtype or source.dtype
    return scans.running(scalar_function(op, work), work, associative=_is_orderless(op))


@cache
def _accumulation(op: Elementwise) -> Op:
    rule = _OF_TOTALS.get(op.name) or of_accumulation(op)
    return scanning(f"{op.name}.accumulate", partial(_choose_scan, op), derivative=rule)


@cache
def _segments(op: Elementwise, method: str) -> Op:
    def choose(source: Spec, dtype: DType | None, length: int) -> Scan:
        if op.name == "add" and dtype and is_inexact(dtype):  # as in any sum, the order is free
            return scans.running_float_sum(dtype, overflows_in_order=False)
        return _choose_scan(op, source, dtype, length)

    return segment_folding(
        f"{op.name}.{method}", choose, (of_fold if method == "reduce" else of_segments)(op)
    )


@cache
def _fold_from_initial(op: Elementwise) -> Op:
    def choose(source: Spec, dtype: DType | None, _: int) -> Scan:
        work = dtype or source.dtype
        return scans.running_from(scalar_function(op, work), work)

    return segment_folding(f"{op.name}.reduce", choose, of_fold(op))
