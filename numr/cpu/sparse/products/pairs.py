"""The product of two csr matrices, row by row (Gustavson's method).

A first pass finds room for each row. The second keeps, for each column, where its sum lies among the row's.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numr.contract import DType, int64
from numr.core.primitives.sparse import DAMAGED
from numr.cpu.gemm.team import work_of
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, Variable, inline, kernel, loop, record, staged, when
from numr.cpu.jit.values import convert
from numr.cpu.simd import as_pointer, cast, size_of
from numr.cpu.sparse.products.entries import Guard, Sparse, out_of_line
from numr.cpu.sparse.products.jobs import (
    THREAD_WORK,
    check_first_pointer,
    line_at,
    pack_sparse,
    room_for_sparse,
    run_tasks,
    task_count,
)
from numr.cpu.sparse.products.sums import Sums, add_product, finished, least, sum_type
from numr.cpu.threads.primitives import call_system
from numr.cpu.threads.workspace import Slots, Workspace, open_workspace


@record
class Pair:
    a: Sparse
    b: Sparse
    #: Each thread has a mark for each column. The word before them is above them all, or 0 if they are unset.
    marks: Slots
    tasks: int
    #: An upper bound.
    work: int


@record
class Output:
    data: Pointer
    indices: Pointer
    #: Until the tasks' rows are closed up, the length of each is in the place after its own.
    pointers: Pointer
    #: Its pointers are where the room for each row starts.
    room: Sparse


def count(index: DType) -> Entry:
    def enter(scratch: Tensor, columns: Any, most_spare: Any, *arrays: Tensor) -> Any:
        left, right = ((arrays[at], arrays[at], arrays[at + 1]) for at in (0, 2))
        return _count(scratch, columns, most_spare, left, right, arrays[4].data)

    return Entry(enter, Scratch, int, int, *[index] * 4, int64)


def fill(data: DType, index: DType, out: DType, out_index: DType, fits_int64: bool) -> Entry:
    def enter(scratch: Tensor, columns: Any, *arrays: Tensor) -> Any:
        like = as_pointer(scratch.data, sum_type(data, fits_int64, is_blocked=False))
        return _fill(scratch, columns, arrays[:3], arrays[3:6], arrays[6], arrays[7:], like)

    return Entry(enter, Scratch, int, *[data, index, index] * 2, int64, out, out_index, out_index)


@kernel
def _open_pair(
    left: Any, right: Any, columns: int, like_sums: Pointer, like_marks: Pointer, space: Workspace
) -> Any:
    """Return the pair, and the workspace that is left. It is ready once that is not short."""
    depth = right[2].shape[0] - 1
    a, space = room_for_sparse(left, left[2].shape[0] - 1, depth, like_sums, space)
    b, space = room_for_sparse(right, depth, columns, like_sums, space)
    # Each thread must clear a whole row, so it needs more work than that.
    typical = work_of(a.capacity, 1 + b.capacity // max(depth, 1), 1)
    space = space.with_threads(typical // (THREAD_WORK + columns))
    marks, space = space.take_each(like_marks, columns + 1, space.threads)
    longest = 1
    if not space.is_short:
        pack_sparse(left, a)
        pack_sparse(right, b)
        for seat in range(space.threads):
            marks[seat][0] = 0
        for row in range(depth):
            longest = max(longest, int(b.pointers[row + 1]) - int(b.pointers[row]))
    work = work_of(a.capacity, min(longest, b.capacity), 1)
    tasks = min(task_count(work, space.threads), 1 + a.lines)
    return Pair(a, b, Slots(marks.memory + 1, marks.stride), tasks, work), space


@inline
def _marks_of(pair: Pair, seat: int) -> Pointer:
    marks = pair.marks[seat]
    if marks[-1] == 0:
        marks[-1] = 1
        for column in range(pair.b.line_length):
            marks[column] = 0
    return marks


def _each_term(guard: Guard, pair: Pair, start: Any, stop: Any, body: Callable[[Any, Any], None]) -> None:
    """Run `body(an entry of a, a place in b)` for the terms of one row of the product."""
    with loop(start, stop) as at:
        entry = pair.a.data[at]
        with loop(*guard.span(pair.b, guard.index(pair.a, at))) as place:
            body(entry, place)


@kernel
def _count(scratch: Tensor, columns: int, most_spare: int, left: Any, right: Any, starts: Pointer) -> int:
    pair, space = _open_pair(left, right, columns, starts, left[1].data, open_workspace(scratch))
    if space.is_short:
        return space.request
    if check_first_pointer(pair.a) or check_first_pointer(pair.b):
        return DAMAGED
    status = run_tasks(pair.tasks, space.threads, pair.a.capacity, _bound_rows, pair, starts)
    if status or _accumulate(starts, pair.a.lines) <= most_spare:
        return status
    status = run_tasks(pair.tasks, space.threads, pair.work, _count_rows, pair, starts)
    _accumulate(starts, pair.a.lines)
    return status


@kernel
def _accumulate(starts: Pointer, rows: int) -> int:
    total = starts[0] = 0
    for row in range(rows):
        total = min(total + starts[row + 1], 1 << 62)
        starts[row + 1] = total
    return total


def _each_row(task: Any, pair: Pair, lengths: Pointer, measure: Callable[..., None]) -> Any:
    def take_row(row: Any, start: Any, stop: Any) -> None:
        length = Variable(0)
        measure(guard, length, row, start, stop)
        lengths[row + 1] = least(length.value, pair.b.line_length)

    first, last = (line_at(pair.a, at, pair.tasks) for at in (task, task + 1))
    with Guard() as guard:
        guard.each_line(pair.a, first, last, take_row)
    return guard.status


@staged
def _bound_rows(task: int, seat: int, pair: Pair, lengths: Pointer) -> int:
    def measure(guard: Guard, length: Variable, row: Any, start: Any, stop: Any) -> None:
        with loop(start, stop) as at:
            first, last = guard.span(pair.b, guard.index(pair.a, at))
            length.value += last - first

    return _each_row(task, pair, lengths, measure)


@staged
def _count_rows(task: int, seat: int, pair: Pair, lengths: Pointer) -> int:
    marks = _marks_of(pair, seat)

    def measure(guard: Guard, length: Variable, row: Any, start: Any, stop: Any) -> None:
        def take_term(_: Any, place: Any) -> None:
            column, mark = guard.index(pair.b, place), cast(row + 1, marks)
            length.value += cast(marks[column] != mark, int64)
            marks[column] = mark

        _each_term(guard, pair, start, stop, take_term)

    return _each_row(task, pair, lengths, measure)


@kernel
def _fill(
    scratch: Tensor, columns: int, left: Any, right: Any, starts: Tensor, result: Any, like: Pointer
) -> int:
    data, indices, pointers = result[0].data, result[1].data, result[2].data
    pair, space = _open_pair(left, right, columns, like, indices, open_workspace(scratch))
    sums, space = space.take_each(like, columns, space.threads)
    met, space = space.take_each(indices, columns, space.threads)
    if space.is_short:
        return space.request
    room = Sparse(data, indices, starts.data, result[0].shape[0], pair.a.lines, columns, like)
    out = Output(data, indices, pointers, room)
    status = run_tasks(pair.tasks, space.threads, pair.work, _fill_rows, pair, out, sums, met)
    if status < DAMAGED:
        _close_up(out, pair.tasks)
    return status


@staged
def _fill_rows(task: int, seat: int, pair: Pair, out: Output, all_sums: Slots, all_met: Slots) -> int:
    """Write a task's rows one after another, from the start of their room."""
    first, last = (line_at(out.room, at, pair.tasks) for at in (task, task + 1))
    marks, sums, met = _marks_of(pair, seat), all_sums[seat], all_met[seat]
    end = Variable(out.room.pointers[first])

    def take_row(row: Any, start: Any, stop: Any) -> None:
        begin = end.value
        (length,) = out_of_line(guard, _sum_row, [begin], pair, marks, sums, met, start, stop)
        # This fails only if another thread has changed an operand since the first pass.
        guard.require(begin + length <= out.room.pointers[row + 1])
        with loop(0, length) as at:
            value = finished(sums[at], out.data, guard)
            with when(value != 0, likely=True):
                out.data[end.value], out.indices[end.value] = value, met[at]
                end.value += 1
        out.pointers[row + 1] = end.value - begin

    with Guard() as guard:
        guard.each_line(pair.a, first, last, take_row)
    with when(guard.status >= DAMAGED):
        marks[-1] = 0  # they may have outrun the room, and must not overflow in a later task
    return guard.status


