"""Control at run time. Python's own `if` and `for` run at compile time, so they choose and unroll."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from llvmlite import ir

from numr.cuda.jit.emitter import I32, builder
from numr.cuda.jit.values import Number, Value, alike, convert, from_parts, parts_of


class Variable:
    """A register that may change inside `when` and loops. It keeps the type of its first value."""

    def __init__(self, first: Number) -> None:
        (first,) = alike(first)
        self.dtype, self._kinds = first.dtype, [part.dtype for part in parts_of(first)]
        at_entry = ir.IRBuilder()
        at_entry.position_before(builder().function.entry_basic_block.terminator)
        self._slots = [at_entry.alloca(part.ir.type) for part in parts_of(first)]
        self.value = first

    @property
    def value(self) -> Number:
        return from_parts(
            Value(x, builder().load(slot)) for x, slot in zip(self._kinds, self._slots, strict=True)
        )

    @value.setter
    def value(self, new: Number) -> None:
        if getattr(new, "dtype", self.dtype) is not self.dtype:
            raise TypeError(f"a variable of {self.dtype} cannot take {new.dtype}; convert() it")
        for part, slot in zip(parts_of(convert(new, self.dtype)), self._slots, strict=True):
            builder().store(part.ir, slot)


class Variables:
    """Several variables that are read and set together."""

    def __init__(self, first: Iterable[Number]) -> None:
        self._each = [Variable(x) for x in first]

    def __getitem__(self, at: int) -> Variable:
        return self._each[at]

    @property
    def values(self) -> list[Number]:
        return [x.value for x in self._each]

    @values.setter
    def values(self, new: Iterable[Number]) -> None:
        for variable, value in zip(self._each, list(new), strict=True):
            variable.value = value


def when(condition: Value) -> Any:
    """`with when(condition):` runs its body in the threads where the condition holds."""
    return builder().if_then(condition.ir)


def either(condition: Value) -> Any:
    """`with either(condition) as (then, otherwise):` holds a `with then:` and a `with otherwise:`."""
    return builder().if_else(condition.ir)


def guarded(condition: Value, compute: Callable[[], Number], otherwise: Number) -> Number:
    """Return `compute()` where the condition holds. Elsewhere it does not run, so it may load."""
    result = Variable(otherwise)
    with when(condition):
        result.value = compute()
    return result.value


def leave_if(condition: Value) -> None:
    """End the threads where the condition holds. Before a barrier, that must be all of a block or none."""
    with when(condition):
        builder().ret_void()


@contextlib.contextmanager
def while_(condition: Callable[[], Value], unroll: int = 1) -> Iterator[None]:
    """`with while_(lambda: ...):` repeats its body while the condition holds."""
    test, body, done = (builder().append_basic_block() for _ in range(3))
    builder().branch(test)
    builder().position_at_end(test)
    builder().cbranch(condition().ir, body, done)
    builder().position_at_end(body)
    yield
    builder().branch(test).set_metadata("llvm.loop", _unrolling(unroll))
    builder().position_at_end(done)


def loop(start: Number, stop: Number, step: Number = 1, *, unroll: int = 1) -> Iterator[Value]:
    """`for i in loop(start, stop, step):` as `range`. Only a step that is a Python number may be negative."""
    falls = isinstance(step, int) and step < 0
    start, stop, step = alike(start, stop, step)
    counter = Variable(start)
    with while_(lambda: counter.value > stop if falls else counter.value < stop, unroll):
        yield counter.value
        counter.value += step


def _unrolling(count: int) -> Any:
    """Return a loop's metadata, whose first operand must be itself."""
    module = builder().module
    hint = ["llvm.loop.unroll.count", I32(count)] if count > 1 else ["llvm.loop.unroll.disable"]
    hinted = module.add_metadata(hint)
    node = ir.MDValue(module, [], name=str(len(module.metadata)))
    node.operands = node, hinted
    return node
