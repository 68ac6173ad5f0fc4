"""Entry points: the native functions that Python calls, with NumPy arrays, ints and floats."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils, types

from numr.contract import DType
from numr.cpu.jit.control import Variable, loop, when
from numr.cpu.jit.emitter import I64, builder, call_symbol, emitting, global_named, llvm_type
from numr.cpu.jit.functions import callees, record
from numr.cpu.jit.objects import build_object
from numr.cpu.jit.types import ADDRESS, PointerType, numba_type
from numr.cpu.jit.values import Value, convert
from numr.cpu.threads.state import STAND_IN_CLASS, SYMBOL
from numr.store.disk import Compiled

Pointer: TypeAlias = Value

#: Below this many elements in every array the GIL is kept: taking it back can cost milliseconds.
_SHORT_CALL_ELEMENTS = 1024
_WORDS = PointerType(types.int64)
#: A Python object's header ends with its class.
_HEADER_WORDS = object.__basicsize__ // 8


@record
class Tensor:
    """A NumPy array as a kernel sees it. `strides` are in bytes."""

    data: Pointer
    ndim: int
    shape: Pointer
    strides: Pointer


class Scratch:
    """Marks a parameter as a byte array of working memory, whose size says nothing about the work."""


def _letter(parameter: DType | type) -> str:
    return "a" if isinstance(parameter, DType) else {int: "i", float: "f", Scratch: "s"}[parameter]


class Entry:
    """A kernel and its parameters: `int`, `float`, `Scratch`, or a dtype for an array of it.

    The kernel returns an int, or None for 0. Nothing is checked, not even the number of arguments.
    """

    def __init__(self, function: Callable[..., Any], *parameters: DType | type) -> None:
        self.function, self.parameters = function, parameters

    def compile(self, symbol: str) -> Compiled:
        """Return an object that exports a METH_FASTCALL function.

        With a negative count it is a plain C function, which needs no GIL and returns the bare status. Its
        arguments are then ints, the bits of floats, and the addresses of array headers laid out as NumPy's.
        """
        module = ir.Module(symbol)
        prototype = ir.FunctionType(ADDRESS, [ADDRESS, ADDRESS.as_pointer(), I64])
        wrapper = ir.Function(module, prototype, symbol)
        with emitting(wrapper):
            objects = [builder().gep(wrapper.args[1], [I64(at)]) for at in range(len(self.parameters))]
            objects = [builder().load(pointer) for pointer in objects]
            from_python = Value(types.int64, wrapper.args[2]) >= 0
            with when(from_python):
                self._offer_to_stand_ins(wrapper, objects)
            self._emit(objects, from_python)
        return build_object(symbol, str(module), callees(module))

    def _offer_to_stand_ins(self, wrapper: Any, objects: list[Any]) -> None:
        """If an array is only a stand-in, return `its_class.intercept(entry, kinds, arguments, count)`."""
        wanted, found = Value(_WORDS, global_named(SYMBOL))[STAND_IN_CLASS], convert(False, types.boolean)
        for python, parameter in zip(objects, self.parameters, strict=True):
            if _letter(parameter) in "as":
                found |= Value(_WORDS, python)[_HEADER_WORDS - 1] == wanted
        with when(found, likely=False):
            module, kinds = builder().module, "".join(map(_letter, self.parameters))
            call = ir.Function(
                module, ir.FunctionType(ADDRESS, [I64, ADDRESS, ADDRESS], True), "PyObject_CallMethod"
            )
            entry, arguments = builder().ptrtoint(wrapper, I64), builder().ptrtoint(wrapper.args[1], I64)
            head = wanted.ir, text_constant("intercept"), text_constant("nsnn")
            builder().ret(
                builder().call(call, [*head, entry, text_constant(kinds), arguments, wrapper.args[2]])
            )

    def _emit(self, objects: list[Any], from_python: Any) -> None:
        arguments = [_unbox(*pair, from_python) for pair in zip(objects, self.parameters, strict=True)]
        is_long = convert(False, types.boolean)
        for argument, parameter in zip(arguments, self.parameters, strict=True):
            if isinstance(parameter, DType):
                is_long |= _size(argument) > _SHORT_CALL_ELEMENTS
        is_long &= from_python
        thread = Variable(Value(_WORDS, ADDRESS(None)))
        with when(is_long):
            thread.value = Value(_WORDS, call_symbol("PyEval_SaveThread", ADDRESS))
        status = self.function(*arguments)
        result = convert(0 if status is None else status, types.int64)
        with when(~from_python):
            builder().ret(builder().inttoptr(result.ir, ADDRESS))
        with when(is_long):
            call_symbol("PyEval_RestoreThread", ir.VoidType(), thread.value.ir)
        # A long kernel that looked for Ctrl-C may have left a KeyboardInterrupt.
        with when(Value(types.int64, builder().ptrtoint(call_symbol("PyErr_Occurred", ADDRESS), I64)) != 0):
            builder().ret(ADDRESS(None))
        builder().ret(call_symbol("PyLong_FromSsize_t", ADDRESS, result.ir))


def text_constant(text: str) -> Any:
    module, letters = builder().module, cgutils.make_bytearray(text.encode() + b"\0")
    return builder().bitcast(
        cgutils.global_constant(module, module.get_unique_name("text"), letters), ADDRESS
    )


def _unbox_number(python: Any, parameter: type, from_python: Any) -> Any:
    kind, converter = (
        (types.int64, "PyLong_AsSsize_t") if parameter is int else (types.float64, "PyFloat_AsDouble")
    )
    number = Variable(Value(kind, builder().bitcast(builder().ptrtoint(python, I64), llvm_type(kind))))
    with when(from_python):
        number.value = Value(kind, call_symbol(converter, llvm_type(kind), python))
    return number.value


def _unbox(python: Any, parameter: DType | type, from_python: Any) -> Any:
    if parameter is int or parameter is float:
        return _unbox_number(python, parameter, from_python)
    element = types.uint8 if parameter is Scratch else numba_type(parameter)
    # After the object header, NumPy's ABI has a word each for data, ndim (an int), shape and strides.
    fields = Value(_WORDS, python) + _HEADER_WORDS

    def pointer(field: int, kind: PointerType) -> Value:
        return Value(kind, builder().inttoptr(fields[field].ir, ADDRESS))

    ndim = convert(Value(PointerType(types.int32), (fields + 1).ir)[0], types.int64)
    return Tensor(pointer(0, PointerType(element)), ndim, pointer(2, _WORDS), pointer(3, _WORDS))


def _size(tensor: Tensor) -> Any:
    size = Variable(1)
    with loop(0, tensor.ndim) as axis:
        size.value *= tensor.shape[axis]
    return size.value
