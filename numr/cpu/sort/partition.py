"""Partitioning keys about a pivot, in place and a vector at a time."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types

from numr.cpu.jit import Pointer, Variable, loop, shared, staged
from numr.cpu.jit.emitter import I32, builder, call_intrinsic, call_symbol, gather_scalars, type_suffix
from numr.cpu.jit.types import ADDRESS, PointerType
from numr.cpu.jit.values import Value
from numr.cpu.simd import (
    CACHE_LINE_BYTES,
    LEVEL,
    cast,
    first_lanes,
    lanes_of,
    load,
    prefetch,
    select,
    size_of,
    splat,
    stack_array,
    store,
)
from numr.store.target import AVX2, AVX512, NEON, host_target

#: The vectors that are read from one end before the next choice of an end.
_BLOCK_VECTORS = 8
_BLOCKS_AHEAD = 4


def _has(feature: str) -> bool:
    """Return whether the processor has the x86 instructions of the level, which may only be imitated."""
    target = host_target()
    return f"+{feature}" in target.features.split(",") or (feature, target.cpu) == ("avx2", "haswell")


def _table(entries: list[int], kind: Any) -> Any:
    module = builder().module
    name = f"lane_order.{kind}.{len(entries)}"
    if name not in module.globals:
        array = ir.ArrayType(ir.IntType(kind.bitwidth), len(entries))
        table = ir.GlobalVariable(module, array, name)
        table.linkage, table.global_constant, table.align = "internal", True, 64
        table.initializer = ir.Constant(array, entries)
    return Value(PointerType(kind), builder().bitcast(module.globals[name], ADDRESS))


def _lane_orders(lanes: int, pieces: int) -> list[list[int]]:
    """Return, for each mask, the pieces of the lanes that it has and then those of the others."""
    orders = (sorted(range(lanes), key=lambda lane: ~mask >> lane & 1) for mask in range(1 << lanes))
    return [[lane * pieces + piece for lane in order for piece in range(pieces)] for order in orders]


def _chosen_first(vector: Any, mask_bits: Any) -> Any:
    """Return the vector with the lanes of a mask moved to the front, by a permutation from a table."""
    lanes = vector.type.lanes
    if lanes == 8:
        # Four bits for each lane keep the table small. The instruction ignores an index's high bits.
        packed = [sum(x << 4 * at for at, x in enumerate(order)) for order in _lane_orders(lanes, 1)]
        shifts = Value(vector.type, ir.Constant(vector.ir.type, list(range(0, 32, 4))))
        indices = splat(_table(packed, vector.type.element)[mask_bits], vector) >> shifts
    else:
        kind = types.int32 if LEVEL is AVX2 else types.int8
        orders = _lane_orders(lanes, 8 * size_of(vector) // kind.bitwidth)
        table = _table([x for order in orders for x in order], kind)
        indices = load(table + mask_bits * len(orders[0]))
    pieces = builder().bitcast(vector.ir, indices.ir.type)
    return Value(vector.type, builder().bitcast(_permute(pieces, indices), vector.ir.type))


def _permute(pieces: Any, indices: Any) -> Any:
    if LEVEL is AVX512 and _has("avx512f"):
        return call_symbol("llvm.x86.avx512.permvar.di.512", pieces.type, pieces, indices.ir)
    if LEVEL is AVX2 and _has("avx2"):
        return call_symbol("llvm.x86.avx2.permd", pieces.type, pieces, indices.ir)
    if LEVEL is NEON and not host_target().is_x86:
        return call_symbol("llvm.aarch64.neon.tbl1.v16i8", pieces.type, pieces, indices.ir)
    count = indices.type.lanes
    return gather_scalars(
        [builder().extract_element(pieces, (indices[x] & count - 1).ir) for x in range(count)]
    )


def _compress(vector: Any, mask: Any) -> Any:
    name = f"llvm.x86.avx512.mask.compress.{type_suffix(vector.ir.type)}"
    return Value(vector.type, call_symbol(name, vector.ir.type, vector.ir, vector.ir, mask.ir))


def _store_under(target: Pointer, vector: Any, mask_bits: Any) -> None:
    lanes = vector.type.lanes
    mask = builder().bitcast(
        builder().trunc(mask_bits.ir, ir.IntType(lanes)), ir.VectorType(ir.IntType(1), lanes)
    )
    name = f"llvm.masked.store.{type_suffix(vector.ir.type)}.p0"
    call_symbol(name, ir.VoidType(), vector.ir, target.ir, I32(1), mask)


class _Ends:
    """Where the next small key goes, and where the last large one went."""

    def __init__(self, keys: Pointer, count: Any, pivot: Any) -> None:
        self.keys, self.pivot, self.left, self.right = keys, cast(pivot, keys), Variable(0), Variable(count)
        lanes = lanes_of(keys)
        self.compresses = lanes == 16 and _has("avx512f")
        #: How many keys move together. Where lanes cannot be permuted cheaply, single keys are quicker.
        self.lanes = lanes if self.compresses or (LEVEL.features and 2 < lanes < 16) else 1

    def read(self, source: Pointer) -> Any:
        return load(source, self.lanes)

    def place(self, vector: Any, skipped: Any = None) -> None:
        """Send each key to its end, but for the first `skipped`. Both ends must have room for a vector."""
        small = vector < self.pivot
        if skipped is not None:
            small &= ~first_lanes(skipped, self.lanes)
        bits = builder().zext(builder().bitcast(small.ir, ir.IntType(self.lanes)), ir.IntType(64))
        count = Value(types.int64, call_intrinsic("ctpop", bits))
        left, right = self.keys + self.left.value, self.keys + self.right.value - self.lanes
        if self.compresses:
            store(left, _compress(vector, small))
            _store_under(right + count, _compress(vector, ~small), (1 << self.lanes) - 1 >> count)
        else:
            arranged = vector if self.lanes == 1 else _chosen_first(vector, Value(types.int64, bits))
            store(left, arranged)
            store(right, arranged)
        self.left.value += count
        self.right.value += count - self.lanes + (0 if skipped is None else skipped)


@staged
def _partition(keys: Pointer, count: int, pivot: int) -> int:
    ends = _Ends(keys, count, pivot)
    lanes = ends.lanes
    block = _BLOCK_VECTORS * lanes
    # Setting a block aside from each end makes the room into which the other keys are written.
    held, front = stack_array(keys, 3 * block), block + count % block
    offsets = range(0, block, lanes)
    pending = [Variable(ends.read(keys + count - block + at)) for at in offsets]
    with loop(0, front, lanes) as at:
        store(held + block + at, ends.read(keys + at))
    first, last = Variable(front), Variable(count - block)
    with loop(front, count - block, block):
        from_front = first.value - ends.left.value <= ends.right.value - last.value
        source = keys + select(from_front, first.value, last.value - block)
        first.value += select(from_front, block, 0)
        last.value -= select(from_front, 0, block)
        ahead = source + select(from_front, _BLOCKS_AHEAD * block, -_BLOCKS_AHEAD * block)
        for at in range(0, block, CACHE_LINE_BYTES // size_of(keys)):
            prefetch(ahead + at)
        # A block is placed one round after it is read, so that the choice of an end delays nothing.
        placed = [vector.value for vector in pending]
        for vector, at in zip(pending, offsets, strict=True):
            vector.value = ends.read(source + at)
        for vector in placed:
            ends.place(vector)
    for vector, at in zip(pending, offsets, strict=True):
        store(held + at, vector.value)
    # The odd keys go first. Then the gap is whole vectors, and the last two stores coincide.
    odd = count % lanes
    ends.place(ends.read(held + block + front - lanes), lanes - odd)
    with loop(0, block + front - odd, lanes) as at:
        ends.place(ends.read(held + at))
    return ends.left.value


@shared
def partition(keys: Pointer, count: int, pivot: int) -> int:
    """Move the keys that are less than `pivot` before the others, and return how many they are."""
    if count >= 2 * _BLOCK_VECTORS * lanes_of(keys):
        return _partition(keys, count, pivot)
    small = 0
    for at in range(count):
        key = keys[at]
        keys[at] = keys[small]
        keys[small] = key
        small += int(key < pivot)
    return small
