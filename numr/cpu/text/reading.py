"""Lines of entries: optionally a row and a column, counted from 1, and then a few numbers.

Threads parse pieces of a text into a table, which has a row of words for each position in a line. Then they
move the words to their places, which by then are known.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64, uint8
from numr.cpu.jit import Entry, Pointer, Tensor, inline, kernel, record
from numr.cpu.simd import any_lane, first_lanes, load_first
from numr.cpu.text.layout import BAD_LINE, ENTRIES, FIRST_SLOT, LINES, REPORT_WORDS, SIGNED
from numr.cpu.text.parsing import LANES, parse_words
from numr.cpu.text.splitting import Batch, line_start, new_batch, split_lines
from numr.cpu.threads.pool import parallel_for, thread_count


@record
class Format:
    """A line has `indices` indices, which is 0 or 2, and then numbers of one kind."""

    indices: int
    rows: int
    columns: int
    kind: int


def parse_entries() -> Entry:
    """`text[:length]` is whole lines. The table has room for `length // 2` words."""
    return Entry(_parse_entries, uint8, int, int64, int64, int, int, int, int)


def place_entries(index: DType) -> Entry:
    """Move what was parsed to `rows`, `columns` and the words of `values`, from entry `start` on."""
    return Entry(_place_entries, int64, int64, int, int, index, index, int64)


@kernel
def _parse_entries(
    text: Tensor,
    length: int,
    table: Tensor,
    reports: Tensor,
    indices: int,
    rows: int,
    columns: int,
    kind: int,
) -> None:
    form = Format(indices, rows, columns, kind)
    parallel_for(reports.shape[0], thread_count(), _parse_piece, text.data, length, table, reports, form)


@kernel
def _parse_piece(
    piece: int, seat: int, text: Pointer, length: int, table: Tensor, reports: Tensor, form: Format
) -> None:
    """Parse the lines that start within this piece."""
    pieces, width, report = reports.shape[0], table.shape[0], reports.data + REPORT_WORDS * piece
    stop = length * (piece + 1) // pieces
    at = line_start(text, length * piece // pieces, stop)
    slot = at // (2 * width)  # since each word takes a character and a space at least
    batch, entries, lines, bad_line = new_batch(), 0, 0, -1
    while at < stop and bad_line < 0:
        count, at, lines, is_ragged = split_lines(text, at, stop, lines, width, batch)
        parsed = _parse_batch(text, batch, count, table, slot + entries, form)
        entries += parsed
        if parsed < count:
            bad_line, lines = batch.starts[parsed], batch.numbers[parsed]
        elif is_ragged:
            bad_line = at
    report[FIRST_SLOT], report[ENTRIES], report[LINES], report[BAD_LINE] = slot, entries, lines, bad_line


@inline
def _parse_batch(text: Pointer, batch: Batch, count: int, table: Tensor, slot: int, form: Format) -> int:
    """Return how many lines come before the first that is malformed."""
    for position in range(table.shape[0]):
        values, is_index = table.data + position * table.shape[1] + slot, position < form.indices
        starts, stops = batch.bounds(2 * position), batch.bounds(2 * position + 1)
        count = parse_words(text, starts, stops, count, SIGNED if is_index else form.kind, values)
        if is_index:
            count = _count_inside(values, count, form.rows if position == 0 else form.columns)
    return count


@inline
def _count_inside(indices: Pointer, count: int, size: int) -> int:
    """Return how many indices precede the first that is not from 1 to `size`."""
    for group in range(0, count, LANES):
        some = load_first(indices + group, count - group, LANES)
        if any_lane(((some < 1) | (some > size)) & first_lanes(count - group, LANES)):
            for at in range(group, count):
                if not 0 < indices[at] <= size:
                    return at
    return count


@kernel
def _place_entries(
    table: Tensor, reports: Tensor, indices: int, start: int, rows: Tensor, columns: Tensor, values: Tensor
) -> None:
    targets = rows.data, columns.data, values.data
    parallel_for(reports.shape[0], thread_count(), _place_piece, table, reports.data, indices, start, targets)


@kernel
def _place_piece(
    piece: int, seat: int, table: Tensor, reports: Pointer, indices: int, start: int, targets: Any
) -> None:
    rows, columns, values = targets
    for earlier in range(piece):
        start += reports[REPORT_WORDS * earlier + ENTRIES]
    report, parts, stride = reports + REPORT_WORDS * piece, table.shape[0] - indices, table.shape[1]
    words, count = table.data + report[FIRST_SLOT], report[ENTRIES]
    for entry in range(count if indices > 0 else 0):
        rows[start + entry], columns[start + entry] = words[entry] - 1, words[stride + entry] - 1
    for part in range(parts):
        source, target = words + (indices + part) * stride, values + parts * start + part
        for entry in range(count):
            target[parts * entry] = source[entry]
