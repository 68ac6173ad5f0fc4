"""How a factor is stored: in blocks, each a supernode or a slice of a wide one.

A block numbers its rows from the bottom of L up, and is stored by columns that are padded with zeros to
whole cache lines. So each column starts on a vector and ends at its diagonal, and what one block
subtracts from another is a lower trapezoid, which is the shape that GEMM can cut short.
"""

from __future__ import annotations

from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Pointer, inline, record
from numr.cpu.simd import CACHE_LINE_BYTES, size_of
from numr.cpu.sparse.cholesky.columns import BLOCK_FIELDS, HEIGHT, OFFSET, ROWS_END, WIDTH

_FIELDS = len(BLOCK_FIELDS)


@record
class Block:
    """Of the rows `range(height)`, the last `width` are also its columns."""

    width: int
    height: int
    last_row: Pointer
    #: Where column 0 would lie, if there were one.
    origin: Pointer
    stride: int

    @property
    def below(self) -> int:
        return self.height - self.width

    def row(self, local: int) -> int:
        """Return the number that a row has in L."""
        return self.last_row[-local]

    def column(self, local: int) -> Pointer:
        return self.origin + local * self.stride

    def part(self, start: int, stop: int) -> Matrix:
        """Return the transpose of these rows."""
        return Matrix(self.column(self.below) + start, self.width, stop - start, self.stride, 1)


@record
class Factor:
    count: int
    table: Pointer
    rows: Pointer
    values: Pointer

    def __getitem__(self, index: int) -> Block:
        fields = self.table + index * _FIELDS
        width, height = fields[WIDTH], fields[HEIGHT]
        stride = padded(height, CACHE_LINE_BYTES // size_of(self.values))
        origin = self.values + (fields[OFFSET] - (height - width) * stride)
        return Block(width, height, self.rows + (fields[ROWS_END] - 1), origin, stride)


@inline
def padded(height: int, line: int) -> int:
    """Return the columns' stride. A long one avoids multiples of 512 bytes, which share cache sets."""
    stride = (height + line - 1) & -line
    return stride + line if stride & (8 * line - 1) == 0 and height > 8 * line else stride
