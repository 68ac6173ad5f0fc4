"""One pass of a stable radix sort, from the lowest digit up: count, sum the counts, and distribute.

A line is cut into chunks, and a chunk into tiles. A block has a thread for each value of a digit.
No block waits for another.
"""

from __future__ import annotations

from collections.abc import Sequence

from numr.contract import DType, int32, uint32
from numr.cuda.jit import (
    WARP,
    Arguments,
    Pointer,
    Value,
    Variable,
    atomic,
    ballot,
    barrier,
    block_index,
    block_size,
    constant,
    convert,
    count_ones,
    either,
    keep_resident,
    lane_index,
    loop,
    minimum,
    select,
    shared,
    shuffle,
    thread_index,
    warp_barrier,
    warp_index,
    when,
)
from numr.cuda.kernels.sort.keys import Order
from numr.cuda.kernels.sort.prefix import sums_before

DIGIT_BITS = 8
DIGITS = 1 << DIGIT_BITS


def _digit(order: Order, element: Value, shift: Value) -> Value:
    return convert(order.key(element) >> (shift & order.flip.dtype.bits - 1), uint32) & DIGITS - 1


def count_digits(given: Arguments, raw: DType, is_float: bool, run: int, place: DType) -> None:
    """Write each chunk's counts, and for each tile those of the earlier tiles of its chunk."""
    source, tile_counts, chunk_counts = given.pointers((raw, uint32, place))
    order, shift = Order.read(given, raw, is_float), given.integer(int32)
    length, tiles, span = given.integers(3)
    line, chunk = given.divisor().divmod(block_index())
    counts, own, size = shared(uint32, DIGITS), thread_index(), DIGITS * run
    counts[own] = 0
    for tile in loop(chunk * span, minimum((chunk + 1) * span, tiles)):
        start = source + (line * length + tile * size + own)
        left = convert(minimum(length - tile * size, size), int32) - own
        elements = [start.get(at, left > at) for at in range(0, size, DIGITS)]
        barrier()
        tile_counts[(line * tiles + tile) * DIGITS + own] = counts[own]
        barrier()
        for at, element in enumerate(elements):
            with when(left > at * DIGITS):
                atomic("add", counts + _digit(order, element, shift), 1)
    barrier()
    chunk_counts[block_index() * DIGITS + own] = convert(counts[own], place)


def sum_chunks(given: Arguments, place: DType, digits: int, run: int) -> None:
    """Make the counts running sums along a line's chunks. A block takes `digits`, and a thread `run` chunks."""
    counts, chunks = given.pointer(place), given.integer(int32)
    line, group = block_index() // (DIGITS // digits), block_index() % (DIGITS // digits)
    part, digit = thread_index() // digits, thread_index() % digits
    start = counts + ((line * chunks + part * run) * DIGITS + group * digits + digit)
    left, totals = chunks - part * run, shared(place, block_size())
    own = [start.get(at * DIGITS, left > at) for at in range(run)]
    totals[thread_index()] = sum(own)
    barrier()
    total = Variable(constant(place, 0))
    for earlier in loop(digit, thread_index(), digits, unroll=4):
        total.value += totals[earlier]
    for at, count in enumerate(own):
        total.value += count
        with when(left > at):
            start[at * DIGITS] = total.value


