"""Numba's nopython pipeline, cut short at LLVM IR.

`numba.njit` optimises and JIT-compiles each helper, then does so again inside each caller, and
first loads every NumPy function that it knows. Kernels need none of that: each function is only
typed and lowered, in a context that knows scalars, tuples, `range` and our own types, and
objects.py optimises the linked whole once. Division never raises, and fast-math is off.
"""

from __future__ import annotations

import functools
import operator
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba.core import (
    base,
    callconv,
    cgutils,
    compiler,
    funcdesc,
    imputils,
    lowering,
    typed_passes,
    types,
    typing,
    untyped_passes,
)
from numba.core.compiler_lock import global_compiler_lock
from numba.core.datamodel import models, register_default
from numba.core.typing.templates import builtin_registry
from numba.cpython import builtins, iterators, numbers, rangeobj, tupleobj  # noqa: F401  (they register)

from numr.cpu.jit.emitter import builder, emitting
from numr.cpu.jit.functions import Function, FunctionType, Kernel, Unit, callees
from numr.cpu.jit.marshal import FIXED_TYPES
from numr.cpu.jit.operators import OPERATORS, PARTS, is_ours
from numr.cpu.jit.types import NumbaType, RecordModel, RecordType, VectorType
from numr.cpu.jit.values import Value
from numr.store.target import host_target


@dataclass(frozen=True)
class Lowered:
    text: str
    result: NumbaType
    callees: list[Unit]


class _MethodType(FunctionType):
    """A record's method, bound. Its value is the record."""

    def __init__(self, function: Function, receiver: RecordType) -> None:
        self.receiver, self.fields = receiver, receiver.fields
        super().__init__(function)

    @property
    def key(self) -> Any:
        return self.function, self.receiver

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        return self.function.resolve((self.receiver, *arguments), keywords).as_method()


register_default(_MethodType)(RecordModel)


@functools.cache
def _member(cls: type, name: str) -> Function | None:
    member = None if name in cls.__annotations__ else getattr(cls, name, None)
    python = member.fget if isinstance(member, property) else member
    return python if python is None or isinstance(python, Function) else Kernel(python, inline=True)


def _getter(kind: NumbaType, name: str) -> Function | None:
    """Return what computes an attribute, if it is a record's property or a part of a vector."""
    if isinstance(kind, VectorType):
        return PARTS.get(name)
    return _member(kind.cls, name) if isinstance(getattr(kind.cls, name, None), property) else None


class _OperatorType(types.Function):
    """An operator or builtin: ours for our types, and Numba's for its own."""

    def __init__(self, python: Any, numbas: Any) -> None:
        self.python, self.numbas = python, numbas
        self._signatures: dict[Any, Any] = {}
        super().__init__(numbas.templates)

    @property
    def key(self) -> Any:
        return self.python

    def ours(self, arguments: Any) -> Function | None:
        if isinstance(arguments[0], RecordType) and self.python in (operator.getitem, operator.setitem):
            return _member(arguments[0].cls, f"__{self.python.__name__}__")
        return OPERATORS[self.python] if is_ours(self.python, arguments) else None

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        arguments = tuple(arguments)
        # Numba tries dozens of templates for each `+`, on each round of inference.
        if arguments not in self._signatures:
            if ours := self.ours(arguments):
                self._signatures[arguments] = ours.resolve(arguments, {})
            else:
                self._signatures[arguments] = self.numbas.get_call_type(context, arguments, keywords)
        return self._signatures[arguments]


register_default(_OperatorType)(models.OpaqueModel)


class _TypingContext(typing.BaseContext):
    def load_additional_registries(self) -> None:
        self.install_registry(builtin_registry)

    def resolve_value_type(self, value: Any) -> Any:
        function = getattr(value, "constructor", value) if isinstance(value, type) else value
        if isinstance(function, Function):
            return function.numba_type
        if callable(value) and value in OPERATORS:
            return _OperatorType(value, super().resolve_value_type(value))
        return super().resolve_value_type(value)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if function in OPERATORS:
            function = self.resolve_value_type(function)
        if isinstance(function, FunctionType | _OperatorType):
            return function.get_call_type(self, arguments, keywords)
        return super().resolve_function_type(function, arguments, keywords)

    def resolve_getattr(self, kind: NumbaType, name: str) -> Any:
        if not isinstance(kind, RecordType | VectorType):
            return super().resolve_getattr(kind, name)
        if getter := _getter(kind, name):
            return getter.result_type((kind,))
        method = isinstance(kind, RecordType) and _member(kind.cls, name)
        return _MethodType(method, kind) if method else getattr(kind, "fields", {}).get(name)


