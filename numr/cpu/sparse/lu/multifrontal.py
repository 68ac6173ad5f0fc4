"""Multifrontal LU on the pattern of A + Aᵀ, with threshold pivoting and delayed pivots.

A front's rows are its own, then those that its children could not eliminate, then its border; and so
are its columns. Delays make fronts larger than planned, so all room has a margin. Whether that suffices
depends on the matrix alone, never on the threads.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, float64, int32, int64
from numr.cpu.gemm.team import Team, open_team
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record
from numr.cpu.simd import CACHE_LINE_BYTES
from numr.cpu.sparse.lu.assembly import clear_front, empty_front, extend_add
from numr.cpu.sparse.lu.blocks import Blocks
from numr.cpu.sparse.lu.front import Front, Pivoting, eliminate_front, front_stride
from numr.cpu.sparse.lu.layout import (
    ALL_WORK,
    FINISHED,
    FIRST_FRONT,
    FRONTS_END,
    GROWTH,
    HANDED_OVER,
    INDICES_USED,
    LEAST,
    MARGIN,
    OUT_OF_ROOM,
    PREFERRED,
    TASK_COLUMNS,
    TASK_FRONT,
    TASK_INDICES,
    TASK_STACK,
    TASK_VALUES,
    TASK_WORK,
    TASKS,
    TOP_FRONT,
    TOP_STACK,
    VALUES_USED,
)
from numr.cpu.sparse.lu.plan import FrontTree
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.primitives import exchange, fetch_add, read
from numr.cpu.threads.workspace import Slots, round_up

#: Every piece of working memory has this much to spare, since a few delays can double a small front.
_SPARE = 4096
#: A small problem is not worth waking a thread for.
_WORK_FOR_THREADS = 16
# The words that all threads share, and those of one run of fronts.
_HANDED_OVER, _FAILED = range(2)
_NEXT_VALUE, _VALUES_END, _NEXT_INDEX, _INDICES_END, _STACK_TOP, _RUN_WORDS = range(6)


@record
class _Problem:
    tree: FrontTree
    rows: Pointer
    last_child: Pointer
    elder_sibling: Pointer
    entry_starts: Pointer
    sources: Pointer
    places: Pointer
    a: Pointer


@record
class _Store:
    """Where the fronts leave their results. Schur complements are at `left_at` in `memory`."""

    blocks: Blocks
    value_room: int
    index_room: int
    progress: Pointer
    memory: Pointer
    left_at: Pointer
    handover_room: int
    common: Pointer


@record
class _Run:
    """One thread's memory for a range of fronts. The stack runs from `stack` to `stack_end` in `memory`."""

    front: Pointer
    front_room: int
    stack: int
    stack_end: int
    #: Each row's place in the current front, and two lists as long as a front's side.
    place: Pointer
    targets: Pointer
    pieces: Pointer
    words: Pointer
    rule: Pivoting


@record
class _Seats:
    memory: Pointer
    start: int
    numbers: Slots
    words: Slots
    growths: Slots
    size: int
    preferred: float
    least: float

    def run(self, seat: int, front_room: int, stack_room: int) -> _Run:
        start, numbers = self.start + seat * (front_room + stack_room), self.numbers[seat]
        stack, words = start + front_room, self.words[seat]
        for word in range(_RUN_WORDS):
            words[word] = 0
        words[_STACK_TOP] = stack
        rule = Pivoting(self.preferred, self.least, self.growths[seat])
        lists = numbers + self.size, numbers + 2 * self.size
        return _Run(
            self.memory + start,
            front_room,
            stack,
            stack + stack_room,
            numbers,
            lists[0],
            lists[1],
            words,
            rule,
        )


def factor(dtype: DType) -> Entry:
    plan = int32, int32, int64, int32, int32, int64, int64, int32, int64, int64
    return Entry(_factor, Scratch, int64, float64, *plan, dtype, int64, int32, dtype, int64)


