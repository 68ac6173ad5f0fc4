"""Pivots that the pattern dictates."""

from __future__ import annotations

from numr.contract import int32, int64
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, kernel, record
from numr.cpu.threads.workspace import open_workspace

_FREE = -1


def peel_singletons() -> Entry:
    return Entry(_peel_singletons, Scratch, int64, int32, int32, int32, int64, int32)


@record
class _Lines:
    """The rows, or the columns. `left` counts a line's entries in the lines that cross it and are free."""

    starts: Pointer
    crossing: Pointer
    left: Pointer
    #: The line with which it makes a pivot, or `_FREE`.
    partner: Pointer


@kernel
def _peel_singletons(
    scratch: Tensor,
    indptr: Tensor,
    indices: Tensor,
    order: Tensor,
    pivot_rows: Tensor,
    rest_indptr: Tensor,
    rest_indices: Tensor,
) -> int:
    """Return how many pivots are alone in their column or row, once those before them are gone.

    They cause no fill and no rounding. They come first in `order`, with their rows in `pivot_rows`,
    and the other columns follow. The rest's pattern has both its rows and its columns renumbered.
    """
    size = indptr.shape[0] - 1
    row_starts, space = open_workspace(scratch).take(indptr.data, size + 2)
    row_entries, space = space.take(indices.data, indptr.data[size])
    numbers, space = space.take_each(indices.data, size, 5)
    if space.is_short:
        return space.request
    columns = _Lines(indptr.data, indices.data, numbers[0], numbers[1])
    rows = _Lines(row_starts, row_entries, numbers[2], numbers[3])
    _transpose(size, columns, rows)
    by_columns = _peel(size, columns, rows, order.data, pivot_rows.data, numbers[4])
    peeled = by_columns + _peel(
        size, rows, columns, pivot_rows.data + by_columns, order.data + by_columns, numbers[4]
    )
    _write_rest(size, columns, rows, order.data + peeled, rest_indptr.data, rest_indices.data)
    return peeled


@kernel
def _transpose(size: int, columns: _Lines, rows: _Lines) -> None:
    for line in range(size + 2):
        rows.starts[line] = 0
    for at in range(columns.starts[size]):
        rows.starts[columns.crossing[at] + 2] += 1
    for line in range(size):
        rows.left[line] = rows.starts[line + 2]
        columns.left[line] = columns.starts[line + 1] - columns.starts[line]
        rows.partner[line], columns.partner[line] = _FREE, _FREE
        rows.starts[line + 2] += rows.starts[line + 1]
    for column in range(size):
        for at in range(columns.starts[column], columns.starts[column + 1]):
            cursor = rows.starts + (columns.crossing[at] + 1)
            rows.crossing[cursor[0]] = column
            cursor[0] += 1


@kernel
def _peel(size: int, lines: _Lines, others: _Lines, taken: Pointer, partners: Pointer, queue: Pointer) -> int:
    """Take each line that has one entry left, with the line that crosses it there."""
    queued, done, count = 0, 0, 0
    for line in range(size):
        if lines.left[line] == 1 and lines.partner[line] == _FREE:
            queue[queued] = line
            queued += 1
    while done < queued:
        line = queue[done]
        done += 1
        if lines.left[line] == 1:
            at = lines.starts[line]
            while others.partner[lines.crossing[at]] != _FREE:
                at += 1
            other = lines.crossing[at]
            lines.partner[line], others.partner[other] = other, line
            taken[count], partners[count] = line, other
            count += 1
            for at in range(others.starts[other], others.starts[other + 1]):
                touched = others.crossing[at]
                lines.left[touched] -= 1
                if lines.left[touched] == 1 and lines.partner[touched] == _FREE:
                    queue[queued] = touched
                    queued += 1
    return count


@kernel
def _write_rest(
    size: int, columns: _Lines, rows: _Lines, order: Pointer, starts: Pointer, indices: Pointer
) -> None:
    renumbered, count, end = rows.left, 0, 0
    for row in range(size):
        renumbered[row] = count if rows.partner[row] == _FREE else -1
        count += rows.partner[row] == _FREE
    starts[0], count = 0, 0
    for column in range(size):
        if columns.partner[column] == _FREE:
            for at in range(columns.starts[column], columns.starts[column + 1]):
                if renumbered[columns.crossing[at]] >= 0:
                    indices[end] = renumbered[columns.crossing[at]]
                    end += 1
            order[count] = column
            count += 1
            starts[count] = end
