"""An operand's tiles on their way through shared memory. A line is a row of `a`, or a column of `b`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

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


class Feed:
    """One thread's share of copying an operand's tiles. What lies beyond its edges arrives as zeros."""

    def __init__(
        self, source: Pointer, stride: Value, lines: Value, reading: Reading, layout: Layout
    ) -> None:
        """`source` is the first tile, of which `lines` exist. `stride` is that of the axis with gaps."""
        self._source, self._stride, self._reading, self._layout = source, stride, reading, layout
        length, runs = (layout.depth, layout.lines) if reading.is_along else (layout.lines, layout.depth)
        size = reading.width * layout.dtype.itemsize
        # A tile that is turned on its way is read in short pieces, which then fall on different banks.
        abreast = min(
            length // reading.width, (BANK_BYTES if reading.is_along == layout.is_along else 32) // size
        )
        abreast = max(abreast, min(block_size() // runs, length // reading.width))
        together = min(block_size() // abreast, runs)  # any more threads repeat the copies of others
        run, place = thread_index() // abreast % together, thread_index() % abreast * reading.width
        self._steps = [
            (x, y) for x in range(0, runs, together) for y in range(0, length, abreast * reading.width)
        ]
        line, self._k = (run, place) if reading.is_along else (place, run)
        self._lines, self._target = lines - line, layout.offset(line, self._k)
        self._offset = Variable(run * stride + place * layout.dtype.itemsize)

    def copies(self, stage: Pointer, depth: Value) -> list[Callable[[], None]]:
        """Return what starts each copy of the next tile, from which on `depth` terms remain."""
        layout, reading = self._layout, self._reading
        source, depth = self._source.shifted(self._offset.value), depth - self._k
        self._offset.value += layout.depth * (layout.dtype.itemsize if reading.is_along else self._stride)

        def copy(run: int, place: int) -> None:
            line, k = (run, place) if reading.is_along else (place, run)
            target = layout.beyond(stage, self._target, line, k)
            size, exists = reading.width * layout.dtype.itemsize, (self._lines > line) & (depth > k)
            copy_async(target, source.shifted(run * self._stride) + place, size, exists)

        return [partial(copy, *step) for step in self._steps]
