"""Counting sorts, for keys that take far fewer values than a line has elements."""

from __future__ import annotations

from typing import Any

from numba import types

from numr.cpu.jit import Pointer, Variable, inline, loop, record, shared, staged, when
from numr.cpu.simd import as_pointer, cast, lanes_of, prefetch, splat, stack_array, store
from numr.cpu.sort.keys import Order, decode, each_size, read_keys
from numr.cpu.sort.lines import Line

#: Keys are made this many at a time, and used while they are in the first cache.
BATCH = 512
#: A hash table of the distinct keys is kept so empty that a lookup seldom takes a second step.
_SLOT_BITS, _MOST_DISTINCT = 10, 128
_SLOTS = 1 << _SLOT_BITS
_GOLDEN_FRACTION = 0x9E3779B97F4A7C15 - (1 << 64)


@record
class Digits:
    """What is still to be sorted by: bits `bottom` up to `top` of `key - base`, for one part's keys."""

    part: int
    base: int
    top: int
    bottom: int


@staged
def _fill(target: Pointer, start: Any, stop: Any, length: Any, value: Any) -> None:
    """Fill a range of a line, and maybe a little of the line after it."""
    lanes = lanes_of(target)
    with when(stop + lanes <= length):
        store(target + start, splat(value, target))
        with loop(start + lanes, stop, lanes) as at:
            store(target + at, splat(value, target))
    with when(stop + lanes > length), loop(start, stop) as at:
        target[at] = value


@staged
def _count_values(order: Order, line: Line, length: int) -> None:
    counts = as_pointer(line.spare, types.int64)
    codes, values = stack_array(types.int32, 256), stack_array(types.int16, 256)
    for kind in each_size(order.size, (1, 2)):
        source, target, batch = (as_pointer(x, kind) for x in (line.source, line.target, values))
        patterns, written = 1 << kind.bitwidth, Variable(0)
        with loop(0, patterns) as pattern:
            counts[pattern] = 0
        with loop(0, length) as at:
            counts[cast(source[at], types.int64) & patterns - 1] += 1
        # Decoding every code in turn lists the bit patterns in their sorted order.
        with loop(-patterns // 2, patterns // 2, 256) as first:
            with loop(0, 256) as at:
                codes[at] = (first + at) << 32 - kind.bitwidth
            decode(order, codes, values, cast(256, types.int64))
            with loop(0, 256) as at:
                start = written.value
                written.value += counts[cast(batch[at], types.int64) & patterns - 1]
                _fill(target, start, written.value, length, batch[at])


@shared
def count_values(order: Order, line: Line, length: int) -> None:
    """Sort elements of one or two bytes. The line's spare memory holds a count for each bit pattern."""
    _count_values(order, line, length)


@shared
def count_positions(order: Order, line: Line, length: int, digits: Digits) -> None:
    """Write the stable order of real elements that differ in one digit, each value of which has a count."""
    places, positions = as_pointer(line.spare, length), as_pointer(line.target, length)
    keys, mask = stack_array(length, BATCH), (1 << digits.top - digits.bottom) - 1
    for digit in range(mask + 1):
        places[digit] = 0
    for start in range(0, length, BATCH):
        count = min(BATCH, length - start)
        read_keys(order, line.source + start * order.size, keys, count)
        for at in range(count):
            places[(keys[at] - digits.base) >> digits.bottom & mask] += 1
    total = 0
    for digit in range(mask + 1):
        total, places[digit] = total + places[digit], total
    for start in range(0, length, BATCH):
        count = min(BATCH, length - start)
        read_keys(order, line.source + start * order.size, keys, count)
        for at in range(count):
            digit = (keys[at] - digits.base) >> digits.bottom & mask
            _append(positions, length, places + digit, start + at)


@inline
def _append(positions: Pointer, length: int, next_place: Pointer, position: int) -> None:
    place = next_place[0]
    next_place[0] = place + 1
    # The source is the caller's, and another thread may have changed it since it was counted.
    positions[min(place, length - 1)] = position
    prefetch(positions + place + 8)


@inline
def _slot_of(table: Pointer, vacant: int, key: int) -> int:
    """Return the slot that holds the key, or else the vacant one where it belongs."""
    slot = (key ^ key >> 32) * _GOLDEN_FRACTION >> 64 - _SLOT_BITS & _SLOTS - 1
    while table[slot] != key and table[slot] != vacant:
        slot = slot + 1 & _SLOTS - 1
    return slot


@shared
def count_distinct(order: Order, line: Line, length: int, vacant: int) -> bool:
    """Write the stable order of real elements if few are distinct, and return whether they were.

    No key is `vacant`.
    """
    table, places = stack_array(length, _SLOTS), stack_array(length, _SLOTS)
    keys, used, distinct = stack_array(length, BATCH), stack_array(length, _MOST_DISTINCT), 0
    for slot in range(_SLOTS):
        table[slot], places[slot] = vacant, 0
    for start in range(0, length, BATCH):
        count = min(BATCH, length - start)
        read_keys(order, line.source + start * order.size, keys, count)
        for at in range(count):
            slot = _slot_of(table, vacant, keys[at])
            if table[slot] == vacant:
                if distinct == _MOST_DISTINCT:
                    return False
                table[slot], used[distinct] = keys[at], slot
                distinct += 1
            places[slot] += 1
    for at in range(distinct):
        keys[at] = 0
        for other in range(distinct):
            keys[at] += places[used[other]] * int(table[used[other]] < table[used[at]])
    for at in range(distinct):
        places[used[at]] = keys[at]
    positions = as_pointer(line.target, length)
    for start in range(0, length, BATCH):
        count = min(BATCH, length - start)
        read_keys(order, line.source + start * order.size, keys, count)
        for at in range(count):
            _append(positions, length, places + _slot_of(table, vacant, keys[at]), start + at)
    return True
