"""Hints that keep LLVM from undoing a register tile. Neither emits an instruction."""

from __future__ import annotations

from typing import Any

from llvmlite import ir

from numr.cpu.jit.emitter import builder
from numr.cpu.jit.values import Value


def keep_order() -> None:
    """Let no load move up past here: LLVM would hoist an unrolled loop's loads, and spill its sums."""
    builder().asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], side_effect=True)


def in_own_register(pointer: Any) -> Value:
    """Hide how an address was made, so that a loop does not make it again on every turn."""
    kind = pointer.ir.type
    return Value(pointer.type, builder().asm(ir.FunctionType(kind, [kind]), "", "=r,0", [pointer.ir], False))
