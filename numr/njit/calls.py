"""Typing a call of one of numr's functions in a user's compiled code."""

from __future__ import annotations

import inspect
from typing import Any

from numba.core import types, typing
from numba.core.datamodel import models, register_default
from numba.core.errors import TypingError
from numba.extending import NativeValue, box, lower_builtin, unbox
from numba.np.numpy_support import as_dtype as numpy_dtype

from numr.contract import DType, as_dtype
from numr.njit.arrays import number_type
from numr.njit.catalogue import routine_named
from numr.njit.emitting import emit_call
from numr.njit.frames import VERSION, Form
from numr.njit.rules import Operand, Routine, RunTime

_OPTIONS = {types.Boolean: "bool", types.Integer: "int", types.Float: "float", types.UnicodeType: "text"}
_RUN_TIME = {"bool": RunTime(bool), "int": RunTime(int), "float": RunTime(float), "text": RunTime(str)}
_PYTHON_CLASSES = (bool, int, float, complex)


class RoutineType(types.Callable, types.Opaque):
    """The type of one public function. Cached functions may name this class."""

    def __init__(self, name: str) -> None:
        super().__init__(name)

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        passed = *((None, kind) for kind in arguments), *dict(keywords).items()
        given = [(keyword, _required(kind)) for keyword, kind in passed]
        try:
            result, description = _resolve(routine_named(self.name), given)
        except TypeError as error:
            raise TypingError(f"{self.name} in @njit: {error}") from None
        signature = typing.signature(result, *(kind for _, kind in given))
        return signature.replace(pysig=_AsCalled([keyword for keyword, _ in given], description))

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> Any:
        return RoutineType


register_default(RoutineType)(models.OpaqueModel)


@unbox(RoutineType)
def _unbox(kind: RoutineType, python: Any, unboxer: Any) -> NativeValue:
    return NativeValue(unboxer.context.get_dummy_value())


@box(RoutineType)
def _box(kind: RoutineType, value: Any, boxer: Any) -> Any:
    return boxer.pyapi.unserialize(boxer.pyapi.serialize_object(routine_named(kind.name).public))


class _AsCalled(inspect.Signature):
    """Only the parameters that were passed, so that Numba adds no defaults, and the site's description."""

    def __init__(self, keywords: list[str | None], description: tuple[Any, ...]) -> None:
        names = (keyword or f"_{at}" for at, keyword in enumerate(keywords))
        super().__init__([inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names])
        self.keywords, self.description = keywords, description

    def __reduce__(self) -> tuple[Any, ...]:
        return _AsCalled, (self.keywords, self.description)


@lower_builtin(RoutineType, types.VarArg(types.Any))
def _lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return emit_call(context, builder, signature, arguments, signature.pysig.description)


def _required(kind: Any) -> Any:
    """An array that starts as None is taken for an array, and Numba raises if it is still None."""
    return kind.type if isinstance(kind, types.Optional) and isinstance(kind.type, types.Array) else kind


def _resolve(routine: Routine, given: list[tuple[str | None, Any]]) -> tuple[Any, tuple[Any, ...]]:
    """Return the type of the result, and the description that `frames.py` specifies."""
    positions = [at for at, (keyword, _) in enumerate(given) if not keyword]
    bound = routine.signature.bind(*positions, **{name: at for at, (name, _) in enumerate(given) if name})
    supported, forms, values = inspect.signature(routine.rule).parameters, {}, {}
    supports_all = any(x.kind is x.VAR_KEYWORD for x in supported.values())
    for name, at in bound.arguments.items():
        if name not in supported and not supports_all:
            shown = next(iter(at)) if isinstance(at, dict) else name
            others = ", ".join(x for x in supported if x in routine.signature.parameters)
            raise TypeError(f"the argument {shown} is not supported; those that are: {others}")
        is_operand = name in supported and supported[name].annotation in ("Operand", Operand)
        forms[at] = (_operand_form if is_operand else _option_form)(name, given[at][1])
        values[name] = _value_of(forms[at])
    if sum(form[0] == "sparse" for form in forms.values()) > routine.takes_sparse:
        raise TypeError("a sparse matrix can only be multiplied by a dense array")
    answer = routine.rule(**values)
    results = answer if isinstance(answer, tuple) else (answer,)
    kinds = [
        types.Array(number_type(x.dtype), x.ndim, "C") if x.ndim else number_type(x.dtype) for x in results
    ]
    arguments = tuple((keyword, forms[at]) for at, (keyword, _) in enumerate(given))
    description = VERSION, routine.name, arguments, tuple((x.dtype.name, x.ndim) for x in results)
    return types.BaseTuple.from_types(kinds, type(answer)) if answer is results else kinds[0], description


def _operand_form(name: str, kind: Any) -> Form:
    if hasattr(kind, "numr_format"):
        members = (_option_form(name, member) for member in kind.members.values())
        return "sparse", kind.numr_format, *members
    if isinstance(kind, types.Array):
        return "array", _dtype_of(name, kind.dtype).name, kind.ndim
    if isinstance(kind, types.Number | types.Boolean):
        return "array", _dtype_of(name, types.unliteral(kind)).name, 0
    raise TypeError(f"{name} must be an array or a number, not {kind}")


def _option_form(name: str, kind: Any) -> Form:
    if isinstance(kind, types.NoneType):
        return "constant", None
    if isinstance(kind, types.Omitted):
        return "constant", kind.value
    if isinstance(kind, types.IntegerLiteral | types.BooleanLiteral | types.StringLiteral):
        return "constant", kind.literal_value
    if isinstance(kind, types.BaseTuple):
        return "tuple", *(_option_form(name, member) for member in kind.types)
    if isinstance(kind, types.Array):
        return _operand_form(name, kind)
    if isinstance(kind, types.DTypeSpec):
        return "dtype", _dtype_of(name, kind.dtype).name
    if isinstance(kind, types.Function) and kind.typing_key in _PYTHON_CLASSES:
        return "dtype", as_dtype(kind.typing_key).name
    for family, form in _OPTIONS.items():
        if isinstance(kind, family):
            return (form,)
    remedy = "; use a tuple" if isinstance(kind, types.List | types.ListType) else ""
    raise TypeError(f"{name} cannot be of the type {kind}{remedy}")


def _dtype_of(name: str, element: Any) -> DType:
    if not isinstance(element, types.Number | types.Boolean) or element == types.float16:
        raise TypeError(f"{name} has the dtype {element}, which is not supported")
    return as_dtype(numpy_dtype(element))


def _value_of(form: Form) -> Any:
    """Return an argument as a rule sees it."""
    match form:
        case "array", dtype, ndim:
            return Operand(as_dtype(dtype), ndim)
        case "sparse", _, _, _, data, _:
            return Operand(as_dtype(data[1]), 2)
        case "tuple", *members:
            return tuple(map(_value_of, members))
        case "constant" | "dtype", value:
            return value
    return _RUN_TIME[form[0]]
