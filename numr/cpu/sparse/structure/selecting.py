"""Taking lines and single elements."""

from __future__ import annotations

from numr.contract import DType, int64
from numr.cpu.index.packing import as_bits, count_bits
from numr.cpu.jit import Entry, Pointer, Tensor, inline, kernel, staged
from numr.cpu.simd import (
    LEVEL,
    as_bytes,
    cast,
    first_lanes,
    lanes_of,
    load,
    load_first,
    prefetch,
    select,
    size_of,
    store,
)
from numr.cpu.sparse.structure.parts import ITEM_OF_SIZE, Lines, first_line, lines_of, move, parts_for, share
from numr.cpu.threads.pool import parallel_for

_VECTOR_BYTES = LEVEL.vector_bytes
_LONG_BYTES = 1024
_AHEAD = 8


def measure(index: DType) -> Entry:
    """`(indptr, entries, chosen, starts, bounds)`: return the entries of the chosen lines, or -1.

    It trusts no pointer. It writes where each line starts, and the pointers of the result in int64.
    """
    return Entry(_measure, index, int, int64, int64, int64)


def take(index: DType, size: int) -> Entry:
    """`(starts, bounds, indices, data, *outputs)`: copy the lines that `measure` found."""
    item = ITEM_OF_SIZE[size]
    return Entry(_take, int64, int64, index, item, index, index, item)


def look_up(index: DType, size: int) -> Entry:
    """`(*lines, rows, columns, out)`: copy elements of canonical lines over the zeros in `out`."""
    item = ITEM_OF_SIZE[size]
    return Entry(_look_up, index, index, item, int64, int64, item)


def diagonal(index: DType, size: int) -> Entry:
    """`(*lines, offset, out)`: as `look_up`, along a diagonal."""
    item = ITEM_OF_SIZE[size]
    return Entry(_diagonal, index, index, item, int, item)


def spread(index: DType, size: int) -> Entry:
    """`(*lines, out)`: write the entries into a row-major matrix."""
    item = ITEM_OF_SIZE[size]
    return Entry(_spread, index, index, item, item)


@kernel
def _measure(indptr: Tensor, entries: int, chosen: Tensor, starts: Tensor, bounds: Tensor) -> int:
    height, total = indptr.shape[0] - 1, 0
    bounds.data[0] = 0
    for at in range(chosen.shape[0]):
        line = chosen.data[at]
        if line < 0 or line >= height:
            return -1
        start, end = indptr.data[line] + 0, indptr.data[line + 1] + 0
        if start < 0 or end < start or end > entries:
            return -1
        total = min(total + end - start, 1 << 62)
        starts.data[at], bounds.data[at + 1] = start, total
    return total


@kernel
def _take(
    starts: Tensor,
    bounds: Tensor,
    indices: Tensor,
    data: Tensor,
    indptr: Tensor,
    taken: Tensor,
    values: Tensor,
) -> None:
    out = lines_of(indptr, taken, values)
    source, parts = Lines(starts.data, indices.data, data.data, out.height), parts_for(taken.shape[0])
    out.indptr[0] = 0
    parallel_for(parts, parts, _take_part, source, indices.shape[0], bounds.data, parts, out)


@kernel
def _take_part(
    part: int, _: int, source: Lines, entries: int, bounds: Pointer, parts: int, out: Lines
) -> None:
    last = first_line(bounds, out.height, part + 1, parts)
    for line in range(first_line(bounds, out.height, part, parts), last):
        soon = source.start(min(line + _AHEAD, last - 1))
        prefetch(source.indices + soon)
        prefetch(source.data + soon)
        start, place, count = source.start(line), bounds[line], bounds[line + 1] - bounds[line]
        room = min(entries - start, bounds[last] - place)
        _copy(out.indices + place, source.indices + start, count, room)
        _copy(out.data + place, source.data + start, count, room)
        out.indptr[line + 1] = bounds[line + 1]


@inline
def _copy(target: Pointer, source: Pointer, count: int, room: int) -> None:
    """Copy `count` elements, and perhaps more of the `room` that both sides have."""
    size = count * size_of(source)
    if size < _LONG_BYTES and size + _VECTOR_BYTES <= room * size_of(source):
        store(as_bytes(target), load(as_bytes(source)))
        for at in range(_VECTOR_BYTES, size, _VECTOR_BYTES):
            store(as_bytes(target) + at, load(as_bytes(source) + at))
    else:
        move(target, source, count)


@staged
def _count_below(indices: Pointer, count: int, index: int) -> int:
    is_below = (load_first(indices, count) < cast(index, indices)) & first_lanes(count, lanes_of(indices))
    return count_bits(as_bits(is_below))


@inline
def position_of(lines: Lines, line: int, index: int) -> int:
    """Return where a canonical line stores an index, or -1."""
    low, end = lines.start(line), lines.start(line + 1)
    count = end - low
    while count > lanes_of(lines.indices):
        half = count >> 1
        low, count = select(lines.index(low + half - 1) < index, low + half, low), count - half
    low += _count_below(lines.indices + low, count, index)
    return low if low < end and lines.index(low) == index else -1


@kernel
def _look_up(
    indptr: Tensor, indices: Tensor, data: Tensor, rows: Tensor, columns: Tensor, out: Tensor
) -> None:
    lines, parts = lines_of(indptr, indices, data), parts_for(4 * out.shape[0])
    parallel_for(parts, parts, _look_up_part, lines, rows.data, columns.data, parts, out)


@kernel
def _look_up_part(
    part: int, _: int, lines: Lines, rows: Pointer, columns: Pointer, parts: int, out: Tensor
) -> None:
    end = share(out.shape[0], part + 1, parts)
    for at in range(share(out.shape[0], part, parts), end):
        prefetch(lines.indices + lines.start(rows[min(at + 2 * _AHEAD, end - 1)]))
        place = position_of(lines, rows[at], columns[at])
        if place >= 0:
            out.data[at] = lines.data[place]


@kernel
def _diagonal(indptr: Tensor, indices: Tensor, data: Tensor, offset: int, out: Tensor) -> None:
    parts = parts_for(2 * out.shape[0])
    parallel_for(parts, parts, _diagonal_part, lines_of(indptr, indices, data), offset, parts, out)


@kernel
def _diagonal_part(part: int, _: int, lines: Lines, offset: int, parts: int, out: Tensor) -> None:
    for at in range(share(out.shape[0], part, parts), share(out.shape[0], part + 1, parts)):
        line = at + max(-offset, 0)
        place = position_of(lines, line, line + offset)
        if place >= 0:
            out.data[at] = lines.data[place]


@kernel
def _spread(indptr: Tensor, indices: Tensor, data: Tensor, out: Tensor) -> None:
    parts = parts_for(indices.shape[0])
    parallel_for(parts, parts, _spread_part, lines_of(indptr, indices, data), parts, out)


@kernel
def _spread_part(part: int, _: int, lines: Lines, parts: int, out: Tensor) -> None:
    last = first_line(lines.indptr, lines.height, part + 1, parts)
    for line in range(first_line(lines.indptr, lines.height, part, parts), last):
        row = out.data + line * out.shape[1]
        for at in range(lines.start(line), lines.start(line + 1)):
            row[lines.index(at)] = lines.data[at]
