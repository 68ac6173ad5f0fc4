"""The numeric factorisation: each front is assembled, made triangular, and taken apart."""

from __future__ import annotations

from numr.contract import DType, float64, int64
from numr.cpu.dense.qr.factor import Room
from numr.cpu.dense.scaling import largest_real, unit_scale
from numr.cpu.gemm.copying import FRESH_WORK
from numr.cpu.gemm.matrix import Matrix, padded_length, row_major
from numr.cpu.gemm.team import Team, open_team
from numr.cpu.jit import Entry, Pointer, Tensor, inline, kernel, record
from numr.cpu.simd import as_reals, cast, conj, holds_complex, lanes_of, splat, sqrt, squared_modulus, store
from numr.cpu.sparse.qr.fronts import factor_in_blocks, factor_lightly
from numr.cpu.sparse.qr.plan import Factors, Front, Plan, entry_with_plan
from numr.cpu.sparse.qr.rows import copy_run
from numr.cpu.sparse.qr.table import FIELDS, PASSED, TASKS, WORK
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import Slots, round_up

#: A panel is this many times narrower than its reflectors are long, within limits, so few zeros join it.
_PANELS_IN_A_REFLECTOR, _WIDEST_PANEL = 12, 4


@record
class _Job:
    plan: Plan
    factors: Factors
    #: The scaled entries of A, by fronts.
    entries: Pointer
    passed: Pointer
    #: A front goes by blocks if its mean reflector acts on more elements than this.
    light_area: int
    panel: int

    def is_light(self, front: Front) -> bool:
        return front.reflector_entries * float(front.width) <= self.light_area * front.steps

    def room(self, front: Front, memory: Pointer) -> Room:
        """Return what the blocked route works in, after the front itself."""
        length = front.reflector_entries // front.steps
        panels = min(max(length // (_PANELS_IN_A_REFLECTOR * self.panel), 1), _WIDEST_PANEL)
        start = memory + front.height * padded_length(memory, front.width)
        return Room(start, front.height, front.width, front.steps, min(panels * self.panel, front.steps))

    def memory_for(self, front: Front) -> int:
        own = front.height * padded_length(self.entries, front.width)
        return own if self.is_light(front) else own + self.room(front, self.entries).size


def factor(dtype: DType) -> Entry:
    return entry_with_plan(_factor, int64, int, int, int, int64, dtype, dtype, dtype, float64)


@kernel
def _factor(
    plan: Plan,
    scratch: Tensor,
    tuning: Tensor,
    light_area: int,
    panel: int,
    conjugated: int,
    indptr: Tensor,
    values: Tensor,
    r: Tensor,
    reflectors: Tensor,
    scales: Tensor,
) -> int:
    """Fill the factors, or return 1 + a column of R in which A is not finite."""
    totals = plan.table + FIELDS * plan.fronts
    team, space = open_team(scratch, tuning, values.data, totals[WORK])
    entries, space = space.take(values.data, values.shape[0])
    passed, space = space.take(values.data, totals[PASSED])
    job = _Job(plan, Factors(r.data, reflectors.data, scales.data), entries, passed, light_area, panel)
    in_tasks, in_all = _largest_fronts(job, totals[TASKS])
    in_tasks = round_up(in_tasks, padded_length(entries, 1))
    memory, space = space.take(values.data, max(in_tasks * min(team.threads, totals[TASKS]), in_all))
    if space.is_short:
        return space.request
    for column in range(plan.size):
        if not _take_column(job, column, indptr.data + plan.order[column], values.data, conjugated != 0):
            return 1 + column
    _run_tasks(job, totals[TASKS], Slots(memory, in_tasks), team)
    _run_upper_fronts(job, totals[TASKS], memory, team)
    return 0


@inline
def _largest_fronts(job: _Job, tasks: int) -> tuple[int, int]:
    in_tasks, in_all = 0, 0
    for task in range(tasks):
        for number in range(job.plan.tasks[2 * task], job.plan.tasks[2 * task + 1]):
            in_tasks = max(in_tasks, job.memory_for(job.plan.front(number)))
    for number in range(job.plan.fronts):
        in_all = max(in_all, job.memory_for(job.plan.front(number)))
    return in_tasks, in_all


@inline
def _take_column(job: _Job, column: int, ends: Pointer, values: Pointer, conjugated: bool) -> bool:
    """Scale a column to a norm near 1, so that nothing after can overflow. Return whether it is finite."""
    parts = as_reals(values + ends[0])
    largest = largest_real(parts, (ends[1] - ends[0]) * (2 if holds_complex(values) else 1))
    first_scale, squares = unit_scale(largest, values), 0.0
    for at in range(ends[0], ends[1]):
        squares += squared_modulus(values[at] * first_scale)
    scale = unit_scale(sqrt(squares) / first_scale, values)
    job.factors.scales[column] = scale
    for at in range(ends[0], ends[1]):
        value = values[at] * cast(scale, parts)
        job.entries[job.plan.entry_places[at]] = conj(value) if conjugated else value
    return largest == largest


@inline
def _run_tasks(job: _Job, tasks: int, memory: Slots, team: Team) -> None:
    """Go by rounds, so that Ctrl-C need not wait for them all."""
    done, work = 0, 0
    for task in range(tasks):
        for number in range(job.plan.tasks[2 * task], job.plan.tasks[2 * task + 1]):
            work += job.plan.front(number).work
        if work >= team.round_work or task + 1 == tasks:
            count = task + 1 - done
            parallel_for(count, min(count, team.threads_for(work)), _run_task, done, job, memory, team)
            if team.should_stop(work):
                return
            done, work = task + 1, 0


@kernel
def _run_task(index: int, seat: int, done: int, job: _Job, memory: Slots, team: Team) -> None:
    ends = job.plan.tasks + 2 * (done + index)
    for number in range(ends[0], ends[1]):
        _factor_front(job, number, memory[seat], team.alone(seat))


@inline
def _run_upper_fronts(job: _Job, tasks: int, memory: Pointer, team: Team) -> None:
    number, task, work = 0, 0, 0
    while number < job.plan.fronts and not team.should_stop(work):
        if task < tasks and number == job.plan.tasks[2 * task]:
            number, task, work = job.plan.tasks[2 * task + 1], task + 1, 0
        else:
            _factor_front(job, number, memory, team)
            number, work = number + 1, job.plan.front(number).work


@kernel
def _factor_front(job: _Job, number: int, memory: Pointer, team: Team) -> None:
    front = job.plan.front(number)
    a, reflectors = row_major(memory, front.height, front.width), job.factors.reflectors_of(front)
    if not _assemble(job, front, a, team):
        return
    if job.is_light(front):
        factor_lightly(a, front.stairs, reflectors)
    else:
        factor_in_blocks(a, front.stairs, reflectors, job.room(front, memory), team)
    for row in range(front.steps):
        kept = job.factors.r_row(front, row) if row < front.pivots else _passed_row(job, front, row)
        copy_run(kept, a.at(row, row), front.width - row)
        if team.should_stop(FRESH_WORK * front.width):
            return


@inline
def _passed_row(job: _Job, front: Front, row: int) -> Pointer:
    return job.passed + (front.fields[PASSED] + front.packed_before(row) - front.packed_before(front.pivots))


@inline
def _assemble(job: _Job, front: Front, a: Matrix, team: Team) -> bool:
    """Return False after Ctrl-C, since a front may be gigabytes."""
    plan = job.plan
    for row in range(a.rows):
        for at in range(0, a.row_stride, lanes_of(a.data)):
            store(a.at(row, at), splat(0, a.data))
        if team.should_stop(FRESH_WORK * a.columns):
            return False
    for at in front.entries:
        a[plan.entry_rows[at], plan.entry_columns[at]] = job.entries[at]
    number = front.first_child
    while number >= 0:
        child = plan.front(number)
        for row in range(child.pivots, child.steps):
            source, target = _passed_row(job, child, row) - row, a.at(child.parent_rows[row], 0)
            for at in range(row, child.width):
                target[child.parent_columns[at]] = source[at]
        number = child.sibling
    return True
