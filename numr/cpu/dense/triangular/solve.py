"""Triangular systems, by recursion over the matrix product (LAPACK's trsm and trsv).

A system from the right is one from the left on transposed views, so there is only this form.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.sizes import VECTOR_LEAF
from numr.cpu.dense.triangular.pivots import divided, has_reciprocal, reciprocal
from numr.cpu.gemm.copying import copy_matrix, pack_panels
from numr.cpu.gemm.matrix import Matrix, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.sizes import TRIANGLE_LEAF
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.gemm.tile import SUBTRACT, sum_products, tile_columns, tile_rows
from numr.cpu.gemm.vector import multiply_vector
from numr.cpu.jit import Const, Pointer, Variable, inline, kernel, record, shared, staged, when
from numr.cpu.simd import conj, lanes_of, load, multiply_add, quotient, select, stack_array, store
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div, round_up

#: A thread solves for its own columns if it gets this many tiles of them, to repay reading the triangle.
_TILES_FOR_A_THREAD = 4
_LARGEST_LEAF = 256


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
    if b.columns != 1:
        solve_columns(a, b, team)
    elif a.matrix.conjugated:  # a vector is cheaper to conjugate than a matrix
        _conjugate_column(b)
        _solve_vector(Triangle(a.matrix.conjugate, a.is_lower, a.is_unit), b, team)
        _conjugate_column(b)
    else:
        _solve_vector(a, b, team)


@shared
def solve_columns(a: Triangle, b: Matrix, team: Team) -> None:
    """As `solve_system`. A column gets the same bits whatever columns are solved beside it."""
    order, width = b.rows, tile_columns(b.data)
    if order == 0 or b.columns == 0:
        return
    work = work_of(order, order, b.columns) // 2
    threads = min(team.threads_for(work), b.columns // (_TILES_FOR_A_THREAD * width))
    is_leaf = order <= min(team.tuning[TRIANGLE_LEAF], _LARGEST_LEAF)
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
    order, width, height = b.rows, tile_columns(b.data), tile_rows(b.data)
    inverses = stack_array(b.data, _LARGEST_LEAF)
    for at in range(0 if a.is_unit else order):
        if not has_reciprocal(a.matrix[at, at]):
            for column in range(b.columns):
                substitute(a, b.column_range(column, column + 1))
            return
        inverses[at] = reciprocal(a.matrix[at, at])
    if not a.matrix.has_plain_rows:
        copied = row_major(team.a_buffer, order, order)
        copy_matrix(copied, a.matrix)
        a = Triangle(copied, a.is_lower, a.is_unit)
    for column in range(0, b.columns, width):
        columns = b.column_range(column, min(column + width, b.columns))
        panel = Matrix(team.b_buffer, order, columns.columns, width, 1)
        pack_panels(panel.data, columns)
        # The odd rows go first, where there is little to sum.
        for done in range(order % height):
            _solve_rows(a, inverses, panel, done, 1)
        for done in range(order % height, order, height):
            _solve_rows(a, inverses, panel, done, height)
        copy_matrix(columns, panel)


@staged
def _solve_rows(a: Any, inverses: Pointer, panel: Any, done: int, rows: Const) -> None:
    """Solve for the next rows of a packed panel, from the top or the bottom, when `done` are solved."""
    lanes = lanes_of(panel.data)
    for vectors in range(1, tile_columns(panel.data) // lanes + 1):
        with when((panel.columns + lanes - 1) // lanes == vectors):
            _solve_tile(a, inverses, panel, done, rows, vectors)


def _solve_tile(a: Any, inverses: Any, panel: Any, done: Any, rows: int, vectors: int) -> None:
    lanes, width = lanes_of(panel.data), tile_columns(panel.data)
    step, first = select(a.is_lower, 1, -1), select(a.is_lower, done, panel.rows - 1 - done)
    solved, down = select(a.is_lower, 0, first + 1), step * a.matrix.row_stride
    coefficients = a.matrix.data + first * a.matrix.row_stride
    sums = sum_products(rows, vectors, done, coefficients + solved, down, panel.data + solved * width, width)
    tile: list[list[Variable]] = []
    for row, totals in enumerate(sums):
        own, known = first + row * step, coefficients + (row * down + first)
        places = [panel.data + (own * width + vector * lanes) for vector in range(vectors)]
        entries = [Variable(load(place) - total) for place, total in zip(places, totals, strict=True)]
        for earlier, solutions in enumerate(tile):
            for entry, solution in zip(entries, solutions, strict=True):
                entry.value = multiply_add(-known[earlier * step], solution.value, entry.value)
        with when(~a.is_unit):
            for entry in entries:
                entry.value = divided(entry.value, known[row * step], inverses[own])
        for place, entry in zip(places, entries, strict=True):
            store(place, entry.value)
        tile.append(entries)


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
def _conjugate_column(b: Matrix) -> None:
    for row in range(b.rows):
        b[row, 0] = conj(b[row, 0])
