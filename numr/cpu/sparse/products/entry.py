"""The drivers of a sparse matrix times a dense vector or matrix."""

from __future__ import annotations

from typing import Any

from numr.contract import DType
from numr.core.primitives.sparse import DAMAGED
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import work_of
from numr.cpu.jit import Const, Entry, Pointer, Scratch, Tensor, inline, kernel, loop, record, staged, when
from numr.cpu.simd import as_pointer
from numr.cpu.sparse.products.abreast import (
    RAGGED_BLOCK,
    can_be_ragged,
    is_ragged,
    multiply_ragged_rows,
    multiply_rows,
)
from numr.cpu.sparse.products.entries import Guard, Sparse
from numr.cpu.sparse.products.jobs import (
    LINE_WORK,
    SIGNAL_WORK,
    THREAD_WORK,
    as_matrix,
    check_first_pointer,
    copy_into_rows,
    line_at,
    needs_copy,
    pack_sparse,
    room_for_rows,
    room_for_sparse,
    run_tasks,
    task_count,
)
from numr.cpu.sparse.products.rows import multiply_matrix
from numr.cpu.sparse.products.scattering import Band, add_part, clear, finish, is_banded, part_count, scatter
from numr.cpu.sparse.products.sums import have_one_type, sum_type
from numr.cpu.threads.workspace import Slots, ceil_div, interrupted, open_workspace, round_up

#: So many columns take about as long as one.
_COLUMNS_AT_ONCE = 4
#: From this many columns, bands pay even if each thread must visit every entry.
_COLUMNS_FOR_BANDS = 16
#: The sums of each part that are joined at once.
_JOINED = 2048


def sparse_product(
    format: str, data: DType, index: DType, x: DType, out: DType, is_vector: bool, fits_int64: bool
) -> Entry:
    def enter(scratch: Tensor, *arrays: Tensor) -> Any:
        like = as_pointer(scratch.data, sum_type(x, fits_int64, is_blocked=format == "csr"))
        if format == "csr":
            return _gather(scratch, arrays[:3], arrays[3], arrays[4], like, is_vector)
        return _scatter(scratch, arrays[:3], arrays[3], arrays[4], like, format == "coo", is_vector)

    return Entry(enter, Scratch, data, index, index, x, out)


@inline
def _work(vectors: Any, x: Matrix, out: Matrix) -> int:
    return work_of(vectors[0].shape[0] + LINE_WORK * out.rows, ceil_div(x.columns, _COLUMNS_AT_ONCE), 1)


