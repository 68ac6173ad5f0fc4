"""Holding part of a row of a dense matrix in registers. For staged code."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numr.cpu.jit import Pointer, loop, when
from numr.cpu.jit.types import NumbaType, VectorType, byte_size
from numr.cpu.jit.values import convert
from numr.cpu.simd import LEVEL, load, store
from numr.cpu.sparse.products.entries import Guard
from numr.cpu.sparse.products.sums import Sums, finished, is_inexact, least

MOST_VECTORS = 4


@dataclass(frozen=True)
class Tile:
    """Vectors at these columns, or scalars if there is one lane.

    The last may overlap the one before, which spares masks: so load them all before storing any.
    """

    columns: tuple[Any, ...]
    lanes: int

    def zeros(self, kind: NumbaType) -> Sums:
        return [convert(0, VectorType(kind, self.lanes) if self.lanes > 1 else kind) for _ in self.columns]

    def load(self, row: Pointer) -> Sums:
        return [load(row + at, self.lanes) if self.lanes > 1 else row[at] for at in self.columns]

    def store(self, row: Pointer, values: Sums) -> None:
        for at, value in zip(self.columns, values, strict=True):
            if self.lanes > 1:
                store(row + at, value)
            else:
                row[at] = value

    def store_finished(self, row: Pointer, totals: Sums, guard: Guard) -> None:
        self.store(row, [finished(total, row, guard) for total in totals])


ONE_ELEMENT = Tile((0,), 1)


def widest_lanes(kind: NumbaType) -> int:
    return LEVEL.vector_bytes // byte_size(kind) if is_inexact(kind) or byte_size(kind) == 8 else 1


def each_tile(first: Any, last: Any, kind: NumbaType, body: Callable[[Tile], None]) -> None:
    """Run `body(tile)` over a range of columns, for sums of this type."""
    lanes = widest_lanes(kind)
    shapes = [(count, lanes) for count in range(MOST_VECTORS, 1, -1)]
    shapes += [(2, lanes >> halvings) for halvings in range(1, lanes.bit_length())] + [(1, 1)]
    with loop(first, last, MOST_VECTORS * lanes) as start:
        width = least(last - start, MOST_VECTORS * lanes)
        for count, size in shapes:
            with when((width > (count - 1) * size) & (width <= count * size)):
                body(Tile((*(start + at * size for at in range(count - 1)), start + width - size), size))
