"""An operand's tiles on their way through shared memory. A line is a row of `a`, or a column of `b`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from numr.contract import DType
from numr.cuda.jit import Number, Pointer, Value, Variable, block_size, thread_index
from numr.cuda.jit.matrix_instructions import copy_async
from numr.gpu.gemm.forms import Reading

#: Shared memory serves so many bytes at once, if they differ in their addresses modulo this.
BANK_BYTES = 128


@dataclass(frozen=True)
class Layout:
    """Where a tile's elements lie in shared memory: in runs along the lines, or else across them."""

    dtype: DType
    lines: int
    depth: int
    is_along: bool
    #: The elements added to each run.
    padding: int = 0
    #: Or else pieces of so many bytes change places within their run, by an exclusive or with its number.
    piece: int = 0

    @property
    def _pitch(self) -> int:
        return ((self.depth if self.is_along else self.lines) + self.padding) * self.dtype.itemsize

    @property
    def size(self) -> int:
        return self._pitch * (self.lines if self.is_along else self.depth)

    @property
    def _swapped_bits(self) -> int:
        return max(min(self._pitch, BANK_BYTES) - self.piece, 0) if self.piece else 0

    def offset(self, line: Number, k: Number) -> Number:
        run, place = (line, k) if self.is_along else (k, line)
        swap = run // max(BANK_BYTES // self._pitch, 1) * self.piece & self._swapped_bits
        return run * self._pitch + (place * self.dtype.itemsize ^ swap)

    def beyond(self, stage: Pointer, offset: Value, line: int, k: int) -> Pointer:
        """Return the place so much further on than the offset's. The two must have no bit in common."""
        step = self.offset(line, k)
        return stage.shifted(offset ^ step & self._swapped_bits).shifted(step & ~self._swapped_bits)


class Share:
    """The pieces of each tile that one thread copies."""

    def __init__(self, reading: Reading, layout: Layout) -> None:
        length, runs = (layout.depth, layout.lines) if reading.is_along else (layout.lines, layout.depth)
        self.layout, self._size = layout, reading.width * layout.dtype.itemsize
        # A tile that is turned on its way is read in short pieces, which then fall on different banks.
        abreast = min(
            length // reading.width, (BANK_BYTES if reading.is_along == layout.is_along else 32) // self._size
        )
        abreast = max(abreast, min(block_size() // runs, length // reading.width))
        together = min(block_size() // abreast, runs)  # any more threads repeat the copies of others
        run, place = thread_index() // abreast % together, thread_index() % abreast * reading.width
        #: Where the first piece lies in the tile.
        self.line, self.k = (run, place) if reading.is_along else (place, run)
        #: How many lines and terms beyond that each piece lies.
        self.steps = [
            (x, y) if reading.is_along else (y, x)
            for x in range(0, runs, together)
            for y in range(0, length, abreast * reading.width)
        ]
        self._target = layout.offset(self.line, self.k)

    def copy(self, stage: Pointer, line: int, k: int, source: Pointer, exists: Value) -> None:
        copy_async(self.layout.beyond(stage, self._target, line, k), source, self._size, exists)


class Feed(Protocol):
    def copies(self, stage: Pointer, depth: Value) -> list[Callable[[], None]]:
        """Return what starts this thread's copies of the next tile, from which on `depth` terms remain."""


class MatrixFeed:
    """What lies beyond the matrix's edges arrives as zeros."""

    def __init__(
        self, source: Pointer, stride: Value, lines: Value, reading: Reading, layout: Layout
    ) -> None:
        """`source` is the first tile, of which `lines` exist. `stride` is that of the axis with gaps."""
        self._source, self._stride, self._reading, self._layout = source, stride, reading, layout
        self._share = share = Share(reading, layout)
        run, place = (share.line, share.k) if reading.is_along else (share.k, share.line)
        self._lines, self._offset = lines - share.line, Variable(run * stride + place * layout.dtype.itemsize)

    def copies(self, stage: Pointer, depth: Value) -> list[Callable[[], None]]:
        layout, reading, share = self._layout, self._reading, self._share
        source, depth = self._source.shifted(self._offset.value), depth - share.k
        self._offset.value += layout.depth * (layout.dtype.itemsize if reading.is_along else self._stride)

        def copy(line: int, k: int) -> None:
            run, place = (line, k) if reading.is_along else (k, line)
            exists = (self._lines > line) & (depth > k)
            share.copy(stage, line, k, source.shifted(run * self._stride) + place, exists)

        return [partial(copy, *step) for step in share.steps]
