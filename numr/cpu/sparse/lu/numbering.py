"""From the labels that an elimination works with to the numbers of the pivots, and checks of the result."""

from __future__ import annotations

from numr.contract import int32, int64
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel
from numr.cpu.sparse.lu.layout import (
    BAD_COLUMN,
    BLOCKS_USED,
    FINISHED,
    INDICES,
    LOWER,
    SINGULAR,
    START,
    TABLE_COLUMNS,
    UPPER,
    VALUES,
    WIDTH,
)
from numr.cpu.threads.workspace import open_workspace


def number_fronts() -> Entry:
    return Entry(_number_fronts, Scratch, int32, int32, int64, int32, int32, int64)


def count_entries() -> Entry:
    return Entry(_count_entries, int, int, int, int64, int32)


@kernel
def _number_fronts(
    scratch: Tensor,
    order: Tensor,
    parent: Tensor,
    table: Tensor,
    indices: Tensor,
    places: Tensor,
    progress: Tensor,
) -> int:
    """Write the places of A's rows and then of its columns, and drop the fronts that took no pivot."""
    size = order.shape[0]
    numbers, space = open_workspace(scratch).take_each(order.data, size, 2)
    if space.is_short:
        return space.request
    done, kept = 0, 0
    for node in range(parent.shape[0]):
        row = table.data + node * TABLE_COLUMNS
        width, rest, labels = row[WIDTH], row[LOWER], indices.data + row[INDICES]
        if parent.data[node] < 0 and rest > 0:
            progress.data[BAD_COLUMN] = order.data[labels[rest]]
            return SINGULAR
        for at in range(width):
            numbers[0][labels[at - width]], numbers[1][labels[2 * rest + at]] = done + at, done + at
        row[START] = done
        for word in range(TABLE_COLUMNS):
            table.data[kept * TABLE_COLUMNS + word] = row[word]
        done, kept = done + width, kept + (width > 0)
    for block in range(kept):
        row = table.data + block * TABLE_COLUMNS
        renumber(indices.data + row[INDICES], row[LOWER], numbers[0])
        renumber(indices.data + (row[INDICES] + row[LOWER]), row[UPPER], numbers[1])
    for label in range(size):
        places.data[order.data[label]], places.data[size + order.data[label]] = (
            numbers[0][label],
            numbers[1][label],
        )
    progress.data[BLOCKS_USED] = kept
    return FINISHED


@inline
def renumber(labels: Pointer, count: int, numbers: Pointer) -> None:
    for at in range(count):
        labels[at] = numbers[labels[at]]


@kernel
def _count_entries(size: int, values: int, upper_by_rows: int, table: Tensor, indices: Tensor) -> int:
    """Return the elements that the blocks hold, or -1 unless they make two triangles within the arrays."""
    done, total = 0, 0
    for block in range(table.shape[0]):
        row = table.data + block * TABLE_COLUMNS
        width, lower, upper = row[WIDTH], row[LOWER], row[UPPER]
        if row[START] != done or not 0 < width <= size - done:
            return -1
        first, stop = (done + width, size) if upper_by_rows else (0, done)
        done += width
        if not (0 <= lower <= size - done and 0 <= upper <= stop - first):
            return -1
        held = width * (width + lower + upper)
        if not (0 <= row[VALUES] <= values - held and 0 <= row[INDICES] <= indices.shape[0] - lower - upper):
            return -1
        places = indices.data + row[INDICES]
        if not (_all_within(places, lower, done, size) and _all_within(places + lower, upper, first, stop)):
            return -1
        total += held
    return total if done == size else -1


@kernel
def _all_within(places: Pointer, count: int, first: int, stop: int) -> bool:
    is_within = True
    for at in range(count):
        is_within &= (first <= places[at]) & (places[at] < stop)
    return is_within
