"""Left-looking LU with threshold pivoting, which drops small entries (after Saad's ILUTP).

An entry of U is final when its turn comes, so a small one is dropped before it costs any work. Rows are
known by the places that they began in, and an entry's size is its magnitude times its row's weight.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, float64, int32
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record
from numr.cpu.simd import any_lane, cast, first_lanes, load, select, splat, sqrt, stack_array, store
from numr.cpu.sparse.incomplete.columns import (
    Columns,
    Factors,
    epsilon_of,
    open_operands,
    operands,
    should_stop,
)
from numr.cpu.sparse.incomplete.dropping import KEY_LANES, keep_greatest, logarithm, quota, weighed
from numr.cpu.sparse.incomplete.layout import FINISHED, OUT_OF_ROOM, OVERFLOWED, REPAIRED
from numr.cpu.sparse.incomplete.panel import WIDTH, Panel, take_panel
from numr.cpu.sparse.incomplete.queue import EMPTY, Queue, take_queue
from numr.cpu.threads.workspace import open_workspace

#: The bounds of a tolerance that the quota has raised.
_FIRST_RAISED, _MOST_RAISED = 1e-6, 0.25


@record
class _Rules:
    tolerance: float
    fill: float
    #: The diagonal is the pivot if it is this share of the greatest candidate.
    threshold: float


@record
class _State:
    panel: Panel
    queue: Queue
    weights: Pointer
    #: Where each row is now, and its inverse.
    places: Pointer
    row_at: Pointer
    #: The panel's rows of U, finished, with a zero for what is dropped; and their places.
    upper: Pointer
    upper_places: Pointer
    #: The slots of its rows that were no pivot's when it began. A row is zeroed when it becomes one.
    lower_slots: Pointer
    #: The mean size in each of its columns of the matrix.
    norms: Pointer
    keys: Pointer


def factor(dtype: DType) -> Entry:
    def enter(scratch: Tensor, tolerance: Any, fill: Any, threshold: Any, *arrays: Tensor) -> Any:
        rules, (weights, matched, order, pivot_rows) = _Rules(tolerance, fill, threshold), arrays[:4]
        return _factor(scratch, rules, weights, matched, order, pivot_rows, *open_operands(arrays[4:]))

    return Entry(enter, Scratch, float, float, float, float64, int32, int32, int32, *operands(dtype))


@kernel
def _factor(
    scratch: Tensor,
    rules: _Rules,
    weights: Tensor,
    matched: Tensor,
    order: Tensor,
    pivot_rows: Tensor,
    a: Columns,
    factors: Factors,
) -> int:
    """Eliminate the columns in this `order`, each preferring the row that is `matched` with it."""
    panel, space = take_panel(open_workspace(scratch), a)
    queue, space = take_queue(space, a)
    own_weights, space = space.take(weights.data, a.size)
    upper, space = space.take(a.values, a.size * WIDTH)
    numbers, space = space.take_each(a.rows, a.size + KEY_LANES, 6)
    if space.is_short:
        return space.request
    places, row_at, names, norms = numbers[0], numbers[1], numbers[2], stack_array(weights.data, WIDTH)
    state = _State(
        panel, queue, own_weights, places, row_at, upper, numbers[3], numbers[4], norms, numbers[5]
    )
    panel.start(a.size)
    queue.clear(a.size)
    for place in range(a.size):
        row = matched.data[order.data[place]]
        names[row], state.places[place], state.row_at[place] = place, place, place
        own_weights[place] = weights.data[row]
    status = _eliminate(state, rules, a, order.data, names, factors)
    if status == FINISHED:
        for column in range(a.size):
            pivot_rows.data[column] = matched.data[order.data[state.row_at[column]]]
            for at in range(factors.splits[column], factors.starts[column + 1]):
                factors.rows[at] = state.places[factors.rows[at]]
    return status


@inline
def _eliminate(state: _State, rules: _Rules, a: Columns, order: Pointer, names: Pointer, out: Factors) -> int:
    saved, work, tolerance = 0.0, 0, rules.tolerance
    for first in range(0, a.size, WIDTH):
        width = min(WIDTH, a.size - first)
        count = _load(state, a, order, names, first, width)
        least = load(state.norms, WIDTH) * tolerance
        crowding = 0.0
        count, uppers, lowers, spent = _apply_earlier(state, first, count, least, out)
        for column in range(first, first + width):
            source, start = order[column], out.starts[column]
            if start + uppers + lowers > out.room:
                return OUT_OF_ROOM
            share = rules.fill * (a.starts[source + 1] - a.starts[source]) - 1
            most = quota(share, saved, a.size - column)
            split = _take_upper(state, column, uppers, out)
            if not _finish(state, rules, column, split, lowers, most, out):
                return out.fail(source, OVERFLOWED)
            crowding = max(crowding, (split - start) / (most + 1))
            saved += share - (out.starts[column + 1] - start)
            count, uppers = _apply(state, column, count, uppers, least, column - first + 1, out)
        state.panel.clear(count)
        tolerance = _adapted(tolerance, rules.tolerance, crowding)
        if should_stop(work, work + spent):
            return OUT_OF_ROOM
        work += spent
    return FINISHED


@inline
def _load(state: _State, a: Columns, order: Pointer, names: Pointer, first: int, width: int) -> int:
    count = 0
    store(state.norms, splat(0, state.norms, WIDTH))
    for lane in range(width):
        source, total = order[first + lane], 0.0
        count = state.panel.touch(state.row_at[first + lane], count)
        for at in range(a.starts[source], a.starts[source + 1]):
            row, value = names[a.rows[at]], a.values[at]
            count = state.panel.touch(row, count)
            state.panel[row][lane] = value
            total += weighed(value, state.weights[row])
        state.norms[lane] = total / (a.starts[source + 1] - a.starts[source])
    return count


@kernel
def _apply_earlier(state: _State, first: int, count: int, least: Any, out: Factors) -> Any:
    """Return the slots, the rows of U, the rows below them, and the work."""
    sorted_slots, uppers, lowers, work, source = 0, 0, 0, 0, 0
    while True:
        for slot in range(sorted_slots, count):
            place = state.places[state.panel.row_in[slot]]
            if place < first:
                state.queue.add(place)
            else:
                state.lower_slots[lowers] = slot
                lowers += 1
        sorted_slots, source = count, state.queue.take(source)
        if source == EMPTY:
            return count, uppers, lowers, work + WIDTH * count
        count, uppers = _apply(state, source, count, uppers, least, 0, out)
        work += out.starts[source + 1] - out.splits[source]


@inline
def _apply(state: _State, source: int, count: int, uppers: int, least: Any, done: int, out: Factors) -> Any:
    """Move a pivot's row to U and apply its column, in the lanes past `done` where it is large enough."""
    row = state.row_at[source]
    own = state.panel[row]
    entries = load(own, WIDTH)
    store(own, splat(0, entries))
    is_kept = ~((weighed(entries, state.weights[row]) <= least) | first_lanes(done, WIDTH))
    if not any_lane(is_kept):
        return count, uppers
    entries = select(is_kept, entries, splat(0, entries))
    store(state.upper + uppers * WIDTH, entries * out.inverses[source])
    state.upper_places[uppers] = source
    return state.panel.subtract(count, out, out.splits[source], out.starts[source + 1], entries), uppers + 1


