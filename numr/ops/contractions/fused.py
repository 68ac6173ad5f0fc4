"""Sums of products that use each element about once, for which one reduction is faster than GEMM."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache

from numr.contract import DType, compute_dtype, is_integer, promote
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import Call, Fresh, Gradient, derivative, reads_others
from numr.core.op import Op
from numr.core.shapes import Shape, broadcast_together
from numr.core.spec import Spec
from numr.ops.contractions.precision import Goal
from numr.ops.products import report_clamp
from numr.ops.reductions.arguments import casts
from numr.ops.reductions.reducing import Request
from numr.ops.reductions.totals import choose_sum
from numr.ops.views import remembered
from numr.scalar import Expression, record
from numr.scalar.casts import cast
from numr.scalar.contractions import Contraction, terms_of
from numr.scalar.replay import replay


@dataclass(frozen=True, eq=False)
class Summing:
    """The options of `SUM_OF_PRODUCTS`. A plan keeps its own, so they can be looked up by identity."""

    goal: Goal
    axes: tuple[int, ...]
    #: For each operand, whether it is conjugated.
    conjugates: tuple[bool, ...]


def _rule(summing: Summing, *inputs: Spec) -> Spec:
    shape = broadcast_together(summing.goal.name, [x.shape for x in inputs])
    kept = tuple(length for axis, length in enumerate(shape) if axis not in summing.axes)
    return inputs[0].replace(kept, summing.goal.dtype)


def _prepare(backend: Backend, summing: Summing, inputs: Specs, outputs: Specs) -> Launch:
    goal, axes, conjugates, a = summing.goal, summing.axes, summing.conjugates, inputs[0]
    if len(inputs) == 1:
        count = math.prod(a.shape[axis] for axis in axes)
        total = choose_sum(Request(a.dtype, goal.dtype, a.default_float, count, False, False, False))
        return backend.reduce(total, casts((a.dtype,), total.elements), axes, inputs, outputs)
    terms = terms_of(Contraction(compute_dtype(goal.dtype)), a.dtype, inputs[1].dtype, goal.dtype, conjugates)
    if not axes and not is_integer(goal.dtype):  # only a reduction can report a clamp
        return backend.map(_converted(terms.elements, goal.dtype), inputs, outputs)
    return backend.reduce(terms.monoid, terms.elements, axes, inputs, outputs)


@cache
def _converted(product: Expression, dtype: DType) -> Expression:
    return record(lambda a, b: cast(replay(product, a, b)[0], dtype), *product.inputs)


def _clamped(_: int, summing: Summing, __: Specs) -> None:
    report_clamp(summing.goal.name, summing.goal.dtype, summing.goal.strict)


@derivative(reads_others)
def _derivative(g: Array, call: Call) -> list[Gradient]:
    summing: Summing = call.options
    lengths = iter(g.shape)
    g = g.reshape(
        [1 if axis in summing.axes else next(lengths) for axis in range(g.ndim + len(summing.axes))]
    )
    if len(call.needs) == 1:
        return [g]
    found: list[Gradient] = [None, None]
    for at, own in enumerate(call.inputs):
        if call.needs[at]:
            other = call.operands[1 - at]
            conjugates = summing.conjugates[at], summing.conjugates[at] == summing.conjugates[1 - at]
            adjoint, shape = _plan_adjoint(summing.goal.name, g._spec, other._spec, own.shape, conjugates)
            found[at] = Fresh(apply(SUM_OF_PRODUCTS, adjoint, g, other).reshape(shape))
    return found


@remembered
def _plan_adjoint(
    name: str, g: Spec, other: Spec, own: Shape, conjugates: tuple[bool, ...]
) -> tuple[Summing, Shape]:
    """Return the sum over the axes along which an operand broadcast, and the shape that it leaves."""
    whole, padded = broadcast_together(name, (g.shape, other.shape)), (1,) * (g.ndim - len(own)) + own
    axes = tuple(axis for axis, length in enumerate(whole) if padded[axis] == 1 != length)
    goal = Goal(name, compute_dtype(promote(g.dtype, other.dtype, default_float=g.default_float)))
    shape = tuple(1 if axis in axes else length for axis, length in enumerate(whole))
    return Summing(goal, axes, conjugates), shape[g.ndim - len(own) :]


#: Of one operand, or of two that broadcast together.
SUM_OF_PRODUCTS = Op("contraction", _rule, _prepare, _clamped, derivative=_derivative)
