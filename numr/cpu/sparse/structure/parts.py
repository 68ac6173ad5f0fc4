"""Lines as kernels see them, and how threads share them. No result depends on the number of parts."""

from __future__ import annotations

from typing import Any

from numr.contract import complex128, int64, uint8, uint16, uint32, uint64
from numr.cpu.jit import Pointer, Tensor, inline, kernel, loop, record, staged
from numr.cpu.simd import size_of, stack_array
from numr.cpu.threads.pool import thread_count
from numr.cpu.threads.primitives import call_system

#: What moves the bits of a value of each size.
ITEM_OF_SIZE = {1: uint8, 2: uint16, 4: uint32, 8: uint64, 16: complex128}
MOST_PARTS = 64
#: Another thread pays for this many entries that each take about a nanosecond.
ENTRIES_PER_THREAD = 12_000


@record
class Lines:
    indptr: Pointer
    indices: Pointer
    data: Pointer
    height: int

    def start(self, line: int) -> int:
        return self.indptr[line]

    def index(self, at: int) -> int:
        return self.indices[at]

    @property
    def entries(self) -> int:
        return self.indptr[self.height]


@inline
def lines_of(indptr: Tensor, indices: Tensor, data: Tensor) -> Lines:
    return Lines(indptr.data, indices.data, data.data, indptr.shape[0] - 1)


@inline
def parts_for(work: int) -> int:
    return max(1, min(min(thread_count(), MOST_PARTS), work // ENTRIES_PER_THREAD))


@inline
def share(count: int, part: int, parts: int) -> int:
    """Return where an equal part of `count` things starts."""
    return count * part // parts


@kernel
def first_line(indptr: Pointer, height: int, part: int, parts: int) -> int:
    """Return where a part starts, so that all have about as many lines and entries together.

    Whatever the pointers hold, the answer is a line, and does not fall as `part` rises.
    """
    if part == 0 or part == parts:
        return height if part == parts else 0
    target, low, high = (indptr[height] + height) // parts * part, 0, height
    while low < high:
        middle = (low + high) >> 1
        if indptr[middle] + middle < target:
            low = middle + 1
        else:
            high = middle
    return low


@record
class Stretches:
    """Each part writes some lines, from a place of its own. `close_gaps` then joins them."""

    #: For each part its first line, where its entries start, and where they end.
    first: Pointer
    start: Pointer
    end: Pointer
    parts: int


@staged
def new_stretches(indptr: Pointer, height: int, parts: int) -> Stretches:
    first, start, end = (stack_array(int64, MOST_PARTS + 1) for _ in range(3))
    with loop(0, parts + 1) as part:
        first[part] = first_line(indptr, height, part, parts)
    return Stretches(first, start, end, parts)


@kernel
def close_gaps(stretches: Stretches, out: Lines) -> int:
    """Move the parts' entries together, and return how many there are."""
    total = stretches.end[0]
    for part in range(1, stretches.parts):
        start, count = stretches.start[part], stretches.end[part] - stretches.start[part]
        if start != total:
            move(out.indices + total, out.indices + start, count)
            move(out.data + total, out.data + start, count)
            for line in range(stretches.first[part], stretches.first[part + 1]):
                out.indptr[line + 1] -= start - total
        total += count
    return total


@inline
def move(target: Pointer, source: Pointer, count: int) -> None:
    call_system("memmove", target, source, count * size_of(target))


@inline
def clear(target: Any, count: int) -> None:
    for at in range(count):
        target[at] = 0
