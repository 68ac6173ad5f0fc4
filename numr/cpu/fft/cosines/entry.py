"""The two native drivers: one writes a method's roots, and one transforms every line along an axis."""

from __future__ import annotations

from numr.contract import DType
from numr.cpu.fft.cosines.abreast import group_size, transform_group
from numr.cpu.fft.cosines.formulas import Recipe
from numr.cpu.fft.cosines.single import line_bytes_needed, transform_line
from numr.cpu.fft.layout import ABREAST, Plan, plan_at
from numr.cpu.fft.lines import Batch, count_lines, lines_of
from numr.cpu.fft.roots import write_root
from numr.cpu.fft.stopping import stopped
from numr.cpu.fft.tuning import BYTES_BETWEEN_INTERRUPTS, BYTES_PER_THREAD, TASK_BYTES
from numr.cpu.jit import Entry, Scratch, Tensor, inline, kernel
from numr.cpu.simd import address_of, as_pointer, lanes_of, size_of
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import Slots, Workspace, ceil_div, open_workspace, round_up


def roots(real: DType) -> Entry:
    """`table, first, step, order`. The table has a row of real parts and one of imaginary parts."""
    return Entry(_write_roots, real, int, int, int)


def transform(real: DType) -> Entry:
    """`scratch, axis, method, is_sine, end_factor, scale, plan, roots, source, target`.

    The target may be the source.
    """
    return Entry(_transform, Scratch, int, int, int, float, float, Scratch, real, real, real)


@kernel
def _write_roots(table: Tensor, first: int, step: int, order: int) -> None:
    for k in range(table.shape[1]):
        write_root(table.data + k, table.shape[1], first + k * step, order, 0)


@kernel
def _transform(
    scratch: Tensor,
    axis: int,
    method: int,
    is_sine: int,
    end_factor: float,
    scale: float,
    memory: Tensor,
    table: Tensor,
    source: Tensor,
    target: Tensor,
) -> int:
    plan, length = plan_at(address_of(memory.data), source.data), target.shape[axis]
    recipe = Recipe(method, length, is_sine != 0, end_factor, table.data, table.data + table.shape[1])
    batch = Batch(
        lines_of(source, axis, 1, length),
        lines_of(target, axis, 1, length),
        count_lines(target, axis),
        scale,
        1,
    )
    return _share_lines(recipe, plan, batch, open_workspace(scratch))


@inline
def _share_lines(recipe: Recipe, plan: Plan, batch: Batch, work: Workspace) -> int:
    """Give each thread lines of its own, unless they are few or too long for each to have a buffer."""
    line_bytes = recipe.length * size_of(plan.memory)
    run, inner = max(1, TASK_BYTES // line_bytes), 1
    if plan.route == ABREAST:
        run, size = round_up(run, lanes_of(plan.memory)), group_size(plan) * size_of(plan.memory)
    else:
        if batch.lines < 2 * work.threads or line_bytes > BYTES_BETWEEN_INTERRUPTS // 16:
            inner = work.threads
        size = line_bytes_needed(plan, work.with_threads(inner))
    tasks = ceil_div(batch.lines, run)
    work = work.with_threads(1 if inner > 1 else min(tasks, batch.lines * line_bytes // BYTES_PER_THREAD))
    seats, work = work.take_each(work.memory, size, work.threads)
    if work.is_short:
        return work.request
    stretch = max(work.threads, BYTES_BETWEEN_INTERRUPTS // (run * line_bytes))
    for first in range(0, tasks, stretch):
        if first > 0 and stopped():
            break
        count = min(stretch, tasks - first)
        parallel_for(count, work.threads, _run_lines, recipe, plan, batch, first, run, seats, inner)
    return 0


@kernel
def _run_lines(
    task: int,
    seat: int,
    recipe: Recipe,
    plan: Plan,
    batch: Batch,
    first: int,
    run: int,
    seats: Slots,
    threads: int,
) -> None:
    start = (first + task) * run
    end = min(start + run, batch.lines)
    if plan.route == ABREAST:
        for line in range(start, end, lanes_of(plan.memory)):
            transform_group(recipe, plan, batch, line, end, as_pointer(seats[seat], plan.memory))
    else:
        for line in range(start, end):
            transform_line(recipe, plan, batch, line, Workspace(seats[seat], seats.stride, 0, threads))
