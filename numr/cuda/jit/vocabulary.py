"""The words of a printed scalar function, as one thread's instructions."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from llvmlite import ir

from numr.contract import DType, bool_, float32, integer_dtype, uint16
from numr.cuda.jit import values
from numr.cuda.jit.control import Variable, Variables, when, while_
from numr.cuda.jit.emitter import GLOBAL, I32, assemble, builder, llvm_type
from numr.cuda.jit.values import Number, Value, from_parts, parts_of
from numr.scalar import casts
from numr.scalar.elements import record
from numr.scalar.expression import Expression, machine_parts
from numr.scalar.printer import python_function

Values = Sequence[Value]
Body = Callable[..., Values]

_CONVERSIONS = {
    "float16_to_float32": ("cvt.f32.f16", float32),
    "float32_to_float16": ("cvt.rn.f16.f32", uint16),
    "float32_to_bfloat16": ("cvt.rn.bf16.f32", uint16),
}


class _Vocabulary:
    add, subtract, multiply = map(staticmethod, (operator.add, operator.sub, operator.mul))
    divide, quotient = staticmethod(operator.truediv), staticmethod(operator.floordiv)
    bit_and, bit_or, bit_xor = map(staticmethod, (operator.and_, operator.or_, operator.xor))
    shift_left, shift_right = map(staticmethod, (operator.lshift, operator.rshift))
    less, less_equal, equal = map(staticmethod, (operator.lt, operator.le, operator.eq))
    bit_not, select = staticmethod(operator.invert), staticmethod(values.select)
    fma, sqrt, floor = staticmethod(values.fma), staticmethod(values.sqrt), staticmethod(values.floor)
    constant = staticmethod(values.from_bits)

    def negate(self, x: Value) -> Value:
        """A float's sign is changed as a bit, since the instruction leaves that of NaN undefined."""
        return _on_bits(x, lambda bits: bits ^ 1 << x.dtype.bits - 1) if x.dtype.kind == "f" else -x

    def absolute(self, x: Value) -> Value:
        return _on_bits(x, lambda bits: bits & (1 << x.dtype.bits - 1) - 1)

    def rint(self, x: Value) -> Value:
        return _converted(f"cvt.rni.f{x.dtype.bits}.f{x.dtype.bits}", x.dtype, x)

    def convert(self, dtype: DType, x: Value) -> Value:
        return values.convert(x, dtype)

    def bitcast(self, dtype: DType, x: Value) -> Value:
        return values.bitcast(x, dtype)

    def lookup(self, dtype: DType, table: tuple[int, ...], index: Value) -> Value:
        raw, module = integer_dtype(dtype.bits, signed=False), builder().module
        name = f"table_{dtype}_{abs(hash(table)):x}"
        if name not in module.globals:
            entries = ir.Constant(ir.ArrayType(llvm_type(raw), len(table)), table)
            data = ir.GlobalVariable(module, entries.type, name, GLOBAL)
            data.initializer, data.global_constant, data.linkage = entries, True, "internal"
        found = Value(raw, builder().load(builder().gep(module.globals[name], [I32(0), index.ir])))
        return found != 0 if dtype is bool_ else values.bitcast(found, dtype)

    def named(self, name: str, x: Value, body: Body, captured: Values) -> Values:
        return [_converted(*_CONVERSIONS[name], x)] if name in _CONVERSIONS else body(x, *captured)

    def branch(self, condition: Value, otherwise: Values, body: Body, captured: Values) -> Values:
        results = Variables(otherwise)
        with when(condition):
            results.values = body(*captured)
        return results.values

    def loop(self, limit: int, active: Value, state: Values, body: Body, captured: Values) -> Values:
        rounds, running, current = Variable(0), Variable(active), Variables(state)
        with while_(lambda: running.value & (rounds.value < limit)):
            running.value, *current.values = body(*current.values, *captured)
            rounds.value += 1
        return current.values


def _on_bits(x: Value, change: Callable[[Value], Value]) -> Value:
    return values.bitcast(change(values.bitcast(x, integer_dtype(x.dtype.bits, signed=False))), x.dtype)


def _converted(instruction: str, dtype: DType, x: Value) -> Value:
    return Value(dtype, *assemble(f"{instruction} $0, $1;", [llvm_type(dtype)], [x.ir], is_pure=True))


@cache
def _printed(expression: Expression) -> Callable[..., tuple[Any, ...]]:
    return python_function(expression, _Vocabulary())


def evaluate(expression: Expression, *elements: Number) -> list[Number]:
    """Return the expression's outputs for one element of each of its inputs."""
    parts = [part for x in elements for part in parts_of(x)]
    if [part.dtype for part in parts] != [part for x in expression.inputs for part in machine_parts(x)]:
        raise TypeError(f"an expression of {expression.inputs} cannot take {[x.dtype for x in elements]}")
    results = iter(_printed(expression)(*parts))
    return [from_parts([next(results) for _ in machine_parts(x)]) for x in expression.outputs]


def scalar(function: Callable[..., Any], *elements: Number) -> Number:
    """Apply a function of `numr.scalar` to machine or complex numbers."""
    results = evaluate(record(function, *(x.dtype for x in elements)), *elements)
    return results if len(results) > 1 else results[0]


def cast(x: Number, source: DType, target: DType) -> Number:
    """Convert an element between any two dtypes, as the contract says."""
    return evaluate(_casting(source, target), x)[0]


@cache
def _casting(source: DType, target: DType) -> Expression:
    return record(lambda x: casts.cast(x, target), source)
