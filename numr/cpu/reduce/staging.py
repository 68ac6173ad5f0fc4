"""What the loops of reductions and scans have in common: tiles of elements, and states. For staged code."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from numr.contract import DType, int64
from numr.cpu.jit import Pointer, Variable
from numr.cpu.map.loops import load_element, on_vectors
from numr.cpu.map.tiles import ADDRESS, COLUMN_STEP, CURSOR_WORDS, ROW_STEP
from numr.cpu.map.vocabulary import Vectors
from numr.cpu.reduce.plan import LANES
from numr.cpu.simd import CACHE_LINE_BYTES, load, pointer_at, prefetch, select, shuffle, store
from numr.scalar.expression import Expression, machine_parts

#: How many bytes ahead to prefetch, in a loop that follows one row and in one that follows several.
AHEAD_ALONG, _AHEAD_ACROSS = 2048, 256

_printed = cache(on_vectors)


def call(expression: Expression, *parts: Any, lanes: int = 0) -> Vectors:
    """Apply an expression to vectors of machine parts. `lanes` is needed only where there are none."""
    return _printed(expression, lanes or parts[0].type.lanes)(*parts)


def variables(values: Vectors) -> list[Variable]:
    return [Variable(value) for value in values]


def pick_lanes(parts: Vectors, lanes: Sequence[int]) -> Vectors:
    return [shuffle(part, part, lanes) for part in parts]


def least(a: Any, b: Any) -> Any:
    return select(a < b, a, b)


class Cursor:
    """Where the elements of one operand's tile are."""

    def __init__(self, cursors: Any, operand: int) -> None:
        words = pointer_at(cursors, int64) + CURSOR_WORDS * operand
        self.start, self.down, self.across = words[ADDRESS], words[ROW_STEP], words[COLUMN_STEP]

    def address(self, row: Any, column: Any) -> Any:
        return self.start + row * self.down + column * self.across


class Ahead(NamedTuple):
    rows: Any
    column: Any


class Elements:
    """The values of an expression over the tiles of its inputs."""

    def __init__(self, expression: Expression, cursors: Any) -> None:
        self.expression = expression
        self.inputs = [(dtype, Cursor(cursors, at)) for at, dtype in enumerate(expression.inputs)]

    def read(self, row: Any, column: Any, lanes: int) -> Vectors:
        loaded = (load_element(cursor.address(row, column), dtype, lanes) for dtype, cursor in self.inputs)
        return call(self.expression, *(part for parts in loaded for part in parts))

    def ahead(self, column: Any, columns: Any, height: Any) -> Ahead:
        """Return where a loop across `height` rows will soon be: near their end, in the rows below."""
        soon = column + _AHEAD_ACROSS // self.inputs[0][0].itemsize
        return Ahead(select(soon < columns, 0, height), select(soon < columns, soon, soon - columns))

    def prefetch(self, row: Any, column: Any, lanes: int, ahead: int = 0) -> None:
        """Ask for what lies `ahead` bytes further on. The processor's own guesses stop at each page."""
        for dtype, cursor in self.inputs:
            for line in range(lanes * dtype.itemsize // CACHE_LINE_BYTES):
                prefetch(pointer_at(cursor.address(row, column) + ahead + line * CACHE_LINE_BYTES, int64))


class States:
    """In memory, the states of `LANES` outputs are one vector for each of their parts."""

    def __init__(self, dtypes: Sequence[DType]) -> None:
        self.parts = [part for dtype in dtypes for part in machine_parts(dtype)]
        self.vector_bytes = LANES * sum(part.itemsize for part in self.parts)

    def load(self, states: Any, output: Any, lanes: int = LANES) -> Vectors:
        return [load(pointer, lanes) for pointer in self._pointers(states, output, lanes)]

    def store(self, states: Any, output: Any, state: Vectors) -> None:
        for pointer, part in zip(self._pointers(states, output, state[0].type.lanes), state, strict=True):
            store(pointer, part)

    def _pointers(self, states: Any, output: Any, lanes: int) -> Iterator[Pointer]:
        address = states + (output >> (LANES.bit_length() - 1)) * self.vector_bytes
        for part in self.parts:
            yield pointer_at(address, part) + (output & (LANES - lanes))
            address += LANES * part.itemsize
