"""Sums of stored values, under the contract: exact and clamped once for integers."""

from __future__ import annotations

from functools import cache

from numr import ops
from numr.contract import DType, bool_, compute_dtype, int64, is_inexact, uint64
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.op import Op
from numr.core.spec import Spec
from numr.ops.indexing.operations import Picked, selection_of
from numr.ops.indexing.totals import accumulate, exact_totals
from numr.ops.outputs import warn_of_clamping
from numr.ops.reductions.cumulative import choose_running_sum
from numr.ops.reductions.folds import of_segments
from numr.ops.reductions.scanning import segment_folding
from numr.scalar import scans
from numr.scalar.folds import Scan
from numr.sparse.structure.overrides import like, override
from numr.sparse.structure.records import Lines


def sum_runs(name: str, data: Array, starts: Array, dtype: DType | None = None) -> Array:
    """Return the sum from each of the rising int64 `starts` to the next. A sum in bool is a logical or."""
    dtype = dtype or data.dtype
    if dtype is bool_:
        return ops.logical_or.reduceat(data, starts)
    return apply(_summing(name), (0, dtype, False), data, starts)


@cache
def _summing(name: str) -> Op:
    def choose(source: Spec, dtype: DType | None, length: int) -> Scan:
        if dtype and is_inexact(dtype):
            return scans.running_float_sum(dtype, overflows_in_order=False)
        return choose_running_sum(source, dtype, length)

    return segment_folding(name, choose, of_segments(ops.add._op))


def sum_along(name: str, lines: Lines, dtype: DType) -> Array:
    """Return the sum of each of some checked lines, in `dtype`."""
    indptr, _, data, _ = lines
    if (
        is_inexact(dtype)
        and (totals := sum_natively("sum_lines", indptr, data, lines.height, dtype)) is not None
    ):
        return totals
    totals = ops.zeros(lines.height, dtype, device=data.device)
    if not lines.entries:
        return totals
    starts, is_used = indptr[:-1].astype(int64), indptr[1:] > indptr[:-1]
    if ops.all(is_used):
        return sum_runs(name, data, starts, dtype)
    totals[is_used] = sum_runs(name, data, starts[is_used], dtype)
    return totals


def sum_by_index(name: str, indices: Array, data: Array, length: int, dtype: DType) -> Array | None:
    """Return the sum for each checked index, or None if the values must be sorted to keep the contract."""
    if is_inexact(dtype):
        return sum_natively("sum_by_index", indices, data, length, dtype)
    if dtype is bool_ or is_inexact(data.dtype):
        return None
    totals = ops.zeros(length, dtype, device=data.device)
    accumulate(_picked(name, totals, indices), data, "sum")
    return totals


def sum_natively(task: str, pattern: Array, data: Array, length: int, dtype: DType) -> Array | None:
    """Return sums in a float dtype by an override, or None if there is none, or it finds a bad pattern."""
    if data._spec.dtype is not (working := compute_dtype(dtype)):
        data = data.astype(working)
    launch = override(task, pattern, data)
    totals = launch and launch(pattern._storage, data._storage, length)
    if totals is None:
        return None
    return like(totals, data) if working is dtype else like(totals, data).astype(dtype)


def whole_means(name: str, indices: Array, data: Array, length: int, count: int, dtype: DType) -> Array:
    """Return the exact sum of the integers of each index, divided by `count` toward zero, and clamped."""
    totals = ops.zeros(length, dtype, device=data.device)
    counts = ops.full(length, count, uint64, device=data.device)
    means, is_clamped = exact_totals(_picked(name, totals, indices), data, "sum", dtype, counts)
    if is_clamped:
        warn_of_clamping(name, dtype)
    return means


def _picked(name: str, totals: Array, indices: Array) -> Picked:
    return Picked(name, totals, selection_of(1, (0,), 1, 0), [indices], (0,))
