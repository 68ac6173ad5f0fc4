"""Householder QR of one row-major front, which skips the zeros under its staircase."""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.lookahead import factor_by_panels
from numr.cpu.dense.qr.factor import Room
from numr.cpu.dense.qr.panel import factor_panel
from numr.cpu.dense.qr.reflector import is_safe, make_reflector, reflection
from numr.cpu.gemm.copying import copy_matrix
from numr.cpu.gemm.matrix import Matrix, column_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import SET, SUBTRACT
from numr.cpu.jit import Pointer, inline, record, shared
from numr.cpu.simd import conj, lanes_of, squared_modulus, stack_array
from numr.cpu.sparse.qr.rows import copy_run, reflect_rows, zero_row

_WIDEST_ROW = 4


@shared
def factor_lightly(a: Matrix, stairs: Pointer, reflectors: Pointer) -> None:
    """Apply each reflector as it is made. Rows are padded to whole vectors, and left of R is garbage."""
    lanes, stride = lanes_of(a.data), a.row_stride
    for step in range(min(a.rows, a.columns)):
        count, row = stairs[step] - step, a.data + step * stride
        reflectors[0] = 0
        if count > 1:
            tau, beta = _reflector_of(row + step, stride, count, reflectors)
            column = (step + 1) & -lanes
            while column + (_WIDEST_ROW - 1) * lanes < a.columns:
                reflect_rows(row + column, stride, reflectors, count, conj(tau), zero_row(row, _WIDEST_ROW))
                column += _WIDEST_ROW * lanes
            if column + lanes < a.columns:
                reflect_rows(row + column, stride, reflectors, count, conj(tau), zero_row(row, 2))
                column += 2 * lanes
            if column < a.columns:
                reflect_rows(row + column, stride, reflectors, count, conj(tau), zero_row(row, 1))
            row[step], reflectors[0] = beta, tau
        reflectors += count


@inline
def _reflector_of(column: Pointer, stride: int, count: int, v: Pointer) -> Any:
    """As `make_reflector`, for a short column that is left as it is."""
    tail_squares = 0.0
    for at in range(1, count):
        tail_squares += squared_modulus(column[at * stride])
    if not is_safe(tail_squares, v):
        for at in range(count):
            v[at] = column[at * stride]
        return make_reflector(v, count)
    tau, beta, factor = reflection(column[0], tail_squares + squared_modulus(column[0]))
    for at in range(1, count):
        v[at] = factor * column[at * stride]
    return tau, beta


@record
class _Job:
    a: Matrix
    stairs: Pointer
    reflectors: Pointer
    #: How many entries of `reflectors` are written.
    written: Pointer
    room: Room
    width: int

    def v(self, start: int, stop: int) -> Any:
        """Return a panel's V by columns and by rows, down to its last stair."""
        by_columns, by_rows = self.room.v(start, stop)
        rows = self.stairs[stop - 1] - start
        return column_major(by_columns.data, rows, stop - start), by_rows.row_range(0, rows)

    def factor(self, start: int, stop: int, team: Team) -> None:
        by_columns, by_rows = self.v(start, stop)
        count, t, is_applied = stop - start, self.room.t(start, stop), stop < self.a.columns
        copy_matrix(by_columns, self.a.block(start, start, by_columns.rows, count))
        factor_panel(
            by_columns, self.a.block(start, start, count, count), t, is_applied, self.room.spare, team
        )
        if is_applied:
            copy_matrix(by_rows, by_columns)
        for at in range(count):
            kept, length = self.reflectors + self.written[0], self.stairs[start + at] - start - at
            copy_run(kept, by_columns.at(at, at), length)
            kept[0] = t[at, at]
            self.written[0] += length

    def update(self, start: int, stop: int, first: int, last: int, team: Team) -> None:
        by_columns, by_rows = self.v(start, stop)
        columns = self.a.block(start, first, by_rows.rows, last - first)
        dots = self.room.band(0, stop - start, first, last)
        weights = self.room.band(1, stop - start, first, last)
        multiply(dots, SET, by_columns.H, columns, team)
        multiply(weights, SET, self.room.t(start, stop).H, dots, team)
        multiply(columns, SUBTRACT, by_rows, weights, team)


@shared
def factor_in_blocks(a: Matrix, stairs: Pointer, reflectors: Pointer, room: Room, team: Team) -> None:
    written = stack_array(a.rows, 1)
    written[0] = 0
    factor_by_panels(_Job(a, stairs, reflectors, written, room, room.width), room.pivots, team)
