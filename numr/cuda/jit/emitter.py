"""Where a kernel's instructions are written. Compiling holds one lock, so one kernel is open at a time."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from llvmlite import ir

from numr.contract import DType, bool_, float32, float64

I1, I8, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 32, 64))
VOID = ir.VoidType()
GLOBAL, SHARED = 1, 3


@dataclass
class Draft:
    """The kernel that is being written."""

    builder: Any
    threads: int
    shared_bytes: int = 0
    #: How many blocks must fit a multiprocessor at once, which caps the registers.
    resident_blocks: int = 1
    #: Of the GPU that it is for.
    capability: tuple[int, int] = (8, 0)


_drafts: list[Draft] = []


@contextlib.contextmanager
def drafting(function: Any, threads: int) -> Iterator[Draft]:
    """Write the body of an LLVM function. Its first block is kept for variables."""
    variables, code = function.append_basic_block(), function.append_basic_block()
    ir.IRBuilder(variables).branch(code)
    _drafts.append(Draft(ir.IRBuilder(code), threads))
    try:
        yield _drafts[-1]
        builder().ret_void()
    finally:
        _drafts.pop()


def draft() -> Draft:
    if not _drafts:
        raise TypeError("kernel code runs only while it is compiled: launch it through a runtime")
    return _drafts[-1]


def builder() -> Any:
    return draft().builder


def llvm_type(dtype: DType) -> Any:
    """Return the type of a register. A narrow float is its bits."""
    if dtype is bool_:
        return I1
    return (
        ir.FloatType()
        if dtype is float32
        else ir.DoubleType()
        if dtype is float64
        else ir.IntType(dtype.bits)
    )


def call_symbol(name: str, result: Any, *arguments: Any) -> Any:
    """Call an intrinsic of LLVM or NVVM, with LLVM values."""
    module = builder().module
    if name not in module.globals:
        ir.Function(module, ir.FunctionType(result, [argument.type for argument in arguments]), name)
    return builder().call(module.globals[name], arguments)


def assemble(text: str, results: Sequence[Any], arguments: Sequence[Any], *, is_pure: bool) -> list[Any]:
    """Write one PTX instruction, in which `$0` and on are the results and then the arguments."""
    constraints = [
        *(f"={_REGISTERS[str(x)]}" for x in results),
        *(_REGISTERS[str(x.type)] for x in arguments),
    ]
    returned = ir.LiteralStructType(results) if len(results) > 1 else results[0] if results else VOID
    signature = ir.FunctionType(returned, [x.type for x in arguments])
    constraints += [] if is_pure else ["~{memory}"]
    call = builder().asm(signature, text, ",".join(constraints), arguments, side_effect=not is_pure)
    if not is_pure:
        call.attributes.add("convergent")
    if len(results) > 1:
        return [builder().extract_value(call, at) for at in range(len(results))]
    return [call] if results else []


_REGISTERS = {"i16": "h", "i32": "r", "i64": "l", "float": "f", "double": "d"}
