"""Norms: each takes some of the elements to a mean of 0 and a variance of 1, then scales and shifts them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from numr.contract import DType, compute_dtype, float32, promote
from numr.core.apply import apply, apply_into
from numr.core.array import Array, ArrayLike
from numr.core.derivative import FLAT
from numr.core.shapes import Shape, as_integer, as_integers
from numr.nn.operands import WIDE, as_floats, as_number, filled, rounded
from numr.ops.conversion import as_operand
from numr.ops.indexing.arguments import as_target
from numr.ops.mapping import elementwise
from numr.ops.normalizing import BATCH_NORM_INFERENCE, BATCH_NORM_TRAINING, NORMALIZE, BatchNorm, Norm
from numr.ops.operands import first_array
from numr.ops.signatures import Signature
from numr.scalar.language import fma

__all__ = ["batch_norm", "group_norm", "layer_norm", "rms_norm"]

_layer_options = lru_cache(maxsize=64, typed=True)(lambda eps: Norm(as_number("layer_norm", "eps", eps, 0)))


def layer_norm(
    input: ArrayLike,
    normalized_shape: int | Sequence[int],
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    eps: float = 1e-5,
) -> Array:
    """Return `(input - mean) / sqrt(variance + eps) * weight + bias`, over the last axes.

    Those axes, the weight and the bias have `normalized_shape`.

    >>> layer_norm([[1.0, 3.0], [10.0, 50.0]], 2, eps=0)
    Array([[-1.,  1.],
           [-1.,  1.]])
    """
    # Decoding calls this on single rows, where the checks below would take longer than the arithmetic.
    if type(input) is Array and type(weight) is Array and type(bias) is Array and type(eps) is float:
        own, spec = input._spec, weight._spec
        if (
            spec is bias._spec
            and spec.dtype is own.dtype in WIDE
            and type(normalized_shape) is tuple
            and normalized_shape == spec.shape == own.shape[-1:] != ()
        ):
            return apply(NORMALIZE, _layer_options(eps), input, weight, bias)
    name = "layer_norm"
    (x, weight, bias), dtype = as_floats(name, input, weight, bias)
    shape = _last_axes(name, x, normalized_shape)
    affine = _affine(name, x, shape, weight, bias)
    return rounded(apply(NORMALIZE, Norm(as_number(name, "eps", eps, 0)), x, *affine), dtype)


def rms_norm(
    input: ArrayLike,
    normalized_shape: int | Sequence[int],
    weight: ArrayLike | None = None,
    eps: float | None = None,
) -> Array:
    """Return `input / sqrt(mean(input ** 2) + eps) * weight`, over the last axes.

    By default `eps` is the machine epsilon of the dtype that is computed in.

    >>> rms_norm([1.0, 7.0], 2, eps=0)
    Array([0.2, 1.4])
    """
    name = "rms_norm"
    (x, weight), dtype = as_floats(name, input, weight)
    scales = _of_channels(name, "weight", weight, x, _last_axes(name, x, normalized_shape), 1)
    eps = (2.0**-23 if x.dtype is float32 else 2.0**-52) if eps is None else as_number(name, "eps", eps, 0)
    return rounded(apply(NORMALIZE, Norm(eps, None, False), x, scales), dtype)


def group_norm(
    input: ArrayLike,
    num_groups: int,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    eps: float = 1e-5,
) -> Array:
    """Normalise each group of consecutive channels, in each sample of an input of shape (N, C, ...).

    The weight and the bias have shape (C,).

    >>> group_norm([[1.0, 3.0, 50.0, 10.0]], 2, eps=0)
    Array([[-1.,  1.,  1., -1.]])
    """
    name = "group_norm"
    (x, weight, bias), dtype = as_floats(name, input, weight, bias)
    channels, groups = _channels(name, x), as_integer(name, "num_groups", num_groups)
    if groups < 1 or channels[0] % groups:
        raise ValueError(
            f"{name}: the {channels[0]} channels of the shape {x.shape} cannot form {groups} equal groups"
        )
    affine = _affine(name, x, channels, weight, bias)
    return rounded(apply(NORMALIZE, Norm(as_number(name, "eps", eps, 0), groups), x, *affine), dtype)


def batch_norm(
    input: ArrayLike,
    running_mean: ArrayLike | None,
    running_var: ArrayLike | None,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Array:
    """Normalise each channel of an input of shape (N, C, ...). The other arrays have shape (C,).

    In training it uses the batch's own statistics, and moves the running ones, if there are any, toward
    them by `momentum`, in place; `running_var` follows the unbiased variance. Otherwise it uses the running
    ones. Their dtype never affects that of the result.

    >>> import numr as nr
    >>> mean, var = nr.zeros(1), nr.ones(1)
    >>> batch_norm([[1.0], [3.0]], mean, var, training=True, eps=0).T, mean, var
    (Array([[-1.,  1.]]), Array([0.2]), Array([1.1]))
    """
    name = "batch_norm"
    if not isinstance(input, Array):
        input = as_operand(input, first_array((weight, bias, running_mean, running_var)))
    (x, weight, bias), dtype = as_floats(name, input, weight, bias)
    channels, options = _channels(name, x), BatchNorm(as_number(name, "eps", eps, 0))
    affine = _affine(name, x, channels, weight, bias)
    running = _running(x, running_mean, running_var, training)
    if not training:
        statistics = [rounded(each, x.dtype) for each in running]
        return rounded(apply(BATCH_NORM_INFERENCE, options, x, *affine, *statistics), dtype)
    count, momentum = math.prod(x.shape[2:], start=x.shape[0]), as_number(name, "momentum", momentum, 0, 1)
    if count == 1:
        raise ValueError(
            f"{name}: training needs more than one value for each channel, but the shape is {x.shape}; "
            "use a larger batch, or training=False"
        )
    y, *found = apply(BATCH_NORM_TRAINING, options, x, *affine)
    if count and running:
        number = x._spec.replace(())
        for old, new, share in zip(running, found, (momentum, momentum * count / (count - 1)), strict=True):
            apply_into(_BLEND, old._spec, old, old, new, filled(number, 1 - momentum), filled(number, share))
    return rounded(y, dtype)


def _blending(_: DType, old: DType, new: DType, *shares: DType) -> Signature:
    return Signature((promote(compute_dtype(old), new),) * 4, old)


#: The running statistics are constants to every derivative.
_BLEND = elementwise(
    lambda old, new, kept, share: fma(new, share, old * kept), _blending, "batch_norm", derivative=FLAT
)


def _running(x: Array, mean: Any, variance: Any, are_written: bool) -> list[Array]:
    name = "batch_norm"
    if mean is None and variance is None and are_written:
        return []
    if mean is None or variance is None:
        raise ValueError(f"{name}: give both running_mean and running_var, or, only in training, neither")
    found = []
    for what, given in (("running_mean", mean), ("running_var", variance)):
        array = as_target(f"{name}: {what}", given) if are_written else as_operand(given, x)
        if array.dtype.kind not in ("f" if are_written else "fiu"):
            raise TypeError(f"{name}: {what} must hold real floats, not {array.dtype}")
        found.append(_of_channels(name, what, array, x, x.shape[1:2], 0))
    return found


def _channels(name: str, x: Array) -> Shape:
    if x.ndim < 2:
        raise ValueError(f"{name}: the input must have a shape (N, C, ...), not {x.shape}")
    return x.shape[1:2]


def _last_axes(name: str, x: Array, normalized_shape: Any) -> Shape:
    shape = as_integers(name, normalized_shape, "normalized_shape")
    if not shape or x.shape[-len(shape) :] != shape:
        raise ValueError(
            f"{name}: normalized_shape must be the last one or more axes of the input's shape {x.shape}, "
            f"not {shape}"
        )
    return shape


def _affine(name: str, x: Array, shape: Shape, weight: Any, bias: Any) -> tuple[Array, Array]:
    return _of_channels(name, "weight", weight, x, shape, 1), _of_channels(name, "bias", bias, x, shape, 0)


def _of_channels(name: str, what: str, given: Any, x: Array, shape: Shape, otherwise: int) -> Array:
    if given is None:
        return filled(x._spec.replace(shape), otherwise)
    if given.shape != shape:
        raise ValueError(
            f"{name}: {what} must have shape {shape} for an input of shape {x.shape}, not {given.shape}"
        )
    return given