@inline
def _adapted(tolerance: float, least: float, crowding: float) -> float:
    """Entries of U cost work before the quota drops them. So while they alone exceed it, fewer are let in."""
    if crowding > 1:
        return min(max(2 * tolerance, _FIRST_RAISED), max(least, _MOST_RAISED))
    return max(least, tolerance / 2) if crowding < 0.75 else tolerance


@inline
def _take_upper(state: _State, column: int, uppers: int, out: Factors) -> int:
    """Write a column's entries of U, and return where they end."""
    split = out.starts[column]
    for at in range(uppers):
        value = state.upper[at * WIDTH + column % WIDTH]
        out.rows[split], out.values[split] = state.upper_places[at], value
        split += value != 0
    return split


@kernel
def _finish(
    state: _State, rules: _Rules, column: int, split: int, lowers: int, most: int, out: Factors
) -> bool:
    """Choose a column's pivot and store at `most` so many entries. Return whether they are finite."""
    lane, start, norm = column % WIDTH, out.starts[column], state.norms[column % WIDTH]
    # The diagonal is nearly always the pivot, so the entries are sifted while that is checked.
    own, end, size = int(state.row_at[column]), split, 0.0
    pivot = state.panel[own][lane]
    for attempt in range(2):
        state.panel[own][lane], size = 0, weighed(pivot, state.weights[own])
        end, greatest = _sift_lower(state, lane, lowers, rules.tolerance * min(size, norm), split, out)
        if attempt or (size >= rules.threshold * greatest and size > epsilon_of(out.values) * norm):
            break
        state.panel[own][lane] = pivot
        own, pivot = _other_pivot(state, column, lowers, greatest, rules.tolerance, out)
    inverse = out.set_pivot(column, pivot)
    if end - start > most:
        _rank(state, start, split, end, logarithm(norm) - logarithm(min(size, norm)), out)
        split, end = keep_greatest(out, start, split, end, state.keys, most)
    for at in range(split, end):
        out.values[at] *= inverse
    return out.close(column, split, end)


@inline
def _sift_lower(state: _State, lane: int, lowers: int, least: float, end: int, out: Factors) -> Any:
    """Append the entries of over the `least` size. Return where they end, and the greatest size."""
    greatest = 0.0
    for at in range(lowers):
        slot = state.lower_slots[at]
        row, value = state.panel.row_in[slot], state.panel.values[slot * WIDTH + lane]
        size = weighed(value, state.weights[row])
        out.rows[end], out.values[end] = row, value
        end, greatest = end + (not size <= least), max(greatest, size)
    return end, greatest


@inline
def _other_pivot(
    state: _State, column: int, lowers: int, greatest: float, tolerance: float, out: Factors
) -> Any:
    """Bring the row of this size to the diagonal, or replace a pivot that is lost in rounding."""
    own, lane, epsilon = int(state.row_at[column]), column % WIDTH, epsilon_of(out.values)
    if greatest <= epsilon * state.norms[lane]:
        out.report[REPAIRED] += 1
        return own, cast(max(tolerance, sqrt(epsilon)) * state.norms[lane] / state.weights[own], out.values)
    best = own
    for at in range(lowers):
        row = int(state.panel.row_in[state.lower_slots[at]])
        best = row if weighed(state.panel[row][lane], state.weights[row]) == greatest else best
    place = state.places[best]
    state.row_at[column], state.row_at[place] = best, own
    state.places[best], state.places[own] = column, place
    return best, state.panel[best][lane]


@inline
def _rank(state: _State, start: int, split: int, end: int, bonus: int, out: Factors) -> None:
    """Write each entry's key. Those of L have a `bonus`, for they are measured against the pivot."""
    for at in range(start, split):
        place = out.rows[at]
        size = weighed(out.values[at] * out.pivots[place], state.weights[state.row_at[place]])
        state.keys[at - start] = logarithm(size)
    for at in range(split, end):
        state.keys[at - start] = logarithm(weighed(out.values[at], state.weights[out.rows[at]])) + bonus
