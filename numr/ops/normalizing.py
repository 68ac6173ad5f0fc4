"""The operations under the norms of neural networks, and their gradients.

All their operands have one dtype, float32 or float64. Each sees its input as an array of shape
(samples, groups, channels of a group, positions), with a weight and a bias for each channel.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from numr import ops
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import COMPOSED, RESULT, Call, Gradient, derivative
from numr.core.op import Op
from numr.core.shapes import Shape
from numr.core.spec import Spec
from numr.ops.chain import fused
from numr.ops.gradients import slopes
from numr.ops.indexing.operations import MAP
from numr.ops.mapping import Elementwise, elementwise, ternary, variadic
from numr.ops.signatures import floating
from numr.scalar import Expression
from numr.scalar.language import Value, fma, sqrt


class Norm(NamedTuple):
    """The options of a norm whose statistics are each sample's own."""

    eps: float
    #: The groups of channels along axis 1. With None there is one group, of the weight's trailing axes.
    groups: int | None = None
    #: Otherwise the mean is taken as zero, and there is no bias.
    is_centred: bool = True


class BatchNorm(NamedTuple):
    """The options of a norm whose statistics are each channel's. The channels lie along axis 1."""

    eps: float
    #: What a plan would have done to each element of the result, in its dtype. It has no derivative.
    epilogue: Expression | None = None


_OF_A_GROUP, _OF_A_CHANNEL = (2, 3), (0, 3)


def grouped_shape(options: Norm | BatchNorm, x: Spec, weight: Spec) -> Shape:
    """Return (samples, groups, channels of a group, positions)."""
    groups = x.shape[1] if isinstance(options, BatchNorm) else options.groups
    if groups is None:
        return math.prod(x.shape[: x.ndim - weight.ndim]), 1, weight.size, 1
    return x.shape[0], groups, x.shape[1] // max(groups, 1), math.prod(x.shape[2:])


def _grouped(options: Norm | BatchNorm, whole: tuple[Array, ...], *of_channels: Array) -> list[Array]:
    shape = grouped_shape(options, whole[0]._spec, of_channels[0]._spec)
    return [*(x.reshape(shape) for x in whole), *(x.reshape(*shape[1:3], 1) for x in of_channels)]


def _overridden_by(name: str) -> Callable[[Backend, Any, Specs, Specs], Launch | None]:
    """Return the `prepare` that asks a backend for `name(options, grouped shape, inputs, outputs)`."""

    def prepare(backend: Backend, options: Any, inputs: Specs, outputs: Specs) -> Launch | None:
        override = getattr(backend, name, None)
        if override is None or not inputs[0].size:
            return None
        return override(options, grouped_shape(options, *inputs[:2]), inputs, outputs)

    return prepare


def _mean(x: Array, axes: tuple[int, ...]) -> Array:
    """A mean of nothing reaches no result, so it must not warn."""
    return ops.mean(x, axes, keepdims=True) if x.size else ops.sum(x, axes, keepdims=True)


def _variance(x: Array, axes: tuple[int, ...]) -> Array:
    return ops.var(x, axes, keepdims=True) if x.size else ops.sum(x, axes, keepdims=True)


def _over_deviation(x: Value, variance: Value, eps: Value) -> Value:
    return x / sqrt(variance + eps)


_OVER_DEVIATION: Elementwise = elementwise(
    _over_deviation,
    floating,
    "normalize",
    derivative=slopes(
        lambda g, b, c: ternary(_OVER_DEVIATION, g, b, c), lambda g, b, c, y: -0.5 * g * y / (b + c), None
    ),
)
#: `(x - mean) * scale + bias`. Folding the mean into the bias would lose the digits below a large one.
_RESCALE = elementwise(
    lambda x, mean, scale, bias: fma(x - mean, scale, bias),
    floating,
    "normalize",
    derivative=slopes(lambda g, c: g * c, lambda g, c: -g * c, lambda g, a, b: g * (a - b), lambda g: g),
)


def _rescaled(*operands: Any) -> Array:
    return variadic(_RESCALE, operands)


