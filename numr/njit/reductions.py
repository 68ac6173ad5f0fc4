"""What reductions and `sort` return inside `@njit`."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, as_dtype, mean_output_dtype, sum_output_dtype
from numr.njit.rules import Operand, check_kind, constant, rule


def _reduced(a: Operand, axis: object, keepdims: object, dtype: DType) -> Operand:
    check_kind("axis", axis, int, tuple, None)
    if constant("keepdims", keepdims):
        return Operand(dtype, a.ndim)
    count = a.ndim if axis is None else len(axis) if isinstance(axis, tuple) else 1
    return Operand(dtype, max(a.ndim - count, 0))


def _chosen(dtype: Any, usual: DType) -> DType:
    return usual if dtype is None else as_dtype(constant("dtype", dtype))


@rule("numr.sum")
def _sum(a: Operand, axis: object = None, dtype: object = None, keepdims: object = False) -> Operand:
    return _reduced(a, axis, keepdims, _chosen(dtype, sum_output_dtype(a.dtype)))


@rule("numr.mean")
def _mean(a: Operand, axis: object = None, dtype: object = None, keepdims: object = False) -> Operand:
    return _reduced(a, axis, keepdims, _chosen(dtype, mean_output_dtype(a.dtype)))


@rule("numr.max", "numr.min")
def _extreme(a: Operand, axis: object = None, keepdims: object = False) -> Operand:
    return _reduced(a, axis, keepdims, a.dtype)


@rule("numr.sort")
def _sort(
    a: Operand, axis: object = -1, kind: object = None, stable: object = None, descending: object = False
) -> Operand:
    check_kind("axis", axis, int, None)
    check_kind("kind", kind, str, None)
    check_kind("stable", stable, bool, None)
    check_kind("descending", descending, bool)
    return Operand(a.dtype, 1 if axis is None else a.ndim)
