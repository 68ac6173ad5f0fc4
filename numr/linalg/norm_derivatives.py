"""The derivatives of the norms of vectors. At zero, each has the subgradient zero."""

from __future__ import annotations

import math

from numr import ops
from numr.core.array import Array
from numr.core.derivative import Call, Derivative, Gradient, derivative, reads_all, reads_operands
from numr.ops.reductions.derivatives import Terms, shared_by_ties, worked_whole
from numr.ops.reductions.reducing import with_kept_axes


@derivative(reads_all)
def of_euclidean(g: Array, call: Call) -> list[Gradient]:
    x, length = worked_whole(call.operands[0], g.dtype), with_kept_axes(call.result, call)
    # The gradient over a tiny length could overflow, but a direction cannot.
    return [x / ops.where(length == 0, math.inf, length) * with_kept_axes(g, call)]


@derivative(reads_operands)
def of_total_size(g: Array, call: Call) -> list[Gradient]:
    return [ops.sign(worked_whole(call.operands[0], g.dtype)) * with_kept_axes(g, call)]


def of_extreme_size(is_greatest: bool) -> Derivative:
    def rule(g: Array, call: Call) -> list[Gradient]:
        x, axes = worked_whole(call.operands[0], g.dtype), Terms(call).axes
        if not x.size:
            return [None]
        sizes = ops.abs(x)
        best = (ops.max if is_greatest else ops.min)(sizes, axes, keepdims=True)
        return [ops.sign(x) * shared_by_ties(with_kept_axes(g, call), sizes, best, axes)]

    return Derivative(rule, reads_operands)


@derivative(reads_all)
def of_power_norm(g: Array, call: Call) -> list[Gradient]:
    x, length = worked_whole(call.operands[0], g.dtype), with_kept_axes(call.result, call)
    counts = (x != 0) & (length != 0)
    ratio = ops.where(counts, ops.abs(x), 1) / ops.where(counts, length, 1)
    slope = ops.where(counts, ops.sign(x) * ratio ** (call.operands[1] - 1), 0)
    return [slope * with_kept_axes(g, call), None, None]
