"""Sums of floats and complex numbers. Their errors grow no faster than the logarithm of the terms."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, float64
from numr.core.primitives.patterns import BAD_INDEX, BAD_POINTER
from numr.cpu.jit import Const, Entry, Pointer, Scratch, Tensor, Variable, inline, kernel, loop, staged
from numr.cpu.simd import (
    as_reals,
    cast,
    holds_complex,
    load,
    load_first,
    prefetch,
    select,
    size_of,
    stack_array,
    store,
    sum_lanes,
)
from numr.cpu.sparse.structure.parts import (
    Lines,
    Stretches,
    clear,
    close_gaps,
    first_line,
    lines_of,
    new_stretches,
    parts_for,
    share,
)
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import Slots, open_workspace

#: The order of a sum depends on these, and so not on the SIMD level.
_LANES, _BLOCK = 8, 128
#: Sums across lines are cut into at most so many parts, each with this many terms for each total.
_MOST_CUTS, _TERMS_PER_TOTAL, _TERMS_PER_CUT = 8, 4, 16_000
_AHEAD = 32


def sum_duplicates(index: DType, dtype: DType) -> Entry:
    """`(indptr, indices, data)`: join the duplicates of sorted lines in place, and return what is left."""
    return Entry(_sum_duplicates, index, index, dtype)


def sum_lines(index: DType, dtype: DType) -> Entry:
    """`(indptr, data, out)`: return `BAD_POINTER` if there is one."""
    return Entry(_sum_lines, index, dtype, dtype)


def sum_by_index(index: DType, dtype: DType) -> Entry:
    """`(scratch, indices, data, out)`: return `BAD_INDEX` if there is one."""
    return Entry(_sum_by_index, Scratch, index, dtype, dtype)


@staged
def _block_total(values: Pointer, count: int) -> Any:
    total = Variable(load_first(values, count, _LANES))
    with loop(_LANES, count, _LANES) as at:
        total.value += load_first(values + at, count - at, _LANES)
    return sum_lanes(total.value)


@kernel
def _write_long_total(values: Pointer, count: int, out: Pointer) -> None:
    """Join the totals of blocks pairwise. `out` may be one of the values."""
    pending, depth = stack_array(values, 64), 0
    for block in range(1, (count + _BLOCK - 1) // _BLOCK + 1):
        start = (block - 1) * _BLOCK
        total, carries = _block_total(values + start, min(_BLOCK, count - start)), block
        while carries & 1 == 0:
            depth, carries = depth - 1, carries >> 1
            total += pending[depth]
        pending[depth] = total
        depth += 1
    for level in range(depth - 1, 0, -1):
        pending[level - 1] += pending[level]
    out[0] = pending[0]


@inline
def _write_total(values: Pointer, count: int, out: Pointer) -> None:
    if count <= _BLOCK:
        out[0] = _block_total(values, count)
    else:
        _write_long_total(values, count, out)


@kernel
def _sum_duplicates(indptr: Tensor, indices: Tensor, data: Tensor) -> int:
    lines = lines_of(indptr, indices, data)
    stretches = new_stretches(lines.indptr, lines.height, parts_for(lines.entries))
    for part in range(stretches.parts):
        stretches.start[part] = lines.start(stretches.first[part])
    parallel_for(stretches.parts, stretches.parts, _join_part, lines, stretches)
    return close_gaps(stretches, lines)


@kernel
def _join_part(part: int, _: int, lines: Lines, stretches: Stretches) -> None:
    at = kept = stretches.start[part]
    for line in range(stretches.first[part], stretches.first[part + 1]):
        end = lines.start(line + 1)
        while at < end:
            index, after = lines.index(at), at + 1
            while after < end and lines.index(after) == index:
                after += 1
            lines.indices[kept] = index
            if after - at == 1:
                lines.data[kept] = lines.data[at]
            else:
                _write_total(lines.data + at, after - at, lines.data + kept)
            at, kept = after, kept + 1
        lines.indptr[line + 1] = kept
    stretches.end[part] = kept


@kernel
def _sum_lines(indptr: Tensor, data: Tensor, out: Tensor) -> int:
    height, count, status = out.shape[0], data.shape[0], stack_array(0, 1)
    status[0] = 0 if indptr.data[0] == 0 else BAD_POINTER
    parts = parts_for(count // 4 + height)
    parallel_for(parts, parts, _sum_part, indptr.data, data.data, (height, count, parts), out.data, status)
    return status[0]


@kernel
def _sum_part(
    part: int, _: int, indptr: Pointer, data: Pointer, sizes: Any, out: Pointer, status: Any
) -> None:
    height, count, parts = sizes
    for line in range(first_line(indptr, height, part, parts), first_line(indptr, height, part + 1, parts)):
        start, end = indptr[line] + 0, indptr[line + 1] + 0
        if start < 0 or end < start or end > count:
            status[0] = BAD_POINTER
            return
        _write_total(data + start, end - start, out + line)


@staged
def _words_of(data: Pointer) -> Const:
    """Return the float64 words of a running total. Double precision also keeps its rounding errors."""
    return size_of(data) // 4


@staged
def _add(total: Pointer, data: Pointer) -> None:
    """Add one element to a running total. The error is that of Knuth's two-sum."""
    parts = 2 if holds_complex(data) else 1
    old, term = load(total, parts), cast(load(as_reals(data), parts), float64)
    new = old + term
    store(total, new)
    if _words_of(data) > parts:
        taken = new - old
        store(total + parts, load(total + parts, parts) + ((old - (new - taken)) + (term - taken)))


