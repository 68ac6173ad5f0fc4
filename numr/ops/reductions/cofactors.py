"""The derivative of a product: for each factor, the product of all the others."""

from __future__ import annotations

import math
from functools import cache

from numr import ops
from numr.contract import DType
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.derivative import NO_FLOAT_RESULTS, Call, Derivative, Gradient, derivative, reads_all
from numr.core.op import Op
from numr.core.tracing import tracer_of
from numr.ops.chain import fused
from numr.ops.gradients import conjugated, is_known_for_all
from numr.ops.mapped import elementwise
from numr.ops.reductions.arguments import count_terms
from numr.ops.reductions.derivatives import Terms, worked
from numr.ops.reductions.recurrences import carried_back, delayed
from numr.ops.signatures import predicate
from numr.scalar import Expression, functions, record
from numr.scalar.casts import computable
from numr.scalar.elements import Element, Number, where
from numr.scalar.floats import FORMATS
from numr.scalar.language import Value


def _is_sound(whole: Number) -> Value:
    size = functions.absolute(whole)
    return (size >= FORMATS[size.dtype].least_normal) & (size < math.inf)


_IS_SOUND = elementwise(_is_sound, predicate, "prod", derivative=NO_FLOAT_RESULTS)
_SCALED_RATIO = fused(
    "prod_slope",
    lambda g, whole, x: functions.multiply(g, functions.conj(functions.divide(whole, x))),
    lambda g, whole, x: g * conjugated(whole / x),
)


@cache
def _expression(dtype: DType) -> Expression:
    def cofactor(x: Number, whole: Number, least: Number, rest: Number) -> Element:
        """The whole product is divided, unless it has lost its digits. `rest` is it without `least`."""
        is_sound = _is_sound(whole)
        ratio = functions.divide(computable(where(is_sound, whole, least)), x)
        otherwise = where(functions.equal_or_nan(x, least), rest, functions.multiply(ratio, rest))
        return where(is_sound, ratio, otherwise)

    return record(cofactor, *[dtype] * 4)


@derivative(lambda *_: [0])
def _cofactors_derivative(g: Array, call: Call) -> list[Gradient]:
    """A cofactor is the product before its place times that after it, which holds at zeros too."""
    x = conjugated(call.operands[0])
    axis = x.ndim - 1

    def earlier(x: Array) -> Array:
        return delayed(ops.cumprod(x, axis), axis, 1)

    def through(g: Array, x: Array, products: Array) -> Array:
        following = ops.flip(delayed(ops.flip(g, axis), axis, 0), axis)
        return carried_back(following, x, axis) * products

    mirrored = ops.flip(x, axis)
    before, after = earlier(x), earlier(mirrored)
    forwards = through(g * ops.flip(after, axis), x, before)
    return [forwards + ops.flip(through(ops.flip(g * before, axis), mirrored, after), axis), None, None, None]


#: Along the last axis of the first operand. The others follow from that one, which takes all the gradient.
_COFACTORS = Op(
    "prod",
    lambda _, x, *__: x.replace(),
    lambda backend, _, inputs, outputs: backend.map(_expression(inputs[0].dtype), inputs, outputs),
    derivative=_cofactors_derivative,
)


def _cofactors(x: Array, whole: Array, axes: tuple[int, ...]) -> Array:
    last, length = tuple(range(x.ndim - len(axes), x.ndim)), count_terms(axes, x.shape)
    moved = ops.moveaxis(x, axes, last)
    lines = moved.reshape((*moved.shape[: x.ndim - len(axes)], length))
    place = ops.argmin(ops.abs(lines), -1, keepdims=True)
    rest = ops.prod(lines, -1, keepdims=True, where=ops.arange(length, device=x.device) != place)
    found = apply(
        _COFACTORS, None, lines, whole.reshape(rest.shape), ops.take_along_axis(lines, place, -1), rest
    )
    return ops.moveaxis(found.reshape(moved.shape), last, axes)


def _times_cofactors(g: Array, x: Array, whole: Array, axes: tuple[int, ...]) -> Array:
    """Unless a further derivative is to come, dividing is usually all that it takes."""
    if not tracer_of((x, whole)) and is_known_for_all(apply(_IS_SOUND, None, whole)):
        return apply(_SCALED_RATIO, None, g, whole, x)
    return g * conjugated(_cofactors(x, whole, axes))


@cache
def of_product(skips_nan: bool) -> Derivative:
    def rule(g: Array, call: Call) -> list[Gradient]:
        *_, masked, has_initial = call.options
        terms = Terms(call, skips_nan)
        x, lifted = terms.only(worked(call.operands[0], g.dtype), 1), terms.lifted(g)
        is_at_hand = x.dtype is g.dtype and not has_initial
        whole = terms.lifted(call.result) if is_at_hand else ops.prod(x, terms.axes, keepdims=True)
        found: list[Gradient] = [None] * (1 + masked)
        if call.needs[0] and x.size:
            scaled = lifted * conjugated(call.operands[-1]) if has_initial else lifted
            found[0] = terms.only(_times_cofactors(scaled, x, whole, terms.axes))
        if has_initial:
            found.append(lifted * conjugated(whole) if call.needs[-1] else None)
        return found

    return Derivative(rule, reads_all)
