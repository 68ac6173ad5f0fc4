"""The gradient through reduced QR factors with a square R, one matrix in each lane.

It is the formula of `linalg/reflectors.py`.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

from numr.contract import DType
from numr.cpu.jit import Entry
from numr.cpu.lanes.frame import Group, Shapes, Stack, lanes_entry
from numr.cpu.lanes.matrices import Lanes, span, span_down, strips
from numr.cpu.lanes.numbers import Running, add_product, conjugate
from numr.cpu.lanes.triangular import find_bad_pivot


@dataclass(frozen=True)
class _Adjoint:
    matrix: Lanes
    is_negated: bool = False

    @property
    def rows(self) -> Any:
        return self.matrix.columns

    def __getitem__(self, index: tuple[Any, Any]) -> Any:
        element = conjugate(self.matrix[index[::-1]])
        return -element if self.is_negated else element


def qr_gradient(dtype: DType, shapes: Shapes, has_q: bool, has_r: bool, is_tall: bool) -> Entry:
    """The inputs are Q, R, and the gradients that there are."""
    body = partial(_qr_gradient, has_q, has_r, is_tall)
    return lanes_entry(body, [dtype] * (2 + has_q + has_r), [dtype], shapes=shapes)


def _qr_gradient(has_q: bool, has_r: bool, is_tall: bool, group: Group, *stacks: Stack) -> None:
    q, r, *given = map(group.read, stacks[:-1])
    g_q, g_r = given[0] if has_q else None, given[-1] if has_r else None
    leaves_span = is_tall and has_q
    turn = _turn(group, q, r, g_q, g_r, leaves_span)
    if g_q is not None and leaves_span:
        result = g_q
        _add_product(result, q, turn)
        _divide(group, result, r)
        if g_r is not None:
            _add_product(result, q, g_r)
    else:
        if not r.is_complex:  # only zeros are divided by it
            r[r.rows - 1, r.rows - 1] = 1
        _divide(group, turn, r)
        if g_r is not None:
            for at in span(0, turn.size):
                turn[at] += g_r[at]
        result = group.take(q.rows, q.columns, q.is_complex)
        result.fill(0)
        _add_product(result, q, turn)
    group.write(stacks[-1], result)


def _turn(group: Group, q: Lanes, r: Lanes, g_q: Lanes | None, g_r: Lanes | None, is_less: bool) -> Lanes:
    """Return the lower half of M - Mᴴ for M = Qᴴ g_q - g_r Rᴴ, less Qᴴ g_q if asked. It trims `g_r`."""
    along, turn = (group.take(r.rows, r.rows, r.is_complex) for _ in range(2))
    along.fill(0)
    if g_q is not None:
        _add_product(along, _Adjoint(q), g_q)
    for row in span(0, r.rows):
        group.prefetch_row(row)
        for column in span(0, r.rows):
            turn[row, column] = along[row, column]
        if g_r is not None:
            for column in span(0, row):
                g_r[row, column] = 0
    if g_r is not None:
        _add_product(turn, g_r, _Adjoint(r, is_negated=True))
    for row in span(0, r.rows):
        for column in span(0, row):
            turn[row, column], turn[column, row] = turn[row, column] - conjugate(turn[column, row]), 0
        turn[row, row] -= turn[row, row].real
    if is_less:
        for at in span(0, turn.size):
            turn[at] -= along[at]
    return turn


def _add_product(total: Lanes, a: Lanes | _Adjoint, b: Lanes | _Adjoint) -> None:
    for row in span(0, total.rows):
        for columns in strips(0, total.columns):
            sums = [Running(total[row, column]) for column in columns]
            for at in span(0, b.rows):
                element = a[row, at]
                for column, found in zip(columns, sums, strict=True):
                    found.value = add_product(found.value, element, b[at, column])
            for column, found in zip(columns, sums, strict=True):
                total[row, column] = found.value


def _divide(group: Group, b: Lanes, r: Lanes) -> None:
    """Overwrite B with B R⁻ᴴ. R's diagonal is real."""
    group.report(*find_bad_pivot(r), r.rows)
    for column in span_down(0, r.rows):
        for rows in strips(0, b.rows):
            rests = [Running(b[row, column]) for row in rows]
            for at in span_down(column + 1, r.rows):
                factor = -conjugate(r[column, at])
                for row, rest in zip(rows, rests, strict=True):
                    rest.value = add_product(rest.value, b[row, at], factor)
            for row, rest in zip(rows, rests, strict=True):
                b[row, column] = rest.value / r[column, column].real
