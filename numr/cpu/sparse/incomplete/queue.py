"""A priority queue of numbers, as three levels of bits, for when each new member exceeds the last taken."""

from __future__ import annotations

from numr.cpu.jit import Pointer, inline, record
from numr.cpu.sparse.incomplete.columns import Columns
from numr.cpu.text.words import trailing_zeros
from numr.cpu.threads.workspace import Workspace

EMPTY = -1


@record
class Queue:
    """A bit of `groups` says that a word of `words` may have members, and likewise `tops` of `groups`."""

    words: Pointer
    groups: Pointer
    tops: Pointer
    top_count: int

    def clear(self, size: int) -> None:
        for at in range(_all_words(size)):
            self.words[at] = 0

    def add(self, number: int) -> None:
        self.words[number >> 6] |= 1 << (number & 63)
        self.groups[number >> 12] |= 1 << (number >> 6 & 63)
        self.tops[number >> 18] |= 1 << (number >> 12 & 63)

    def take(self, last: int) -> int:
        """Remove and return the least member, or `EMPTY`. `last` was the one before, or is 0."""
        word = last >> 6
        while self.words[word] == 0:
            group = word >> 6
            while self.groups[group] == 0:
                top = group >> 6
                while self.tops[top] == 0:
                    top += 1
                    if top == self.top_count:
                        return EMPTY
                group = _take_lowest(self.tops, top)
            word = _take_lowest(self.groups, group)
        return _take_lowest(self.words, word)


@inline
def take_queue(space: Workspace, a: Columns) -> tuple[Queue, Workspace]:
    size = a.size
    words, space = space.take(a.starts, _all_words(size))
    groups = words + (size >> 6) + 1
    return Queue(words, groups, groups + (size >> 12) + 1, (size >> 18) + 1), space


@inline
def _all_words(size: int) -> int:
    return (size >> 6) + (size >> 12) + (size >> 18) + 3


@inline
def _take_lowest(level: Pointer, at: int) -> int:
    bits = level[at]
    level[at] = bits & (bits - 1)
    return (at << 6) + trailing_zeros(bits)
