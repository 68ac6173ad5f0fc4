"""Gradients through Cholesky and LU factors, one matrix in each lane. See `cpu/dense/pulling/`."""

from __future__ import annotations

from numr.contract import DType, int32
from numr.cpu.jit import Entry
from numr.cpu.lanes.factored import exchange
from numr.cpu.lanes.frame import Group, Shapes, Stack, lanes_entry
from numr.cpu.lanes.matrices import Lanes, span, span_down, strips
from numr.cpu.lanes.numbers import Divisor, Running, add_product, conjugate


def cholesky_gradient(dtype: DType, shapes: Shapes) -> Entry:
    return lanes_entry(_cholesky_gradient, [dtype, dtype], [dtype], shapes=shapes)


def lu_gradient(dtype: DType, shapes: Shapes) -> Entry:
    """The swaps are a column."""
    return lanes_entry(_lu_gradient, [dtype, int32, dtype], [dtype], shapes=shapes)


def _cholesky_gradient(group: Group, c: Stack, g: Stack, out: Stack) -> None:
    factor, s = group.read(c), group.read(g)
    for column in span_down(0, s.rows):
        group.prefetch_row(column)
        inverse, own = 1 / factor[column, column].real, Running(s[column, column])
        for rows in strips(column + 1, s.rows):
            rests = [Running(s[row, column]) for row in rows]
            for later in span(column + 1, s.rows):
                known = -factor[later, column]
                for row, rest in zip(rows, rests, strict=True):
                    rest.value = add_product(rest.value, s[row, later], known)
            for row, rest in zip(rows, rests, strict=True):
                found = rest.value * inverse
                s[row, column], s[column, row] = found, conjugate(found)
                own.value = add_product(own.value, conjugate(found), -factor[row, column])
        s[column, column] = own.value.real * inverse
    for row in span(0, s.rows):
        s[row, row] = s[row, row].real * 0.5
        for column in span(row + 1, s.rows):
            s[row, column] = 0
    group.write(out, s)


def _lu_gradient(group: Group, lu: Stack, piv: Stack, g: Stack, out: Stack) -> None:
    factors, swaps, result = group.read(lu), group.read_integers(piv), group.read(g)
    pull_through_lu(result, factors, swaps)
    group.write(out, result)


def pull_through_lu(g: Lanes, factors: Lanes, swaps: Lanes) -> None:
    """Replace the gradient of the packed factors with the matrix's."""
    for at in span_down(0, swaps.rows):
        pivot = Divisor(conjugate(factors[at, at]))
        for row in span(at + 1, g.rows):
            rest, multiplier = Running(g[row, at]), -conjugate(factors[row, at])
            for column in span(at + 1, g.columns):
                known = g[row, column]
                rest.value = add_product(rest.value, known, -conjugate(factors[at, column]))
                g[at, column] = add_product(g[at, column], multiplier, known)
            g[row, at] = found = pivot.into(rest.value)
            g[at, at] = add_product(g[at, at], multiplier, found)
    for at in span_down(0, swaps.rows):
        exchange(g, at, swaps[at])