@kernel
def _factor(
    scratch: Tensor,
    tuning: Tensor,
    settings: Tensor,
    first: Tensor,
    parent: Tensor,
    row_starts: Tensor,
    rows: Tensor,
    family: Tensor,
    entry_starts: Tensor,
    sources: Tensor,
    places: Tensor,
    tasks: Tensor,
    needs: Tensor,
    a: Tensor,
    table: Tensor,
    indices: Tensor,
    values: Tensor,
    progress: Tensor,
) -> int:
    count, need, margin = parent.shape[0], needs.data, settings.data[MARGIN]
    size, handover = int(first.data[count]), _with_margin(need[HANDED_OVER], margin)
    task_room = _with_margin(need[TASK_FRONT], margin), _with_margin(need[TASK_STACK], margin)
    top_room = _with_margin(need[TOP_FRONT], margin), _with_margin(need[TOP_STACK], margin)
    team, space = open_team(scratch, tuning, a.data, need[ALL_WORK] // _WORK_FOR_THREADS)
    left_at, space = space.take(need, count)
    common, space = space.take(need, 2)
    numbers, space = space.take_each(rows.data, 3 * size, team.threads)
    words, space = space.take_each(need, _RUN_WORDS, team.threads)
    growths, space = space.take_each(settings.data, 1, team.threads)
    stacks = max(team.threads * (task_room[0] + task_room[1]), top_room[0] + top_room[1])
    memory, space = space.take(a.data, handover + stacks)
    if space.is_short:
        return space.request
    common[_HANDED_OVER], common[_FAILED] = 0, 0
    for seat in range(team.threads):
        growths[seat][0] = 1.0
    tree = FrontTree(count, first.data, parent.data, row_starts.data)
    problem = _Problem(
        tree,
        rows.data,
        family.data,
        family.data + count,
        entry_starts.data,
        sources.data,
        places.data,
        a.data,
    )
    blocks = Blocks(table.data, indices.data, values.data)
    store = _Store(
        blocks, values.shape[0], indices.shape[0], progress.data, memory, left_at, handover, common
    )
    seats = _Seats(
        memory, handover, numbers, words, growths, size, settings.data[PREFERRED], settings.data[LEAST]
    )
    _run_tasks(problem, store, seats, tasks.data, need[TASKS], task_room, team)
    _run_top(problem, store, seats.run(0, top_room[0], top_room[1]), tasks.data, need[TASKS], team)
    for seat in range(team.threads):
        settings.data[GROWTH] = max(settings.data[GROWTH], growths[seat][0])
    return OUT_OF_ROOM if common[_FAILED] else FINISHED


@inline
def _with_margin(planned: int, margin: float) -> int:
    return round_up(int(min(planned * margin, 1e17)) + _SPARE, CACHE_LINE_BYTES)


@inline
def _run_tasks(
    problem: _Problem, store: _Store, seats: _Seats, tasks: Pointer, count: int, room: Any, team: Team
) -> None:
    done, work = 0, 0
    for task in range(count):
        work += tasks[task * TASK_COLUMNS + TASK_WORK]
        if task == count - 1 or (work >= 2 * team.round_work and task + 1 - done >= 2 * team.threads):
            batch = tasks + done * TASK_COLUMNS
            parallel_for(task + 1 - done, team.threads, _run_task, problem, store, seats, batch, room, team)
            if team.should_stop(work):
                return
            done, work = task + 1, 0


@kernel
def _run_task(
    index: int,
    seat: int,
    problem: _Problem,
    store: _Store,
    seats: _Seats,
    tasks: Pointer,
    room: Any,
    team: Team,
) -> None:
    """Claim the planned room at once, so that the blocks lie together and threads seldom meet."""
    task, run = tasks + index * TASK_COLUMNS, seats.run(seat, room[0], room[1])
    words = run.words
    words[_NEXT_VALUE] = fetch_add(store.progress + VALUES_USED, task[TASK_VALUES])
    words[_NEXT_INDEX] = fetch_add(store.progress + INDICES_USED, task[TASK_INDICES])
    words[_VALUES_END] = words[_NEXT_VALUE] + task[TASK_VALUES]
    words[_INDICES_END] = words[_NEXT_INDEX] + task[TASK_INDICES]
    if words[_VALUES_END] > store.value_room or words[_INDICES_END] > store.index_room:
        exchange(store.common + _FAILED, 1)
    for node in range(task[FIRST_FRONT], task[FRONTS_END]):
        is_last = problem.tree.parent[node] >= task[FRONTS_END]
        if read(store.common + _FAILED) or not _run_front(
            problem, store, run, node, is_last, team.alone(seat)
        ):
            exchange(store.common + _FAILED, 1)
            return
    # What delays left unused would otherwise carry old memory into a pickle.
    for at in range(words[_NEXT_VALUE], words[_VALUES_END]):
        store.blocks.values[at] = 0
    for at in range(words[_NEXT_INDEX], words[_INDICES_END]):
        store.blocks.indices[at] = 0


@inline
def _run_top(problem: _Problem, store: _Store, run: _Run, tasks: Pointer, count: int, team: Team) -> None:
    for task in range(count + 1):
        start = tasks[(task - 1) * TASK_COLUMNS + FRONTS_END] if task > 0 else 0
        stop = tasks[task * TASK_COLUMNS + FIRST_FRONT] if task < count else problem.tree.count
        for node in range(start, stop):
            if store.common[_FAILED] or team.should_stop(int(min(problem.tree.work(node), 1e12))):
                return
            if not _run_front(problem, store, run, node, False, team):
                store.common[_FAILED] = 1


@inline
def _claim(own: Pointer, used: Pointer, room: int, count: int) -> int:
    """Return the offset of `count` elements, from the run's own range if they fit there, or else -1."""
    if own[0] + count <= own[1]:
        own[0] += count
        return own[0] - count
    start = fetch_add(used, count)
    return start if start + count <= room else -1


@kernel
def _run_front(problem: _Problem, store: _Store, run: _Run, node: int, hands_over: bool, team: Team) -> bool:
    """Return whether it was finished. A front that `hands_over` has its parent in another run."""
    tree, delayed, child = problem.tree, 0, int(problem.last_child[node])
    while child >= 0:
        delayed += store.blocks[child].lower.length - tree.border(child)
        if run.stack <= store.left_at[child] < run.words[_STACK_TOP]:
            run.words[_STACK_TOP] = store.left_at[child]
        child = int(problem.elder_sibling[child])
    side = tree.side(node) + delayed
    stride = front_stride(run.front, side)
    labels_at = _claim(run.words + _NEXT_INDEX, store.progress + INDICES_USED, store.index_room, 2 * side)
    if labels_at < 0 or side * stride > run.front_room:
        return False
    front = Front(
        run.front, side, stride, tree.own(node) + delayed, store.blocks.indices + labels_at, run.pieces
    )
    _assemble(problem, store, run, node, front, team)
    pivots = eliminate_front(front, run.rule, team)
    if team.should_stop(0):
        return False
    rest = side - pivots
    values_at = _claim(
        run.words + _NEXT_VALUE, store.progress + VALUES_USED, store.value_room, pivots * (side + rest)
    )
    if hands_over:
        left_at, end = fetch_add(store.common + _HANDED_OVER, rest * rest), store.handover_room
    else:
        left_at, end = run.words[_STACK_TOP], run.stack_end
        run.words[_STACK_TOP] += rest * rest
    if values_at < 0 or left_at + rest * rest > end:
        return False
    store.left_at[node] = left_at
    store.blocks.describe(node, 0, pivots, (rest, rest), (values_at, labels_at + pivots))
    block = store.blocks[node]
    # The labels become: the pivots' rows, L's places, U's places, the pivots' columns.
    for at in range(side):
        block.upper.places[at - pivots if at >= pivots else rest + at] = front.column_labels[at]
    empty_front(front, block, store.memory + left_at, team)
    return True


@inline
def _assemble(problem: _Problem, store: _Store, run: _Run, node: int, front: Front, team: Team) -> None:
    tree, place = problem.tree, run.place
    own, rows = tree.own(node), problem.rows + tree.row_starts[node]
    for at in range(tree.side(node)):
        spot = at if at < own else at + front.candidates - own
        place[rows[at]], front.row_labels[spot] = spot, rows[at]
    clear_front(front, team)
    for entry in range(problem.entry_starts[node], problem.entry_starts[node + 1]):
        row, column = problem.places[2 * entry], problem.places[2 * entry + 1]
        front.column(place[column])[place[row]] = problem.a[problem.sources[entry]]
    spot, child = own, int(problem.last_child[node])
    while child >= 0:
        below = store.blocks[child].lower
        delayed = below.length - tree.border(child)
        for at in range(delayed):
            run.targets[at], front.row_labels[spot + at] = spot + at, below.places[at]
        for at in range(delayed, below.length):
            run.targets[at] = place[below.places[at]]
        extend_add(front, store.memory + store.left_at[child], below.length, run.targets, run.pieces, team)
        spot, child = spot + delayed, int(problem.elder_sibling[child])
    _label_columns(problem, store, node, front)


@inline
def _label_columns(problem: _Problem, store: _Store, node: int, front: Front) -> None:
    for at in range(front.side):
        front.column_labels[at] = front.row_labels[at]
    spot, child = problem.tree.own(node), int(problem.last_child[node])
    while spot < front.candidates:
        right = store.blocks[child].upper
        for at in range(right.length - problem.tree.border(child)):
            front.column_labels[spot] = right.places[at]
            spot += 1
        child = int(problem.elder_sibling[child])
