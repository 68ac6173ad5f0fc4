"""The product of two csr matrices, row by row (Gustavson's method).

One pass counts each row's columns, and a second sums into a dense row. Neither branches on whether a column
is new, which no processor could predict.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numr.contract import DType, int64
from numr.core.primitives.sparse import BAD_INDEX, BAD_POINTER
from numr.cpu.gemm.team import work_of
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, Variable, inline, kernel, loop, record, staged, when
from numr.cpu.jit.types import element_type
from numr.cpu.jit.values import convert
from numr.cpu.simd import cast
from numr.cpu.sparse.products.entries import Guard, Sparse, each_entry
from numr.cpu.sparse.products.jobs import (
    THREAD_WORK,
    check_first_pointer,
    line_at,
    pack_sparse,
    room_for_sparse,
    run_tasks,
    task_count,
)
from numr.cpu.sparse.products.scattering import clear
from numr.cpu.sparse.products.sums import add_product, like_running_sums, store_finished
from numr.cpu.threads.workspace import Slots, Workspace, open_workspace


@record
class Pair:
    a: Sparse
    b: Sparse
    #: For each thread, one more than the last row that met each column. The word before says it is ready.
    marks: Slots
    tasks: int
    #: An upper bound.
    work: int


@record
class Output:
    data: Pointer
    indices: Pointer
    #: Until the rows are closed up, the length of each is in the place after its own.
    pointers: Pointer
    #: Where the first pass put each row.
    starts: Pointer


def count(index: DType) -> Entry:
    return Entry(_count, Scratch, int, *[index] * 4, int64)


def fill(data: DType, index: DType, out: DType, out_index: DType) -> Entry:
    def enter(scratch: Tensor, columns: Any, *arrays: Tensor) -> Any:
        return _fill(scratch, columns, arrays[:3], arrays[3:6], arrays[6], arrays[7:])

    return Entry(enter, Scratch, int, *[data, index, index] * 2, int64, out, out_index, out_index)


@kernel
def _open_pair(left: Any, right: Any, columns: int, space: Workspace) -> Any:
    """Return the pair, and the workspace that is left. It is ready once that is not short."""
    depth = right[2].shape[0] - 1
    a, space = room_for_sparse(left, left[2].shape[0] - 1, depth, space)
    b, space = room_for_sparse(right, depth, columns, space)
    # Each thread must clear a whole row, so it needs more work than that.
    typical = work_of(a.capacity, 1 + b.capacity // max(depth, 1), 1)
    space = space.with_threads(typical // (THREAD_WORK + columns))
    marks, space = space.take_each(b.indices, columns + 1, space.threads)
    longest = 1
    if not space.is_short:
        pack_sparse(left, a)
        pack_sparse(right, b)
        for seat in range(space.threads):
            marks[seat][0] = 0
        for row in range(depth):
            longest = max(longest, min(int(b.pointers[row + 1]) - int(b.pointers[row]), b.capacity))
    work = work_of(a.capacity, longest, 1)
    tasks = min(task_count(work, space.threads), 1 + a.lines)
    return Pair(a, b, Slots(marks.memory + 1, marks.stride), tasks, work), space


@kernel
def _takes_seat(pair: Pair, seat: int) -> bool:
    """Clear a thread's marks if this is its first task, and return whether it is."""
    marks = pair.marks[seat]
    if marks[-1]:
        return False
    marks[-1] = 1
    for column in range(pair.b.line_length):
        marks[column] = 0
    return True


def _each_term(guard: Guard, pair: Pair, start: Any, stop: Any, body: Callable[[Any, Any], None]) -> None:
    """Run `body(an entry of a, a place in b)` for the terms of one row of the product."""
    with loop(start, stop) as at:
        entry = pair.a.data[at]
        each_entry(*guard.span(pair.b, guard.index(pair.a, at)), lambda place: body(entry, place))


def _is_new(marks: Pointer, column: Any, row: Any) -> Any:
    """Return 1 the first time that a row meets a column, and then 0."""
    mark = cast(row + 1, marks)
    is_new = marks[column] != mark
    marks[column] = mark
    return cast(is_new, int64)


