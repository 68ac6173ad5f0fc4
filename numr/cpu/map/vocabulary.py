"""The words of a printed scalar function, as SIMD instructions. For staged code."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir

from numr.contract import DType, bool_, float16, float32, float64, integer_dtype
from numr.cpu import simd
from numr.cpu.jit import Variable, when
from numr.cpu.jit.emitter import builder, call_intrinsic, llvm_type
from numr.cpu.jit.types import ADDRESS, PointerType, VectorType, numba_type
from numr.cpu.jit.values import Value, convert
from numr.cpu.simd import Vector
from numr.store.target import host_target

Vectors = Sequence[Vector]

#: Elsewhere LLVM would call helpers that the process may lack.
_CONVERTS_FLOAT16 = (
    "+f16c" in host_target().features
    or host_target().cpu == "haswell"  # a forced level names a model, and lists no features
    or host_target().triple.startswith(("aarch64", "arm64"))
)


class Vocabulary:
    """Every value is a vector of `lanes` lanes, whatever its type."""

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes

    add, subtract, multiply = map(staticmethod, (operator.add, operator.sub, operator.mul))
    divide = staticmethod(operator.truediv)
    bit_and, bit_or, bit_xor = map(staticmethod, (operator.and_, operator.or_, operator.xor))
    shift_left, shift_right = map(staticmethod, (operator.lshift, operator.rshift))
    less, less_equal, equal = map(staticmethod, (operator.lt, operator.le, operator.eq))
    negate, bit_not = staticmethod(operator.neg), staticmethod(operator.invert)
    absolute, select = staticmethod(abs), staticmethod(simd.select)
    fma, sqrt = staticmethod(simd.fma), staticmethod(simd.sqrt)

    def quotient(self, a: Vector, b: Vector) -> Vector:
        """No processor divides vectors of integers, but a float that holds them divides them exactly."""
        if simd.size_of(a) == 8:
            return a // b
        wide = float64 if simd.size_of(a) == 4 else float32
        return simd.cast(simd.cast(a, wide) / simd.cast(b, wide), a)

    def floor(self, x: Vector) -> Vector:
        return Value(x.type, call_intrinsic("floor", x.ir))

    def rint(self, x: Vector) -> Vector:
        return Value(x.type, call_intrinsic("rint", x.ir))

    def convert(self, dtype: DType, x: Vector) -> Vector:
        return simd.cast(x, dtype)

    def bitcast(self, dtype: DType, x: Vector) -> Vector:
        return simd.bit_cast(x, dtype)

    def constant(self, dtype: DType, bits: int) -> Vector:
        raw = VectorType(numba_type(dtype if dtype is bool_ else _raw(dtype)), self.lanes)
        return self.bitcast(dtype, convert(bits, raw))

    def lookup(self, dtype: DType, table: tuple[int, ...], index: Vector) -> Vector:
        entry, module = numba_type(_raw(dtype)), builder().module
        entries = ir.Constant(ir.ArrayType(llvm_type(entry), len(table)), table)
        name = f"table.{dtype}.{hash(table):x}"
        if name not in module.globals:
            data = ir.GlobalVariable(module, entries.type, name)
            data.initializer, data.global_constant, data.linkage = entries, True, "internal"
        start = Value(PointerType(entry), builder().bitcast(module.globals[name], ADDRESS))
        found = simd.from_lanes([start[index[lane]] for lane in range(self.lanes)])
        return found != 0 if dtype is bool_ else self.bitcast(dtype, found)

    def named(self, name: str, x: Vector, body: Callable[..., Any], captured: Vectors) -> Vectors:
        halves = ir.VectorType(ir.HalfType(), self.lanes)
        if name == "float16_to_float32" and _CONVERTS_FLOAT16:
            kind = VectorType(numba_type(float32), self.lanes)
            return [Value(kind, builder().fpext(builder().bitcast(x.ir, halves), llvm_type(kind)))]
        if name == "float32_to_float16" and _CONVERTS_FLOAT16:
            kind = VectorType(numba_type(float16), self.lanes)
            return [Value(kind, builder().bitcast(builder().fptrunc(x.ir, halves), llvm_type(kind)))]
        return body(x, *captured)

    def branch(
        self, condition: Vector, otherwise: Vectors, body: Callable[..., Any], captured: Vectors
    ) -> Vectors:
        results = [Variable(value) for value in otherwise]
        with when(simd.any_lane(condition), likely=False):
            assign(results, body(*captured), where=condition)
        return values_of(results)

    def loop(
        self, limit: int, active: Vector, state: Vectors, body: Callable[..., Any], captured: Vectors
    ) -> Vectors:
        rounds, running, current = Variable(0), Variable(active), [Variable(value) for value in state]
        test, one_round, done = (builder().append_basic_block() for _ in range(3))
        builder().branch(test)
        builder().position_at_end(test)
        builder().cbranch((simd.any_lane(running.value) & (rounds.value < limit)).ir, one_round, done)
        builder().position_at_end(one_round)
        unfinished, *following = body(*values_of(current), *captured)
        assign(current, following, where=running.value)
        running.value &= unfinished
        rounds.value += 1
        builder().branch(test)
        builder().position_at_end(done)
        return values_of(current)


def values_of(variables: Sequence[Variable]) -> Vectors:
    return [variable.value for variable in variables]


def assign(variables: Sequence[Variable], values: Vectors, where: Vector | None = None) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.value = value if where is None else simd.select(where, value, variable.value)


def _raw(dtype: DType) -> DType:
    return integer_dtype(dtype.bits, signed=False)
