"""Counting values, or adding up their weights, in bins whose edges are known."""

from __future__ import annotations

import math
from collections.abc import Sequence

from numr import ops
from numr.contract import DType, compute_dtype, float32, int64, is_inexact, promote, sum_output_dtype
from numr.core.apply import apply, apply_into
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import COMPOSED, NO_FLOAT_RESULTS
from numr.core.op import Op
from numr.core.spec import Spec, spec_of
from numr.core.tracing import Traced, tracer_of
from numr.ops.mapping import elementwise
from numr.ops.mixing import common_dtype, kept_number
from numr.ops.searching.operation import Rules, search
from numr.ops.signatures import promoted
from numr.scalar import functions
from numr.scalar.language import Value, select

#: Values that need converting go by pieces, which stay in the cache.
_PIECE = 1 << 17
#: An override may keep several copies of the bins.
_MOST_OVERRIDDEN = 1 << 22
#: The bin of a value that has none. Its sum with those of all other axes stays negative.
_OUTSIDE = -(1 << 56)


def _bin(key: Value, place: Value, below: Value, _above: Value, stride: Value, bins: Value) -> Value:
    """The last bin includes its right edge. NaN comes after no edge."""
    index = select((place > bins) & functions.equal(key, below), bins, place) - 1
    return select((index >= 0) & (index < bins), index * stride, _OUTSIDE)


_BINS, _RULES = search("histogram"), Rules(functions.less_equal, _bin)


def count_in_grid(coordinates: Sequence[Array], edges: Sequence[Array], weights: Array | None) -> Array:
    """Return the number of points in each cell, or their weight: exact, or summed in the default float."""
    shape, device = tuple(len(x) - 1 for x in edges), coordinates[0].device
    stride = size = math.prod(shape)
    cells, whole = None, spec_of((), int64, device)
    for x, table in zip(coordinates, edges, strict=True):
        stride //= len(table) - 1
        if is_inexact(x.dtype) is not is_inexact(table.dtype):
            dtype = common_dtype(x._spec, table.dtype)
            x, table = x.astype(dtype, copy=False), table.astype(dtype, copy=False)
        found = apply(_BINS, _RULES, x, table, kept_number(stride, whole), kept_number(len(table) - 1, whole))
        cells = found if cells is None else ops.add(cells, found, out=cells)
    assert cells is not None
    # Points outside the grid go to one more cell, at the end.
    apply_into(_OR_SPARE, cells._spec, cells, cells, kept_number(size, whole))
    if isinstance(cells, Traced) and weights is None:  # the length of a bincount depends on its values
        totals = ops.scatter_reduce(ops.zeros(size + 1, int64, device=device), cells, 1)
    elif weights is None or (weights.dtype.kind == "f" and not isinstance(cells, Traced)):
        totals = ops.bincount(cells, weights, size + 1)
    else:
        dtype = _total_dtype(weights._spec)
        weights = ops.where(cells < size, weights, False)  # the spare cell must not warn of clamping
        totals = ops.scatter_reduce(ops.zeros(size + 1, dtype, device=device), cells, weights)
    return totals[:size].reshape(shape)


def _or_spare(cell: Value, spare: Value) -> Value:
    return select(cell < 0, spare, cell)


_OR_SPARE = elementwise(_or_spare, promoted(), "histogram", derivative=NO_FLOAT_RESULTS)


def _total_dtype(weights: Spec) -> DType:
    default = weights.default_float
    return promote(weights.dtype, default) if is_inexact(weights.dtype) else sum_output_dtype(weights.dtype)


def _rule(_: None, x: Spec, edges: Spec, *weights: Spec) -> Spec:
    return x.replace((edges.size - 1,), _total_dtype(weights[0]) if weights else int64)


def _prepare(backend: Backend, _: None, inputs: Specs, outputs: Specs) -> Launch | None:
    override = getattr(backend, "histogram", None)
    return override(inputs, outputs) if override and outputs[0].size <= _MOST_OVERRIDDEN else None


#: `x, edges[, weights]`: contiguous vectors. The first two are float32 or float64, and weights the default.
HISTOGRAM = Op(
    "histogram",
    _rule,
    _prepare,
    composed=lambda _, x, edges, weights=None: count_in_grid([x], [edges], weights),
    derivative=COMPOSED,
)


def count_in_bins(x: Array, edges: Array, weights: Array | None = None) -> Array:
    """As `count_in_grid`, for the vector `x`."""
    if tracer_of((x, edges, weights)):  # a trace does not know whether they are contiguous
        return count_in_grid([x], [edges], weights)
    default = x._spec.default_float
    dtype = edges.dtype if x.dtype is edges.dtype is default else _exact_float(x, edges)
    if dtype is None or not x.size or (weights is not None and weights.dtype.kind != "f"):
        return count_in_grid([x], [edges], weights)
    table = edges if _is_plain(edges, dtype) else ops.ascontiguousarray(edges, dtype)
    operands = [(x, dtype)] if weights is None else [(x, dtype), (weights, default)]
    if _is_plain(x, dtype) and (weights is None or _is_plain(weights, default)):
        return apply(HISTOGRAM, None, x, table, *(v for v, _ in operands[1:]))
    # Pieces stay in the CPU's cache, but would cost a GPU a launch each.
    piece, totals = max(_PIECE, 16 * len(edges)) if x.device == "cpu" else len(x), None
    for start in range(0, len(x), piece):
        values, *rest = (ops.ascontiguousarray(v[start : start + piece], wanted) for v, wanted in operands)
        more = apply(HISTOGRAM, None, values, table, *rest)
        totals = more if totals is None else ops.add(totals, more, out=totals)
    assert totals is not None
    return totals


def _is_plain(vector: Array, dtype: DType) -> bool:
    return vector.dtype is dtype and vector.strides[0] == dtype.itemsize


def _exact_float(x: Array, edges: Array) -> DType | None:
    """Return a float in which the two compare as they do in their own dtypes, if there is one."""
    default = x._spec.default_float
    if is_inexact(x.dtype) or is_inexact(edges.dtype):
        return compute_dtype(common_dtype(x._spec, edges.dtype))
    # An integer that gets rounded stays beyond all edges that do not.
    limit = 1 << (24 if default is float32 else 53)
    return default if -limit < int(edges[0]) and int(edges[-1]) < limit else None
