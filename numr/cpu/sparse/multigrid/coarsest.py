"""The inverse of the coarsest matrix, or a generalised inverse if it is singular."""

from __future__ import annotations

from numr.contract import DType, float64, int32
from numr.cpu.dense.triangular.pivots import reciprocal
from numr.cpu.jit import Entry, Pointer, inline, kernel, record
from numr.cpu.simd import cast, conj, multiply_add, sqrt, squared_modulus, taxicab_modulus
from numr.cpu.sparse.multigrid.rows import Rows, RowsOf, entry
from numr.cpu.threads.workspace import interrupted

_SIGNAL_ORDER = 256


@record
class _Tableau:
    """A dense matrix in the course of Gauss-Jordan elimination."""

    values: Pointer
    order: int
    #: The column of each row's pivot, and the row of each column's, or -1.
    column_of: Pointer
    row_of: Pointer

    def row(self, row: int) -> Pointer:
        return self.values + row * self.order


def invert(dtype: DType, wide: DType) -> Entry:
    return entry(_invert, RowsOf(dtype), dtype, float, int, RowsOf(dtype), wide, float64, int32)


@kernel
def _invert(
    a: Rows,
    sizes: Pointer,
    noise: float,
    is_hermitian: int,
    out: Rows,
    room: Pointer,
    scales: Pointer,
    pivots: Pointer,
) -> None:
    """Eliminate with complete pivoting, in A scaled so that `sizes` are 1, until only `noise` is left."""
    order = a.count
    t = _Tableau(room, order, pivots, pivots + order)
    for row in range(order):
        size = float(taxicab_modulus(sizes[row]))
        scales[row], t.column_of[row], t.row_of[row] = 1 / sqrt(size) if size > 0 else 0.0, -1, -1
    for row in range(order):
        for column in range(order):
            t.row(row)[column] = 0
        for at in range(a.first(row), a.last(row)):
            t.row(row)[a.columns[at]] = cast(a.values[at], room) * scales[row] * scales[a.columns[at]]
    for _ in range(order):
        if not _eliminate_one(t, noise) or (order > _SIGNAL_ORDER and interrupted()):
            break
    end = out.starts[0] = 0
    for row in range(order):
        for column in range(order):
            if t.row_of[row] >= 0 and t.column_of[column] >= 0:
                value = t.row(t.row_of[row])[t.column_of[column]]
                if is_hermitian and t.row_of[column] >= 0 and t.column_of[row] >= 0:
                    value = (value + conj(t.row(t.row_of[column])[t.column_of[row]])) * 0.5
                out.columns[end], out.values[end] = column, value * scales[row] * scales[column]
                end += 1
        out.starts[row + 1] = end


@inline
def _eliminate_one(t: _Tableau, noise: float) -> bool:
    best, pivot_row, pivot_column = 0.0, 0, 0
    for row in range(t.order):
        if t.column_of[row] < 0:
            for column in range(t.order):
                # Favouring the diagonal keeps the result of a semidefinite matrix semidefinite.
                size = taxicab_modulus(t.row(row)[column]) * (4.0 if row == column else 1.0)
                if (size > best) & (t.row_of[column] < 0):
                    best, pivot_row, pivot_column = size, row, column
    # The pivot is vᴴ A v for the v that its column now holds, so its error grows with the length of v.
    own, squared_length = t.row(pivot_row), 1.0
    for row in range(t.order):
        if t.column_of[row] >= 0:
            squared_length += squared_modulus(t.row(row)[pivot_column])
    if not (best > 0 and taxicab_modulus(own[pivot_column]) > noise * squared_length):
        return False
    inverse = reciprocal(own[pivot_column])
    own[pivot_column] = 1
    for column in range(t.order):
        own[column] *= inverse
    for row in range(t.order):
        other = t.row(row)
        if row != pivot_row and other[pivot_column] != 0:
            factor, other[pivot_column] = -other[pivot_column], 0
            for column in range(t.order):
                other[column] = multiply_add(factor, own[column], other[column])
    t.column_of[pivot_row], t.row_of[pivot_column] = pivot_column, pivot_row
    return True
