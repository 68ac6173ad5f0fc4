"""Sums of products that use each element about once, for which one reduction is faster than GEMM."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache

from numr.contract import DType, compute_dtype, is_integer
from numr.core.backend import Backend, Launch, Specs
from numr.core.op import Op
from numr.core.shapes import broadcast_together
from numr.core.spec import Spec
from numr.ops.contractions.precision import Goal
from numr.ops.products import report_clamp
from numr.ops.reductions.arguments import casts
from numr.ops.reductions.reducing import Request
from numr.ops.reductions.totals import choose_sum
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


#: Of one operand, or of two that broadcast together.
SUM_OF_PRODUCTS = Op("contraction", _rule, _prepare, _clamped)
