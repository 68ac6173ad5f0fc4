"""Left-looking L D Lᴴ that drops small entries.

Each finished column waits in the list of the row of its next entry, so the columns that update a new one are
found with no search.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, float64
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record, staged
from numr.cpu.simd import as_pointer, cast, conj, sqrt
from numr.cpu.sparse.incomplete.columns import (
    Accumulator,
    Columns,
    Factors,
    epsilon_of,
    is_positive_enough,
    open_operands,
    operands,
    should_stop,
    take_accumulator,
)
from numr.cpu.sparse.incomplete.dropping import KEY_LANES, keep_greatest, logarithm, quota, weighed
from numr.cpu.sparse.incomplete.layout import BAD_PIVOT, FINISHED, OUT_OF_ROOM, OVERFLOWED
from numr.cpu.sparse.incomplete.queue import EMPTY, Queue, take_queue
from numr.cpu.threads.workspace import open_workspace


@record
class _Lists:
    #: For each row, the first column that waits for it; for each column, the next, and its entry there.
    first: Pointer
    following: Pointer
    entries: Pointer

    def wait(self, column: int, at: int, out: Factors) -> None:
        if at < out.starts[column + 1]:
            row = out.rows[at]
            self.entries[column], self.following[column], self.first[row] = at, self.first[row], column


def factor(dtype: DType) -> Entry:
    def enter(scratch: Tensor, tolerance: Any, fill: Any, shift: Any, *arrays: Tensor) -> Any:
        return _factor(scratch, tolerance, fill, shift, *open_operands(arrays))

    return Entry(enter, Scratch, float, float, float, *operands(dtype))


@kernel
def _factor(scratch: Tensor, tolerance: float, fill: float, shift: float, a: Columns, out: Factors) -> int:
    """Factor A + shift diag(A), from its lower triangle. The diagonal must be positive."""
    dense, space = take_accumulator(open_workspace(scratch), a)
    queue, space = take_queue(space, a.size)
    weights, space = space.take(_as_doubles(a.values), a.size)
    positions, space = space.take_each(a.starts, a.size, 2)
    numbers, space = space.take_each(a.rows, a.size + KEY_LANES, 3)
    if space.is_short:
        return space.request
    lists, diagonals, keys = _Lists(numbers[0], numbers[1], positions[0]), positions[1], numbers[2]
    dense.clear(a.size)
    queue.clear(a.size)
    _find_diagonal(a, diagonals, weights, lists.first)
    saved, work = 0.0, 0
    for column in range(a.size):
        count, diagonal = 0, a.values[diagonals[column]]
        for at in range(diagonals[column], a.starts[column + 1]):
            count = dense.put(column, count, a.rows[at], a.values[at])
        dense.values[column], share = diagonal * cast(1 + shift, diagonal), fill * count - 1
        count, spent = _update(dense, lists, column, count, out)
        pivot = dense.values[column].real
        if not is_positive_enough(pivot, diagonal, shift, epsilon_of(a.values)):
            return out.fail(column, BAD_PIVOT)
        kept = _sift(dense, count, weights, tolerance * sqrt(pivot), keys)
        kept = keep_greatest(dense.touched, keys, kept, quota(share, saved, a.size - column))
        if out.starts[column] + kept > out.room or should_stop(work, work + spent):
            return OUT_OF_ROOM
        if not _store(dense, queue, column, kept, out):
            return out.fail(column, OVERFLOWED)
        lists.wait(column, out.starts[column], out)
        saved, work = saved + (share - kept), work + spent
    return FINISHED


@staged
def _as_doubles(memory: Pointer) -> Any:
    return as_pointer(memory, float64)


@inline
def _find_diagonal(a: Columns, diagonals: Pointer, weights: Pointer, first: Pointer) -> None:
    for column in range(a.size):
        at = a.starts[column]
        while a.rows[at] < column:
            at += 1
        diagonals[column], weights[column], first[column] = at, 1 / sqrt(float(a.values[at].real)), EMPTY


@kernel
def _update(dense: Accumulator, lists: _Lists, column: int, count: int, out: Factors) -> Any:
    """Return how many rows are touched, and the work."""
    source, work = int(lists.first[column]), 0
    while source != EMPTY:
        start, stop, following = lists.entries[source], out.starts[source + 1], int(lists.following[source])
        count = dense.subtract(column, count, out, start, stop, conj(out.values[start]) * out.pivots[source])
        lists.wait(source, start + 1, out)
        source, work = following, work + stop - start
    return count, work


@inline
def _sift(dense: Accumulator, count: int, weights: Pointer, least: float, keys: Pointer) -> int:
    """Close up the touched rows to those that are large enough. The first is the diagonal's, and goes."""
    kept = 0
    for at in range(1, count):
        row = dense.touched[at]
        size = weighed(dense.values[row], weights[row])
        dense.touched[kept], keys[kept] = row, logarithm(size)
        kept += not size <= least
    return kept


@inline
def _store(dense: Accumulator, queue: Queue, column: int, kept: int, out: Factors) -> bool:
    """The queue sorts the rows."""
    start, inverse = out.starts[column], out.set_pivot(column, cast(dense.values[column].real, out.values))
    for at in range(kept):
        queue.add(dense.touched[at])
    row = column
    for at in range(start, start + kept):
        row = queue.take(row)
        out.rows[at], out.values[at] = row, dense.values[row] * inverse
    return out.close(column, start, start + kept)
