"""Run-time control flow for staged code, in which Python's own `for` and `if` unroll and choose."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from numba.core import cgutils, types

from numr.cpu.jit.emitter import builder
from numr.cpu.jit.values import Value, as_value, convert


class Variable:
    """A value that a loop or a branch changes. LLVM keeps it in a register."""

    def __init__(self, initial: Any) -> None:
        first = as_value(initial)
        self._type, self._slot = first.type, cgutils.alloca_once_value(builder(), first.ir)

    @property
    def value(self) -> Any:
        return Value(self._type, builder().load(self._slot))

    @value.setter
    def value(self, new: Any) -> None:
        builder().store(convert(new, self._type).ir, self._slot)


@contextlib.contextmanager
def loop(start: Any, stop: Any, step: Any = 1) -> Iterator[Any]:
    """`with loop(0, n) as i:` runs its body at run time, for `i` in the range. `step` is positive."""
    bounds = (convert(bound, types.int64).ir for bound in (start, stop, step))
    with cgutils.for_range_slice(builder(), *bounds) as (index, _):
        yield Value(types.int64, index)


@contextlib.contextmanager
def when(condition: Any, likely: bool | None = None) -> Iterator[None]:
    """`with when(x > 0):` runs its body at run time, if the condition holds."""
    with builder().if_then(convert(condition, types.boolean).ir, likely=likely):
        yield
