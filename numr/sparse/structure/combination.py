"""Applying an element-wise function of two values to canonical entries, with zero where nothing is stored."""

from __future__ import annotations

from functools import cache
from typing import Any

from numr import ops
from numr.contract import DType, bool_, int64
from numr.core.array import Array, wrap
from numr.core.device import Device
from numr.core.tracing import Traced
from numr.ops.mapped import NO_KEYWORDS, Elementwise, signature_of
from numr.ops.ufuncs import Ufunc
from numr.scalar import Expression, record
from numr.scalar.casts import cast
from numr.sparse.structure.assembly import keep, kept_before, line_numbers, transpose
from numr.sparse.structure.overrides import like, override
from numr.sparse.structure.records import Lines, Triplets, index_dtype
from numr.sparse.structure.selection import without_zeros


def merge(function: Ufunc[..., Array], a: Lines, b: Lines) -> Lines:
    """Return the results that are not zero, of a function that takes two zeros to zero."""
    is_wide = a.indices._spec.dtype is int64 or b.indices._spec.dtype is int64
    index = int64 if is_wide else index_dtype(a.entries + b.entries)
    a, b, spec = a.indexed_by(index), b.indexed_by(index), a.data._spec
    expression = _expression(function._op, spec.dtype, b.data._spec.dtype, spec.device.name, True)
    if launch := override("merge", a.indices, a.data, b.data, option=expression):
        indptr, indices, data = launch(*[x._storage for x in (*a[:3], *b[:3])])
        values = wrap(data, spec.replace(data.shape, expression.outputs[0]))
        return Lines(like(indptr, a.indptr), like(indices, a.indices), values, a.width)
    return without_zeros(_merge(function, a, b))


def _merge(function: Ufunc[..., Array], a: Lines, b: Lines) -> Lines:
    rows, columns = (
        ops.concatenate((line_numbers(a), line_numbers(b))),
        ops.concatenate((a.indices, b.indices)),
    )
    order = ops.lexsort((columns, rows))
    rows, columns, is_first = rows[order], columns[order], ops.ones_like(rows, bool_)
    is_first[1:] = (rows[1:] != rows[:-1]) | (columns[1:] != columns[:-1])
    indices, slots = columns[is_first], ops.empty_like(order)
    slots[order] = ops.cumsum(is_first) - 1
    x, y = ops.zeros_like(indices, a.data.dtype), ops.zeros_like(indices, b.data.dtype)
    x[slots[: a.entries]], y[slots[a.entries :]] = a.data, b.data
    merged = Lines(kept_before(a.indptr + b.indptr, is_first), indices, function(x, y), a.width)
    if function is ops.multiply and isinstance(merged.data, Traced):
        # Traced zeros stay, so those that the patterns alone make must go now.
        is_shared = ops.zeros_like(indices, bool_)
        is_shared[slots[order[~is_first]]] = True
        return keep(merged, is_shared)
    return merged


def kronecker(a: Triplets, b: Triplets) -> Triplets:
    """Return the product of each pair of entries, with a block of `b`'s shape for each element of `a`."""
    height, width = a.height * b.height, a.width * b.width
    index = index_dtype(height, width, b.height, b.width, a.entries * b.entries)

    def places(slow: Array, fast: Array, length: int) -> Array:
        return ((slow.astype(index) * length)[:, None] + fast.astype(index, copy=False)).reshape(-1)

    data = (a.data[:, None] * b.data).reshape(-1)
    return Triplets(places(a.row, b.row, b.height), places(a.col, b.col, b.width), data, height, width)


def fold_along(function: Ufunc[..., Array], lines: Lines) -> Array:
    """Return the extreme of each line, which is not empty. `function` chooses one of two values."""
    indptr, indices, data, width = lines
    if launch := override("fold_lines", indices, data, option=_chooser(function, data)):
        return like(launch(lines.height, indptr._storage, data._storage, width), data)
    counts, extremes = indptr[1:] - indptr[:-1], ops.zeros(lines.height, data.dtype, device=data.device)
    if lines.entries:
        is_used = counts > 0
        extremes[is_used] = function.reduceat(data, indptr[:-1][is_used])
    return ops.where(counts == width, extremes, function(extremes, ops.zeros_like(extremes)))


def fold_across(function: Ufunc[..., Array], lines: Lines) -> Array:
    """As `fold_along`, for the lines that cross these."""
    indptr, indices, data, width = lines
    if launch := override("fold_across", indices, data, option=_chooser(function, data)):
        return like(launch(width, indptr._storage, indices._storage, data._storage), data)
    return fold_along(function, transpose(lines))


def _chooser(function: Ufunc[..., Array], data: Array) -> Expression:
    spec = data._spec
    return _expression(function._op, spec.dtype, spec.dtype, spec.device.name, False)


@cache
def _expression(op: Elementwise, first: DType, second: DType, device: str, flags_nonzero: bool) -> Expression:
    signature = signature_of(op, NO_KEYWORDS, Device(device), first, second)

    def evaluate(x: Any, y: Any) -> Any:
        (result,) = op.evaluate(signature, x, y)
        return (result, cast(result, bool_)) if flags_nonzero else result

    return record(evaluate, first, second)
