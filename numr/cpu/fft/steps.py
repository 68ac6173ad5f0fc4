"""The native driver of a transform over several axes, which follows a table from `programs.py`.

Each step transforms one axis. The first reads the input, the last writes the output, and the rest work
in place. Steps along inner axes run slab by slab, so that each finds the one before's result in the cache.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType
from numr.cpu.fft.entry import STOPPED, batch_of, transform_batch, transform_lines, work_size
from numr.cpu.fft.layout import Plan, as_words, plan_at, word
from numr.cpu.fft.lines import Batch, count_lines, locate
from numr.cpu.fft.split import lane_order, load_pairs, store_pairs
from numr.cpu.fft.stopping import stopped
from numr.cpu.fft.tuning import BYTES_BETWEEN_INTERRUPTS, BYTES_PER_THREAD, TASK_BYTES
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, loop, record, staged
from numr.cpu.simd import lanes_of, select, size_of
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import Workspace, ceil_div, open_workspace

_HEADER_WORDS = 8


@record
class _Table:
    """A header, a flag for each axis that is transformed, and the steps."""

    memory: Pointer

    steps = word(0)
    #: The steps that run slab by slab, the count of slabs, how many make a task, and the bytes in each.
    first_fused = word(1)
    end_fused = word(2)
    slabs = word(3)
    slabs_in_task = word(4)
    slab_bytes = word(5)
    #: The axis along which half a spectrum is extended to the whole, or -1.
    mirrored_axis = word(6)
    sign = word(7)


@record
class _Call:
    table: _Table
    source: Tensor
    middle: Tensor
    target: Tensor
    scale: float


def transform(real: DType) -> Entry:
    """`scratch, scale, table, source, middle, target`. The middle is the target, unless that is real."""
    return Entry(_transform, Scratch, float, Scratch, real, real, real)


@kernel
def _transform(
    scratch: Tensor, scale: float, words: Tensor, source: Tensor, middle: Tensor, target: Tensor
) -> int:
    table, work = _Table(as_words(words.data)), open_workspace(scratch)
    call = _Call(table, source, middle, target, scale)
    needed = _bytes_needed(call, work)
    if scratch.shape[0] < needed:
        return -needed
    index = 0
    while index < table.steps:
        if index == table.first_fused:
            status, index = _run_fused(call, work), table.end_fused
        else:
            plan, batch = _step(call, index)
            status, index = transform_batch(plan, batch, work), index + 1
        if status != 0:
            return status
    if table.mirrored_axis >= 0:
        _extend(table, target, work.threads)
    return 0


@kernel
def _bytes_needed(call: _Call, work: Workspace) -> int:
    """Ask each step with no memory at all, so that no work is done twice."""
    none = Workspace(work.memory, -1, 0, work.threads)
    request = _run_fused(call, none) if call.table.first_fused >= 0 else 0
    for index in range(call.table.steps):
        if not call.table.first_fused <= index < call.table.end_fused:
            plan, batch = _step(call, index)
            request = min(request, transform_batch(plan, batch, none))
    return -request


@kernel
def _step(call: _Call, index: int) -> tuple[Plan, Batch]:
    """A step is its plan's address, its axis, and the shapes of what it reads and writes."""
    table, ndim = call.table, call.target.ndim
    words = table.memory + (_HEADER_WORDS + ndim + index * (2 + 2 * ndim))
    is_last = index == table.steps - 1
    source, target = call.source if index == 0 else call.middle, call.target if is_last else call.middle
    plan = plan_at(words[0], source.data)
    reads = Tensor(source.data, ndim, words + 2, source.strides)
    writes = Tensor(target.data, ndim, words + 2 + ndim, target.strides)
    return plan, batch_of(plan, reads, writes, words[1], call.scale if is_last else 1.0, table.sign)


@kernel
def _run_fused(call: _Call, work: Workspace) -> int:
    table, size = call.table, 0
    for index in range(table.first_fused, table.end_fused):
        plan, batch = _step(call, index)
        size = max(size, work_size(plan, batch, 1))
    tasks = ceil_div(table.slabs, table.slabs_in_task)
    work = work.with_threads(min(tasks, table.slabs * table.slab_bytes // BYTES_PER_THREAD))
    memory, work = work.take(call.target.data, work.threads * size)
    if work.is_short:
        return work.request
    stretch = max(work.threads, BYTES_BETWEEN_INTERRUPTS // (table.slabs_in_task * table.slab_bytes))
    for first in range(0, tasks, stretch):
        if first > 0 and stopped():
            return STOPPED
        parallel_for(min(stretch, tasks - first), work.threads, _run_slabs, call, first, memory, size)
    return 0


@kernel
def _run_slabs(task: int, seat: int, call: _Call, first: int, memory: Pointer, size: int) -> None:
    table = call.table
    start = (first + task) * table.slabs_in_task
    end = min(start + table.slabs_in_task, table.slabs)
    for index in range(table.first_fused, table.end_fused):
        plan, batch = _step(call, index)
        lines = batch.lines // table.slabs
        transform_lines(plan, batch, start * lines, end * lines, memory + seat * size, 1)


@inline
def _extend(table: _Table, spectrum: Tensor, threads: int) -> None:
    """Complete the spectrum of a real array: a term is the conjugate of that at the opposite frequencies."""
    lines = count_lines(spectrum, table.mirrored_axis)
    line_bytes = 2 * spectrum.shape[table.mirrored_axis] * size_of(spectrum.data)
    run, worth = ceil_div(TASK_BYTES, line_bytes), lines * line_bytes // BYTES_PER_THREAD
    parallel_for(ceil_div(lines, run), min(threads, worth), _extend_lines, table, spectrum, run, lines)


@kernel
def _extend_lines(task: int, seat: int, table: _Table, spectrum: Tensor, run: int, lines: int) -> None:
    axis = table.mirrored_axis
    for line in range(task * run, min(task * run + run, lines)):
        rest, opposite = line, 0
        for other in range(spectrum.ndim - 1, -1, -1):
            if other != axis:
                length = spectrum.shape[other]
                rest, index = rest // length, rest % length
                if index > 0 and table.memory[_HEADER_WORDS + other]:
                    index = length - index
                opposite += index * spectrum.strides[other] // size_of(spectrum.data)
        own, step = locate(spectrum, axis, line)[0], spectrum.strides[axis] // size_of(spectrum.data)
        _mirror_line(spectrum.data + opposite, spectrum.data + own, spectrum.shape[axis], step)


@staged
def _mirror_line(source: Pointer, target: Pointer, length: int, step: int) -> None:
    lanes, order, first = lanes_of(source), lane_order(source), (length >> 1) + 1
    rest: Any = select(step == 2, length - (length - first) % lanes, first)
    with loop(first, rest, lanes) as k:
        store_pairs(target + 2 * k, load_pairs(source + 2 * (length - k - lanes + 1), order[::-1]).conj())
    with loop(rest, length) as k:
        own, mirror = target + k * step, source + (length - k) * step
        own[0], own[1] = mirror[0], -mirror[1]
