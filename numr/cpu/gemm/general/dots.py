"""The processors' dot products of the narrow integers that share a 32-bit lane. For staged code.

"pairs" are two int16. "quads" are four int8, and in "offset_quads" those of B have 128 added, because x86
multiplies signed bytes only by unsigned ones. Without the instruction, plain arithmetic does the same.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int8, int16, int32, uint8
from numr.cpu.gemm.general.features import byte_dots, has_pair_dots
from numr.cpu.jit import Variable, loop
from numr.cpu.jit.emitter import builder, call_symbol, llvm_type
from numr.cpu.jit.values import Value
from numr.cpu.simd import LEVEL, cast, lanes_of, load_first, shuffle, size_of, splat, sum_lanes
from numr.cpu.simd.geometry import vector_type

_PARTS = {"pairs": (int16, int16), "quads": (int8, int8), "offset_quads": (int8, uint8)}
_PAIRS_ON_X86 = {64: "avx512.pmaddw.d.512", 32: "avx2.pmadd.wd", 16: "sse2.pmadd.wd"}


def dot_step(kind: str, a: Value, b: Value, total: Value) -> Any:
    """Return `total` plus, in each lane, the dot product of the parts of `a` and of `b`."""
    result = total.ir.type
    x, y = (_as_parts(words, part) for words, part in zip((a, b), _PARTS[kind], strict=True))
    if kind == "pairs" and has_pair_dots():
        name = f"llvm.x86.{_PAIRS_ON_X86[LEVEL.vector_bytes]}"
        return total + Value(total.type, call_symbol(name, result, x.ir, y.ir))
    if kind == "offset_quads" == byte_dots():
        name = f"llvm.x86.avx512.vpdpbusd.{8 * LEVEL.vector_bytes}"
        return Value(total.type, call_symbol(name, result, total.ir, y.ir, x.ir))
    if kind == "quads" == byte_dots():
        name = "llvm.aarch64.neon.sdot.v4i32.v16i8"
        return Value(total.type, call_symbol(name, result, total.ir, y.ir, x.ir))
    products, parts = cast(x, int32) * cast(y, int32), 4 // size_of(x)
    for part in range(parts):
        total += shuffle(products, products, range(part, products.type.lanes, parts))
    return total


def dot_bias(kind: str, a_row: Any, depth: Any) -> Any:
    """Return what B's offset adds to each sum of this row of A, or None."""
    if kind != "offset_quads":
        return None
    total, offsets = Variable(splat(0, a_row)), splat(0x80808080 - (1 << 32), a_row)
    with loop(0, depth, lanes_of(a_row)) as at:
        total.value = dot_step(kind, load_first(a_row + at, depth - at), offsets, total.value)
    return sum_lanes(total.value)


def _as_parts(words: Value, part: DType) -> Value:
    kind = vector_type(part)
    return Value(kind, builder().bitcast(words.ir, llvm_type(kind)))
