"""From a tridiagonal matrix to the results that a caller sees: sorted, unscaled and in its own dtype."""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.eigh.bisection import bisect
from numr.cpu.dense.eigh.conquer import Tridiagonal, divide_and_conquer
from numr.cpu.dense.eigh.halves import Wanted, halves_room, solve_by_halves
from numr.cpu.dense.eigh.inverse_iteration import find_vectors
from numr.cpu.dense.eigh.keepers import Ends
from numr.cpu.dense.scaling import epsilon_of, fill_with_nan, largest_real, scale_reals, unit_scale
from numr.cpu.dense.teams import team_for
from numr.cpu.gemm.batch import length_from_end
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team
from numr.cpu.jit import Pointer, Tensor, inline, kernel, record, staged
from numr.cpu.simd import (
    as_pointer,
    as_reals,
    holds_complex,
    size_of,
)
from numr.cpu.threads.workspace import ceil_div


@record
class Normalised:
    """A tridiagonal matrix of about size 1. Two powers of two made it so, whose product could overflow."""

    matrix: Tridiagonal
    first_scale: float
    second_scale: float

    @property
    def is_finite(self) -> bool:
        return self.second_scale == self.second_scale

    def scaled(self, value: float) -> float:
        return value * self.first_scale * self.second_scale

    def unscaled(self, value: float) -> float:
        return value / self.second_scale / self.first_scale


@kernel
def normalise(matrix: Tridiagonal, scale: float) -> Normalised:
    """`scale` has been applied already. It is NaN if the matrix was not made, for want of finite input."""
    matrix.off_diagonal[matrix.order - 1] = 0
    largest = largest_real(matrix.values, 2 * matrix.order)
    factor = unit_scale(largest, largest) + 0 * largest + 0 * scale
    scale_reals(matrix.values, 2 * matrix.order, factor)
    return Normalised(matrix, scale, factor)


@inline
def _write_values(values: Matrix, problem: Normalised, first: int) -> None:
    for rank in range(values.rows):
        values[rank, 0] = problem.unscaled(problem.matrix.values[problem.matrix.ranking[first + rank]])


@inline
def find_values(problem: Normalised, first: int, values: Matrix, team: Team) -> bool:
    """Write the eigenvalues from rank `first`, and return whether they were found."""
    matrix = problem.matrix
    ends = Ends(Matrix(matrix.ends, matrix.order, 2, 2, 1))
    if not (problem.is_finite and divide_and_conquer(matrix, ends, team_for(team, matrix.ends))):
        return False
    _write_values(values, problem, first)
    return True


@inline
def find_few_values(problem: Normalised, first: int, values: Matrix, team: Team) -> bool:
    """As `find_values`, by bisection. Those of the normalised matrix are left in its `ends`."""
    found = problem.matrix.ends
    if not (problem.is_finite and bisect(problem.matrix, first, values.rows, found, team_for(team, found))):
        return False
    for rank in range(values.rows):
        values[rank, 0] = problem.unscaled(found[rank])
    return True


@inline
def vectors_in(out: Tensor, index: int) -> Matrix:
    """Return the eigenvectors of one matrix, which are the rows of the contiguous output."""
    count, order = length_from_end(out, 2), length_from_end(out, 1)
    return Matrix(out.data + index * count * order, count, order, order, 1)


@inline
def few_pairs_room(order: int, count: int, like: Pointer) -> int:
    """Return the elements of room that `find_few_pairs` needs. Any result but a float32 one is its own."""
    return 2 * order * count if size_of(like) == 4 else 0


@inline
def find_few_pairs(
    problem: Normalised, first: int, values: Matrix, vectors: Matrix, room: Pointer, team: Team
) -> bool:
    """Also write the rows of the contiguous `vectors`. This may fail on any matrix."""
    matrix, words = problem.matrix, size_of(vectors.data) // 8
    found = as_pointer(vectors.data if words else room, 0.0)
    rows = Matrix(found, values.rows, matrix.order, max(words, 1) * matrix.order, 1)
    if not (
        find_few_values(problem, first, values, team)
        and find_vectors(matrix, matrix.ends, rows, team_for(team, found))
    ):
        return False
    _convert(vectors, rows)
    return True


@inline
def _convert(vectors: Matrix, rows: Matrix) -> None:
    """Each row may lie at the start of its wider self."""
    for row in range(vectors.rows):
        target, source = vectors.at(row, 0), rows.at(row, 0)
        for column in range(vectors.columns - 1, -1, -1):
            target[column] = source[column]


@inline
def pairs_room(order: int, count: int, like: Pointer, team: Team) -> int:
    """Return the elements of room that `find_pairs` needs for `count` vectors."""
    parts = 2 if holds_complex(like) else 1
    return ceil_div(halves_room(as_reals(like), order, parts * order * count, team), parts)


@inline
def find_pairs(
    problem: Normalised, wanted: Wanted, values: Matrix, vectors: Matrix, room: Pointer, team: Team
) -> tuple[int, int]:
    """As `find_values`, with the rows of the contiguous `vectors`. Those not wanted hold anything.

    Return the range of the rows that are wanted, or -1 twice.
    """
    matrix, reals, parts = problem.matrix, as_reals(room), 2 if holds_complex(room) else 1
    rows = Matrix(as_reals(vectors.data), vectors.rows, matrix.order, parts * matrix.order, 1)
    # The caller compares with the rounded eigenvalues, so the bounds are widened.
    margin = 16 * epsilon_of(reals) + problem.scaled(_least_number(reals))
    low, high = problem.scaled(wanted.low) - margin, problem.scaled(wanted.high) + margin
    wanted = Wanted(wanted.first, wanted.last, low, high)
    if not (problem.is_finite and solve_by_halves(matrix, wanted, rows, reals, team_for(team, reals))):
        return -1, -1
    _write_values(values, problem, wanted.first)
    first, last = wanted.ranks(matrix.values, matrix.ranking)
    first, last = first - wanted.first, last - wanted.first
    if holds_complex(room):
        _convert(vectors.row_range(first, last), rows.row_range(first, last))
    return first, last


@staged
def _least_number(like: Pointer) -> Any:
    return 2.0**-149 if size_of(like) == 4 else 2.0**-1074


@inline
def failure(
    index: int, problem: Normalised, lenient: bool, values: Matrix, vectors: Matrix, team: Team
) -> int:
    """Return the status for a matrix that was not solved."""
    if team.should_stop(0):
        return 0
    if not lenient:
        return 1 + 2 * index + problem.is_finite
    fill_with_nan(values)
    fill_with_nan(vectors)
    return 0
