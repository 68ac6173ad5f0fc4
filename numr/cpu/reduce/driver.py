"""The one driver of every reduction, compiled once.

The tree over `n` leaves joins the first 2^k, for the greatest 2^k < n, with the rest. Any aligned
group of 2^j leaves is then a subtree, so threads may take such groups, from either end, without
changing a bit.
"""

from __future__ import annotations

from numr.cpu.jit import Pointer, inline, kernel, record, shared
from numr.cpu.map.axes import Operands, advance
from numr.cpu.map.loops import call_native
from numr.cpu.map.tiles import (
    BUFFER_BYTES,
    BYTES_PER_THREAD,
    CURSOR_WORDS,
    Tile,
    copy_tile,
    give_buffer,
    point,
)
from numr.cpu.reduce.plan import LANES, STATES_BYTES, WIDEST_PANEL, Loops, Plan, make_plan, split_axes
from numr.cpu.reduce.records import pack_rows
from numr.cpu.simd import address_of, stack_array
from numr.cpu.threads.pool import parallel_for, thread_count
from numr.cpu.threads.primitives import exchange, fetch_add, static_word
from numr.cpu.threads.workspace import ceil_div
from numr.scalar.folds import CLAMPED, TOO_FEW

#: Inputs and the output. The tables are on the stack, which may be as small as 256 KiB.
MOST_OPERANDS = 8

_TASKS_PER_THREAD = 4
_AXES_WORDS = 64 * (MOST_OPERANDS + 2)
_BUFFER_WORDS = BUFFER_BYTES // 8
_FINISHED_WORDS = 2 * WIDEST_PANEL
_STATES_WORDS = STATES_BYTES // 8
_CURSORS_WORDS = CURSOR_WORDS * MOST_OPERANDS
_ORIGINS_WORDS = MOST_OPERANDS + 1


@record
class Panel:
    #: Each operand's address at the panel's first output, and then the position, 0.
    origins: Pointer
    outputs: int


@record
class Job:
    tasks: int
    threads: int
    #: The panels, or the leaves, in a task.
    each: int
    backward: bool

    def in_turn(self, task: int) -> int:
        """Going backward, each thread keeps its own stretch of the tasks, and starts at its end."""
        if not self.backward:
            return task
        seat = ((task + 1) * self.threads - 1) // self.tasks
        return self.tasks * seat // self.threads + self.tasks * (seat + 1) // self.threads - 1 - task


