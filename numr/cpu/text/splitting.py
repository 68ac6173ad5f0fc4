"""Finding the words of a batch of lines. Blank lines, and all after a percent sign, are passed over."""

from __future__ import annotations

import functools
import operator
from typing import Any

from numr.contract import int64
from numr.cpu.jit import Pointer, inline, kernel, record, staged
from numr.cpu.simd import load, select, stack_array, store
from numr.cpu.text.parsing import LANES
from numr.cpu.text.words import bits_of, count_ones, trailing_zeros

_TAB, _LINE_FEED, _RETURN, _SPACE, _PERCENT = b"\t\n\r %"
_WINDOW = 64
_LINES = 128
_MOST_WORDS = 4


@record
class Batch:
    """For each line that has words: where it starts, how many lines precede it, and its words' bounds.

    `edges` has a bit at each bound, from the line's start, or is 0 if they were stored one by one.
    """

    starts: Pointer
    numbers: Pointer
    edges: Pointer
    all_bounds: Pointer

    def bounds(self, bound: int) -> Pointer:
        """Return where the first word of each line starts for 0, where it stops for 1, and so on."""
        return self.all_bounds + bound * _LINES


@staged
def new_batch() -> Any:
    return Batch(*(stack_array(int64, rows * _LINES) for rows in (1, 1, 1, 2 * _MOST_WORDS)))


@kernel
def line_start(text: Pointer, at: int, stop: int) -> int:
    """Return the first position from `at` on where a line starts, or `stop`."""
    while (
        0 < at < stop and text[at - 1] != _LINE_FEED and (text[at - 1] != _RETURN or text[at] == _LINE_FEED)
    ):
        at += 1
    return at


@inline
def split_lines(text: Pointer, at: int, stop: int, lines: int, width: int, batch: Batch) -> Any:
    """Fill the batch with lines that start before `stop`, until one has not `width` words.

    Return their count, the position and the number of the next line, and whether that is such a one.
    """
    count, is_ragged = 0, False
    while at < stop and count < _LINES:
        batch.starts[count], batch.numbers[count] = at, lines
        batch.edges[count], length, is_short = _find_edges(text + at)
        found = count_ones(batch.edges[count]) >> 1
        if not is_short:
            batch.edges[count] = 0
            found, length = _split_any_line(text, at, batch, count)
        if found == width:
            count += 1
        elif found > 0:
            is_ragged = True
            break
        at, lines = at + length, lines + 1
    for spare in range(count, count + (-count & LANES - 1)):
        batch.starts[spare], batch.edges[spare] = 0, -1
    for group in range(0, count, LANES):
        _store_bounds(batch, group, width)
    return count, at, lines, is_ragged


@staged
def _find_edges(text: Pointer) -> Any:
    """Return a line's edges and its length, and whether it fits in the window and has no comment."""
    characters = load(text, _WINDOW)
    is_feed, is_return = characters == _LINE_FEED, characters == _RETURN
    breaks = bits_of(is_feed | is_return)
    before = ~breaks & breaks - 1
    last = trailing_zeros(bits_of(is_feed | is_return & (load(text + 1, _WINDOW) != _LINE_FEED)))
    filled = before & ~bits_of((characters == _SPACE) | (characters == _TAB))
    is_short = (last < _WINDOW) & (before & bits_of(characters == _PERCENT) == 0)
    return filled ^ filled << 1, last + 1, is_short


@inline
def _store_bounds(batch: Batch, group: int, width: int) -> None:
    starts, edges = load(batch.starts + group, LANES), load(batch.edges + group, LANES)
    for bound in range(2 * width):
        bounds = batch.bounds(bound) + group
        store(bounds, select(edges == 0, load(bounds, LANES), starts + trailing_zeros(edges)))
        edges &= edges - 1


@kernel
def _split_any_line(text: Pointer, start: int, batch: Batch, line: int) -> Any:
    """Store the bounds of a line's first few words, and return the count of all and the line's length."""
    count, at = 0, _skip_spaces(text, start)
    while not _is_break(text[at]) and text[at] != _PERCENT:
        first, step = at, _WINDOW
        while step == _WINDOW:
            step = _word_length(text + at)
            at += step
        if count < _MOST_WORDS:
            batch.bounds(2 * count)[line], batch.bounds(2 * count + 1)[line] = first, at
        count, at = count + 1, _skip_spaces(text, at)
    while not _is_break(text[at]):
        at += 1
    return count, at + 1 + int(text[at] == _RETURN and text[at + 1] == _LINE_FEED) - start


@staged
def _word_length(text: Pointer) -> Any:
    characters = load(text, _WINDOW)
    ends = (characters == end for end in (_SPACE, _TAB, _LINE_FEED, _RETURN, _PERCENT))
    return trailing_zeros(bits_of(functools.reduce(operator.or_, ends)))


@inline
def _is_break(character: int) -> bool:
    return (character == _LINE_FEED) | (character == _RETURN)


@inline
def _skip_spaces(text: Pointer, at: int) -> int:
    while text[at] == _SPACE or text[at] == _TAB:
        at += 1
    return at