@kernel
def _count(
    scratch: Tensor,
    columns: int,
    indices: Tensor,
    pointers: Tensor,
    others: Tensor,
    ends: Tensor,
    out: Tensor,
) -> int:
    pair, space = _open_pair(
        (indices, indices, pointers), (others, others, ends), columns, open_workspace(scratch)
    )
    if space.is_short:
        return space.request
    status = check_first_pointer(pair.a) | check_first_pointer(pair.b)
    status = status or run_tasks(pair.tasks, space.threads, pair.work, _count_task, pair, out.data)
    total = out.data[0] = 0
    for row in range(0 if status else pair.a.lines):
        total += out.data[row + 1]
        out.data[row + 1] = total
    return status


@inline
def _count_task(task: int, seat: int, pair: Pair, lengths: Pointer) -> int:
    _takes_seat(pair, seat)
    first, last = line_at(pair.a, task, pair.tasks), line_at(pair.a, task + 1, pair.tasks)
    return _count_rows(pair, pair.marks[seat], lengths, first, last)


@staged
def _count_rows(pair: Pair, marks: Pointer, lengths: Pointer, first: int, last: int) -> int:
    def take_row(row: Any, start: Any, stop: Any) -> None:
        length = Variable(0)

        def take_term(_: Any, place: Any) -> None:
            length.value += _is_new(marks, guard.index(pair.b, place), row)

        _each_term(guard, pair, start, stop, take_term)
        lengths[row + 1] = length.value

    with Guard() as guard:
        guard.each_line(pair.a, first, last, take_row)
    return guard.status


@kernel
def _fill(scratch: Tensor, columns: int, left: Any, right: Any, starts: Tensor, result: Any) -> int:
    pair, space = _open_pair(left, right, columns, open_workspace(scratch))
    sums, space = space.take_each(like_running_sums(pair.a.data), columns, space.threads)
    met, space = space.take_each(result[1].data, columns + 1, space.threads)
    if space.is_short:
        return space.request
    out = Output(result[0].data, result[1].data, result[2].data, starts.data)
    status = run_tasks(pair.tasks, space.threads, pair.work, _fill_task, pair, out, sums, met)
    if status < BAD_POINTER:
        _close_up(out, pair.a.lines)
    return status


@inline
def _fill_task(task: int, seat: int, pair: Pair, out: Output, sums: Slots, met: Slots) -> int:
    if _takes_seat(pair, seat):
        clear(sums[seat], 0, pair.b.line_length)
    first, last = line_at(pair.a, task, pair.tasks), line_at(pair.a, task + 1, pair.tasks)
    return _fill_rows(pair, out, pair.marks[seat], sums[seat], met[seat], first, last)


@staged
def _fill_rows(
    pair: Pair, out: Output, marks: Pointer, sums: Pointer, met: Pointer, first: int, last: int
) -> int:
    clamped, zero = Variable(0), convert(0, element_type(sums.type))

    def take_row(row: Any, start: Any, stop: Any) -> None:
        length, begin = Variable(0), out.starts[row]

        def take_term(entry: Any, place: Any) -> None:
            column = guard.index(pair.b, place)
            sums[column] = add_product(sums[column], entry, pair.b.data[place])
            met[length.value] = column
            length.value += _is_new(marks, column, row)

        _each_term(guard, pair, start, stop, take_term)
        # This fails only if another thread has changed an operand since the first pass.
        guard.require(begin + length.value == out.starts[row + 1], BAD_INDEX)
        end = Variable(begin)
        with loop(0, length.value) as at:
            column = met[at]
            total, sums[column] = sums[column], zero
            out.indices[end.value] = column
            store_finished(out.data + end.value, total, clamped)
            with when(out.data[end.value] != 0, likely=True):
                end.value += 1
        out.pointers[row + 1] = end.value - begin

    with Guard() as guard:
        guard.each_line(pair.a, first, last, take_row)
    return guard.status | clamped.value


@inline
def _close_up(out: Output, rows: int) -> None:
    """Turn the lengths into pointers, moving rows into the room that zeros have left."""
    end = 0
    out.pointers[0] = 0
    for row in range(rows):
        start, length = out.starts[row], int(out.pointers[row + 1])
        for at in range(length if start != end else 0):
            out.data[end + at], out.indices[end + at] = out.data[start + at], out.indices[start + at]
        end += length
        out.pointers[row + 1] = end
