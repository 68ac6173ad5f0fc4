"""Left-looking supernodal LU with partial pivoting, for any pattern and a given order of the columns.

Only what the pivots really fill is stored. Each panel is updated by the earlier blocks, factored, and
cut into blocks of columns whose patterns are nearly the same.
"""

from __future__ import annotations

import math
from typing import Any

from llvmlite import ir

from numr.contract import DType, float64, int32, int64
from numr.cpu.gemm.team import open_team
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record, staged
from numr.cpu.jit.emitter import I64, builder
from numr.cpu.jit.types import numba_type
from numr.cpu.jit.values import Value
from numr.cpu.simd import first_lanes, load, multiply_add, quotient, select, splat, store, taxicab_modulus
from numr.cpu.sparse.lu.blocks import Blocks, Vectors
from numr.cpu.sparse.lu.layout import (
    BAD_COLUMN,
    BLOCKS_USED,
    FINISHED,
    GROWTH,
    INDICES_USED,
    LEAST,
    OUT_OF_ROOM,
    PANEL,
    PIVOTS_DONE,
    PREFERRED,
    SINGULAR,
    VALUES_USED,
)
from numr.cpu.sparse.lu.numbering import renumber
from numr.cpu.sparse.lu.panel import ABSENT, QUEUED_WORDS, SLOTS, Panel, apply_earlier, row_of

#: A block may store this many elements for each one that is not zero.
_MOST_PADDING = 1.3
#: What the search and the storing cost for each slot, in multiply-adds.
_SLOT_WORK = 400


@record
class _Job:
    size: int
    indptr: Pointer
    rows: Pointer
    a: Pointer
    order: Pointer
    #: The row of each pivot. The first `forced` are given.
    pivot_rows: Pointer
    forced: int
    #: The place of each row that is a pivot's.
    place_of: Pointer
    #: How much each row is wanted as a pivot's, beside its magnitude.
    weights: Pointer
    preferred: float
    growth: Pointer
    blocks: Blocks
    progress: Pointer


@record
class _Lists:
    """A panel's slots: those of earlier pivots, then of its own pivots, then the rest."""

    slots: Pointer
    earlier: int
    count: int
    #: For each of those, a bit for every column in which it is not zero.
    masks: Pointer
    chosen: Pointer


def factor(dtype: DType) -> Entry:
    numbers = int32, int32, int32
    return Entry(
        _factor, Scratch, int64, float64, int, int64, int32, dtype, *numbers, int64, int32, dtype, int64
    )


