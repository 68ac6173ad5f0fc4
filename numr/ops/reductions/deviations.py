"""The derivatives of variances, standard deviations and weighted means."""

from __future__ import annotations

from numr import ops
from numr.contract import promote
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.derivative import RESULT, Call, Derivative, Gradient, derivative, reads_all
from numr.ops.chain import fused
from numr.ops.elementwise.arithmetic import SUBTRACT
from numr.ops.gradients import conjugated
from numr.ops.reductions.derivatives import Terms, worked, worked_whole
from numr.scalar.functions import multiply, subtract

_SCALED_DISTANCE = fused(
    "var_slope",
    lambda x, origin, offset, slope: multiply(subtract(subtract(x, origin), offset), slope),
    lambda x, origin, offset, slope: (x - origin - offset) * slope,
)


def of_dispersion(is_root: bool, skips_nan: bool, is_given: bool) -> Derivative:
    """Where a standard deviation is zero, so is its gradient."""

    def rule(g: Array, call: Call) -> list[Gradient]:
        terms, dtype = Terms(call, skips_nan, 1 + is_given), promote(call.inputs[0].dtype, g.dtype)
        x, count = terms.only(worked_whole(call.operands[0], dtype)), terms.count(dtype)
        divisor = ops.maximum(count - call.operands[-1].astype(count.dtype), 0)
        slope = terms.lifted(g).real
        if is_root:
            deviation = terms.lifted(call.result).real
            slope = ops.where(deviation == 0, 0, slope) / ops.where(deviation > 0, deviation, 1)
        slope = slope * (1 if is_root else 2) / divisor
        if is_given:
            found = terms.only(terms.only(x - worked_whole(call.operands[1], dtype)) * slope)
            return [found, -found if call.needs[1] else None, *[None] * (len(call.needs) - 2)]
        # The computed mean is off by a rounding, which may be as large as the spread.
        count = ops.maximum(count, 1)
        origin = terms.total(x) / count
        found = apply(_SCALED_DISTANCE, None, x, origin, terms.total_of(SUBTRACT, x, origin) / count, slope)
        return [terms.only(found), *[None] * (len(call.needs) - 1)]

    return Derivative(rule, lambda _, needs: range(RESULT if is_root else 0, len(needs)))


@derivative(lambda options, needs: reads_all(options, needs) if needs[1] else [1])
def of_weighted_mean(g: Array, call: Call) -> list[Gradient]:
    terms, weights = Terms(call), conjugated(worked(call.operands[1], g.dtype))
    share = terms.lifted(g) / terms.total(weights)
    distances = worked(call.operands[0], g.dtype) - terms.lifted(call.result) if call.needs[1] else None
    return [
        share * weights if call.needs[0] else None,
        None if distances is None else share * conjugated(distances),
    ]
