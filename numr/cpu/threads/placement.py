"""Keeping a woken worker off its caller's processor.

When no processor is idle, as while another library's threads spin after their own call, Linux wakes a
thread where its waker runs and leaves it there for milliseconds. The two would then take turns.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from numr.contract import int64
from numr.cpu.jit import Variable, staged, when
from numr.cpu.simd import any_lane, load, stack_array, store
from numr.cpu.threads.primitives import call_system
from numr.store.target import host_target

_IS_LINUX = "linux" in host_target().triple
_MASK_WORDS = 16
_MASK_BYTES = 8 * _MASK_WORDS


@staged
def current_processor() -> Any:
    """Return its number, or -1 where the system does not tell."""
    return call_system("sched_getcpu") if _IS_LINUX else -1


@staged
def sleep_away_from(processor: Any, lock: int) -> None:
    """Wait for the lock, and wake on another processor than this one."""
    with _barred_from(processor):
        call_system("PyThread_acquire_lock", lock, 1)


@staged
def leave_processor(processor: Any) -> None:
    """If this thread runs on that processor, move it to another."""
    with when(processor == current_processor()), _barred_from(processor):
        pass


@contextlib.contextmanager
def _barred_from(processor: Any) -> Iterator[None]:
    """Take a processor out of this thread's affinity for a while, unless it is the only one."""
    if not _IS_LINUX:
        yield
        return
    before, during, after = (stack_array(int64, _MASK_WORDS) for _ in range(3))
    is_barred = Variable(False)
    is_in_mask = (processor >= 0) & (processor < 8 * _MASK_BYTES)
    with when(is_in_mask & (call_system("sched_getaffinity", 0, _MASK_BYTES, before) == 0)):
        store(during, load(before, _MASK_WORDS))
        during[processor // 64] &= ~(1 << (processor % 64))
        is_barred.value = call_system("sched_setaffinity", 0, _MASK_BYTES, during) == 0
    yield
    with when(is_barred.value):
        call_system("sched_getaffinity", 0, _MASK_BYTES, after)
        # An affinity that someone else set meanwhile stands.
        with when(~any_lane(load(after, _MASK_WORDS) != load(during, _MASK_WORDS))):
            call_system("sched_setaffinity", 0, _MASK_BYTES, before)
