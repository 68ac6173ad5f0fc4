"""Making the plan: which rows each front has, in what order, and where every number goes."""

from __future__ import annotations

from numr.contract import int32, int64
from numr.cpu.jit import Entry, Pointer, Tensor, inline, kernel, record
from numr.cpu.sparse.qr.plan import Front, Plan, entry_with_plan
from numr.cpu.sparse.qr.schedule import schedule
from numr.cpu.sparse.qr.table import ENTRIES, FIELDS, FIRST_CHILD, R_ENTRIES, REFLECTORS, ROWS, SIBLING, WORK
from numr.cpu.threads.workspace import open_workspace

#: What each element of a front, and each reflector, costs beside the arithmetic, in multiply-adds.
_ELEMENT_WORK, _STEP_WORK = 8, 1000
_MOST_WORK = 1e17


def measure() -> Entry:
    return entry_with_plan(_measure, int64, int32)


def arrange() -> Entry:
    return entry_with_plan(_arrange, int64, int32, int)


@kernel
def _measure(plan: Plan, scratch: Tensor, indptr: Tensor, indices: Tensor) -> int:
    """Link the fronts and find their heights. `row_places` is left with each row's first column."""
    leads, table = plan.row_places, plan.table
    for row in range(plan.rows):
        leads[row] = plan.size
    for at in range(FIELDS * (plan.fronts + 1)):
        table[at] = -1 if at % FIELDS == FIRST_CHILD else 0
    for number in range(plan.fronts):
        own, after = table + FIELDS * number, table + FIELDS * (number + 1)
        # Until now this counted the rows that the children pass up.
        height = after[ROWS]
        for column in range(plan.first[number], plan.first[number + 1]):
            for at in range(indptr.data[plan.order[column]], indptr.data[plan.order[column] + 1]):
                row = indices.data[at]
                height += leads[row] == plan.size
                leads[row] = min(leads[row], column)
        after[ROWS] = own[ROWS] + height
        front = plan.front(number)
        if plan.parent[number] >= 0:
            table[FIELDS * (plan.parent[number] + 1) + ROWS] += max(front.steps - front.pivots, 0)
    for number in range(plan.fronts - 1, -1, -1):
        if plan.parent[number] >= 0:
            above = table + FIELDS * plan.parent[number]
            table[FIELDS * number + SIBLING], above[FIRST_CHILD] = above[FIRST_CHILD], number
    return 0


@record
class _Notes:
    #: The rows that begin in column `j` are `sorted_rows[lead_starts[j]:lead_starts[j + 1]]`.
    sorted_rows: Pointer
    lead_starts: Pointer
    #: The front of each row of A, and later its row in that front.
    homes: Pointer
    #: Where the columns of the present front are in it.
    local: Pointer


@kernel
def _arrange(plan: Plan, scratch: Tensor, indptr: Tensor, indices: Tensor, least_task: int) -> int:
    """Finish the plan, or return 1 + a column of R for which no row is left."""
    by_row, space = open_workspace(scratch).take_each(plan.order, plan.rows, 2)
    by_column, space = space.take_each(plan.order, plan.size + 3, 2)
    totals, space = space.take(plan.table, plan.fronts)
    if space.is_short:
        return space.request
    notes = _Notes(by_row[0], by_column[0], by_row[1], by_column[1])
    _sort_rows(plan, notes)
    _sort_entries(plan, notes.homes, indptr.data, indices.data, totals)
    spare = plan.size
    for number in range(plan.fronts):
        front = plan.front(number)
        _count_stairs(front, notes)
        _place_rows(front, notes)
        missing = _finish_stairs(front)
        if missing > 0:
            return missing
        for at in front.entries:
            plan.entry_rows[at] = notes.homes[plan.entry_rows[at]]
            plan.entry_columns[at] = notes.local[plan.entry_columns[at]]
        spare = _retire_rows(front, spare)
    for at in range(notes.lead_starts[plan.size], plan.rows):
        plan.row_places[notes.sorted_rows[at]] = spare
        spare += 1
    for at in range(plan.table[FIELDS * plan.fronts + ROWS]):
        plan.slots[at] = plan.row_places[plan.slots[at]]
    schedule(plan, least_task, totals)
    return 0


