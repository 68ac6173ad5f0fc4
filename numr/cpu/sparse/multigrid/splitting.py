"""A level's matrix, surveyed and then taken apart for Gauss-Seidel."""

from __future__ import annotations

from numr.contract import DType, int64
from numr.cpu.dense.triangular.pivots import is_finite, reciprocal
from numr.cpu.jit import Entry, Pointer, kernel
from numr.cpu.simd import cast, select, taxicab_modulus
from numr.cpu.sparse.multigrid.rows import Rows, RowsOf, entry

#: Gauss-Seidel needs no help with a row whose other entries add up to this share of its diagonal.
_DOMINANCE = 0.2


def survey(dtype: DType) -> Entry:
    return entry(_survey, RowsOf(dtype), dtype, dtype, int64)


def split(dtype: DType) -> Entry:
    triangle = RowsOf(dtype), dtype
    return entry(_split, RowsOf(dtype), dtype, dtype, int, dtype, *triangle, *triangle)


def join(dtype: DType) -> Entry:
    triangle = RowsOf(dtype), dtype
    return entry(_join, dtype, *triangle, *triangle, RowsOf(dtype))


def find_excess(dtype: DType) -> Entry:
    return entry(_find_excess, RowsOf(dtype), dtype, dtype)


@kernel
def _survey(a: Rows, diagonal: Pointer, is_coupled: Pointer, counts: Pointer) -> int:
    """Return 0, or one more than a row that dividing by its diagonal does not leave finite.

    A row of zeros passes. The counts are of the entries beyond the three middle diagonals, below and above,
    of the rows that their diagonal does not dominate, which `is_coupled` marks, and of the rows of zeros.
    """
    below, above, coupled, empty = 0, 0, 0, 0
    for row in range(a.count):
        middle, others = cast(0, diagonal), 0.0
        for at in range(a.first(row), a.last(row)):
            column, value = int(a.columns[at]), a.values[at]
            middle = select(column == row, value, middle)
            others += select(column == row, 0.0, float(taxicab_modulus(value)))
            below, above = below + (column < row - 1), above + (column > row + 1)
        diagonal[row] = middle
        if middle == 0 and others == 0:
            empty += 1
        elif not (is_finite(middle) and is_finite(reciprocal(middle) * cast(others, middle))):
            return row + 1
        needs_help = others > _DOMINANCE * taxicab_modulus(middle)
        is_coupled[row], coupled = needs_help, coupled + needs_help
    counts[0], counts[1], counts[2], counts[3] = below, above, coupled, empty
    return 0


@kernel
def _split(
    a: Rows,
    diagonal: Pointer,
    inverse: Pointer,
    is_raised: int,
    excess: Pointer,
    lower: Rows,
    before: Pointer,
    upper: Rows,
    after: Pointer,
) -> None:
    """Write the two triangles of -A, with the entries next to the diagonal in `before` and `after`."""
    below, above, zero = 0, 0, cast(0, diagonal)
    lower.starts[0] = upper.starts[0] = 0
    for row in range(a.count):
        middle = diagonal[row] + select(is_raised != 0, excess[row], zero)
        inverse[row], before[row], after[row] = select(middle == 0, zero, reciprocal(middle)), zero, zero
        for at in range(a.first(row), a.last(row)):
            column, value = int(a.columns[at]), -a.values[at]
            if column < row - 1:
                lower.columns[below], lower.values[below] = column, value
                below += 1
            elif column > row + 1:
                upper.columns[above], upper.values[above] = column, value
                above += 1
            elif column < row:
                before[row] = value
            elif column > row:
                after[row] = value
        lower.starts[row + 1], upper.starts[row + 1] = below, above


@kernel
def _join(diagonal: Pointer, lower: Rows, before: Pointer, upper: Rows, after: Pointer, a: Rows) -> None:
    end = a.starts[0] = 0
    for row in range(a.count):
        for at in range(lower.first(row), lower.last(row)):
            a.columns[end], a.values[end] = lower.columns[at], -lower.values[at]
            end += 1
        for column in range(row - 1, row + 2):
            value = select(column == row, diagonal[row], -select(column < row, before[row], after[row]))
            if value != 0:
                a.columns[end], a.values[end] = column, value
                end += 1
        for at in range(upper.first(row), upper.last(row)):
            a.columns[end], a.values[end] = upper.columns[at], -upper.values[at]
            end += 1
        a.starts[row + 1] = end


@kernel
def _find_excess(a: Rows, diagonal: Pointer, excess: Pointer) -> None:
    for row in range(a.count):
        others, size = 0.0, float(taxicab_modulus(diagonal[row]))
        for at in range(a.first(row), a.last(row)):
            others += select(a.columns[at] == row, 0.0, float(taxicab_modulus(a.values[at])))
        excess[row] = diagonal[row] * select(others > size, others / size - 1, 0.0)
