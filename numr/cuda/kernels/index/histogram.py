"""Counting values in bins, by integer atomics."""

from __future__ import annotations

from numr.contract import DType, int32, int64, uint32
from numr.cuda.jit import (
    Arguments,
    Pointer,
    Value,
    Variable,
    atomic,
    barrier,
    block_index,
    block_size,
    convert,
    loop,
    maximum,
    minimum,
    select,
    shared,
    thread_index,
    when,
    while_,
)

_BATCH = 8


def count_in_bins(given: Arguments, dtype: DType, room: int) -> None:
    """A block adds a span of values to zeroed totals. With `room`, it counts in shared memory first."""
    x, edges, totals = given.pointers((dtype, dtype, int64))
    (count, span), bins = given.integers(2), given.integer(int32)
    least, greatest = edges[0], edges[bins]
    scale = convert(bins, dtype) / (greatest - least)
    counts = shared(uint32, room) if room else totals
    if room:
        for slot in loop(thread_index(), bins, block_size()):
            counts[slot] = 0
        barrier()
    end = minimum((block_index() + 1) * span, count)
    for first in loop(block_index() * span + thread_index(), end, _BATCH * block_size()):
        places = [first + at * block_size() for at in range(_BATCH)]
        for value in [x.get(place, place < end, float("nan")) for place in places]:
            with when((value >= least) & (value <= greatest)):
                guess = minimum(maximum((value - least) * scale, 0), convert(bins - 1, dtype))
                atomic("add", counts + _bin(value, edges, bins, convert(guess, int32)), 1)
    if room:
        barrier()
        for slot in loop(thread_index(), bins, block_size()):
            with when(counts[slot] != 0):
                atomic("add", totals + slot, counts[slot])


def _bin(value: Value, edges: Pointer, bins: Value, guess: Value) -> Value:
    """Return the last bin that starts at or before the value. Equal bins seldom need more than the guess."""
    low = Variable(select(edges[guess] <= value, guess, 0))
    high = Variable(select(value < edges[guess + 1], guess, bins - 1))
    with while_(lambda: low.value < high.value):
        probe = low.value + high.value + 1 >> 1
        low.value, high.value = select(edges[probe] <= value, [probe, high.value], [low.value, probe - 1])
    return low.value
