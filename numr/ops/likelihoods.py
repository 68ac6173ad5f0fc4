"""The operations that turn scores along an axis into probabilities, and their gradients.

Their floats have one dtype, float32 or float64. The greatest score is taken out first, so nothing overflows.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from numr import ops
from numr.contract import int32, int64
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import COMPOSED, FLAT, RESULT, Call, Gradient, derivative, reads_result
from numr.core.op import Op
from numr.core.spec import Spec
from numr.ops.chain import times
from numr.ops.gradients import slopes
from numr.ops.indexing.operations import selection_along
from numr.ops.labels import Labelling, as_positions, look_up, refuse_label
from numr.ops.mapping import binary, elementwise
from numr.ops.signatures import Signature, floating
from numr.scalar.language import Value, select
from numr.scalar.scores import decay


class Scoring(NamedTuple):
    """The options of a softmax."""

    axis: int
    is_logarithmic: bool


class Judging(NamedTuple):
    """The options of a cross-entropy. The classes lie along axis 1."""

    ignore_index: int
    reduction: str


def _overridden_by(name: str) -> Callable[[Backend, Any, Specs, Specs], Launch | None]:
    def prepare(backend: Backend, options: Any, inputs: Specs, outputs: Specs) -> Launch | None:
        override = getattr(backend, name, None)
        return override(*options, inputs, outputs) if override and inputs[0].size else None

    return prepare


#: `exp(x - peak)`, which is 0 where it would be subnormal.
_TERM = elementwise(
    lambda x, peak: decay(peak - x),
    floating,
    "softmax",
    derivative=slopes(lambda g, y: times(g, y), lambda g, y: times(g, -y)),
)
#: The terms but for those at the peak, so that the others count even if they are lost beside a 1.
_LESSER_TERM = elementwise(
    lambda x, peak: select(x - peak == 0.0, 0.0, decay(peak - x)), floating, "softmax", derivative=FLAT
)


def _partition(x: Array, axis: int) -> tuple[Array, Array]:
    """Return the greatest score, and the logarithm of the sum of `exp(x - peak)`. Both keep the axis."""
    peak = ops.max(x, axis, keepdims=True, initial=None if x.size else -math.inf)
    ties = ops.sum(x == peak, axis, x.dtype, keepdims=True)
    return peak, ops.log1p(ops.sum(binary(_LESSER_TERM, x, peak), axis, keepdims=True) + (ties - 1))


def _softmax(options: Scoring, x: Array) -> Array:
    if not x.size:
        return x.copy()
    if options.is_logarithmic:
        peak, logarithm = _partition(x, options.axis)
        return (x - peak) - logarithm
    terms = binary(_TERM, x, ops.max(x, options.axis, keepdims=True))
    return terms / ops.sum(terms, options.axis, keepdims=True)


def _softmax_gradient(options: Scoring, y: Array, g: Array) -> Array:
    if options.is_logarithmic:
        return g - binary(_TERM, y, 0.0) * ops.sum(g, options.axis, keepdims=True)
    return y * (g - ops.sum(g * y, options.axis, keepdims=True))


#: `y, g -> the gradient of x`
SOFTMAX_GRADIENT = Op(
    "softmax_gradient",
    lambda _, y, g: y.replace(y.shape),
    _overridden_by("softmax_gradient"),
    composed=_softmax_gradient,
    derivative=COMPOSED,
)


@derivative(reads_result)
def _of_softmax(g: Array, call: Call) -> list[Gradient]:
    return [apply(SOFTMAX_GRADIENT, call.options, call.result, g)]


SOFTMAX = Op(
    "softmax",
    lambda _, x: x.replace(x.shape),
    _overridden_by("softmax"),
    composed=_softmax,
    derivative=_of_softmax,
)


def _cross_entropy_rule(options: Judging, x: Spec, labels: Spec) -> Specs:
    kept = x.replace((x.shape[0], 1, *x.shape[2:]))
    return x.replace(labels.shape if options.reduction == "none" else ()), kept, kept, x.replace(())


def _labelling(options: Judging) -> Labelling:
    return Labelling("cross_entropy", "label", "classes", options.ignore_index)


def _cross_entropy(options: Judging, x: Array, labels: Array) -> tuple[Array, ...]:
    (peak, logarithm), counts = _partition(x, 1), labels != options.ignore_index
    positions = as_positions(labels, options.ignore_index)[:, None]
    chosen = look_up(_labelling(options), selection_along(x.ndim, 1), x, positions)
    losses = ops.where(counts, (logarithm - (chosen - peak))[:, 0], 0.0)
    count = ops.sum(counts, dtype=x.dtype)
    total = losses if options.reduction == "none" else ops.sum(losses)
    return total / count if options.reduction == "mean" else total, peak, logarithm, count


def _excess(
    x: Value, peak: Value, logarithm: Value, by_all: Value, by_label: Value, label: Value, own: Value
) -> Value:
    """Return the probability times `by_all`, less `by_label` at the label. An ignored row may hold NaN."""
    share = select(by_all == 0.0, 0.0, by_all * decay(logarithm + (peak - x)))
    return select(label == own, share - by_label, share)


@derivative(lambda *_: range(7))
def _of_excess(g: Array, call: Call) -> list[Gradient]:
    x, peak, logarithm, by_all, _, label, own = call.operands
    shares = times(g, binary(_TERM, x - peak, logarithm))
    growth = times(shares, by_all)
    return [growth, -growth, -growth, shares, ops.where(label == own, -g, 0), None, None]


_EXCESS = elementwise(
    _excess,
    lambda _, dtype, *others: Signature((*(dtype,) * 5, others[-1], others[-1]), dtype),
    "cross_entropy_gradient",
    derivative=_of_excess,
)


@derivative(lambda *_: (RESULT, 0, 1))
def _of_cross_entropy(gradients: tuple[Array | None, ...], call: Call) -> list[Gradient]:
    """The peak is taken as a constant, since what uses it depends only on its sum with the logarithm."""
    (g, _, by_logarithm, _), (x, labels), (_, peak, logarithm, count) = gradients, call.operands, call.result
    labels = labels[:, None]
    if g is None:
        g = ops.zeros((), x.dtype, device=x.device)
    elif call.options.reduction != "sum":
        g = g / count if call.options.reduction == "mean" else g[:, None]
    by_label = ops.where(labels == call.options.ignore_index, 0, g)
    by_all = by_label if by_logarithm is None else by_label + by_logarithm
    index = int32 if x.shape[1] < 2**31 else int64
    classes = ops.arange(x.shape[1], dtype=index, device=x.device).reshape(-1, *[1] * (x.ndim - 2))
    return [apply(_EXCESS, None, x, peak, logarithm, by_all, by_label, labels.astype(index), classes), None]


#: `x, int64 labels -> loss, peak, logarithm, the count of labels not ignored`. See `_partition`.
CROSS_ENTROPY = Op(
    "cross_entropy",
    _cross_entropy_rule,
    _overridden_by("cross_entropy"),
    lambda status, options, inputs: refuse_label(_labelling(options), status, inputs[0].shape[1]),
    composed=_cross_entropy,
    derivative=_of_cross_entropy,
)
