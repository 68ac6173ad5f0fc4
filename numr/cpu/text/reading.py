"""Lines of entries: optionally a row and a column, counted from 1, and then a few numbers.

Threads parse pieces of a text into words, and then move those to their places, which by then are known.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64, uint8
from numr.cpu.jit import Entry, Pointer, Tensor, inline, kernel, record
from numr.cpu.text.layout import BAD_LINE, ENTRIES, FIRST_WORD, LINES, REAL, REPORT_WORDS, SIGNED
from numr.cpu.text.parsing import MALFORMED, parse_index, parse_integer, parse_real
from numr.cpu.threads.pool import parallel_for, thread_count

_TAB, _LINE_FEED, _RETURN, _SPACE, _PERCENT = b"\t\n\r %"


@record
class Format:
    """A line has `indices` indices, which is 0 or 2, and `parts` numbers of one kind."""

    indices: int
    rows: int
    columns: int
    parts: int
    kind: int


def parse_entries() -> Entry:
    """`text[:length]` is whole lines. `words` has room for `length // 2`."""
    return Entry(_parse_entries, uint8, int, int64, int64, int, int, int, int, int)


def place_entries(index: DType) -> Entry:
    """Move what was parsed to `rows`, `columns` and the words of `values`, from entry `start` on."""
    return Entry(_place_entries, int64, int64, int, int, int, index, index, int64)


@kernel
def _parse_entries(
    text: Tensor,
    length: int,
    words: Tensor,
    reports: Tensor,
    indices: int,
    rows: int,
    columns: int,
    parts: int,
    kind: int,
) -> None:
    pieces, form = reports.shape[0], Format(indices, rows, columns, parts, kind)
    parallel_for(
        pieces, thread_count(), _parse_piece, text.data, length, pieces, words.data, reports.data, form
    )


@kernel
def _parse_piece(
    piece: int,
    seat: int,
    text: Pointer,
    length: int,
    pieces: int,
    words: Pointer,
    reports: Pointer,
    form: Format,
) -> None:
    """Parse the lines that start within this piece."""
    stop = length * (piece + 1) // pieces
    at = _line_start(text, length * piece // pieces, stop)
    report = reports + REPORT_WORDS * piece
    # Each word takes a digit and a space at least.
    report[FIRST_WORD], report[BAD_LINE] = at // 2, -1
    words += report[FIRST_WORD]
    entries, lines = 0, 0
    while at < stop:
        start = at
        at = _skip_spaces(text, at)
        if not _is_break(text[at]) and text[at] != _PERCENT:
            at = _parse_entry(text, at, words, form)
            if at == MALFORMED:
                report[BAD_LINE] = start
                break
            words += form.indices + form.parts
            entries += 1
        while not _is_break(text[at]):
            at += 1
        at += 2 if text[at] == _RETURN and text[at + 1] == _LINE_FEED else 1
        lines += 1
    report[ENTRIES], report[LINES] = entries, lines


@inline
def _parse_entry(text: Pointer, at: int, words: Pointer, form: Format) -> int:
    """Return where the line's break or comment starts."""
    for axis in range(form.indices):
        index, at = parse_index(text, at)
        at = _skip_gap(text, at)
        if at == MALFORMED or not 0 < index <= (form.rows if axis == 0 else form.columns):
            return MALFORMED
        words[axis] = index - 1
    for part in range(form.parts):
        if form.kind == REAL:
            value, at = parse_real(text, at)
        else:
            value, at = parse_integer(text, at, form.kind == SIGNED)
        at = _skip_gap(text, at)
        if at == MALFORMED:
            return MALFORMED
        words[form.indices + part] = value
    return at if _is_break(text[at]) or text[at] == _PERCENT else MALFORMED


@inline
def _is_break(character: int) -> bool:
    return (character == _LINE_FEED) | (character == _RETURN)


@inline
def _skip_spaces(text: Pointer, at: int) -> int:
    while text[at] == _SPACE or text[at] == _TAB:
        at += 1
    return at


@inline
def _skip_gap(text: Pointer, at: int) -> Any:
    """Pass the spaces after a number, which must not run into anything else."""
    if at == MALFORMED or _is_break(text[at]):
        return at
    if text[at] == _SPACE or text[at] == _TAB:
        return _skip_spaces(text, at + 1)
    return at if text[at] == _PERCENT else MALFORMED


@kernel
def _line_start(text: Pointer, at: int, stop: int) -> int:
    """Return the first position from `at` on where a line starts, or `stop`."""
    while (
        0 < at < stop and text[at - 1] != _LINE_FEED and (text[at - 1] != _RETURN or text[at] == _LINE_FEED)
    ):
        at += 1
    return at


@kernel
def _place_entries(
    words: Tensor,
    reports: Tensor,
    indices: int,
    parts: int,
    start: int,
    rows: Tensor,
    columns: Tensor,
    values: Tensor,
) -> None:
    targets = rows.data, columns.data, values.data
    parallel_for(
        reports.shape[0],
        thread_count(),
        _place_piece,
        words.data,
        reports.data,
        indices,
        parts,
        start,
        targets,
    )


@kernel
def _place_piece(
    piece: int,
    seat: int,
    words: Pointer,
    reports: Pointer,
    indices: int,
    parts: int,
    start: int,
    targets: Any,
) -> None:
    rows, columns, values = targets
    for earlier in range(piece):
        start += reports[REPORT_WORDS * earlier + ENTRIES]
    report = reports + REPORT_WORDS * piece
    words += report[FIRST_WORD]
    for entry in range(start, start + report[ENTRIES]):
        if indices > 0:
            rows[entry], columns[entry] = words[0], words[1]
        if parts == 1:
            values[entry] = words[indices]
        elif parts == 2:
            values[2 * entry], values[2 * entry + 1] = words[indices], words[indices + 1]
        words += indices + parts
