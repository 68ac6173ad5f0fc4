"""Sorting as many keys as the registers hold, with Batcher's networks.

Each bit of a key's place in the sorted order belongs either to its register's number or to its lane's.
A step compares places that differ in one bit, which needs no shuffle if the bit is a register's. So a
lane bit is first exchanged with the register bit that is wanted last, and stays there for later steps.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from numba import types

from numr.cpu.jit import Pointer, Variable, kernel, loop, staged, when
from numr.cpu.simd import (
    LEVEL,
    bit_cast,
    first_lanes,
    lanes_of,
    load,
    select,
    shuffle,
    size_of,
    stack_array,
    store,
)
from numr.cpu.sort.partition import partition
from numr.cpu.sort.scans import greater, lesser, survey

LEAF_VECTORS = LEVEL.registers

_MAGNITUDE, _LEAST_NORMAL = (1 << 63) - 1, 1 << 52
#: The farthest that a 64-bit key may lie from the centre, and still be read as a finite normal float.
_REACH = (0x7FE << 52) - 4


def _odd_even_pairs(count: int) -> Iterator[tuple[int, int]]:
    """Yield the comparisons of the odd-even merge sort of a power of two."""
    for level in range(count.bit_length() - 1):
        run = 1 << level
        for gap in (run >> halvings for halvings in range(level + 1)):
            for low in range(count - gap):
                if (low // gap) % 2 == (gap < run) and low // (2 * run) == (low + gap) // (2 * run):
                    yield low, low + gap


class _Registers:
    """Vectors, and which bit of the sorted order each bit of a register's or lane's number stands for."""

    def __init__(self, vectors: list[Any]) -> None:
        self.vectors, self.lanes = vectors, vectors[0].type.lanes
        self.register_bits = list(range(len(vectors).bit_length() - 1))
        self.lane_bits = [len(self.register_bits) + at for at in range(self.lanes.bit_length() - 1)]

    def compare(self, low: int, high: int) -> None:
        a, b = self.vectors[low], self.vectors[high]
        self.vectors[low], self.vectors[high] = lesser(a, b), greater(a, b)

    def pairs(self, bit: int) -> list[tuple[int, int]]:
        step = 1 << self.register_bits.index(bit)
        return [(low, low | step) for low in range(len(self.vectors)) if not low & step]

    def exchange(self, lane_bit: int, register_bit: int) -> None:
        at = self.lane_bits.index(lane_bit)
        width = 1 << at
        sources = [lane & ~width | (self.lanes if lane & width else 0) for lane in range(self.lanes)]
        for low, high in self.pairs(register_bit):
            a, b = self.vectors[low], self.vectors[high]
            self.vectors[low] = shuffle(a, b, sources)
            self.vectors[high] = shuffle(a, b, [source | width for source in sources])
        self.lane_bits[at] = register_bit
        self.register_bits[self.register_bits.index(register_bit)] = lane_bit

    def reverse_upper_runs(self, bit: int) -> None:
        """Reverse the runs whose places have this bit, so that each makes a bitonic pair with the last."""
        registers, lanes = (
            sum(1 << at for at, other in enumerate(bits) if other < bit)
            for bits in (self.register_bits, self.lane_bits)
        )
        before = list(self.vectors)
        for _, high in self.pairs(bit):
            vector = before[high ^ registers]
            self.vectors[high] = shuffle(vector, vector, [lane ^ lanes for lane in range(self.lanes)])

    def in_memory_order(self) -> list[Any]:
        count = len(self.lane_bits)
        for bit in [x for x in self.lane_bits if x >= count]:
            self.exchange(bit, min(self.register_bits))

        def holder(place: int, bits: list[int]) -> int:
            return sum((place >> bit & 1) << at for at, bit in enumerate(bits))

        lanes = [holder(place, self.lane_bits) for place in range(self.lanes)]
        rows = (self.vectors[holder(row << count, self.register_bits)] for row in range(len(self.vectors)))
        return [shuffle(vector, vector, lanes) for vector in rows]


def _sorted_vectors(vectors: list[Any]) -> list[Any]:
    """Sort each lane down the registers, and then merge the lanes bitonically."""
    state = _Registers(vectors)
    for low, high in _odd_even_pairs(len(vectors)):
        state.compare(low, high)
    steps = [(bit, bit == top) for top in state.lane_bits for bit in range(top, -1, -1)]
    # A bit that is not compared again should leave the registers if it ends as a lane bit: the low ones.
    uses = [*(bit for bit, _ in steps), *range(steps[-1][0] + len(steps), -1, -1)]
    for now, (bit, starts_merge) in enumerate(steps):
        if bit in state.lane_bits:
            state.exchange(bit, max(state.register_bits, key=uses[now:].index))
        if starts_merge:
            state.reverse_upper_runs(bit)
        for low, high in state.pairs(bit):
            state.compare(low, high)
    return state.in_memory_order()


def _as_comparable(keys: Any, centre: Any) -> Any:
    """Read 64-bit keys as floats in the same order: x86 compares those at least twice as quickly."""
    if size_of(keys) < 8:
        return keys
    offset = keys - centre
    return bit_cast(select(offset < 0, offset ^ _MAGNITUDE, offset) + _LEAST_NORMAL, types.float64)


def _as_keys(comparable: Any, centre: Any) -> Any:
    if size_of(comparable) < 8:
        return comparable
    bits = bit_cast(comparable, types.int64) - _LEAST_NORMAL
    return select(bits < 0, bits ^ _MAGNITUDE, bits) + centre


def _sort_rows(keys: Pointer, count: Any, low: Any, high: Any, rows: int, spare: Pointer) -> None:
    """Sort keys that fill at least half of `rows` vectors. A vector that would overrun starts early."""
    lanes, half = lanes_of(keys), rows // 2
    starts = [row * lanes if row < half else lesser(count - lanes, row * lanes) for row in range(rows)]
    vectors, centre = [load(keys + start) for start in starts], (low >> 1) + (high >> 1)
    for row in range(half, rows):
        vectors[row] = select(first_lanes((row + 1) * lanes - count, lanes), high, vectors[row])
    for row, vector in enumerate(_sorted_vectors([_as_comparable(x, centre) for x in vectors])):
        if row < half:
            store(keys + row * lanes, _as_keys(vector, centre))
        if row >= half - 1:
            store(spare + row * lanes, _as_keys(vector, centre))
    for start in starts[half:]:
        store(keys + start, load(spare + start))


@staged
def _sort_in_registers(keys: Pointer, count: int, low: int, high: int) -> None:
    lanes = lanes_of(keys)
    spare = stack_array(keys, LEAF_VECTORS * lanes)
    for rows in (1 << power for power in range(1, LEAF_VECTORS.bit_length())):
        with when((count > (rows // 2 * lanes if rows > 2 else 0)) & (count <= rows * lanes)):
            _sort_rows(keys, count, low, high, rows, spare)


@staged
def _sort_few(keys: Pointer, count: int) -> None:
    """Sort by insertion, without a branch on any key."""
    with loop(1, count) as end:
        carried = Variable(keys[end])
        with loop(0, end) as at:
            key = keys[at]
            keys[at], carried.value = lesser(key, carried.value), greater(key, carried.value)
        keys[end] = carried.value


@kernel
def sort_leaf(keys: Pointer, count: int, low: int, high: int) -> None:
    """Sort up to `LEAF_VECTORS` vectors of keys, which lie from `low` to `high`."""
    if count < lanes_of(keys):
        return _sort_few(keys, count)
    if (high >> 1) - (low >> 1) > _REACH:
        low, high, _ = survey(keys, count, 0)
    if (high >> 1) - (low >> 1) <= _REACH:
        return _sort_in_registers(keys, count, low, high)
    negatives = partition(keys, count, 0)
    sort_leaf(keys, negatives, low, -1)
    return sort_leaf(keys + negatives, count - negatives, 0, high)