@inline
def _sort_rows(plan: Plan, notes: _Notes) -> None:
    """Sort the rows of A by their first columns, with the empty ones last, and find their fronts."""
    leads, starts = plan.row_places, notes.lead_starts
    for column in range(plan.size + 3):
        starts[column] = 0
    for row in range(plan.rows):
        starts[leads[row] + 2] += 1
    for column in range(plan.size):
        starts[column + 2] += starts[column + 1]
    for row in range(plan.rows):
        notes.sorted_rows[starts[leads[row] + 1]] = row
        starts[leads[row] + 1] += 1
    for number in range(plan.fronts):
        for at in range(starts[plan.first[number]], starts[plan.first[number + 1]]):
            notes.homes[notes.sorted_rows[at]] = number


@inline
def _sort_entries(plan: Plan, homes: Pointer, indptr: Pointer, indices: Pointer, ends: Pointer) -> None:
    """List the entries of A by their fronts."""
    for number in range(plan.fronts):
        ends[number] = 0
    for at in range(indptr[plan.size]):
        ends[homes[indices[at]]] += 1
    total = 0
    for number in range(plan.fronts):
        ends[number], total = total, total + ends[number]
        plan.table[FIELDS * (number + 1) + ENTRIES] = total
    for column in range(plan.size):
        for at in range(indptr[plan.order[column]], indptr[plan.order[column] + 1]):
            row = indices[at]
            place = ends[homes[row]]
            plan.entry_places[at], plan.entry_rows[place], plan.entry_columns[place] = place, row, column
            ends[homes[row]] = place + 1


@inline
def _count_stairs(front: Front, notes: _Notes) -> None:
    """Set each stair to the number of rows that begin to the left of its column."""
    stairs, starts = front.stairs, notes.lead_starts + front.first
    for at in range(front.width):
        notes.local[front.columns[at]] = at
        stairs[at] = starts[at + 1] - starts[at] if at < front.pivots else 0
    number = front.first_child
    while number >= 0:
        child = front.plan.front(number)
        for at in range(child.pivots, child.width):
            child.parent_columns[at] = notes.local[child.columns[at]]
        for row in range(child.pivots, child.steps):
            stairs[child.parent_columns[row]] += 1
        number = child.sibling
    total = 0
    for at in range(front.width):
        stairs[at], total = total, total + stairs[at]


@inline
def _place_rows(front: Front, notes: _Notes) -> None:
    """Give the rows their places, which moves each stair past the rows that begin in its column."""
    stairs, starts = front.stairs, notes.lead_starts + front.first
    for pivot in range(front.pivots):
        for at in range(starts[pivot], starts[pivot + 1]):
            row = notes.sorted_rows[at]
            notes.homes[row], front.slots[stairs[pivot]] = stairs[pivot], row
            stairs[pivot] += 1
    number = front.first_child
    while number >= 0:
        child = front.plan.front(number)
        for row in range(child.pivots, child.steps):
            stair = stairs + child.parent_columns[row]
            child.parent_rows[row], front.slots[stair[0]] = stair[0], child.slots[row]
            stair[0] += 1
        number = child.sibling


@inline
def _finish_stairs(front: Front) -> int:
    """Measure the front's factors and work, or return 1 + a pivot column for which no row is left."""
    stairs, fields, entries = front.stairs, front.fields, 0
    for pivot in range(front.pivots):
        if stairs[pivot] <= pivot:
            return 1 + front.first + pivot
    work = float(_ELEMENT_WORK) * front.height * front.width
    for step in range(front.steps):
        stairs[step] = max(stairs[step], step + 1)
        entries += stairs[step] - step
        work += 2.0 * (stairs[step] - step) * (front.width - step) + _STEP_WORK
    fields[FIELDS + REFLECTORS] = fields[REFLECTORS] + entries
    fields[FIELDS + R_ENTRIES] = fields[R_ENTRIES] + front.packed_before(front.pivots)
    fields[WORK] = int(min(work, _MOST_WORK / front.plan.fronts))
    return 0


@inline
def _retire_rows(front: Front, spare: int) -> int:
    """Number the rows that go no further: those of R by their pivots, and the zero ones from `spare`."""
    for row in range(front.pivots):
        front.plan.row_places[front.slots[row]] = front.first + row
    for row in range(front.steps, front.height):
        front.plan.row_places[front.slots[row]] = spare + row - front.steps
    return spare + front.height - front.steps
