"""Keeping some entries. One pass notes them in words of 64 bits, and counts; another packs them.

`marks` has two int64 for each group of 64 entries, and two more: its bits, and how many are kept before it.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64, uint8
from numr.cpu.index.packing import GROUP, as_bits, count_bits, each_set_bit, mask_bits
from numr.cpu.jit import Entry, Pointer, Tensor, inline, kernel, loop, staged, when
from numr.cpu.simd import address_of, cast, lanes_of, load, load_first, select, store
from numr.cpu.sparse.structure.parts import ITEM_OF_SIZE, Lines, lines_of, parts_for, share
from numr.cpu.threads.pool import parallel_for


def mark_true() -> Entry:
    """`(mask, marks)`: return how many are true."""

    def enter(mask: Tensor, marks: Tensor) -> int:
        return _mark(mask, (0, 0), marks, _true_bits)

    return Entry(enter, uint8, int64)


def mark_between(index: DType) -> Entry:
    """`(indices, low, high, marks)`: return how many are at least `low`, and below `high`."""

    def enter(indices: Tensor, low: int, high: int, marks: Tensor) -> int:
        return _mark(indices, (low, high), marks, _bits_between)

    return Entry(enter, index, int, int, int64)


def keep(index: DType, size: int) -> Entry:
    """`(marks, *lines, shift, *outputs)`: pack the marked entries of checked lines, less `shift` in index."""
    item = ITEM_OF_SIZE[size]
    return Entry(_keep, int64, index, index, item, int, index, index, item)


def keep_dense(index: DType, size: int) -> Entry:
    """`(marks, matrix, *outputs)`: pack the marked elements of a row-major matrix."""
    item = ITEM_OF_SIZE[size]
    return Entry(_keep_dense, int64, item, index, index, item)


@staged
def _true_bits(mask: Pointer, count: int, _: Any) -> int:
    return mask_bits(address_of(mask), cast(1, int64), count)


@staged
def _bits_between(indices: Pointer, count: int, bounds: Any) -> int:
    low, high = (cast(bound, indices) for bound in bounds)
    bits = cast(0, int64)
    for first in range(0, GROUP, lanes_of(indices)):
        vector = load_first(indices + first, count - first)
        bits |= as_bits((vector >= low) & (vector < high)) << first
    return select(count < GROUP, bits & _bits_below(count), bits)


@staged
def _bits_below(place: int) -> int:
    return (1 << (place & (GROUP - 1))) - 1


@staged
def _count(bits: int) -> int:
    return count_bits(bits)


@kernel
def _mark(source: Tensor, bounds: Any, marks: Tensor, bits_of: Any) -> int:
    groups, parts, total = marks.shape[0] // 2, parts_for(source.shape[0] // 16), 0
    parallel_for(parts, parts, _mark_part, source, bounds, marks, parts, bits_of)
    for group in range(groups):
        marks.data[2 * group + 1] = total
        total += _count(marks.data[2 * group])
    return total


@kernel
def _mark_part(
    part: int, _: int, source: Tensor, bounds: Any, marks: Tensor, parts: int, bits_of: Any
) -> None:
    groups = marks.shape[0] // 2
    for group in range(share(groups, part, parts), share(groups, part + 1, parts)):
        at = group * GROUP
        marks.data[2 * group] = bits_of(source.data + at, min(GROUP, source.shape[0] - at), bounds)


@inline
def _kept_before(marks: Pointer, at: int) -> int:
    mark = marks + 2 * (at >> 6)
    return mark[1] + _count(mark[0] & _bits_below(at))


@kernel
def _keep(
    marks: Tensor,
    starts: Tensor,
    keys: Tensor,
    data: Tensor,
    shift: int,
    indptr: Tensor,
    indices: Tensor,
    values: Tensor,
) -> None:
    source, out = lines_of(starts, keys, data), lines_of(indptr, indices, values)
    parts = parts_for(indices.shape[0] + out.height + marks.shape[0])
    parallel_for(parts, parts, _keep_part, marks, source, shift, parts, out)


@kernel
def _keep_part(part: int, _: int, marks: Tensor, source: Lines, shift: int, parts: int, out: Lines) -> None:
    for line in range(share(out.height + 1, part, parts), share(out.height + 1, part + 1, parts)):
        out.indptr[line] = _kept_before(marks.data, source.start(line))
    groups = marks.shape[0] // 2
    for group in range(share(groups, part, parts), share(groups, part + 1, parts)):
        _pack_group(marks.data + 2 * group, group * GROUP, source, shift, out)


@staged
def _pack_group(mark: Pointer, first: int, source: Lines, shift: int, out: Lines) -> None:
    bits, place, less = mark[0], mark[1], cast(shift, source.indices)
    indices, data = source.indices + first, source.data + first

    def visit(rank: Any, bit: Any) -> None:
        out.indices[place + rank], out.data[place + rank] = indices[bit] - less, data[bit]

    with when(bits == -1), loop(0, GROUP, 8) as at:
        store(out.indices + place + at, load(indices + at, 8) - less)
        store(out.data + place + at, load(data + at, 8))
    each_set_bit(bits, select(bits == -1, 0, count_bits(bits)), visit)


@kernel
def _keep_dense(marks: Tensor, matrix: Tensor, indptr: Tensor, indices: Tensor, values: Tensor) -> None:
    out = lines_of(indptr, indices, values)
    parts = parts_for(indices.shape[0] + out.height + marks.shape[0])
    out.indptr[out.height] = indices.shape[0]
    parallel_for(parts, parts, _keep_dense_part, marks.data, matrix, parts, out)


@kernel
def _keep_dense_part(part: int, _: int, marks: Pointer, matrix: Tensor, parts: int, out: Lines) -> None:
    width = matrix.shape[1]
    for line in range(share(out.height, part, parts), share(out.height, part + 1, parts)):
        start, end = line * width, (line + 1) * width
        place = out.indptr[line] = _kept_before(marks, start)
        for group in range(start >> 6, (end >> 6) + 1):
            bits = marks[2 * group]
            if group == start >> 6:
                bits &= ~_bits_below(start)
            if group == end >> 6:
                bits &= _bits_below(end)
            _pack_elements(bits, group * GROUP - start, matrix.data + start, out, place)
            place += _count(bits)


@staged
def _pack_elements(bits: int, first: int, row: Pointer, out: Lines, place: int) -> None:
    def visit(rank: Any, bit: Any) -> None:
        out.indices[place + rank], out.data[place + rank] = first + bit, row[first + bit]

    each_set_bit(bits, count_bits(bits), visit)
