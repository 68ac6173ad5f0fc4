"""Keeping a woken worker off its caller's processor.

When no processor is idle, as while another library's threads spin after their own call, Linux wakes a
thread where its waker runs and leaves it there for milliseconds. The two would then take turns.
"""

from __future__ import annotations

from typing import Any

from numr.contract import int64
from numr.cpu.jit import staged, when
from numr.cpu.simd import stack_array
from numr.cpu.threads.primitives import call_system
from numr.store.target import host_target

_IS_LINUX = "linux" in host_target().triple
_MASK_WORDS = 16


@staged
def current_processor() -> Any:
    """Return its number, or -1 where the system does not tell."""
    return call_system("sched_getcpu") if _IS_LINUX else -1


@staged
def leave_processor(processor: Any) -> None:
    """If this thread runs on that processor, move it to another that it may use, without pinning it."""
    if not _IS_LINUX:
        return
    mask, size = stack_array(int64, _MASK_WORDS), 8 * _MASK_WORDS
    with (
        when((processor >= 0) & (processor < 64 * _MASK_WORDS) & (current_processor() == processor)),
        when(call_system("sched_getaffinity", 0, size, mask) == 0),
    ):
        allowed = mask[processor // 64]
        mask[processor // 64] = allowed & ~(1 << (processor % 64))
        call_system("sched_setaffinity", 0, size, mask)  # refused if it was the only one
        mask[processor // 64] = allowed
        call_system("sched_setaffinity", 0, size, mask)
