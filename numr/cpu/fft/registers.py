"""Empty assembly that hides a value from LLVM, whose own choices cost a butterfly scarce registers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from numr.cpu.jit import Pointer
from numr.cpu.jit.emitter import builder
from numr.cpu.jit.values import Value
from numr.cpu.simd import Vector, size_of, skip_bytes
from numr.store.target import AVX2, host_target


def _opaque(value: Value, register: str) -> Value:
    identity = ir.FunctionType(value.ir.type, [value.ir.type])
    return Value(value.type, builder().asm(identity, "", f"={register},0", [value.ir], side_effect=True))


def strided_rows(first: Pointer, step: Any) -> Callable[[int], Pointer]:
    """Return the function `first + j * step`. In a loop, LLVM would keep every such address, and spill."""
    base, gap = _opaque(first, "r"), _opaque(step * size_of(first), "r")
    return lambda j: skip_bytes(base, j * gap)


def pin(vector: Vector) -> Vector:
    """Finish `vector` before any later load. LLVM would start them all first, which suits 32 registers."""
    target = host_target()
    is_native = target.cpu == "haswell" or "+avx2" in target.features.split(",")
    return _opaque(vector, "x") if target.level is AVX2 and is_native else vector
