"""Triangular systems, one in each lane."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from numr.contract import DType
from numr.cpu.jit import Entry, Variable, when
from numr.cpu.lanes.frame import Group, Shapes, Stack, lanes_entry
from numr.cpu.lanes.matrices import Lanes, span, span_down, strips
from numr.cpu.lanes.numbers import Divisor, Running, add_product, is_zero, parts_of
from numr.cpu.simd import select


def triangular_solve(dtype: DType, shapes: Shapes, lower: bool) -> Entry:
    return lanes_entry(partial(_triangular_solve, lower), [dtype, dtype], [dtype], options=1, shapes=shapes)


def _triangular_solve(lower: bool, group: Group, unit: Any, a: Stack, b: Stack, x: Stack) -> None:
    triangle, right = group.read(a), group.read(b)
    with when(unit != 0):
        for at in span(0, triangle.rows):
            triangle[at, at] = 1
    solve_triangle(group, triangle, right, lower)
    group.write(x, right)


def solve_triangle(group: Group, triangle: Lanes, right: Lanes, lower: bool) -> None:
    """Overwrite `right` with the solution, and report a bad pivot."""
    group.report(*find_bad_pivot(triangle), triangle.rows)
    substitute(triangle.__getitem__, right, lower)


def find_bad_pivot(triangle: Lanes) -> tuple[Any, Any]:
    """Return the lanes whose diagonal has a zero, NaN or infinity, and where the first is if it is a zero.

    Otherwise the place is negative. Dividing by infinity would hide it, so it must be looked for.
    """
    place = Variable(triangle.zero.real + math.inf)
    for at in span_down(0, triangle.rows):
        pivot = triangle[at, at]
        poison = sum(part - part for part in parts_of(pivot))
        place.value = select(poison != 0, -1, select(is_zero(pivot), at, place.value))
    return place.value < math.inf, place.value


def substitute(element: Callable[[Any], Any], right: Lanes, lower: bool, unit: bool = False) -> None:
    """Overwrite `right` with the solution for the triangle of `element((row, column))`."""
    order = right.rows
    for row in (span if lower else span_down)(0, order):
        divisor = None if unit else Divisor(element((row, row)))
        for columns in strips(0, right.columns):
            rests = [Running(right[row, column]) for column in columns]
            # The latest unknown comes last, so that the sum need not wait for its division.
            for known in span(0, row) if lower else span_down(row + 1, order):
                factor = -element((row, known))
                for column, rest in zip(columns, rests, strict=True):
                    rest.value = add_product(rest.value, factor, right[known, column])
            for column, rest in zip(columns, rests, strict=True):
                right[row, column] = rest.value if divisor is None else divisor.into(rest.value)
