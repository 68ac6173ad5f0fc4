"""`unwrap`: undoing the jumps of a quantity that is known only within a period."""

from __future__ import annotations

import math
from typing import Any, SupportsIndex

from numr import ops
from numr.contract import DType, Promotable, bool_, float32, int64, is_inexact, promote
from numr.core.array import Array, ArrayLike
from numr.core.shapes import normalize_axis
from numr.ops.calculus.lines import shifted, stretch
from numr.ops.conversion import as_operand
from numr.ops.gradients import slopes
from numr.ops.mapping import PYTHON_SCALARS, Elementwise, elementwise, variadic
from numr.ops.signatures import Signature
from numr.scalar import functions
from numr.scalar.language import Value, Values, branch, constant, convert, select


def _correction(earlier: Value, later: Value, period: Value, least_jump: Value) -> Value:
    """Return the multiple of the period that leaves the smallest step. A step of just half keeps its sign."""
    step = later - earlier

    def for_jump() -> Values:
        half = period * 0.5 if is_inexact(period.dtype) else period >> 1
        rest = functions.remainder(step + half, period)
        is_tie = (rest == 0) & (step > 0) & (half + half == period)
        return (select(is_tie, half, rest - half) - step,)

    is_small = convert(functions.absolute(step), least_jump.dtype) < least_jump
    return branch(~is_small, for_jump, (constant(step.dtype, 0),))[0]


def _wide(dtype: DType) -> DType:
    """Return the dtype of the corrections, in which steps neither wrap nor are coarsely rounded."""
    return promote(dtype, float32) if is_inexact(dtype) else int64


def _typing(
    default_float: DType, samples: Promotable, _: Promotable, period: Promotable, jump: Promotable
) -> Signature | None:
    work = _wide(promote(samples, period, default_float=default_float))
    if "c" in (work.kind, promote(jump).kind):
        return None
    return Signature((work, work, work, work if is_inexact(work) else default_float), work)


_CORRECTION: Elementwise = elementwise(
    _correction, _typing, "unwrap", derivative=slopes(None, None, lambda g, c, y: g * ops.rint(y / c), None)
)
#: The corrections come first, and the sum has their dtype.
_CORRECTED = elementwise(
    functions.add,
    lambda _, work, __: Signature((work, work), work),
    "unwrap",
    derivative=slopes(lambda g: g, lambda g: g),
)


def unwrap(
    p: ArrayLike, discont: ArrayLike | None = None, axis: SupportsIndex = -1, *, period: ArrayLike = math.tau
) -> Array:
    """Add multiples of the period along an axis, so that no step is larger than half of it.

    Steps smaller than `discont` are left as they are. Integers stay so only if the period is one.

    >>> unwrap([340, 350, 0, 10], period=360)
    Array([340, 350, 360, 370])
    """
    samples = as_operand(p)
    along = normalize_axis("unwrap", axis, samples.shape)
    cycle: Any = period if type(period) in PYTHON_SCALARS else as_operand(period, samples)
    kind = cycle.dtype if isinstance(cycle, Array) else type(cycle)
    dtype = promote(samples.dtype, kind, default_float=samples._spec.default_float)
    if dtype.kind == "c" or dtype is bool_:
        raise TypeError(f"unwrap: p and period must be real numbers, not {dtype}; for phases, pass angle(p)")
    total = ops.empty(samples.shape, _wide(dtype), device=samples.device)
    operands = *shifted(samples, along, 2), cycle, cycle / 2 if discont is None else discont
    stretch(total, along, 0, 1)[...] = 0
    variadic(_CORRECTION, operands, stretch(total, along, 1, samples.shape[along]))
    ops.cumsum(total, axis=along, out=total)
    return variadic(_CORRECTED, (total, samples), total).astype(dtype, copy=False)
