"""`sum(factors[i, j] * (a[i] - b[j]))` over `j`, which is the gradient of every Euclidean kind of distance.

Matrix products give it many times faster than differences do, but cancel between points that are close.
"""

from __future__ import annotations

from numr import linalg, ops
from numr.core.array import Array
from numr.core.derivative import Call, Gradient, derivative, reads_operands
from numr.core.op import Op
from numr.core.shapes import Shape
from numr.core.tracing import tracer_of
from numr.ops.weighted_sums import weighted_sum
from numr.spatial.gaps import gap_power

#: Products serve if their bound on each point's error is within this factor of the differences' bound.
_MOST_LOSS = 16


def _of_differences(shape: Shape, factors: Array, a: Array, b: Array) -> Array:
    one = ops.ones((), a.dtype, device=a.device)
    a, b = a.T.copy().T, b.T.copy().T  # so that lanes run along the points
    return weighted_sum(gap_power(1, True), shape, factors, a[:, None], b[None], one, one)


def _composed(_: None, factors: Array, a: Array, b: Array, distances: Array) -> Array:
    if not tracer_of((factors, a, b, distances)):
        centre, sizes = ops.mean(b, 0), abs(factors)
        near_a, near_b = a - centre, b - centre
        lengths = [linalg.vector_norm(x, axis=1) for x in (near_a, near_b)]
        bounds = sizes.sum(1) * lengths[0] + sizes @ lengths[1]
        if ops.all(ops.isfinite(bounds) & (bounds <= _MOST_LOSS * ops.vecdot(sizes, distances))):
            return factors.sum(1, keepdims=True) * near_a - factors @ near_b
    return _of_differences((len(a), 1, a.shape[1]), factors[..., None], a, b).reshape(a.shape)


@derivative(reads_operands)
def _derivative(g: Array, call: Call) -> list[Gradient]:
    factors, a, b, _ = call.operands
    return [
        _of_differences((*factors.shape, 1), g[:, None], a, b)[..., 0] if call.needs[0] else None,
        g * factors.sum(1, keepdims=True) if call.needs[1] else None,
        -(factors.T @ g) if call.needs[2] else None,
        None,
    ]


#: `factors, a, b, distances`. The distances between the points only choose the method, as it runs.
PULLS = Op(
    "cdist",
    lambda _, factors, a, *__: a.replace(),
    lambda *_: None,
    composed=_composed,
    derivative=_derivative,
)
