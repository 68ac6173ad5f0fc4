"""The decorators that make kernel code. Every kernel is generic over its arguments' types.

A parameter annotated `int` or `bool` has that type, and one annotated `Const` is known at compile
time. A result annotated `int`, `bool` or `None` has that type, which recursion and `@shared` need.
"""

from __future__ import annotations

import dataclasses
import functools
import inspect
import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ParamSpec, TypeAlias, TypeVar, cast, dataclass_transform

from llvmlite import ir
from numba.core import errors, types, typing
from numba.core.datamodel import models, register_default

from numr.cpu.jit.builder import scalar_types
from numr.cpu.jit.emitter import builder, emitting, llvm_type
from numr.cpu.jit.marshal import FIXED_TYPES, annotation_name, pack, unpack
from numr.cpu.jit.types import NumbaType
from numr.cpu.jit.values import Value, convert
from numr.store.keys import kernel_key, source_digest
from numr.store.loader import symbol_of

if TYPE_CHECKING:
    Const: TypeAlias = Any
else:

    class Const:
        """An int, bool or string that is fixed at compile time: a literal, a global or another `Const`."""


_P = ParamSpec("_P")
_R = TypeVar("_R")
_serial = itertools.count()


class Function:
    """Something that kernels can call."""

    def __init__(self, python: Callable[..., Any]) -> None:
        self.__doc__ = python.__doc__
        self.python = python
        self.signature = inspect.signature(python)
        self._signatures: dict[Any, Any] = {}
        self.result_annotation = annotation_name(self.signature.return_annotation)

    @functools.cached_property
    def numba_type(self) -> NumbaType:
        return FunctionType(self)

    def result_type(self, arguments: tuple[NumbaType, ...]) -> NumbaType:
        raise NotImplementedError

    def emit(self, arguments: list[Value]) -> Value:
        """Write a call, whose arguments already have their parameters' types."""
        raise NotImplementedError

    def resolve(self, arguments: Any, keywords: Any) -> Any:
        """Return the Numba signature of a call with arguments of these types."""
        call = tuple(arguments), tuple(dict(keywords).items())
        if call not in self._signatures:
            self._signatures[call] = self._resolve(arguments, keywords)
        return self._signatures[call]

    def _resolve(self, arguments: Any, keywords: Any) -> Any:
        kinds = typing.fold_arguments(
            self.signature,
            arguments,
            dict(keywords),
            lambda _, parameter, kind: _parameter_type(parameter, kind),
            lambda _, parameter, default: _parameter_type(parameter, types.literal(default)),
            lambda _, __, rest: types.StarArgTuple(tuple(map(_run_time_type, rest))),
        )
        return typing.signature(self.result_type(kinds), *kinds).replace(pysig=self.signature)


class FunctionType(types.Callable, types.Opaque):
    """The type of one `Function`, so that passing a kernel to another specialises the receiver."""

    def __init__(self, function: Function) -> None:
        self.function = function
        super().__init__("")

    @property
    def key(self) -> Function:
        return self.function

    def __str__(self) -> str:
        python = self.function.python
        if "<locals>" in python.__qualname__ or not str(python.__module__).startswith("numr."):
            return f"{python.__qualname__}#{id(self)}"  # nothing stable names it
        return f"{python.__qualname__}@{source_digest(python.__module__)[:12]}"

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        return self.function.resolve(arguments, keywords)

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> Function:
        return self.function


register_default(FunctionType)(models.OpaqueModel)


class Staged(Function):
    """Python that runs at compile time on symbolic values, and writes instructions into its caller."""

    def __init__(self, python: Callable[..., Any]) -> None:
        super().__init__(python)
        self._results: dict[tuple[NumbaType, ...], NumbaType] = {}

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.python(*arguments, **keywords)

    def result_type(self, arguments: tuple[NumbaType, ...]) -> NumbaType:
        if self.result_annotation == "None":
            return types.none
        if arguments not in self._results:
            # The simplest way to learn the type is to write the code once and throw it away.
            scratch = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), []), "scratch")
            with emitting(scratch):
                unknown = [Value(kind, ir.Constant(llvm_type(kind), ir.Undefined)) for kind in arguments]
                try:
                    self._results[arguments] = self.emit(unknown).type
                except TypeError as error:  # Numba may be trying types that are not final yet
                    raise errors.TypingError(f"{self.python.__name__}{arguments}: {error}") from error
        return self._results[arguments]

    def emit(self, arguments: list[Value]) -> Value:
        staged = [unpack(argument.type, argument.ir) for argument in arguments]
        if any(p.kind is p.VAR_POSITIONAL for p in self.signature.parameters.values()):
            staged += staged.pop()
        result = self.python(*staged)
        if self.result_annotation == "Const":
            return _constant(result)
        fixed = FIXED_TYPES.get(self.result_annotation)
        return pack(result) if result is None or fixed is None else convert(result, fixed)


