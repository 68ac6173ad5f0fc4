"""Running a stage of the plan over blocks of memory. Strides are in bytes."""

from __future__ import annotations

from typing import Any

from numba import types

from numr.contract import int64
from numr.cpu.jit import Pointer, inline, kernel, record, staged
from numr.cpu.jit.emitter import I64, call_symbol
from numr.cpu.jit.values import Value, as_value
from numr.cpu.map.axes import MOST_OPERANDS, OPERAND_WORDS, Operands
from numr.cpu.map.driver import run_map
from numr.cpu.simd import address_of, stack_array

_AXES = 3
_STRIDES_START = _AXES + OPERAND_WORDS * MOST_OPERANDS


@record
class Grid:
    """A matrix of items of any type."""

    address: int
    itemsize: int
    row_stride: int
    column_stride: int

    def corner(self, row: int, column: int) -> Grid:
        address = self.address + row * self.row_stride + column * self.column_stride
        return Grid(address, self.itemsize, self.row_stride, self.column_stride)


@inline
def rows_at(address: int, itemsize: int, row_stride: int) -> Grid:
    return Grid(address, itemsize, row_stride, itemsize)


@inline
def everywhere(word: Pointer) -> Grid:
    """Return the grid that has this int64 in every place."""
    return Grid(address_of(word), 8, 0, 0)


@record
class Call:
    """The operands of a stage, as they are gathered. All have one shape: layers, rows and columns."""

    words: Pointer
    count: int
    inputs: int

    def reading(self, grid: Grid, layer_stride: int = 0) -> Call:
        _describe(self.words, self.count, grid, layer_stride)
        return Call(self.words, self.count + 1, self.inputs + 1)

    def writing(self, grid: Grid, layer_stride: int = 0) -> Call:
        _describe(self.words, self.count, grid, layer_stride)
        return Call(self.words, self.count + 1, self.inputs)

    def run(self, stage: Pointer) -> None:
        run_map(stage[0], stage[1], 0, False, Operands(self.words + _AXES, self.count, self.inputs))


@staged
def open_call(layers: int, rows: int, columns: int) -> Any:
    words = stack_array(int64, _STRIDES_START + _AXES * MOST_OPERANDS)
    words[0], words[1], words[2] = layers, rows, columns
    return Call(words, 0, 0)


@kernel
def _describe(words: Pointer, operand: int, grid: Grid, layer_stride: int) -> None:
    entry, strides = words + (_AXES + OPERAND_WORDS * operand), words + (_STRIDES_START + _AXES * operand)
    strides[0], strides[1], strides[2] = layer_stride, grid.row_stride, grid.column_stride
    entry[0], entry[1], entry[2] = grid.address, grid.itemsize, _AXES
    entry[3], entry[4] = address_of(words), address_of(strides)


@staged
def holds_a_one(address: int, count: int) -> bool:
    """Return whether any of these bytes is 1."""
    found = call_symbol("memchr", I64, *(as_value(word).ir for word in (address, 1, count)))
    return Value(types.int64, found) != 0