def _sum_row(
    guard: Guard, pair: Pair, marks: Pointer, sums: Pointer, met: Pointer, start: Any, stop: Any
) -> Sums:
    """List a row's columns and their sums, and return how many there are.

    Marks count on from row to row, so that one below this row's first is out of date.
    """
    first, zero = cast(marks[-1], int64), convert(0, pair.a.sum_type)
    sums, met, following = sums - first, met - first, Variable(first)

    def take_term(entry: Any, place: Any) -> None:
        column, value = guard.index(pair.b, place), pair.b.data[place]
        mark = cast(marks[column], int64)
        with when(mark >= first):
            sums[mark] = add_product(sums[mark], entry, value, fuses=False)
        with when(mark < first):
            at = marks[column] = following.value
            sums[at], met[at] = add_product(zero, entry, value, fuses=False), column
            following.value = at + 1

    _each_term(guard, pair, start, stop, take_term)
    marks[-1] = following.value
    return [following.value - first]


@inline
def _close_up(out: Output, tasks: int) -> None:
    """Turn the lengths into pointers, and move each task's rows up to those before."""
    end = 0
    out.pointers[0] = 0
    for task in range(tasks):
        first, begin = line_at(out.room, task, tasks), end
        for row in range(first, line_at(out.room, task + 1, tasks)):
            end += out.pointers[row + 1]
            out.pointers[row + 1] = end
        start = out.room.pointers[first]
        if start != begin:
            call_system("memmove", out.data + begin, out.data + start, (end - begin) * size_of(out.data))
            call_system(
                "memmove", out.indices + begin, out.indices + start, (end - begin) * size_of(out.indices)
            )
