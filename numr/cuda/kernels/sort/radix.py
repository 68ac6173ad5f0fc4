"""One pass of a stable radix sort, from the lowest digit up: count, sum the counts, and distribute.

A line is cut into chunks, and a chunk into tiles. A block has a thread for each value of a digit.
No block waits for another.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from numr.contract import DType, int32, uint32
from numr.cuda.jit import (
    WARP,
    Arguments,
    Pointer,
    Value,
    Variable,
    Variables,
    atomic,
    ballot,
    barrier,
    block_index,
    block_size,
    constant,
    convert,
    count_ones,
    keep_resident,
    lane_index,
    loop,
    minimum,
    select,
    shared,
    thread_index,
    warp_barrier,
    warp_index,
    when,
)
from numr.cuda.jit.emitter import I32, assemble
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
    """Make the counts running sums along a line. A block takes so many digits, and a thread `run` chunks."""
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
) -> None:
    """A block sorts a tile by one digit in shared memory, so that it writes each digit's elements together.

    With `position`, the elements bring where they came from, which is written in that dtype.
    """
    keep_resident(resident)
    source, target, tile_counts, chunk_counts = given.pointers((raw, raw, uint32, place))
    order, shift = Order.read(given, raw, is_float), given.integer(int32)
    (length, pitch, chunks), span = given.integers(3), given.divisor()
    line, tile = given.divisor().divmod(block_index())
    size, own = DIGITS * run, thread_index()
    count = convert(minimum(length - tile * size, size), int32)
    bases, counters = shared(place, DIGITS), shared(uint32, DIGITS * DIGITS // WARP)

    # A warp's elements are consecutive, and so is each round of its lanes. Beyond the end they rank last.
    first, steps = warp_index() * (WARP * run) + lane_index(), range(0, WARP * run, WARP)
    share = _Share(line * length, tile * size + first, {at: count - first > at for at in steps})
    elements = share.load(source)
    chunk, sums = span.divmod(tile)[0], chunk_counts + (line * chunks * DIGITS + own)
    in_line = sums[(chunks - 1) * DIGITS]
    earlier = sums.get((chunk - 1) * DIGITS, chunk > 0) + tile_counts[block_index() * DIGITS + own]
    pairs = zip(share.steps.values(), elements, strict=True)
    digits = [select(is_inside, _digit(order, x, shift), DIGITS - 1) for is_inside, x in pairs]
    warps_own = counters + warp_index() * DIGITS
    ranks = _ranks_in_warp(digits, warps_own)
    barrier()
    bases[own] = _start_digits(counters, in_line) + earlier
    barrier()

    slots = [warps_own[x >> 16] + (x & 0xFFFF) for x in ranks]
    staged = _staged(slots, elements)
    origins = _staged(slots, share.origins(given, place)) if position else None
    barrier()

    # Beyond the end a thread writes the last element again, which is cheaper than a branch.
    slots = [minimum(own + at, count - 1) for at in range(0, size, DIGITS)]
    places = [bases[_digit(order, staged[slot], shift)] + convert(slot, place) for slot in slots]
    with when(given.integer() != 0):
        for to, slot in zip(places, slots, strict=True):
            target.shifted(line * pitch)[to] = staged[slot]
    if origins and position:
        positions = given.pointer(position).shifted(line * given.integer())
        for to, slot in zip(places, slots, strict=True):
            positions[to] = convert(origins[slot], position)


class _Share(NamedTuple):
    """A thread's elements: where their line starts, the first one's place in it, and the steps from that."""

    start: Value
    first: Value
    #: With whether each stays inside the line.
    steps: dict[int, Value]

    def load(self, array: Pointer) -> list[Value]:
        return [(array + (self.start + self.first)).get(*step) for step in self.steps.items()]

    def origins(self, given: Arguments, place: DType) -> list[Value]:
        """Return where the elements were before the first pass."""
        carried, found = given.pointer(place), Variables(convert(self.first, place) + at for at in self.steps)
        with when(given.integer() != 0):
            found.values = self.load(carried)
        return found.values


def _staged(slots: Sequence[Value], values: Sequence[Value]) -> Pointer:
    staged = shared(values[0].dtype, len(slots) * block_size())
    for slot, value in zip(slots, values, strict=True):
        staged[slot] = value
    return staged


def _ranks_in_warp(digits: Sequence[Value], counters: Pointer) -> list[Value]:
    """Count a warp's digits. Return how many equal ones precede each, with the digit above bit 16."""
    lane, ranks = convert(lane_index(), uint32), []
    for at in range(0, DIGITS, 4 * WARP):
        (counters + (at + 4 * lane)).store([0] * 4)
    for digit in digits:
        peers = _lanes_with(digit)
        warp_barrier()
        rank = counters[digit] + convert(count_ones(peers & (1 << lane) - 1), uint32)
        warp_barrier()
        with when(peers >> lane == 1):
            counters[digit] = rank + 1
        ranks.append(digit << 16 | rank)
    return ranks


def _lanes_with(digit: Value) -> Value:
    """Return the lanes that have this digit, by a vote on each bit."""
    alike = []
    for bit in range(DIGIT_BITS):
        is_set = _verbatim("and.b32 $0, $1, $2;", digit, constant(uint32, 1 << bit)) != 0
        voted = ballot(is_set)
        alike.append(select(is_set, voted, _verbatim("not.b32 $0, $1;", voted)))
    while len(alike) > 2:
        alike[:3] = [_verbatim("lop3.b32 $0, $1, $2, $3, 128;", *alike[:3])]  # the and of three
    return alike[0] & alike[1]


def _verbatim(instruction: str, *operands: Value) -> Value:
    """NVVM would rewrite these into forms that take twice the instructions."""
    return Value(uint32, *assemble(instruction, [I32], [x.ir for x in operands], is_pure=True))


def _start_digits(counters: Pointer, in_line: Value) -> Value:
    """Turn each warp's count of this thread's digit into its first slot in the sorted tile.

    Return how much later the digit starts in the line than in the tile.
    """
    column = counters + thread_index()
    counts = [column[at * DIGITS] for at in range(block_size() // WARP)]
    (in_tile, _), (start, _) = sums_before([sum(counts[1:], counts[0]), in_line])
    slot = in_tile
    for at, count in enumerate(counts):
        column[at * DIGITS], slot = slot, slot + count
    return start - in_tile