@kernel
def _gather(
    scratch: Tensor, vectors: Any, dense: Tensor, result: Tensor, like: Pointer, is_vector: Const
) -> int:
    given, out = as_matrix(dense), as_matrix(result)
    work = _work(vectors, given, out)
    space = open_workspace(scratch).with_threads(work // THREAD_WORK)
    a, space = room_for_sparse(vectors, out.rows, given.rows, like, space)
    x, space = room_for_rows(given, space)
    if space.is_short:
        return space.request
    pack_sparse(vectors, a)
    if needs_copy(given):
        copy_into_rows(x, given, space.threads)
    tasks = task_count(work, space.threads)
    return check_first_pointer(a) or _run_gather(a, x, out, tasks, space.threads, work, is_vector)


@staged
def _run_gather(a: Sparse, x: Any, out: Any, tasks: int, threads: int, work: int, is_vector: Const) -> int:
    if not is_vector:
        return run_tasks(tasks, threads, work, _gather_matrix, a, x, out, tasks)
    ragged = is_ragged(a) if can_be_ragged(a) else False
    return run_tasks(tasks, threads, work, _gather_vector, a, x.data, out.data, tasks, ragged)


@inline
def _gather_vector(
    task: int, seat: int, a: Sparse, x: Pointer, out: Pointer, tasks: int, ragged: bool
) -> int:
    first, last = line_at(a, task, tasks), line_at(a, task + 1, tasks)
    if not ragged:
        return multiply_rows(a, x, out, first, last)
    first, last = round_up(first, RAGGED_BLOCK), min(round_up(last, RAGGED_BLOCK), a.lines)
    return multiply_ragged_rows(a, x, out, first, last)


def _gather_matrix(task: Any, seat: Any, a: Sparse, x: Matrix, out: Matrix, tasks: Any) -> Any:
    return multiply_matrix(a, x, out, line_at(a, task, tasks), line_at(a, task + 1, tasks))


@record
class Scattering:
    a: Sparse
    x: Matrix
    #: Each part's row-major sums.
    sums: Slots
    parts: int
    bands: int
    #: A part is taken in so many steps, one after another, to look for Ctrl-C in between.
    steps: int


@kernel
def _scatter(
    scratch: Tensor,
    vectors: Any,
    dense: Tensor,
    result: Tensor,
    like: Pointer,
    is_coo: Const,
    is_vector: Const,
) -> int:
    given, out = as_matrix(dense), as_matrix(result)
    work, size = _work(vectors, given, out), out.rows * out.columns
    space = open_workspace(scratch).with_threads(work // (2 * THREAD_WORK))
    a, space = room_for_sparse(vectors, given.rows, out.rows, like, space)
    x, space = room_for_rows(given, space)
    parts, threads = part_count(a, like, x.columns), space.threads
    is_direct = parts == 1 and have_one_type(out.data, like)
    sums, space = space.take_each(like, 0 if is_direct else size, parts)
    if space.is_short:
        return space.request
    pack_sparse(vectors, a)
    if not is_coo and check_first_pointer(a):
        return check_first_pointer(a)
    if needs_copy(given):
        copy_into_rows(x, given, threads)
    bands = ceil_div(threads, parts)
    if bands > 1 and x.columns < _COLUMNS_FOR_BANDS and not is_banded(a, bands):
        bands = 1
    own = Slots(as_pointer(out.data, like), 0) if is_direct else sums
    job = Scattering(a, x, own, parts, bands, ceil_div(1 + work // parts, SIGNAL_WORK))
    status = _run_scatter(job, threads, work, is_coo, is_vector)
    if status or is_direct:
        return status
    return run_tasks(ceil_div(size, _JOINED), threads, size * parts, _join, sums, parts, out.data, size)


@staged
def _run_scatter(job: Scattering, threads: int, work: int, is_coo: Const, is_vector: Const) -> int:
    def task(index: Any, seat: Any, job: Scattering, step: Any) -> Any:
        sums, first, last, band = _start_scatter(index, job, step, is_coo)
        return scatter(job.a, job.x, sums, first, last, band, is_coo, is_vector)

    with Guard() as guard, loop(0, job.steps) as step:
        with when(step > 0):
            guard.require(~interrupted(), DAMAGED)
        status = run_tasks(job.parts * job.bands, threads, work // job.steps, task, job, step)
        guard.require(status == 0, status)
    return guard.status


@inline
def _start_scatter(task: int, job: Scattering, step: int, is_coo: Const) -> Any:
    """Return a task's sums, which the first step clears, the range that it takes, and its band."""
    a, (part, number) = job.a, divmod(task, job.bands)
    band = Band(a.line_length * number // job.bands, a.line_length * (number + 1) // job.bands)
    if step == 0:
        clear(job.sums[part], band.top * job.x.columns, band.bottom * job.x.columns)
    share, shares = part * job.steps + step, job.parts * job.steps
    if is_coo:
        length = ceil_div(a.capacity, shares)
        return job.sums[part], share * length, min((share + 1) * length, a.capacity), band
    return job.sums[part], line_at(a, share, shares), line_at(a, share + 1, shares), band


@kernel
def _join(task: int, seat: int, sums: Slots, parts: int, out: Pointer, size: int) -> int:
    start, stop, gap = task * _JOINED, min((task + 1) * _JOINED, size), 1
    while gap < parts:
        for part in range(0, parts, 2 * gap):
            add_part(sums[part], sums[part + gap], start, stop)
        gap *= 2
    return finish(out, sums[0], start, stop)
