"""Sums of products that use each element about once, for which one reduction is faster than GEMM."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cache, reduce
from typing import Any, NamedTuple

from numr.contract import DType, bool_, int64, integer_dtype, is_integer, promote
from numr.core.backend import Backend, Launch, Specs
from numr.core.op import Op
from numr.core.shapes import broadcast_together
from numr.core.spec import Spec
from numr.ops.contractions.precision import Goal
from numr.ops.outputs import warn_of_clamping
from numr.ops.reductions.arguments import casts
from numr.ops.reductions.totals import sum_monoid
from numr.scalar import Expression, functions, monoids, record
from numr.scalar.casts import cast
from numr.scalar.dots import exact_dot
from numr.scalar.elements import Element
from numr.scalar.folds import Monoid


class Summing(NamedTuple):
    """The options of `SUM_OF_PRODUCTS`."""

    goal: Goal
    axes: tuple[int, ...]
    #: For each operand, whether it is conjugated.
    conjugates: tuple[bool, ...]


def _rule(summing: Summing, *inputs: Spec) -> Spec:
    shape = broadcast_together(summing.goal.name, [x.shape for x in inputs])
    kept = tuple(length for axis, length in enumerate(shape) if axis not in summing.axes)
    return inputs[0].replace(kept, summing.goal.dtype)


def _prepare(backend: Backend, summing: Summing, inputs: Specs, outputs: Specs) -> Launch:
    (goal, axes, conjugates), dtypes = summing, tuple(x.dtype for x in inputs)
    if not is_integer(goal.dtype):
        term = goal.working_dtype(inputs)
        if not axes:
            return backend.map(_products(dtypes, conjugates, term, goal.dtype), inputs, outputs)
        total = monoids.logical(term, "any") if term is bool_ else _float_sum(term, goal.dtype)
    elif holding := _holding_products(dtypes):
        term, shape = holding, broadcast_together(goal.name, [x.shape for x in inputs])
        total = sum_monoid(term, goal.dtype, math.prod(shape[axis] for axis in axes))
    else:
        return backend.reduce(exact_dot(*dtypes, goal.dtype), casts(dtypes, dtypes), axes, inputs, outputs)
    return backend.reduce(total, _products(dtypes, conjugates, term, term), axes, inputs, outputs)


@cache
def _float_sum(term: DType, result: DType) -> Monoid:
    """Add in the precision of the terms, even if that of the result is less."""
    total = monoids.float_sum(term, term)
    return replace(total, finish=record(lambda state, _: monoids.unclamped(cast(state, result)), term, int64))


def _holding_products(dtypes: tuple[DType, ...]) -> DType | None:
    """Return the integer dtype that holds every product of these, if there is one."""
    common = promote(*dtypes)
    if len(dtypes) == 1 or bool_ in dtypes:
        return common
    return integer_dtype(2 * common.bits, signed=common.kind == "i") if common.bits < 64 else None


@cache
def _products(
    dtypes: tuple[DType, ...], conjugates: tuple[bool, ...], term: DType, result: DType
) -> Expression:
    def product(*elements: Element) -> Element:
        factors: list[Any] = [cast(x, term) for x in elements]
        factors = [functions.conj(x) if flag else x for x, flag in zip(factors, conjugates, strict=True)]
        return cast(reduce(functions.multiply, factors), result)

    return record(product, *dtypes)


def _clamped(_: int, summing: Summing, __: Specs) -> None:
    name, dtype, strict = summing.goal
    if strict:
        raise OverflowError(f"{name}: an intermediate result does not fit {dtype}; convert to floats first")
    warn_of_clamping(name, dtype)


#: Of one operand, or of two that broadcast together.
SUM_OF_PRODUCTS = Op("contraction", _rule, _prepare, _clamped)
