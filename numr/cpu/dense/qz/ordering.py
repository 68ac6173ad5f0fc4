"""Permuting a pencil's rows and columns, so that eigenvalues which its zeros give away stay exact."""

from __future__ import annotations

from typing import Any

from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Pointer, inline, kernel


@kernel
def order_pencil(a: Matrix, b: Matrix, rows: Matrix, columns: Matrix, counts: Pointer) -> Any:
    """Fill in the indices that make the pencil triangular but for one block, and return its range.

    The block's zero rows of B come last, where they stay zero and so give infinite eigenvalues.
    """
    order = a.rows
    for at in range(order):
        rows[at, 0], columns[at, 0] = at, at
    stop = _isolate_rows(a, b, rows, columns, counts)
    backwards = columns.row_range(0, stop).upside_down, rows.row_range(0, stop).upside_down
    start = stop - _isolate_rows(a.T, b.T, backwards[0], backwards[1], counts)
    kept = start
    for at in range(start, stop):
        column = start
        while column < stop and b[rows[at, 0], columns[column, 0]] == 0:
            column += 1
        if column < stop:
            _exchange(rows, at, kept)
            kept += 1
    return start, stop


@kernel
def _isolate_rows(a: Matrix, b: Matrix, rows: Matrix, columns: Matrix, counts: Pointer) -> int:
    """Move each row that has at most one element to the end, with its column. Return how many are left."""
    stop = rows.rows
    if stop > 1 and _has_two_full_columns(a, b, rows, columns):
        return stop
    for at in range(stop):
        row = rows[at, 0]
        counts[row] = 0
        for place in range(stop):
            counts[row] += _is_held(a, b, row, columns[place, 0])
    at = stop - 1
    while at >= 0:
        if counts[rows[at, 0]] > 1:
            at -= 1
            continue
        stop -= 1
        _exchange(rows, at, stop)
        for place in range(stop):
            if _is_held(a, b, rows[stop, 0], columns[place, 0]):
                _exchange(columns, place, stop)
                break
        for place in range(stop):
            counts[rows[place, 0]] -= _is_held(a, b, rows[place, 0], columns[stop, 0])
        at = stop - 1
    return stop


@inline
def _has_two_full_columns(a: Matrix, b: Matrix, rows: Matrix, columns: Matrix) -> bool:
    """A dense pencil is known by its first two."""
    for at in range(2 * rows.rows):
        if not _is_held(a, b, rows[at >> 1, 0], columns[at & 1, 0]):
            return False
    return True


@inline
def _is_held(a: Matrix, b: Matrix, row: int, column: int) -> bool:
    return a.at(row, column)[0] != 0 or b.at(row, column)[0] != 0


@inline
def _exchange(a: Matrix, one: int, other: int) -> None:
    for column in range(a.columns):
        a[one, column], a[other, column] = a[other, column], a[one, column]


@inline
def is_in_order(indices: Matrix) -> bool:
    for at in range(indices.rows):
        if indices[at, 0] != at:
            return False
    return True


@kernel
def restore_rows(basis: Matrix, indices: Matrix) -> None:
    """Move each row `i` to `indices[i]`, and so sort the indices."""
    for at in range(basis.rows):
        while indices[at, 0] != at:
            home = indices[at, 0]
            _exchange(basis, at, home)
            _exchange(indices, at, home)