class Kernel(Function):
    """A function that Numba compiles in nopython mode, once for each list of argument types."""

    def __init__(self, python: Callable[..., Any], *, inline: bool = False, shared: bool = False) -> None:
        super().__init__(python)
        self.inline, self.shared = inline, shared
        self._units: dict[tuple[NumbaType, ...], Unit] = {}
        if shared and self.result_annotation not in FIXED_TYPES:
            raise TypeError(f"the shared kernel {python.__name__} must be declared -> int, bool or None")

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """Call the kernel from staged code."""
        bound = self.signature.bind(*arguments, **keywords)
        bound.apply_defaults()
        values = []
        for name, argument in bound.arguments.items():
            annotation = annotation_name(self.signature.parameters[name].annotation)
            if annotation in FIXED_TYPES:
                values.append(convert(argument, FIXED_TYPES[annotation]))
            else:
                values.append(_constant(argument) if annotation == "Const" else pack(argument))
        result = self.emit(values)
        return unpack(result.type, result.ir)

    def unit(self, arguments: tuple[NumbaType, ...]) -> Unit:
        if arguments not in self._units:
            self._units[arguments] = Unit(self, arguments)
        return self._units[arguments]

    def result_type(self, arguments: tuple[NumbaType, ...]) -> NumbaType:
        return FIXED_TYPES.get(self.result_annotation) or self.unit(arguments).lowered.result

    def emit(self, arguments: list[Value]) -> Value:
        kinds = tuple(argument.type for argument in arguments)
        unit, result, module = self.unit(kinds), self.result_type(kinds), builder().module
        callees(module).append(unit)
        callee = module.globals.get(unit.symbol) or ir.Function(module, prototype(result, kinds), unit.symbol)
        returned = builder().call(callee, [x for value in arguments for x in builder().take_apart(value.ir)])
        return pack(None) if result == types.none else Value(result, returned)


class Unit:
    """One specialisation of a kernel."""

    def __init__(self, kernel: Kernel, arguments: tuple[NumbaType, ...]) -> None:
        self.kernel, self.arguments = kernel, arguments
        python = kernel.python
        if kernel.shared:
            self.key = kernel_key(python.__module__, python.__qualname__, *map(_describe, arguments))
            self.symbol = symbol_of(self.key)
        else:
            self.symbol = f"{python.__name__}.{next(_serial)}"

    @functools.cached_property
    def lowered(self) -> Any:
        from numr.cpu.jit.pipeline import lower

        return lower(self)


def prototype(result: NumbaType, arguments: tuple[NumbaType, ...]) -> Any:
    """Return the LLVM type of a unit, which takes each field of a record or a tuple as a parameter."""
    parameters = [scalar for kind in arguments for scalar in scalar_types(llvm_type(kind))]
    return ir.FunctionType(ir.VoidType() if result == types.none else llvm_type(result), parameters)


def callees(module: Any) -> list[Unit]:
    """Return the list of the units that an LLVM module under construction calls."""
    return module.__dict__.setdefault("numr_callees", [])


def _constant(value: Any) -> Value:
    kind = types.literal(value)
    return Value(kind, ir.Constant(llvm_type(kind), None if isinstance(value, str) else value))


def _describe(kind: NumbaType) -> object:
    return [_describe(member) for member in kind.types] if isinstance(kind, types.BaseTuple) else str(kind)


def _run_time_type(kind: NumbaType) -> NumbaType:
    """Forget literal values, each of which would otherwise be compiled apart."""
    if isinstance(kind, types.BaseTuple):
        return types.BaseTuple.from_types([_run_time_type(member) for member in kind.types])
    return types.unliteral(kind)


def _parameter_type(parameter: inspect.Parameter, kind: NumbaType) -> NumbaType:
    annotation = annotation_name(parameter.annotation)
    if annotation != "Const":
        return FIXED_TYPES.get(annotation) or _run_time_type(kind)
    if not isinstance(kind, types.Literal):
        raise errors.TypingError(f"{parameter.name} must be known at compile time, but is any {kind}")
    return kind


def kernel(python: Callable[_P, _R]) -> Callable[_P, _R]:
    """Compile a function with Numba, into each object that calls it."""
    return cast(Callable[_P, _R], Kernel(python))


def inline(python: Callable[_P, _R]) -> Callable[_P, _R]:
    """As `kernel`, and always inlined."""
    return cast(Callable[_P, _R], Kernel(python, inline=True))


def shared(python: Callable[_P, _R]) -> Callable[_P, _R]:
    """Compile a big function once, into a store entry of its own that other kernels call by symbol."""
    return cast(Callable[_P, _R], Kernel(python, shared=True))


def staged(python: Callable[_P, _R]) -> Callable[_P, _R]:
    """Run a function at compile time on symbolic values, so that its Python loops unroll."""
    return cast(Callable[_P, _R], Staged(python))


@dataclass_transform(frozen_default=True)
def record(cls: type[_R]) -> type[_R]:
    """Make a class an immutable struct for kernels. Its methods and properties become inline kernels."""
    made: Any = dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)
    constructor = Staged(made)
    constructor.result_annotation = cls.__name__
    made.constructor = constructor
    return made
