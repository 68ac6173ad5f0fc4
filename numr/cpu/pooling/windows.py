"""A vector of neighbouring windows, one in each lane. All of this is staged code."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from numr.contract import int32
from numr.core.primitives.pooling import Pooling
from numr.cpu.jit import Pointer, Variable, record, when
from numr.cpu.jit.emitter import I32, call_symbol, llvm_type, type_suffix
from numr.cpu.jit.values import Value
from numr.cpu.simd import LEVEL, Vector, any_lane, cast, from_lanes, load, select, shuffle, splat

#: Elsewhere a masked load takes a branch for each lane.
_HAS_MASKS = LEVEL.name in ("avx512", "avx2")


@record
class Planes:
    """A row-major stack of matrices."""

    data: Pointer
    height: int
    width: int

    def row(self, plane: int, row: int) -> Pointer:
        return self.data + (plane * self.height + row) * self.width


def lane_numbers(lanes: int, step: int = 1) -> Any:
    return from_lanes([cast(lane * step, int32) for lane in range(lanes)])


def is_within(place: Any, length: Any) -> Any:
    return (place >= 0) & (place < length)


def load_where(pointer: Pointer, mask: Vector, otherwise: float) -> Any:
    """Return consecutive elements, but touch no memory where the mask is false."""
    filler = splat(otherwise, pointer, mask.type.lanes)

    def masked() -> Any:
        kind = llvm_type(filler.type)
        name = f"llvm.masked.load.{type_suffix(kind)}.p0"
        return Value(filler.type, call_symbol(name, kind, pointer.ir, I32(1), mask.ir, filler.ir))

    if _HAS_MASKS:
        return masked()
    result, is_ragged = Variable(filler), any_lane(~mask)
    with when(is_ragged):
        result.value = masked()
    with when(~is_ragged):
        result.value = load(pointer, mask.type.lanes)
    return result.value


class Windows:
    """The windows from `column` on, in any row. What depends only on the columns is worked out once."""

    def __init__(self, pooling: Pooling, x: Planes, column: Any, lanes: int) -> None:
        self._pooling, self._x, self._lanes = pooling, x, lanes
        step = pooling.stride[1]
        self._start = column * step
        self._offsets = [tap * pooling.dilation[1] - pooling.padding[1] for tap in range(pooling.size[1])]
        self._starts = lane_numbers(lanes, step) + self._start
        # Taps that lie within one stride are shuffled out of the same load.
        self._masks = {
            first: is_within(lane_numbers(lanes * step) + (self._start + first), x.width)
            for first in dict.fromkeys(x - x % step for x in self._offsets)
        }

    def _rows(self, plane: Any, row: Any, filler: float, order: int = 1) -> Iterator[tuple[int, list[Any]]]:
        """Yield each row of taps, within a branch that skips the padding."""
        pooling, step = self._pooling, self._pooling.stride[1]
        for tap in range(pooling.size[0])[::order]:
            place = row * pooling.stride[0] + (tap * pooling.dilation[0] - pooling.padding[0])
            with when(is_within(place, self._x.height), likely=True):
                line = self._x.row(plane, place) + self._start
                runs = {first: load_where(line + first, mask, filler) for first, mask in self._masks.items()}
                chosen = (
                    (runs[x - x % step], range(x % step, self._lanes * step, step)) for x in self._offsets
                )
                yield tap, [shuffle(run, run, lanes) for run, lanes in chosen]

    def greatest(self, plane: Any, row: Any) -> Any:
        best = Variable(splat(-math.inf, self._x.data, self._lanes))
        for _, taps in self._rows(plane, row, -math.inf):
            for x in taps:
                best.value = select(x != x, x, select(x > best.value, x, best.value))
        return best.value

    def winners(self, plane: Any, row: Any, row_step: Any, column_step: Any, like: Any) -> Any:
        """Return `row_step * i + column_step * j`, for the first tap `(i, j)` that is greatest or NaN."""
        best = Variable(splat(-math.inf, self._x.data, self._lanes))
        winner = Variable(splat(0, like, self._lanes))
        for i, taps in self._rows(plane, row, -math.inf, order=-1):
            for j, x in reversed(list(enumerate(taps))):
                is_element = is_within(self._starts + self._offsets[j], self._x.width)
                wins = is_element & ((x >= best.value) | (x != x))
                best.value = select(wins, x, best.value)
                winner.value = select(wins, splat(row_step * i + column_step * j, winner.value), winner.value)
        return winner.value

    def positions(self, plane: Any, row: Any) -> Any:
        """Return the row-major place of each winner in its plane."""
        pooling, width = self._pooling, self._x.width
        corners = self._starts + ((row * pooling.stride[0] - pooling.padding[0]) * width - pooling.padding[1])
        return corners + self.winners(plane, row, width * pooling.dilation[0], pooling.dilation[1], int32)

    def total(self, plane: Any, row: Any) -> Any:
        total = Variable(splat(0, self._x.data, self._lanes))
        for _, taps in self._rows(plane, row, 0.0):
            total.value += sum(taps[1:], taps[0])
        return total.value

    def divisors(self, row: Any) -> Any:
        if self._pooling.divisor:
            return splat(self._pooling.divisor, self._x.data, self._lanes)
        rows = self._counted(0, row * self._pooling.stride[0], self._x.height)
        return cast(self._counted(1, self._starts, self._x.width), self._x.data) * rows

    def _counted(self, axis: int, padded_start: Any, length: Any) -> Any:
        pooling = self._pooling
        start, margin = padded_start - pooling.padding[axis], pooling.padding[axis] * pooling.counts_padding
        stop = start + pooling.size[axis]
        return select(stop < length + margin, stop, length + margin) - select(start > -margin, start, -margin)
