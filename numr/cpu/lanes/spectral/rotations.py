"""What the two QR iterations share: each lane's block, its rotations, and sorting at the end.

A lane works on its own last unreduced block, with its own shift, and elsewhere rotates by the identity. So
it does the same arithmetic whatever its neighbours do, and none once it has converged.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from numr.cpu.jit import Const, Pointer, Variable, loop, shared, staged
from numr.cpu.lanes.matrices import Lanes
from numr.cpu.simd import any_lane, multiply_add, select, sqrt


class LastBlock:
    """The last run of off-diagonal elements that are not zero, as a scan from the top finds it."""

    def __init__(self, off: Lanes) -> None:
        self._off = off
        self._first, self._last = Variable(off.zero + 1), Variable(off.zero)
        self._was_joined = Variable(off.zero != 0)
        #: No lane has an element beyond this one.
        self.reach = Variable(0)

    def note(self, at: Any, is_joined: Any) -> Any:
        """Clear element `at` where it is negligible, and return where it begins a block."""
        begins = is_joined & ~self._was_joined.value
        self._off[at] = select(is_joined, self._off[at], 0)
        self._first.value = select(begins, at, self._first.value)
        self._last.value = select(is_joined, at, self._last.value)
        self._was_joined.value = is_joined
        self.reach.value = select(any_lane(is_joined), at, self.reach.value)
        return begins

    def holds(self, at: Any) -> Any:
        """Return where off-diagonal element `at` is in the block."""
        return (self._first.value <= at) & (self._last.value >= at)

    @property
    def is_pair(self) -> Any:
        return self._first.value == self._last.value


@dataclass(frozen=True)
class Rotation:
    cosine: Any
    sine: Any
    length: Any

    def apply(self, vectors: Lanes, at: Any, start: Any, stop: Any) -> None:
        """Rotate some columns of rows `at - 1` and `at`."""
        with loop(start, stop) as column:
            x, y = vectors[at - 1, column], vectors[at, column]
            vectors[at - 1, column] = multiply_add(self.cosine, x, self.sine * y)
            vectors[at, column] = multiply_add(self.cosine, y, -self.sine * x)


def rotation_of(x: Any, y: Any, is_active: Any, least_square: float = 0.0) -> Rotation:
    """Return what turns (x, y) into (length, 0), or else the identity, whose `length` is `x`."""
    square = multiply_add(x, x, y * y)
    if least_square:
        is_active &= square > least_square
    length = sqrt(square)
    inverse = 1 / length
    return Rotation(
        select(is_active, x * inverse, 1), select(is_active, y * inverse, 0), select(is_active, length, x)
    )


@shared
def sort_ascending(values: Pointer, vectors: Pointer, order: int, length: int, lanes: Const) -> None:
    """Sort values, and rows of `length` elements with them, by Batcher's odd-even merges."""
    run = 1
    while run < order:
        gap = run
        while gap > 0:
            for start in range(gap & (run - 1), order - gap, 2 * gap):
                for low in range(start, min(start + gap, order - gap)):
                    if low ^ (low + gap) < 2 * run:
                        _put_in_order(values, vectors, low, low + gap, length, lanes)
            gap >>= 1
        run *= 2


@staged
def _put_in_order(values: Pointer, vectors: Pointer, low: int, high: int, length: int, lanes: Const) -> None:
    keys, rows = Lanes(values, high + 1, 1, False, lanes), Lanes(vectors, high + 1, length, False, lanes)
    is_reversed = keys[low] > keys[high]

    def exchange(matrix: Lanes, column: Any) -> None:
        x, y = matrix[low, column], matrix[high, column]
        matrix[low, column], matrix[high, column] = select(is_reversed, y, x), select(is_reversed, x, y)

    exchange(keys, 0)
    with loop(0, length) as column:
        exchange(rows, column)
