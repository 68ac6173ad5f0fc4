"""The activation functions of neural networks, each beside its derivative. They take a real float."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from numr.contract import float32
from numr.scalar import coefficients
from numr.scalar.approximation import nearest_octave, series
from numr.scalar.exponential import take_out_ln2
from numr.scalar.floats import at_least, at_most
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


def _deepest(x: Value) -> float:
    """Return a `y` a little before that at which exp(-y) turns subnormal, which is many times slower."""
    return 83.0 if x.dtype is float32 else 703.0


def decay(x: Value) -> Value:
    """Return exp(-x) for `x >= 0`, or 0 beyond `_deepest`. Unlike `exp` it has no branch."""
    reduced = take_out_ln2(-at_most(x, _deepest(x)))
    return select(x > _deepest(x), 0.0, fma(reduced.octave, reduced.growth(), reduced.octave))


def sigmoid(x: Value) -> Value:
    small = decay(abs(x))
    return select(x < 0.0, small, 1.0) / (1.0 + small)


def _sigmoid_slope(x: Value) -> Value:
    small = decay(abs(x))
    return small / ((1.0 + small) * (1.0 + small))


def _relu_slope(x: Value) -> Value:
    return select(x > 0.0, 1.0, select(x == x, constant(x.dtype, 0.0), x))


def _normal_tail(x: Value) -> tuple[Value, Value, Value]:
    """Return a bounded `t = |x|`, `exp(-t²/2)`, and what that is multiplied by to give Φ(-t)."""
    end = math.sqrt(2 * _deepest(x))
    t, (ln2, ln2_low) = at_most(abs(x), end), coefficients.LN2[x.dtype]
    half, inverse = t * -0.5, 1.0 / (t + 4.0)
    # The tail magnifies any rounding of the square, so octaves with short, exact products come off first.
    k, octave = nearest_octave(half * t, 1 / math.log(2))
    short = round(ln2 * 2**12) / 2**12
    r = fma(k, short - ln2 - ln2_low, fma(half, t, k * -short))
    growth = fma(fma(series(r, coefficients.EXP[x.dtype]), r, 1.0), r, 1.0)
    scaled = inverse * series((t - 4.0) * inverse, coefficients.NORMAL_TAIL[x.dtype])
    return t, select(abs(x) > end, 0.0, octave * growth), scaled


def _gelu(x: Value) -> Value:
    t, bell, scaled = _normal_tail(x)
    return fma(bell, scaled * -t, at_least(x, 0.0))


def _gelu_slope(x: Value) -> Value:
    t, bell, scaled = _normal_tail(x)
    on_the_left = bell * fma(t, -1 / math.sqrt(2 * math.pi), scaled)
    return select(x < 0.0, on_the_left, 1.0 - on_the_left)


def _gelu_argument(x: Value) -> Value:
    """The tanh form of Φ(x) is the sigmoid of this."""
    return x * fma(x * x, _GELU_SCALE * _GELU_CUBE, _GELU_SCALE)


def _gelu_tanh_slope(x: Value) -> Value:
    x = _bounded(x)
    growth = x * fma(x * x, 3 * _GELU_SCALE * _GELU_CUBE, _GELU_SCALE)
    return fma(growth, _sigmoid_slope(_gelu_argument(x)), sigmoid(_gelu_argument(x)))


ACTIVATIONS = {
    "relu": Activation(lambda x: at_least(x, 0.0), _relu_slope),
    "gelu": Activation(_gelu, _gelu_slope),
    "gelu_tanh": Activation(lambda x: _gated(x, sigmoid(_gelu_argument(x))), _gelu_tanh_slope),
    "silu": Activation(
        lambda x: _gated(x, sigmoid(x)), lambda x: fma(_bounded(x), _sigmoid_slope(x), sigmoid(x))
    ),
    "sigmoid": Activation(sigmoid, _sigmoid_slope),
    "tanh": Activation(tanh, lambda x: 4.0 * _sigmoid_slope(x + x)),
}
