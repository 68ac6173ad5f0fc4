"""The second derivatives of the activations, in operations that have derivatives of their own."""

from __future__ import annotations

import math
from collections.abc import Callable

from numr import ops
from numr.core.apply import apply
from numr.core.array import Array
from numr.ops.gradients import slopes
from numr.ops.mapped import elementwise
from numr.ops.signatures import floating
from numr.scalar.activations import sigmoid

#: Beyond this every curvature is 0, and an infinity times that would be NaN.
_FAR = 1000.0
#: "gelu_tanh" is `x` times the sigmoid of `x * _LINEAR + x ** 3 * _CUBIC`.
_LINEAR = 2 * math.sqrt(2 / math.pi)
_CUBIC = 0.044715 * _LINEAR


def _sigmoid_slope(x: Array) -> Array:
    return apply(_SIGMOID, None, x) * apply(_SIGMOID, None, -x)


_SIGMOID = elementwise(sigmoid, floating, derivative=slopes(lambda g, x: g * _sigmoid_slope(x)))


def _of_sigmoid(x: Array) -> Array:
    return _sigmoid_slope(x) * ops.tanh(-0.5 * x)


def _of_gelu(x: Array) -> Array:
    return (2 - x * x) * ops.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)


def _of_gelu_tanh(x: Array) -> Array:
    argument, growth = x * (_LINEAR + _CUBIC * x * x), _LINEAR + 3 * _CUBIC * x * x
    return (
        _sigmoid_slope(argument) * (2 * growth + 6 * _CUBIC * x * x)
        + _of_sigmoid(argument) * x * growth * growth
    )


_CURVATURES: dict[str, Callable[[Array], Array]] = {
    "gelu": _of_gelu,
    "gelu_tanh": _of_gelu_tanh,
    "silu": lambda x: 2 * _sigmoid_slope(x) + x * _of_sigmoid(x),
    "sigmoid": _of_sigmoid,
    "tanh": lambda x: 8 * _of_sigmoid(2 * x),
}


def curvature(activation: str, x: Array) -> Array:
    """Return the second derivative of any activation but "relu", which has none."""
    return _CURVATURES[activation](ops.clip(x, -_FAR, _FAR))
