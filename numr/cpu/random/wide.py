"""Products of two words, which a scalar unit makes in one instruction. For staged code."""

from __future__ import annotations

from typing import Any

from llvmlite import ir

from numr.cpu.jit.emitter import builder
from numr.cpu.jit.values import Value

_WIDE = ir.IntType(128)


def times(word: Any, factor: int) -> tuple[Any, Any]:
    """Return the high and low words of the product with a constant."""
    emit = builder()
    product = emit.mul(emit.zext(word.ir, _WIDE), _WIDE(factor))
    high, low = (emit.trunc(part, word.ir.type) for part in (emit.lshr(product, _WIDE(64)), product))
    return Value(word.type, high), Value(word.type, low)
