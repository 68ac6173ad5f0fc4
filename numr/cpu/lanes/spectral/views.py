"""Parts and transposes of the matrices in lanes. For staged code."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from numr.cpu.jit import Pointer
from numr.cpu.lanes.matrices import Lanes
from numr.cpu.simd import select


@dataclass(frozen=True)
class View(Lanes):
    """A matrix with any strides, which count reals. It is indexed only by pairs."""

    row_stride: Any
    column_stride: Any

    def at(self, index: Any) -> Pointer:
        row, column = index
        return self.data + row * self.row_stride + column * self.column_stride

    @property
    def T(self) -> View:
        shape = self.columns, self.rows
        return View(self.data, *shape, self.is_complex, self.lanes, self.column_stride, self.row_stride)

    @property
    def below_first_row(self) -> View:
        return replace(self, data=self.at((1, 0)), rows=self.rows - 1)


def view_of(matrix: Lanes) -> View:
    pitch = matrix.parts * matrix.lanes
    shape = matrix.rows, matrix.columns
    return View(matrix.data, *shape, matrix.is_complex, matrix.lanes, matrix.columns * pitch, pitch)


def either(condition: Any, chosen: View, otherwise: View) -> View:
    """Return one of two views, at run time."""
    fields = "data", "rows", "columns", "row_stride", "column_stride"
    return replace(
        chosen, **{x: select(condition, getattr(chosen, x), getattr(otherwise, x)) for x in fields}
    )
