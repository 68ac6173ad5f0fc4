"""The product of two dense factors, only at the entries of a sparse pattern.

Tasks take equal runs of entries. What belongs to each entry's line is first spread over a buffer, by whole
vectors that the next line overwrites, so the arithmetic never branches on the length of a line.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64
from numr.core.primitives.sparse import DAMAGED
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import work_of
from numr.cpu.jit import (
    Const,
    Entry,
    Pointer,
    Scratch,
    Tensor,
    Variable,
    inline,
    kernel,
    loop,
    record,
    staged,
    when,
)
from numr.cpu.simd import (
    cast,
    conj,
    from_lanes,
    lanes_of,
    load,
    load_first,
    multiply_add,
    prefetch,
    splat,
    stack_array,
    store,
    store_first,
)
from numr.cpu.simd.sums import sum_each
from numr.cpu.sparse.products.entries import Guard
from numr.cpu.sparse.products.jobs import (
    THREAD_WORK,
    as_matrix,
    copy_into_rows,
    needs_copy,
    pack,
    room_for_rows,
    room_to_pack,
    run_tasks,
    task_count,
)
from numr.cpu.sparse.products.sums import least
from numr.cpu.threads.workspace import ceil_div, open_workspace

#: The entries whose lines are spread at once, and how many of a line's are written by one step.
_CHUNK, _SPREAD = 512, 16
_ROOM = _CHUNK + _SPREAD
#: The most entries whose sums are taken side by side.
_ABREAST = 8
#: The row of an entry so far ahead is fetched.
_AHEAD = 16
#: So many columns take about as long as one.
_COLUMNS_AT_ONCE = 4


@record
class Sampling:
    """`own` has a row for each line, and `other` for each index. For coo, `pointers` are the lines."""

    indices: Pointer
    pointers: Pointer
    own: Matrix
    other: Matrix
    out: Pointer
    #: The entries that belong to a line.
    used: int
    tasks: int


def sampled_product(index: DType, dtype: DType, is_coo: bool, is_vector: bool, conjugates_own: bool) -> Entry:
    def enter(
        scratch: Tensor, indices: Tensor, pointers: Tensor, own: Tensor, other: Tensor, out: Tensor
    ) -> Any:
        return _sample(scratch, indices, pointers, own, other, out, is_coo, is_vector, conjugates_own)

    return Entry(enter, Scratch, index, index, dtype, dtype, dtype)


@kernel
def _sample(
    scratch: Tensor,
    indices: Tensor,
    pointers: Tensor,
    by_line: Tensor,
    by_index: Tensor,
    out: Tensor,
    is_coo: Const,
    is_vector: Const,
    conjugates_own: Const,
) -> int:
    given, count = (as_matrix(by_line), as_matrix(by_index)), out.shape[0]
    work = work_of(count, ceil_div(given[0].columns, _COLUMNS_AT_ONCE), 1)
    space = open_workspace(scratch).with_threads(work // THREAD_WORK)
    places, space = room_to_pack(indices, space)
    starts, space = room_to_pack(pointers, space)
    own, space = room_for_rows(given[0], space)
    other, space = room_for_rows(given[1], space)
    if space.is_short:
        return space.request
    pack(indices, places)
    pack(pointers, starts)
    if needs_copy(given[0]):
        copy_into_rows(own, given[0], space.threads)
    if needs_copy(given[1]):
        copy_into_rows(other, given[1], space.threads)
    used = count if is_coo else int(starts[own.rows])
    if not 0 <= used <= count:
        return DAMAGED
    for at in range(used, count):
        out.data[at] = 0
    job = Sampling(places, starts, own, other, out.data, used, task_count(work, space.threads))
    return _run(job, space.threads, work, is_coo, is_vector, conjugates_own)


@staged
def _run(
    job: Sampling, threads: int, work: int, is_coo: Const, is_vector: Const, conjugates_own: Const
) -> int:
    def times(own: Any, other: Any) -> tuple[Any, Any]:
        return (conj(own), other) if conjugates_own else (own, conj(other))

    def task(number: Any, seat: Any, job: Sampling) -> Any:
        share = ((job.used + job.tasks - 1) // job.tasks + _CHUNK - 1) & -_CHUNK
        first, last = number * share, least((number + 1) * share, job.used)
        buffer = stack_array(job.out if is_vector else int64, _ROOM)
        line = Variable(0 if is_coo else _line_of(job, first))
        with Guard() as guard, loop(first, last, _CHUNK) as start:
            count = least(last - start, _CHUNK)
            if is_coo:
                with loop(0, count) as at:
                    row = guard.below(job.pointers[start + at], job.own.rows)
                    buffer[at] = _label(job, row, is_vector)
            else:
                line.value = _spread_lines(job, line.value, start, count, buffer, is_vector)
            (_multiply if is_vector else _dot)(guard, job, times, start, count, buffer)
        return guard.status

    return run_tasks(job.tasks, threads, work, task, job)


@staged
def _label(job: Sampling, line: int, is_vector: Const) -> Any:
    """Return what an entry needs of its line: a vector's element, or where a matrix's row starts."""
    return job.own.data[line] if is_vector else line * job.own.row_stride


@inline
def _line_of(job: Sampling, entry: int) -> int:
    low, high = 0, job.own.rows - 1
    while low < high:
        middle = (low + high) >> 1
        if job.pointers[middle + 1] <= entry:
            low = middle + 1
        else:
            high = middle
    return low


@inline
def _spread_lines(job: Sampling, line: int, start: int, count: int, buffer: Pointer, is_vector: Const) -> int:
    """Label each entry of a chunk, whatever the pointers hold, and return the line of the last."""
    filled = 0
    while True:
        labels, stop = splat(_label(job, line, is_vector), buffer, _SPREAD), job.pointers[line + 1] - start
        is_last = stop >= count or line == job.own.rows - 1
        stop = count if is_last else max(stop, filled)
        store(buffer + filled, labels)
        for at in range(filled + _SPREAD, stop, _SPREAD):
            store(buffer + at, labels)
        if is_last:
            return line
        filled, line = stop, line + 1


def _multiply(guard: Guard, job: Sampling, times: Any, start: Any, count: Any, own: Pointer) -> None:
    def picked(at: Any) -> Any:
        return job.other.data[guard.below(job.indices[start + at], job.other.rows)]

    lanes = min(lanes_of(job.out), _ABREAST)
    whole = count & -lanes
    with loop(0, whole, lanes) as at:
        left, right = times(load(own + at, lanes), from_lanes([picked(at + lane) for lane in range(lanes)]))
        prefetch(job.out + (start + at + _CHUNK))
        store(job.out + (start + at), left * right)
    with loop(whole, count) as at:
        left, right = times(splat(own[at], own, 1), splat(picked(at), own, 1))
        store(job.out + (start + at), left * right)


def _dot(guard: Guard, job: Sampling, times: Any, start: Any, count: Any, offsets: Pointer) -> None:
    """Several entries' sums end in one vector. Beyond the last entry, that one is taken again."""
    lanes, columns = lanes_of(job.out), job.own.columns
    abreast, whole = min(lanes, _ABREAST), columns & -lanes
    with loop(0, count, abreast) as first:
        entries = [least(first + lane, count - 1) for lane in range(abreast)]
        others = [guard.below(job.indices[start + at], job.other.rows) for at in entries]
        rows = [
            (job.own.data + offsets[at], job.other.data + other * job.other.row_stride)
            for at, other in zip(entries, others, strict=True)
        ]
        with when(first + _AHEAD + abreast <= count):
            for lane in range(abreast):
                coming = cast(job.indices[start + first + (_AHEAD + lane)], int64)
                prefetch(job.other.data + coming * job.other.row_stride)
        totals = [Variable(splat(0, job.out)) for _ in rows]
        with loop(0, whole, lanes) as column:
            for total, pair in zip(totals, rows, strict=True):
                left, right = times(*(load(x + column) for x in pair))
                total.value = multiply_add(left, right, total.value)
        with when(whole < columns):
            for total, pair in zip(totals, rows, strict=True):
                left, right = times(*(load_first(x + whole, columns - whole) for x in pair))
                total.value = multiply_add(left, right, total.value)
        store_first(job.out + (start + first), sum_each([x.value for x in totals]), count - first)
