"""Systems whose LU or Cholesky factors are given, one in each lane."""

from __future__ import annotations

from functools import partial
from typing import Any

from numr.contract import DType, int32
from numr.cpu.jit import Entry, Variable
from numr.cpu.lanes.frame import Group, Shapes, Stack, lanes_entry
from numr.cpu.lanes.matrices import Lanes, span, span_down
from numr.cpu.lanes.numbers import Running, choose, conjugate
from numr.cpu.lanes.triangular import find_bad_pivot, substitute
from numr.cpu.simd import select


def cho_solve(dtype: DType, shapes: Shapes, lower: bool) -> Entry:
    return lanes_entry(partial(_cho_solve, lower), [dtype, dtype], [dtype], shapes=shapes)


def lu_solve(dtype: DType, shapes: Shapes, transposed: bool, conjugated: bool) -> Entry:
    """The swaps are a column. `lenient` is an option of its own, as a bad swap is an error even then."""
    body = partial(_lu_solve, transposed, conjugated)
    return lanes_entry(body, [dtype, int32, dtype], [dtype], options=1, shapes=shapes)


def _transposed(matrix: Lanes, conjugated: bool, index: Any) -> Any:
    element = matrix[index[1], index[0]]
    return conjugate(element) if conjugated else element


def _cho_solve(lower: bool, group: Group, c: Stack, b: Stack, x: Stack) -> None:
    factor, right = group.read(c), group.read(b)
    group.report(*find_bad_pivot(factor), factor.rows)
    plain, adjoint = factor.__getitem__, partial(_transposed, factor, True)
    substitute(plain if lower else adjoint, right, lower=True)
    substitute(adjoint if lower else plain, right, lower=False)
    group.write(x, right)


def _lu_solve(
    transposed: bool, conjugated: bool, group: Group, lenient: Any, lu: Stack, piv: Stack, b: Stack, x: Stack
) -> None:
    factors, swaps, right = group.read(lu), group.read_integers(piv), group.read(b)
    _report(group, factors, swaps, lenient)
    element = partial(_transposed, factors, conjugated) if transposed else factors.__getitem__
    if not transposed:
        for at in span(0, right.rows):
            exchange(right, at, swaps[at])
    substitute(element, right, lower=True, unit=not transposed)
    substitute(element, right, lower=False, unit=transposed)
    if transposed:
        for at in span_down(0, right.rows):
            exchange(right, at, swaps[at])
    group.write(x, right)


def _report(group: Group, factors: Lanes, swaps: Lanes, lenient: Any) -> None:
    """Make the status odd for a swap that is out of range, and twice the usual one for a zero pivot."""
    is_spoilt, pivot = find_bad_pivot(factors)
    failed, detail = Variable(is_spoilt), Variable(select(lenient != 0, -1, 2 * pivot + 1))
    for at in span(0, swaps.rows):
        is_outside = (swaps[at] < 0) | (swaps[at] >= swaps.rows)
        failed.value, detail.value = failed.value | is_outside, select(is_outside, 0, detail.value)
    group.report(failed.value, detail.value, 2 * factors.rows)


def exchange(matrix: Lanes, at: Any, other: Any) -> None:
    for column in span(0, matrix.columns):
        own = matrix[at, column]
        taken = Running(own)
        for row in span(0, matrix.rows):
            element = matrix[row, column]
            taken.value = choose(other == row, element, taken.value)
            matrix[row, column] = choose(other == row, own, element)
        matrix[at, column] = taken.value