@shared
def run_reduction(loops: Loops, operands: Operands, mask: int) -> int:
    """Reduce the broadcast inputs into the output, which may keep the reduced axes or lack them."""
    like = operands.table
    tables = stack_array(like, _AXES_WORDS), stack_array(like, _AXES_WORDS)
    kept, reduced = split_axes(operands, mask, loops.uses_position, tables[0], tables[1])
    if kept.extent(0) == 0:
        return 0
    plan = make_plan(loops, operands, kept, reduced)
    elements_per_thread = ceil_div(BYTES_PER_THREAD, loops.work_per_element)
    shares = kept.size(0) * reduced.size(0) // elements_per_thread
    threads = max(1, min(thread_count(), shares))
    tasks = 1 if threads == 1 else threads * _TASKS_PER_THREAD
    # An array is often reduced several times over. Starting where the last pass ended finds it in cache.
    backward = shares > 1 and not loops.may_stop and fetch_add(static_word(), 1) & 1 == 1
    status = stack_array(like, 2)
    status[0] = status[1] = 0

    most_groups = 1 if plan.panels >= tasks else min(tasks, STATES_BYTES // (plan.panels * plan.panel_bytes))
    if most_groups > 1 and plan.leaves > 1:
        _reduce_in_groups(plan, most_groups, threads, backward, status)
    else:
        each = ceil_div(plan.panels, tasks)
        job = Job(ceil_div(plan.panels, each), threads, each, backward)
        parallel_for(job.tasks, threads, _reduce_panels, plan, job, status)
    return status[0] | status[1]


@kernel
def _reduce_panels(task: int, _: int, plan: Plan, job: Job, status: Pointer) -> None:
    origins, states = stack_array(status, _ORIGINS_WORDS), address_of(stack_array(status, _STATES_WORDS))
    first = job.in_turn(task) * job.each
    count = min(job.each, plan.panels - first)
    for index in range(count):
        panel = _locate(plan, first + (count - 1 - index if job.backward else index), origins)
        _fold_leaves(plan, panel, 0, plan.leaves, job.backward, states, states)
        _finish(plan, panel, states, status)


@inline
def _reduce_in_groups(plan: Plan, most_groups: int, threads: int, backward: bool, status: Pointer) -> None:
    """Share out the leaves of each panel, where there are too few panels to share."""
    each = 1
    while each * most_groups < plan.leaves:
        each *= 2
    groups, pitch = ceil_div(plan.leaves, each), plan.panel_bytes
    origins, partial = stack_array(status, _ORIGINS_WORDS), address_of(stack_array(status, _STATES_WORDS))
    job = Job(plan.panels * groups, threads, each, backward)
    parallel_for(job.tasks, threads, _fold_group, plan, job, groups, partial)
    for index in range(plan.panels):
        panel, states, span = _locate(plan, index, origins), partial + index * groups * pitch, 1
        while span < groups:
            for left in range(states, states + (groups - span) * pitch, 2 * span * pitch):
                call_native(plan.loops.merge, left, left, left + span * pitch, panel.outputs)
            span *= 2
        _finish(plan, panel, states, status)


@kernel
def _fold_group(task: int, _: int, plan: Plan, job: Job, groups: int, partial: int) -> None:
    like, task = plan.kept.table, job.in_turn(task)
    panel, first = _locate(plan, task // groups, stack_array(like, _ORIGINS_WORDS)), task % groups * job.each
    states, result = address_of(stack_array(like, _STATES_WORDS)), partial + task * plan.panel_bytes
    _fold_leaves(plan, panel, first, min(job.each, plan.leaves - first), job.backward, states, result)


@kernel
def _locate(plan: Plan, index: int, origins: Pointer) -> Panel:
    kept, per_line = plan.kept, ceil_div(plan.kept.extent(0), plan.panel)
    first = index % per_line * plan.panel
    for operand in range(plan.operands.count):
        origins[operand] = plan.operands.address(operand) + first * kept.stride(0, operand)
    origins[plan.operands.count] = 0
    advance(origins, kept, 1, index // per_line)
    return Panel(origins, min(plan.panel, kept.extent(0) - first))


@kernel
def _fold_leaves(
    plan: Plan, panel: Panel, first: int, count: int, backward: bool, states: int, result: int
) -> None:
    """Leave the states of a subtree at `result`. Pending subtrees stack up at `states`, as carries do."""
    reduced, pitch = plan.reduced, plan.panel_bytes
    cursors, corner = stack_array(reduced.table, _CURSORS_WORDS), stack_array(reduced.table, _ORIGINS_WORDS)
    buffer = address_of(stack_array(reduced.table, _BUFFER_WORDS))
    for operand in range(plan.operands.inputs):
        give_buffer(cursors + CURSOR_WORDS * operand, buffer)
        buffer += plan.capacity * plan.operands.itemsize(operand)

    per_line, pending = max(1, ceil_div(reduced.extent(0), plan.leaf)), 0
    in_order = reduced.count <= 1 or not plan.loops.uses_position
    for done in range(1, count + 1):
        leaf = count - done if backward else done - 1
        start = (first + leaf) % per_line * plan.leaf
        for operand in range(plan.operands.count + 1):
            corner[operand] = panel.origins[operand] + start * reduced.stride(0, operand)
        advance(corner, reduced, 1, (first + leaf) // per_line)
        room = result if pending == 0 else states + pending * pitch
        is_decided = (
            _fold_leaf(plan, cursors, corner, panel.outputs, reduced.extent(0) - start, room) & in_order
        )
        is_last = is_decided or done == count
        for _ in range(pending if is_last else _subtrees_completed(leaf, count, backward)):
            newer, pending = states + pending * pitch, pending - 1
            older = result if pending == 0 else states + pending * pitch
            left, right = (newer, older) if backward else (older, newer)
            call_native(plan.loops.merge, older, left, right, panel.outputs)
        pending += 1
        if is_last:
            break


@inline
def _subtrees_completed(leaf: int, count: int, backward: bool) -> int:
    """Return how many subtrees of several leaves end with this one, or going backward, begin with it."""
    edge, levels = leaf if backward else leaf + 1, 0
    while edge & (1 << levels) == 0 and (not backward or leaf + (1 << levels) < count):
        levels += 1
    return levels


@inline
def _fold_leaf(plan: Plan, cursors: Pointer, corner: Pointer, outputs: int, left: int, states: int) -> bool:
    """Fold a leaf of the elements that are `left` in its line, and return whether it decides all outputs.

    Across, the outputs that do not fill a vector are folded apart, so that the rest stay in place.
    """
    first, decided, length = 0, 0, min(plan.leaf, left)
    while first < outputs:
        count = outputs & -LANES if plan.across and first == 0 and outputs >= LANES else outputs - first
        rows, columns = (length, count) if plan.across else (count, length)
        down, along = (plan.reduced, plan.kept) if plan.across else (plan.kept, plan.reduced)
        for operand in range(plan.operands.inputs):
            cursor, size = cursors + CURSOR_WORDS * operand, plan.operands.itemsize(operand)
            address = corner[operand] + first * plan.kept.stride(0, operand)
            tile = Tile(address, size, rows, columns, down.stride(0, operand), along.stride(0, operand))
            # A vector may run on into the next two rows, if they follow with no gap.
            runs_on = plan.across and left >= length + 2 and tile.row_stride == plan.kept.extent(0) * size
            if tile.column_stride == size and (columns >= LANES or runs_on):
                point(cursor, address, size, tile.row_stride)
            else:
                # A value that fills a row is copied only as often as one load reads it.
                lanes = plan.loops.across_lanes if plan.across else plan.loops.along_lanes
                pack_rows(cursor, tile, lanes if tile.column_stride == 0 and columns >= lanes else LANES)
        fold = plan.loops.fold_across if plan.across else plan.loops.fold_along
        position, step = corner[plan.operands.count], plan.reduced.stride(0, plan.operands.count)
        room = states + first // LANES * plan.loops.state_bytes
        decided = call_native(fold, cursors, room, rows, columns, position, step, plan.run_rows)
        first += count
    return decided != 0


@kernel
def _finish(plan: Plan, panel: Panel, states: int, status: Pointer) -> None:
    output, buffer = plan.operands.inputs, address_of(stack_array(status, _FINISHED_WORDS))
    size, stride, address = plan.operands.itemsize(output), plan.kept.stride(0, output), panel.origins[output]
    in_place = stride == size and panel.outputs % LANES == 0
    target = address if in_place else buffer
    terms = plan.reduced.size(0)
    flags = call_native(plan.loops.finish, states, target, panel.outputs, terms, plan.loops.parameters)
    if flags & CLAMPED != 0:
        exchange(status, CLAMPED)
    if flags & TOO_FEW != 0:
        exchange(status + 1, TOO_FEW)
    if not in_place:
        copy_tile(Tile(buffer, size, 1, panel.outputs, 0, size), address, 0, stride)
