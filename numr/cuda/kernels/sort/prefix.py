"""Counts summed across a block."""

from __future__ import annotations

from collections.abc import Sequence

from numr.cuda.jit import (
    WARP,
    Number,
    Value,
    added,
    barrier,
    block_size,
    lane_index,
    select,
    shared,
    warp_index,
    warp_scan,
    when,
)


def sums_before(counts: Sequence[Value]) -> list[tuple[Value, Value]]:
    """Return each count's sum over the earlier threads, and over all. Between calls must be a barrier."""
    warps = block_size() // WARP
    slots, running = [shared(x.dtype, warps) for x in counts], warp_scan(counts, added)
    with when(lane_index() == WARP - 1):
        for slot, x in zip(slots, running, strict=True):
            slot[warp_index()] = x
    barrier()
    found: list[tuple[Number, Number]] = []
    for slot, own, through in zip(slots, counts, running, strict=True):
        totals = slot.load(warps)
        earlier = sum(select(warp_index() > warp, x, 0) for warp, x in enumerate(totals[:-1]))
        found.append((through - own + earlier, sum(totals)))
    return found