def distribute(
    given: Arguments,
    raw: DType,
    is_float: bool,
    run: int,
    place: DType,
    position: DType | None,
    resident: int,
    method: str,
) -> None:
    """A block sorts a tile by one digit in shared memory, so that it writes each digit's elements together.

    With `position`, the elements bring where they came from, which is written in that dtype.
    """
    keep_resident(resident)
    source, target, tile_counts, chunk_counts = given.pointers((raw, raw, uint32, place))
    order, shift = Order.read(given, raw, is_float), given.integer(int32)
    (length, chunks), span = given.integers(2), given.divisor()
    line, tile = given.divisor().divmod(block_index())
    if position:
        origins, new_origins = given.pointers((place, position))
        is_first, gives_elements = (x != 0 for x in given.integers(2))
    size, own = DIGITS * run, thread_index()
    count = convert(minimum(length - tile * size, size), int32)

    # A warp's elements are consecutive, and so is each round of its lanes.
    first, steps = warp_index() * (WARP * run) + lane_index(), range(0, WARP * run, WARP)
    offset, left = line * length + tile * size + first, count - first
    elements = [(source + offset).get(at, left > at) for at in steps]
    chunk, sums = span.divmod(tile)[0], chunk_counts + (line * chunks * DIGITS + own)
    in_line = sums[(chunks - 1) * DIGITS]
    earlier = sums.get((chunk - 1) * DIGITS, chunk > 0) + tile_counts[block_index() * DIGITS + own]

    counters, bases = shared(uint32, DIGITS * DIGITS // WARP), shared(place, DIGITS)
    digits = [
        select(left > at, _digit(order, x, shift), DIGITS - 1) for at, x in zip(steps, elements, strict=True)
    ]
    warps_own = counters + warp_index() * DIGITS
    ranks = _ranks_in_warp(digits, warps_own, method)
    barrier()
    bases[own] = _start_digits(counters, in_line) + earlier
    barrier()

    staged = shared(raw, size)
    slots = [warps_own[x >> 16] + (x & 0xFFFF) for x in ranks]
    for slot, element in zip(slots, elements, strict=True):
        staged[slot] = element
    if position:
        staged_origins = shared(place, size)
        with either(is_first) as (then, otherwise):
            with then:
                for slot, at in zip(slots, steps, strict=True):
                    staged_origins[slot] = convert(tile * size + first, place) + at
            with otherwise:
                for slot, x in zip(
                    slots, [(origins + offset).get(at, left > at) for at in steps], strict=True
                ):
                    staged_origins[slot] = x
    barrier()

    for slot in (own + at for at in range(0, size, DIGITS)):
        element = staged[slot]
        to = bases[_digit(order, element, shift)] + convert(slot, place)
        with when((slot < count) & gives_elements if position else slot < count):
            (target + line * length)[to] = element
        if position:
            origin = convert(staged_origins[slot], position)
            with when(slot < count):
                (new_origins + line * length)[to] = origin


def _ranks_in_warp(digits: Sequence[Value], counters: Pointer, method: str) -> list[Value]:
    """Count a warp's digits. Return how many equal ones precede each, with the digit above bit 16."""
    lane, ranks = convert(lane_index(), uint32), []
    for at in range(0, DIGITS, 4 * WARP):
        (counters + (at + 4 * lane)).store([0] * 4)
    if method in ("atomic", "mixed"):
        masks = shared(uint32, DIGITS * DIGITS // WARP) + warp_index() * DIGITS
        for at in range(0, DIGITS, 4 * WARP):
            (masks + (at + 4 * lane)).store([0] * 4)
        warp_barrier()
    for number, digit in enumerate(digits):
        by_atomic = method == "atomic" or (method == "mixed" and number % 2)
        if by_atomic:
            atomic("or", masks + digit, 1 << lane)
        else:
            peers = _shuffled(digit) if method == "shuffled" else _lanes_with(digit)
        warp_barrier()
        if by_atomic:
            peers = masks[digit]
        rank = counters[digit] + convert(count_ones(peers & (1 << lane) - 1), uint32)
        warp_barrier()
        with when(peers >> lane == 1):
            counters[digit] = rank + 1
            if by_atomic:
                masks[digit] = 0
        if by_atomic:
            warp_barrier()
        ranks.append(digit << 16 | rank)
    return ranks


def _shuffled(digit: Value) -> Value:
    lane = convert(lane_index(), uint32)
    parts = [~constant(uint32, 0)] * 2
    for bit in range(DIGIT_BITS):
        parts[bit // 5] &= ballot(digit & 1 << bit != 0) ^ ((lane >> bit % 5 & 1) - 1)
    return shuffle(parts[0], digit) & shuffle(parts[1], digit >> 5)


def _lanes_with(digit: Value) -> Value:
    """Return the lanes that have this digit, by a vote on each bit."""
    peers = ~constant(uint32, 0)
    for bit in range(DIGIT_BITS):
        is_set = digit & 1 << bit != 0
        voted = ballot(is_set)
        peers &= select(is_set, voted, ~voted)
    return peers


def _start_digits(counters: Pointer, in_line: Value) -> Value:
    """Turn each warp's count of this thread's digit into its first slot in the sorted tile.

    Return how much later the digit starts in the line than in the tile.
    """
    column = counters + thread_index()
    counts = [column[at * DIGITS] for at in range(block_size() // WARP)]
    (in_tile, _), (start, _) = sums_before([sum(counts), in_line])
    slot = in_tile
    for at, count in enumerate(counts):
        column[at * DIGITS], slot = slot, slot + count
    return start - in_tile
