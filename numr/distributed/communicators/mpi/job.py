"""This process's part in an MPI job: starting MPI, waiting without wasting a core, and ending the job."""

from __future__ import annotations

import atexit
import contextlib
import importlib
import io
import os
import signal
import sys
import time
from collections.abc import Callable
from functools import cache
from types import TracebackType
from typing import Any, Protocol

_EXTRA = "MPI needs the extra numr[mpi]: in numr's source folder, run pip install '.[mpi]'"
_LIBRARY = (
    "mpi4py is installed, but finds no MPI library; load your cluster's MPI module, or run pip install mpich"
)
#: So many tests take about as long as a message does between ranks that are both ready.
_EAGER_TESTS = 64
#: A rank that has waited so long looks after its other duties, and begins to sleep.
_IDLE_SECONDS = 1e-3
#: Sleeping for this part of the time already waited can delay a rank only by as much.
_NAP_FRACTION, _LONGEST_NAP_SECONDS = 1 / 32, 5e-3
#: A launcher may drop the output that it has not read by the time of an abort.
_LAST_WORDS_SECONDS = 0.2


class Duty(Protocol):
    def attend(self, waited: float) -> bool:
        """Do what other ranks may be waiting for, and return whether data is on the move."""

    def close(self) -> None: ...


#: The links that some rank may still use.
duties: list[Duty] = []
#: What is done, in this order, once every rank is exiting.
last_steps: list[Callable[[], object]] = []


class _Commitment:
    """Remembers whether this rank has left others waiting, with no way to tell them."""

    refusal: str | None = None
    #: Its traceback holds the unfinished requests, and they the memory that MPI may still write.
    _cause: BaseException | None = None

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is not None:
            self.break_off(error)

    def break_off(self, error: BaseException) -> None:
        if self.refusal is None:
            self.refusal = f"{error!r} broke off an earlier call, so the ranks are out of step"
            self._cause = error


commitment = _Commitment()


@cache
def mpi() -> Any:
    """Return `mpi4py.MPI`, started, or say what to install."""
    try:
        importlib.import_module("mpi4py")
    except ImportError:
        raise ImportError(_EXTRA) from None
    try:
        module = importlib.import_module("mpi4py.MPI")
    except (ImportError, RuntimeError) as error:
        raise ImportError(_LIBRARY) from error
    if not module.Is_initialized() or module.Is_finalized():
        raise RuntimeError(
            "MPI is not running; call MPI.Init() before numr uses it, and MPI.Finalize() after"
        )
    if module.COMM_WORLD.size > 1:
        end_job_on_exceptions()
    atexit.register(_leave, os.getpid())
    os.register_at_fork(after_in_child=_forget_job)
    return module


def wait(is_done: Callable[[], bool], *, may_sleep: bool = True) -> None:
    """Poll, since MPI's own waits spin on a core that a late rank may need, and see no one leave."""
    try:
        for _ in range(_EAGER_TESTS):
            if is_done():
                return
        started = attended = time.monotonic()
        is_busy = True
        while not is_done():
            waited = (now := time.monotonic()) - started
            if now - attended > _IDLE_SECONDS:
                attended, is_busy = now, attend(waited) or not may_sleep
            if is_busy:
                os.sched_yield()
            else:
                time.sleep(min(waited * _NAP_FRACTION, _LONGEST_NAP_SECONDS))
    except BaseException as error:
        commitment.break_off(error)
        raise


def attend(waited: float) -> bool:
    return sum(duty.attend(waited) for duty in duties.copy()) > 0


@cache
def end_job_on_exceptions() -> None:
    report, process = sys.excepthook, os.getpid()

    def hook(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        if os.getpid() != process:
            report(kind, error, traceback)
            return
        try:
            rank = f"Rank {world.rank}" if (world := _running_world()) else "A rank"
            error.add_note(f"{rank} did not catch this, so the job ends.")
            # In one piece, or the tracebacks of ranks that fail together would be shuffled.
            with contextlib.redirect_stderr(io.StringIO()) as text:
                report(kind, error, traceback)
            sys.stderr.write(text.getvalue())
        finally:
            _abort()

    sys.excepthook = hook


def _running_world() -> Any:
    module = sys.modules.get("mpi4py.MPI")
    return module.COMM_WORLD if module and module.Is_initialized() and not module.Is_finalized() else None


def _abort() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    time.sleep(_LAST_WORDS_SECONDS)
    if world := _running_world():
        world.Abort(1)
    # MPICH's launcher would leave the others waiting in MPI_Init, unless this rank dies of a signal.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.raise_signal(signal.SIGTERM)


def _leave(process: int) -> None:
    """Stay until all ranks are done, so that one which still expects something is told."""
    if os.getpid() != process or not _running_world():
        return
    if commitment.refusal:
        print(f"numr: rank {mpi().COMM_WORLD.rank} ends the job: {commitment.refusal}", file=sys.stderr)
        _abort()
    for duty in duties.copy():
        duty.close()
    commitment.refusal = "this rank has left the job, since Python is exiting"
    wait(lambda: not duties)
    for step in last_steps:
        step()


def _forget_job() -> None:
    commitment.refusal = "a forked process is no rank of the job"
