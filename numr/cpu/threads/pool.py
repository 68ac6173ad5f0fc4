"""Fork and join from inside a kernel, with no Python and no GIL.

Each thread of a job has a seat, and starts on its own stretch of the tasks, so that repeated calls
find their data in the same cache; then it helps with the other stretches. The caller takes seat 0
and can finish alone, so a worker that is late, or could not be started, only costs speed.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.jit import Pointer, inline, kernel, shared, staged
from numr.cpu.threads.placement import current_processor, leave_processor, sleep_away_from
from numr.cpu.threads.primitives import (
    call_system,
    closure,
    exchange,
    fetch_add,
    new_lock,
    pause,
    pool_state,
    read,
    run_closure,
    start_thread,
)
from numr.cpu.threads.state import (
    ARGUMENT,
    ASLEEP,
    BUSY,
    CALLER_PROCESSOR,
    END,
    HELPING,
    LAST_JOB,
    LINE,
    LOCK,
    NEXT,
    OPEN_JOB,
    SEATS,
    STARTED,
    TASK,
    TEAM,
    WANTED,
)

#: A worker spins for about a millisecond before it sleeps, since waking takes longer than many jobs.
_SPINS_BEFORE_SLEEP = 1 << 15
#: A spinning thread gives way this often, in case the one it waits for needs its processor.
#: Doing so between back-to-back jobs would hand a whole time slice to any other busy thread.
_SPINS_BETWEEN_YIELDS = 1 << 14


@inline
def thread_count() -> int:
    """Return how many threads a call may use. Another thread may change it, so read it once."""
    return read(pool_state() + WANTED)


@staged
def parallel_for(count: int, threads: int, task: Any, *arguments: Any) -> None:
    """Run `task(index, seat, *arguments)` for each index below `count`, on at most `threads` threads.

    No two threads of this call have the same `seat`, which is below `threads`: it picks private memory.
    Neither the seat nor the order may affect a result.
    """
    function, argument = closure(task, arguments)
    fork_join(function, argument, count, threads)


@shared
def fork_join(task: int, argument: int, count: int, threads: int) -> None:
    state = pool_state()
    team = min(threads, count)
    if team <= 1 or exchange(state + BUSY, 1) == 1:
        for index in range(count):
            run_closure(task, argument, index, 0)
        return
    state[CALLER_PROCESSOR] = current_processor()
    team = min(team, 1 + _start_workers(team - 1))
    state[TASK], state[ARGUMENT], state[TEAM] = task, argument, team
    for seat in range(team):
        _seat(seat)[NEXT] = count * seat // team
        _seat(seat)[END] = count * (seat + 1) // team
    state[LAST_JOB] += 1
    exchange(state + OPEN_JOB, state[LAST_JOB])
    for seat in range(1, team):
        if read(_seat(seat) + ASLEEP) == 1 and exchange(_seat(seat) + ASLEEP, 0) == 1:
            call_system("PyThread_release_lock", _seat(seat)[LOCK])
    _run_tasks(0)
    # Every task is claimed. A worker that announces itself after this line finds the job closed.
    exchange(state + OPEN_JOB, 0)
    spins = 0
    while read(state + HELPING) > 0:
        spins = _spin(spins)
    exchange(state + BUSY, 0)


@inline
def _seat(seat: int) -> Pointer:
    return pool_state() + SEATS + LINE * seat


@inline
def _spin(spins: int) -> int:
    pause()
    if spins % _SPINS_BETWEEN_YIELDS == _SPINS_BETWEEN_YIELDS - 1:
        call_system("sched_yield")
    return spins + 1


@kernel
def _run_tasks(seat: int) -> None:
    state = pool_state()
    team = state[TEAM]
    for step in range(team):
        stretch = _seat((seat + step) % team)
        while read(stretch + NEXT) < stretch[END]:
            index = fetch_add(stretch + NEXT, 1)
            if index < stretch[END]:
                run_closure(state[TASK], state[ARGUMENT], index, seat)


@kernel
def _start_workers(wanted: int) -> int:
    """Return how many workers there are, after starting those that are missing."""
    state = pool_state()
    while state[STARTED] < wanted:
        seat = state[STARTED] + 1
        if _seat(seat)[LOCK] == 0:
            _seat(seat)[LOCK] = new_lock()
        if _seat(seat)[LOCK] == 0:
            break
        call_system("PyThread_acquire_lock", _seat(seat)[LOCK], 0)
        if not start_thread(_serve, seat):
            break
        state[STARTED] = seat
    return state[STARTED]


@kernel
def _serve(seat: int) -> None:
    state = pool_state()
    job = 0
    leave_processor(read(state + CALLER_PROCESSOR))
    while seat > 0:
        job = _wait_for_job(seat, job)
        fetch_add(state + HELPING, 1)
        if _job_for(seat) == job:
            _run_tasks(seat)
        fetch_add(state + HELPING, -1)


@inline
def _job_for(seat: int) -> int:
    """Return the open job if this seat is in its team, or else 0."""
    job = read(pool_state() + OPEN_JOB)
    return job if seat < read(pool_state() + TEAM) else 0


@kernel
def _wait_for_job(seat: int, last: int) -> int:
    spins = 0
    job = _job_for(seat)
    while job == 0 or job == last:
        spins = _spin(spins)
        if spins == _SPINS_BEFORE_SLEEP:
            exchange(_seat(seat) + ASLEEP, 1)
            # A job opened just before the flag went up sends no wake-up, so look once more.
            job = _job_for(seat)
            if job == 0 or job == last or exchange(_seat(seat) + ASLEEP, 0) == 0:
                sleep_away_from(read(pool_state() + CALLER_PROCESSOR), _seat(seat)[LOCK])
                leave_processor(read(pool_state() + CALLER_PROCESSOR))
            spins = 0
        job = _job_for(seat)
    return job
