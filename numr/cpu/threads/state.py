"""The thread pool's memory, and how many threads it may use. Numba is not imported here."""

from __future__ import annotations

import math
import operator
import os
from pathlib import Path

import numpy as np

from numr.store.loader import immortal, provide

SYMBOL = "numr_thread_pool"
MOST_THREADS = 256

# The state is 64-bit words. What different threads write stands on different pairs of cache lines.
LINE = 16
WANTED = 0  # the number of threads that calls may use
INTERRUPTS = 1  # counts the exceptions that signal handlers have raised in kernels, for callers with no GIL
STAND_IN_CLASS = 2  # the address of the class whose instances intercept an entry point's call, or 0
BUSY, STARTED, LAST_JOB = range(LINE, LINE + 3)  # written only by the caller that holds BUSY
OPEN_JOB, TASK, ARGUMENT, TEAM, CALLER_PROCESSOR = range(2 * LINE, 2 * LINE + 5)
HELPING = 3 * LINE  # workers inside the open job
SEATS = 4 * LINE  # a line for each thread, which holds:
NEXT, END, ASLEEP, LOCK = range(4)

_memory = np.zeros(SEATS + LINE * (MOST_THREADS + 1), np.int64)
_state = _memory[-_memory.ctypes.data % (8 * LINE) // 8 :]
immortal(_memory)
provide(SYMBOL, _state.ctypes.data)


def get_num_threads() -> int:
    """Return the number of threads that a call may use.

    >>> get_num_threads() >= 1
    True
    """
    return int(_state[WANTED])


def set_num_threads(count: int) -> None:
    """Let each call use up to `count` threads, from 1 to 256. Results do not depend on it.

    >>> set_num_threads(get_num_threads())
    """
    count = operator.index(count)
    if not 1 <= count <= MOST_THREADS:
        raise ValueError(f"set_num_threads: the count must be from 1 to {MOST_THREADS}, not {count}")
    _state[WANTED] = count


def set_stand_in_class(cls: type) -> None:
    """Have every entry point that is given an instance of `cls` hand its call over, as `Entry` describes."""
    immortal(cls)
    _state[STAND_IN_CLASS] = id(cls)


def default_thread_count() -> int:
    """Return what the environment asks for, or else the processors that this process may use."""
    if ours := os.environ.get("NUMR_NUM_THREADS", "").strip():
        if not (ours.isdecimal() and int(ours) > 0):
            raise ValueError(f"NUMR_NUM_THREADS must be a positive whole number, not {ours!r}")
        return min(int(ours), MOST_THREADS)
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # OpenMP takes a list, one count for each depth of nesting. Its errors are not ours to raise.
    openmp = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if openmp.isdecimal() and int(openmp) > 0:
        allowed = min(allowed, int(openmp))
    return min(allowed, cgroup_limit(), MOST_THREADS)


def cgroup_limit(root: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")) -> int:
    """Return the tightest CPU quota, in whole processors, of this process's groups and their parents."""
    groups = {Path(line.split(":", 2)[-1].lstrip("/")) for line in _read(membership).splitlines()}
    limit = MOST_THREADS
    for group in {Path(), *groups, *(parent for own in groups for parent in own.parents)}:
        version_1 = " ".join(_read(root / "cpu" / group / f"cpu.cfs_{x}_us") for x in ("quota", "period"))
        words = (_read(root / group / "cpu.max") or version_1).split()
        if len(words) == 2 and all(word.isdecimal() and int(word) > 0 for word in words):
            limit = min(limit, math.ceil(int(words[0]) / int(words[1])))
    return limit


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def _forget_workers() -> None:
    """A forked child has none of its parent's threads; new ones start when they are needed."""
    _state[LINE:] = 0


_state[WANTED] = default_thread_count()
os.register_at_fork(after_in_child=_forget_workers)
