"""Cholesky factors, one matrix in each lane."""

from __future__ import annotations

import math
from typing import Any

from numr.contract import DType
from numr.cpu.jit import Entry, Variable
from numr.cpu.lanes.frame import Group, Shapes, Stack, lanes_entry
from numr.cpu.lanes.matrices import Lanes, span, strips
from numr.cpu.lanes.numbers import Running, add_product, conjugate
from numr.cpu.simd import select, sqrt


def cholesky(dtype: DType, shapes: Shapes) -> Entry:
    return lanes_entry(_cholesky, [dtype], [dtype], shapes=shapes)


def _cholesky(group: Group, a: Stack, out: Stack) -> None:
    matrix = group.read(a)
    failed = Variable(matrix.zero.real - 1)
    for column in span(0, matrix.rows):
        group.prefetch_row(column)
        rest = _reduced(matrix, [column], column)[0].real
        is_good = (rest > 0) & (rest < math.inf)
        failed.value = select(is_good | (failed.value >= 0), failed.value, column)
        pivot = sqrt(rest)
        matrix[column, column] = pivot
        for rows in strips(column + 1, matrix.rows):
            for row, rest in zip(rows, _reduced(matrix, rows, column), strict=True):
                matrix[row, column], matrix[column, row] = rest / pivot, 0
    group.report(failed.value >= 0, failed.value, matrix.rows)
    group.write(out, matrix)


def _reduced(matrix: Lanes, rows: list[Any], column: Any) -> list[Any]:
    """Return elements of a column, less what the columns before it account for."""
    rests = [Running(matrix[row, column]) for row in rows]
    for earlier in span(0, column):
        factor = conjugate(matrix[column, earlier])
        for row, rest in zip(rows, rests, strict=True):
            rest.value = add_product(rest.value, -matrix[row, earlier], factor)
    return [rest.value for rest in rests]
