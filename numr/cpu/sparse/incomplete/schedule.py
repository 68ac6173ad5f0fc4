"""Laying a triangle out for substitution, as `layout.py` describes, and reading it back.

In its own order each row would wait for the one before. So rows are sorted by level, which is the longest
chain of rows that they need, and then by length. That is done within windows, whose unknowns stay in cache.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int32, int64
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record, shared
from numr.cpu.sparse.incomplete.layout import LANES
from numr.cpu.threads.workspace import open_workspace

#: A row of this many entries fills the lanes well enough alone.
_LONG = 63


@record
class _Lines:
    """A strict triangle by rows or by columns, which are visited in the order of substitution."""

    size: int
    begins: Pointer
    ends: Pointer
    indices: Pointer
    is_lower: bool
    by_rows: bool

    def line(self, turn: int) -> int:
        return turn if self.is_lower else self.size - 1 - turn


@record
class _Rows:
    lengths: Pointer
    levels: Pointer
    #: Where a row's next entry goes, and how far on the one after.
    cursors: Pointer
    strides: Pointer


@inline
def padding(length: int) -> int:
    """Return the zeros before a row that is alone in its step."""
    return (1 - length) & (LANES - 1) if length > 0 else 0


def pack(dtype: DType) -> Entry:
    def enter(scratch: Tensor, window_bits: Any, is_lower: Any, by_rows: Any, *arrays: Tensor) -> Any:
        begins, ends, indices, *others = (x.data for x in arrays)
        lines = _Lines(arrays[0].shape[0], begins, ends, indices, is_lower != 0, by_rows != 0)
        return _pack(scratch, window_bits, lines, *others)

    return Entry(enter, Scratch, int, int, int, int64, int64, int32, dtype, int32, int32, int32, dtype)


def unpack(dtype: DType) -> Entry:
    return Entry(_unpack, int, int32, int32, int32, dtype, int64, int32, dtype)


@kernel
def _pack(
    scratch: Tensor,
    window_bits: int,
    lines: _Lines,
    given: Pointer,
    steps: Pointer,
    order: Pointer,
    indices: Pointer,
    values: Pointer,
) -> int:
    """Return the number of steps. Each row's entries come in the order of substitution, if the lines' do."""
    numbers, space = open_workspace(scratch).take_each(order, lines.size, 3)
    cursors, space = space.take(lines.begins, lines.size)
    sorting, space = space.take_each(order, min(lines.size, 1 << window_bits) + _LONG + 2, 2)
    if space.is_short:
        return space.request
    rows = _Rows(numbers[0], numbers[1], cursors, numbers[2])
    count = _schedule(lines, window_bits, rows, sorting[0], sorting[1], steps, order)
    if lines.by_rows:
        _copy_rows(lines, given, rows, indices, values)
    else:
        _scatter_columns(lines, given, rows, indices, values)
    for row in range(lines.size):
        if rows.strides[row] == 1:
            first = cursors[row] - rows.lengths[row]
            for at in range(first - padding(rows.lengths[row]), first):
                indices[at], values[at] = indices[first], 0
    return count


@inline
def _copy_rows(lines: _Lines, given: Pointer, rows: _Rows, indices: Pointer, values: Pointer) -> None:
    for row in range(lines.size):
        cursor, stride, begin, end = rows.cursors[row], rows.strides[row], lines.begins[row], lines.ends[row]
        for rank in range(end - begin):
            at = begin + rank if lines.is_lower else end - 1 - rank
            indices[cursor], values[cursor] = lines.indices[at], given[at]
            cursor += stride
        rows.cursors[row] = cursor


@inline
def _scatter_columns(lines: _Lines, given: Pointer, rows: _Rows, indices: Pointer, values: Pointer) -> None:
    for turn in range(lines.size):
        column = lines.line(turn)
        for at in range(lines.begins[column], lines.ends[column]):
            row, value = lines.indices[at], given[at]
            cursor = rows.cursors[row]
            rows.cursors[row] = cursor + rows.strides[row]
            indices[cursor], values[cursor] = column, value


@shared
def _schedule(
    lines: _Lines,
    window_bits: int,
    rows: _Rows,
    spare: Pointer,
    counts: Pointer,
    steps: Pointer,
    order: Pointer,
) -> int:
    _measure(lines, window_bits, rows)
    count, used, window = 0, 0, 1 << window_bits
    for first in range(0, lines.size, window):
        own, width = order + first, min(window, lines.size - first)
        for at in range(width):
            own[at] = lines.line(first + at)
        _sort(own, width, rows.lengths, _LONG, counts, spare)
        _sort(spare, width, rows.levels, width, counts, own)
        at = 0
        while at < width:
            length, abreast = int(rows.lengths[own[at]]), 1
            if at + LANES <= width and length < _LONG and _are_alike(rows, own[at], own[at + LANES - 1]):
                steps[count], abreast = length, LANES
            else:
                steps[count], used = ~length, used + padding(length)
            for lane in range(abreast):
                rows.cursors[own[at + lane]], rows.strides[own[at + lane]] = used + lane, abreast
            count, used, at = count + 1, used + abreast * length, at + abreast
    return count


@inline
def _are_alike(rows: _Rows, one: int, other: int) -> bool:
    return (rows.lengths[one] == rows.lengths[other]) & (rows.levels[one] == rows.levels[other])


@inline
def _measure(lines: _Lines, window_bits: int, rows: _Rows) -> None:
    for row in range(lines.size):
        rows.lengths[row], rows.levels[row] = 0, 0
    for turn in range(lines.size):
        line = lines.line(turn)
        begin, end, level = lines.begins[line], lines.ends[line], int(rows.levels[line])
        window = turn >> window_bits << window_bits
        lowest = min(lines.line(window), lines.line(window + (1 << window_bits) - 1))
        if lines.by_rows:
            for at in range(begin, end):
                column = lines.indices[at]
                level = max(level, (rows.levels[column] + 1) * ((column - lowest) >> window_bits == 0))
            rows.lengths[line], rows.levels[line] = end - begin, level
        else:
            for at in range(begin, end):
                row = lines.indices[at]
                rows.lengths[row] += 1
                rows.levels[row] = max(rows.levels[row], (level + 1) * ((row - lowest) >> window_bits == 0))


@kernel
def _sort(rows: Pointer, count: int, keys: Pointer, most: int, counts: Pointer, out: Pointer) -> None:
    """A stable counting sort, in which keys beyond `most` are equal."""
    for key in range(most + 2):
        counts[key] = 0
    for at in range(count):
        counts[min(keys[rows[at]], most) + 1] += 1
    for key in range(most):
        counts[key + 1] += counts[key]
    for at in range(count):
        key = min(keys[rows[at]], most)
        out[counts[key]] = rows[at]
        counts[key] += 1


@kernel
def _unpack(
    is_lower: bool,
    steps: Tensor,
    order: Tensor,
    indices: Tensor,
    values: Tensor,
    indptr: Tensor,
    columns: Tensor,
    data: Tensor,
) -> None:
    """Write the triangle as compressed rows, which are sorted if the lines that were packed were."""
    starts, rows, used = indptr.data, order.data, 0
    for number in range(steps.shape[0]):
        length, abreast = _shape(steps.data[number])
        for lane in range(abreast):
            starts[rows[lane] + 1] = length
        rows += abreast
    starts[0], rows = 0, order.data
    for row in range(order.shape[0]):
        starts[row + 1] += starts[row]
    for number in range(steps.shape[0]):
        length, abreast = _shape(steps.data[number])
        used += padding(length) if abreast == 1 else 0
        for rank in range(length):
            for lane in range(abreast):
                at = starts[rows[lane]] + (rank if is_lower else length - 1 - rank)
                columns.data[at], data.data[at] = indices.data[used], values.data[used]
                used += 1
        rows += abreast


@inline
def _shape(step: int) -> Any:
    return (step, LANES) if step >= 0 else (~step, 1)
