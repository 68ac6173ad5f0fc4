"""Laying a recording out as the table of words that `replay.py` follows."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from numr.core.launch import HostArray
from numr.njit.frames import Frame
from numr.njit.layout import FILL_WORDS, IN_ARENA, IN_FRAME, PATCH_WORDS, RESULT_WORDS, STEP_WORDS
from numr.njit.recording import KernelCall, LibraryCall, Place, Recording, StandIn, View
from numr.njit.stand_ins import Buffer, address_of

_CACHE_LINE_BYTES = 64
#: Each function, and a mask for its result. Only `memcmp`'s matters, and that is a C int.
_LIBRARY = {
    name: (ctypes.cast(getattr(ctypes.CDLL(None), name), ctypes.c_void_p).value or 0, mask)
    for name, mask in (("memcpy", 0), ("memset", 0), ("memcmp", (1 << 32) - 1))
}
#: The count of arguments that tells an entry point that its caller is native.
_NATIVE = -1


class Recipe(NamedTuple):
    """`words` holds its own addresses and those of the constants."""

    words: HostArray
    constants: list[HostArray]

    @property
    def address(self) -> int:
        return address_of(self.words)


def recipe_of(recorded: Recording, frame: Frame, results: Sequence[StandIn]) -> Recipe | None:
    """Each result must be the start of a buffer of its own. A scalar must be the whole of it."""
    constants = recorded.constants()
    if constants is None or not recorded.is_repeatable:
        return None
    inputs = (buffer for buffer in recorded.buffers if buffer.is_input)
    bases = {buffer: (place, 0) for buffer, place in zip(inputs, frame.site.data_places, strict=True)}
    allocations: list[int] = []
    fills: list[int] = []
    for place, result in zip(frame.site.result_places, results, strict=True):
        bases[result.buffer] = (place + 1, 0) if result.ndim else (IN_FRAME, 8 * place)
        allocations += (place, result.buffer.size) if result.ndim else ()
        fills += (word for pair in enumerate(result.shape, place + 2) for word in pair)
    arena_bytes = 0
    for buffer in (*recorded.buffers, recorded.scratch):
        if buffer not in bases:
            bases[buffer] = IN_ARENA, arena_bytes
            arena_bytes += -(-buffer.size // _CACHE_LINE_BYTES) * _CACHE_LINE_BYTES
    program = _Program(bases, recorded.steps)
    counts = len(allocations) // RESULT_WORDS, len(fills) // FILL_WORDS, len(program.patches)
    head = [frame.site.address, arena_bytes, *counts, len(recorded.steps), *frame.key, *allocations, *fills]
    return Recipe(program.placed_after(head), constants)


class _Program:
    """The steps, and after them their arguments. Positions count words from the first step."""

    def __init__(self, bases: dict[Buffer, tuple[int, int]], steps: list[KernelCall | LibraryCall]) -> None:
        self._bases = bases
        self._words = [0] * (STEP_WORDS * len(steps))
        #: The positions of the words that point into the program itself, in bytes from its start.
        self._pointers: list[int] = []
        self.patches: list[tuple[int, int, int]] = []
        for index, step in enumerate(steps):
            at = index * STEP_WORDS
            if isinstance(step, KernelCall):
                self._words[at : at + STEP_WORDS] = step.entry, 0, 0, _NATIVE, -1, step.status
                self._write_list(self._link(at + 2, len(step.arguments)), step.arguments)
            else:
                self._words[at], self._words[at + 4] = _LIBRARY[step.name]
                self._write_list(at + 1, step.arguments)

    def placed_after(self, head: list[int]) -> HostArray:
        start = len(head) + PATCH_WORDS * len(self.patches)
        table = np.empty(start + len(self._words), np.int64)
        origin = address_of(table) + 8 * start
        for at in self._pointers:
            self._words[at] += origin
        patches = [word for at, base, offset in self.patches for word in (origin + 8 * at, base, offset)]
        table[:] = head + patches + self._words
        return table

    def _link(self, at: int, count: int, before: int = 0) -> int:
        """Add `count` words, point the word `at` so many bytes `before` them, and return their position."""
        start = len(self._words)
        self._words += [0] * count
        self._words[at] = 8 * start - before
        self._pointers.append(at)
        return start

    def _write_list(self, start: int, values: Sequence[int | Place | View]) -> None:
        for at, value in enumerate(values, start):
            if isinstance(value, int):
                self._words[at] = value
            elif isinstance(value, View):
                # NumPy's fields follow the object's header, which a native call never reads.
                fields, ndim = self._link(at, 4, object.__basicsize__), len(value.shape)
                self._write_list(fields, (value.place, ndim))
                self._write_list(self._link(fields + 2, ndim), value.shape)
                self._write_list(self._link(fields + 3, ndim), value.strides)
            elif value.buffer is None:
                self._words[at] = value.offset
            else:
                base, offset = self._bases[value.buffer]
                self.patches.append((at, base, offset + value.offset))
