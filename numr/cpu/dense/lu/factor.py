"""LU with partial pivoting (LAPACK's getrf), of a row-major matrix.

Rows are contiguous, so exchanging them is cheap; but a pivot search runs down a column. So each
panel is factored in a column-major copy, by halving, which puts its own work in the product too.
"""

from __future__ import annotations

from numr.cpu.dense.columns import divide_column, position_of_largest
from numr.cpu.dense.lookahead import factor_by_panels
from numr.cpu.dense.sizes import LU_LEAF, LU_PANEL
from numr.cpu.dense.triangular.solve import Triangle, solve_columns, substitute
from numr.cpu.gemm.copying import copy_matrix
from numr.cpu.gemm.matrix import Matrix, column_major, padded_length
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import SUBTRACT
from numr.cpu.gemm.vector import multiply_vector
from numr.cpu.jit import Pointer, inline, kernel, record, shared
from numr.cpu.simd import lanes_of, load, store
from numr.cpu.threads.workspace import round_up


@record
class _Job:
    a: Matrix
    swaps: Pointer
    buffer: Pointer
    width: int

    def factor(self, start: int, stop: int, team: Team) -> None:
        columns = self.a.block(start, start, self.a.rows - start, stop - start)
        panel = column_major(self.buffer, columns.rows, columns.columns)
        copy_matrix(panel, columns)
        _factor_panel(panel, self.swaps + start, team)
        copy_matrix(columns, panel)
        _shift(self.swaps, start, stop)

    def update(self, start: int, stop: int, first: int, last: int, team: Team) -> None:
        _eliminate(self.a.column_range(first, last), self.a, self.swaps, start, stop, team)


@inline
def buffer_size(like: Pointer, rows: int, pivots: int, team: Team) -> int:
    return padded_length(like, rows) * min(pivots, team.tuning[LU_PANEL])


@shared
def factor_lu(a: Matrix, pivots: int, swaps: Pointer, buffer: Pointer, team: Team) -> None:
    """Factor the first `pivots` columns, and carry the elimination through the rest.

    Each panel of L still lacks the later panels' exchanges: `finish_lower` makes them, if L is wanted.
    """
    factor_by_panels(_Job(a, swaps, buffer, team.tuning[LU_PANEL]), pivots, team)


@kernel
def finish_lower(a: Matrix, pivots: int, swaps: Pointer, team: Team) -> None:
    width = team.tuning[LU_PANEL]
    for start in range(width, pivots, width):
        _exchange_rows(a.column_range(0, start), swaps, start, min(start + width, pivots))


@kernel
def _eliminate(columns: Matrix, factors: Matrix, swaps: Pointer, start: int, stop: int, team: Team) -> None:
    """Apply the exchanges and the multipliers of pivots `start` to `stop` to other columns."""
    _exchange_rows(columns, swaps, start, stop)
    multipliers, top = factors.column_range(start, stop), columns.row_range(start, stop)
    solve_columns(Triangle(multipliers.row_range(start, stop), True, True), top, team)
    multiply(
        columns.row_range(stop, columns.rows), SUBTRACT, multipliers.row_range(stop, factors.rows), top, team
    )


@kernel
def _factor_panel(a: Matrix, swaps: Pointer, team: Team) -> None:
    leaf = team.tuning[LU_LEAF]
    if a.columns <= leaf:
        _factor_leaf(a, swaps, team)
        return
    half = round_up(a.columns // 2, leaf)
    _factor_panel(a.column_range(0, half), swaps, team)
    _eliminate(a.column_range(half, a.columns), a, swaps, 0, half, team)
    _factor_panel(a.corner(half, half), swaps + half, team)
    _shift(swaps, half, a.columns)
    _exchange_rows(a.column_range(0, half), swaps, half, a.columns)


@inline
def _factor_leaf(a: Matrix, swaps: Pointer, team: Team) -> None:
    """Bring each column up to date only when its turn comes, so that it is written once."""
    for at in range(a.columns):
        above, below = a.block(0, at, at, 1), a.block(at, at, a.rows - at, 1)
        if at > 0:
            substitute(Triangle(a, True, True), above)
            multiply_vector(below, SUBTRACT, a.block(at, 0, a.rows - at, at), above, team)
        swaps[at] = at + position_of_largest(below.data, below.rows)
        _exchange_rows(a, swaps, at, at + 1)
        if a[at, at] != 0:
            divide_column(below.data + 1, below.rows - 1, a[at, at])


@inline
def _shift(swaps: Pointer, start: int, stop: int) -> None:
    """Renumber the exchanges of a corner that begins at `start`."""
    for at in range(start, stop):
        swaps[at] += start


@kernel
def _exchange_rows(a: Matrix, swaps: Pointer, start: int, stop: int) -> None:
    lanes = lanes_of(a.data)
    whole = a.columns & -lanes if a.column_stride == 1 else 0
    for row in range(start, stop if whole else start):
        one, other = a.at(row, 0), a.at(swaps[row], 0)
        for column in range(0, whole, lanes):
            held = load(one + column)
            store(one + column, load(other + column))
            store(other + column, held)
    for column in range(whole, a.columns):
        for row in range(start, stop):
            one, other = a.at(row, column), a.at(swaps[row], column)
            one[0], other[0] = other[0], one[0]
