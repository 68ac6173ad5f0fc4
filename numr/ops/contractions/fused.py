"""Sums of products that use each element about once, for which one reduction is faster than GEMM."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

from numr.contract import DType, compute_dtype, is_integer
from numr.core.backend import Backend, Launch, Specs
from numr.core.op import Op
from numr.core.shapes import broadcast_together
from numr.core.spec import Spec
from numr.ops.contractions.precision import Goal
from numr.ops.outputs import warn_of_clamping
from numr.ops.reductions.arguments import casts
from numr.ops.reductions.reducing import Request
from numr.ops.reductions.totals import choose_sum
from numr.scalar import Expression, functions, record
from numr.scalar.casts import cast
from numr.scalar.contractions import terms_of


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
    dtypes = a.dtype, inputs[1].dtype, goal.dtype
    if not axes and not is_integer(goal.dtype):  # only a reduction can report a clamp
        return backend.map(_products(*dtypes, conjugates, True), inputs, outputs)
    total = terms_of(compute_dtype(goal.dtype), *dtypes).monoid
    return backend.reduce(total, _products(*dtypes, conjugates, False), axes, inputs, outputs)


@cache
def _products(a: DType, b: DType, result: DType, conjugates: tuple[bool, ...], is_result: bool) -> Expression:
    def product(*elements: Any) -> Any:
        factors = (functions.conj(x) if flag else x for x, flag in zip(elements, conjugates, strict=True))
        term = terms_of(compute_dtype(result), a, b, result).elements(*factors)
        return cast(term, result) if is_result else term

    return record(product, a, b)


def _clamped(_: int, summing: Summing, __: Specs) -> None:
    name, dtype, strict = summing.goal[:3]
    if strict:
        raise OverflowError(f"{name}: an intermediate result does not fit {dtype}; convert to a float first")
    warn_of_clamping(name, dtype)


#: Of one operand, or of two that broadcast together.
SUM_OF_PRODUCTS = Op("contraction", _rule, _prepare, _clamped)
