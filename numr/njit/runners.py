"""The kind of stored function that users' compiled code calls."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types

from numr.cpu.jit.emitter import I64, builder, emitting
from numr.cpu.jit.functions import callees
from numr.cpu.jit.objects import build_object
from numr.cpu.jit.values import Value, convert
from numr.cpu.simd import pointer_at
from numr.store.disk import Compiled


class Runner:
    """`int64 run(site, frame)`, made of a kernel or staged code that takes two pointers to words."""

    def __init__(self, body: Callable[..., Any]) -> None:
        self._body = body

    def compile(self, symbol: str) -> Compiled:
        module = ir.Module(symbol)
        function = ir.Function(module, ir.FunctionType(I64, [I64, I64]), symbol)
        with emitting(function):
            addresses: list[Any] = [Value(types.int64, x) for x in function.args]
            status = self._body(*(pointer_at(x, types.int64) for x in addresses))
            builder().ret(convert(status, types.int64).ir)
        return build_object(symbol, str(module), callees(module))
