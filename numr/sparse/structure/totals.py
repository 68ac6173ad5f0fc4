"""Sums of stored values, under the contract: exact and clamped once for integers."""

from __future__ import annotations

from functools import cache

from numr import ops
from numr.contract import DType, bool_, is_inexact
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.op import Op
from numr.core.spec import Spec
from numr.ops.reductions.cumulative import choose_running_sum
from numr.ops.reductions.scanning import segment_folding
from numr.scalar import scans
from numr.scalar.folds import Scan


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

    return segment_folding(name, choose)
