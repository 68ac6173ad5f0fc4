"""The product with a weight of shape (out, in), as one operation so that its gradient has that layout too."""

from __future__ import annotations

import math
from typing import Any

from numr import ops
from numr.contract import is_narrow_float
from numr.core.array import Array
from numr.core.derivative import Call, Gradient, derivative, reads_others
from numr.core.op import Op
from numr.core.spec import Spec
from numr.core.tracing import Traced
from numr.ops.product_derivatives import fresh


def _linear(_: None, x: Array, weight: Array, bias: Array | None = None) -> Array:
    """A plan joins a separate sum to the product, together with whatever follows it."""
    if bias is None:
        return ops.matmul(x, weight.T)
    if isinstance(x, Traced) and not is_narrow_float(x.dtype):
        return ops.matmul(x, weight.T) + bias
    return ops.matmul_bias(x, weight.T, bias)


def _rule(_: None, x: Spec, weight: Spec, *bias: Spec) -> Spec:
    return x.replace((*x.shape[:-1], weight.shape[0]))


def _rows(x: Array) -> Array:
    return x if x.ndim == 2 else x.reshape(math.prod(x.shape[:-1]), x.shape[-1])


@derivative(lambda _, needs: reads_others(None, needs[:2]))
def _derivative(g: Array, call: Call) -> list[Gradient]:
    x, weight, *bias = call.operands
    for_x: Any = ops.matmul(g, weight) if call.needs[0] else None
    for_weight = ops.matmul(_rows(g).T, _rows(x)) if call.needs[1] else None
    return [*fresh((for_x, for_weight)), *[g] * len(bias)]


#: `x, weight[, bias]`, of one real float dtype. The weight is a matrix, and the bias a vector.
LINEAR = Op("linear", _rule, lambda *_: None, composed=_linear, derivative=_derivative)
