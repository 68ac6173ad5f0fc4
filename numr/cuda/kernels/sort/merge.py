"""A stable merge sort of lines that fit shared memory. A team of threads takes each, along merge paths."""

from __future__ import annotations

from numr.contract import DType, int32, int64, uint16
from numr.cuda.jit import (
    Arguments,
    Pointer,
    Value,
    Variable,
    barrier,
    block_index,
    block_size,
    constant,
    convert,
    maximum,
    minimum,
    select,
    shared,
    thread_index,
    when,
    while_,
)
from numr.cuda.kernels.sort.keys import Order


def sort_lines(given: Arguments, raw: DType, is_float: bool, run: int, position: DType) -> None:
    """A thread owns `run` slots. That is odd, so that a warp's runs start in different banks."""
    source, elements, positions = given.pointers((raw, raw, position))
    gives_elements, gives_positions = (x != 0 for x in given.integers(2))
    order, lines = Order.read(given, raw, is_float), given.integer(int64)
    length, team, teams = given.integers(3, int32)
    first_line, pitch = block_index() * teams, team * run
    own_lines, first = convert(minimum(lines - first_line, teams), int32), first_line * length
    source, elements, positions = source + first, elements + first, positions + first
    # A merge reads one key beyond the end.
    keys, origins = shared(order.flip.dtype, block_size() * run + 1), shared(uint16, block_size() * run)

    # Neighbouring threads read and write neighbouring elements. A short line ends in the greatest key.
    slots = [thread_index() + at * block_size() for at in range(run)]
    places = [_divided(slot, pitch) for slot in slots]
    are_inside = [(line < own_lines) & (column < length) for line, column in places]
    pairs = list(zip(places, are_inside, strict=True))
    loaded = [source.get(line * length + column, is_inside) for (line, column), is_inside in pairs]
    for slot, element, is_inside in zip(slots, loaded, are_inside, strict=True):
        keys[slot] = select(is_inside, order.key(element), ~constant(keys.dtype, 0))
    barrier()

    line, member = _divided(thread_index(), team)
    _sort_teams(keys, origins, run, team, member, line < own_lines)

    for slot, ((line, column), is_inside) in zip(slots, pairs, strict=True):
        with when(is_inside):
            start, origin = line * length, convert(origins[slot], int32)
            with when(gives_elements):
                elements[start + column] = source[start + origin]
            with when(gives_positions):
                positions[start + column] = convert(origin, position)


def _divided(slot: Value, divisor: Value) -> tuple[Value, Value]:
    """Both are below 2**15, so a rounded reciprocal is exact."""
    reciprocal = (1 << 30) // divisor + 1
    quotient = convert(convert(slot, int64) * reciprocal >> 30, int32)
    return quotient, slot - quotient * divisor


def _sort_teams(keys: Pointer, origins: Pointer, run: int, team: Value, member: Value, works: Value) -> None:
    """Sort each thread's run in its registers, and merge runs until a team has one."""
    own = thread_index() * run

    def publish(items: list[list[Value]]) -> None:
        for at, (key, origin) in enumerate(items):
            keys[own + at], origins[own + at] = key, convert(origin, uint16)

    # Exchanging only neighbours keeps ties in order.
    items = [[keys[own + at], member * run + at] for at in range(run)]
    for sweep in range(run):
        for at in range(sweep % 2, run - 1, 2):
            a, b = items[at : at + 2]
            items[at : at + 2] = select(b[0] < a[0], [b, a], [a, b])
    publish(items)
    barrier()

    half = Variable(1)
    with while_(lambda: half.value < team):
        rank = member & 2 * half.value - 1
        left = team - (member - rank)
        # A thread without a line merges its own run with nothing.
        start = select(works, own - rank * run, own)
        middle, end = (start + select(works, minimum(x * half.value, left), 1) * run for x in (1, 2))
        merged = _merged(keys, start, middle, end, own - start, run)
        items = [[key, origins[slot]] for key, slot in merged]
        barrier()
        publish(items)
        barrier()
        half.value *= 2


def _merged(
    keys: Pointer, start: Value, middle: Value, end: Value, skipped: Value, run: int
) -> list[list[Value]]:
    """Return the keys and slots that follow the first `skipped` in the merge of two adjacent runs."""
    low, high = Variable(maximum(skipped - (end - middle), 0)), Variable(minimum(skipped, middle - start))
    with while_(lambda: low.value < high.value):
        probe = low.value + high.value >> 1
        is_taken = keys[start + probe] <= keys[middle + skipped - 1 - probe]
        low.value, high.value = select(is_taken, [probe + 1, high.value], [low.value, probe])
    left, right = start + low.value, middle + skipped - low.value
    a, b, merged = keys[left], keys[right], []
    for _ in range(run):
        takes_right = (right < end) & ((left >= middle) | (b < a))
        key, slot = select(takes_right, [b, right], [a, left])
        merged.append([key, slot])
        after = keys[slot + 1]
        a, left, b, right = select(takes_right, [a, left, after, slot + 1], [after, slot + 1, b, right])
    return merged
