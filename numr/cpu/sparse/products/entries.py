"""Walking a matrix whose indices and pointers cannot be trusted. For staged code."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, Self

from llvmlite import ir

from numr.contract import int64, uint64
from numr.core.primitives.sparse import DAMAGED
from numr.cpu.jit import Pointer, Variable, loop, record, when
from numr.cpu.jit.builder import put_together, scalar_types
from numr.cpu.jit.emitter import builder, emitting
from numr.cpu.jit.marshal import pack, unpack
from numr.cpu.jit.types import NumbaType
from numr.cpu.simd import cast


@record
class Sparse:
    """Three contiguous vectors. A line is a row of csr or a column of csc, and indices run along it.

    For coo, `indices` are the rows and `pointers` the columns.
    """

    data: Pointer
    indices: Pointer
    pointers: Pointer
    #: The length of `data` and of `indices`.
    capacity: int
    lines: int
    line_length: int
    #: Only its type counts, which is that of the sums of products.
    like_sums: Pointer

    @property
    def sum_type(self) -> NumbaType:
        """For staged code."""
        return self.like_sums.type.element


class Guard:
    """`with Guard() as guard:` is left at once when a check fails, and then `status` is not 0."""

    def __enter__(self) -> Self:
        self._status, self._end = Variable(0), builder().append_basic_block()
        return self

    def __exit__(self, *_: object) -> None:
        builder().branch(self._end)
        builder().position_at_end(self._end)

    @property
    def status(self) -> Any:
        return self._status.value

    def note(self, status: Any) -> None:
        """Add to the status, and go on."""
        self._status.value |= status

    def require(self, condition: Any, status: Any = DAMAGED) -> None:
        with when(~condition, likely=False):
            self._status.value = status
            builder().branch(self._end)

    def below(self, stored: Any, limit: Any) -> Any:
        """Return an index as an int64, which is at least 0 and under the limit."""
        index = cast(stored, int64)
        self.require(is_within(index, limit))
        return index

    def index(self, a: Sparse, at: Any) -> Any:
        return self.below(a.indices[at], a.line_length)

    def pointer(self, a: Sparse, line: Any) -> Any:
        return self.below(a.pointers[line], a.capacity + 1)

    def span(self, a: Sparse, line: Any) -> tuple[Any, Any]:
        """Return where a line's entries start and stop."""
        start, stop = cast(a.pointers[line], int64), self.pointer(a, line + 1)
        self.require(cast(start, uint64) <= cast(stop, uint64))
        return start, stop

    def each_line(self, a: Sparse, first: Any, last: Any, body: Callable[[Any, Any, Any], None]) -> None:
        """Run `body(line, start, stop)` for consecutive lines, reading each pointer once."""
        reached = Variable(self.pointer(a, first))
        with loop(first, last) as line:
            start, stop = reached.value, self.pointer(a, line + 1)
            self.require(start <= stop)
            reached.value = stop
            body(line, start, stop)


def is_within(index: Any, limit: Any) -> Any:
    """Return `0 <= index < limit`, by one comparison."""
    return cast(index, uint64) < cast(limit, uint64)


def each_step(count: Any, most: int, body: Callable[[int], None]) -> None:
    """Run `body(step)` for the first few steps of `count`, in straight code that branches only to leave."""
    with contextlib.ExitStack() as nest:
        for step in range(most):
            nest.enter_context(when(count > step))
            body(step)


def each_of_few(start: Any, stop: Any, most: int, body: Callable[[Any], None]) -> None:
    each_step(stop - start, most, lambda step: body(start + step))


def out_of_line(
    guard: Guard, body: Callable[..., Sequence[Any]], like: Sequence[Any], *arguments: Any
) -> Any:
    """Return `body(a guard, *arguments)`, which are values like these, from a function of its own.

    So a rare path with many loops does not crowd the usual one out of the registers.
    """
    module, bundle, result = builder().module, pack(arguments), pack((True, *like))
    parameters = bundle.ir.type
    prototype = ir.FunctionType(result.ir.type, scalar_types(parameters))
    function = ir.Function(module, prototype, module.get_unique_name("apart"))
    function.linkage = "internal"
    function.attributes.add("noinline")
    with emitting(function):
        with Guard() as inner:
            values = body(inner, *unpack(bundle.type, put_together(parameters, iter(function.args))))
            with when(True):
                builder().ret(pack((True, *values)).ir)
        builder().ret(ir.Constant(result.ir.type, None))
    is_sound, *values = unpack(result.type, builder().call(function, builder().take_apart(bundle.ir)))
    guard.require(is_sound)
    return values


def each_entry(start: Any, stop: Any, body: Callable[[Any], None], unrolled: int) -> None:
    with loop(start, stop, unrolled) as first:
        each_of_few(first, stop, unrolled, body)
