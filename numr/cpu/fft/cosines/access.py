"""The ways in which a formula on single elements runs over a line: abreast, by vectors, or one by one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numr.cpu.fft.split import Split, load_pairs, store_pairs
from numr.cpu.jit import Pointer, loop, record, when
from numr.cpu.simd import lanes_of, load, select, shuffle, splat, store


@record
class Row:
    """Reals that are `step` apart. Abreast, each starts a vector, which has one line in each lane."""

    data: Pointer
    step: int


class Singly:
    """For staged code. `direction` is the way that `at` moves from one turn of a loop to the next."""

    def read(self, row: Row, at: Any, direction: int = 1) -> Any:
        return row.data[at * row.step]

    def write(self, row: Row, at: Any, value: Any, direction: int = 1) -> None:
        row.data[at * row.step] = value

    def read_pair(self, row: Row, at: Any, direction: int = 1) -> Split:
        return Split(self.read(row, 2 * at), self.read(row, 2 * at + 1))

    def write_pair(self, row: Row, at: Any, value: Split, direction: int = 1) -> None:
        self.write(row, 2 * at, value.real)
        self.write(row, 2 * at + 1, value.imag)

    def constant(self, table: Pointer, at: Any, direction: int = 1) -> Any:
        return table[at]


class _Abreast(Singly):
    def read(self, row: Row, at: Any, direction: int = 1) -> Any:
        return load(row.data + at * row.step)

    def write(self, row: Row, at: Any, value: Any, direction: int = 1) -> None:
        store(row.data + at * row.step, value)

    def constant(self, table: Pointer, at: Any, direction: int = 1) -> Any:
        return splat(table[at], table)


class _ByVectors(Singly):
    """Each lane takes one turn of the loop. A row's step is 1, or -1 if it is not taken by pairs."""

    def read(self, row: Row, at: Any, direction: int = 1) -> Any:
        ascends, lowest = _lowest(row, at, direction)
        return _turned(load(lowest), ascends)

    def write(self, row: Row, at: Any, value: Any, direction: int = 1) -> None:
        ascends, lowest = _lowest(row, at, direction)
        store(lowest, _turned(value, ascends))

    def read_pair(self, row: Row, at: Any, direction: int = 1) -> Split:
        order = list(range(lanes_of(row.data)))[::direction]
        return load_pairs(row.data + 2 * (at - order[0]), order)

    def write_pair(self, row: Row, at: Any, value: Split, direction: int = 1) -> None:
        order = list(range(lanes_of(row.data)))[::direction]
        store_pairs(row.data + 2 * (at - order[0]), value, order)

    def constant(self, table: Pointer, at: Any, direction: int = 1) -> Any:
        return self.read(Row(table, 1), at, direction)


def _lowest(row: Row, at: Any, direction: int) -> tuple[Any, Pointer]:
    ascends = row.step * direction > 0
    return ascends, row.data + (at * row.step - select(ascends, 0, lanes_of(row.data) - 1))


def _turned(vector: Any, ascends: Any) -> Any:
    return select(ascends, vector, shuffle(vector, vector, range(vector.type.lanes)[::-1]))


Formula = Callable[[Singly, Any], None]


class LoopsAbreast:
    """Runs formulas on a group of lines."""

    def once(self, formula: Callable[[Singly], None], condition: Any = True) -> None:
        with when(condition):
            formula(_Abreast())

    def each(self, start: Any, stop: Any, formula: Formula, *, is_regular: bool = True) -> None:
        """Only a regular formula, whose positions move by one from turn to turn, can go by vectors."""
        with loop(start, stop) as at:
            formula(_Abreast(), at)


class LoopsAlong(LoopsAbreast):
    """Runs one thread's part of the formulas on one line."""

    def __init__(self, line: Row, part: Any, parts: Any) -> None:
        self._lanes, self._is_contiguous = lanes_of(line.data), line.step == 1
        self._part, self._parts = part, parts

    def once(self, formula: Callable[[Singly], None], condition: Any = True) -> None:
        with when((self._part == 0) & condition):
            formula(Singly())

    def each(self, start: Any, stop: Any, formula: Formula, *, is_regular: bool = True) -> None:
        vectors = (stop - start) // self._lanes
        first, end = (start + vectors * (self._part + x) // self._parts * self._lanes for x in (0, 1))
        if is_regular:
            with when(self._is_contiguous), loop(first, end, self._lanes) as at:
                formula(_ByVectors(), at)
            first = select(self._is_contiguous, end, first)
        with loop(first, select(self._part + 1 == self._parts, stop, end)) as at:
            formula(Singly(), at)
