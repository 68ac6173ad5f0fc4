"""The one view of a matrix that all dense kernels take."""

from __future__ import annotations

from typing import Any

from numr.cpu.jit import Pointer, inline, record
from numr.cpu.simd import CACHE_LINE_BYTES, conj, holds_complex, select, size_of
from numr.cpu.threads.workspace import ceil_div


@record
class Matrix:
    """Strides are in elements. A `conjugated` view is read as its conjugate, and is never written."""

    data: Pointer
    rows: int
    columns: int
    row_stride: int
    column_stride: int
    conjugated: bool = False

    def at(self, row: int, column: int) -> Pointer:
        return self.data + (row * self.row_stride + column * self.column_stride)

    def __getitem__(self, index: Any) -> Any:
        return self.as_read(self.at(index[0], index[1])[0])

    def __setitem__(self, index: Any, value: Any) -> None:
        self.at(index[0], index[1])[0] = value

    def as_read(self, stored: Any) -> Any:
        """Return a scalar or vector from this memory as the view means it."""
        return select(self.conjugated, conj(stored), stored)

    def block(self, row: int, column: int, rows: int, columns: int) -> Matrix:
        return Matrix(
            self.at(row, column), rows, columns, self.row_stride, self.column_stride, self.conjugated
        )

    def row_range(self, start: int, stop: int) -> Matrix:
        return self.block(start, 0, stop - start, self.columns)

    def column_range(self, start: int, stop: int) -> Matrix:
        return self.block(0, start, self.rows, stop - start)

    def corner(self, row: int, column: int) -> Matrix:
        """Return all from this element down and to the right."""
        return self.block(row, column, self.rows - row, self.columns - column)

    @property
    def T(self) -> Matrix:
        return Matrix(
            self.data, self.columns, self.rows, self.column_stride, self.row_stride, self.conjugated
        )

    @property
    def conjugate(self) -> Matrix:
        flipped = holds_complex(self.data) and not self.conjugated
        return Matrix(self.data, self.rows, self.columns, self.row_stride, self.column_stride, flipped)

    @property
    def H(self) -> Matrix:
        return self.T.conjugate

    @property
    def upside_down(self) -> Matrix:
        last = self.at(self.rows - 1, 0)
        return Matrix(last, self.rows, self.columns, -self.row_stride, self.column_stride, self.conjugated)

    @property
    def has_plain_rows(self) -> bool:
        """Whether a row can be loaded as it lies."""
        return (self.column_stride == 1 or self.columns == 1) and not self.conjugated


@inline
def padded_length(like: Any, length: int) -> int:
    """Return a stride of an odd number of cache lines, which spreads rows over all of a cache's sets."""
    line = CACHE_LINE_BYTES // size_of(like)
    return (ceil_div(length, line) | 1) * line


@inline
def row_major(data: Pointer, rows: int, columns: int) -> Matrix:
    """Return a matrix in `rows * padded_length(data, columns)` elements of working memory."""
    return Matrix(data, rows, columns, padded_length(data, columns), 1)


@inline
def column_major(data: Pointer, rows: int, columns: int) -> Matrix:
    return row_major(data, columns, rows).T
