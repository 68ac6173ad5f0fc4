"""What the multifrontal elimination can settle from the pattern: each front's entries, tasks and room."""

from __future__ import annotations

from numr.contract import int32, int64
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record
from numr.cpu.sparse.lu.layout import (
    ALL_INDICES,
    ALL_VALUES,
    ALL_WORK,
    FIRST_FRONT,
    FRONTS_END,
    HANDED_OVER,
    NEEDS_WORDS,
    TASK_COLUMNS,
    TASK_FRONT,
    TASK_INDICES,
    TASK_STACK,
    TASK_VALUES,
    TASK_WORK,
    TASKS,
    TOP_FRONT,
    TOP_STACK,
)
from numr.cpu.threads.workspace import open_workspace

#: What it costs to move an element of a front, and to have a front at all, in multiply-adds.
_ELEMENT_WORK, _FRONT_WORK = 40, 8000
#: A task is about this share of the whole, but is short enough for Ctrl-C.
_SHARES, _MOST_TASK_WORK = 24, 2e9
#: A column of a front is padded by less than this.
_PADDING = 32


@record
class FrontTree:
    """The supernodes, in postorder. Each is one front."""

    count: int
    first: Pointer
    parent: Pointer
    row_starts: Pointer

    def own(self, node: int) -> int:
        return self.first[node + 1] - self.first[node]

    def side(self, node: int) -> int:
        return self.row_starts[node + 1] - self.row_starts[node]

    def border(self, node: int) -> int:
        return self.side(node) - self.own(node)

    def work(self, node: int) -> float:
        return float(self.side(node)) * self.side(node) * (self.own(node) + _ELEMENT_WORK) + _FRONT_WORK


def sort_entries() -> Entry:
    return Entry(_sort_entries, Scratch, int64, int32, int32, int32, int64, int64, int32)


def schedule() -> Entry:
    return Entry(_schedule, Scratch, int, int32, int32, int64, int32, int64, int64)


@kernel
def _sort_entries(
    scratch: Tensor,
    indptr: Tensor,
    indices: Tensor,
    order: Tensor,
    first: Tensor,
    starts: Tensor,
    sources: Tensor,
    places: Tensor,
) -> int:
    """List each entry, with its row and column in the new order, under the first front that has both."""
    size, fronts, cursors = order.shape[0], first.shape[0] - 1, starts.data + 1
    numbers, space = open_workspace(scratch).take_each(order.data, size, 2)
    if space.is_short:
        return space.request
    place, owner = numbers[0], numbers[1]
    for node in range(fronts):
        cursors[node] = 0
        for pivot in range(first.data[node], first.data[node + 1]):
            place[order.data[pivot]], owner[order.data[pivot]] = pivot, node
    for column in range(size):
        for at in range(indptr.data[column], indptr.data[column + 1]):
            cursors[min(owner[column], owner[indices.data[at]])] += 1
    starts.data[0], total = 0, 0
    for node in range(fronts):
        cursors[node], total = total, total + cursors[node]
    for column in range(size):
        for at in range(indptr.data[column], indptr.data[column + 1]):
            row = indices.data[at]
            node = min(owner[column], owner[row])
            slot = cursors[node]
            cursors[node] = slot + 1
            sources.data[slot] = at
            places.data[2 * slot], places.data[2 * slot + 1] = place[row], place[column]
    return 0


@kernel
def _schedule(
    scratch: Tensor,
    least_task_work: int,
    first: Tensor,
    parent: Tensor,
    row_starts: Tensor,
    family: Tensor,
    tasks: Tensor,
    needs: Tensor,
) -> int:
    """Write each front's last child and then its elder sibling, the tasks, and the room that all need.

    The tasks hold the small subtrees. The fronts that are in no task are the top of the tree.
    """
    tree = FrontTree(parent.shape[0], first.data, parent.data, row_starts.data)
    below, space = open_workspace(scratch).take(0.0, tree.count)
    waiting, space = space.take(needs.data, tree.count)
    if space.is_short:
        return space.request
    total = _link_and_weigh(tree, family.data, below)
    for word in range(NEEDS_WORDS):
        needs.data[word] = 0
    needs.data[ALL_WORK] = _bounded(total)
    limit = max(min(total / _SHARES, _MOST_TASK_WORK), float(least_task_work))
    needs.data[TASKS] = _cut_tasks(tree, below, limit, tasks.data)
    _measure(tree, below, limit, waiting, needs.data)
    return 0


@inline
def _bounded(amount: float) -> int:
    return int(min(amount, 1e18))


@kernel
def _link_and_weigh(tree: FrontTree, family: Pointer, below: Pointer) -> float:
    total = 0.0
    for node in range(tree.count):
        family[node], family[tree.count + node], below[node] = -1, -1, tree.work(node)
        total += below[node]
    for node in range(tree.count):
        above = tree.parent[node]
        if above >= 0:
            family[tree.count + node], family[above] = family[above], node
            below[above] += below[node]
    return total


@inline
def _ends_subtree(tree: FrontTree, node: int, below: Pointer, limit: float) -> bool:
    return tree.parent[node] < 0 or below[tree.parent[node]] > limit


@kernel
def _cut_tasks(tree: FrontTree, below: Pointer, limit: float, tasks: Pointer) -> int:
    count, is_open = 0, False
    for node in range(tree.count):
        if below[node] > limit:
            is_open = False
            continue
        if not is_open:
            task = tasks + count * TASK_COLUMNS
            task[FIRST_FRONT], task[TASK_WORK], task[TASK_VALUES], task[TASK_INDICES] = node, 0, 0, 0
            count += 1
        task = tasks + (count - 1) * TASK_COLUMNS
        task[FRONTS_END] = node + 1
        task[TASK_WORK] += int(tree.work(node))
        task[TASK_VALUES] += tree.own(node) * (tree.side(node) + tree.border(node))
        task[TASK_INDICES] += 2 * tree.side(node)
        is_open = 2 * task[TASK_WORK] < limit or not _ends_subtree(tree, node, below, limit)
    return count


@kernel
def _measure(tree: FrontTree, below: Pointer, limit: float, waiting: Pointer, needs: Pointer) -> None:
    """Follow the stacks. `waiting` is what a front's children have left on its own."""
    in_task, on_top, handed_over = 0.0, 0.0, 0.0
    for node in range(tree.count):
        waiting[node] = 0
    for node in range(tree.count):
        side, border, is_top = tree.side(node), tree.border(node), below[node] > limit
        needs[ALL_VALUES] += tree.own(node) * (side + border)
        needs[ALL_INDICES] += 2 * side
        front = TOP_FRONT if is_top else TASK_FRONT
        needs[front] = max(needs[front], side * (side + _PADDING))
        left = border * border
        if not is_top and _ends_subtree(tree, node, below, limit):
            handed_over, left = handed_over + left, 0
        if left > 0:
            waiting[tree.parent[node]] += left
        if is_top:
            on_top += left - waiting[node]
            needs[TOP_STACK] = max(needs[TOP_STACK], _bounded(on_top))
        else:
            in_task += left - waiting[node]
            needs[TASK_STACK] = max(needs[TASK_STACK], int(in_task))
    needs[HANDED_OVER] = _bounded(handed_over)