class _TargetContext(base.BaseContext):
    def init(self) -> None:
        self.error_model = callconv.create_error_model("numpy", self)

    def load_additional_registries(self) -> None:
        self.install_registry(imputils.builtin_registry)

    @functools.cached_property
    def call_conv(self) -> Any:
        return callconv.CPUCallConv(self)

    @functools.cached_property
    def target_data(self) -> Any:
        self._machine = host_target().machine()
        return self._machine.target_data

    def codegen(self) -> None:
        """There is none: objects.py makes the machine code."""

    def get_env_name(self, description: Any) -> str:
        return "unused_environment"

    def get_function(self, function: Any, signature: Any, _firstcall: bool = True) -> Any:
        kinds = signature.as_function().args
        if function in OPERATORS:
            function = self.typing_context.resolve_value_type(function)
        if isinstance(function, _OperatorType):
            callee, function = function.ours(kinds), function.numbas
        else:
            callee = getattr(function, "function", None)
        if not isinstance(callee, Function):
            return super().get_function(function, signature, _firstcall)

        def emit(into: Any, arguments: Any, location: Any = None) -> Any:
            with emitting(into):
                return callee.emit([Value(*pair) for pair in zip(kinds, arguments, strict=True)]).ir

        return emit

    def get_getattr(self, kind: NumbaType, name: str) -> Any:
        if not isinstance(kind, RecordType | VectorType):
            return super().get_getattr(kind, name)

        def read(context: Any, into: Any, _: Any, value: Any, attribute: str) -> Any:
            if getter := _getter(kind, name):
                with emitting(into):
                    return getter.emit([Value(kind, value)]).ir
            return into.extract_value(value, list(kind.fields).index(name)) if name in kind.fields else value

        return read


class _Library:
    """Takes the place of Numba's code library, and only keeps the module."""

    def create_ir_module(self, name: str) -> Any:
        self.module = ir.Module(name)
        return self.module

    def add_ir_module(self, module: Any) -> None:
        """The module is the one already kept."""


@functools.cache
def _contexts() -> tuple[_TypingContext, _TargetContext]:
    typing_context = _TypingContext()
    context = _TargetContext(typing_context, "cpu")
    typing_context.refresh()
    context.refresh()
    return typing_context, context


@global_compiler_lock
def lower(unit: Unit) -> Lowered:
    """Return the LLVM IR of one specialisation."""
    typing_context, context = _contexts()
    state = compiler.StateDict(func_ir=compiler.run_frontend(unit.kernel.python), locals={})
    state.flags = compiler.Flags()
    with compiler.ConfigStack().enter(state.flags):
        untyped_passes.ReconstructSSA().run_pass(state)
        declared = FIXED_TYPES.get(unit.kernel.result_annotation)
        state.typemap, result, calls, _ = typed_passes.type_inference_stage(
            typing_context, context, state.func_ir, unit.arguments, declared
        )
        typed_passes.PreLowerStripPhis().run_pass(state)
        description = funcdesc.PythonFunctionDescriptor.from_specialized_function(
            state.func_ir, state.typemap, result, calls, None, unit.kernel.inline, False, ()
        )
        description.mangled_name = unit.symbol
        library = _Library()
        with context.push_code_library(library):
            lowering.Lower(context, library, description, state.func_ir).lower()
    return Lowered(str(library.module), result, callees(library.module))


def call_function(symbol: str, result: NumbaType, arguments: list[Value]) -> Value:
    """Write a call to a lowered function. Kernels never raise, so Numba's status goes unread."""
    convention = _contexts()[1].call_conv
    kinds = [argument.type for argument in arguments]
    callee = cgutils.get_or_insert_function(
        builder().module, convention.get_function_type(result, kinds), symbol
    )
    _, value = convention.call_function(builder(), callee, result, kinds, [x.ir for x in arguments])
    return Value(result, value)
