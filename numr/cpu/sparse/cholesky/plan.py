"""From supernodes to blocks, and the list of the earlier blocks that update each. Values play no part."""

from __future__ import annotations

from typing import Any

from numr.contract import int32, int64
from numr.cpu.jit import Entry, Pointer, Tensor, inline, kernel
from numr.cpu.sparse.cholesky.blocks import padded
from numr.cpu.sparse.cholesky.columns import (
    BLOCK_FIELDS,
    BLOCKS,
    ENTRIES,
    HEIGHT,
    HIGH,
    LOW,
    OFFSET,
    PARENT_WORK,
    ROWS_END,
    SCHEDULE_FIELDS,
    SOURCE,
    SUBTREE_WORK,
    TOTAL_WORK,
    UPDATE_FIELDS,
    UPDATES,
    UPDATES_END,
    VALUES,
    WIDTH,
    WORK,
)
from numr.cpu.threads.workspace import ceil_div

_BLOCK, _SCHEDULE, _UPDATE = len(BLOCK_FIELDS), len(SCHEDULE_FIELDS), len(UPDATE_FIELDS)
#: In the multiply-adds that GEMM would do meanwhile: moving an element, and starting on an update.
_MOVE_WORK, _START_WORK = 16, 2000
#: More than this is no sooner done, and could overflow.
_ENDLESS = 1 << 61


@inline
def update_work(width: int, low: int, high: int) -> int:
    return (high - low) * (high + low + 1) // 2 * (width + _MOVE_WORK) + _START_WORK


def cut_blocks() -> Entry:
    return Entry(_cut_blocks, int, int, int32, int32, int64, int32, int32, int64, int64, int64)


def list_updates() -> Entry:
    return Entry(_list_updates, int32, int32, int64, int64, int32, int64)


def is_valid() -> Entry:
    return Entry(_is_valid, int, int, int, int64, int32)


@kernel
def _cut_blocks(
    widest: int,
    line: int,
    counts: Tensor,
    first: Tensor,
    row_starts: Tensor,
    rows: Tensor,
    owner: Tensor,
    table: Tensor,
    schedule: Tensor,
    totals: Tensor,
) -> None:
    """Write the blocks and each column's `owner`. UPDATES_END is left at the start of each list."""
    count, offset, entries = 0, 0, 0
    for node in range(first.shape[0] - 1):
        column, stop = int(first.data[node]), int(first.data[node + 1])
        height = row_starts.data[node + 1] - row_starts.data[node]
        while column < stop:
            left = stop - column
            width = left if left <= widest else ceil_div(left, ceil_div(left, widest))
            block = table.data + count * _BLOCK
            block[WIDTH], block[HEIGHT], block[OFFSET] = width, height, offset
            block[ROWS_END] = row_starts.data[node + 1]
            for at in range(column, column + width):
                owner.data[at] = count
                entries += counts.data[at]
            for field in range(_SCHEDULE):
                schedule.data[count * _SCHEDULE + field] = 0
            offset += width * padded(height, line)
            column, height, count = column + width, height - width, count + 1
    _for_each_update(count, table.data, rows.data, owner.data, _count_update, schedule.data)
    updates = 0
    for index in range(count):
        own = schedule.data + index * _SCHEDULE
        own[UPDATES_END], updates = updates, updates + own[UPDATES_END]
    totals.data[BLOCKS], totals.data[VALUES] = count, offset
    totals.data[UPDATES], totals.data[ENTRIES] = updates, entries


@inline
def _for_each_update(
    count: int, table: Pointer, rows: Pointer, owner: Pointer, visit: Any, lists: Any
) -> None:
    for source in range(count):
        block = table + source * _BLOCK
        last_row, high = rows + (block[ROWS_END] - 1), block[HEIGHT] - block[WIDTH]
        while high > 0:
            target, low = owner[last_row[1 - high]], high - 1
            while low > 0 and owner[last_row[1 - low]] == target:
                low -= 1
            visit(lists, target, source, block[WIDTH], low, high)
            high = low


@inline
def _count_update(schedule: Pointer, target: int, source: int, width: int, low: int, high: int) -> None:
    own = schedule + target * _SCHEDULE
    own[UPDATES_END] += 1
    own[WORK] = min(own[WORK] + update_work(width, low, high), _ENDLESS)


@inline
def _note_update(lists: Any, target: int, source: int, width: int, low: int, high: int) -> None:
    own = lists[0] + target * _SCHEDULE
    update = lists[1] + own[UPDATES_END] * _UPDATE
    update[SOURCE], update[LOW], update[HIGH] = source, low, high
    own[UPDATES_END] += 1


@kernel
def _list_updates(
    rows: Tensor, owner: Tensor, table: Tensor, schedule: Tensor, updates: Tensor, totals: Tensor
) -> None:
    count, total = table.shape[0], 0
    _for_each_update(count, table.data, rows.data, owner.data, _note_update, (schedule.data, updates.data))
    for index in range(count):
        block, own = table.data + index * _BLOCK, schedule.data + index * _SCHEDULE
        own[WORK] += update_work(block[WIDTH] // 2, block[HEIGHT] - block[WIDTH], block[HEIGHT])
        total = min(total + own[WORK], _ENDLESS)
        own[SUBTREE_WORK] = min(own[SUBTREE_WORK] + own[WORK], _ENDLESS)
        own[PARENT_WORK] = parent = _parent_of(index, table.data, rows.data, owner.data)
        if parent >= 0:
            above = schedule.data + parent * _SCHEDULE
            above[SUBTREE_WORK] = min(above[SUBTREE_WORK] + own[SUBTREE_WORK], _ENDLESS)
    for index in range(count):
        own = schedule.data + index * _SCHEDULE
        parent = own[PARENT_WORK]
        own[PARENT_WORK] = schedule.data[parent * _SCHEDULE + SUBTREE_WORK] if parent >= 0 else 2 * _ENDLESS
    totals.data[TOTAL_WORK] = total


@inline
def _parent_of(index: int, table: Pointer, rows: Pointer, owner: Pointer) -> int:
    """Children hang from a supernode's first slice, so that the blocks of a subtree are consecutive."""
    block = table + index * _BLOCK
    if block[HEIGHT] == block[WIDTH]:
        return -1
    parent = int(owner[rows[block[ROWS_END] - block[HEIGHT] + block[WIDTH]]])
    while parent > index + 1 and table[(parent - 1) * _BLOCK + ROWS_END] == table[parent * _BLOCK + ROWS_END]:
        parent -= 1
    return parent


@kernel
def _is_valid(size: int, line: int, values: int, table: Tensor, rows: Tensor) -> int:
    """Return 1 if these blocks are those of a triangle of that size, with that many values."""
    column, offset = 0, 0
    for index in range(table.shape[0]):
        block = table.data + index * _BLOCK
        width, height, end = block[WIDTH], block[HEIGHT], block[ROWS_END]
        if not (0 < width <= height <= min(end, size) and end <= rows.shape[0] and block[OFFSET] == offset):
            return 0
        own = rows.data + (end - height)
        if own[0] != column or own[width - 1] != column + width - 1 or own[height - 1] >= size:
            return 0
        for at in range(1, height):
            if own[at] <= own[at - 1]:
                return 0
        column, offset = column + width, offset + width * padded(height, line)
    return column == size and offset == values
