"""The kernels' view of the stored factors."""

from __future__ import annotations

from typing import Any

from numr.cpu.jit import Pointer, record, staged
from numr.cpu.simd import cast, holds_complex, make_complex
from numr.cpu.sparse.lu.layout import INDICES, LOWER, START, TABLE_COLUMNS, UPPER, VALUES, WIDTH


@record
class Vectors:
    """Vectors with one pattern: element `i` of vector `k` is `values[k * stride + i]`, at `places[i]`."""

    values: Pointer
    stride: int
    places: Pointer
    length: int

    def after(self, skipped: int) -> Vectors:
        return Vectors(self.values + skipped * self.stride, self.stride, self.places, self.length)


@record
class Block:
    start: int
    width: int
    square: Pointer
    lower: Vectors
    upper: Vectors


@record
class Blocks:
    table: Pointer
    indices: Pointer
    values: Pointer

    def __getitem__(self, number: int) -> Block:
        row = self.table + number * TABLE_COLUMNS
        width, square, places = row[WIDTH], self.values + row[VALUES], self.indices + row[INDICES]
        lower = Vectors(square + width * width, row[LOWER], places, row[LOWER])
        upper = Vectors(lower.values + width * row[LOWER], row[UPPER], places + row[LOWER], row[UPPER])
        return Block(row[START], width, square, lower, upper)

    def describe(self, number: int, start: int, width: int, lengths: Any, offsets: Any) -> None:
        """Write a row of the table. `lengths` are L's and U's; `offsets`, of the values and the indices."""
        row = self.table + number * TABLE_COLUMNS
        row[START], row[WIDTH] = start, width
        row[LOWER], row[UPPER] = lengths
        row[VALUES], row[INDICES] = offsets


@staged
def scaled(value: Any, factor: Any) -> Any:
    """Return a scalar times a float64, which is the same as scaling its parts."""
    real = cast(cast(value.real, factor) * factor, value.real)
    if holds_complex(value):
        return make_complex(real, cast(cast(value.imag, factor) * factor, value.real))
    return real
