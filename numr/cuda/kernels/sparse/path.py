"""Cutting the merge path of a matrix's entries and row ends (Merrill and Garland, 2016) into tiles."""

from __future__ import annotations

from typing import NamedTuple

from numr.contract import DType, int64
from numr.cuda.jit import (
    WARP,
    Arguments,
    Pointer,
    Value,
    Variable,
    ballot,
    count_ones,
    global_index,
    lane_index,
    leave_if,
    maximum,
    minimum,
    select,
    when,
    while_,
    wide,
)
from numr.gpu.sparse.terms import Tiling


class Path(NamedTuple):
    pointers: Pointer
    rows: Value
    capacity: Value
    tiling: Tiling

    @classmethod
    def read(cls, given: Arguments, index: DType, tiling: Tiling) -> Path:
        return cls(given.pointer(index), given.integer(), given.integer(), tiling)

    def cut(self, tile: Value) -> tuple[Value, Value]:
        """Return the rows and the entries before a tile, which are in range whatever the pointers hold.

        The warp searches together, by 32 probes a round.
        """
        entries = minimum(maximum(wide(self.pointers[self.rows]), 0), self.capacity)
        steps = minimum(tile * self.tiling.steps, self.rows + entries)
        low, high = Variable(maximum(steps - entries, 0)), Variable(minimum(steps, self.rows))
        with while_(lambda: low.value < high.value):
            stride = (high.value - low.value - 1 >> 5) + 1
            probe = low.value + (lane_index() + 1) * stride
            has_ended = (self.pointers[minimum(probe, high.value)] + probe <= steps) & (probe <= high.value)
            low.value += count_ones(ballot(has_ended)) * stride
            high.value = minimum(low.value + stride - 1, high.value)
        row, entry = low.value, steps - low.value
        start = wide(self.pointers[row])
        is_near = (start <= entry) & (start >= maximum(entry - self.tiling.slack, 0))
        return row, select(is_near, start, entry)


def cut_path(given: Arguments, index: DType, tiling: Tiling) -> None:
    """A warp finds one cut. The status is 1 if any is inside a row."""
    path, cuts, status = Path.read(given, index, tiling), given.pointer(int64), given.status()
    tile = global_index() // WARP
    leave_if(tile > given.integer())
    row, entry = path.cut(tile)
    with when(lane_index() == 0):
        (cuts + 2 * tile).store([row, entry])
        status.flag(path.pointers[row] != entry, 1)
