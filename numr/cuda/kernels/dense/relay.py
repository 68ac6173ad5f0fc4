"""Blocks that hand results on within one launch.

A block's task is its ticket, and it waits only for earlier tickets. Those blocks have started, so no
wait can last for ever, however few blocks run at once.
"""

from __future__ import annotations

from numr.contract import int32
from numr.cuda.jit import (
    Number,
    Pointer,
    Value,
    atomic,
    barrier,
    load_fresh,
    shared,
    thread_index,
    when,
    while_,
)
from numr.cuda.jit.emitter import assemble


def _fence() -> None:
    """Lighter than `fence`, which also puts all fences in one order."""
    assemble("fence.acq_rel.gpu;", [], [], is_pure=False)


def _counted(counter: Pointer, hands_on: bool) -> Pointer:
    slot = shared(int32, 1)
    with when(thread_index() == 0):
        if hands_on:
            _fence()
        slot[0] = atomic("add", counter, 1)
        if hands_on:
            _fence()
    barrier()
    return slot


def take_ticket(counter: Pointer) -> Pointer:
    """Return where the block's ticket is kept."""
    return _counted(counter, False)


def wait_beyond(count: Number, *counters: Pointer) -> None:
    """Wait until each counter exceeds `count`. It is also a barrier."""
    with when(thread_index() == 0):
        for counter in counters:
            with while_(lambda counter=counter: load_fresh(counter) <= count):  # type: ignore[misc]
                pass
        _fence()
    barrier()


def advance(counter: Pointer) -> None:
    """Add one, once all that the block has written can be seen."""
    barrier()
    with when(thread_index() == 0):
        _fence()
        atomic("add", counter, 1)


def is_last(counter: Pointer, blocks: Value) -> Value:
    """Return whether all other blocks have come by. The last sees their writes, and resets the counter."""
    barrier()
    found = _counted(counter, True)[0] == blocks - 1
    with when(found & (thread_index() == 0)):
        counter[0] = 0
    return found
