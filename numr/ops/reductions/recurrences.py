"""The linear recurrence that carries a gradient back along a scan, and the derivatives of running totals."""

from __future__ import annotations

from functools import cache

from numr import ops
from numr.contract import DType, bool_
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.derivative import Call, Derivative, Gradient, derivative, reads_all
from numr.ops.gradients import conjugated
from numr.ops.reductions.derivatives import worked
from numr.ops.reductions.scanning import scanning
from numr.ops.views import along
from numr.scalar import functions, record
from numr.scalar.casts import truth
from numr.scalar.elements import Element, Number, where
from numr.scalar.folds import Scan
from numr.scalar.language import Value
from numr.scalar.monoids import Function, filled, unclamped


def in_order(step: Function, work: DType, *elements: DType) -> Scan:
    """Return the scan whose results are `step(the last result, *elements, is_first)`."""
    zero = record(lambda: filled(work, 0))
    return Scan(
        identity=zero,
        step=record(step, work, *elements, bool_),
        settle=record(lambda carry: carry, work),
        finish=record(unclamped, work),
        of_none=zero,
        leap=None,
        tree=None,
    )


@cache
def _linear(work: DType) -> Scan:
    def step(last: Number, term: Number, factor: Number, is_first: Value) -> Element:
        return where(is_first | ~truth(factor), term, functions.fma(factor, last, term))

    return in_order(step, work, work, work)


def delayed(x: Array, axis: int, first: float) -> Array:
    """Return the elements one place later along the axis, after a number."""
    start = ops.full(along(x, axis, slice(1)).shape, first, x.dtype, device=x.device)
    return ops.concatenate([start, along(x, axis, slice(-1))], axis)


@derivative(lambda _, needs: [1, -1] if needs[1] else [1])
def _recurrence_derivative(g: Array, call: Call) -> list[Gradient]:
    axis = call.options[0]
    carried = carried_back(g, conjugated(call.operands[1]), axis)
    return [carried, carried * conjugated(delayed(call.result, axis, 0)) if call.needs[1] else None]


#: `terms, factors`, which are alike: `y[k] = terms[k] + factors[k] * y[k - 1]`. Nothing crosses a zero.
_RECURRENCE = scanning(
    "recurrence", lambda source, *_: _linear(source.dtype), derivative=_recurrence_derivative
)


def carried_back(g: Array, factors: Array, axis: int) -> Array:
    """Return `t[k] = g[k] + factors[k + 1] * t[k + 1]`. The two have one shape and dtype."""
    return carried_between(g, along(factors, axis, slice(1, None)), axis)


def carried_between(g: Array, links: Array, axis: int) -> Array:
    """Return `t[k] = g[k] + links[k] * t[k + 1]`. There is a link between each two neighbours."""
    end = ops.zeros(along(g, axis, slice(1)).shape, links.dtype, device=links.device)
    backwards = ops.flip(g, axis), ops.concatenate([end, ops.flip(links, axis)], axis)
    return ops.flip(apply(_RECURRENCE, (axis, None, False), *backwards), axis)


def _of_elements(x: Array, call: Call) -> Array:
    """Return a scan's result or its gradient, without the leading one of no elements."""
    axis, _, leads = call.options
    return worked(along(x, axis % x.ndim, slice(1, None)) if leads else x, x.dtype)


@cache
def of_running_sum(skips_nan: bool) -> Derivative:
    def rule(g: Array, call: Call) -> list[Gradient]:
        axis = call.options[0]
        later = ops.flip(ops.cumsum(ops.flip(_of_elements(g, call), axis), axis), axis)
        return [ops.where(ops.isnan(call.operands[0]), 0, later) if skips_nan else later]

    return Derivative(rule, lambda *_: [0] * skips_nan)


@cache
def of_running_product(skips_nan: bool) -> Derivative:
    """Nothing is divided, so zeros need no care."""

    def rule(g: Array, call: Call) -> list[Gradient]:
        axis, (x,) = call.options[0] % g.ndim, call.operands
        factors, gaps = worked(x, g.dtype), ops.isnan(x) if skips_nan else None
        factors = factors if gaps is None else ops.where(gaps, 1, factors)
        is_narrow = factors.dtype is not g.dtype
        products = ops.cumprod(factors, axis) if is_narrow else _of_elements(call.result, call)
        carried = carried_back(_of_elements(g, call), conjugated(factors), axis)
        found = carried * conjugated(delayed(products, axis, 1))
        return [found if gaps is None else ops.where(gaps, 0, found)]

    return Derivative(rule, reads_all)
