"""Triangular systems, one in each lane."""

from __future__ import annotations

from functools import partial
from typing import Any

from numr.contract import DType
from numr.cpu.jit import Entry, when
from numr.cpu.lanes.frame import FirstFailure, Group, Shapes, Stack, lanes_entry
from numr.cpu.lanes.matrices import Lanes, span, span_down, strips
from numr.cpu.lanes.numbers import Divisor, Running, add_product, is_zero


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
    """Overwrite `right` with the solution, and report the first zero on each diagonal."""
    order, failure = triangle.rows, FirstFailure(triangle)
    for at in span(0, order):
        failure.note(is_zero(triangle[at, at]), at)
    failure.report(group)
    for row in (span if lower else span_down)(0, order):
        divisor = Divisor(triangle[row, row])
        for columns in strips(0, right.columns):
            rests = [Running(right[row, column]) for column in columns]
            # The latest unknown comes last, so that the sum need not wait for its division.
            for known in span(0, row) if lower else span_down(row + 1, order):
                factor = -triangle[row, known]
                for column, rest in zip(columns, rests, strict=True):
                    rest.value = add_product(rest.value, factor, right[known, column])
            for column, rest in zip(columns, rests, strict=True):
                right[row, column] = divisor.into(rest.value)
