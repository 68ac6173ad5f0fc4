"""The driver. Threads take whole subtrees, and share the rows of each block above them."""

from __future__ import annotations

from numr.contract import DType, int32, int64
from numr.cpu.gemm.sizes import SIGNAL_WORK, THREAD_WORK
from numr.cpu.gemm.team import Team, open_team
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record, shared
from numr.cpu.simd import CACHE_LINE_BYTES, cast, conj, lanes_of, select, size_of, splat, sqrt, store
from numr.cpu.sparse.cholesky.blocks import Block, Factor
from numr.cpu.sparse.cholesky.columns import (
    HIGH,
    LOW,
    PARENT_WORK,
    SCHEDULE_FIELDS,
    SOURCE,
    SUBTREE_WORK,
    UPDATE_FIELDS,
    UPDATES_END,
    WORK,
)
from numr.cpu.sparse.cholesky.panel import GROUP, factor_block
from numr.cpu.sparse.cholesky.plan import update_work
from numr.cpu.sparse.cholesky.updates import PRODUCT_STRIDE, Bench, Target, subtract_updates
from numr.cpu.sparse.symbolic.tree import OrderedGraph, ordered_graph
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import Slots

_SCHEDULE, _UPDATE = len(SCHEDULE_FIELDS), len(UPDATE_FIELDS)
_SUBTREES_FOR_A_THREAD, _SHARES_FOR_A_THREAD = 8, 2
_MOST_TASKS = 4096


@record
class _Job:
    graph: OrderedGraph
    data: Pointer
    #: Whether the graph's lists are the matrix's rows, and so the conjugates of its columns.
    by_rows: bool
    factor: Factor
    schedule: Pointer
    updates: Pointer
    widest_light: int
    #: For each seat.
    local: Slots
    places: Slots
    products: Slots

    def field(self, block: int, field: int) -> int:
        return self.schedule[block * _SCHEDULE + field]

    def bench(self, seat: int) -> Bench:
        return Bench(self.products[seat], self.places[seat])


def factor(dtype: DType) -> Entry:
    matrix, plan = (int, int64, int32, dtype), (int32, int64, int32, int64, int32)
    return Entry(_factor, Scratch, int64, int, int, int, *matrix, *plan, dtype)


