"""Where staged code writes its instructions. Compiling holds the store's lock, so one stack serves."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any

from llvmlite import ir
from numba.core.datamodel import default_manager

from numr.cpu.jit.builder import Builder
from numr.cpu.jit.types import NumbaType

I32 = ir.IntType(32)
I64 = ir.IntType(64)

_builders: list[Any] = []


@contextlib.contextmanager
def emitting(function: Any) -> Iterator[None]:
    """Write the body of an LLVM function."""
    _builders.append(Builder(function.append_basic_block()))
    try:
        yield
    finally:
        _builders.pop()


def builder() -> Any:
    """Return the llvmlite builder of the function being written."""
    if not _builders:
        raise TypeError("kernel code runs only once compiled: reach it through an Entry")
    return _builders[-1]


@functools.cache
def llvm_type(kind: NumbaType) -> Any:
    return default_manager.lookup(kind).get_value_type()


def call_symbol(name: str, result: Any, *arguments: Any) -> Any:
    """Call an LLVM intrinsic or a C function, with LLVM values."""
    module = builder().module
    if name not in module.globals:
        ir.Function(module, ir.FunctionType(result, [argument.type for argument in arguments]), name)
    return builder().call(module.globals[name], arguments)


def global_named(name: str) -> Any:
    """Return the address of memory that the process provides."""
    module = builder().module
    return module.globals.get(name) or ir.GlobalVariable(module, ir.IntType(8), name)


def type_suffix(llvm: Any) -> str:
    """Return how the names of LLVM's overloaded intrinsics spell a type."""
    if isinstance(llvm, ir.VectorType):
        return f"v{llvm.count}{type_suffix(llvm.element)}"
    return {"float": "f32", "double": "f64"}.get(str(llvm), str(llvm))


def call_intrinsic(name: str, *arguments: Any) -> Any:
    """Call `llvm.<name>`, overloaded on the type that it both takes first and returns."""
    result = arguments[0].type
    return call_symbol(f"llvm.{name}.{type_suffix(result)}", result, *arguments)


def pick(a: Any, b: Any, positions: Sequence[int]) -> Any:
    """Return the given positions of two LLVM vectors laid end to end."""
    return builder().shuffle_vector(a, b, _positions(*positions))


@functools.cache
def _positions(*positions: int) -> Any:
    return ir.Constant(ir.VectorType(I32, len(positions)), list(positions))


def gather_scalars(scalars: Sequence[Any]) -> Any:
    """Return an LLVM vector of these LLVM scalars."""
    vector = ir.Constant(ir.VectorType(scalars[0].type, len(scalars)), None)
    for lane, scalar in enumerate(scalars):
        vector = builder().insert_element(vector, scalar, I32(lane))
    return vector
