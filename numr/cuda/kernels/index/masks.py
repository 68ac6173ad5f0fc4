"""Compaction by a contiguous mask that is aligned to 16 bytes. Each block takes a span of it, twice."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from numr.contract import DType, int32, int64, uint8, uint16, uint32
from numr.cuda.jit import (
    Arguments,
    Pointer,
    Value,
    Variable,
    added,
    barrier,
    block_index,
    block_reduce,
    block_size,
    constant,
    convert,
    count_ones,
    either,
    loop,
    minimum,
    shared,
    thread_index,
    when,
    wide,
)
from numr.cuda.kernels.sort.prefix import sums_before

#: The elements that a thread reads at once, and the true ones that it then moves at once.
RUN, _BATCH = 16, 4


def _flags(mask: Pointer, start: Value, end: Value) -> Value:
    """Return a run as the bits of a uint32. Any byte but 0 is true."""
    flags = Variable(constant(uint32, 0))
    with either(start + RUN <= end) as (whole, rest):
        with whole:
            for at, word in enumerate((mask + start).as_dtype(uint32).load(RUN // 4)):
                tops = ((word & 0x7F7F7F7F) + 0x7F7F7F7F | word) & 0x80808080
                flags.value |= tops * 0x00204081 >> 28 << 4 * at  # the product gathers the four top bits
        with rest:
            for place in loop(start, end):
                flags.value |= convert(mask[place] != 0, uint32) << place - start
    return flags.value


def count_true(given: Arguments) -> None:
    (mask, counts), (length, span) = given.pointers((uint8, int64)), given.integers(2)
    start, count = block_index() * span, Variable(wide(0))
    end = minimum(start + span, length)
    for at in loop(start + thread_index() * RUN, end, block_size() * RUN):
        count.value += count_ones(_flags(mask, at, end))
    (total,) = block_reduce([count.value], added)
    with when(thread_index() == 0):
        counts[block_index()] = total


def _each_true(
    given: Arguments,
    fetch: Callable[[Value, Value], Sequence[Value]],
    put: Callable[[Value, Value, Sequence[Value]], None],
) -> None:
    """Call both with each true element's position and rank. Neighbouring threads have neighbouring ranks."""
    (mask, counts), (length, span, room) = given.pointers((uint8, int64)), given.integers(3)
    own, start, earlier = thread_index(), block_index() * span, Variable(wide(0))
    end, size = minimum(start + span, length), block_size() * RUN
    upcoming, staged = Variable(_flags(mask, start + own * RUN, end)), shared(uint16, size)
    for block in loop(wide(own), block_index(), block_size()):
        earlier.value += counts[block]
    (earlier.value,) = block_reduce([earlier.value], added)
    for tile in loop(start, end, size):
        flags, upcoming.value = upcoming.value, _flags(mask, tile + size + own * RUN, end)
        ((slot, total),) = sums_before([count_ones(flags)])
        for at in range(RUN):
            is_true = flags & 1 << at != 0
            with when(is_true):
                staged[slot] = convert(own * RUN + at, uint16)
            slot += convert(is_true, int32)
        barrier()
        count = convert(minimum(room - earlier.value, total), int32)
        for first in loop(own, count, _BATCH * block_size()):
            slots = [first + at * block_size() for at in range(_BATCH)]
            inside = [minimum(slot, count - 1) for slot in slots]
            pairs = [(tile + wide(staged[slot]), earlier.value + slot) for slot in inside]
            for slot, pair, fetched in zip(slots, pairs, [fetch(*pair) for pair in pairs], strict=True):
                with when(slot < count):
                    put(*pair, fetched)
        earlier.value += count


def list_true(given: Arguments, ndim: int) -> None:
    """Write a row of coordinates for each axis."""
    out, pitch, walk = given.pointer(int64), given.integer(), given.walk(ndim, 0)

    def put(_: Value, rank: Value, coordinates: Sequence[Value]) -> None:
        for axis, coordinate in enumerate(coordinates):
            out[axis * pitch + rank] = coordinate

    _each_true(given, lambda position, _: walk.coordinates(position), put)


def move_true(given: Arguments, word: DType, words: int, ndim: int, expands: bool) -> None:
    """Copy the elements of `x` where the mask holds to a contiguous vector, or if it `expands` from one."""
    (x, packed), walk = given.pointers((word, word)), given.walk(ndim, 1)

    def ends(position: Value, rank: Value) -> list[Pointer]:
        return [x.shifted(walk.offsets(position)[0]), packed + rank * words][:: -1 if expands else 1]

    def put(position: Value, rank: Value, element: Sequence[Value]) -> None:
        for at, part in enumerate(element):
            ends(position, rank)[1][at] = part

    _each_true(given, lambda *pair: [ends(*pair)[0][at] for at in range(words)], put)
