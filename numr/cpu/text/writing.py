"""Printing lines of entries, as `reading` parses them. Threads print pieces, each into its own room."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64, uint8
from numr.cpu.jit import Entry, Pointer, Tensor, kernel
from numr.cpu.text.layout import REAL, SIGNED
from numr.cpu.text.printing import print_integer, print_real, print_unsigned
from numr.cpu.threads.pool import parallel_for, thread_count

_LINE_FEED, _SPACE = b"\n "


def print_entries(index: DType) -> Entry:
    """Print an equal share of the entries in each row of `text`, and note its length.

    `values` has a row of words for each entry. `rows` and `columns` are empty if there are no indices.
    """
    return Entry(_print_entries, uint8, int64, index, index, int64, int, int)


@kernel
def _print_entries(
    text: Tensor, lengths: Tensor, rows: Tensor, columns: Tensor, values: Tensor, kind: int, precision: int
) -> None:
    entries = rows, columns, values
    parallel_for(lengths.shape[0], thread_count(), _print_piece, text, lengths, entries, kind, precision)


@kernel
def _print_piece(
    piece: int, seat: int, rooms: Tensor, lengths: Tensor, entries: Any, kind: int, precision: int
) -> None:
    rows, columns, values = entries
    count, parts, pieces = values.shape[0], values.shape[1], lengths.shape[0]
    has_indices = rows.shape[0] > 0
    text, at = rooms.data + piece * rooms.shape[1], 0
    for entry in range(count * piece // pieces, count * (piece + 1) // pieces):
        if has_indices:
            at = _space(text, print_unsigned(text, at, int(rows.data[entry]) + 1))
            at = _space(text, print_unsigned(text, at, int(columns.data[entry]) + 1))
        for word in range(parts * entry, parts * (entry + 1)):
            if kind == REAL:
                at = _space(text, print_real(text, at, values.data[word], precision))
            else:
                at = _space(text, print_integer(text, at, values.data[word], kind == SIGNED))
        text[at - 1] = _LINE_FEED
    lengths.data[piece] = at


@kernel
def _space(text: Pointer, at: int) -> int:
    text[at] = _SPACE
    return at + 1
