"""A few eigenvectors of a tridiagonal matrix, from their eigenvalues (LAPACK's stein).

This takes time and memory in proportion to the order, where divide and conquer takes its square. It is not
sure to succeed, so each vector is checked, and the caller has divide and conquer to fall back on.
"""

from __future__ import annotations

from numr.cpu.dense.columns import sum_of_squares
from numr.cpu.dense.eigh.conquer import Tridiagonal
from numr.cpu.dense.scaling import scale_reals
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import SET, SUBTRACT
from numr.cpu.gemm.vector import multiply_vector
from numr.cpu.jit import Pointer, inline, kernel, record
from numr.cpu.simd import copysign, multiply_add, sqrt

_EPSILON = 2.0**-52
#: A vector is kept orthogonal to those whose eigenvalues are within this, or within `_NEAR` over the order.
_CLOSE, _NEAR = 4e-3, 16.0
#: The 1-norm of a residual may be this many epsilons for each row.
_TOLERANCE = 2.0
_MOST_STEPS = 8
#: A row of a step takes about as long as this many multiply-adds.
_ROW_WORK = 1000


@record
class _Factors:
    """T - shift by elimination with row exchanges. Each row of U is divided by its pivot."""

    order: int
    multipliers: Pointer
    is_exchanged: Pointer
    reciprocals: Pointer
    first_above: Pointer
    second_above: Pointer


@kernel
def find_vectors(matrix: Tridiagonal, values: Pointer, vectors: Matrix, team: Team) -> bool:
    """Fill the rows of `vectors` for these ascending eigenvalues, and return whether all are good."""
    order, room = matrix.order, matrix.room
    factors = _Factors(order, room, room + order, room + 2 * order, room + 3 * order, room + 4 * order)
    shift, nearest = values[0], 0
    for index in range(vectors.rows):
        # Equal shifts would favour the same direction each time, which orthogonalising would then cancel.
        shift = max(values[index], shift + 4 * _EPSILON * (index > 0))
        while values[index] - values[nearest] > max(_CLOSE, _NEAR / order):
            nearest += 1
        _factor(factors, matrix, shift)
        vector, passes = vectors.at(index, 0), 0
        _fill_with_noise(vector, order, index)
        for _ in range(_MOST_STEPS):
            _solve(factors, vector)
            _orthonormalise(vector, vectors.row_range(nearest, index), room + 5 * order, team)
            passes = (
                passes + 1 if _residual(matrix, values[index], vector) <= _TOLERANCE * _EPSILON * order else 0
            )
            # A second pass clears away what the residual is too coarse to show.
            if passes == 2 or team.should_stop(_ROW_WORK * order):
                break
        if passes < 2:
            return False
    return True


@inline
def _factor(factors: _Factors, matrix: Tridiagonal, shift: float) -> None:
    diagonal, above, last = matrix.values[0] - shift, matrix.off_diagonal[0], matrix.order - 1
    for row in range(matrix.order):
        below, beside = matrix.off_diagonal[row], matrix.values[min(row + 1, last)] - shift
        beyond = matrix.off_diagonal[min(row + 1, last)]
        is_exchanged = abs(below) > abs(diagonal)
        if is_exchanged:
            pivot, first, second, below, beside, beyond = below, beside, beyond, diagonal, above, 0.0
        else:
            pivot, first, second = diagonal, above, 0.0
        reciprocal = 1 / copysign(max(abs(pivot), _EPSILON), pivot)
        multiplier = below * reciprocal
        factors.multipliers[row], factors.is_exchanged[row] = multiplier, is_exchanged
        factors.reciprocals[row] = reciprocal
        factors.first_above[row], factors.second_above[row] = first * reciprocal, second * reciprocal
        diagonal, above = beside - multiplier * first, beyond - multiplier * second


@inline
def _solve(factors: _Factors, x: Pointer) -> None:
    carried, last = x[0], factors.order - 1
    for row in range(last):
        kept, other = (x[row + 1], carried) if factors.is_exchanged[row] != 0 else (carried, x[row + 1])
        x[row], carried = kept, multiply_add(-factors.multipliers[row], kept, other)
    x[last] = carried
    first = second = 0.0
    for row in range(last, -1, -1):
        rest = x[row] * factors.reciprocals[row] - factors.second_above[row] * second
        first, second = multiply_add(-factors.first_above[row], first, rest), first
        x[row] = first


@inline
def _fill_with_noise(x: Pointer, count: int, seed: int) -> None:
    for row in range(count):
        mixed = (seed * count + row + 1) * 0x5851F42D4C957F2D
        x[row] = ((mixed ^ (mixed >> 29)) * 0x2545F4914F6CDD1D) * 2.0**-63


@inline
def _orthonormalise(x: Pointer, others: Matrix, room: Pointer, team: Team) -> None:
    column, dots = Matrix(x, others.columns, 1, 1, 0), Matrix(room, others.rows, 1, 1, 0)
    squares = sum_of_squares(x, column.rows)
    for _ in range(3 if others.rows > 0 else 0):
        multiply_vector(dots, SET, others, column, team)
        multiply_vector(column, SUBTRACT, others.T, dots, team)
        before, squares = squares, sum_of_squares(x, column.rows)
        if 2 * squares > before:  # little has cancelled, so once more would change nothing
            break
    # If the sum overflowed this is NaN, which no check passes.
    scale_reals(x, column.rows, sqrt(squares) / squares)


@inline
def _residual(matrix: Tridiagonal, value: float, x: Pointer) -> float:
    total, from_above = 0.0, 0.0
    for row in range(matrix.order):
        from_below = matrix.off_diagonal[row] * x[min(row + 1, matrix.order - 1)]
        total += abs(from_above + (matrix.values[row] - value) * x[row] + from_below)
        from_above = matrix.off_diagonal[row] * x[row]
    return total
