"""`python -m numr warm`: compiling the common kernels ahead of time, in a process for each core."""

from __future__ import annotations

import itertools
import multiprocessing
import signal
import time
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from typing import NamedTuple

from numr._warming.jobs import JOBS
from numr.cpu.threads.state import get_num_threads
from numr.store import disk, upkeep

AREAS = tuple(JOBS)
DTYPES = ("float64", "float32")
#: Each holds a compiler, of about 400 MB, and more would only wait for the kernels that all need.
_MOST_WORKERS = 12


class Job(NamedTuple):
    area: str
    number: int
    dtype: str


def jobs_of(areas: Sequence[str], dtypes: Sequence[str]) -> list[Job]:
    """Return the areas' jobs in turns, since those of one area often wait for the same kernel."""
    if unknown := [area for area in areas if area not in JOBS]:
        raise ValueError(f"warm: there is no area {unknown[0]!r}; the areas are {', '.join(AREAS)}")
    pairs = itertools.product(dict.fromkeys(areas or AREAS), dict.fromkeys(dtypes))
    queues = [[Job(area, at, dtype) for at in range(len(JOBS[area]))] for area, dtype in pairs]
    return [job for turn in itertools.zip_longest(*queues) for job in turn if job]


def run(job: Job) -> None:
    JOBS[job.area][job.number](job.dtype)


def warm(areas: Sequence[str], dtypes: Sequence[str]) -> None:
    from tqdm import tqdm

    jobs, folder, start = jobs_of(areas, dtypes), disk.folder(), time.monotonic()
    if folder is None or not disk.is_writable():
        raise ValueError("warm: kernels cannot be kept; set NUMR_CACHE_DIR to a private, writable folder")
    before = {x.path for x in upkeep.files_in(folder)}
    workers, context = min(get_num_threads(), len(jobs), _MOST_WORKERS), multiprocessing.get_context("spawn")
    # Ctrl-C ends a worker at once, even inside LLVM. Entries are written atomically, so that is safe.
    pool = ProcessPoolExecutor(workers, context, signal.signal, (signal.SIGINT, signal.SIG_DFL))
    try:
        futures = {pool.submit(run, job): job for job in jobs}
        with tqdm(total=len(jobs), desc="compiling", unit="job", disable=None, leave=False) as bar:
            for future in as_completed(futures):
                future.result()
                bar.set_postfix_str(futures[future].area, refresh=False)
                bar.update()
    except BrokenExecutor:
        raise ValueError(
            "warm: a worker was killed, perhaps for want of memory. What was compiled is kept; "
            "run it again, with a lower NUMR_NUM_THREADS"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)
    added = [x for x in upkeep.files_in(folder) if x.is_entry and x.path not in before]
    size, seconds = sum(x.size for x in added) / 2**20, time.monotonic() - start
    print(f"Added {len(added)} kernels ({size:.1f} MiB) to {folder} in {seconds:.0f} s")
