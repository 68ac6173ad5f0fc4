"""`sum(factors[i, j] * (a[i] - b[j]))` over `j`, which is the gradient of every Euclidean kind of distance.

Matrix products would give it in half the arithmetic, but cancel between points that are close.
"""

from __future__ import annotations

from numr.core.apply import apply
from numr.core.array import Array
from numr.core.derivative import Call, Gradient, derivative, reads_operands
from numr.core.op import Op
from numr.core.shapes import Shape
from numr.ops.elementwise.arithmetic import SUBTRACT
from numr.ops.weighted_sums import weighted_sum


def _of_differences(shape: Shape, factors: Array, a: Array, b: Array) -> Array:
    if a.device != "cpu":  # so that neighbouring threads read neighbouring points
        a, b = a.T.copy().T, b.T.copy().T
    return weighted_sum(SUBTRACT, shape, factors, a[:, None], b[None])


def pulls(factors: Array, a: Array, b: Array) -> Array:
    """Other devices take the steps one by one, so that a plan can capture them."""
    return apply(_PULLS, None, factors, a, b) if a.device == "cpu" else _composed(None, factors, a, b)


def _composed(_: None, factors: Array, a: Array, b: Array) -> Array:
    return _of_differences((len(a), 1, a.shape[1]), factors[..., None], a, b).reshape(a.shape)


@derivative(reads_operands)
def _derivative(g: Array, call: Call) -> list[Gradient]:
    factors, a, b = call.operands
    return [
        _of_differences((*factors.shape, 1), g[:, None], a, b)[..., 0] if call.needs[0] else None,
        g * factors.sum(1, keepdims=True) if call.needs[1] else None,
        -(factors.T @ g) if call.needs[2] else None,
    ]


#: `factors, a, b`. It is one operation so that second derivatives store no terms either.
_PULLS = Op(
    "cdist", lambda _, factors, a, b: a.replace(), lambda *_: None, composed=_composed, derivative=_derivative
)