@kernel
def _factor(
    scratch: Tensor,
    tuning: Tensor,
    widest: int,
    widest_light: int,
    work: int,
    by_rows: bool,
    indptr: Tensor,
    indices: Tensor,
    data: Tensor,
    order: Tensor,
    table: Tensor,
    rows: Tensor,
    schedule: Tensor,
    updates: Tensor,
    values: Tensor,
) -> int:
    """Return 0, or 1 + the first column of L whose pivot is not positive and finite."""
    size = order.shape[0]
    team, space = open_team(scratch, tuning, values.data, work // 4)
    place, space = space.take(order.data, size)
    local, space = space.take_each(order.data, size, team.threads)
    places, space = space.take_each(order.data, size, team.threads)
    products, space = space.take_each(values.data, max(widest, GROUP) * PRODUCT_STRIDE, team.threads)
    tasks, space = space.take_each(table.data, _MOST_TASKS + 1, 2)
    if space.is_short:
        return space.request
    graph = ordered_graph(indptr, indices, order, place)
    factor = Factor(table.shape[0], table.data, rows.data, values.data)
    job = _Job(
        graph, data.data, by_rows, factor, schedule.data, updates.data, widest_light, local, places, products
    )
    grain = min(work // (_SUBTREES_FOR_A_THREAD * team.threads), team.tuning[SIGNAL_WORK] // 4)
    return 1 + _factor_in_rounds(job, grain if team.threads > 1 else 0, tasks[0], tasks[1], team)


@inline
def _factor_in_rounds(job: _Job, grain: int, cuts: Pointer, failures: Pointer, team: Team) -> int:
    """Subtrees of at most `grain` work are tasks. The earliest failure counts, whichever is met first."""
    start = 0
    while start < job.factor.count:
        tasks, work = _cut_tasks(job, start, grain, team.round_work, cuts)
        parallel_for(tasks, team.threads, _factor_subtrees, job, grain, cuts, failures, team)
        for task in range(tasks):
            for index in range(cuts[task], cuts[task + 1]):
                if job.field(index, SUBTREE_WORK) > grain:
                    if 0 <= failures[task] < job.factor[index].row(job.factor[index].height - 1):
                        break
                    failed = _factor_one(job, index, 0, team)
                    if failed >= 0 or team.should_stop(job.field(index, WORK)):
                        return failed
            if failures[task] >= 0:
                return failures[task]
        if team.should_stop(work):
            break
        start = cuts[tasks]
    return -1


@inline
def _cut_tasks(job: _Job, start: int, grain: int, most_work: int, cuts: Pointer) -> tuple[int, int]:
    """Cut the next blocks into runs of whole subtrees, and return how many, and their work."""
    cuts[0], tasks, work, pending = start, 0, 0, 0
    for index in range(start, job.factor.count):
        if job.field(index, SUBTREE_WORK) <= grain < job.field(index, PARENT_WORK):
            pending += job.field(index, SUBTREE_WORK)
            if 4 * pending >= grain:
                tasks, work, pending = tasks + 1, work + pending, 0
                cuts[tasks] = index + 1
                if tasks == _MOST_TASKS or work >= most_work:
                    return tasks, work
    cuts[tasks + 1] = job.factor.count
    return tasks + 1, work + pending


@kernel
def _factor_subtrees(
    task: int, seat: int, job: _Job, grain: int, cuts: Pointer, failures: Pointer, team: Team
) -> None:
    failed = -1
    for index in range(cuts[task], cuts[task + 1]):
        if failed < 0 and job.field(index, SUBTREE_WORK) <= grain:
            failed = _factor_one(job, index, seat, team.alone(seat))
    failures[task] = failed


@shared
def _factor_one(job: _Job, index: int, seat: int, team: Team) -> int:
    block = job.factor[index]
    target = Target(block, job.local[seat], job.widest_light)
    _load_entries(job, block, target.local)
    first = job.field(index - 1, UPDATES_END) if index > 0 else 0
    updates, count = job.updates + first * _UPDATE, job.field(index, UPDATES_END) - first
    if team.is_caller and job.field(index, WORK) >= 2 * team.tuning[THREAD_WORK]:
        _share_updates(job, updates, count, target, team)
    else:
        subtract_updates(job.factor, updates, count, target, 0, block.height, job.bench(seat), team)
    return -1 if team.should_stop(0) else factor_block(block, job.widest_light, team)


@inline
def _load_entries(job: _Job, block: Block, local: Pointer) -> None:
    """Fill `local`, and the block with the matrix's own entries."""
    for row in range(block.height):
        local[block.row(row)] = row
    values = block.column(block.below)
    for at in range(0, block.width * block.stride, lanes_of(values)):
        store(values + at, splat(0, values))
    for own in range(block.below, block.height):
        node, column, diagonal = block.row(own), block.column(own), cast(0, values)
        # Rather than branch on the triangle, the other one's entries are sent to the diagonal.
        for at in range(job.graph.start(node), job.graph.stop(node)):
            row, value = job.graph.neighbour(at), job.data[at]
            column[local[max(row, node)]] = select(job.by_rows, conj(value), value)
            diagonal = select(row == node, value, diagonal)
        column[own] = diagonal


@kernel
def _share_updates(job: _Job, updates: Pointer, count: int, target: Target, team: Team) -> None:
    while count > 0:
        taken, work = 0, 0
        while taken < count and work < team.round_work:
            update = updates + taken * _UPDATE
            taken, work = (
                taken + 1,
                work + update_work(job.factor[update[SOURCE]].width, update[LOW], update[HIGH]),
            )
        threads = team.threads_for(work)
        shares = (
            1
            if threads == 1
            else max(threads, min(_SHARES_FOR_A_THREAD * threads, target.block.height // 256))
        )
        parallel_for(shares, threads, _update_share, job, updates, taken, target, shares, team)
        updates, count = updates + taken * _UPDATE, 0 if team.should_stop(work) else count - taken


@kernel
def _update_share(
    share: int, seat: int, job: _Job, updates: Pointer, count: int, target: Target, shares: int, team: Team
) -> None:
    start, stop = _boundary(target.block, share, shares), _boundary(target.block, share + 1, shares)
    subtract_updates(job.factor, updates, count, target, start, stop, job.bench(seat), team.alone(seat))


@kernel
def _boundary(block: Block, share: int, shares: int) -> int:
    """Return the first row of a share, on a cache line. The rows of the triangle are half full on average."""
    if share == shares:
        return block.height
    area = (block.below + block.width / 2) * share / shares
    if area > block.below:
        area = block.height - sqrt(block.width * (block.width - 2 * (area - block.below)))
    return int(area) & -(CACHE_LINE_BYTES // size_of(block.origin))
