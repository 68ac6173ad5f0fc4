"""The derivatives of the norms of vectors. At zero, each has the subgradient zero."""

from __future__ import annotations

import math

from numr import ops
from numr.contract import bool_
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.derivative import (
    NO_FLOAT_RESULTS,
    Call,
    Derivative,
    Gradient,
    derivative,
    reads_all,
    reads_operands,
)
from numr.ops.chain import fused
from numr.ops.mapping import elementwise
from numr.ops.reductions.derivatives import Terms, share_of_each, worked_whole
from numr.ops.reductions.reducing import with_kept_axes
from numr.ops.signatures import predicate
from numr.scalar.casts import truth
from numr.scalar.elements import Element, Number, from_parts, parts_of
from numr.scalar.functions import absolute, equal_or_nan, real, sign
from numr.scalar.language import select


def _direction(x: Number, length: Number, g: Number) -> Element:
    """The gradient over a tiny length could overflow, but a direction cannot."""
    return from_parts(x.dtype, [part / real(length) * real(g) for part in parts_of(x)])


def _signed(x: Number, g: Number, counts: Number) -> Element:
    return from_parts(x.dtype, [part * select(truth(counts), real(g), 0.0) for part in parts_of(sign(x))])


_DIRECTION = fused("norm_slope", _direction, lambda x, length, g: x / length * g)
_SIGNED = fused("norm_slope", _signed, lambda x, g, counts: ops.sign(x) * ops.where(counts, g, 0))
_HAS_SIZE = elementwise(
    lambda x, size: equal_or_nan(absolute(x), real(size)), predicate, "equal", derivative=NO_FLOAT_RESULTS
)


@derivative(reads_all)
def of_euclidean(g: Array, call: Call) -> list[Gradient]:
    x, length = worked_whole(call.operands[0], g.dtype), with_kept_axes(call.result, call)
    return [apply(_DIRECTION, None, x, ops.where(length == 0, math.inf, length), with_kept_axes(g, call))]


@derivative(reads_operands)
def of_total_size(g: Array, call: Call) -> list[Gradient]:
    x, every = worked_whole(call.operands[0], g.dtype), ops.ones((), bool_, device=g.device)
    return [apply(_SIGNED, None, x, with_kept_axes(g, call), every)]


def of_extreme_size(is_greatest: bool) -> Derivative:
    def rule(g: Array, call: Call) -> list[Gradient]:
        x, axes = worked_whole(call.operands[0], g.dtype), Terms(call).axes
        if not x.size:
            return [None]
        if x.dtype is g.dtype:
            best = with_kept_axes(call.result, call)
        else:  # the result was rounded, or is a modulus that may have been found in another way
            best = (ops.max if is_greatest else ops.min)(ops.abs(x), axes, keepdims=True)
        wins = apply(_HAS_SIZE, None, x, best)
        return [apply(_SIGNED, None, x, share_of_each(with_kept_axes(g, call), wins, axes), wins)]

    return Derivative(rule, reads_all)


@derivative(reads_all)
def of_power_norm(g: Array, call: Call) -> list[Gradient]:
    x, length = worked_whole(call.operands[0], g.dtype), with_kept_axes(call.result, call)
    counts = (x != 0) & (length != 0)
    ratio = ops.where(counts, ops.abs(x), 1) / ops.where(counts, length, 1)
    slope = ops.where(counts, ops.sign(x) * ratio ** (call.operands[1] - 1), 0)
    return [slope * with_kept_axes(g, call), None, None]
