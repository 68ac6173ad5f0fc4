"""Triangular systems, by recursion over the matrix product (LAPACK's trsm and trsv).

A system from the right is one from the left on transposed views, so there is only this form.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.sizes import VECTOR_LEAF
from numr.cpu.gemm.copying import copy_matrix, pack_panels
from numr.cpu.gemm.matrix import Matrix, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.sizes import TRIANGLE_LEAF
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.gemm.tile import SUBTRACT, sum_products, tile_columns, tile_rows
from numr.cpu.gemm.vector import multiply_vector
from numr.cpu.jit import Pointer, Variable, inline, kernel, record, shared, staged, when
from numr.cpu.simd import lanes_of, load, multiply_add, quotient, store
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div, round_up

#: A thread solves for its own columns if it gets this many tiles of them, to repay reading the triangle.
_TILES_FOR_A_THREAD = 4


@record
class Triangle:
    """One triangle of a square matrix. The other is never read, nor is a unit diagonal."""

    matrix: Matrix
    is_lower: bool
    is_unit: bool

    def part(self, start: int, stop: int) -> Triangle:
        return Triangle(
            self.matrix.block(start, start, stop - start, stop - start), self.is_lower, self.is_unit
        )


@kernel
def solve_system(a: Triangle, b: Matrix, team: Team) -> None:
    """Overwrite `b` with the solution of `a @ x = b`, by the route that suits its shape."""
    if b.columns == 1:
        _solve_vector(a, b, team)
    else:
        solve_columns(a, b, team)


@shared
def solve_columns(a: Triangle, b: Matrix, team: Team) -> None:
    """As `solve_system`. A column gets the same bits whatever columns are solved beside it."""
    order, width = b.rows, tile_columns(b.data)
    if order == 0 or b.columns == 0:
        return
    work = work_of(order, order, b.columns) // 2
    threads = min(team.threads_for(work), b.columns // (_TILES_FOR_A_THREAD * width))
    is_leaf = order <= team.tuning[TRIANGLE_LEAF]
    if threads > 1 and (is_leaf or (threads == team.threads and work <= team.round_work)):
        parallel_for(
            threads, threads, _solve_share, a, b, round_up(ceil_div(b.columns, threads), width), team
        )
        team.should_stop(work)
    elif is_leaf:
        _solve_leaf(a, b, team)
    elif not team.should_stop(0):
        first, second = _halves(a, tile_rows(b.data))
        solved, rest = b.row_range(*first), b.row_range(*second)
        solve_columns(a.part(*first), solved, team)
        multiply(rest, SUBTRACT, a.matrix.row_range(*second).column_range(*first), solved, team)
        solve_columns(a.part(*second), rest, team)


@inline
def _halves(a: Triangle, multiple: int) -> Any:
    """Return the ranges of the unknowns that come first and second."""
    order = a.matrix.rows
    half = order // 2 if order < 4 * multiple else round_up(order // 2, multiple)
    return ((0, half), (half, order)) if a.is_lower else ((order - half, order), (0, order - half))


@kernel
def _solve_share(share: int, seat: int, a: Triangle, b: Matrix, columns: int, team: Team) -> None:
    start = min(share * columns, b.columns)
    solve_columns(a, b.column_range(start, min(start + columns, b.columns)), team.alone(seat))


@kernel
def _solve_leaf(a: Triangle, b: Matrix, team: Team) -> None:
    """Pack a tile's width of columns at a time, and solve for them in the level 1 cache."""
    lower, order, width, height = a.matrix, b.rows, tile_columns(b.data), tile_rows(b.data)
    if not a.is_lower:  # with its unknowns in reverse order, an upper triangle is a lower one
        lower, b = lower.upside_down.T.upside_down.T, b.upside_down
    if not lower.has_plain_rows:
        copied = row_major(team.a_buffer, order, order)
        copy_matrix(copied, lower)
        lower = copied
    for column in range(0, b.columns, width):
        columns = b.column_range(column, min(column + width, b.columns))
        pack_panels(team.b_buffer, columns)
        # The odd rows go first, where there is nothing to sum.
        for stop in range((order - 1) % height + 1, order + 1, height):
            _solve_tile(lower, a.is_unit, team.b_buffer, max(0, stop - height), stop)
        copy_matrix(columns, Matrix(team.b_buffer, order, columns.columns, width, 1))


@staged
def _solve_tile(lower: Any, is_unit: bool, panel: Pointer, start: int, stop: int) -> None:
    """Solve for rows `start` to `stop` of a packed panel, whose earlier rows are solved."""
    lanes, width, height = lanes_of(panel), tile_columns(panel), tile_rows(panel)
    coefficients = lower.data + start * lower.row_stride
    for rows in range(1, height + 1):
        with when(stop - start == rows):
            places = [
                [panel + (start + row) * width + at for at in range(0, width, lanes)] for row in range(rows)
            ]
            tile = [[Variable(load(place)) for place in row] for row in places]
            if rows == height:
                sums = sum_products(rows, width // lanes, start, coefficients, lower.row_stride, panel, width)
                for entries, totals in zip(tile, sums, strict=True):
                    for entry, total in zip(entries, totals, strict=True):
                        entry.value -= total
            for row in range(rows):
                known = coefficients + row * lower.row_stride + start
                for vector, entry in enumerate(tile[row]):
                    for earlier in range(row):
                        entry.value = multiply_add(-known[earlier], tile[earlier][vector].value, entry.value)
                with when(~is_unit):
                    for entry in tile[row]:
                        entry.value = quotient(entry.value, known[row])
                for place, entry in zip(places[row], tile[row], strict=True):
                    store(place, entry.value)


@shared
def _solve_vector(a: Triangle, b: Matrix, team: Team) -> None:
    if b.rows <= team.tuning[VECTOR_LEAF]:
        substitute(a, b)
        return
    first, second = _halves(a, lanes_of(b.data))
    solved, rest = b.row_range(*first), b.row_range(*second)
    _solve_vector(a.part(*first), solved, team)
    multiply_vector(rest, SUBTRACT, a.matrix.row_range(*second).column_range(*first), solved, team)
    _solve_vector(a.part(*second), rest, team)


@kernel
def substitute(a: Triangle, b: Matrix) -> None:
    """Solve a small system for one column, an element at a time."""
    lower = a.matrix
    if not a.is_lower:
        lower, b = lower.upside_down.T.upside_down.T, b.upside_down
    for row in range(b.rows):
        rest = b[row, 0]
        for earlier in range(row):
            rest = multiply_add(-lower[row, earlier], b[earlier, 0], rest)
        b[row, 0] = rest if a.is_unit else quotient(rest, lower[row, row])


@kernel
def first_zero_pivot(a: Matrix) -> int:
    """Return the position of the first zero on the diagonal, or -1."""
    for at in range(min(a.rows, a.columns)):
        if a[at, at] == 0:
            return at
    return -1