@staged
def _finish(totals: Pointer, stride: int, cuts: int, out: Pointer) -> None:
    parts = 2 if holds_complex(out) else 1
    total = Variable(load_first(totals, 0, parts))
    with loop(0, cuts) as cut:
        own = load(totals + cut * stride, parts)
        if _words_of(out) > parts:
            error = load(totals + cut * stride + parts, parts)
            own += select(error - error == 0, error, 0.0)  # an infinite total leaves NaN there
        total.value += own
    store(as_reals(out), cast(total.value, as_reals(out)))


@kernel
def _sum_by_index(scratch: Tensor, indices: Tensor, data: Tensor, out: Tensor) -> int:
    count, length, status = data.shape[0], out.shape[0], stack_array(0, 1)
    cuts = 1
    while 2 * cuts <= min(_MOST_CUTS, count // max(_TERMS_PER_TOTAL * length, _TERMS_PER_CUT)):
        cuts *= 2
    totals, work = open_workspace(scratch).take_each(0.0, length * _words_of(data.data), cuts)
    if work.is_short:
        return work.request
    status[0], sizes, parts = 0, (count, length, cuts), parts_for(length * cuts)
    parallel_for(cuts, work.threads, _add_cut, indices.data, data.data, sizes, totals, status)
    parallel_for(parts, parts, _finish_part, totals, sizes, parts, out.data)
    return status[0]


@kernel
def _add_cut(
    cut: int, _: int, indices: Pointer, data: Pointer, sizes: Any, totals: Slots, status: Any
) -> None:
    count, length, cuts = sizes
    own, words = totals[cut], _words_of(data)
    clear(own, length * words)
    for at in range(share(count, cut, cuts), share(count, cut + 1, cuts)):
        index = indices[at] + 0
        if index < 0 or index >= length:
            status[0] = BAD_INDEX
            return
        prefetch(own + indices[min(at + _AHEAD, count - 1)] * words)
        _add(own + index * words, data + at)


@kernel
def _finish_part(part: int, _: int, totals: Slots, sizes: Any, parts: int, out: Pointer) -> None:
    length, cuts = sizes[1], sizes[2]
    for index in range(share(length, part, parts), share(length, part + 1, parts)):
        _finish(totals[0] + index * _words_of(out), totals.stride, cuts, out + index)
