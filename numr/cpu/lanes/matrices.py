"""Matrices that lie one in each lane, and loops over them. For staged code."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from numr.cpu.jit import Pointer, loop, when
from numr.cpu.lanes.numbers import from_parts
from numr.cpu.simd import load, select, splat, store


def span(start: Any, stop: Any) -> Iterator[Any]:
    """As `range`: unrolled if both bounds are Python's ints, and otherwise a loop at run time."""
    if isinstance(start, int) and isinstance(stop, int):
        yield from range(start, stop)
    else:
        with loop(start, stop) as index:
            yield index


def span_down(start: Any, stop: Any) -> Iterator[Any]:
    """As `span`, from `stop - 1` down to `start`."""
    for index in span(start, stop):
        yield start + stop - 1 - index


@dataclass(frozen=True)
class Lanes:
    """A row-major matrix. `m[i, j]` is a real vector or a `Split`, and `m[i]` counts through all of them."""

    data: Pointer
    rows: Any
    columns: Any
    is_complex: bool
    lanes: int

    @property
    def parts(self) -> int:
        return 2 if self.is_complex else 1

    @property
    def size(self) -> Any:
        return self.rows * self.columns

    @property
    def zero(self) -> Any:
        return from_parts([splat(0, self.data, self.lanes)] * self.parts)

    def shaped(self, rows: Any, columns: Any) -> Lanes:
        """Return the same memory in another shape, or in the same one as Python's ints, to unroll loops."""
        return replace(self, rows=rows, columns=columns)

    def at(self, index: Any) -> Pointer:
        row, column = index if isinstance(index, tuple) else (0, index)
        pitch = self.parts * self.lanes
        return self.data + row * (self.columns * pitch) + column * pitch

    def __getitem__(self, index: Any) -> Any:
        first = self.at(index)
        return from_parts([load(first + part * self.lanes, self.lanes) for part in range(self.parts)])

    def __setitem__(self, index: Any, number: Any) -> None:
        first = self.at(index)
        for part, value in enumerate((number.real, number.imag)[: self.parts]):
            store(first + part * self.lanes, splat(value, self.data, self.lanes))

    def fill(self, number: Any) -> None:
        for index in span(0, self.size):
            self[index] = number

    def make_identity(self) -> None:
        self.fill(0)
        for index in span(0, lesser(self.rows, self.columns)):
            self[index, index] = 1


def lesser(a: Any, b: Any) -> Any:
    """Return the lesser of two counts, as Python's int if both are."""
    return min(a, b) if isinstance(a, int) and isinstance(b, int) else select(a < b, a, b)


def strips(start: Any, stop: Any, widths: Sequence[int] = (4, 2, 1)) -> Iterator[list[Any]]:
    """Cover a range with lists of consecutive indices, whose sums can run side by side in registers.

    Each width is half of the one before.
    """
    if isinstance(start, int) and isinstance(stop, int):
        yield from ([*range(at, min(at + widths[0], stop))] for at in range(start, stop, widths[0]))
        return
    whole = start + ((stop - start) & -widths[0])
    with loop(start, whole, widths[0]) as first:
        yield [first + step for step in range(widths[0])]
    for width in widths[1:]:
        with when((stop - start) & width != 0):
            first = start + ((stop - start) & -2 * width)
            yield [first + step for step in range(width)]
