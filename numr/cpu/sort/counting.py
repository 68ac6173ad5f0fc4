"""Counting sorts, for keys that take fewer values than a line has elements."""

from __future__ import annotations

from typing import Any

from numba import types

from numr.cpu.jit import Pointer, Variable, loop, record, shared, staged, when
from numr.cpu.simd import as_pointer, cast, lanes_of, prefetch, splat, stack_array, store
from numr.cpu.sort.keys import Order, decode, each_size, read_keys
from numr.cpu.sort.lines import Line

#: Keys are made this many at a time, and used while they are in the first cache.
BATCH = 512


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
            place = places[digit]
            places[digit] = place + 1
            # The source is the caller's, and another thread may have changed it since it was counted.
            positions[min(place, length - 1)] = start + at
            prefetch(positions + place + 8)
