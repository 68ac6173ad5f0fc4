"""The stable order of a line: a radix sort from the most significant digit, in the result's own memory.

Bits that all keys share are skipped. If few are left, counting sorts by them. Otherwise a digit is as wide
as fits above a position in one 63-bit word, and the vector sort arranges those words, in which the
position breaks ties. Only the runs that tie in one digit, and hold a wanted rank, go on to the next.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir

from numr.cpu.jit import Entry, Pointer, Tensor, inline, kernel, record, staged
from numr.cpu.jit.emitter import I64, call_symbol
from numr.cpu.jit.values import Value, as_value
from numr.cpu.simd import as_pointer, from_lanes, lanes_of, load, prefetch, stack_array, store
from numr.cpu.sort.counting import BATCH, Digits, count_positions
from numr.cpu.sort.keys import Order, key_at, read_keys, sweep
from numr.cpu.sort.lines import Line, Needs, Request, entry, read_request, sort_each_line
from numr.cpu.sort.partition import partition
from numr.cpu.sort.quicksort import Job, arrange
from numr.cpu.sort.scans import find_pair, greater, survey
from numr.cpu.sort.tuning import COUNTED_BITS, LONG, PIECE
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.state import MOST_THREADS
from numr.cpu.threads.workspace import ceil_div, interrupted, open_workspace

_LEAST = -(1 << 63)
_SURVEY_WORDS = 3 * MOST_THREADS
_GATHERS_AHEAD = 16


@record
class Words:
    """A line's words, which are `job.keys`, and the elements that they stand for."""

    job: Job
    order: Order
    source: Pointer
    length: int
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
    return min(2 * length, 1 << COUNTED_BITS)


@staged
def _bit_length(word: int) -> Any:
    return 64 - Value(word.type, call_symbol("llvm.ctlz.i64", I64, word.ir, ir.IntType(1)(0)))


@kernel
def _argsort_line(request: Request, line: Line) -> bool:
    order, length = request.order, request.length
    job = Job(as_pointer(line.target, length), request.ranks, request.tuning)
    words, pieces = (
        Words(job, order, line.source, length, _bit_length(length)),
        ceil_div(length, job.tuning[PIECE]),
    )
    digits = _varying_digits(words, pieces, line.threads)
    width = digits.top - digits.bottom
    if order.parts == 1 and width <= COUNTED_BITS and 1 << width <= _most_counts(length):
        count_positions(order, line, length, digits)
        return False
    parallel_for(pieces, line.threads, _pack_piece, words, digits)
    if _sort_by_digit(words, 0, length, digits, line.threads):
        return True
    parallel_for(pieces, line.threads, _strip_piece, words)
    return False


@inline
def _varying_digits(words: Words, pieces: int, threads: int) -> Digits:
    """Return the bits of the first keys that can tell them apart, once the least is subtracted."""
    found, first = stack_array(pieces, _SURVEY_WORDS), key_at(words.order, words.source, 0, 0)
    for seat in range(threads):
        found[3 * seat], found[3 * seat + 1], found[3 * seat + 2] = first, first, 0
    parallel_for(pieces, threads, _survey_piece, words, first, found)
    low, high, varying = first, first, 0
    for seat in range(threads):
        low, high = min(low, found[3 * seat]), max(high, found[3 * seat + 1])
        varying |= found[3 * seat + 2]
    top = _bit_length(high - low)
    return Digits(0, low, top, min(top, max(0, _bit_length(varying & -varying) - 1)))


@staged
def _element(words: Words, index: int) -> Any:
    return words.source + index * words.order.size * words.order.parts


@inline
def _piece(words: Words, index: int) -> tuple[int, int]:
    piece = words.job.tuning[PIECE]
    return index * piece, min((index + 1) * piece, words.length)


@kernel
def _survey_piece(index: int, seat: int, words: Words, first: int, found: Pointer) -> None:
    keys, mine = stack_array(first, BATCH), found + 3 * seat
    low, high, varying = mine[0], mine[1], mine[2]
    begin, end = _piece(words, index)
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

    def step(at: Any, lanes: int) -> None:
        positions = from_lanes([as_value(lane) for lane in range(lanes)]) + (start + at)
        store(keys + at, _word(words, digits, load(keys + at, lanes), positions))

    sweep(count, lanes_of(keys), step)


@kernel
def _pack_piece(index: int, seat: int, words: Words, digits: Digits) -> None:
    begin, end = _piece(words, index)
    for start in range(begin, end, BATCH):
        count = min(BATCH, end - start)
        read_keys(words.order, _element(words, start), words.job.keys + start, count)
        _pack(words, digits, start, count)


@staged
def _position(words: Words, word: Any) -> Any:
    return word & ((1 << words.position_bits) - 1)


@staged
def _strip_piece(index: int, seat: int, words: Words) -> None:
    begin, end = _piece(words, index)
    keys = words.job.keys + begin
    sweep(
        end - begin,
        lanes_of(keys),
        lambda at, lanes: store(keys + at, _position(words, load(keys + at, lanes))),
    )


@inline
def _repack(words: Words, start: int, stop: int, digits: Digits) -> None:
    keys = words.job.keys
    for at in range(start, stop):
        prefetch(_element(words, _position(words, keys[min(at + _GATHERS_AHEAD, stop - 1)])))
        position = _position(words, keys[at])
        keys[at] = _word(words, digits, key_at(words.order, words.source, position, digits.part), position)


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
