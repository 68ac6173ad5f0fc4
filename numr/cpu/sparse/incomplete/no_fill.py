"""Elimination on a matrix's own pattern and the diagonal: ILU(0), which for a Hermitian matrix is IC(0)."""

from __future__ import annotations

from typing import Any

from numr.contract import DType
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel
from numr.cpu.simd import cast, multiply_add
from numr.cpu.sparse.incomplete.columns import (
    Columns,
    Factors,
    epsilon_of,
    is_positive_enough,
    open_operands,
    operands,
    should_stop,
)
from numr.cpu.sparse.incomplete.layout import BAD_PIVOT, FINISHED, OVERFLOWED
from numr.cpu.threads.workspace import open_workspace

#: A search costs about as much as so many updates.
_SEARCH_WORK = 16


def factor(dtype: DType) -> Entry:
    def enter(scratch: Tensor, is_definite: Any, shift: Any, *arrays: Tensor) -> Any:
        return _factor(scratch, is_definite != 0, shift, *open_operands(arrays))

    return Entry(enter, Scratch, int, float, *operands(dtype))


@kernel
def _factor(scratch: Tensor, is_definite: bool, shift: float, a: Columns, factors: Factors) -> int:
    """Factor A + shift diag(A). Rows of `dense` outside a column's pattern take updates but are not read."""
    dense, space = open_workspace(scratch).take(a.values, a.size)
    if space.is_short:
        return space.request
    for row in range(a.size):
        dense[row] = 0
    work = 0
    for column in range(a.size):
        split, end = _load(a, column, factors, dense)
        diagonal, before = dense[column], work
        dense[column] = diagonal * cast(1 + shift, diagonal)
        for at in range(factors.starts[column], split):
            row = factors.rows[at]
            factors.values[at] = dense[row] * factors.inverses[row]
            work += _subtract(factors, row, dense, column, at + 1, end)
        pivot = cast(dense[column].real, diagonal) if is_definite else dense[column]
        if pivot == 0 or (is_definite and not is_positive_enough(pivot, diagonal, shift, epsilon_of(dense))):
            return factors.fail(column, BAD_PIVOT)
        inverse = factors.set_pivot(column, pivot)
        for at in range(split, end):
            factors.values[at] = dense[factors.rows[at]] * inverse
        if not factors.close(column, split, end):
            return factors.fail(column, OVERFLOWED)
        if should_stop(before, work):
            break
    return FINISHED


@inline
def _load(a: Columns, column: int, factors: Factors, dense: Pointer) -> Any:
    """Spread a column and copy its pattern. Return where its entries in L begin and end."""
    split = end = factors.starts[column]
    dense[column] = 0
    for at in range(a.starts[column], a.starts[column + 1]):
        row = a.rows[at]
        dense[row], factors.rows[end] = a.values[at], row
        split, end = split + (row < column), end + (row != column)
    return split, end


@inline
def _subtract(factors: Factors, source: int, dense: Pointer, column: int, first: int, end: int) -> int:
    """Update by a column of L the diagonal and the rows of the entries `first:end`. Return the work."""
    start, stop, negated = factors.splits[source], factors.starts[source + 1], -dense[source]
    searches = _SEARCH_WORK * (end - first + 1)
    if stop - start <= searches:
        for at in range(start, stop):
            dense[factors.rows[at]] = multiply_add(factors.values[at], negated, dense[factors.rows[at]])
        return stop - start
    # To walk a dense column for each entry of a dense row would be quadratic.
    for wanted in range(first, end + 1):
        row = factors.rows[wanted] if wanted < end else column
        low, high = start, stop - 1
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if factors.rows[middle] < row else (low, middle)
        if factors.rows[low] == row:
            dense[row] = multiply_add(factors.values[low], negated, dense[row])
    return searches
