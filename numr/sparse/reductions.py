"""Reductions of sparse arrays. The zeros that are not stored count like any other element."""

from __future__ import annotations

import math
from typing import Any

from numr import ops
from numr.contract import (
    DType,
    DTypeLike,
    bool_,
    compute_dtype,
    int64,
    is_inexact,
    is_integer,
    mean_output_dtype,
    sum_output_dtype,
)
from numr.core.array import Array
from numr.core.shapes import as_integer
from numr.ops.outputs import deliver
from numr.ops.reductions.arguments import Out, as_axes, reduced_axes, total_dtype
from numr.sparse.forms import from_array
from numr.sparse.stored import Stored, made_of
from numr.sparse.structure.assembly import group, line_numbers, transpose
from numr.sparse.structure.checking import trimmed
from numr.sparse.structure.combination import fold_across, fold_along
from numr.sparse.structure.selection import diagonal_of
from numr.sparse.structure.totals import sum_along, sum_by_index, sum_natively, whole_means

_LOW_BITS = 2**32 - 1


def _axis_of(name: str, a: Stored, axis: Any) -> int | None:
    """Return 0 or 1, or None if all axes are reduced."""
    if axis is None:
        return None
    axes = reduced_axes(name, as_axes(name, axis), a._shape)
    if not axes:
        raise ValueError(f"{name}: at least one axis of a sparse array must be reduced")
    return None if len(axes) == len(a._shape) else axes[0]


def _runs_along(a: Stored, axis: int) -> bool:
    """Return whether the axis runs along the stored lines, or for COO along its rows."""
    return (axis == 0) == (a.format == "csc")


def _terms(name: str, a: Stored, dtype: DType) -> Any:
    """Duplicates can be left to a sum in their own dtype, unless theirs would be clamped or rounded more."""
    is_free = dtype is a.dtype and is_inexact(dtype) and compute_dtype(dtype) is dtype
    return a._surveyed(name)[0] if is_free else a._settled(name)


def _keys(a: Stored, entries: Any, axis: int) -> Array:
    """Return the element of the result that each entry goes to."""
    if not _runs_along(a, axis):
        return entries[1]
    return entries.row if a.format == "coo" else line_numbers(entries)


def _sum(name: str, a: Stored, entries: Any, axis: int | None, dtype: DType) -> Array:
    if axis is None:
        return entries.data.sum(dtype=dtype)
    if a.format != "coo" and _runs_along(a, axis):
        return sum_along(name, entries, dtype)
    totals = sum_by_index(name, _keys(a, entries, axis), entries.data, a._shape[1 - axis], dtype)
    if totals is not None:
        return totals
    if a.format != "coo":
        return sum_along(name, transpose(entries), dtype)
    return sum_along(name, group(entries if axis == 1 else entries.T), dtype)


def _sum_unchecked(name: str, a: Stored, axis: int | None) -> Array | None:
    """Try a sum in the array's own dtype that reads only what it needs, and checks that as it goes."""
    dtype = a.dtype
    if a.format == "coo" or not is_inexact(dtype) or compute_dtype(dtype) is not dtype:
        return None
    lines = trimmed(name, a._entries)
    if axis is None:
        return lines.data.sum()
    if _runs_along(a, axis):
        return sum_natively("sum_lines", lines.indptr, lines.data, lines.height, dtype)
    return sum_natively("sum_by_index", lines.indices, lines.data, lines.width, dtype)


def _total(name: str, a: Stored, axis: int | None, dtype: DType) -> Array:
    if dtype is a.dtype and (totals := _sum_unchecked(name, a, axis)) is not None:
        return totals
    return _sum(name, a, _terms(name, a, dtype), axis, dtype)


def sum(a: Stored, axis: Any, dtype: DTypeLike | None, out: Out) -> Array:
    usual = sum_output_dtype(a.dtype)
    wanted = total_dtype("sum", a.data, dtype, out, usual) or usual
    return deliver("sum", _total("sum", a, _axis_of("sum", a, axis), wanted), out)


def mean(a: Stored, axis: Any, dtype: DTypeLike | None, out: Out) -> Array:
    along, usual = (
        _axis_of("mean", a, axis),
        mean_output_dtype(a.dtype, default_float=a.data._spec.default_float),
    )
    wanted = total_dtype("mean", a.data, dtype, out, usual) or usual
    count = math.prod(a._shape) if along is None else a._shape[along]
    if not count:
        return deliver("mean", ops.mean(a.toarray(), along, dtype), out)  # type: ignore[attr-defined]
    if not is_inexact(wanted):
        return deliver("mean", _whole_mean(a, along, count, wanted), out)
    working = compute_dtype(wanted)
    totals = _total("mean", a, along, working) if is_inexact(a.dtype) else _exact_total(a, along, working)
    return deliver("mean", _as_result((totals / float(count)).astype(wanted, copy=False)), out)


