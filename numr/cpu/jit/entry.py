"""Entry points: the native functions that Python calls, with NumPy arrays, ints and floats."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import types

from numr.contract import DType
from numr.cpu.jit.control import Variable, loop, when
from numr.cpu.jit.emitter import I64, builder, call_symbol, emitting
from numr.cpu.jit.functions import callees, record
from numr.cpu.jit.objects import build_object
from numr.cpu.jit.types import ADDRESS, PointerType, numba_type
from numr.cpu.jit.values import Value, convert
from numr.store.disk import Compiled

Pointer: TypeAlias = Value

#: Below this many elements in every array the GIL is kept: taking it back can cost milliseconds.
_SHORT_CALL_ELEMENTS = 1024
_WORDS = PointerType(types.int64)


@record
class Tensor:
    """A NumPy array as a kernel sees it. `strides` are in bytes."""

    data: Pointer
    ndim: int
    shape: Pointer
    strides: Pointer


class Scratch:
    """Marks a parameter as a byte array of working memory, whose size says nothing about the work."""


class Entry:
    """A kernel and its parameters: `int`, `float`, `Scratch`, or a dtype for an array of it.

    The kernel returns an int, or None for 0. Nothing is checked, not even the number of arguments.
    """

    def __init__(self, function: Callable[..., Any], *parameters: DType | type) -> None:
        self.function, self.parameters = function, parameters

    def compile(self, symbol: str) -> Compiled:
        """Return an object that exports a METH_FASTCALL function."""
        module = ir.Module(symbol)
        prototype = ir.FunctionType(ADDRESS, [ADDRESS, ADDRESS.as_pointer(), I64])
        wrapper = ir.Function(module, prototype, symbol)
        with emitting(wrapper):
            objects = [builder().gep(wrapper.args[1], [I64(at)]) for at in range(len(self.parameters))]
            self._emit([builder().load(pointer) for pointer in objects])
        return build_object(symbol, str(module), callees(module))

    def _emit(self, objects: list[Any]) -> None:
        arguments = list(map(_unbox, objects, self.parameters))
        is_long = convert(False, types.boolean)
        for argument, parameter in zip(arguments, self.parameters, strict=True):
            if isinstance(parameter, DType):
                is_long |= _size(argument) > _SHORT_CALL_ELEMENTS
        thread = Variable(Value(_WORDS, ADDRESS(None)))
        with when(is_long):
            thread.value = Value(_WORDS, call_symbol("PyEval_SaveThread", ADDRESS))
        status = self.function(*arguments)
        with when(is_long):
            call_symbol("PyEval_RestoreThread", ir.VoidType(), thread.value.ir)
        # A long kernel that looked for Ctrl-C may have left a KeyboardInterrupt.
        with when(Value(types.int64, builder().ptrtoint(call_symbol("PyErr_Occurred", ADDRESS), I64)) != 0):
            builder().ret(ADDRESS(None))
        result = convert(0 if status is None else status, types.int64)
        builder().ret(call_symbol("PyLong_FromSsize_t", ADDRESS, result.ir))


def _unbox(python: Any, parameter: DType | type) -> Any:
    if parameter is int:
        return Value(types.int64, call_symbol("PyLong_AsSsize_t", I64, python))
    if parameter is float:
        return Value(types.float64, call_symbol("PyFloat_AsDouble", ir.DoubleType(), python))
    element = types.uint8 if parameter is Scratch else numba_type(parameter)
    # After the object header, NumPy's ABI has a word each for data, ndim (an int), shape and strides.
    fields = Value(_WORDS, python) + object.__basicsize__ // 8

    def pointer(field: int, kind: PointerType) -> Value:
        return Value(kind, builder().inttoptr(fields[field].ir, ADDRESS))

    ndim = convert(Value(PointerType(types.int32), (fields + 1).ir)[0], types.int64)
    return Tensor(pointer(0, PointerType(element)), ndim, pointer(2, _WORDS), pointer(3, _WORDS))


def _size(tensor: Tensor) -> Any:
    size = Variable(1)
    with loop(0, tensor.ndim) as axis:
        size.value *= tensor.shape[axis]
    return size.value
