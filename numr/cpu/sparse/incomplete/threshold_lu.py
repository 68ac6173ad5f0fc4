"""Left-looking LU with threshold pivoting, which drops small entries (after Saad's ILUTP).

An entry of U is final when its turn comes, so a small one is dropped before it costs any work. Rows are
known by the places that they began in, and an entry's size is its magnitude times its row's weight.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, float64, int32
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record
from numr.cpu.simd import cast, sqrt
from numr.cpu.sparse.incomplete.columns import (
    Accumulator,
    Columns,
    Factors,
    epsilon_of,
    open_operands,
    operands,
    should_stop,
    take_accumulator,
)
from numr.cpu.sparse.incomplete.dropping import KEY_LANES, keep_greatest, logarithm, quota, weighed
from numr.cpu.sparse.incomplete.layout import FINISHED, OUT_OF_ROOM, OVERFLOWED, REPAIRED
from numr.cpu.sparse.incomplete.queue import EMPTY, Queue, take_queue
from numr.cpu.threads.workspace import open_workspace


@record
class _Rules:
    tolerance: float
    fill: float
    #: The diagonal is the pivot if it is this share of the greatest candidate.
    threshold: float


@record
class _State:
    dense: Accumulator
    queue: Queue
    weights: Pointer
    #: Where each row is now, and its inverse.
    places: Pointer
    row_at: Pointer
    #: The rows that are large enough to keep, U's first, and the logarithms of their sizes.
    kept: Pointer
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
    dense, space = take_accumulator(open_workspace(scratch), a)
    queue, space = take_queue(space, a.size)
    own_weights, space = space.take(weights.data, a.size)
    numbers, space = space.take_each(a.rows, a.size + KEY_LANES, 5)
    if space.is_short:
        return space.request
    state, names = (
        _State(dense, queue, own_weights, numbers[0], numbers[1], numbers[2], numbers[3]),
        numbers[4],
    )
    dense.clear(a.size)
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
    saved, work = 0.0, 0
    for column in range(a.size):
        source, count, norm = order[column], 0, 0.0
        for at in range(a.starts[source], a.starts[source + 1]):
            row = names[a.rows[at]]
            count = state.dense.put(column, count, row, a.values[at])
            norm = max(norm, weighed(a.values[at], state.weights[row]))
        share = rules.fill * count - 1
        count, kept, spent = _solve_upper(state, column, count, norm, rules.tolerance, out)
        pivot = _choose_pivot(state, column, count, norm, rules, out)
        kept = _sift_lower(state, column, count, kept, rules.tolerance, min(pivot, norm))
        kept = keep_greatest(state.kept, state.keys, kept, quota(share, saved, a.size - column))
        if out.starts[column] + kept > out.room:
            return OUT_OF_ROOM
        if not _store(state, column, kept, out):
            return out.fail(source, OVERFLOWED)
        saved, work = saved + (share - kept), work + spent + count
        if should_stop(work - spent - count, work):
            return OUT_OF_ROOM
    return FINISHED


@kernel
def _solve_upper(state: _State, column: int, count: int, norm: float, tolerance: float, out: Factors) -> Any:
    """Apply the earlier columns. Return how many rows are touched and how many kept, and the work."""
    dense, least, scale = state.dense, tolerance * norm, logarithm(norm)
    queued, kept, work, source = 0, 0, 0, 0
    while True:
        for at in range(queued, count):
            place = state.places[dense.touched[at]]
            if place < column:
                state.queue.add(place)
        queued, source = count, state.queue.take(source)
        if source == EMPTY:
            return count, kept, work
        row = state.row_at[source]
        size = weighed(dense.values[row], state.weights[row])
        if not size <= least:
            start, stop = out.splits[source], out.starts[source + 1]
            count = dense.subtract(column, count, out, start, stop, dense.values[row])
            state.kept[kept], state.keys[kept] = row, logarithm(size) - scale
            kept, work = kept + 1, work + stop - start


@inline
def _choose_pivot(state: _State, column: int, count: int, norm: float, rules: _Rules, out: Factors) -> float:
    """Bring the pivot's row to the diagonal, and return its size. One lost in rounding is replaced."""
    dense, own, epsilon = state.dense, int(state.row_at[column]), epsilon_of(out.values)
    best, greatest = own, 0.0
    for at in range(count):
        row = int(dense.touched[at])
        size = weighed(dense.values[row], state.weights[row]) * (state.places[row] >= column)
        if size > greatest:
            best, greatest = row, size
    pivot = dense.values[own] if dense.stamps[own] == column else cast(0, out.values)
    size = weighed(pivot, state.weights[own])
    if greatest <= epsilon * norm:
        size = max(rules.tolerance, sqrt(epsilon)) * norm
        pivot = cast(size / state.weights[own], pivot)
        out.report[REPAIRED] += 1
    elif size < rules.threshold * greatest or size <= epsilon * norm:
        place, pivot, size = state.places[best], dense.values[best], greatest
        state.row_at[column], state.row_at[place] = best, own
        state.places[best], state.places[own] = column, place
    out.set_pivot(column, pivot)
    return size


@inline
def _sift_lower(state: _State, column: int, count: int, kept: int, tolerance: float, pivot: float) -> int:
    least, scale = tolerance * pivot, logarithm(pivot)
    for at in range(count):
        row = state.dense.touched[at]
        size = weighed(state.dense.values[row], state.weights[row])
        state.kept[kept], state.keys[kept] = row, logarithm(size) - scale
        kept += (state.places[row] > column) & (not size <= least)
    return kept


@inline
def _store(state: _State, column: int, kept: int, out: Factors) -> bool:
    start = split = out.starts[column]
    for at in range(kept):
        row = state.kept[at]
        place = state.places[row]
        out.rows[start + at] = place if place < column else row
        out.values[start + at] = state.dense.values[row] * out.inverses[min(place, column)]
        split += place < column
    return out.close(column, split, start + kept)
