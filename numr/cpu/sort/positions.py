"""The stable order of a line: a radix sort from the most significant digit, in the result's own memory.

Bits that all keys share are skipped. If few are left, or few keys are distinct, counting sorts them.
Otherwise a digit is as wide as fits above a position in one 63-bit word, and the vector sort arranges
those words, in which the position breaks ties. Only the runs that tie in one digit, and hold a wanted
rank, go on to the next.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir

from numr.cpu.jit import Entry, Pointer, Tensor, inline, kernel, loop, record, staged, when
from numr.cpu.jit.emitter import I64, call_symbol
from numr.cpu.jit.values import Value, as_value
from numr.cpu.simd import as_bytes, as_pointer, from_lanes, lanes_of, load, stack_array, store
from numr.cpu.sort.counting import BATCH, Digits, count_distinct, count_positions
from numr.cpu.sort.keys import Order, fill, read_keys
from numr.cpu.sort.lines import (
    ITEM_SIZES,
    Line,
    Needs,
    Request,
    entry,
    for_each_piece,
    read_request,
    sort_each_line,
)
from numr.cpu.sort.partition import partition
from numr.cpu.sort.quicksort import Job, arrange
from numr.cpu.sort.scans import find_pair, greater, survey
from numr.cpu.sort.tuning import COUNTED_DIGIT_BITS, HASHED_FROM, LONG
from numr.cpu.threads.state import MOST_THREADS
from numr.cpu.threads.workspace import interrupted, open_workspace

_LEAST = -(1 << 63)
_SURVEY_WORDS = 3 * MOST_THREADS
_FIRST_LOOK, _GATHERED = 16, 64
_GATHERED_WORDS = 2 * _GATHERED


@record
class Words:
    """A line's words, which are `job.keys`, and the elements that they stand for."""

    job: Job
    order: Order
    source: Pointer
    position_bits: int


def argsort_lines() -> Entry:
    return entry(_argsort_lines)


@kernel
def _argsort_lines(scratch: Tensor, tuning: Tensor, words: Tensor, source: Tensor, target: Tensor) -> int:
    request = read_request(tuning, words, source, target)
    needs = Needs(8, 8 * _most_counts(request.length), False)
    return sort_each_line(open_workspace(scratch), request, _argsort_line, needs)


@inline
def _most_counts(length: int) -> int:
    return min(2 * length, 1 << COUNTED_DIGIT_BITS)


@staged
def _bit_length(word: Any) -> Any:
    return 64 - Value(word.type, call_symbol("llvm.ctlz.i64", I64, word.ir, ir.IntType(1)(0)))


@kernel
def _argsort_line(request: Request, line: Line) -> bool:
    order, length = request.order, request.length
    job = Job(as_pointer(line.target, length), request.ranks, request.tuning)
    words = Words(job, order, line.source, _bit_length(length))
    if order.parts == 1 and _ascends(words, length):
        for_each_piece(request, line.threads, _number_piece, words)
        return False
    digits = _varying_digits(request, words, line.threads)
    width = digits.top - digits.bottom
    if order.parts == 1 and width <= COUNTED_DIGIT_BITS and 1 << width <= _most_counts(length):
        count_positions(order, line, length, digits)
        return False
    # Selecting a few ranks is quicker than hashing every key.
    is_whole = request.ranks.count == 1 and request.ranks.bounds[1] - request.ranks.bounds[0] == length
    may_hash = is_whole and order.parts == 1 and length >= HASHED_FROM and digits.base > _LEAST
    if may_hash and count_distinct(order, line, length, _LEAST):
        return False
    for_each_piece(request, line.threads, _pack_piece, words, digits)
    if _sort_by_digit(words, 0, length, digits, line.threads):
        return True
    for_each_piece(request, line.threads, _strip_piece, words)
    return False


@inline
def _ascends(words: Words, length: int) -> bool:
    """Most lines fall within their first few keys, so the first look is short."""
    keys, start, count = stack_array(length, BATCH), 0, min(_FIRST_LOOK, length)
    while count > 1:
        read_keys(words.order, _element(words, start), keys, count)
        if find_pair(keys, 0, count, "falls") < count - 1:
            return False
        start += count - 1
        count = min(BATCH, length - start)
    return True


@staged
def _number_piece(begin: int, end: int, seat: int, words: Words) -> None:
    keys = words.job.keys + begin
    fill(keys, end - begin, lanes_of(keys), lambda at, lanes: _consecutive(begin + at, lanes))


def _consecutive(first: Any, lanes: int) -> Any:
    return from_lanes([as_value(lane) for lane in range(lanes)]) + first


@inline
def _varying_digits(request: Request, words: Words, threads: int) -> Digits:
    """Return the bits of the first keys that can tell them apart, once the least is subtracted."""
    found = stack_array(threads, _SURVEY_WORDS)
    read_keys(words.order, words.source, found, 1)
    first = found[0]
    for seat in range(threads):
        found[3 * seat], found[3 * seat + 1], found[3 * seat + 2] = first, first, 0
    for_each_piece(request, threads, _survey_piece, words, first, found)
    low, high, varying = first, first, 0
    for seat in range(threads):
        low, high = min(low, found[3 * seat]), max(high, found[3 * seat + 1])
        varying |= found[3 * seat + 2]
    top = _bit_length(high - low)
    return Digits(0, low, top, min(top, max(0, _bit_length(varying & -varying) - 1)))


