"""The drivers of `eigh` and `svd`: scale, reduce, iterate, sort and transform back."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from numr.contract import DType, real_dtype
from numr.cpu.jit import Entry, Variable
from numr.cpu.lanes.frame import Group, Stack, lanes_entry
from numr.cpu.lanes.matrices import Lanes, span
from numr.cpu.lanes.spectral.bidiagonal import solve_bidiagonal
from numr.cpu.lanes.spectral.reduction import bidiagonalise, embed, transform_back, tridiagonalise
from numr.cpu.lanes.spectral.rotations import sort_ascending
from numr.cpu.lanes.spectral.scaling import Scaling
from numr.cpu.lanes.spectral.tridiagonal import solve_tridiagonal
from numr.cpu.lanes.spectral.views import View, either, view_of
from numr.cpu.simd import select

#: Each rotation waits for the root and the division of the one before, and a second register fills that time.
_REGISTERS = 2


def eigh(dtype: DType, with_vectors: bool) -> Entry:
    outputs = [real_dtype(dtype), dtype] if with_vectors else [real_dtype(dtype)]
    return lanes_entry(_eigh, [dtype], outputs, options=1, registers=_REGISTERS)


def svd(dtype: DType, with_vectors: bool) -> Entry:
    outputs = [dtype, real_dtype(dtype), dtype] if with_vectors else [real_dtype(dtype)]
    return lanes_entry(_svd, [dtype], outputs, options=1, registers=_REGISTERS)


def _eigh(group: Group, sweeps: Any, a: Stack, w: Stack, v: Stack | None = None) -> None:
    matrix = view_of(group.read(a))
    order, length = a.rows, a.rows if v else 0
    values, off, rows = (group.take(order, columns) for columns in (1, 1, length))
    taus, work = (group.take(order, 1, matrix.is_complex) for _ in range(2))
    if matrix.is_complex:
        for at in span(0, order):
            matrix[at, at] = matrix[at, at].real
    scaling = Scaling(matrix, is_hermitian=True)
    tridiagonalise(matrix, values, off, taus, work)
    rows.make_identity()
    solve_tridiagonal(values.data, off.data, rows.data, order, length, sweeps, group.lanes)
    sort_ascending(values.data, rows.data, order, length, group.lanes)
    scaling.undo(values)
    _report(group, scaling, off)
    group.write(w, values)
    if v:
        vectors = group.take(order, order, matrix.is_complex)
        embed(view_of(vectors), view_of(rows).T)
        transform_back(view_of(vectors).below_first_row, matrix.below_first_row, taus, order - 1)
        group.write(v, vectors)


def _svd(group: Group, sweeps: Any, a: Stack, *outputs: Stack) -> None:
    """A wide matrix is decomposed as its transpose, whose left and right vectors then change places."""
    matrix, is_wide, with_vectors = group.read(a), a.rows < a.columns, len(outputs) == 3
    scaling = Scaling(matrix, is_hermitian=False)
    tall = either(is_wide, view_of(matrix).T, view_of(matrix))
    order, length = tall.columns, tall.columns if with_vectors else 0
    values, off, rows = (group.take(order, columns) for columns in (1, 1, 2 * length))
    left_taus, right_taus = (group.take(order, 1, matrix.is_complex) for _ in range(2))
    bidiagonalise(tall, values, off, left_taus, right_taus)
    rows.make_identity()
    for at in span(0, length):
        rows[at, length + at] = 1
    solve_bidiagonal(values.data, off.data, rows.data, order, length, sweeps, group.lanes)
    _sort_by_magnitude(values, rows, length)
    scaling.undo(values)
    _report(group, scaling, off)
    group.write(outputs[len(outputs) // 2], values)
    if with_vectors:
        u, vh = (group.take(stack.rows, stack.columns, matrix.is_complex) for stack in outputs[::2])
        sides = view_of(u), view_of(vh).T
        left, right = either(is_wide, *sides[::-1]), either(is_wide, *sides)
        embed(left, _square(rows, 0))
        transform_back(left, tall, left_taus, order)
        embed(right, _square(rows, order))
        transform_back(right.below_first_row, tall.T.below_first_row, right_taus, order - 1)
        group.write(outputs[0], u)
        group.write(outputs[2], vh)


def _square(rows: Lanes, start: Any) -> View:
    """Return the vectors that begin at column `start` of `rows`, as columns."""
    return replace(view_of(rows), data=rows.at((0, start)), columns=rows.rows).T


def _sort_by_magnitude(values: Lanes, rows: Lanes, length: Any) -> None:
    """Move the signs into the left vectors, and put the greatest value first."""
    for at in span(0, values.rows):
        sign = select(values[at] < 0, -1, values.zero + 1)
        for column in span(0, length):
            rows[at, column] *= sign
        values[at] = -abs(values[at])
    sort_ascending(values.data, rows.data, values.rows, rows.columns, values.lanes)
    for at in span(0, values.rows):
        values[at] = -values[at]


def _report(group: Group, scaling: Scaling, off: Lanes) -> None:
    failed = Variable(scaling.is_invalid)
    for at in span(1, off.rows):
        failed.value |= off[at] != 0
    group.report(failed.value, select(scaling.is_invalid, off.zero, 1), 2)
