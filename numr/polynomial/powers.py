"""Whole powers by repeated squaring, where the exponents are an array."""

from __future__ import annotations

from functools import cache
from typing import Any

from numr import ops
from numr.contract import DType, Promotable, int32
from numr.core.apply import apply
from numr.core.array import Array
from numr.ops.gradients import slopes
from numr.ops.mapped import Elementwise, elementwise
from numr.ops.signatures import Signature, inexact
from numr.scalar import functions
from numr.scalar.elements import Element, Number, where
from numr.scalar.language import Value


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
