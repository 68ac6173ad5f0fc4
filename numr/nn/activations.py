"""Activations, softmax and the linear layer. Each activation is one map, and so is its slope."""

from __future__ import annotations

import math
from functools import cache, partial
from typing import Any

from numr import ops
from numr.contract import DType, Promotable, compute_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.shapes import normalize_axis
from numr.core.tracing import tracer_of
from numr.nn.operands import WIDE, as_floats, as_number, real_product, rounded
from numr.ops.chain import in_one_pass, times
from numr.ops.conversion import as_operand
from numr.ops.gradients import slopes
from numr.ops.likelihoods import SOFTMAX, Scoring
from numr.ops.linear import LINEAR
from numr.ops.mapping import Elementwise, binary, elementwise, ternary, unary, variadic
from numr.ops.meeting import as_pair
from numr.ops.multiplication.curvatures import curvature
from numr.ops.signatures import Signature, floating, promoted
from numr.scalar.activations import ACTIVATIONS, decay
from numr.scalar.exponential import expm1
from numr.scalar.floats import at_least, at_most
from numr.scalar.language import Value, select
from numr.scalar.logarithm import log1p

__all__ = [
    "elu",
    "gelu",
    "leaky_relu",
    "linear",
    "log_softmax",
    "relu",
    "sigmoid",
    "silu",
    "softmax",
    "softplus",
]


def _smooth(name: str) -> Elementwise:
    value, slope = ACTIVATIONS[name]
    rule = slopes(in_one_pass(name, slope, partial(curvature, name)))
    return elementwise(value, floating, name, derivative=rule)


def _with_settings(arrays: int) -> Any:
    """Return the typing in which the numbers after so many arrays are not rounded to a narrow float."""

    def typing(default_float: DType, *operands: Promotable) -> Signature | None:
        own = floating(default_float, *operands[:arrays])
        settings = own and (compute_dtype(own.result),) * (len(operands) - arrays)
        return own and own._replace(operands=(*own.operands, *(settings or ())))

    return typing


#: `g, y`. The result shows the slope, so the input need not be kept.
_RELU_SLOPE: Elementwise = elementwise(
    lambda g, y: select(y <= 0.0, 0.0, g),
    floating,
    "relu_slope",
    derivative=slopes(lambda g, b: binary(_RELU_SLOPE, g, b), None),
)
RELU = elementwise(
    lambda x: at_least(x, 0),
    promoted("iuf"),
    "relu",
    derivative=slopes(lambda g, y: binary(_RELU_SLOPE, g, y)),
)


def relu(input: ArrayLike) -> Array:
    """Return `maximum(input, 0)`. Its slope at 0 is 0.

    >>> relu([-1.0, 2.0])
    Array([0., 2.])
    """
    return unary(RELU, input)


#: `g, x, negative_slope`
_LEAKY_SLOPE: Elementwise = elementwise(
    lambda g, x, slope: select(x > 0.0, g, g * slope),
    _with_settings(2),
    "leaky_relu_slope",
    derivative=slopes(lambda g, b, c: ternary(_LEAKY_SLOPE, g, b, c), None, None),
)
LEAKY_RELU = elementwise(
    lambda x, slope: select(x > 0.0, x, x * slope),
    _with_settings(1),
    "leaky_relu",
    derivative=slopes(lambda g, x, b: ternary(_LEAKY_SLOPE, g, x, b), None),
)


def leaky_relu(input: ArrayLike, negative_slope: float = 0.01) -> Array:
    """Return the input where it is positive, and its product with `negative_slope` elsewhere.

    >>> leaky_relu([-1.0, 2.0], 0.1)
    Array([-0.1,  2. ])
    """
    return binary(LEAKY_RELU, as_operand(input), as_number("leaky_relu", "negative_slope", negative_slope))


#: `g, x, alpha`
_ELU_SLOPE: Elementwise = elementwise(
    lambda g, x, alpha: select(x > 0.0, g, real_product(g, alpha * decay(abs(x)))),
    _with_settings(2),
    "elu_slope",
    derivative=slopes(
        lambda g, b, c: ternary(_ELU_SLOPE, g, b, c), lambda g, b, y: ops.where(b > 0, 0, times(g, y)), None
    ),
)
ELU = elementwise(
    lambda x, alpha: select(x > 0.0, x, alpha * expm1(at_most(x, 0.0))),
    _with_settings(1),
    "elu",
    derivative=slopes(lambda g, x, b: ternary(_ELU_SLOPE, g, x, b), None),
)


def elu(input: ArrayLike, alpha: float = 1.0) -> Array:
    """Return the input where it is positive, and `alpha * expm1(input)` elsewhere.

    >>> elu([-1.0, 2.0])
    Array([-0.63212056,  2.        ])
    """
    return binary(ELU, as_operand(input), as_number("elu", "alpha", alpha))


GELUS = {"none": _smooth("gelu"), "tanh": _smooth("gelu_tanh")}
SILU, SIGMOID = _smooth("silu"), _smooth("sigmoid")


def gelu(input: ArrayLike, approximate: str = "none") -> Array:
    """Return `x Φ(x)`, where Φ is the normal distribution function, or with "tanh" its usual approximation.

    >>> gelu([-1.0, 1.0]), gelu([-1.0, 1.0], approximate="tanh")
    (Array([-0.15865525,  0.84134475]), Array([-0.15880801,  0.84119199]))
    """
    if type(approximate) is not str or approximate not in GELUS:
        raise ValueError(f"gelu: approximate must be 'none' or 'tanh', not {approximate!r}")
    return unary(GELUS[approximate], input)


