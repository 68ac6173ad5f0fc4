"""The Sylvester equation of two Schur forms, by recursion over the matrix product (LAPACK's trsyl)."""

from __future__ import annotations

import itertools
import math
from typing import Any

from numr.cpu.dense.functions.blocks import continues_block, leading, middle
from numr.cpu.dense.sizes import VECTOR_LEAF
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import ADD, SUBTRACT
from numr.cpu.jit import Const, Variable, inline, loop, shared, staged
from numr.cpu.simd import (
    cast,
    holds_complex,
    lanes_of,
    load_first,
    multiply_add,
    quotient,
    select,
    store_first,
    taxicab_modulus,
)


@shared
def solve_sylvester(a: Matrix, sign: int, b: Matrix, c: Matrix, least: float, team: Team) -> bool:
    """Overwrite the row-major `c` with the X of A X + `sign` X B = C.

    Return false, and stop, at a pivot that is no greater than `least`.
    """
    if max(c.rows, c.columns) <= max(team.tuning[VECTOR_LEAF], 2):
        return _solve_leaf(a, sign, b, c) > least
    if team.should_stop(0):
        return True
    if c.rows >= c.columns:
        half = middle(a)
        top, bottom = c.row_range(0, half), c.row_range(half, c.rows)
        if not solve_sylvester(a.corner(half, half), sign, b, bottom, least, team):
            return False
        multiply(top, SUBTRACT, a.block(0, half, half, bottom.rows), bottom, team)
        return solve_sylvester(leading(a, half), sign, b, top, least, team)
    half = middle(b)
    left, right = c.column_range(0, half), c.column_range(half, c.columns)
    if not solve_sylvester(a, sign, leading(b, half), left, least, team):
        return False
    multiply(right, SUBTRACT if sign > 0 else ADD, left, b.block(0, half, half, right.columns), team)
    return solve_sylvester(a, sign, b.corner(half, half), right, least, team)


@inline
def _solve_leaf(a: Matrix, sign: int, b: Matrix, c: Matrix) -> float:
    """Go up by blocks of rows, and along each. Return the least pivot."""
    least, stop = math.inf, c.rows
    while stop > 0:
        row, column = stop - 2 if continues_block(a, stop - 1) else stop - 1, 0
        for own in range(row, stop):
            _subtract_rows_below(a, c, own, stop)
        while column < c.columns:
            is_wide = continues_block(b, column + 1)
            if stop - row == 1:
                pivot = (
                    _solve_block(a, sign, b, c, row, column, 1, 2)
                    if is_wide
                    else _solve_block(a, sign, b, c, row, column, 1, 1)
                )
            else:
                pivot = (
                    _solve_block(a, sign, b, c, row, column, 2, 2)
                    if is_wide
                    else _solve_block(a, sign, b, c, row, column, 2, 1)
                )
            least, column = min(least, float(pivot)), column + (2 if is_wide else 1)
        stop = row
    return least


@staged
def _subtract_rows_below(a: Any, c: Any, row: int, first: int) -> None:
    with loop(0, c.columns, lanes_of(c.data)) as column:
        count = c.columns - column
        rest = Variable(load_first(c.at(row, column), count))
        # The latest row comes last, so that the sum need not wait for it.
        with loop(first, c.rows) as step:
            known = c.rows - 1 + first - step
            rest.value = multiply_add(
                -a.at(row, known)[0], load_first(c.at(known, column), count), rest.value
            )
        store_first(c.at(row, column), rest.value, count)


@staged
def _solve_block(
    a: Any, sign: int, b: Any, c: Any, row: int, column: int, rows: Const, columns: Const
) -> Any:
    """Solve for one block of X, when all to its left is known, and return the least pivot."""
    if holds_complex(c.data):
        rows = columns = 1
    places = list(itertools.product(range(rows), range(columns)))
    factor, zero = cast(sign, c.data[0].real), cast(0, c.data)
    sums = [Variable(zero) for _ in places]
    with loop(0, column) as known:
        for (i, j), total in zip(places, sums, strict=True):
            total.value = multiply_add(c.at(row + i, known)[0], b.at(known, column + j)[0], total.value)
    system = [
        [
            (a.at(row + i, row + k)[0] if j == m else zero)
            + (b.at(column + m, column + j)[0] * factor if i == k else zero)
            for k, m in places
        ]
        + [c.at(row + i, column + j)[0] - total.value * factor]
        for (i, j), total in zip(places, sums, strict=True)
    ]
    solution, least = _eliminate(system)
    for (i, j), value in zip(places, solution, strict=True):
        c.at(row + i, column + j)[0] = value
    return least


def _eliminate(system: list[list[Any]]) -> tuple[list[Any], Any]:
    """Return the solution of the rows of [M b], by partial pivoting, and the least pivot. For staged code."""
    top, *others = system
    for at, other in enumerate(others):
        wins = taxicab_modulus(other[0]) > taxicab_modulus(top[0])
        top, others[at] = (
            [select(wins, x, y) for x, y in zip(*pair, strict=True)] for pair in ((other, top), (top, other))
        )
    pivot, *ahead = top
    known: list[Any] = []
    least = taxicab_modulus(pivot)
    if others:
        factors = [-quotient(other[0], pivot) for other in others]
        known, later = _eliminate(
            [
                [multiply_add(factor, x, y) for x, y in zip(ahead, other[1:], strict=True)]
                for factor, other in zip(factors, others, strict=True)
            ]
        )
        least = select(later < least, later, least)
    rest = ahead[-1]
    for coefficient, value in zip(ahead, known, strict=False):
        rest = multiply_add(-coefficient, value, rest)
    return [quotient(rest, pivot), *known], least
