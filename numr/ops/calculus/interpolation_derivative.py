"""The derivative of `interp`. A key on a knot takes the slope to its right, or at the last to its left."""

from __future__ import annotations

from numr import ops
from numr.core.array import Array
from numr.core.derivative import Call, Gradient, derivative
from numr.ops.gradients import conjugated


@derivative(lambda _, needs: range(3 if any(needs[:2]) else 2))
def of_interp(g: Array, call: Call) -> list[Gradient]:
    """The operands are the keys, the knots, their values, and perhaps the values beyond the two ends."""
    keys, knots, values, *ends = call.operands
    keys, g, count = keys.astype(knots.dtype, copy=False).reshape(-1), g.reshape(-1), len(knots)
    lower = ops.clip(ops.searchsorted(knots, keys, "right") - 1, 0, max(count - 2, 0))
    upper = ops.minimum(lower + 1, count - 1)
    first, last = ops.take(knots, lower), ops.take(knots, upper)
    is_before, is_after = keys < knots[0], keys > knots[-1]
    is_sloped = (keys >= first) & (keys <= last) & (first < last)
    width = ops.where(is_sloped, last - first, 1)
    fraction = ops.where(is_sloped, ops.where(is_sloped, keys - first, 0) / width, ~is_before)

    def onto_knots(x: Array) -> Array:
        totals = ops.scatter_reduce(ops.zeros(count, x.dtype, device=x.device), lower, x * (1 - fraction))
        return ops.scatter_reduce(totals, upper, x * fraction)

    found: list[Gradient] = [None] * len(call.needs)
    if any(call.needs[:2]):
        rise = ops.where(is_sloped, ops.take(values, upper) - ops.take(values, lower), 0)
        moved = (g * conjugated(rise / width)).real
        found[:2] = moved.reshape(call.inputs[0].shape), onto_knots(-moved) if call.needs[1] else None
    if call.needs[2]:
        is_elsewhere = ops.isnan(keys) | is_before | is_after if ends else ops.isnan(keys)
        found[2] = onto_knots(ops.where(is_elsewhere, 0, g))
    for at, is_beyond in zip(range(3, len(found)), (is_before, is_after), strict=False):
        found[at] = ops.sum(g, where=is_beyond) if call.needs[at] else None
    return found
