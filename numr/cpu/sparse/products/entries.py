"""Walking a matrix whose indices and pointers cannot be trusted. For staged code."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any, Self

from numr.contract import int64, uint64
from numr.core.primitives.sparse import BAD_INDEX, BAD_POINTER
from numr.cpu.jit import Pointer, Variable, loop, record, when
from numr.cpu.jit.emitter import builder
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

    def require(self, condition: Any, status: Any) -> None:
        with when(~condition, likely=False):
            self._status.value = status
            builder().branch(self._end)

    def below(self, stored: Any, limit: Any, status: int = BAD_INDEX) -> Any:
        """Return an index as an int64, which is at least 0 and under the limit."""
        index = cast(stored, int64)
        self.require(is_within(index, limit), status)
        return index

    def index(self, a: Sparse, at: Any) -> Any:
        return self.below(a.indices[at], a.line_length)

    def pointer(self, a: Sparse, line: Any) -> Any:
        return self.below(a.pointers[line], a.capacity + 1, BAD_POINTER)

    def span(self, a: Sparse, line: Any) -> tuple[Any, Any]:
        """Return where a line's entries start and stop."""
        start, stop = cast(a.pointers[line], int64), self.pointer(a, line + 1)
        self.require(cast(start, uint64) <= cast(stop, uint64), BAD_POINTER)
        return start, stop

    def each_line(self, a: Sparse, first: Any, last: Any, body: Callable[[Any, Any, Any], None]) -> None:
        """Run `body(line, start, stop)` for consecutive lines, reading each pointer once."""
        reached = Variable(self.pointer(a, first))
        with loop(first, last) as line:
            start, stop = reached.value, self.pointer(a, line + 1)
            self.require(start <= stop, BAD_POINTER)
            reached.value = stop
            body(line, start, stop)


def is_within(index: Any, limit: Any) -> Any:
    """Return `0 <= index < limit`, by one comparison."""
    return cast(index, uint64) < cast(limit, uint64)


def each_of_few(start: Any, stop: Any, most: int, body: Callable[[Any], None]) -> None:
    """Run `body(at)` over the start of a range, in straight code that takes a branch only to leave."""
    count = stop - start
    with contextlib.ExitStack() as nest:
        for step in range(most):
            nest.enter_context(when(count > step))
            body(start + step)


def each_entry(start: Any, stop: Any, body: Callable[[Any], None], unrolled: int = 8) -> None:
    """Run `body(at)` over a range."""
    with loop(start, stop, unrolled) as first:
        each_of_few(first, stop, unrolled, body)
