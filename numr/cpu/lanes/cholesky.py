"""Cholesky factors, one matrix in each lane."""

from __future__ import annotations

import math
from typing import Any

from numr.contract import DType
from numr.cpu.jit import Entry, Variable
from numr.cpu.lanes.frame import Group, Stack, lanes_entry
from numr.cpu.lanes.matrices import Lanes, span
from numr.cpu.lanes.numbers import Running, add_product, conjugate
from numr.cpu.simd import select, sqrt


def cholesky(dtype: DType) -> Entry:
    return lanes_entry(_cholesky, [dtype], [dtype])


def _cholesky(group: Group, a: Stack, out: Stack) -> None:
    matrix = group.read(a)
    order = matrix.rows
    failure = Variable(matrix.zero.real - 1)
    for column in span(0, order):
        square = _reduced(matrix, column, column).real
        is_sound = (square > 0) & (square < math.inf)
        failure.value = select(is_sound | (failure.value >= 0), failure.value, column)
        pivot = sqrt(square)
        matrix[column, column] = pivot
        inverse = 1 / pivot
        for row in span(column + 1, order):
            matrix[row, column] = _reduced(matrix, row, column) * inverse
            matrix[column, row] = 0
    group.report(failure.value >= 0, failure.value, order)
    group.write(out, matrix)


def _reduced(matrix: Lanes, row: Any, column: Any) -> Any:
    rest = Running(matrix[row, column])
    for earlier in span(0, column):
        rest.value = add_product(rest.value, -matrix[row, earlier], conjugate(matrix[column, earlier]))
    return rest.value
