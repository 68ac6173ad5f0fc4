"""The operations that turn scores along an axis into probabilities, and their gradients.

Their floats have one dtype, float32 or float64. The greatest score is taken out first, so nothing overflows.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from numr import ops
from numr.contract import DType, int64
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import COMPOSED, FLAT, RESULT, Call, Gradient, derivative, reads_result
from numr.core.op import Op
from numr.core.spec import Spec
from numr.ops.chain import chain_multiply, fused, times
from numr.ops.gradients import slopes
from numr.ops.indexing.operations import selection_along
from numr.ops.labels import Labelling, as_positions, look_up, refuse_label
from numr.ops.mapping import binary, elementwise
from numr.ops.reductions.reducing import reduce_by, reduction
from numr.ops.signatures import floating
from numr.scalar.activations import decay
from numr.scalar.language import Value, Values, constant, convert, select
from numr.scalar.logarithm import log1p
from numr.scalar.monoids import Monoid, define, unclamped


class Scoring(NamedTuple):
    """The options of a softmax."""

    axis: int
    is_logarithmic: bool


class Judging(NamedTuple):
    """The options of a cross-entropy. The classes lie along axis 1."""

    ignore_index: int
    reduction: str
    smoothing: float = 0.0


def _overridden_by(name: str) -> Callable[[Backend, Any, Specs, Specs], Launch | None]:
    def prepare(backend: Backend, options: Any, inputs: Specs, outputs: Specs) -> Launch | None:
        override = getattr(backend, name, None)
        return override(options, inputs, outputs) if override and inputs[0].size else None

    return prepare


#: `exp(x - peak)`, which is 0 where it would be subnormal.
_TERM = elementwise(
    lambda x, peak: decay(peak - x),
    floating,
    "softmax",
    derivative=slopes(lambda g, y: times(g, y), lambda g, y: times(g, -y)),
)


@cache
def _logarithm_of_terms(dtype: DType) -> Monoid:
    """The terms at the peak are counted apart, so that the others count even if they are lost beside a 1."""

    def lift(x: Value, peak: Value, _: Value) -> Values:
        is_peak = peak - x == 0.0
        return convert(is_peak, dtype), select(is_peak, 0.0, decay(peak - x))

    return define(
        (dtype, dtype),
        lambda: (constant(dtype, 0.0), constant(dtype, 0.0)),
        lift,
        lambda a, b, c, d: (a + c, b + d),
        lambda ties, lesser, _: unclamped(log1p(lesser + (ties - 1.0))),
    )


#: Only the composed forms of operations with rules of their own use it.
_LOGARITHM = reduction("softmax", lambda request: _logarithm_of_terms(request.source), derivative=FLAT)


def _partition(x: Array, axis: int) -> tuple[Array, Array]:
    """Return the greatest score, and the logarithm of the sum of `exp(x - peak)`. Both keep the axis."""
    peak = ops.max(x, axis, keepdims=True)
    return peak, reduce_by(_LOGARITHM, x, axis, None, True, others=(peak,))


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
    gap = peak - chosen
    if smoothing := options.smoothing:
        spread = ops.sum(peak - x, 1, keepdims=True) * (smoothing / x.shape[1])
        gap = spread if smoothing == 1 else gap * (1 - smoothing) + spread
    losses = ops.where(counts, (logarithm + gap)[:, 0], 0.0)
    count = ops.sum(counts, dtype=x.dtype)
    total = losses if options.reduction == "none" else ops.sum(losses)
    return total / count if options.reduction == "mean" else total, peak, logarithm, count


def _probabilities(x: Array, peak: Array, logarithm: Array) -> Array:
    return binary(_TERM, x - peak, logarithm)


#: `x, peak, logarithm, scale, the share that the target has`. An ignored line, of scale 0, may hold NaN.
_EXCESS = fused(
    "cross_entropy_gradient",
    lambda x, peak, logarithm, scale, due: chain_multiply(scale, decay(logarithm + (peak - x)) - due),
    lambda x, peak, logarithm, scale, due: times(scale, _probabilities(x, peak, logarithm) - due),
)


def _cross_entropy_gradient(options: Judging, x: Array, labels: Array, *others: Array) -> Array:
    (peak, logarithm, count, g), labels = others, labels[:, None]
    g = g[:, None] if options.reduction == "none" else g / count if options.reduction == "mean" else g
    classes = ops.arange(x.shape[1], dtype=int64, device=x.device).reshape(x.shape[1], *[1] * (x.ndim - 2))
    spread = options.smoothing / x.shape[1]
    shares = ops.asarray([1 - options.smoothing + spread, spread], x.dtype, device=x.device)
    due = ops.where(labels == classes, shares[0], shares[1])
    return apply(_EXCESS, None, x, peak, logarithm, ops.where(labels == options.ignore_index, 0, g), due)


#: `x, labels, peak, logarithm, count, g -> the gradient of x`
CROSS_ENTROPY_GRADIENT = Op(
    "cross_entropy_gradient",
    lambda _, x, *others: x.replace(x.shape),
    _overridden_by("cross_entropy_gradient"),
    composed=_cross_entropy_gradient,
    derivative=COMPOSED,
)


@derivative(lambda *_: (RESULT, 0, 1))
def _of_cross_entropy(gradients: tuple[Array | None, ...], call: Call) -> list[Gradient]:
    """The peak is taken as a constant, since what uses it depends only on its sum with the logarithm."""
    (g, _, by_logarithm, _), (x, labels), (_, peak, logarithm, count) = gradients, call.operands, call.result
    found = None
    if g is not None:
        found = apply(CROSS_ENTROPY_GRADIENT, call.options, x, labels, peak, logarithm, count, g)
    if by_logarithm is not None:
        more = times(by_logarithm, _probabilities(x, peak, logarithm))
        found = more if found is None else found + more
    return [found, None]


#: `x, int64 labels -> loss, peak, logarithm, the count of labels not ignored`. See `_partition`.
CROSS_ENTROPY = Op(
    "cross_entropy",
    _cross_entropy_rule,
    _overridden_by("cross_entropy"),
    lambda status, options, inputs: refuse_label(_labelling(options), status, inputs[0].shape[1]),
    composed=_cross_entropy,
    derivative=_of_cross_entropy,
)

OPERATIONS = SOFTMAX, SOFTMAX_GRADIENT, CROSS_ENTROPY, CROSS_ENTROPY_GRADIENT
