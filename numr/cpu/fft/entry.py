"""The two native drivers: one plans, and one transforms every line along an axis."""

from __future__ import annotations

from numr.contract import DType
from numr.cpu.fft.abreast import panel_width, transform_abreast
from numr.cpu.fft.chirp import input_count
from numr.cpu.fft.chirp_tables import write_chirp
from numr.cpu.fft.kinds import FROM_REAL, TO_REAL
from numr.cpu.fft.layout import ABREAST, CHIRP, Plan, plan_at
from numr.cpu.fft.lines import Batch, count_lines, lines_of
from numr.cpu.fft.planner import write_plan
from numr.cpu.fft.single import line_size, transform_single
from numr.cpu.fft.stopping import stopped
from numr.cpu.fft.tuning import (
    BYTES_BETWEEN_INTERRUPTS,
    BYTES_PER_THREAD,
    BYTES_PER_THREAD_IN_LINE,
    STACK_BYTES,
    TASK_BYTES,
)
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, shared
from numr.cpu.simd import address_of, as_bytes, lanes_of, size_of, stack_array
from numr.cpu.threads.pool import parallel_for, thread_count
from numr.cpu.threads.workspace import Workspace, ceil_div, open_workspace, round_up

#: The status after Ctrl-C. The entry point raises the exception instead of returning it.
STOPPED = 1
_STACK_WORDS = STACK_BYTES // 8


def planner(real: DType) -> Entry:
    """`scratch, plan, like, kind, length, lines, is_strided`. A positive status asks for a larger plan."""
    return Entry(_plan, Scratch, Scratch, real, int, int, int, int)


def transform(real: DType) -> Entry:
    """`scratch, axis, sign, scale, plan, source, target`. Complex arrays pass as they are.

    With no scratch it tries the stack.
    """
    return Entry(_transform, Scratch, int, int, float, Scratch, real, real)


@kernel
def _plan(
    scratch: Tensor, memory: Tensor, like: Tensor, kind: int, length: int, lines: int, strided: int
) -> int:
    plan, space = write_plan(open_workspace(memory), like.data, kind, length, lines, strided != 0)
    if space.is_short:
        return -space.request
    return write_chirp(plan, open_workspace(scratch)) if plan.route == CHIRP else 0


@kernel
def _transform(
    scratch: Tensor, axis: int, sign: int, scale: float, memory: Tensor, source: Tensor, target: Tensor
) -> int:
    plan = plan_at(address_of(memory.data), source.data)
    batch = batch_of(plan, source, target, axis, scale, sign)
    if scratch.shape[0] == 0:
        return _transform_on_stack(plan, batch)
    return transform_batch(plan, batch, open_workspace(scratch))


@shared
def _transform_on_stack(plan: Plan, batch: Batch) -> int:
    memory = as_bytes(stack_array(0, _STACK_WORDS))
    return transform_batch(plan, batch, Workspace(memory, STACK_BYTES, 0, thread_count()))


@inline
def batch_of(plan: Plan, source: Tensor, target: Tensor, axis: int, scale: float, sign: int) -> Batch:
    return Batch(
        lines_of(source, axis, 1 if plan.kind == FROM_REAL else 2, input_count(plan.kind, plan.length)),
        lines_of(target, axis, 1 if plan.kind == TO_REAL else 2, plan.length),
        count_lines(target, axis),
        scale,
        sign,
    )


@kernel
def work_size(plan: Plan, batch: Batch, threads: int) -> int:
    """Return the reals that `transform_lines` needs."""
    if plan.route != ABREAST:
        return line_size(plan, batch, threads)
    groups = panel_width(plan, batch) // lanes_of(plan.memory)
    return max(2 * plan.panel_size, groups * plan.first.schedule.pitch)


@shared
def transform_batch(plan: Plan, batch: Batch, work: Workspace) -> int:
    """Share the lines between the threads, or if they are few and long, each line's panels."""
    line_bytes = batch.target.count * batch.target.parts * size_of(plan.memory)
    run, inner = max(1, TASK_BYTES // line_bytes), 1
    if plan.route == ABREAST:
        run = round_up(run, panel_width(plan, batch))
    else:
        grid_bytes = plan.middle_size * size_of(plan.memory)
        worth = min(work.threads, grid_bytes // BYTES_PER_THREAD_IN_LINE)
        # Threads that work on lines of their own each need a grid, which long lines cannot afford.
        if worth > 1 and (batch.lines < 2 * work.threads or grid_bytes > BYTES_BETWEEN_INTERRUPTS // 16):
            inner = worth
    tasks, size = ceil_div(batch.lines, run), work_size(plan, batch, inner)
    work = work.with_threads(1 if inner > 1 else min(tasks, batch.lines * line_bytes // BYTES_PER_THREAD))
    memory, work = work.take(plan.memory, work.threads * size)
    if work.is_short:
        return work.request
    if tasks == 1:
        transform_lines(plan, batch, 0, batch.lines, memory, inner)
        return 0
    stretch = max(work.threads, BYTES_BETWEEN_INTERRUPTS // (run * line_bytes))
    for first in range(0, tasks, stretch):
        if first > 0 and stopped():
            return STOPPED
        count = min(stretch, tasks - first)
        parallel_for(count, work.threads, _run_lines, plan, batch, first, run, memory, size, inner)
    return 0


@kernel
def _run_lines(
    task: int,
    seat: int,
    plan: Plan,
    batch: Batch,
    first: int,
    run: int,
    memory: Pointer,
    size: int,
    threads: int,
) -> None:
    start = (first + task) * run
    transform_lines(plan, batch, start, min(start + run, batch.lines), memory + seat * size, threads)


@shared
def transform_lines(plan: Plan, batch: Batch, start: int, end: int, memory: Pointer, threads: int) -> None:
    """Transform the lines from `start` to before `end`, in turn. A target line may be its own source."""
    if plan.route == ABREAST:
        transform_abreast(plan, batch, start, end, memory)
    else:
        for line in range(start, end):
            transform_single(plan, batch, line, memory, threads)
