"""The places of a line that must end up as a full sort would leave them."""

from __future__ import annotations

from numr.cpu.jit import Pointer, record


@record
class Ranks:
    """Range number `i` is from `bounds[2 * i]` up to `bounds[2 * i + 1]`. They ascend, and none is empty."""

    bounds: Pointer
    count: int

    def first_after(self, place: int) -> int:
        """Return the number of the first range that ends after `place`, or else `count`."""
        low, high = 0, self.count
        while low < high:
            middle = (low + high) >> 1
            if self.bounds[2 * middle + 1] > place:
                high = middle
            else:
                low = middle + 1
        return low

    def meets(self, start: int, stop: int) -> bool:
        index = self.first_after(start)
        return index < self.count and self.bounds[2 * index] < stop

    def extent(self, start: int, stop: int) -> tuple[int, int]:
        """Return the least range that holds the wanted places from `start` up to `stop`, which has some."""
        last = self.first_after(stop - 1)
        if last == self.count or self.bounds[2 * last] >= stop:
            last -= 1
        return max(start, self.bounds[2 * self.first_after(start)]), min(stop, self.bounds[2 * last + 1])