def _exact_total(a: Stored, axis: int | None, dtype: DType) -> Array:
    """Return the sums of integers as floats. Halves of 64-bit integers cannot overflow."""
    entries = a._settled("mean")
    values = entries.data
    if values.dtype.itemsize < 8:
        return _sum("mean", a, entries, axis, int64).astype(dtype)
    high, low = (_sum("mean", a, entries.holding(x), axis, int64) for x in (values >> 32, values & _LOW_BITS))
    return (high + (low >> 32)).astype(dtype) * 2.0**32 + (low & _LOW_BITS).astype(dtype)


def _whole_mean(a: Stored, axis: int | None, count: int, dtype: DType) -> Array:
    if dtype is bool_:
        raise TypeError("mean: a mean cannot be taken in bool; use count_nonzero()")
    entries = a._settled("mean")
    values = entries.data if is_integer(entries.data.dtype) else entries.data.astype(dtype)
    if axis is None:
        return whole_means("mean", ops.zeros_like(entries[1]), values, 1, count, dtype)[0]
    return whole_means("mean", _keys(a, entries, axis), values, a._shape[1 - axis], count, dtype)


def _as_result(x: Array) -> Array:
    return x if x.ndim else x[()]


def count_nonzero(a: Stored, axis: Any) -> Array:
    along, entries = _axis_of("count_nonzero", a, axis), a._settled("count_nonzero")
    if along is None:
        return ops.count_nonzero(entries.data)
    return _sum("count_nonzero", a, entries.holding(entries.data.astype(bool_)), along, int64)


def _reduced_axis(name: str, a: Stored, axis: Any) -> int | None:
    along = _axis_of(name, a, axis)
    if not (all(a._shape) if along is None else a._shape[along]):
        raise ValueError(f"{name}: an empty axis of an array of shape {a._shape} has no extreme")
    return along


def extreme(name: str, function: Any, a: Stored, axis: Any, out: Any) -> Any:
    """`function` chooses one of two values."""
    if out is not None:
        raise ValueError(f"{name}: a sparse array takes no out=")
    if (along := _reduced_axis(name, a, axis)) is not None:
        return from_array(name, "coo", _extremes(name, function, a, along))
    values = a._settled(name).data
    zero = ops.zeros((), values.dtype, device=values.device)[()]
    found = function.reduce(values) if len(values) else zero
    return found if len(values) == math.prod(a._shape) else function(found, zero)


def _extremes(name: str, function: Any, a: Stored, axis: int) -> Array:
    fold = fold_along if _runs_along(a, axis) else fold_across
    return fold(function, a._lines(name, "csc" if a.format == "csc" else "csr"))


def place_of_extreme(name: str, function: Any, a: Stored, axis: Any, out: Out) -> Array:
    """Return the first position of the extreme, or of NaN."""
    along = _reduced_axis(name, a, axis)
    lines = a._lines(name, "csc" if along == 0 else "csr")
    extremes, keys = fold_along(function, lines), line_numbers(lines)
    _, indices, values, width = lines
    # The entries before a line's first gap are those whose index is their rank.
    ranks = ops.arange(lines.entries, dtype=indices.dtype, device=a.device) - lines.indptr[keys]
    first_gaps = sum_along(name, lines.holding(ranks == indices), int64)
    places = ops.where(extremes.astype(bool_), width, first_gaps)
    is_extreme = (values == extremes[keys]) | (values != values)
    ops.minimum.at(places, keys[is_extreme], indices[is_extreme])
    if along is not None:
        return deliver(name, places, out)
    row = int(getattr(ops, name)(extremes))
    return deliver(name, places[row] + row * width, out)


def diagonal(name: str, a: Stored, k: Any) -> Array:
    offset = as_integer(name, "the diagonal", k)
    if len(a._shape) != 2:
        raise ValueError(f"{name}: needs a matrix, but the shape is {a._shape}")
    if a.format == "csc":
        return diagonal_of(a._settled(name), -offset)
    if a.format == "coo":
        triplets = a._triplets(name)
        a = made_of("coo", a._shape, triplets.where(triplets.col - triplets.row == offset))
    return diagonal_of(a._lines(name, "csr"), offset)
