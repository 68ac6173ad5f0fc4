"""What the drivers share: taking their operands, cutting the work by nonzeros, and running it."""

from __future__ import annotations

from typing import Any

from numr.contract import int64
from numr.core.primitives.sparse import DAMAGED
from numr.cpu.gemm.copying import copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Pointer, Tensor, Variable, inline, kernel, loop, staged, when
from numr.cpu.simd import select, size_of, stack_array
from numr.cpu.sparse.products.entries import Sparse
from numr.cpu.sparse.products.sums import is_inexact, least
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.primitives import exchange
from numr.cpu.threads.workspace import Workspace, ceil_div, interrupted

#: Work counts the entries that meet a vector. A thread needs this much, and Ctrl-C is seen this often.
THREAD_WORK, SIGNAL_WORK = 12_000, 40_000_000
#: Starting a line takes about as long as this many entries.
LINE_WORK = 2
_TASKS_PER_THREAD = 8
_STATUSES = 4
#: The rows of a dense operand that are copied together, so that any strides use whole cache lines.
_COPIED_ROWS = 16


@inline
def room_to_pack(vector: Tensor, space: Workspace) -> Any:
    """Return where the vector will lie contiguously after `pack`, and the workspace that is left."""
    is_strided = vector.shape[0] > 1 and vector.strides[0] != size_of(vector.data)
    room, space = space.take(vector.data, vector.shape[0] if is_strided else 0)
    return (room if is_strided else vector.data), space


@inline
def pack(vector: Tensor, room: Pointer) -> None:
    if vector.strides[0] != size_of(room) and vector.shape[0] > 1:
        step = vector.strides[0] // size_of(room)
        for at in range(vector.shape[0]):
            room[at] = vector.data[at * step]


@kernel
def room_for_sparse(vectors: Any, lines: int, line_length: int, like_sums: Pointer, space: Workspace) -> Any:
    """As `room_to_pack`, for the three vectors of a matrix."""
    data, space = room_to_pack(vectors[0], space)
    indices, space = room_to_pack(vectors[1], space)
    pointers, space = room_to_pack(vectors[2], space)
    return Sparse(data, indices, pointers, vectors[0].shape[0], lines, line_length, like_sums), space


@kernel
def pack_sparse(vectors: Any, a: Sparse) -> None:
    pack(vectors[0], a.data)
    pack(vectors[1], a.indices)
    pack(vectors[2], a.pointers)


@inline
def as_matrix(x: Tensor) -> Matrix:
    """Return a dense operand, of which a vector is one column."""
    size = size_of(x.data)
    if x.ndim == 1 or x.shape[1] == 1:
        return Matrix(x.data, x.shape[0], 1, x.strides[0] // size, 1)
    return Matrix(x.data, x.shape[0], x.shape[1], x.strides[0] // size, x.strides[1] // size)


@inline
def needs_copy(x: Matrix) -> bool:
    return x.rows > 1 and x.row_stride != 1 if x.columns == 1 else x.column_stride != 1


@inline
def room_for_rows(x: Matrix, space: Workspace) -> Any:
    """Return where `x` has contiguous rows, or is a contiguous vector: elsewhere, if it `needs_copy`."""
    room, space = space.take(x.data, x.rows * x.columns if needs_copy(x) else 0)
    return (Matrix(room, x.rows, x.columns, x.columns, 1) if needs_copy(x) else x), space


@kernel
def copy_into_rows(target: Matrix, source: Matrix, threads: int) -> None:
    tasks = 1 + min(source.rows * source.columns // (4 * THREAD_WORK), threads - 1)
    parallel_for(tasks, threads, _copy_band, target, source, tasks)


@kernel
def _copy_band(task: int, seat: int, target: Matrix, source: Matrix, tasks: int) -> None:
    first, last = source.rows * task // tasks, source.rows * (task + 1) // tasks
    if source.columns == 1:
        for row in range(first, last):
            target.data[row] = source.at(row, 0)[0]
        return
    _copy_matrix(target.row_range(first, last), source.row_range(first, last))


@staged
def _copy_matrix(target: Matrix, source: Matrix) -> None:
    if is_inexact(source.data.type):
        return copy_matrix(target, source)
    with loop(0, source.rows, _COPIED_ROWS) as top:
        bottom = least(top + _COPIED_ROWS, source.rows)
        with loop(0, source.columns) as column, loop(top, bottom) as row:
            target.at(row, column)[0] = source.at(row, column)[0]
    return None


@inline
def check_first_pointer(a: Sparse) -> int:
    return 0 if a.pointers[0] == 0 else DAMAGED


@kernel
def line_at(a: Sparse, share: int, shares: int) -> int:
    """Return the first line of one of several shares that have about equal work.

    Whatever the pointers hold, a later share never starts earlier, and the last ends with the lines.
    """
    if share == 0 or share == shares:
        return 0 if share == 0 else a.lines
    goal = int(
        float(max(0, min(int(a.pointers[a.lines]), a.capacity)) + LINE_WORK * a.lines) * share / shares
    )
    low, high = 0, a.lines
    while low < high:
        middle = (low + high) >> 1
        if a.pointers[middle] < goal - LINE_WORK * middle:
            low = middle + 1
        else:
            high = middle
    return low


@inline
def task_count(work: int, threads: int) -> int:
    """Return enough tasks to even out the threads, and to look for Ctrl-C between them."""
    return max(1 if threads == 1 else _TASKS_PER_THREAD * threads, ceil_div(work, SIGNAL_WORK // 4))


@staged
def run_tasks(count: int, threads: int, work: int, task: Any, *arguments: Any) -> int:
    """Return the joined statuses of `task(index, seat, *arguments)`, or any status on Ctrl-C."""
    seen = stack_array(int64, _STATUSES)
    for status in range(_STATUSES):
        seen[status] = 0

    def noting(index: Any, seat: Any, first: Any, seen: Pointer, *rest: Any) -> None:
        status = task(first + index, seat, *rest)
        with when(status != 0, likely=False):
            exchange(seen + status, status)

    rounds = 1 + work // (threads * SIGNAL_WORK)
    step, joined = threads * (1 + count // (rounds * threads)), Variable(0)
    with loop(0, count, step) as first, when(joined.value < DAMAGED):
        parallel_for(least(step, count - first), threads, noting, first, seen, *arguments)
        for status in range(1, _STATUSES):
            joined.value |= seen[status]
        with when(first + step < count):
            joined.value |= select(interrupted(), DAMAGED, 0)
    return joined.value
