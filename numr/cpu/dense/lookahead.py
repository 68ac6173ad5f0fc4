"""The schedule that blocked LU and QR share.

A panel is factored by one thread, so the others would wait for it. Instead, the first task of each
step updates only the next panel's columns and then factors it, while the others update the rest.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.gemm.team import Team, work_of
from numr.cpu.gemm.tile import tile_columns
from numr.cpu.jit import kernel
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div, round_up

#: Enough tasks to even out the panel's, and no narrower than repays reading the panel.
_TASKS_FOR_A_THREAD = 6
_FEWEST_TILES = 4


@kernel
def factor_by_panels(job: Any, pivots: int, team: Team) -> None:
    """Factor the first `pivots` columns of `job.a`, `job.width` at a time, and update all the others.

    `job.factor(start, stop, team)` factors a panel, and `job.update(start, stop, first, last, team)`
    applies it to the columns from `first` to `last`, to the same bits however those are cut.
    """
    a = job.a
    job.factor(0, min(job.width, pivots), team.alone(0))
    for start in range(0, pivots, job.width):
        stop = min(start + job.width, pivots)
        next_stop = min(stop + job.width, pivots)
        work = work_of(a.rows - start, a.columns - stop, stop - start)
        threads = team.threads_for(work)
        rest = a.columns - next_stop
        tasks = 1 if threads == 1 else _TASKS_FOR_A_THREAD * threads
        columns = round_up(
            max(ceil_div(rest, tasks), _FEWEST_TILES * tile_columns(a.data)), tile_columns(a.data)
        )
        parallel_for(1 + ceil_div(rest, columns), threads, _step, job, start, stop, next_stop, columns, team)
        if team.should_stop(work):
            return


@kernel
def _step(
    task: int, seat: int, job: Any, start: int, stop: int, next_stop: int, columns: int, team: Team
) -> None:
    first = stop if task == 0 else next_stop + (task - 1) * columns
    last = next_stop if task == 0 else min(first + columns, job.a.columns)
    if first < last:
        job.update(start, stop, first, last, team.alone(seat))
        if task == 0:
            job.factor(stop, next_stop, team.alone(seat))
