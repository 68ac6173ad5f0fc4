"""Left-looking L D Lᴴ that drops small entries.

Each finished column waits in the list of the panel that its next entry's row belongs to, so the columns that
update a panel are found with no search.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, float64
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record, staged
from numr.cpu.simd import as_pointer, cast, conj, first_lanes, select, splat, sqrt
from numr.cpu.sparse.incomplete.columns import (
    Columns,
    Factors,
    epsilon_of,
    is_positive_enough,
    open_operands,
    operands,
    should_stop,
)
from numr.cpu.sparse.incomplete.dropping import KEY_LANES, keep_greatest, logarithm, quota, weighed
from numr.cpu.sparse.incomplete.layout import BAD_PIVOT, FINISHED, OUT_OF_ROOM, OVERFLOWED
from numr.cpu.sparse.incomplete.panel import WIDTH, Panel, take_panel
from numr.cpu.sparse.incomplete.queue import EMPTY, Queue, take_queue
from numr.cpu.threads.workspace import open_workspace


@record
class _State:
    panel: Panel
    queue: Queue
    #: Where each column's diagonal is stored, and the reciprocal of its root.
    diagonals: Pointer
    weights: Pointer
    #: For each panel, the first column that waits for it; for each column, the next, and its entry there.
    waiting: Pointer
    following: Pointer
    entries: Pointer
    #: The panel's rows, ascending.
    rows: Pointer
    keys: Pointer


def factor(dtype: DType) -> Entry:
    def enter(scratch: Tensor, tolerance: Any, fill: Any, shift: Any, *arrays: Tensor) -> Any:
        return _factor(scratch, tolerance, fill, shift, *open_operands(arrays))

    return Entry(enter, Scratch, float, float, float, *operands(dtype))


@kernel
def _factor(scratch: Tensor, tolerance: float, fill: float, shift: float, a: Columns, out: Factors) -> int:
    """Factor A + shift diag(A), from its lower triangle. The diagonal must be positive."""
    panel, space = take_panel(open_workspace(scratch), a)
    queue, space = take_queue(space, a)
    weights, space = space.take(_as_doubles(a.values), a.size)
    longs, space = space.take_each(a.starts, a.size, 2)
    numbers, space = space.take_each(a.rows, a.size + KEY_LANES, 4)
    if space.is_short:
        return space.request
    state = _State(panel, queue, longs[0], weights, numbers[0], numbers[1], longs[1], numbers[2], numbers[3])
    _start(state, a)
    saved, work = 0.0, 0
    for first in range(0, a.size, WIDTH):
        count, spent = _gather(state, a, first, shift, out)
        for column in range(first, min(first + WIDTH, a.size)):
            start, pivot = out.starts[column], panel[column][column - first].real
            if not is_positive_enough(pivot, a.values[state.diagonals[column]], shift, epsilon_of(a.values)):
                return out.fail(column, BAD_PIVOT)
            if start + count > out.room:
                return OUT_OF_ROOM
            share = fill * (a.starts[column + 1] - state.diagonals[column]) - 1
            most = quota(share, saved, a.size - column)
            if not _finish(state, column, count, tolerance * sqrt(pivot), most, out):
                return out.fail(column, OVERFLOWED)
            saved += share - (out.starts[column + 1] - start)
            _apply(state, column, start, first, count, out)
        panel.clear(count)
        if should_stop(work, work + spent):
            return OUT_OF_ROOM
        work += spent
    return FINISHED


@staged
def _as_doubles(memory: Pointer) -> Any:
    return as_pointer(memory, float64)


@inline
def _start(state: _State, a: Columns) -> None:
    state.panel.start(a.size)
    state.queue.clear(a.size)
    for column in range(a.size):
        at = a.starts[column]
        while a.rows[at] < column:
            at += 1
        state.diagonals[column], state.waiting[column] = at, EMPTY
        state.weights[column] = 1 / sqrt(float(a.values[at].real))


@inline
def _gather(state: _State, a: Columns, first: int, shift: float, out: Factors) -> Any:
    """Load a panel, apply the earlier columns and sort its rows. Return how many there are, and the work."""
    panel, count, work = state.panel, 0, 0
    for column in range(first, min(first + WIDTH, a.size)):
        for at in range(state.diagonals[column], a.starts[column + 1]):
            count = panel.touch(a.rows[at], count)
            panel[a.rows[at]][column - first] = a.values[at]
        panel[column][column - first] *= cast(1 + shift, a.values)
    source = int(state.waiting[first // WIDTH])
    while source != EMPTY:
        start, following = state.entries[source], int(state.following[source])
        count = _apply(state, source, start, first, count, out)
        source, work = following, work + out.starts[source + 1] - start
    for slot in range(count):
        state.queue.add(panel.row_in[slot])
    row = first
    for at in range(count):
        state.rows[at] = row = state.queue.take(row)
    return count, work + WIDTH * count


@kernel
def _apply(state: _State, source: int, start: int, first: int, count: int, out: Factors) -> int:
    """Update a panel by a column's entries from `start`, and list it for the next that needs it."""
    at, stop, entries = start, out.starts[source + 1], splat(0, out.values, WIDTH)
    while at < stop and out.rows[at] < first + WIDTH:
        lane = out.rows[at] - first
        entries = select(first_lanes(lane, WIDTH) ^ first_lanes(lane + 1, WIDTH), out.values[at], entries)
        at += 1
    if at < stop:
        later = out.rows[at] // WIDTH
        state.entries[source], state.following[source], state.waiting[later] = (
            at,
            state.waiting[later],
            source,
        )
    if at == start:
        return count
    return state.panel.subtract(count, out, start, stop, conj(entries) * out.pivots[source])


@inline
def _finish(state: _State, column: int, count: int, least: float, most: int, out: Factors) -> bool:
    """Store at `most` so many entries of over the `least` size, and return whether they are finite."""
    lane = column % WIDTH
    start = end = out.starts[column]
    for at in range(lane + 1, count):
        row = state.rows[at]
        value = state.panel[row][lane]
        out.rows[end], out.values[end] = row, value
        end += not weighed(value, state.weights[row]) <= least
    if end - start > most:
        for at in range(start, end):
            state.keys[at - start] = logarithm(weighed(out.values[at], state.weights[out.rows[at]]))
        end = keep_greatest(out, start, start, end, state.keys, most)[1]
    inverse = out.set_pivot(column, cast(state.panel[column][lane].real, out.values))
    for at in range(start, end):
        out.values[at] *= inverse
    return out.close(column, start, end)
