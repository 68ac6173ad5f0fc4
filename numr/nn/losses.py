"""Losses. With `reduction` "mean" or "sum" each gives one number, and with "none" one for each element."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

from numr import ops
from numr.contract import DType, int64
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.backend import Backend, Launch, Specs
from numr.core.derivative import Call, Derivative, Gradient, reads_operands
from numr.core.op import Op
from numr.core.shapes import as_integer, broadcasts_to
from numr.nn.activations import log_softmax, sigmoid
from numr.nn.operands import as_floats, as_number, filled, real_product, rounded
from numr.ops.chain import times
from numr.ops.conversion import as_operand
from numr.ops.gradients import slopes
from numr.ops.indexing.arguments import as_index_operand
from numr.ops.likelihoods import CROSS_ENTROPY, Judging
from numr.ops.mapping import Elementwise, elementwise, ternary, variadic
from numr.ops.operands import first_array
from numr.ops.signatures import floating
from numr.scalar import Expression, record
from numr.scalar.activations import decay
from numr.scalar.floats import at_least
from numr.scalar.language import Value, select
from numr.scalar.logarithm import log1p
from numr.scalar.monoids import float_sum

__all__ = ["binary_cross_entropy_with_logits", "cross_entropy", "mse_loss"]


def cross_entropy(
    input: ArrayLike,
    target: ArrayLike,
    weight: ArrayLike | None = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Array:
    """Return minus the log-probability that logits of shape (C,), (N, C) or (N, C, ...) give the target.

    The target is integer labels, without the axis C, or probabilities in the logits' own shape. `weight`
    has one entry for each class, and a mean over labels is weighted by it too. A label out of range is an
    IndexError, unless it is `ignore_index`. A class of probability 0 adds nothing, even at a logit of -inf.

    >>> cross_entropy([[0.0, 0.0], [1000.0, 0.0]], [1, 0], reduction="none")
    Array([0.69314718, 0.        ])
    """
    name, given = "cross_entropy", as_index_operand(target, first_array((input, weight)))
    _check_reduction(name, reduction)
    smoothing = as_number(name, "label_smoothing", label_smoothing, 0, 1)
    ignored, has_labels = as_integer(name, "ignore_index", ignore_index), given.dtype.kind in "iu"
    logits = input if isinstance(input, Array) else as_operand(input, given)
    (x, shares, weight), dtype = as_floats(name, logits, None if has_labels else given, weight)
    _check_classes(x, given, weight, has_labels)
    is_batched = x.ndim > 1
    given = given if has_labels else shares
    if not is_batched:
        x, given = x[None], given[None]
    if has_labels:
        labels = given if given.dtype is int64 else ops.astype(given, int64, saturate=True)
        loss = _of_labels(x, labels, weight, Judging(ignored, reduction, smoothing))
    elif ignored >= 0:
        raise ValueError(f"{name}: ignore_index applies only to labels, but the target holds probabilities")
    else:
        loss = _of_probabilities(x, given, weight, reduction, smoothing)
    return rounded(loss if is_batched or reduction != "none" else loss[0], dtype)


def _check_classes(x: Array, target: Array, weight: Array | None, has_labels: bool) -> None:
    name, axis = "cross_entropy", min(x.ndim - 1, 1)
    if not x.ndim or not x.shape[axis]:
        raise ValueError(f"{name}: logits need a shape (C,) or (N, C, ...) with C > 0, not {x.shape}")
    without = x.shape[:axis] + x.shape[axis + 1 :]
    if target.shape != (without if has_labels else x.shape) or target.dtype.kind == "b":
        raise (ValueError if target.dtype.kind != "b" else TypeError)(
            f"{name}: logits of shape {x.shape} take integer labels of shape {without}, or float "
            f"probabilities of their own shape, but the target is {target.dtype} of shape {target.shape}"
        )
    if weight is not None and weight.shape != (x.shape[axis],):
        raise ValueError(f"{name}: the weight must have shape {(x.shape[axis],)}, not {weight.shape}")


def _of_labels(x: Array, labels: Array, weight: Array | None, options: Judging) -> Array:
    if weight is None:
        return apply(CROSS_ENTROPY, options, x, labels)[0]
    ignored, reduction, smoothing = options
    losses, peak, logarithm, _ = apply(CROSS_ENTROPY, Judging(ignored, "none"), x, labels)
    counts = labels != ignored
    own = ops.where(counts, weight[ops.where(counts, labels, 0)], 0)
    losses = times(losses, own * (1 - smoothing) if smoothing else own)
    if smoothing:
        spread = ops.mean(times(logarithm + (peak - x), _by_class(weight, x)), axis=1)
        losses = losses + ops.where(counts, spread, 0) * smoothing
    return losses if reduction == "none" else ops.sum(losses) / (ops.sum(own) if reduction == "mean" else 1)


def _of_probabilities(
    x: Array, shares: Array, weight: Array | None, reduction: str, smoothing: float
) -> Array:
    if smoothing:
        shares = shares * (1 - smoothing) + smoothing / x.shape[1]
    if weight is not None:
        shares = shares * _by_class(weight, x)
    operands = log_softmax(x, 1), shares
    if reduction == "none":
        return ops.sum(variadic(_SURPRISE, operands), axis=1)
    total = _reduced(_SURPRISE, "sum", *operands)
    return total if reduction == "sum" else total / (x.size // x.shape[1])


def _by_class(weight: Array, x: Array) -> Array:
    return weight.reshape(len(weight), *[1] * (x.ndim - 2))


_SURPRISE = elementwise(
    lambda logarithm, share: real_product(-logarithm, share),
    floating,
    "cross_entropy",
    derivative=slopes(lambda g, b: times(-g, b), lambda g, a: times(-g, a)),
)


def mse_loss(input: ArrayLike, target: ArrayLike, *, reduction: str = "mean") -> Array:
    """Return the squared differences. The shapes must be equal, since a broadcast is nearly always a mistake.

    >>> mse_loss([1.0, 2.0], [0.0, 5.0])
    Array(5.)
    """
    (x, goal), dtype = as_floats("mse_loss", input, target)
    _check_pair("mse_loss", x, goal, reduction)
    return rounded(_reduced(_SQUARED_GAP, reduction, x, goal), dtype)


#: `g, a, b -> 2 g (a - b)`
_GAP_SLOPE: Elementwise = elementwise(
    lambda g, a, b: real_product(g + g, a - b),
    floating,
    "mse_loss_slope",
    derivative=slopes(
        lambda g, b, c: ternary(_GAP_SLOPE, g, b, c),
        lambda g, a: times(g, 2 * a),
        lambda g, a: times(g, -2 * a),
    ),
)
_SQUARED_GAP = elementwise(
    lambda a, b: (a - b) * (a - b),
    floating,
    "mse_loss",
    derivative=slopes(
        lambda g, a, b: ternary(_GAP_SLOPE, g, a, b), lambda g, a, b: ternary(_GAP_SLOPE, g, b, a)
    ),
)


def binary_cross_entropy_with_logits(
    input: ArrayLike,
    target: ArrayLike,
    weight: ArrayLike | None = None,
    *,
    reduction: str = "mean",
    pos_weight: ArrayLike | None = None,
) -> Array:
    """Return `-weight * (pos_weight * target * log(p) + (1 - target) * log(1 - p))`.

    `p` is the sigmoid of the input. The target has the input's shape, and both weights broadcast to it.

    >>> binary_cross_entropy_with_logits([0.0, -1000.0], [1.0, 1.0], reduction="none")
    Array([6.93147181e-01, 1.00000000e+03])
    """
    name = "binary_cross_entropy_with_logits"
    (x, positive, weight, emphasis), dtype = as_floats(name, input, target, weight, pos_weight)
    _check_pair(name, x, positive, reduction)
    for what, each in (("weight", weight), ("pos_weight", emphasis)):
        if each is not None and not broadcasts_to(each.shape, x.shape):
            raise ValueError(f"{name}: a {what} of shape {each.shape} does not fit logits of shape {x.shape}")
    one = filled(x._spec.replace(()), 1)
    weights = (one if each is None else each for each in (emphasis, weight))
    return rounded(_reduced(_BINARY_SURPRISE, reduction, x, positive, *weights), dtype)


def _binary_surprise(x: Value, target: Value, emphasis: Value, weight: Value) -> Value:
    """Minus the logarithms of `p` and `1 - p` share a term, and neither is found by a subtraction."""
    shared = log1p(decay(abs(x)))
    of_yes = real_product(target * emphasis, at_least(-x, 0.0) + shared)
    return real_product(weight, of_yes + real_product(1.0 - target, at_least(x, 0.0) + shared))


def _binary_slope(g: Value, x: Value, target: Value, emphasis: Value, weight: Value) -> Value:
    small = decay(abs(x))
    yes, no = select(x < 0.0, small, 1.0), select(x < 0.0, 1.0, small)
    return real_product(g * weight, ((1.0 - target) * yes - target * emphasis * no) / (1.0 + small))


def _softplus(x: Array) -> Array:
    return ops.logaddexp(x, 0.0)


_BINARY_SLOPE: Elementwise = elementwise(
    _binary_slope,
    floating,
    "binary_cross_entropy_slope",
    derivative=slopes(
        lambda g, b, c, d, e: variadic(_BINARY_SLOPE, (g, b, c, d, e)),
        lambda g, a, b, c, d, e: times(g, a) * e * (1 - c + c * d) * sigmoid(b) * sigmoid(-b),
        lambda g, a, b, d, e: times(g, a) * -e * (sigmoid(b) + d * sigmoid(-b)),
        lambda g, a, b, c, e: times(g, a) * -e * c * sigmoid(-b),
        lambda g, a, b, c, d: times(g, variadic(_BINARY_SLOPE, (a, b, c, d, 1.0))),
    ),
)
_BINARY_SURPRISE: Elementwise = elementwise(
    _binary_surprise,
    floating,
    "binary_cross_entropy_with_logits",
    derivative=slopes(
        lambda g, a, b, c, d: variadic(_BINARY_SLOPE, (g, a, b, c, d)),
        lambda g, a, c, d: times(g * d, c * _softplus(-a) - _softplus(a)),
        lambda g, a, b, d: times(g * d * b, _softplus(-a)),
        lambda g, a, b, c: times(g, variadic(_BINARY_SURPRISE, (a, b, c, 1.0))),
    ),
)


def _check_reduction(name: str, reduction: object) -> None:
    if type(reduction) is not str or reduction not in ("mean", "sum", "none"):
        raise ValueError(f"{name}: reduction must be 'mean', 'sum' or 'none', not {reduction!r}")


def _check_pair(name: str, x: Array, target: Array | None, reduction: object) -> None:
    _check_reduction(name, reduction)
    if target is None:
        raise TypeError(f"{name}: the target must be an array, not None")
    if x.shape != target.shape:
        raise ValueError(f"{name}: the target must have the input's shape {x.shape}, not {target.shape}")


def _reduced(op: Elementwise, reduction: str, *operands: Array) -> Array:
    """The operands have one dtype, and the first has the shape of all."""
    return apply(op, None, *operands) if reduction == "none" else apply(_TOTAL, (op, reduction), *operands)


@cache
def _terms(op: Elementwise, *dtypes: DType) -> Expression:
    return record(op.function, *dtypes)


def _prepare_total(backend: Backend, options: tuple[Any, str], inputs: Specs, outputs: Specs) -> Launch:
    (op, reduction), x = options, inputs[0]
    monoid, terms = (
        float_sum(x.dtype, x.dtype, mean=reduction == "mean"),
        _terms(op, *[x.dtype] * len(inputs)),
    )
    return backend.reduce(monoid, terms, tuple(range(x.ndim)), inputs, outputs)


def _of_total(g: Array, call: Call) -> Sequence[Gradient]:
    """Each formula reads the first operand, which has the whole shape, so `g` need not be broadcast."""
    op, reduction = call.options
    g = g / max(call.inputs[0].size, 1) if reduction == "mean" else g
    return op.derivative.rule(g, call._replace(op=op, options=None, may_overwrite=False))


#: The sum or the mean of an element-wise operation's results, which are never stored.
_TOTAL = Op(
    "loss",
    lambda _, x, *others: x.replace(()),
    _prepare_total,
    derivative=Derivative(_of_total, reads_operands),
)
