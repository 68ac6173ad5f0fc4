"""Substitution with a triangle that is in shared memory."""

from __future__ import annotations

from numr.contract import DType, real_dtype
from numr.cuda.jit import Matrix, Number, Value, Variable, Variables, fma, loop, select
from numr.cuda.kernels.dense.quotients import Pivot
from numr.cuda.kernels.dense.teams import Team


class Diagonal:
    """The pivots of a team's members, for all of them to read once the team has waited."""

    def __init__(self, team: Team, dtype: DType, own: Pivot) -> None:
        self._parts = [team.shared(x, team.size) for x in (real_dtype(dtype), dtype, real_dtype(dtype))]
        for part, x in zip(self._parts, own, strict=True):
            part[team.member] = x

    def __getitem__(self, at: Number) -> Pivot:
        return Pivot(*(part[at] for part in self._parts))


def subtract_products(sums: Variables, rows: Matrix, column: Matrix, start: Number, stop: Number) -> None:
    """Take from each sum the product of one of the rows, whose columns are contiguous, with the column."""
    for at in loop(start, stop, unroll=4):
        totals, x = sums.values, -column[at, 0]
        entries = rows.at(0, at).load(len(totals))
        sums.values = [fma(entry, x, total) for entry, total in zip(entries, totals, strict=True)]


def solve_own_column(
    triangle: Matrix, diagonal: Diagonal | None, column: Matrix, order: Number, size: int, lower: bool
) -> None:
    """Each thread overwrites a column of its own, a few rows at a time. No diagonal means ones."""
    height = min(size, 4 if triangle.start.dtype.kind == "c" else 8)
    end = (order + height - 1) & -height
    for top in loop(0, end, height) if lower else loop(end - height, -1, -height):
        sums = Variables(column[top + row, 0] for row in range(height))
        subtract_products(sums, triangle.from_(top, 0), column, *(0, top) if lower else (top + height, end))
        values, waiting = sums.values, list(range(height))
        # Read first: a load may not pass a store to shared memory.
        block = [triangle.at(top, top + row).load(height) for row in range(height)]
        while waiting:
            row = waiting.pop(0 if lower else -1)
            values[row] = diagonal[top + row].divide(values[row]) if diagonal else values[row]
            for later in waiting:
                values[later] = fma(block[row][later], -values[row], values[later])
        for row, x in enumerate(values):
            column[top + row, 0] = x


def solve_one_column(
    team: Team, triangle: Matrix, pivot: Pivot | None, element: Number, order: Value, lower: bool
) -> Number:
    """Each member has one row's pivot and right-hand side, and gets that row of the solution."""
    rest, member = Variable(element), team.member
    for step in loop(0, order, unroll=4) if lower else loop(order - 1, -1, -1, unroll=4):
        entry = triangle[member, step]
        found = team.broadcast(pivot.divide(rest.value) if pivot else rest.value, step)
        rest.value = select(
            member > step if lower else member < step, fma(-entry, found, rest.value), rest.value
        )
    return pivot.divide(rest.value) if pivot else rest.value
