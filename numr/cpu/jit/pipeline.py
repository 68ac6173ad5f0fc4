"""Numba's nopython pipeline, cut short at LLVM IR.

`numba.njit` optimises and JIT-compiles each helper, then does so again inside each caller, and
first loads every NumPy function that it knows. Kernels need none of that: each function is only
typed, in a context that knows scalars, tuples, `range` and our own types. Then lowering.py writes it
out, and objects.py optimises the linked whole once. Division never raises, and fast-math is off.
"""

from __future__ import annotations

import functools
import operator
from dataclasses import dataclass
from typing import Any

import numba.core.typing.builtins
import numba.core.typing.collections  # noqa: F401  (they register)
from numba.core import (
    base,
    bytecode,
    callconv,
    compiler,
    errors,
    imputils,
    interpreter,
    ssa,
    typed_passes,
    types,
    typing,
)
from numba.core.compiler_lock import global_compiler_lock
from numba.core.datamodel import models, register_default
from numba.core.typing import templates
from numba.cpython import builtins, iterators, numbers, rangeobj, tupleobj  # noqa: F401  (they register)

from numr.cpu.jit.functions import Function, FunctionType, Kernel, Unit, callees
from numr.cpu.jit.integers import definition
from numr.cpu.jit.lowering import Lowering, leave
from numr.cpu.jit.marshal import FIXED_TYPES
from numr.cpu.jit.operators import ALWAYS_OURS, OPERATORS, PARTS, is_ours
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


class _BuiltinType(types.Callable, types.Opaque):
    """An operator or builtin: ours for our types, and Numba's for its own."""

    def __init__(self, python: Any, numbas: Any) -> None:
        self.python, self.numbas = python, numbas
        self._signatures: dict[Any, Any] = {}
        super().__init__(python.__name__)

    @property
    def key(self) -> Any:
        return self.python

    def ours(self, arguments: Any) -> Function | None:
        if self.python in (operator.getitem, operator.setitem) and isinstance(arguments[0], RecordType):
            return _member(arguments[0].cls, f"__{self.python.__name__}__")
        return OPERATORS[self.python] if is_ours(self.python, arguments) else None

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        arguments = tuple(arguments)
        if keywords:
            raise errors.TypingError(f"{self.python.__name__}() takes no keywords in a kernel")
        # Numba tries dozens of templates for each `+`, on each round of inference.
        if arguments not in self._signatures:
            if ours := self.ours(arguments):
                self._signatures[arguments] = ours.resolve(arguments, {})
            else:
                self._signatures[arguments] = self.numbas.get_call_type(context, arguments, keywords)
        return self._signatures[arguments]

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> Any:
        return self.python


register_default(_BuiltinType)(models.OpaqueModel)


def _is_direct(template: Any) -> bool:
    """Return whether Numba has more than an `@overload`, which only its whole compiler could build."""
    return not hasattr(template, "_overload_func")


class _TypingContext(typing.BaseContext):
    def init(self) -> None:
        # Merely installing an overload would import all of Numba's NumPy, which takes half a second.
        known, direct = templates.builtin_registry, templates.Registry()
        direct.functions += filter(_is_direct, known.functions)
        direct.attributes += filter(_is_direct, known.attributes)
        direct.globals += (x for x in known.globals if all(map(_is_direct, getattr(x[1], "templates", ()))))
        self.install_registry(direct)
        self._builtins: dict[Any, NumbaType] = {}

    def refresh(self) -> None:
        """What others register with Numba later is no part of the language."""

    def resolve_value_type(self, value: Any) -> Any:
        if not callable(value):
            return super().resolve_value_type(value)
        function = getattr(value, "constructor", value) if isinstance(value, type) else value
        if isinstance(function, Function):
            return function.numba_type
        if value not in self._builtins:
            kind = None if value in ALWAYS_OURS else super().resolve_value_type(value)
            is_function = kind is None or isinstance(kind, types.Function)
            self._builtins[value] = _BuiltinType(value, kind) if is_function else kind
        return self._builtins[value]

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if function in OPERATORS:
            function = self.resolve_value_type(function)
        if isinstance(function, FunctionType | _BuiltinType):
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

    @property
    def call_conv(self) -> _TargetContext:
        return self

    def return_user_exc(self, *_: Any, **__: Any) -> None:
        """Kernels never raise: where Numba's code would, as for a tuple's bad index, they return."""
        leave()

    @functools.cached_property
    def target_data(self) -> Any:
        self._machine = host_target().machine()
        return self._machine.target_data

    def codegen(self) -> None:
        """There is none: objects.py makes the machine code."""

    def add_linking_libs(self, libraries: Any) -> None:
        """There are none."""

    def get_function(self, function: Any, signature: Any, _firstcall: bool = True) -> Any:
        kinds = signature.as_function().args
        if isinstance(function, _BuiltinType):
            callee, function = function.ours(kinds), function.numbas
        else:
            callee = getattr(function, "function", None)

        def values(arguments: Any) -> list[Value]:
            return [Value(*pair) for pair in zip(kinds, arguments, strict=True)]

        if isinstance(callee, Function):
            return lambda _, arguments: callee.emit(values(arguments)).ir
        if write := definition(getattr(function, "typing_key", function), kinds):
            return lambda _, arguments: write(signature.return_type, *values(arguments)).ir
        return super().get_function(function, signature, _firstcall)

    def get_getattr(self, kind: NumbaType, name: str) -> Any:
        if not isinstance(kind, RecordType | VectorType):
            return super().get_getattr(kind, name)

        def read(context: Any, into: Any, _: Any, value: Any, attribute: str) -> Any:
            if getter := _getter(kind, name):
                return getter.emit([Value(kind, value)]).ir
            return into.extract_value(value, list(kind.fields).index(name)) if name in kind.fields else value

        return read


@functools.cache
def _contexts() -> tuple[_TypingContext, _TargetContext]:
    typing_context = _TypingContext()
    context = _TargetContext(typing_context, "cpu")
    context.refresh()
    return typing_context, context


@functools.cache
def _ssa_form(kernel: Kernel) -> Any:
    """Return Numba's IR, which has no types yet and so serves every specialisation."""
    identity = bytecode.FunctionIdentity.from_function(kernel.python)
    return ssa.reconstruct_ssa(interpreter.Interpreter(identity).interpret(bytecode.ByteCode(identity)))


@global_compiler_lock
def lower(unit: Unit) -> Lowered:
    """Return the LLVM IR of one specialisation."""
    typing_context, context = _contexts()
    code, declared = _ssa_form(unit.kernel), FIXED_TYPES.get(unit.kernel.result_annotation)
    with compiler.ConfigStack().enter(compiler.Flags()):
        inferred = typed_passes.type_inference_stage(typing_context, context, code, unit.arguments, declared)
        module = Lowering(context, unit, code.blocks, inferred).module()
    return Lowered(str(module), inferred.return_type, callees(module))
