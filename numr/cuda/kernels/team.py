"""Teams of threads whose size is known only at run time."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from numr.contract import int32
from numr.cuda.jit import (
    WARP,
    Number,
    Value,
    Variables,
    barrier,
    block_index,
    block_size,
    convert,
    loop,
    maximum,
    minimum,
    select,
    shared,
    shuffle_xor,
    thread_index,
    when,
)
from numr.cuda.jit.threads import Combine

WARP_BITS = WARP.bit_length() - 1
#: `(level, whether this thread is in the upper half, the total of the other half)`
Meeting = Callable[[Value, Value, Sequence[Number]], None]


class Team:
    """`2**bits` threads of a block, `2**shift` apart. All of the block must have the same two numbers."""

    def __init__(self, bits: Number, shift: Number) -> None:
        self.bits, self.shift = convert(bits, int32), convert(shift, int32)
        self.size, thread = 1 << self.bits, thread_index()
        self.member = thread >> self.shift & self.size - 1
        #: How many teams the block has, and which of them this is.
        self.count = convert(block_size(), int32) >> self.bits
        self.number = thread >> self.shift + self.bits << self.shift | thread & (1 << self.shift) - 1

    @property
    def number_in_grid(self) -> Value:
        return block_index() * self.count + self.number

    def join(self, state: Sequence[Number], merge: Combine, meet: Meeting | None = None) -> list[Number]:
        """Give each member the total of all, from ever larger halves. The whole block must call this."""
        total, thread, end = Variables(state), thread_index(), self.shift + self.bits

        def take(bit: Value, other: Sequence[Number]) -> None:
            is_upper, own = thread >> bit & 1 != 0, total.values
            if meet:
                meet(bit - self.shift, is_upper, other)
            total.values = merge(select(is_upper, list(other), own), select(is_upper, own, other))

        for bit in loop(self.shift, minimum(end, WARP_BITS)):
            take(bit, shuffle_xor(total.values, 1 << bit))
        if block_size() > WARP:
            slots = [shared(x.dtype, 2 * block_size()) for x in state]
            with when((end > WARP_BITS) & (self.bits > 0)):
                for bit in loop(maximum(self.shift, WARP_BITS), end):
                    place = (bit & 1) * block_size() + thread  # the last level's reads may not be over
                    for slot, x in zip(slots, total.values, strict=True):
                        slot[place] = x
                    barrier()
                    take(bit, [slot[place ^ 1 << bit] for slot in slots])
                barrier()
        return total.values
