"""Which fronts are a thread's task, and where each keeps the rows that it passes up.

A task is a run of small subtrees. The fronts above them come afterwards, and the threads share each.
Every task has a stack of its own, as have those fronts together, so no place depends on the threads.
"""

from __future__ import annotations

from numr.cpu.jit import Pointer, inline
from numr.cpu.sparse.qr.plan import Plan
from numr.cpu.sparse.qr.table import FIELDS, PASSED, TASKS, WORK

_TASKS_IN_ALL = 16
#: Ctrl-C waits for a task.
_LARGEST_TASK = 1 << 30


@inline
def schedule(plan: Plan, least_task: int, below: Pointer) -> None:
    """Fill `tasks` with each one's first front and end, and the table's `PASSED` and totals."""
    totals = plan.table + FIELDS * plan.fronts
    for number in range(plan.fronts):
        below[number] = plan.front(number).work
        totals[WORK] += below[number]
    for number in range(plan.fronts):
        if plan.parent[number] >= 0:
            below[plan.parent[number]] += below[number]
    most = min(max(totals[WORK] // _TASKS_IN_ALL, least_task), _LARGEST_TASK)
    tasks, first, work, room = 0, 0, 0, 0
    for number in range(plan.fronts):
        parent = plan.parent[number]
        if below[number] > most:
            first = number + 1
        elif parent < 0 or below[parent] > most:
            work += below[number]
            if 2 * work > most or number + 1 == plan.fronts or below[number + 1] > most:
                plan.tasks[2 * tasks], plan.tasks[2 * tasks + 1] = first, number + 1
                room = _stack_fronts(plan, first, number + 1, room, below, most, False)
                tasks, first, work = tasks + 1, number + 1, 0
    totals[TASKS], totals[PASSED] = tasks, _stack_fronts(plan, 0, plan.fronts, room, below, most, True)


@inline
def _stack_fronts(plan: Plan, first: int, end: int, top: int, below: Pointer, most: int, upper: bool) -> int:
    """Stack the `upper` fronts of a range, or the others, from `top`, and return the highest it gets.

    A front has been assembled before it passes any row up, so those take its children's place.
    """
    highest = top
    for number in range(first, end):
        if (below[number] > most) != upper:
            continue
        front = plan.front(number)
        child = front.first_child
        while child >= 0:
            if (below[child] > most) == upper:
                top = min(top, plan.front(child).fields[PASSED])
            child = plan.front(child).sibling
        front.fields[PASSED] = top
        top += front.packed_before(front.steps) - front.packed_before(front.pivots)
        highest = max(highest, top)
    return highest
