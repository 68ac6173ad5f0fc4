"""The working memory and the threads that a native driver is given.

A driver takes all its pieces first. If they do not fit, it returns `work.request`, which is minus
the bytes it needs, and is called again with that many. So the size query and the layout are one code.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.jit import Pointer, Tensor, inline, kernel, record
from numr.cpu.simd import CACHE_LINE_BYTES, address_of, as_pointer, size_of
from numr.cpu.threads.pool import thread_count
from numr.cpu.threads.primitives import call_system, pool_state
from numr.cpu.threads.state import INTERRUPTS

#: What is asked for when a size overflows, so that the answer is a MemoryError.
_BEYOND_MEMORY = 1 << 62


@record
class Slots:
    """Equal pieces of memory: `slots[i]` points to number `i`."""

    memory: Pointer
    stride: int

    def __getitem__(self, slot: int) -> Pointer:
        return self.memory + slot * self.stride


@record
class Workspace:
    memory: Pointer
    capacity: int
    used: int
    threads: int

    def take(self, like: Any, count: int) -> Any:
        """Return room for `count` elements of `like`, on a cache line, and the workspace that is left."""
        start = round_up(self.used, CACHE_LINE_BYTES)
        fits = 0 <= count <= (_BEYOND_MEMORY - start) // size_of(like)
        end = start + count * size_of(like) if fits else _BEYOND_MEMORY
        return as_pointer(self.memory + start, like), Workspace(self.memory, self.capacity, end, self.threads)

    def take_each(self, like: Any, count: int, slots: int) -> Any:
        """As `take`, for several pieces that share no cache line."""
        stride = round_up(count, CACHE_LINE_BYTES // size_of(like))
        memory, rest = self.take(like, stride * slots if 0 <= stride <= _BEYOND_MEMORY // slots else -1)
        return Slots(memory, stride), rest

    def with_threads(self, most: int) -> Workspace:
        """Return the workspace for a job that is worth at most so many threads."""
        return Workspace(self.memory, self.capacity, self.used, max(1, min(self.threads, most)))

    @property
    def is_short(self) -> bool:
        return self.used > self.capacity

    @property
    def request(self) -> int:
        return -(self.used + CACHE_LINE_BYTES)


@inline
def open_workspace(scratch: Tensor) -> Workspace:
    """Return the workspace in an entry point's `Scratch` argument."""
    skip = -address_of(scratch.data) & (CACHE_LINE_BYTES - 1)
    return Workspace(scratch.data + skip, scratch.shape[0] - skip, 0, thread_count())


@kernel
def interrupted() -> bool:
    """Run Python's signal handlers, and return whether one raised, as on Ctrl-C.

    Call it between jobs, never in a task, and only now and then: it waits for the GIL. If it returns
    true, stop; the entry point raises the exception.
    """
    held = call_system("PyGILState_Ensure")
    raised = call_system("PyErr_CheckSignals") != 0
    if raised:
        pool_state()[INTERRUPTS] += 1
    call_system("PyGILState_Release", held)
    return raised


@inline
def ceil_div(count: int, size: int) -> int:
    return (count + size - 1) // size


@inline
def round_up(count: int, multiple: int) -> int:
    return ceil_div(count, multiple) * multiple