_STANDARD_AFFINE = fused(
    "normalize", lambda x, mean, factor, weight, bias: (x - mean) * factor * weight + bias
)


def _statistics(options: Norm, x: Array) -> tuple[Array | float, Array]:
    """Return each group's mean, and the factor that takes what is left to a mean square of 1."""
    mean = _mean(x, _OF_A_GROUP) if options.is_centred else 0.0
    variance = _variance(x, _OF_A_GROUP) if options.is_centred else _mean(x * x, _OF_A_GROUP)
    return mean, ternary(_OVER_DEVIATION, 1.0, variance, options.eps)


def _normalize(options: Norm, x: Array, *affine: Array) -> Array:
    grouped, weight, *bias = _grouped(options, (x,), *affine)
    operands = grouped, *_statistics(options, grouped), weight, bias[0] if bias else 0.0
    return variadic(_STANDARD_AFFINE, operands).reshape(x.shape)


def _normalize_gradient(options: Norm, x: Array, weight: Array, g: Array) -> tuple[Array, ...]:
    grouped, g, scales = _grouped(options, (x, g), weight)
    (mean, factor), scaled = _statistics(options, grouped), g * scales
    standard = _rescaled(grouped, mean, factor, 0.0)
    shift = _mean(scaled, _OF_A_GROUP) if options.is_centred else 0.0
    along = _mean(scaled * standard, _OF_A_GROUP)
    for_x = _rescaled(scaled, shift, factor, standard * (-factor * along))
    sums = (ops.sum(each, _OF_A_CHANNEL).reshape(weight.shape) for each in (g * standard, g))
    return for_x.reshape(x.shape), *sums


def _like_each(*specs: Spec) -> Specs:
    return tuple(x.replace(x.shape) for x in specs)


#: `x, weight, g -> the gradients of x, the weight and the bias`. The statistics are found again.
NORMALIZE_GRADIENT = Op(
    "normalize_gradient",
    lambda _, x, weight, g: _like_each(x, weight, weight),
    _overridden_by("normalize_gradient"),
    composed=_normalize_gradient,
    derivative=COMPOSED,
)


@derivative(lambda *_: (0, 1))
def _of_normalize(g: Array, call: Call) -> list[Gradient]:
    return list(apply(NORMALIZE_GRADIENT, call.options, *call.operands[:2], g)[: len(call.needs)])


#: `x, weight[, bias] -> y`
NORMALIZE = Op(
    "normalize",
    lambda _, x, *affine: x.replace(x.shape),
    _overridden_by("normalize"),
    composed=_normalize,
    derivative=_of_normalize,
)


def _batch_norm_inference(options: BatchNorm, x: Array, *of_channels: Array) -> Array:
    weight, bias, mean, variance = (each.reshape(len(each), *[1] * (x.ndim - 2)) for each in of_channels)
    y = _rescaled(x, mean, ternary(_OVER_DEVIATION, weight, variance, options.eps), bias)
    return apply(MAP, options.epilogue, y) if options.epilogue else y


def _batch_norm_training(options: BatchNorm, x: Array, weight: Array, bias: Array) -> tuple[Array, ...]:
    axes = (0, *range(2, x.ndim))
    mean, variance = (find(x, axes).reshape(weight.shape) for find in (_mean, _variance))
    return _batch_norm_inference(options, x, weight, bias, mean, variance), mean, variance


def _batch_norm_gradient(
    options: BatchNorm, x: Array, weight: Array, mean: Array, variance: Array, g: Array
) -> tuple[Array, ...]:
    grouped, g, scale, mean, variance = _grouped(options, (x, g), weight, mean, variance)
    factor = ternary(_OVER_DEVIATION, 1.0, variance, options.eps)
    standard, count = _rescaled(grouped, mean, factor, 0.0), max(grouped.shape[0] * grouped.shape[3], 1)
    for_weight, for_bias = (ops.sum(each, _OF_A_CHANNEL, keepdims=True) for each in (g * standard, g))
    scale = scale * factor
    for_x = _rescaled(g, for_bias / count, scale, standard * (scale * for_weight / -count))
    return for_x.reshape(x.shape), for_weight.reshape(weight.shape), for_bias.reshape(weight.shape)


