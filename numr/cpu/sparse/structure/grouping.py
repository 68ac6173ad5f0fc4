"""Grouping checked entries by a key, with a stable counting sort. That assembles triplets, and transposes.

Each part of the entries counts its own keys, so the parts then fill their own places in each line.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record
from numr.cpu.simd import lanes_of, prefetch, splat, store
from numr.cpu.sparse.structure.parts import ITEM_OF_SIZE, Lines, clear, first_line, lines_of, parts_for, share
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import Slots, open_workspace

#: Scattered writes miss the cache one after another, unless their lines are asked for this far ahead.
_AHEAD = 16
_CACHED_ENTRIES = 1 << 15


def group(index: DType, size: int) -> Entry:
    """`(scratch, row, col, data, indptr, indices, values)`: the last three are the outputs."""
    item = ITEM_OF_SIZE[size]
    return Entry(_group, Scratch, index, index, item, index, index, item)


def transpose(index: DType, size: int) -> Entry:
    """`(scratch, *lines, *outputs)`"""
    item = ITEM_OF_SIZE[size]
    return Entry(_transpose, Scratch, index, index, item, index, index, item)


def line_numbers(index: DType) -> Entry:
    """`(indptr, out)`"""
    return Entry(_line_numbers, index, index)


@record
class Grouping:
    keys: Pointer
    data: Pointer
    count: int
    parts: int
    #: For each part, where it puts its next entry of each key.
    cursors: Slots
    out: Lines

    @property
    def looks_ahead_until(self) -> int:
        return self.count - 2 * _AHEAD if self.count > _CACHED_ENTRIES else 0


@inline
def _plan(scratch: Tensor, keys: Tensor, data: Tensor, out: Lines) -> Any:
    count = keys.shape[0]
    parts = max(1, min(parts_for(count), count // (2 * out.height + 1)))
    cursors, work = open_workspace(scratch).take_each(keys.data, out.height, parts)
    return Grouping(keys.data, data.data, count, parts, cursors, out), work


@kernel
def _count(job: Grouping, part: int, start: int, end: int) -> None:
    counts = job.cursors[part]
    clear(counts, job.out.height)
    for at in range(start, end):
        counts[job.keys[at]] += 1


@kernel
def _start_cursors(job: Grouping) -> None:
    total = 0
    for key in range(job.out.height):
        job.out.indptr[key] = total
        for part in range(job.parts):
            cursors = job.cursors[part]
            count = cursors[key]
            cursors[key] = total
            total += count
    job.out.indptr[job.out.height] = total


@inline
def _place(job: Grouping, cursors: Pointer, at: int, index: int) -> None:
    if at < job.looks_ahead_until:
        prefetch(cursors + job.keys[at + 2 * _AHEAD])
        soon = cursors[job.keys[at + _AHEAD]]
        prefetch(job.out.indices + soon)
        prefetch(job.out.data + soon)
    key = job.keys[at]
    place = cursors[key]
    cursors[key] = place + 1
    job.out.indices[place] = index
    job.out.data[place] = job.data[at]


@kernel
def _group(
    scratch: Tensor, row: Tensor, col: Tensor, data: Tensor, indptr: Tensor, indices: Tensor, values: Tensor
) -> int:
    job, work = _plan(scratch, row, data, lines_of(indptr, indices, values))
    if work.is_short:
        return work.request
    parallel_for(job.parts, job.parts, _count_triplets, job)
    _start_cursors(job)
    parallel_for(job.parts, job.parts, _place_triplets, job, col.data)
    return 0


@kernel
def _count_triplets(part: int, _: int, job: Grouping) -> None:
    _count(job, part, share(job.count, part, job.parts), share(job.count, part + 1, job.parts))


@kernel
def _place_triplets(part: int, _: int, job: Grouping, col: Pointer) -> None:
    cursors = job.cursors[part]
    for at in range(share(job.count, part, job.parts), share(job.count, part + 1, job.parts)):
        _place(job, cursors, at, col[at])


@kernel
def _transpose(
    scratch: Tensor,
    starts: Tensor,
    keys: Tensor,
    data: Tensor,
    indptr: Tensor,
    indices: Tensor,
    values: Tensor,
) -> int:
    job, work = _plan(scratch, keys, data, lines_of(indptr, indices, values))
    if work.is_short:
        return work.request
    source = lines_of(starts, keys, data)
    parallel_for(job.parts, job.parts, _count_lines, job, source)
    _start_cursors(job)
    parallel_for(job.parts, job.parts, _place_lines, job, source)
    return 0


@inline
def _lines_of_part(indptr: Pointer, height: int, part: int, parts: int) -> Any:
    return first_line(indptr, height, part, parts), first_line(indptr, height, part + 1, parts)


@kernel
def _count_lines(part: int, _: int, job: Grouping, source: Lines) -> None:
    first, last = _lines_of_part(source.indptr, source.height, part, job.parts)
    _count(job, part, source.start(first), source.start(last))


@kernel
def _place_lines(part: int, _: int, job: Grouping, source: Lines) -> None:
    first, last = _lines_of_part(source.indptr, source.height, part, job.parts)
    cursors = job.cursors[part]
    for line in range(first, last):
        for at in range(source.start(line), source.start(line + 1)):
            _place(job, cursors, at, line)


@kernel
def _line_numbers(indptr: Tensor, out: Tensor) -> None:
    height = indptr.shape[0] - 1
    parts = parts_for(out.shape[0] // 8 + height)
    parallel_for(parts, parts, _number_part, indptr.data, height, parts, out.data)


@kernel
def _number_part(part: int, _: int, indptr: Pointer, height: int, parts: int, out: Pointer) -> None:
    first, last = _lines_of_part(indptr, height, part, parts)
    limit = indptr[last] - lanes_of(out)
    for line in range(first, last):
        start, end = indptr[line] + 0, indptr[line + 1] + 0
        if end <= limit:  # what spills over is overwritten by the next lines
            store(out + start, splat(line, out))
            for at in range(start + lanes_of(out), end, lanes_of(out)):
                store(out + at, splat(line, out))
        else:
            for at in range(start, end):
                out[at] = line
