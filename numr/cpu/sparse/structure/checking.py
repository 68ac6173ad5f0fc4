"""Checking patterns. These kernels trust no pointer and no index."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64, integer_dtype
from numr.core.primitives.patterns import BAD_INDEX, BAD_POINTER, CANONICAL, SORTED, UNSORTED
from numr.cpu.jit import Entry, Pointer, Tensor, Variable, kernel, loop, staged
from numr.cpu.simd import (
    any_lane,
    as_pointer,
    cast,
    first_lanes,
    lanes_of,
    load,
    load_first,
    max_lanes,
    select,
    size_of,
    stack_array,
    sum_lanes,
)
from numr.cpu.sparse.structure.parts import MOST_PARTS, first_line, parts_for, share
from numr.cpu.threads.pool import parallel_for

#: The indices of so many short lines are still in the cache when they are read again.
_BLOCK_LINES = 256
#: These passes take about this fraction of a nanosecond for each entry.
_QUICKER = 4


def survey(index: DType) -> Entry:
    """`(indptr, indices, width)`: return the worst finding. The last pointer is the number of indices."""
    return Entry(_survey, index, index, int)


def survey_triplets(index: DType) -> Entry:
    """`(row, col, height, width)`: return the worst finding, for row-major order."""
    return Entry(_survey_triplets, index, index, int, int)


def span(index: DType) -> Entry:
    """`(indices)`: return one more than the greatest, or -1 if one is negative."""
    return Entry(_span, index)


@staged
def _each_vector(count: Any, visit: Any, *pointers: Any) -> None:
    """Call `visit(mask, *vectors)` on all elements. Lanes beyond the end are zero, and not in the mask."""
    lanes = lanes_of(pointers[0])
    whole = count & -lanes
    with loop(0, whole, lanes) as at:
        visit(True, *(load(pointer + at) for pointer in pointers))
    rest = count - whole
    visit(first_lanes(rest, lanes), *(load_first(pointer + whole, rest) for pointer in pointers))


@staged
def _greatest(indices: Pointer, count: int) -> int:
    """Return the greatest of some indices, or a negative number if there is one."""
    unsigned = as_pointer(indices, integer_dtype(8 * size_of(indices), signed=False))
    greatest = Variable(load_first(unsigned, 0))

    def visit(_: Any, vector: Any) -> None:
        greatest.value = select(vector > greatest.value, vector, greatest.value)

    _each_vector(count, visit, unsigned)
    return cast(cast(max_lanes(greatest.value), indices), int64)


@staged
def _count_falls(values: Pointer, count: int, ties: bool) -> int:
    """Count the values that are below the one before them, or with `ties` not above it."""
    falls = Variable(load_first(values, 0))
    slack = cast(ties, values)

    def visit(is_real: Any, before: Any, vector: Any) -> None:
        falls.value += cast((vector - slack < before) & is_real, values)

    _each_vector(select(count > 0, count - 1, 0), visit, values, values + 1)
    return cast(sum_lanes(falls.value), int64)


@kernel
def _worst(findings: Pointer, parts: int) -> int:
    worst = findings[0]
    for part in range(1, parts):
        worst = max(worst, findings[part])
    return worst


@kernel
def _survey(indptr: Tensor, indices: Tensor, width: int) -> int:
    height, count = indptr.shape[0] - 1, indices.shape[0]
    if indptr.data[0] != 0 or indptr.data[height] != count:
        return BAD_POINTER
    findings, parts = stack_array(count, MOST_PARTS), parts_for(count // _QUICKER + height)
    parallel_for(
        parts, parts, _survey_part, indptr.data, indices.data, (height, width, count, parts), findings
    )
    return _worst(findings, parts)


@kernel
def _survey_part(part: int, _: int, indptr: Pointer, indices: Pointer, sizes: Any, findings: Pointer) -> None:
    height, width, count, parts = sizes
    last, finding = first_line(indptr, height, part + 1, parts), CANONICAL
    for first in range(first_line(indptr, height, part, parts), last, _BLOCK_LINES):
        block, lines = indptr + first, min(_BLOCK_LINES, last - first)
        if not 0 <= _greatest(block, lines + 1) <= count or _count_falls(block, lines + 1, False) > 0:
            finding = BAD_POINTER
            break
        entries = block[lines] - block[0]
        if entries > 0 and not 0 <= _greatest(indices + block[0], entries) < width:
            finding = BAD_INDEX
        while (
            entries > 0 and finding < UNSORTED and _falls_within(block, lines, indices, finding == CANONICAL)
        ):
            finding += 1
    findings[part] = finding


@kernel
def _falls_within(indptr: Pointer, lines: int, indices: Pointer, ties: bool) -> bool:
    """Vectors count all falls, and those from one line to the next are then taken off."""
    start, end = indptr[0] + 0, indptr[lines] + 0
    falls, slack = _count_falls(indices + start, end - start, ties), 1 if ties else 0
    first = 1
    while indptr[first] == start:
        first += 1
    for line in range(first, lines):
        at = indptr[line] + 0
        if at == end:
            break
        falls -= (at < indptr[line + 1]) & (indices[at] - slack < indices[at - 1])
    return falls > 0


@kernel
def _survey_triplets(row: Tensor, col: Tensor, height: int, width: int) -> int:
    count = row.shape[0]
    findings, parts = stack_array(count, MOST_PARTS), parts_for(count // _QUICKER)
    parallel_for(parts, parts, _survey_some, row.data, col.data, (height, width, count, parts), findings)
    return _worst(findings, parts)


@kernel
def _survey_some(part: int, _: int, row: Pointer, col: Pointer, sizes: Any, findings: Pointer) -> None:
    height, width, count, parts = sizes
    end, finding = share(count, part + 1, parts), CANONICAL
    for at in range(max(share(count, part, parts) - 1, 0), end, 8 * _BLOCK_LINES):
        length = min(8 * _BLOCK_LINES + 1, end - at)
        if not (0 <= _greatest(row + at, length) < height and 0 <= _greatest(col + at, length) < width):
            finding = BAD_INDEX
        if finding < UNSORTED:
            finding = max(finding, _order_of_pairs(row + at, col + at, length))
    findings[part] = finding


@staged
def _order_of_pairs(row: Pointer, col: Pointer, count: int) -> int:
    none = first_lanes(0, lanes_of(row))
    falls, ties = Variable(none), Variable(none)

    def visit(is_real: Any, row_before: Any, row: Any, col_before: Any, col: Any) -> None:
        is_level = (row == row_before) & is_real
        falls.value |= (row < row_before) | (is_level & (col < col_before))
        ties.value |= is_level & (col == col_before)

    _each_vector(count - 1, visit, row, row + 1, col, col + 1)
    return select(any_lane(falls.value), UNSORTED, select(any_lane(ties.value), SORTED, CANONICAL))


@kernel
def _span(indices: Tensor) -> int:
    count = indices.shape[0]
    found, parts = stack_array(count, MOST_PARTS), parts_for(count // (2 * _QUICKER))
    parallel_for(parts, parts, _span_part, indices.data, count, parts, found)
    greatest = _greatest(found, parts)
    return 0 if count == 0 else -1 if greatest < 0 or greatest == (1 << 63) - 1 else greatest + 1


@kernel
def _span_part(part: int, _: int, indices: Pointer, count: int, parts: int, found: Pointer) -> None:
    start = share(count, part, parts)
    found[part] = _greatest(indices + start, share(count, part + 1, parts) - start)