#: `x, weight, mean, variance, g -> the gradients of x, the weight and the bias`, as StableHLO's.
BATCH_NORM_GRADIENT = Op(
    "batch_norm_gradient",
    lambda _, x, weight, *others: _like_each(x, weight, weight),
    _overridden_by("batch_norm_gradient"),
    composed=_batch_norm_gradient,
    derivative=COMPOSED,
)


@derivative(lambda *_: (RESULT, 0, 1))
def _of_batch_norm(gradients: tuple[Array | None, ...], call: Call) -> list[Gradient]:
    """The statistics have gradients of their own only in a second derivative."""
    assert call.options.epilogue is None
    (g, by_mean, by_variance), (x, weight, _), (_, mean, variance) = gradients, call.operands, call.result
    found: list[Any] = [None] * 3
    if g is not None:
        found[:] = apply(BATCH_NORM_GRADIENT, call.options, x, weight, mean, variance, g)
    beside, count = (len(mean), *[1] * (x.ndim - 2)), x.size // max(len(mean), 1)
    terms = [] if by_mean is None else [by_mean.reshape(beside) / count]
    if by_variance is not None:
        terms.append(by_variance.reshape(beside) * (2 / max(count, 1)) * (x - mean.reshape(beside)))
    for term in terms:
        found[0] = term if found[0] is None else found[0] + term
    return found


#: `x, weight, bias -> y, mean, variance`. The variance is the biased one, as StableHLO's.
BATCH_NORM_TRAINING = Op(
    "batch_norm_training",
    lambda _, x, weight, bias: _like_each(x, weight, weight),
    _overridden_by("batch_norm_training"),
    composed=_batch_norm_training,
    derivative=_of_batch_norm,
)


def _frozen_gradient(
    options: BatchNorm, x: Array, weight: Array, mean: Array, variance: Array, g: Array
) -> tuple[Array, ...]:
    grouped, g, scale, mean, variance = _grouped(options, (x, g), weight, mean, variance)
    factor = ternary(_OVER_DEVIATION, 1.0, variance, options.eps)
    for_weight = ops.sum(g * (grouped - mean), _OF_A_CHANNEL, keepdims=True) * factor
    sums = (each.reshape(weight.shape) for each in (for_weight, ops.sum(g, _OF_A_CHANNEL)))
    return (g * (scale * factor)).reshape(x.shape), *sums


#: As `BATCH_NORM_GRADIENT`, where the statistics are not those of `x`.
FROZEN_NORM_GRADIENT = Op(
    "frozen_norm_gradient",
    BATCH_NORM_GRADIENT.rule,
    _overridden_by("frozen_norm_gradient"),
    composed=_frozen_gradient,
    derivative=COMPOSED,
)


@derivative(lambda *_: (0, 1, 3, 4))
def _of_inference(g: Array, call: Call) -> list[Gradient]:
    x, weight, _, mean, variance = call.operands
    for_x, for_weight, for_bias = apply(FROZEN_NORM_GRADIENT, call.options, x, weight, mean, variance, g)
    if not any(call.needs[3:]):
        return [for_x, for_weight, for_bias, None, None]
    padded = variance + call.options.eps
    return [
        for_x,
        for_weight,
        for_bias,
        -weight * for_bias / ops.sqrt(padded),
        -0.5 * weight * for_weight / padded,
    ]


#: `x, weight, bias, mean, variance -> y`. Its composed form is two maps, one of them small.
BATCH_NORM_INFERENCE = Op(
    "batch_norm_inference",
    lambda _, x, *of_channels: x.replace(x.shape),
    _overridden_by("batch_norm_inference"),
    composed=_batch_norm_inference,
    derivative=_of_inference,
)

OPERATIONS = (
    NORMALIZE,
    NORMALIZE_GRADIENT,
    BATCH_NORM_TRAINING,
    BATCH_NORM_GRADIENT,
    BATCH_NORM_INFERENCE,
    FROZEN_NORM_GRADIENT,
)
