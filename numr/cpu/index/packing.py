"""Moving the elements that 64 bits of a mask select to the front. For staged code."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from numr.contract import bool_, int64, uint8, uint32, uint64
from numr.cpu.jit import Variable, loop, when
from numr.cpu.jit.emitter import I64, builder, call_intrinsic, call_symbol, llvm_type, type_suffix
from numr.cpu.jit.types import VectorType, numba_type
from numr.cpu.jit.values import Value
from numr.cpu.simd import LEVEL, cast, load, pointer_at, select
from numr.store.target import AVX2, AVX512, host_target

GROUP = 64

_TARGET = host_target()
_COMPRESSES = LEVEL is AVX512 and "+avx512f" in _TARGET.features
_PERMUTES = LEVEL is AVX2 and _TARGET.is_x86 and "-avx2" not in _TARGET.features
#: Elsewhere the set bits are visited one by one, which has no branch but the loop's own.
HAS_VECTOR_PACKING = _COMPRESSES or _PERMUTES


def mask_bits(address: Any, step: Any, count: Any) -> Any:
    """Return a bit for each of `count` bools, at most a group, which lie `step` bytes apart."""
    bits, done = Variable(0), Variable(0)
    mask = pointer_at(address, uint8)
    is_whole = (step == 1) & (count == GROUP)
    with when(is_whole):
        bits.value = as_bits(load(mask, GROUP) != 0)
    with when(~is_whole):
        done.value = select(step == 1, count & -8, 0)
        with loop(0, done.value, 8) as at:
            bits.value |= as_bits(load(mask + at, 8) != 0) << at
        with loop(done.value, count) as at:
            bits.value |= cast(mask[at * step] != 0, int64) << at
    return bits.value


def as_bits(mask: Any) -> Any:
    bits = builder().bitcast(mask.ir, ir.IntType(mask.type.lanes))
    return Value(numba_type(int64), builder().zext(bits, I64))


def spread_bits(bits: Any, lanes: int) -> Any:
    """Return the mask of the lowest `lanes` bits."""
    kind = VectorType(numba_type(bool_), lanes)
    return Value(kind, builder().bitcast(builder().trunc(bits.ir, ir.IntType(lanes)), llvm_type(kind)))


def count_bits(bits: Any) -> Any:
    return Value(bits.type, call_intrinsic("ctpop", bits.ir))


def each_set_bit(bits: Any, count: Any, visit: Callable[[Any, Any], None]) -> None:
    """Call `visit(rank, bit)` for the lowest `count` set bits, of which there must be so many."""
    rest = Variable(bits)
    with loop(0, count) as rank:
        visit(rank, Value(bits.type, call_intrinsic("cttz", rest.value.ir, ir.IntType(1)(1))))
        rest.value &= rest.value - 1


def packing_lanes(itemsize: int) -> int:
    return LEVEL.vector_bytes // max(itemsize, 4)


def pack(vector: Any, bits: Any) -> Any:
    """Return the lanes of `packing_lanes` integers whose bits are set, followed by any values."""
    lanes, is_wide = vector.type.lanes, vector.type.element.bitwidth == 64
    wide = vector if is_wide else cast(vector, uint32)
    if _COMPRESSES:
        name = f"llvm.x86.avx512.mask.compress.{type_suffix(wide.ir.type)}"
        packed = call_symbol(name, wide.ir.type, wide.ir, wide.ir, spread_bits(bits, lanes).ir)
    else:
        order = cast(load(pointer_at(_permutations(lanes) + bits * 8, uint8), 8), uint32).ir
        halves = builder().bitcast(wide.ir, order.type)
        packed = builder().bitcast(
            call_symbol("llvm.x86.avx2.permd", order.type, halves, order), wide.ir.type
        )
    return cast(Value(wide.type, packed), vector)


def _permutations(lanes: int) -> Any:
    """Return the address of a table with, for each mask, the eight 32-bit words to take as bytes."""
    module, name, words = builder().module, f"packing.{lanes}", 8 // lanes
    if name not in module.globals:
        chosen = ([at for at in range(8) if mask >> (at // words) & 1] for mask in range(1 << lanes))
        entries = [int.from_bytes(bytes(order), "little") for order in chosen]
        table = ir.GlobalVariable(module, ir.ArrayType(I64, len(entries)), name)
        table.initializer, table.global_constant, table.linkage = table.value_type(entries), True, "internal"
    return cast(Value(numba_type(uint64), builder().ptrtoint(module.globals[name], I64)), int64)
