"""Gaussian elimination with partial pivoting, one matrix in each lane. Rows are exchanged by selects."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int32
from numr.cpu.jit import Entry, Variable
from numr.cpu.lanes.frame import Group, Shapes, Stack, lanes_entry
from numr.cpu.lanes.matrices import Lanes, lesser, span, strips
from numr.cpu.lanes.numbers import Divisor, Running, add_product, choose, greater, is_zero
from numr.cpu.lanes.triangular import solve_triangle
from numr.cpu.simd import select, splat, taxicab_modulus

#: One real system of these orders, as in geometry, would spend a third of its time in counting loops.
_UNROLLED_ORDERS = (2, 3, 4)


def lu(dtype: DType, shapes: Shapes) -> Entry:
    return lanes_entry(_lu, [dtype], [dtype, int32], shapes=shapes)


def solve(dtype: DType, shapes: Shapes) -> Entry:
    usual = [((n, n), (n, 1), (n, 1)) for n in _UNROLLED_ORDERS if dtype.kind == "f"]
    return lanes_entry(_solve, [dtype, dtype], [dtype], shapes=shapes, usual=usual)


def inv(dtype: DType, shapes: Shapes) -> Entry:
    return lanes_entry(_inv, [dtype], [dtype], shapes=shapes)


def _lu(group: Group, a: Stack, factors: Stack, swaps: Stack) -> None:
    matrix = group.read(a)
    pivots = group.take(lesser(matrix.rows, matrix.columns), 1)
    for at in span(0, pivots.rows):
        group.prefetch_row(at)
        step = Step(matrix, at)
        pivots[at] = step.pivot_row
        step.exchange_multipliers()
    group.write(factors, matrix)
    group.write_integers(swaps, pivots)


def _solve(group: Group, a: Stack, b: Stack, x: Stack) -> None:
    _solve_into(group, group.read(a), group.read(b), x)


def _inv(group: Group, a: Stack, inverse: Stack) -> None:
    matrix = group.read(a)
    identity = group.take(matrix.rows, matrix.rows, matrix.is_complex)
    identity.make_identity()
    _solve_into(group, matrix, identity, inverse)


def _solve_into(group: Group, matrix: Lanes, right: Lanes, x: Stack) -> None:
    for at in span(0, matrix.rows - 1):
        group.prefetch_row(at)
        Step(matrix, at).eliminate(right, 0)
    group.prefetch_row(matrix.rows - 1)
    solve_triangle(group, matrix, right, lower=False)
    group.write(x, right)


class Step:
    """Eliminates below the diagonal in column `at`, and leaves the multipliers there."""

    def __init__(self, matrix: Lanes, at: Any) -> None:
        self._matrix, self._at = matrix, at
        top = matrix[at, at]
        best, where = Running(top), Variable(splat(at, top.real))
        largest = Variable(greater(matrix.zero.real, taxicab_modulus(top)))  # NaN is passed over
        for row in self._rows_below():
            size = taxicab_modulus(matrix[row, at])
            wins = size > largest.value
            largest.value = select(wins, size, largest.value)
            best.value, where.value = (
                choose(wins, matrix[row, at], best.value),
                select(wins, row, where.value),
            )
        #: The pivot, and as a real the row that it came from.
        self.pivot, self.pivot_row = best.value, where.value
        matrix[at, at] = self.pivot
        divisor = Divisor(choose(is_zero(self.pivot), 1, self.pivot))
        for row in self._rows_below():
            matrix[row, at] = divisor.into(choose(self.pivot_row == row, top, matrix[row, at]))
        self.eliminate(matrix, at + 1)

    def eliminate(self, other: Lanes, start: Any) -> None:
        """Make the same exchange and subtractions in the columns of `other` from `start` on."""
        for columns in strips(start, other.columns):
            tops, pivots = self._raise_pivot_row(other, columns)
            for row in self._rows_below():
                was_pivot, factor = self.pivot_row == row, -self._matrix[row, self._at]
                for column, top, pivot in zip(columns, tops, pivots, strict=True):
                    other[row, column] = add_product(
                        choose(was_pivot, top, other[row, column]), factor, pivot
                    )

    def exchange_multipliers(self) -> None:
        """Make the exchange in the columns before `at` too."""
        matrix = self._matrix
        for columns in strips(0, self._at):
            tops, _ = self._raise_pivot_row(matrix, columns)
            for row in self._rows_below():
                for column, top in zip(columns, tops, strict=True):
                    matrix[row, column] = choose(self.pivot_row == row, top, matrix[row, column])

    def _raise_pivot_row(self, other: Lanes, columns: list[Any]) -> tuple[list[Any], list[Any]]:
        """Copy part of the pivot's row to row `at`, and return what was there and what now is."""
        tops = [other[self._at, column] for column in columns]
        pivots = [Running(top) for top in tops]
        for row in self._rows_below():
            is_pivot = self.pivot_row == row
            for column, pivot in zip(columns, pivots, strict=True):
                pivot.value = choose(is_pivot, other[row, column], pivot.value)
        for column, pivot in zip(columns, pivots, strict=True):
            other[self._at, column] = pivot.value
        return tops, [pivot.value for pivot in pivots]

    def _rows_below(self) -> Any:
        return span(self._at + 1, self._matrix.rows)
