"""Calling the kernels for lines of entries. Numba is not imported here."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from numr.contract import int32, int64
from numr.core.backend import HostArray
from numr.cpu.memory import allocator
from numr.cpu.text.layout import (
    BAD_LINE,
    ENTRIES,
    LINES,
    NUMBER_BYTES,
    PADDING,
    REAL,
    REPORT_WORDS,
    SIGNED,
    UNSIGNED,
)
from numr.cpu.threads.state import get_num_threads
from numr.store.loader import load_entry

#: A thread's task parses this many bytes, or prints this many entries.
PIECE_BYTES = 16 << 10
PIECE_ENTRIES = 2048
#: A call has this many tasks for each thread, so that its text stays in their caches.
_PIECES_FOR_EACH_THREAD = 16
_MOST_PIECES = 512

_KINDS = {"f": REAL, "c": REAL, "i": SIGNED, "u": UNSIGNED}
_BYTE, _WORD = np.dtype(np.uint8), np.dtype(np.int64)


class Entries(NamedTuple):
    """Contiguous vectors. The values are float64, complex128, int64 or uint64.

    Where there are no indices, `rows` and `columns` are empty.
    """

    rows: HostArray
    columns: HostArray
    values: HostArray

    def part(self, start: int, stop: int) -> Entries:
        return Entries(self.rows[start:stop], self.columns[start:stop], self.values[start:stop])


def block_bytes() -> int:
    """Return how much text is best parsed at a time."""
    return PIECE_BYTES * _pieces_in_a_call()


class ParsedLines:
    """The entries of `text[:length]`, which is whole lines and is followed by `PADDING` bytes.

    They begin with indices if there is a `shape`. `count` and `lines` say how many entries and lines come
    before `bad_line`, which is the position of the first line that is no entry, or None.
    """

    def __init__(
        self, text: HostArray, length: int, shape: tuple[int, int] | None, parts: int, dtype: np.dtype[Any]
    ) -> None:
        self._indices = 2 if shape else 0
        width = self._indices + parts
        # One size for every block lets the pool lend the same memory again.
        self._table = allocator((width, len(text) // (2 * width)), _WORD)()
        self._reports = np.empty((min(length // PIECE_BYTES + 1, _MOST_PIECES), REPORT_WORDS), _WORD)
        form = self._indices, *(shape or (0, 0)), _KINDS[dtype.kind]
        _entry("reading", "parse_entries")(text, length, self._table, self._reports, *form)
        self.count = self.lines = 0
        self.bad_line: int | None = None
        for report in self._reports.tolist():
            self.count += report[ENTRIES]
            self.lines += report[LINES]
            if report[BAD_LINE] >= 0:
                self.bad_line = report[BAD_LINE]
                break

    def place(self, entries: Entries, start: int) -> None:
        """Store them from entry `start` on. There must be room, and no bad line."""
        place = _entry("reading", "place_entries", entries.rows.itemsize)
        place(self._table, self._reports, self._indices, start, *entries)


def printed_lines(entries: Entries, has_values: bool, precision: int) -> Iterator[memoryview]:
    """Yield the lines in pieces, each of which lasts until the next is asked for."""
    count, kind = len(entries.values), _KINDS[entries.values.dtype.kind]
    numbers = 2 * bool(len(entries.rows)) + has_values * entries.values.itemsize // 8
    width = min(count, PIECE_ENTRIES) * numbers * NUMBER_BYTES + PADDING
    pieces = min(count // PIECE_ENTRIES + 1, _pieces_in_a_call())
    rooms, lengths = allocator((pieces, width), _BYTE)(), np.empty(pieces, _WORD)
    print_entries = _entry("writing", "print_entries", entries.rows.itemsize)
    for start in range(0, count, pieces * PIECE_ENTRIES):
        rows, columns, values = entries.part(start, start + pieces * PIECE_ENTRIES)
        print_entries(rooms, lengths, rows, columns, _words(values)[:, : 2 * has_values], kind, precision)
        for piece, length in enumerate(lengths.tolist()):
            yield rooms[piece, :length].data


def mirror_entries(entries: Entries, count: int, flips: int) -> tuple[int, int]:
    """Append the images of `count` entries, and return how many lay below the diagonal and above it."""
    rows, columns, values = entries
    sides = np.empty(2, _WORD)
    mirror = _entry("mirroring", "mirror_entries", rows.itemsize)
    mirror(rows, columns, _words(values), count, _KINDS[values.dtype.kind], flips, sides)
    return int(sides[0]), int(sides[1])


def unfold_triangle(triangle: HostArray, order: int, has_diagonal: bool, flips: int) -> HostArray:
    """Return the square whose lower triangle has these columns."""
    square = allocator((order, order), triangle.dtype)()
    unfold = _entry("mirroring", "unfold_triangle")
    unfold(triangle, _words(square), int(not has_diagonal), _KINDS[triangle.dtype.kind], flips)
    return square


def _pieces_in_a_call() -> int:
    return min(_PIECES_FOR_EACH_THREAD * get_num_threads(), _MOST_PIECES)


def _words(values: HostArray) -> HostArray:
    return values.view(_WORD).reshape(*values.shape, values.itemsize // 8)


@functools.cache
def _entry(module: str, factory: str, *index_bytes: int) -> Callable[..., int]:
    return load_entry(f"numr.cpu.text.{module}", factory, *(int32 if x == 4 else int64 for x in index_bytes))
