"""The factors as compressed columns, for the matrix as it was before it was scaled."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, float64, int32, int64
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record
from numr.cpu.simd import cast
from numr.cpu.sparse.lu.blocks import Block, Blocks, scaled
from numr.cpu.threads.workspace import open_workspace


@record
class _Columns:
    """A triangle on its way to compressed columns. Without `is_writing` its entries are only counted."""

    cursors: Pointer
    rows: Pointer
    values: Pointer
    is_writing: bool
    #: An element is divided by its row's scale, and multiplied by its column's factor.
    row_scales: Pointer
    column_factors: Pointer

    def add(self, row: int, column: int, value: Any) -> None:
        if value != 0:
            if self.is_writing:
                self.rows[self.cursors[column]] = row
                factor = self.column_factors[column] / self.row_scales[row]
                self.values[self.cursors[column]] = scaled(value, factor)
            self.cursors[column] += 1


def triangle(dtype: DType) -> Entry:
    return Entry(_triangle, Scratch, int, int, int64, int32, dtype, int32, float64, int64, int32, dtype)


@kernel
def _triangle(
    scratch: Tensor,
    is_upper: int,
    upper_by_rows: int,
    table: Tensor,
    indices: Tensor,
    values: Tensor,
    places: Tensor,
    scales: Tensor,
    indptr: Tensor,
    rows: Tensor,
    data: Tensor,
) -> int:
    """Write where each column starts, if `rows` is empty. Otherwise fill the columns, in no order."""
    size = indptr.shape[0] - 1
    cursors, space = open_workspace(scratch).take(indptr.data, size)
    factors, space = space.take_each(scales.data, size, 2)
    if space.is_short:
        return space.request
    out = _Columns(
        cursors, rows.data, data.data, rows.shape[0] > 0, factors[0], factors[1] if is_upper else factors[0]
    )
    for line in range(size):
        cursors[line] = indptr.data[line] if out.is_writing else 0
        factors[0][places.data[line]] = scales.data[line]
        factors[1][places.data[size + line]] = 1 / scales.data[size + line]
    blocks = Blocks(table.data, indices.data, values.data)
    for number in range(table.shape[0]):
        _add_block(out, blocks[number], is_upper != 0, is_upper != 0 and upper_by_rows != 0)
    if not out.is_writing:
        indptr.data[0] = 0
        for line in range(size):
            indptr.data[line + 1] = indptr.data[line] + cursors[line]
    return 0


@inline
def _add_block(out: _Columns, block: Block, is_upper: bool, has_rows: bool) -> None:
    outside = block.upper if is_upper else block.lower
    for own in range(block.width):
        pivot, vector = block.start + own, outside.after(own).values
        start, stop = (0, own + 1) if is_upper else (own, block.width)
        for row in range(start, stop):
            value = block.square[own * block.width + row]
            out.add(block.start + row, pivot, value if is_upper or row != own else cast(1, value))
        for at in range(outside.length):
            other = int(outside.places[at])
            out.add(pivot if has_rows else other, other if has_rows else pivot, vector[at])
