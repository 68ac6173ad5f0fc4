"""The activation functions of neural networks, each beside its derivative. They take a real float."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from numr.contract import float32
from numr.scalar import coefficients
from numr.scalar.approximation import series
from numr.scalar.exponential import exp
from numr.scalar.floats import at_least, at_most, two_product
from numr.scalar.hyperbolic import tanh
from numr.scalar.language import Value, constant, fma, select

_FAR = 1000.0
_GELU_SCALE, _GELU_CUBE = 2 * math.sqrt(2 / math.pi), 0.044715


class Activation(NamedTuple):
    value: Callable[[Value], Value]
    slope: Callable[[Value], Value]


def _bounded(x: Value) -> Value:
    """Far out every gate here is 0 or 1, and an infinity times 0 would be NaN."""
    return at_least(at_most(x, _FAR), -_FAR)


def _gated(x: Value, gate: Value) -> Value:
    return at_least(x, -_FAR) * gate


def _decay(x: Value) -> Value:
    """Return exp(-x), or 0 a little before it turns subnormal, which would be many times slower."""
    limit = 83.0 if x.dtype is float32 else 703.0
    return select(x > limit, 0.0, exp(-at_most(x, limit)))


def sigmoid(x: Value) -> Value:
    small = _decay(abs(x))
    return select(x < 0.0, small, 1.0) / (1.0 + small)


def _sigmoid_slope(x: Value) -> Value:
    small = _decay(abs(x))
    return small / ((1.0 + small) * (1.0 + small))


def _relu_slope(x: Value) -> Value:
    return select(x > 0.0, 1.0, select(x == x, constant(x.dtype, 0.0), x))


def _bell(x: Value) -> Value:
    """Return exp(-x²/2). What rounding takes from the square is put back, as the tail magnifies it."""
    square, lost = two_product(x, x)
    rough = _decay(0.5 * square)
    return fma(rough, -0.5 * lost, rough)


def normal_cdf(x: Value) -> Value:
    """Return Φ(x), with a small relative error in the lower tail too."""
    t = at_most(abs(x), 40.0)
    inverse = 1.0 / (t + 4.0)
    tail = _bell(t) * (inverse * series((t - 4.0) * inverse, coefficients.NORMAL_TAIL[x.dtype]))
    return select(x < 0.0, tail, 1.0 - tail)


def _gelu_slope(x: Value) -> Value:
    return fma(_bounded(x) * (1 / math.sqrt(2 * math.pi)), _bell(_bounded(x)), normal_cdf(x))


def _gelu_argument(x: Value) -> Value:
    """The tanh form of Φ(x) is the sigmoid of this."""
    return x * fma(x * x, _GELU_SCALE * _GELU_CUBE, _GELU_SCALE)


def _gelu_tanh_slope(x: Value) -> Value:
    x = _bounded(x)
    growth = x * fma(x * x, 3 * _GELU_SCALE * _GELU_CUBE, _GELU_SCALE)
    return fma(growth, _sigmoid_slope(_gelu_argument(x)), sigmoid(_gelu_argument(x)))


ACTIVATIONS = {
    "relu": Activation(lambda x: at_least(x, 0.0), _relu_slope),
    "gelu": Activation(lambda x: _gated(x, normal_cdf(x)), _gelu_slope),
    "gelu_tanh": Activation(lambda x: _gated(x, sigmoid(_gelu_argument(x))), _gelu_tanh_slope),
    "silu": Activation(
        lambda x: _gated(x, sigmoid(x)), lambda x: fma(_bounded(x), _sigmoid_slope(x), sigmoid(x))
    ),
    "sigmoid": Activation(sigmoid, _sigmoid_slope),
    "tanh": Activation(tanh, lambda x: 4.0 * _sigmoid_slope(x + x)),
}
