"""Atomics, and the calls into the system that the pool is made of."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types

from numr.cpu.jit import Const, Pointer, staged
from numr.cpu.jit.emitter import I32, I64, builder, call_symbol, emitting, global_named
from numr.cpu.jit.marshal import pack, unpack
from numr.cpu.jit.types import ADDRESS, PointerType
from numr.cpu.jit.values import Value, convert
from numr.cpu.simd import address_of, pointer_at
from numr.cpu.threads.state import SYMBOL
from numr.store.target import host_target

_TASK = ir.FunctionType(ir.VoidType(), [I64, I64, I64])


@staged
def pool_state() -> Any:
    return Value(PointerType(types.int64), global_named(SYMBOL))


@staged
def static_word() -> Any:
    """Return a pointer to a word that starts at 0 and lasts from call to call. Each use has its own."""
    module = builder().module
    word = ir.GlobalVariable(module, I64, module.get_unique_name("word"))
    word.linkage, word.initializer = "internal", I64(0)
    return Value(PointerType(types.int64), builder().bitcast(word, ADDRESS))


@staged
def read(word: Pointer) -> Any:
    return Value(types.int64, builder().load_atomic(word.pointing_to(I64), "seq_cst", 8))


@staged
def exchange(word: Pointer, new: int) -> Any:
    """Write a word and return what it held."""
    return _modify("xchg", word, new)


@staged
def fetch_add(word: Pointer, amount: int) -> Any:
    return _modify("add", word, amount)


def _modify(operation: str, word: Pointer, operand: Any) -> Value:
    old = builder().atomic_rmw(operation, word.pointing_to(I64), convert(operand, types.int64).ir, "seq_cst")
    return Value(types.int64, old)


@staged
def pause() -> None:
    """Tell the processor that this is a spin loop."""
    if host_target().is_x86:
        call_symbol("llvm.x86.sse2.pause", ir.VoidType())
    elif host_target().triple.startswith(("aarch64", "arm64")):
        call_symbol("llvm.aarch64.isb", ir.VoidType(), I32(15))  # its own `yield` takes no time


@staged
def call_system(name: Const, *words: Any) -> Any:
    """Call a C function that takes pointers or ints and returns an int, or nothing that is read."""
    return convert(Value(types.int32, call_symbol(name, I32, *(pack(x).ir for x in words))), types.int64)


@staged
def new_lock() -> Any:
    """Return the address of a CPython lock, or 0. Any thread may release one, and none needs the GIL."""
    return Value(types.int64, call_symbol("PyThread_allocate_lock", I64))


@staged
def start_thread(body: Any, seat: int) -> Any:
    """Run `body(seat)` on a new thread, and return whether the system gave one."""
    start = _new_function(ir.FunctionType(I64, [I64]))
    with emitting(start):
        body(Value(types.int64, start.args[0]))
        builder().ret(I64(0))
    handle = Value(PointerType(types.int64), builder().bitcast(_on_stack(I64(0)), ADDRESS))
    return call_system("pthread_create", handle, 0, _address(start), seat) == 0


@staged
def closure(task: Any, arguments: Any) -> Any:
    """Return the addresses of a function and of its argument, for `run_closure`. Both live on this stack."""
    bundle = pack(arguments)
    function = _new_function(_TASK)
    with emitting(function):
        argument, index, seat = (unpack(types.int64, word) for word in function.args)
        loaded = builder().load(pointer_at(argument, types.uint8).pointing_to(bundle.ir.type))
        task(index, seat, *unpack(bundle.type, loaded))
        builder().ret_void()
    return _address(function), _address(_on_stack(bundle.ir))


@staged
def run_closure(function: int, argument: int, index: int, seat: int) -> None:
    words = [convert(word, types.int64).ir for word in (function, argument, index, seat)]
    builder().call(builder().inttoptr(words[0], _TASK.as_pointer()), words[1:])


def _new_function(prototype: Any) -> Any:
    module = builder().module
    function = ir.Function(module, prototype, module.get_unique_name("closure"))
    function.linkage = "internal"
    return function


def _on_stack(llvm: Any) -> Any:
    with builder().goto_entry_block():
        slot = builder().alloca(llvm.type)
    builder().store(llvm, slot)
    return slot


def _address(llvm: Any) -> Any:
    return address_of(Value(PointerType(types.uint8), llvm))
