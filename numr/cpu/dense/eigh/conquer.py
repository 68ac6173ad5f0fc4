"""Cuppen's divide and conquer for a symmetric tridiagonal matrix (LAPACK's stedc).

Cutting the matrix in two leaves a change of rank one, whose eigenvalues solve a secular equation. Numbers
are float64 for every dtype; only the vectors have the matrix's precision. What is kept of the vectors is up
to a `keeper`, from `keepers.py`.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.eigh.deflation import MERGE_WORDS, deflate, open_merge
from numr.cpu.dense.eigh.iteration import iterate
from numr.cpu.dense.secular import find_roots, plain_gap
from numr.cpu.dense.sizes import TRIDIAGONAL_LEAF
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team
from numr.cpu.jit import Pointer, inline, kernel, record, shared
from numr.cpu.simd import as_pointer, copysign, lanes_of, splat, stack_array, store
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div, round_up

#: The float64s of memory that a `Tridiagonal` has for each row.
TRIDIAGONAL_WORDS = 5 + MERGE_WORDS
_LARGEST_LEAF = 32
_LEAF_ELEMENTS = _LARGEST_LEAF * _LARGEST_LEAF
#: A row of a piece costs about as much as this many multiply-adds, besides its products.
_ROW_WORK = 5000


@record
class Tridiagonal:
    """`values` is the diagonal, and becomes the eigenvalues. `ranking` then lists them from the least."""

    order: int
    values: Pointer
    off_diagonal: Pointer
    ranking: Pointer
    #: Two more words for each row.
    ends: Pointer
    room: Pointer

    def part(self, start: int, order: int) -> Tridiagonal:
        """Return some rows, which share the room."""
        values, off_diagonal, ranking = self.values + start, self.off_diagonal + start, self.ranking + start
        return Tridiagonal(order, values, off_diagonal, ranking, self.ends, self.room)


@inline
def leaf_order(team: Team) -> int:
    return max(2, min(team.tuning[TRIDIAGONAL_LEAF], _LARGEST_LEAF))


@inline
def tridiagonal_in(memory: Pointer, order: int) -> Tridiagonal:
    ranking = as_pointer(memory + 2 * order, order)
    return Tridiagonal(order, memory, memory + order, ranking, memory + 3 * order, memory + 5 * order)


@shared
def divide_and_conquer(matrix: Tridiagonal, keeper: Any, team: Team) -> bool:
    """Solve a normalised matrix, and return whether that converged and Ctrl-C was not pressed."""
    order, pieces = matrix.order, 1
    while ceil_div(order, pieces) > leaf_order(team):
        pieces *= 2
    if team.should_stop(0):
        return False
    parallel_for(pieces, team.threads_for(order * _ROW_WORK), _solve_leaf, matrix, keeper, pieces)
    for piece in range(pieces):
        if matrix.ranking[order * piece // pieces] < 0:
            return False
    while pieces > 1:
        pieces //= 2
        work = order * _ROW_WORK + pieces * keeper.work(order // pieces)
        threads = team.threads_for(work) if pieces >= team.threads and work < team.round_work else 1
        parallel_for(pieces, threads, _join, matrix, keeper, pieces, threads > 1, team)
        if team.should_stop(work):
            return False
    return True


@kernel
def _solve_leaf(piece: int, seat: int, matrix: Tridiagonal, keeper: Any, pieces: int) -> None:
    start, stop = matrix.order * piece // pieces, matrix.order * (piece + 1) // pieces
    vectors = keeper.open_leaf(start, stop)
    rows = Matrix(stack_array(matrix.values, _LEAF_ELEMENTS), stop - start, vectors.columns, _LARGEST_LEAF, 1)
    _diagonalise_leaf(matrix, start, rows)
    for row in range(rows.rows):
        for column in range(rows.columns):
            vectors[row, column] = rows[row, column]


@shared
def _diagonalise_leaf(matrix: Tridiagonal, start: int, rows: Matrix) -> None:
    """Make `rows` the eigenvectors, or just their ends if it has two columns. A failure ranks as -1."""
    last, lanes = rows.rows - 1, lanes_of(rows.data)
    values, ranking, given = matrix.values + start, matrix.ranking + start, matrix.off_diagonal + start
    values[0] -= abs(given[-1]) if start > 0 else 0.0
    values[last] -= abs(given[last])
    # The iteration keeps small eigenvalues best if the larger end is at the top.
    is_flipped, off_diagonal = abs(values[0]) < abs(values[last]), stack_array(values, _LARGEST_LEAF)
    whole = rows.column_range(0, round_up(rows.columns, lanes))
    for row in range(rows.rows):
        source = last - row if is_flipped else row
        if row < source:
            values[row], values[source] = values[source], values[row]
        if row < last:
            off_diagonal[row] = given[source - is_flipped]
        for column in range(0, whole.columns, lanes):
            store(rows.at(row, column), splat(0, values))
        if rows.columns > last or source == 0 or source == last:
            rows[row, min(source, rows.columns - 1)] = 1
        if last == 0:
            rows[0, rows.columns - 1] = 1
    has_converged = iterate(values, off_diagonal, whole)
    for row in range(rows.rows):
        rank = row
        while rank > 0 and values[ranking[rank - 1]] > values[row]:
            ranking[rank] = ranking[rank - 1]
            rank -= 1
        ranking[rank] = row
    if not has_converged:
        ranking[0] = -1


@kernel
def _join(
    piece: int, seat: int, matrix: Tridiagonal, keeper: Any, pieces: int, is_task: bool, team: Team
) -> None:
    if is_task:
        team = team.alone(seat)
    start, stop = matrix.order * piece // pieces, matrix.order * (piece + 1) // pieces
    cut = matrix.order * (2 * piece + 1) // (2 * pieces)
    merge = open_merge(
        stop - start,
        cut - start,
        matrix.off_diagonal[cut - 1],
        matrix.values + start,
        matrix.ranking + start,
        matrix.room + MERGE_WORDS * start,
    )
    vectors, ends = keeper.vectors(start, stop), merge.spare(0)
    sign = copysign(1.0, merge.coupling)
    for row in range(merge.size):
        ends[row] = keeper.take_end(vectors, row, merge.half) * (1.0 if row < merge.half else sign)
    count = deflate(merge, vectors, Matrix(ends, 0, 0, 0, 0))
    find_roots(merge.equation(count), plain_gap, team)
    if not team.should_stop(0):
        keeper.combine(merge, count, start, team)
