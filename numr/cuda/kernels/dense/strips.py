"""What the panels of LU and QR share.

A block keeps a strip of a few columns in registers for the whole launch. It applies each earlier strip
as soon as that is factored, and then factors its own, so a step never needs more than a block's barrier.
The first strips of all matrices take the first tickets, so that in a long stack no block waits.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from numr.contract import DType, int32
from numr.cuda.jit import (
    Matrix,
    Number,
    Pointer,
    Value,
    Variables,
    barrier,
    block_size,
    constant,
    convert,
    fma,
    loop,
    select,
    shared,
    thread_index,
    when,
    wide,
)
from numr.cuda.jit.emitter import I64, assemble
from numr.cuda.kernels.dense.teams import walk

#: A thread reads a whole earlier strip ahead if its share has at most so many bytes.
_HELD_BYTES = 256
#: Otherwise it asks for two columns at once, if each has at most so many.
_PAIRED_BYTES = 64

#: Gives the number of each of an earlier strip's columns, and the thread's share of it.
Columns = Callable[[], Iterable[tuple[Number, list[Number]]]]


def _disguised(x: Value) -> Value:
    """Return an int64 as if it were new. Else each address would be kept from its read to its write."""
    return Value(x.dtype, *assemble("mov.s64 $0, $1;", [I64], [x.ir], is_pure=False))


class Handed(NamedTuple):
    """What a factored strip leaves for the later ones: its columns of L or V, and their diagonal block."""

    columns: Pointer
    triangle: Pointer


class Strip:
    """Each thread has `slots` rows, a block's size apart. Those beyond the matrix are zero."""

    def __init__(self, part: Matrix, rows: Value, columns: Value, slots: int, width: int) -> None:
        self.dtype: DType = part.start.dtype
        self._row_count, self._column_count, self.width = rows, columns, width
        self.rows = [Variables(constant(self.dtype, 0) for _ in range(width)) for _ in range(slots)]
        for slot, at, place in self._inside(part):
            self.rows[slot][at].value = place[0]
        #: The diagonal block of the earlier strip, and the multiples of its columns that are subtracted.
        self.triangle, self.multiples = (shared(self.dtype, width * width) for _ in range(2))

    def _inside(self, part: Matrix) -> Iterator[tuple[int, int, Pointer]]:
        """Run a loop's body for each of the thread's elements that the matrix has."""
        down, across, rows = map(_disguised, (part.row_stride, part.column_stride, wide(self._row_count)))
        starts = walk(part.start.shifted(thread_index() * down), down * block_size(), len(self.rows))
        rows = convert(rows, int32) - thread_index()
        for slot, start in enumerate(starts):
            columns = select(slot * block_size() < rows, self._column_count, 0)
            for at, place in enumerate(walk(start, across, self.width)):
                with when(at < columns):
                    yield slot, at, place

    def write(self, part: Matrix, change: Callable[[int, int, Number], Number] = lambda *x: x[2]) -> None:
        """`change` takes the slot, the column and the element."""
        for slot, at, place in self._inside(part):
            place[0] = change(slot, at, self.rows[slot][at].value)

    def handed(self, all_strips: Handed, number: Value) -> Handed:
        """Return this thread's view of a strip's share of the working memory."""
        size = self.width * len(self.rows) * block_size()
        return Handed(
            all_strips.columns + (number * size + thread_index()),
            all_strips.triangle + number * self.width**2,
        )

    def element(self, handed: Handed, slot: int, at: Number) -> Pointer:
        return handed.columns + at * (len(self.rows) * block_size()) + slot * block_size()

    def read_ahead(self, earlier: Handed) -> Columns:
        """Start to read an earlier strip."""
        column_bytes = len(self.rows) * self.dtype.itemsize

        def read(at: Number) -> tuple[Number, list[Number]]:
            return at, [self.element(earlier, slot, at)[0] for slot in range(len(self.rows))]

        held = [read(at) for at in range(self.width)] if column_bytes * self.width <= _HELD_BYTES else None
        for at in loop(thread_index(), self.width**2, block_size()):
            self.triangle[at] = earlier.triangle[at]
        return lambda: held or map(read, loop(0, self.width, unroll=1 + (column_bytes <= _PAIRED_BYTES)))

    def subtract(self, columns: Columns, right_side: Callable[[int], Number]) -> None:
        """Solve with the unit triangle, a thread to a column, and subtract those multiples of `columns`."""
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
        for at, column in columns():
            multiples = (self.multiples + at * width).load(width)
            for slot, entry in enumerate(column):
                self.update(slot, entry, multiples, 0)

    def update(self, slot: int, entry: Number, multiples: Sequence[Number], first: int) -> None:
        """Subtract a multiple of a row, in the columns from `first` on."""
        for at in range(first, self.width):
            self.rows[slot][at].value = fma(-entry, multiples[at], self.rows[slot][at].value)

    def column(self, at: int) -> list[Number]:
        return [row[at].value for row in self.rows]
