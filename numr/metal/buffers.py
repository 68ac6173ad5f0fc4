"""The pool over Metal's shared buffers. An address is a buffer's number, and an offset in its low bits."""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

import numpy as np

from numr.gpu.memory import Block, Pool
from numr.gpu.views import View
from numr.metal.commands import Commands
from numr.metal.driver import bindings

OFFSET_BITS = 44
OFFSET_MASK = (1 << OFFSET_BITS) - 1
#: Unfinished work may hold one part in so many of the device's memory before the host waits for it.
_SHARE_AHEAD = 8


class Segment(NamedTuple):
    buffer: Any
    #: Its bytes, as the host sees them.
    contents: np.ndarray[Any, Any]


class BufferPool(Pool):
    """A block comes back only when no array and no unfinished command has it."""

    def __init__(self, name: str, gpu: Any) -> None:
        super().__init__(name, self._reserve_buffer, self._release_buffer)
        self._gpu, self._numbers = gpu, itertools.count(1)
        self._longest, self._capacity = gpu.maxBufferLength(), gpu.recommendedMaxWorkingSetSize()
        self.segments: dict[int, Segment] = {}
        self._taken = 0
        self.commands = Commands(gpu, lambda: self._taken)

    def take(self, size: int) -> Block:
        if size > self._longest:
            raise MemoryError(
                f"the device {self._name} has no room for an array of {size:,} bytes: "
                f"its longest buffer has {self._longest:,}"
            )
        block = super().take(size)
        self._taken += size
        return block

    def contents(self, view: View) -> np.ndarray[Any, Any]:
        """Return the bytes of a row-major view."""
        start = view.address & OFFSET_MASK
        return self.segments[view.address >> OFFSET_BITS].contents[start : start + view.size * view.itemsize]

    def empty(self) -> None:
        self.commands.finish_all()
        super().empty()

    def _grow(self, size: int) -> int:
        """Finished commands may hold a block that fits, and unfinished ones must not hold too many."""
        commands = self.commands
        commands.retire_finished()
        while True:
            self._merge()
            if (address := self._cut(size)) is not None:
                return address
            ahead, is_full = commands.bytes_ahead(), sum(self._segments.values()) + size > self._capacity
            if not commands.is_busy or (ahead <= self._capacity // _SHARE_AHEAD and not is_full):
                return super()._grow(size)
            commands.finish_oldest()

    def _reserve_buffer(self, size: int) -> int | None:
        # Metal would give more than the GPU can use at once, and fail the commands that touch it.
        if size > self._longest or sum(self._segments.values()) + size > self._capacity:
            return None
        buffer = self._gpu.newBufferWithLength_options_(size, bindings().metal.MTLResourceStorageModeShared)
        if buffer is None:
            return None
        number = next(self._numbers)
        self.segments[number] = Segment(buffer, np.frombuffer(buffer.contents().as_buffer(size), np.uint8))
        return number << OFFSET_BITS

    def _release_buffer(self, address: int) -> None:
        del self.segments[address >> OFFSET_BITS]