def silu(input: ArrayLike) -> Array:
    """Return `input * sigmoid(input)`.

    >>> silu([-1.0, 1.0])
    Array([-0.26894142,  0.73105858])
    """
    return unary(SILU, input)


def sigmoid(input: ArrayLike) -> Array:
    """Return `1 / (1 + exp(-input))`.

    >>> sigmoid([0.0, 1.0])
    Array([0.5       , 0.73105858])
    """
    return unary(SIGMOID, input)


def _softplus(x: Value, beta: Value, threshold: Value) -> Value:
    scaled = x * beta
    return select(scaled > threshold, x, (at_least(scaled, 0.0) + log1p(decay(abs(scaled)))) / beta)


def _softplus_slope(g: Value, x: Value, beta: Value, threshold: Value) -> Value:
    return select(x * beta > threshold, g, real_product(g, ACTIVATIONS["sigmoid"].value(x * beta)))


def _softplus_curvature(g: Array, b: Array, c: Array, d: Array, y: Array) -> Array:
    return ops.where(b * c > d, 0, times(g, y) * c * sigmoid(-b * c))


_SOFTPLUS_SLOPE: Elementwise = elementwise(
    _softplus_slope,
    _with_settings(2),
    "softplus_slope",
    derivative=slopes(
        lambda g, b, c, d: variadic(_SOFTPLUS_SLOPE, (g, b, c, d)), _softplus_curvature, None, None
    ),
)
SOFTPLUS = elementwise(
    _softplus,
    _with_settings(1),
    "softplus",
    derivative=slopes(lambda g, x, b, c: variadic(_SOFTPLUS_SLOPE, (g, x, b, c)), None, None),
)


def softplus(input: ArrayLike, beta: float = 1.0, threshold: float = 20.0) -> Array:
    """Return `log(1 + exp(beta * input)) / beta`, or the input itself where `beta * input > threshold`.

    >>> softplus([0.0, 1000.0])
    Array([6.93147181e-01, 1.00000000e+03])
    """
    beta, threshold = as_number("softplus", "beta", beta), as_number("softplus", "threshold", threshold)
    if beta == 0 or math.isinf(beta):
        raise ValueError(f"softplus: beta must be finite and not zero, but is {beta}")
    return ternary(SOFTPLUS, as_operand(input), beta, threshold)


def softmax(input: ArrayLike, dim: int) -> Array:
    """Return `exp(input)` divided by its sum along the axis `dim`.

    >>> softmax([[1000.0, 1000.0], [0.0, 1.0]], dim=-1)
    Array([[0.5       , 0.5       ],
           [0.26894142, 0.73105858]])
    """
    return _scored("softmax", input, dim, False)


def log_softmax(input: ArrayLike, dim: int) -> Array:
    """Return the logarithm of `softmax(input, dim)`, accurately where that is tiny or near 1.

    >>> log_softmax([0.0, -1000.0], dim=0)
    Array([    0., -1000.])
    """
    return _scored("log_softmax", input, dim, True)


_scoring = cache(Scoring)


def _scored(name: str, x: Any, dim: int, is_logarithmic: bool) -> Array:
    if type(x) is Array and x._spec.dtype in WIDE and x._spec.shape:
        return apply(SOFTMAX, _scoring(normalize_axis(name, dim, x._spec.shape), is_logarithmic), x)
    (x,), dtype = as_floats(name, x)
    lines = x if x.ndim else x.reshape(1)
    y = rounded(
        apply(SOFTMAX, _scoring(normalize_axis(name, dim, lines.shape), is_logarithmic), lines), dtype
    )
    return y if x.ndim else y[0]


def linear(input: ArrayLike, weight: ArrayLike, bias: ArrayLike | None = None) -> Array:
    """Return `input @ weight.T + bias`. The weight has shape (out, in), and is not copied.

    >>> linear([[1.0, 2.0]], [[1.0, 1.0], [0.0, 1.0], [1.0, 0.0]], [10.0, 20.0, 30.0])
    Array([[13., 22., 31.]])
    """
    if not (isinstance(input, Array) and isinstance(weight, Array)):
        input, weight = as_pair(input, as_operand(weight, bias) if isinstance(bias, Array) else weight)
    own, matrix = input._spec, weight._spec
    if not 1 <= len(matrix.shape) <= 2 or own.shape[-1:] != matrix.shape[-1:]:
        raise ValueError(
            "linear: an input of shape (..., in) takes a weight of shape (out, in), "
            f"but the shapes are {own.shape} and {matrix.shape}"
        )
    operands = (input, weight) if bias is None else (input, weight, bias)
    if (
        bias is not None
        and (shape := bias.shape if isinstance(bias, Array) else ops.shape(bias)) != matrix.shape[:-1]
    ):
        raise ValueError(
            f"linear: a weight of shape {matrix.shape} takes a bias of shape {matrix.shape[:-1]}, not {shape}"
        )
    if tracer_of(operands) and len(matrix.shape) == 2 and _are_alike_floats(*operands):
        return apply(LINEAR, None, *operands)
    return ops.matmul(input, weight.T) if bias is None else ops.matmul_bias(input, weight.T, bias)


def _are_alike_floats(x: Any, *others: Any) -> bool:
    return x.dtype.kind == "f" and all(isinstance(y, Array) and y.dtype is x.dtype for y in others)