@staged
def _element(words: Words, index: int) -> Any:
    return words.source + index * words.order.size * words.order.parts


@kernel
def _survey_piece(begin: int, end: int, seat: int, words: Words, first: int, found: Pointer) -> None:
    keys, mine = stack_array(first, BATCH), found + 3 * seat
    low, high, varying = mine[0], mine[1], mine[2]
    for start in range(begin, end, BATCH):
        count = min(BATCH, end - start)
        for at in range(count, lanes_of(keys)):
            keys[at] = first
        read_keys(words.order, _element(words, start), keys, count)
        least, greatest, differing = survey(keys, max(count, lanes_of(keys)), first)
        low, high, varying = min(low, least), max(high, greatest), varying | differing
    mine[0], mine[1], mine[2] = low, high, varying


@staged
def _digit_shift(words: Words, digits: Digits) -> Any:
    """Return the lowest bit of the next digit."""
    return greater(digits.top - (63 - words.position_bits), digits.bottom)


@staged
def _word(words: Words, digits: Digits, key: Any, position: Any) -> Any:
    shift = _digit_shift(words, digits)
    return ((key - digits.base) >> shift & ((1 << digits.top - shift) - 1)) << words.position_bits | position


@staged
def _pack(words: Words, digits: Digits, start: int, count: int) -> None:
    keys = words.job.keys + start

    def step(at: Any, lanes: int) -> Any:
        return _word(words, digits, load(keys + at, lanes), _consecutive(start + at, lanes))

    fill(keys, count, lanes_of(keys), step)


@kernel
def _pack_piece(begin: int, end: int, seat: int, words: Words, digits: Digits) -> None:
    for start in range(begin, end, BATCH):
        count = min(BATCH, end - start)
        read_keys(words.order, _element(words, start), words.job.keys + start, count)
        _pack(words, digits, start, count)


@staged
def _position(words: Words, word: Any) -> Any:
    return word & ((1 << words.position_bits) - 1)


@staged
def _strip_piece(begin: int, end: int, seat: int, words: Words) -> None:
    keys = words.job.keys + begin
    fill(keys, end - begin, lanes_of(keys), lambda at, lanes: _position(words, load(keys + at, lanes)))


@staged
def _gather_keys(words: Words, run: Pointer, count: int, part: int, keys: Pointer) -> None:
    """Read the keys of the elements that up to `_GATHERED` words stand for."""
    items, size = as_bytes(stack_array(keys, _GATHERED_WORDS)), words.order.size * words.order.parts
    for width in ITEM_SIZES:
        with when(size == width), loop(0, count) as at:
            store(items + at * width, load(words.source + _position(words, run[at]) * width, width))
    read_keys(words.order, items, keys, count, part)


@kernel
def _repack(words: Words, start: int, stop: int, digits: Digits) -> None:
    keys = stack_array(start, _GATHERED)
    for first in range(start, stop, _GATHERED):
        run, count = words.job.keys + first, min(_GATHERED, stop - first)
        _gather_keys(words, run, count, digits.part, keys)
        for at in range(count):
            run[at] = _word(words, digits, keys[at], _position(words, run[at]))


@inline
def _gather_ties(words: Words, start: int, stop: int) -> None:
    """In each gap between wanted ranks, move the words that tie with a neighbour of the gap up to it."""
    # No position has all its bits set, so every word is less than its digit followed by ones.
    keys, ranks, below_digit = words.job.keys, words.job.ranks, _position(words, -1)
    begin, index = start, ranks.first_after(start)
    while begin < stop:
        end = stop if index == ranks.count else max(begin, min(stop, ranks.bounds[2 * index]))
        if start < begin < end:
            begin += partition(keys + begin, end - begin, keys[begin - 1] | below_digit)
        if begin < end < stop:
            partition(keys + begin, end - begin, keys[end] & ~below_digit)
        begin, index = stop if end == stop else ranks.bounds[2 * index + 1], index + 1


@kernel
def _sort_by_digit(words: Words, start: int, stop: int, digits: Digits, threads: int) -> bool:
    """Arrange words that hold the first of these digits, and then their ties. Return whether interrupted."""
    job, keys = words.job, words.job.keys
    if arrange(job, start, stop, threads):
        return True
    rest = Digits(digits.part, digits.base, _digit_shift(words, digits), digits.bottom)
    if rest.top == rest.bottom:
        if rest.part + 1 == words.order.parts:
            return False
        rest = Digits(1, _LEAST, 64, 64 - 8 * words.order.size)
    _gather_ties(words, start, stop)
    checked, first = start, find_pair(keys, start, stop, "ties", words.position_bits)
    while first < stop - 1:
        end = find_pair(keys, first, stop, "differs", words.position_bits) + 1
        if job.ranks.meets(first, end):
            _repack(words, first, end, rest)
            if _sort_by_digit(words, first, end, rest, threads):
                return True
        if end - checked > job.tuning[LONG]:
            checked = end
            if interrupted():
                return True
        first = find_pair(keys, end, stop, "ties", words.position_bits)
    return False
