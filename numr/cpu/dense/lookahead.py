"""The schedule that blocked LU and QR share.

A panel is factored by one thread, so the others would wait for it. Instead, the first task of each
step updates only the next panel's columns and then factors it, while the others update the rest.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.gemm.sizes import SIGNAL_WORK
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
        column_work = work_of(a.rows - start, stop - start, 1)
        threads = team.threads_for(work_of(column_work, a.columns - stop, 1))
        rest = a.columns - next_stop
        share = rest if threads == 1 else ceil_div(rest, _TASKS_FOR_A_THREAD * threads)
        share = min(share, team.tuning[SIGNAL_WORK] // column_work)
        columns = round_up(max(share, _FEWEST_TILES * tile_columns(a.data)), tile_columns(a.data))
        # A step of a huge matrix goes in rounds, so that Ctrl-C need not wait for all of it.
        tasks, at_once = 1 + ceil_div(rest, columns), max(threads, team.round_work // (column_work * columns))
        for done in range(0, tasks, at_once):
            count = min(at_once, tasks - done)
            parallel_for(count, threads, _step, done, job, (start, stop, next_stop), columns, team)
            if team.should_stop(column_work * min(count * columns, a.columns - stop)):
                return


@kernel
def _step(index: int, seat: int, done: int, job: Any, panels: Any, columns: int, team: Team) -> None:
    task, (start, stop, next_stop) = done + index, panels
    first = stop if task == 0 else next_stop + (task - 1) * columns
    last = next_stop if task == 0 else min(first + columns, job.a.columns)
    if first < last:
        job.update(start, stop, first, last, team.alone(seat))
        if task == 0:
            job.factor(stop, next_stop, team.alone(seat))
