"""The driver of the solves and of the products with Q. Threads share the right-hand sides."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, float64, int64
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import team_with_buffers, work_of
from numr.cpu.jit import Entry, Pointer, Tensor, inline, kernel, record, staged
from numr.cpu.simd import cast, load_first, store_first
from numr.cpu.sparse.qr.plan import Factors, Plan, entry_with_plan
from numr.cpu.sparse.qr.rows import read_row, row_width, write_row, zero_row
from numr.cpu.sparse.qr.sweeps import Sweep, divide_by_r, divide_by_r_adjoint, multiply_by_q, nearby_rows
from numr.cpu.sparse.qr.table import (
    ADJOINT,
    FIELDS,
    LEAST_NORM,
    LEAST_SQUARES,
    R_ENTRIES,
    REFLECTORS,
)
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import Slots, ceil_div

#: What a sweep costs for each entry of the factors, in GEMM's multiply-adds.
_ENTRY_WORK = 32


@record
class _Job:
    plan: Plan
    factors: Factors
    action: int
    b: Matrix
    x: Matrix
    memory: Slots


def solve(dtype: DType, registers: int) -> Entry:
    """The right-hand sides go in bands of so many registers, or for none one at a time."""

    @kernel
    def _run_band(index: int, seat: int, done: int, job: _Job) -> None:
        _solve_band(job, done + index, seat, zero_row(job.b.data, registers))

    @staged
    def begin(plan: Plan, scratch: Tensor, tuning: Tensor, action: int, *arrays: Tensor) -> Any:
        r, reflectors, scales, b, x = arrays
        width = row_width(zero_row(r.data, registers))
        factors = Factors(r.data, reflectors.data, scales.data)
        return _solve(plan, factors, scratch, tuning, action, b, x, width, _run_band)

    return entry_with_plan(begin, int64, int, dtype, dtype, float64, dtype, dtype)


@kernel
def _solve(
    plan: Plan,
    factors: Factors,
    scratch: Tensor,
    tuning: Tensor,
    action: int,
    b: Tensor,
    x: Tensor,
    width: int,
    run_band: Any,
) -> int:
    totals, count = plan.table + FIELDS * plan.fronts, b.shape[1]
    bands, work = ceil_div(count, width), _ENTRY_WORK * (totals[R_ENTRIES] + totals[REFLECTORS] + plan.rows)
    team, space = team_with_buffers(scratch, tuning.data, b.data, work_of(work, bands, 1), 0, 0)
    threads = min(team.threads, bands)
    memory, space = space.take_each(b.data, width * (plan.rows + nearby_rows(plan)), threads)
    if space.is_short:
        return space.request
    given, found = Matrix(b.data, b.shape[0], count, count, 1), Matrix(x.data, x.shape[0], count, count, 1)
    job, at_once = _Job(plan, factors, action, given, found, memory), max(threads, team.round_work // work)
    for done in range(0, bands, at_once):
        now = min(at_once, bands - done)
        parallel_for(now, min(threads, now), run_band, done, job)
        if team.should_stop(now * work):
            break
    return 0


@kernel
def _solve_band(job: _Job, band: int, seat: int, zero: Any) -> None:
    width, action = row_width(zero), job.action
    sweep = Sweep(job.plan, job.factors, job.memory[seat], job.memory[seat] + width * job.plan.rows, zero)
    first, last = band * width, min((band + 1) * width, job.b.columns)
    _take_band(sweep, job.b.column_range(first, last), action)
    if action == LEAST_NORM:
        divide_by_r_adjoint(sweep)
    multiply_by_q(sweep, (action & ADJOINT) != 0)
    if action == LEAST_SQUARES:
        divide_by_r(sweep)
    _give_band(sweep, job.x.column_range(first, last), action)


@inline
def _take_band(sweep: Sweep, b: Matrix, action: int) -> None:
    plan, is_by_rows = sweep.plan, (action & ADJOINT) != 0
    for row in range(b.rows):
        value = _read_some(b.at(plan.order[row] if action == LEAST_NORM else row, 0), b.columns, sweep.zero)
        if action == LEAST_NORM:
            value = _scaled(value, sweep.factors.scales[row])
        write_row(sweep.row(plan.row_places[row] if is_by_rows else row), value)
    for row in range(b.rows, plan.rows):
        write_row(sweep.row(row), sweep.zero)


@inline
def _give_band(sweep: Sweep, x: Matrix, action: int) -> None:
    plan, is_by_rows = sweep.plan, (action & ADJOINT) == 0
    for row in range(x.rows):
        value = read_row(sweep.row(plan.row_places[row] if is_by_rows else row), sweep.zero)
        if action == LEAST_SQUARES:
            value = _scaled(value, sweep.factors.scales[row])
        _write_some(x.at(plan.order[row] if action == LEAST_SQUARES else row, 0), x.columns, value)


@staged
def _scaled(row: Any, scale: Any) -> Any:
    return row * cast(scale, row.real)


@staged
def _read_some(data: Pointer, count: int, like: Any) -> Any:
    return load_first(data, count, row_width(like)) if row_width(like) > 1 else data[0]


@staged
def _write_some(data: Pointer, count: int, row: Any) -> None:
    if row_width(row) > 1:
        store_first(data, row, count)
    else:
        data[0] = row
