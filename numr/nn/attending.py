"""Attention as operations: one for the result, and one for the gradients, which makes the weights again."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from numr import ops
from numr.autograd import stop_gradient
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import COMPOSED, Call, Gradient, derivative, reads_operands
from numr.core.numerics import is_exact
from numr.core.op import Op
from numr.core.shapes import broadcast_together, broadcasts_to
from numr.core.spec import Spec

NAME = "scaled_dot_product_attention"


class Attention(NamedTuple):
    scale: float
    is_causal: bool


def result_spec(options: Attention, query: Spec, key: Spec, value: Spec, mask: Spec | None = None) -> Spec:
    shapes = query.shape, key.shape, value.shape
    shown = "the query is {}, the key {} and the value {}".format(*shapes)
    if min(map(len, shapes)) < 2:
        raise ValueError(f"{NAME}: each operand must be (..., length, size), but {shown}")
    if query.shape[-1] != key.shape[-1]:
        raise ValueError(f"{NAME}: the query and the key must agree in their last axis, but {shown}")
    if key.shape[-2] != value.shape[-2]:
        raise ValueError(f"{NAME}: there must be as many keys as values, but {shown}")
    try:
        batch = broadcast_together(NAME, [x[:-2] for x in shapes])
    except ValueError:
        remedy = "If groups of query heads share a key, pass enable_gqa=True"
        raise ValueError(f"{NAME}: the leading axes do not broadcast, as {shown}. {remedy}") from None
    scores = *batch, query.shape[-2], key.shape[-2]
    if mask is not None and not broadcasts_to(mask.shape, scores):
        raise ValueError(f"{NAME}: an attn_mask of shape {mask.shape} does not broadcast to {scores}")
    return query.replace((*scores[:-1], value.shape[-1]))


def weights_of(options: Attention, query: Array, key: Array, mask: Array | None = None) -> Array:
    """Return the softmax of the scores, but zeros for a query that sees no key."""
    scores = query @ key.mT * options.scale
    if mask is not None:
        scores = scores + mask
    if options.is_causal:
        is_seen = ops.tri(query.shape[-2], key.shape[-2], dtype=bool, device=scores.device)
        scores = ops.where(is_seen, scores, -math.inf)
    if scores.size == 0:
        return scores
    greatest = stop_gradient(scores).max(-1, keepdims=True)
    weights = ops.exp(scores - ops.where(greatest == -math.inf, 0, greatest))
    total = weights.sum(-1, keepdims=True)
    return weights / ops.where(total == 0, 1, total)


def _composed(options: Attention, query: Array, key: Array, value: Array, *mask: Array) -> Array:
    return weights_of(options, query, key, *mask) @ value


def _composed_gradients(options: Attention, query: Array, key: Array, value: Array, *rest: Array) -> Any:
    """The fourth is the mask's."""
    *mask, g = rest
    weights, slopes = weights_of(options, query, key, *mask), g @ value.mT
    slopes = weights * (slopes - (weights * slopes).sum(-1, keepdims=True))
    return slopes @ key * options.scale, slopes.mT @ query * options.scale, weights.mT @ g, slopes


def _overriding(method: str) -> Any:
    def prepare(backend: Backend, options: Attention, inputs: Specs, outputs: Specs) -> Launch | None:
        override = getattr(backend, method, None)
        if override is None or is_exact() or any(x.size == 0 for x in inputs):
            return None
        return override(*options, inputs, outputs)

    return prepare


@derivative(reads_operands)
def _derivative(g: Array, call: Call) -> list[Gradient]:
    if any(call.needs[3:]):
        return list(_composed_gradients(call.options, *call.operands, g))
    return [*apply(ATTENTION_GRADIENTS, call.options, *call.operands, g), None][: len(call.needs)]


#: `query, key, value, [mask]`, of one wide float dtype. The mask is additive, and has at least two axes.
ATTENTION = Op(NAME, result_spec, _overriding("attention"), composed=_composed, derivative=_derivative)
ATTENTION_GRADIENTS = Op(
    "attention_gradients",
    lambda _, *inputs: tuple(x.replace(inputs[-1].shape[:-2] + x.shape[-2:]) for x in inputs[:3]),
    _overriding("attention_gradients"),
    composed=lambda *arguments: _composed_gradients(*arguments)[:3],
    derivative=COMPOSED,
)
