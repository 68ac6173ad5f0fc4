"""Whole powers by repeated squaring, where the exponents are an array, and sums of powers."""

from __future__ import annotations

from functools import cache
from typing import Any

from numr import ops
from numr.contract import DType, Promotable, int32
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.tracing import tracer_of
from numr.ops.gradients import slopes
from numr.ops.mapped import Elementwise, elementwise
from numr.ops.mixing import kept_number
from numr.ops.signatures import Signature, inexact
from numr.ops.weighted_sums import weighted_sum
from numr.scalar import functions
from numr.scalar.elements import Element, Number, where
from numr.scalar.language import Value

#: The points whose powers a backend sums in order, before the pieces are added pairwise.
_PIECE = 4096


def weighted_power(highest: int) -> Elementwise:
    """Return `base, exponent, weight -> weight * base ** exponent`, for exponents up to `highest`."""
    return _of_bits(4 if highest < 16 else max(17, highest.bit_length()))


def _typing(default_float: DType, base: Promotable, _: Promotable, weight: Promotable) -> Signature:
    dtype = inexact(default_float, base, weight).result
    return Signature((dtype, int32, dtype), dtype)


@cache
def _of_bits(bits: int) -> Elementwise:
    def power(base: Number, exponent: Value, weight: Number) -> Element:
        result: Any = weight
        for bit in range(bits):
            result = where((exponent & (1 << bit)) != 0, functions.multiply(result, base), result)
            base = functions.square(base)
        return result

    def for_base(g: Array, a: Array, b: Array, c: Array) -> Array:
        return apply(op, None, a, ops.maximum(b - 1, 0), g * (c * b.astype(c.dtype)))

    op = elementwise(
        power, _typing, derivative=slopes(for_base, None, lambda g, a, b: apply(op, None, a, b, g))
    )
    return op


def power_sums(count: int, weights: Array, x: Array) -> Array:
    """Return the sums of `weights * x**k` over two vectors, for `count` powers that descend to 0."""
    backend = x.device._backend
    if x.size and x.dtype.kind == "f" and hasattr(backend, "power_sums") and not tracer_of((weights, x)):
        pieces = ops.empty((-(-x.size // _PIECE), count), x.dtype, device=x.device)
        launch = backend.power_sums(_PIECE, (weights._spec, x._spec), (pieces._spec,))
        launch(ops.ascontiguousarray(weights)._storage, ops.ascontiguousarray(x)._storage, pieces._storage)
        return ops.sum(pieces[:, ::-1], 0)
    exponents = ops.arange(count - 1, -1, -1, dtype=int32, device=x.device)[:, None]
    operands = x, exponents, kept_number(1, x._spec)
    return weighted_sum(weighted_power(count - 1), exponents.shape, weights, *operands).reshape(count)
