"""Sorting each of some checked lines by index, stably and in place."""

from __future__ import annotations

from typing import Any

from numr.contract import DType
from numr.core.primitives.patterns import CANONICAL, SORTED
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, Variable, inline, kernel, loop, staged
from numr.cpu.simd import (
    any_lane,
    cast,
    first_lanes,
    from_lanes,
    lanes_of,
    load_first,
    select,
    stack_array,
    store,
)
from numr.cpu.sparse.structure.parts import (
    ITEM_OF_SIZE,
    MOST_PARTS,
    Lines,
    clear,
    first_line,
    lines_of,
    move,
    parts_for,
)
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import open_workspace

#: Up to this many vectors of indices are ranked by comparing every pair, which needs no branch.
_RANKED_VECTORS = 8
_RANK_ROOM = 16 * (_RANKED_VECTORS + 1)
_DIGIT_BITS = 8
_DIGITS = 1 << _DIGIT_BITS


def sort(index: DType, size: int) -> Entry:
    """`(scratch, indptr, indices, data, width)`: return `CANONICAL`, or `SORTED` if there are duplicates."""
    return Entry(_sort, Scratch, index, index, ITEM_OF_SIZE[size], int)


@kernel
def _sort(scratch: Tensor, indptr: Tensor, indices: Tensor, data: Tensor, width: int) -> int:
    lines, longest = lines_of(indptr, indices, data), 0
    for line in range(lines.height):
        longest = max(longest, lines.start(line + 1) - lines.start(line))
    parts = max(1, min(parts_for(2 * lines.entries), 2 * lines.entries // (longest + 1)))
    spare_indices, work = open_workspace(scratch).take_each(indices.data, longest, parts)
    spare_data, work = work.take_each(data.data, longest, parts)
    if work.is_short:
        return work.request
    repeats = stack_array(width, MOST_PARTS)
    parallel_for(parts, parts, _sort_part, lines, width, parts, (spare_indices, spare_data), repeats)
    for part in range(parts):
        if repeats[part]:
            return SORTED
    return CANONICAL


@kernel
def _sort_part(part: int, _: int, lines: Lines, width: int, parts: int, spare: Any, repeats: Pointer) -> None:
    ranks, may_repeat = stack_array(lines.indices, _RANK_ROOM), False
    spare_indices, spare_data = spare[0][part], spare[1][part]
    last = first_line(lines.indptr, lines.height, part + 1, parts)
    for line in range(first_line(lines.indptr, lines.height, part, parts), last):
        start = lines.start(line)
        indices, data, count = lines.indices + start, lines.data + start, lines.start(line + 1) - start
        if count > _RANKED_VECTORS * lanes_of(indices):
            may_repeat |= _sort_by_digits(indices, data, count, width, spare_indices, spare_data)
        elif count > 1:
            may_repeat |= _rank(indices, data, count, ranks, spare_indices, spare_data)
            for at in range(count):
                indices[ranks[at]] = spare_indices[at]
                data[ranks[at]] = spare_data[at]
    repeats[part] = may_repeat


@staged
def _rank(
    indices: Pointer, data: Pointer, count: int, ranks: Pointer, spare_indices: Pointer, spare_data: Pointer
) -> bool:
    """Write each index's place in the order, copy the line to the spares, and say if it has duplicates."""
    lanes = lanes_of(indices)
    numbers = from_lanes([cast(lane, indices) for lane in range(lanes)])
    repeats = Variable(first_lanes(0, lanes))
    with loop(0, count, lanes) as first:
        own, places = load_first(indices + first, count - first), numbers + cast(first, indices)
        is_real, rank = first_lanes(count - first, lanes), Variable(numbers * 0)
        with loop(0, count) as at:
            other = indices[at]
            follows_twin = (own == other) & (places > cast(at, indices)) & is_real
            rank.value = select((own > other) | follows_twin, rank.value + 1, rank.value)
            repeats.value |= follows_twin
            spare_indices[at], spare_data[at] = other, data[at]
        store(ranks + first, rank.value)
    return any_lane(repeats.value)


@kernel
def _sort_by_digits(
    indices: Pointer, data: Pointer, count: int, width: int, spare_indices: Pointer, spare_data: Pointer
) -> bool:
    """A radix sort from the lowest digit. Return whether there are duplicates."""
    if _least_step(indices, count) < 0:
        source, target, shift = (indices, data), (spare_indices, spare_data), 0
        while shift < 64 and (width - 1) >> shift > 0:
            _distribute(source, target, count, shift)
            source, target, shift = target, source, shift + _DIGIT_BITS
        if shift // _DIGIT_BITS % 2 == 1:
            move(indices, spare_indices, count)
            move(data, spare_data, count)
    return _least_step(indices, count) == 0


@kernel
def _least_step(indices: Pointer, count: int) -> int:
    """Return the least difference between neighbours, or the first negative one."""
    least = 1
    for at in range(1, count):
        least = min(least, indices[at] - indices[at - 1])
        if least < 0:
            break
    return least


@inline
def _distribute(source: Any, target: Any, count: int, shift: int) -> None:
    cursors, total = stack_array(count, _DIGITS), 0
    clear(cursors, _DIGITS)
    for at in range(count):
        cursors[(source[0][at] >> shift) & (_DIGITS - 1)] += 1
    for digit in range(_DIGITS):
        cursors[digit], total = total, total + cursors[digit]
    for at in range(count):
        index = source[0][at]
        cursor = cursors + ((index >> shift) & (_DIGITS - 1))
        place = cursor[0]
        cursor[0] = place + 1
        target[0][place], target[1][place] = index, source[1][at]
