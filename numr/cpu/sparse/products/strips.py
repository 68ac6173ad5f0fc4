"""A csr matrix that multiplies many vectors, repacked where its entries run along diagonals.

A strip is a few consecutive rows. If they share few diagonals, as in a band or a stencil, each diagonal is
stored as one vector with one index, and takes one multiply-add. Other strips are read from the csr arrays.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, Variable, inline, kernel, loop, record, staged
from numr.cpu.jit.types import VectorType, is_complex
from numr.cpu.jit.values import convert
from numr.cpu.simd import cast, load, stack_array, store
from numr.cpu.sparse.products.entries import Sparse
from numr.cpu.sparse.products.jobs import THREAD_WORK, run_tasks, task_count
from numr.cpu.sparse.products.rows import multiply_vector
from numr.cpu.sparse.products.sizes import STRIP_ROWS, most_diagonals
from numr.cpu.sparse.products.sums import LONGEST_LEAF, add_product
from numr.cpu.threads.workspace import ceil_div, open_workspace

_NO_COLUMN = 1 << 62
_most_diagonals = inline(most_diagonals)


@record
class Strips:
    #: Where each strip's diagonals start. A strip that has none is not packed.
    starts: Pointer
    #: Each diagonal's column in the first row of its strip.
    columns: Pointer
    values: Pointer


def pack_strips(data: DType, index: DType) -> Entry:
    """`columns, *csr, *strips ->` how many entries were packed."""

    def enter(columns: Any, *arrays: Tensor) -> Any:
        a = _as_sparse(arrays[:3], columns, arrays[0].data)
        return _pack(a, Strips(*(x.data for x in arrays[3:])), arrays[4].shape[0])

    return Entry(enter, int, data, index, index, int64, int64, data)


def multiply_strips(data: DType, index: DType, vector: DType) -> Entry:
    """`*strips, *csr, x -> out`, all contiguous."""

    def enter(scratch: Tensor, *arrays: Tensor) -> Any:
        x, out = arrays[6:]
        a = _as_sparse(arrays[3:6], x.shape[0], out.data)
        return _multiply(scratch, Strips(*(x.data for x in arrays[:3])), a, x.data, out.data)

    return Entry(enter, Scratch, int64, int64, data, data, index, index, vector, vector)


def _as_sparse(vectors: Any, columns: Any, like: Pointer) -> Sparse:
    data, indices, pointers = vectors
    return Sparse(data.data, indices.data, pointers.data, data.shape[0], pointers.shape[0] - 1, columns, like)


@kernel
def _pack(a: Sparse, strips: Strips, room: int) -> int:
    used, packed = 0, 0
    for strip in range(ceil_div(a.lines, STRIP_ROWS)):
        strips.starts[strip], top = used, strip * STRIP_ROWS
        if top + STRIP_ROWS <= a.lines:
            entries = int(a.pointers[top + STRIP_ROWS]) - int(a.pointers[top])
            allowed = min(_most_diagonals(entries), min(LONGEST_LEAF, room - used))
            count = _pack_strip(a, top, strips.columns + used, strips.values + used * STRIP_ROWS, allowed)
            used, packed = used + count, packed + (entries if count else 0)
        strips.starts[strip + 1] = used
    return packed


@kernel
def _pack_strip(a: Sparse, top: int, columns: Pointer, values: Pointer, allowed: int) -> int:
    """Merge the rows by diagonals. Return how many there are, or 0 if they are too many or overhang."""
    cursors, stops = stack_array(columns, STRIP_ROWS), stack_array(columns, STRIP_ROWS)
    heads, column = stack_array(columns, STRIP_ROWS), _NO_COLUMN
    for lane in range(STRIP_ROWS):
        cursors[lane], stops[lane] = a.pointers[top + lane], a.pointers[top + lane + 1]
        if not 0 <= cursors[lane] <= stops[lane] <= a.capacity:
            return 0
        heads[lane] = a.indices[cursors[lane]] - lane if cursors[lane] < stops[lane] else _NO_COLUMN
        column = min(column, heads[lane])
    count = 0
    while column != _NO_COLUMN:
        if count >= allowed or not 0 <= column <= a.line_length - STRIP_ROWS:
            return 0
        columns[count], following = column, _NO_COLUMN
        for lane in range(STRIP_ROWS):
            values[count * STRIP_ROWS + lane] = 0
            if heads[lane] == column:
                at = cursors[lane] + 1
                values[count * STRIP_ROWS + lane], cursors[lane] = a.data[at - 1], at
                heads[lane] = a.indices[at] - lane if at < stops[lane] else _NO_COLUMN
            following = min(following, heads[lane])
        count, column = count + 1, following
    return count


@kernel
def _multiply(scratch: Tensor, strips: Strips, a: Sparse, x: Pointer, out: Pointer) -> int:
    # Packed entries take about half as long.
    work = a.capacity // 2
    threads = open_workspace(scratch).with_threads(work // THREAD_WORK).threads
    tasks = max(threads, task_count(work, 1))
    return run_tasks(tasks, threads, work, _multiply_share, strips, a, x, out, tasks)


@kernel
def _multiply_share(
    task: int, seat: int, strips: Strips, a: Sparse, x: Pointer, out: Pointer, tasks: int
) -> int:
    count, status = ceil_div(a.lines, STRIP_ROWS), 0
    for strip in range(count * task // tasks, count * (task + 1) // tasks):
        start, stop, top = strips.starts[strip], strips.starts[strip + 1], strip * STRIP_ROWS
        if start < stop:
            _multiply_strip(strips, start, stop, x, out + top)
        else:
            status |= _multiply_rows(a, x, out, top, min(top + STRIP_ROWS, a.lines))
    return status


@kernel
def _multiply_rows(a: Sparse, x: Pointer, out: Pointer, first: int, last: int) -> int:
    return multiply_vector(a, x, out, first, last)


@staged
def _multiply_strip(strips: Any, start: int, stop: int, x: Pointer, out: Pointer) -> None:
    total = Variable(convert(0, VectorType(out.type.element, STRIP_ROWS)))
    with loop(start, stop) as at:
        entries = load(strips.values + at * STRIP_ROWS, STRIP_ROWS)
        entries = cast(entries, total.value if is_complex(entries.type) else total.value.real)
        total.value = add_product(total.value, entries, load(x + strips.columns[at], STRIP_ROWS))
    store(out, total.value)
