"""What the panels of LU and QR share.

A block keeps a strip of a few columns in registers for the whole launch. It applies each earlier strip
as soon as that is factored, and then factors its own, so a step never needs more than a block's barrier.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from numr.contract import DType
from numr.cuda.jit import (
    Matrix,
    Number,
    Pointer,
    Value,
    Variables,
    barrier,
    block_size,
    fma,
    loop,
    shared,
    thread_index,
    when,
)

#: A thread reads a whole earlier strip ahead if its share has at most so many bytes.
_HELD_BYTES = 256

#: Gives the thread's share of one of an earlier strip's columns.
Columns = Callable[[int], list[Number]]


class Strip:
    """Each thread has `slots` rows, a block's size apart."""

    def __init__(self, part: Matrix, rows: Value, columns: Value, slots: int, width: int) -> None:
        self.dtype: DType = part.start.dtype
        self._part, self._row_count, self._column_count, self.width = part, rows, columns, width
        self.places = [thread_index() + slot * block_size() for slot in range(slots)]
        self.rows = [
            Variables(part.at(row, x).get(0, (row < rows) & (x < columns)) for x in range(width))
            for row in self.places
        ]
        #: The diagonal block of the earlier strip, and the multiples of its columns that are subtracted.
        self.triangle, self.multiples = (shared(self.dtype, width * width) for _ in range(2))

    def read_ahead(self, read: Columns, triangle: Pointer) -> Columns:
        """Start to read an earlier strip."""
        is_held = len(self.rows) * self.width * self.dtype.itemsize <= _HELD_BYTES
        held = [read(at) for at in range(self.width * is_held)]
        for at in loop(thread_index(), self.width**2, block_size()):
            self.triangle[at] = triangle[at]
        return held.__getitem__ if held else read

    def subtract(self, columns: Columns, right_side: Callable[[int], Number]) -> None:
        """Solve with the unit triangle, a thread to each column, and subtract those multiples of `columns`."""
        width = self.width
        barrier()
        with when(thread_index() < width):
            solved: list[Number] = []
            for row in range(width):
                rest = right_side(row)
                for entry, x in zip((self.triangle + row * width).load(width), solved, strict=False):
                    rest = fma(-entry, x, rest)
                solved.append(rest)
            for row, x in enumerate(solved):
                self.multiples[row * width + thread_index()] = x
        barrier()
        for at in range(width):
            self.update(columns(at), (self.multiples + at * width).load(width), 0)

    def update(self, column: Sequence[Number], multiples: Sequence[Number], first: int) -> None:
        """Subtract an outer product from the columns from `first` on."""
        for row, entry in zip(self.rows, column, strict=True):
            for at in range(first, self.width):
                row[at].value = fma(-entry, multiples[at], row[at].value)

    def column(self, at: int) -> list[Number]:
        return [row[at].value for row in self.rows]

    def inside(self) -> Iterator[tuple[int, Value]]:
        """Run a loop's body for each slot whose row the matrix has."""
        for slot, row in enumerate(self.places):
            with when(row < self._row_count):
                yield slot, row

    def write_back(self) -> None:
        for slot, row in self.inside():
            for at, x in enumerate(self.rows[slot].values):
                with when(at < self._column_count):
                    self._part[row, at] = x
