"""The median, by selection."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

from numr import ops
from numr.contract import DType, bool_, mean_output_dtype, uint8
from numr.core.apply import apply, apply_view
from numr.core.array import Array, ArrayLike, Axes
from numr.core.derivative import Call, Gradient, derivative
from numr.core.op import Op
from numr.core.shapes import normalize_axes
from numr.ops.conversion import as_operand
from numr.ops.outputs import deliver
from numr.ops.reductions.arguments import Out
from numr.ops.sorting.arranging import as_ranks, selected
from numr.ops.views import SLICE
from numr.scalar import Expression, record
from numr.scalar.casts import cast, computable
from numr.scalar.elements import Complex, Element, parts_of, where
from numr.scalar.floats import is_nan
from numr.scalar.language import Value, convert, select


def _integer_midpoint(a: Value, b: Value, result: DType) -> Value:
    """Halve before converting, so that neither an overflow nor a cancellation can lose anything."""
    if a.dtype is bool_:
        a, b = convert(a, uint8), convert(b, uint8)
    return convert((a & b) + ((a ^ b) >> 1), result) + convert((a ^ b) & 1, result) * 0.5


def _float_midpoint(a: Value, b: Value) -> Value:
    total = a + b
    return select(abs(total) < math.inf, total * 0.5, a * 0.5 + b * 0.5)


@cache
def _median_expression(source: DType, result: DType) -> Expression:
    def from_ranks(lower: Element, upper: Element, greatest: Element) -> Element:
        a, b, last = (parts_of(computable(x)) for x in (lower, upper, greatest))
        if source.kind in "biu":
            return _integer_midpoint(a[0], b[0], result)
        parts = list(map(_float_midpoint, a, b))
        middle = cast(Complex(*parts) if source.kind == "c" else parts[0], result)
        return where(is_nan(last[0]) | is_nan(last[-1]), greatest, middle)

    return record(from_ranks, source, source, source)


@derivative(lambda *_: [2])
def _midpoint_derivative(g: Array, call: Call) -> list[Gradient]:
    is_spoilt = ops.isnan(call.operands[2])
    half = ops.where(is_spoilt, 0, g * 0.5)
    return [half, half, ops.where(is_spoilt, g, 0)]


#: `lower, upper, greatest`: the midpoint of the first two, or the third if that is NaN.
MIDPOINT = Op(
    "median",
    lambda _, lower, *others: lower.replace(dtype=mean_output_dtype(lower.dtype, lower.default_float)),
    lambda backend, _, inputs, outputs: backend.map(
        _median_expression(inputs[0].dtype, outputs[0].dtype), inputs, outputs
    ),
    derivative=_midpoint_derivative,
)


def median(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """Return the middle value along the axes, or the midpoint of the two middle ones, in linear time.

    A NaN among the values gives NaN, and so do no values, with a RuntimeWarning. The midpoint never
    overflows. `overwrite_input` is a permission that is not used: `a` is never changed.

    >>> median([[1, 9, 4], [2, 3, 8]], axis=1), float(median([1e308, 1.5e308]))
    (Array([4., 3.]), 1.25e+308)
    """
    a = as_operand(a)
    shape = a.shape
    axes = range(len(shape)) if axis is None else sorted(normalize_axes("median", axis, shape))
    length = math.prod(shape[at] for at in axes)
    if length == 0:
        return ops.mean(a, tuple(axes), out=out, keepdims=keepdims)
    lines, along = merged_axes(a, axes)
    places = (length - 1) // 2, length // 2, length - 1 if a.dtype.kind in "fc" else length // 2
    ranked, before = selected(lines, along, as_ranks(places)), (slice(None),) * along
    result = apply(MIDPOINT, None, *(apply_view(SLICE, (*before, at, ...), ranked) for at in places))
    if keepdims and shape:
        result = ops.reshape(result, [1 if at in axes else n for at, n in enumerate(shape)])
    return deliver("median", result, out)


def merged_axes(a: Array, axes: Sequence[int]) -> tuple[Array, int]:
    """Return the array with these sorted axes made into one, and which that is. Neighbours need not move."""
    if len(axes) == 1:
        return a, axes[0]
    length = math.prod(a.shape[at] for at in axes)
    kept = [at for at in range(a.ndim) if at not in axes]
    along = sum(at < axes[-1] for at in kept) if axes else 0
    shape = [a.shape[at] for at in kept]
    moved = ops.transpose(a, [*kept[:along], *axes, *kept[along:]])
    return ops.reshape(moved, [*shape[:along], length, *shape[along:]]), along
