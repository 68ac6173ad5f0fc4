"""A few consecutive columns of a thresholded elimination, with one in each lane.

Neighbours need mostly the same earlier columns, so one pass over each of those serves them all. A lane that
does not need it has a multiplier of zero.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.jit import Pointer, inline, record
from numr.cpu.simd import load, multiply_add, splat, store
from numr.cpu.sparse.incomplete.columns import Columns, Factors
from numr.cpu.threads.workspace import Workspace

WIDTH = 8
_ABSENT = -1


@record
class Panel:
    """A row gets a slot when it is first touched. Methods take and return the `count` of slots in use."""

    values: Pointer
    slot_of: Pointer
    row_in: Pointer

    def __getitem__(self, row: int) -> Pointer:
        return self.values + self.slot_of[row] * WIDTH

    def start(self, size: int) -> None:
        for row in range(size):
            self.slot_of[row] = _ABSENT

    def clear(self, count: int) -> None:
        for slot in range(count):
            self.slot_of[self.row_in[slot]] = _ABSENT

    def touch(self, row: int, count: int) -> int:
        if self.slot_of[row] != _ABSENT:
            return count
        self.slot_of[row], self.row_in[count] = count, row
        store(self.values + count * WIDTH, splat(0, self.values, WIDTH))
        return count + 1

    def subtract(self, count: int, factors: Factors, start: int, stop: int, multipliers: Any) -> int:
        """Subtract some entries of the factors, times each lane's multiplier."""
        negated = -multipliers
        for at in range(start, stop):
            row, value = factors.rows[at], factors.values[at]
            count = self.touch(row, count)
            own = self[row]
            store(own, multiply_add(value, negated, load(own, WIDTH)))
        return count


@inline
def take_panel(space: Workspace, a: Columns) -> Any:
    values, space = space.take(a.values, a.size * WIDTH)
    numbers, space = space.take_each(a.rows, a.size, 2)
    return Panel(values, numbers[0], numbers[1]), space
