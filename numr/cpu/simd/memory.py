"""Loads and stores. None needs alignment, and `lanes=0` means one register's worth."""

from __future__ import annotations

from typing import Any, TypeAlias

from llvmlite import ir
from numba import types

from numr.cpu.jit import Const, Pointer, staged
from numr.cpu.jit.emitter import I32, I64, builder, call_symbol, gather_scalars, llvm_type, type_suffix
from numr.cpu.jit.types import ADDRESS, PointerType, VectorType, is_bool
from numr.cpu.jit.values import Value, convert, mask_for
from numr.cpu.simd.geometry import CACHE_LINE_BYTES, element_of, vector_type

Vector: TypeAlias = Value


@staged
def load(pointer: Pointer, lanes: Const = 0) -> Any:
    """Return the consecutive elements at `pointer`."""
    if is_bool(pointer.type):
        return load(as_bytes(pointer), lanes) != 0
    kind = vector_type(pointer, lanes)
    return Value(kind, builder().load(pointer.pointing_to(llvm_type(kind)), align=1))


@staged
def store(pointer: Pointer, vector: Vector) -> None:
    stored = _as_stored(pointer, vector).ir
    builder().store(stored, pointer.pointing_to(stored.type), align=1)


@staged
def load_first(pointer: Pointer, count: int, lanes: Const = 0) -> Any:
    """As `load`, but only the first `count` elements are read, and the other lanes are zero."""
    if is_bool(pointer.type):
        return load_first(as_bytes(pointer), count, lanes) != 0
    kind = vector_type(pointer, lanes)
    zero, mask = ir.Constant(llvm_type(kind), None), mask_for(first_lanes(count, kind.lanes), kind)
    name = f"llvm.masked.load.{type_suffix(zero.type)}.p0"
    return Value(kind, call_symbol(name, zero.type, pointer.ir, I32(1), mask, zero))


@staged
def store_first(pointer: Pointer, vector: Vector, count: int) -> None:
    """Store the first `count` lanes, and touch no other memory."""
    stored = _as_stored(pointer, vector)
    mask = mask_for(first_lanes(count, stored.type.lanes), stored.type)
    name = f"llvm.masked.store.{type_suffix(stored.ir.type)}.p0"
    call_symbol(name, ir.VoidType(), stored.ir, pointer.ir, I32(1), mask)


@staged
def load_strided(pointer: Pointer, stride: int, lanes: Const = 0) -> Any:
    """Return the elements `pointer[lane * stride]`."""
    return from_lanes([pointer[lane * stride] for lane in range(vector_type(pointer, lanes).lanes)])


@staged
def store_strided(pointer: Pointer, stride: int, vector: Vector) -> None:
    for lane in range(vector.type.lanes):
        pointer[lane * stride] = vector[lane]


@staged
def from_lanes(scalars: Any) -> Any:
    """Return the vector of a tuple of scalars."""
    kind = VectorType(scalars[0].type, len(scalars))
    if isinstance(kind.element, types.Complex):
        scalars = [part for scalar in scalars for part in (scalar.real, scalar.imag)]
    return Value(kind, gather_scalars([scalar.ir for scalar in scalars]))


@staged
def first_lanes(count: int, lanes: Const) -> Any:
    """Return the mask of the first `count` lanes. Any count is allowed that fits 32 bits."""
    kind = VectorType(types.int32, lanes)
    return Value(kind, ir.Constant(llvm_type(kind), list(range(lanes)))) < count


@staged
def prefetch(pointer: Pointer, level: Const = 1) -> None:
    """Ask for a line in the cache of that level. The address need not be valid."""
    call_symbol("llvm.prefetch.p0", ir.VoidType(), pointer.ir, I32(0), I32(4 - level), I32(1))


@staged
def stack_array(like: Any, count: Const) -> Any:
    """Return room for `count` such elements, aligned, until the enclosing kernel returns."""
    element = element_of(like)
    # Touch each page of a large frame, so that it cannot leap over a stack's guard page.
    set.add(builder().function.attributes, '"probe-stack"="inline-asm"')
    with builder().goto_entry_block():
        room = builder().alloca(ir.ArrayType(llvm_type(_stored_type(element)), count))
    room.align = CACHE_LINE_BYTES
    return Value(PointerType(element), builder().bitcast(room, ADDRESS))


@staged
def as_pointer(pointer: Pointer, like: Any) -> Any:
    """Return the same address, as a pointer to the elements of `like`."""
    return Value(PointerType(element_of(like)), pointer.ir)


@staged
def as_bytes(pointer: Pointer) -> Any:
    return as_pointer(pointer, types.uint8)


@staged
def as_reals(pointer: Pointer) -> Any:
    """Return a pointer to the parts of complex elements; a real pointer is unchanged."""
    return as_pointer(pointer, getattr(pointer.type.element, "underlying_float", pointer.type.element))


@staged
def skip_bytes(pointer: Pointer, count: int) -> Any:
    return as_pointer(as_bytes(pointer) + count, pointer)


@staged
def address_of(pointer: Pointer) -> Any:
    return Value(types.int64, builder().ptrtoint(pointer.ir, I64))


@staged
def pointer_at(address: int, like: Any) -> Any:
    return Value(PointerType(element_of(like)), builder().inttoptr(convert(address, types.int64).ir, ADDRESS))


def _stored_type(element: Any) -> Any:
    return types.uint8 if is_bool(element) else element


def _as_stored(pointer: Pointer, vector: Vector) -> Any:
    if vector.type.element != pointer.type.element:
        raise TypeError(f"cannot store a {vector.type} through a {pointer.type}")
    return convert(vector, VectorType(_stored_type(vector.type.element), vector.type.lanes))
