"""From a tridiagonal matrix to the results that a caller sees: sorted, unscaled and in its own dtype."""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.back_transform import gather_vectors
from numr.cpu.dense.eigh.bisection import bisect
from numr.cpu.dense.eigh.conquer import Tridiagonal, divide_and_conquer
from numr.cpu.dense.eigh.inverse_iteration import find_vectors
from numr.cpu.dense.eigh.keepers import Ends, Vectors, Wanted, vectors_room
from numr.cpu.dense.scaling import epsilon_of, fill_with_nan, largest_real, scale_reals, unit_scale
from numr.cpu.dense.teams import team_for
from numr.cpu.gemm.copying import clear_matrix
from numr.cpu.gemm.matrix import Matrix, padded_length, row_major
from numr.cpu.gemm.team import Team
from numr.cpu.jit import Pointer, inline, kernel, record, staged
from numr.cpu.simd import (
    as_reals,
    holds_complex,
    size_of,
)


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
def find_few_pairs(
    problem: Normalised, first: int, values: Matrix, vectors: Matrix, room: Pointer, team: Team
) -> bool:
    """Also write the columns of `vectors`, with room for them in float64. This may fail on any matrix."""
    matrix = problem.matrix
    rows = Matrix(room, values.rows, matrix.order, matrix.order, 1)
    if not (
        find_few_values(problem, first, values, team)
        and find_vectors(matrix, matrix.ends, rows, team_for(team, room))
    ):
        return False
    for row in range(vectors.rows):
        for column in range(vectors.columns):
            vectors[row, column] = rows[column, row]
    return True


@inline
def pairs_room(order: int, count: int, like: Pointer, team: Team) -> int:
    """Return the reals of room that `find_pairs` needs, for `count` vectors with the elements of `like`."""
    lent, needed = (2 if holds_complex(like) else 1) * order * count, vectors_room(order, team)
    return order * padded_length(as_reals(like), order) + (needed if needed > lent else 0)


@inline
def find_pairs(
    problem: Normalised, wanted: Wanted, values: Matrix, vectors: Matrix, room: Pointer, team: Team
) -> tuple[int, int]:
    """As `find_values`, with the columns of the contiguous `vectors`. Those not wanted are zero.

    Return the range of the columns that are wanted, or -1 twice.
    """
    matrix = problem.matrix
    square = row_major(room, matrix.order, matrix.order)
    end = square.rows * square.row_stride
    has_own = pairs_room(matrix.order, vectors.columns, vectors.data, team) > end
    # The caller compares with the rounded eigenvalues, so the bounds are widened.
    margin = 16 * epsilon_of(room) + problem.scaled(_least_number(room))
    low, high = problem.scaled(wanted.low) - margin, problem.scaled(wanted.high) + margin
    wanted = Wanted(wanted.first, wanted.last, low, high)
    keeper = Vectors(square, wanted, room + end if has_own else as_reals(vectors.data))
    if not (problem.is_finite and divide_and_conquer(matrix, keeper, team_for(team, room))):
        return -1, -1
    _write_values(values, problem, wanted.first)
    first, last = wanted.ranks(matrix.values, matrix.ranking)
    ranking, first, last = matrix.ranking + first, first - wanted.first, last - wanted.first
    if last - first < vectors.columns:
        clear_matrix(vectors)
    rows = Matrix(ranking, last - first, 1, 1, 1)
    gather_vectors(vectors.column_range(first, last), square, rows, team)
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