@kernel
def _factor(
    scratch: Tensor,
    tuning: Tensor,
    settings: Tensor,
    forced: int,
    indptr: Tensor,
    rows: Tensor,
    a: Tensor,
    order: Tensor,
    pivot_rows: Tensor,
    places: Tensor,
    table: Tensor,
    indices: Tensor,
    values: Tensor,
    progress: Tensor,
) -> int:
    """Go on from `progress`."""
    size = order.shape[0]
    team, space = open_team(scratch, tuning, a.data, 0)
    elements, space = space.take(a.data, size * PANEL)
    numbers, space = space.take_each(rows.data, size + 1, 7)
    words, space = space.take(indptr.data, 3 + size // 64)
    weights, space = space.take(settings.data, size)
    if space.is_short:
        return space.request
    blocks = Blocks(table.data, indices.data, values.data)
    job = _Job(
        size, indptr.data, rows.data, a.data, order.data, pivot_rows.data, forced, places.data, weights,
        settings.data[PREFERRED], settings.data + GROWTH, blocks, progress.data,
    )  # fmt: skip
    panel = Panel(elements, numbers[0], numbers[1], numbers[2], words + 2, numbers[3], words)
    _prepare(job, panel, settings.data[LEAST])
    for start in range(progress.data[PIVOTS_DONE], size, PANEL):
        width = min(PANEL, size - start)
        _load(job, panel, start, width)
        work = apply_earlier(panel, blocks, job.pivot_rows) + _SLOT_WORK * panel.counts[SLOTS]
        lists = _sort_slots(panel, numbers[4], numbers[5], numbers[6])
        most = lists.count * PANEL
        if (
            job.progress[VALUES_USED] + most > values.shape[0]
            or job.progress[INDICES_USED] + most > indices.shape[0]
        ):
            return OUT_OF_ROOM
        if not _eliminate(job, panel, lists, start, width):
            return SINGULAR
        _store_panel(job, panel, lists, start, width)
        if team.should_stop(work):
            return FINISHED
    for number in range(job.progress[BLOCKS_USED]):
        renumber(blocks[number].lower.places, blocks[number].lower.length, job.place_of)
    for pivot in range(size):
        places.data[size + job.order[pivot]] = pivot
    return FINISHED


@kernel
def _prepare(job: _Job, panel: Panel, least_weight: float) -> None:
    """A pivot's row fills all the rows that it updates, so a long row counts for less than its size."""
    for row in range(job.size):
        panel.slot_of[row], panel.block_of[row], job.weights[row] = ABSENT, ABSENT, 0.0
    for word in range(1 + job.size // 64):
        panel.bits[word] = 0
    for number in range(job.progress[BLOCKS_USED]):
        block = job.blocks[number]
        for pivot in range(block.start, block.start + block.width):
            panel.block_of[job.pivot_rows[pivot]] = number
    for at in range(job.indptr[job.size]):
        job.weights[job.rows[at]] += 1.0
    usual = job.indptr[job.size] / job.size
    for row in range(job.size):
        job.weights[row] = max(least_weight, usual / (usual + job.weights[row]))


@inline
def _load(job: _Job, panel: Panel, start: int, width: int) -> None:
    panel.counts[SLOTS], panel.counts[QUEUED_WORDS] = 0, 0
    for lane in range(width):
        column = job.order[start + lane]
        for at in range(job.indptr[column], job.indptr[column + 1]):
            row_of(panel, job.rows[at])[lane] = job.a[at]


@inline
def _sort_slots(panel: Panel, slots: Pointer, masks: Pointer, chosen: Pointer) -> _Lists:
    count, earlier = panel.counts[SLOTS], 0
    for slot in range(count):
        is_earlier = panel.block_of[panel.row_in[slot]] != ABSENT
        slots[select(is_earlier, earlier, count - 1 - (slot - earlier))] = slot
        earlier += is_earlier
    return _Lists(slots, earlier, count, masks, chosen)


@kernel
def _eliminate(job: _Job, panel: Panel, lists: _Lists, start: int, width: int) -> bool:
    """Factor the panel, and return whether every column had a pivot."""
    for lane in range(width):
        top, count = lists.earlier + lane, 0
        for at in range(top, lists.count):
            lists.chosen[count] = at
            count += panel.values[int(lists.slots[at]) * PANEL + lane] != 0
        best = _choose_pivot(job, panel, lists, start + lane, lane, count)
        if best == ABSENT:
            job.progress[BAD_COLUMN] = job.order[start + lane]
            return False
        pivot_slot = int(lists.slots[best])
        own, up_to_lane = panel.values + pivot_slot * PANEL, first_lanes(lane + 1, PANEL)
        pivot, negated = own[lane], select(up_to_lane, splat(0, own, PANEL), -load(own, PANEL))
        is_lane = up_to_lane & ~first_lanes(lane, PANEL)
        for at in range(count):
            if lists.chosen[at] != best:
                row = panel.values + int(lists.slots[lists.chosen[at]]) * PANEL
                multiplier = splat(quotient(row[lane], pivot), row, PANEL)
                store(row, select(is_lane, multiplier, multiply_add(multiplier, negated, load(row, PANEL))))
        lists.slots[best], lists.slots[top] = lists.slots[top], pivot_slot
        job.pivot_rows[start + lane] = panel.row_in[pivot_slot]
        job.place_of[panel.row_in[pivot_slot]] = start + lane
    return True


@inline
def _choose_pivot(job: _Job, panel: Panel, lists: _Lists, pivot: int, lane: int, count: int) -> int:
    """Return the place in the list of the pivot's slot, from among the `count` chosen ones."""
    is_forced = pivot < job.forced
    wanted = job.pivot_rows[pivot] if is_forced else job.order[pivot]
    best, best_size, best_score, greatest, diagonal, diagonal_size = ABSENT, 0.0, 0.0, 0.0, ABSENT, 0.0
    for at in range(count):
        slot = int(lists.slots[lists.chosen[at]])
        row, size = panel.row_in[slot], float(taxicab_modulus(panel.values[slot * PANEL + lane]))
        greatest = max(greatest, size if size == size else math.inf)
        if size * job.weights[row] > best_score or (best == ABSENT and size > 0):
            best, best_size, best_score = int(lists.chosen[at]), size, size * job.weights[row]
        if row == wanted:
            diagonal, diagonal_size = int(lists.chosen[at]), size
    if is_forced:
        return diagonal
    if diagonal_size > 0 and diagonal_size * job.weights[wanted] >= job.preferred * best_score:
        best, best_size = diagonal, diagonal_size
    job.growth[0] = max(job.growth[0], greatest if best == ABSENT else greatest / min(best_size, 1.0))
    return best


@staged
def _nonzero_lanes(row: Pointer) -> Any:
    bits = builder().bitcast((load(row, PANEL) != 0).ir, ir.IntType(PANEL))
    return Value(numba_type(int64), builder().zext(bits, I64))


@kernel
def _store_panel(job: _Job, panel: Panel, lists: _Lists, start: int, width: int) -> None:
    for at in range(lists.count):
        slot = int(lists.slots[at])
        lists.masks[at] = _nonzero_lanes(panel.values + slot * PANEL)
        panel.slot_of[panel.row_in[slot]] = ABSENT
    first, entries = 0, 0
    for lane in range(width):
        own, joined, lanes = 0, 0, (2 << lane) - (1 << first)
        for at in range(lists.count):
            own += (lists.masks[at] >> lane) & 1
            joined += (lists.masks[at] & lanes) != 0
        if joined * (lane + 1 - first) > _MOST_PADDING * (entries + own):
            _store_block(job, panel, lists, start, first, lane)
            first, entries = lane, 0
        entries += own
    _store_block(job, panel, lists, start, first, width)
    job.progress[PIVOTS_DONE] = start + width


@kernel
def _store_block(job: _Job, panel: Panel, lists: _Lists, start: int, first: int, stop: int) -> None:
    """Store the lanes from `first` to `stop` of the panel whose first pivot is `start`."""
    progress, width, lanes = job.progress, stop - first, (1 << stop) - (1 << first)
    lower = _choose_rows(lists, lists.earlier + stop, lists.count, lanes, lists.chosen)
    upper = _choose_rows(lists, 0, lists.earlier + first, lanes, lists.chosen + lower)
    number, offsets = progress[BLOCKS_USED], (progress[VALUES_USED], progress[INDICES_USED])
    job.blocks.describe(number, start + first, width, (lower, upper), offsets)
    progress[BLOCKS_USED] += 1
    progress[VALUES_USED] += width * (width + lower + upper)
    progress[INDICES_USED] += lower + upper
    block = job.blocks[number]
    for row in range(width):
        slot = int(lists.slots[lists.earlier + first + row])
        panel.block_of[panel.row_in[slot]] = number
        for column in range(width):
            block.square[column * width + row] = panel.values[slot * PANEL + first + column]
    _write_vectors(block.lower, panel, lists.chosen, first, width)
    _write_vectors(block.upper, panel, lists.chosen + lower, first, width)
    renumber(block.upper.places, upper, job.place_of)


@inline
def _choose_rows(lists: _Lists, start: int, stop: int, lanes: int, chosen: Pointer) -> int:
    count = 0
    for at in range(start, stop):
        chosen[count] = lists.slots[at]
        count += (lists.masks[at] & lanes) != 0
    return count


@inline
def _write_vectors(vectors: Vectors, panel: Panel, slots: Pointer, first: int, width: int) -> None:
    for at in range(vectors.length):
        vectors.places[at] = panel.row_in[slots[at]]
    for lane in range(width):
        target, source = vectors.values + lane * vectors.stride, panel.values + (first + lane)
        for at in range(vectors.length):
            target[at] = source[int(slots[at]) * PANEL]
