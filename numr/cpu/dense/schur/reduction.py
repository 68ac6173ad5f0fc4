"""Reduction of a window to Hessenberg form, a reflector at a time."""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.qr.reflector import make_reflector
from numr.cpu.gemm.matrix import Matrix, padded_length
from numr.cpu.jit import Const, Pointer, Variable, inline, kernel, loop, shared, staged
from numr.cpu.simd import conj, lanes_of, load, multiply_add, splat, store, sum_lanes
from numr.cpu.threads.workspace import round_up

#: Sums that run side by side.
_CHAINS = 4


@inline
def reduction_room(like: Pointer, order: int) -> int:
    return padded_length(like, order)


@shared
def reduce_window(w: Matrix, stop: int, spare: Pointer) -> None:
    """Reduce the leading block of order `stop`, below which there are only zeros."""
    for column in range(stop - 1 if stop > 2 else 0):
        length = reflect_window(w, w.block(column + 1, column, stop - column - 1, 1), stop, spare)
        w[column + 1, column] = length
        for row in range(column + 2, stop):
            w[row, column] = 0


@kernel
def reflect_window(w: Matrix, x: Matrix, stop: int, v: Pointer) -> Any:
    """Reflect the coordinates before `stop` so that the column `x` keeps only its head, and return that."""
    lanes, first = lanes_of(v), stop - x.rows
    start, end = first & -lanes, round_up(stop, lanes)
    store(v + start, splat(0, v))
    store(v + (end - lanes), splat(0, v))
    for at in range(x.rows):
        v[first + at] = x[at, 0]
    tau, length = make_reflector(v + first, x.rows)
    if tau == 0:
        return length
    rows = w.row_range(first, stop)
    grouped = start + (w.columns - start) // (_CHAINS * lanes) * (_CHAINS * lanes)
    for column in range(start, grouped, _CHAINS * lanes):
        _from_the_left(rows, column, v + first, tau, _CHAINS)
    for column in range(grouped, w.columns, lanes):
        _from_the_left(rows, column, v + first, tau, 1)
    columns = w.column_range(start, end)
    for row in range(0, stop - stop % _CHAINS, _CHAINS):
        _from_the_right(columns, row, v + start, tau, _CHAINS)
    for row in range(stop - stop % _CHAINS, stop):
        _from_the_right(columns, row, v + start, tau, 1)
    return length


@staged
def _from_the_left(a: Any, column: int, v: Pointer, tau: Any, count: Const) -> None:
    starts = [a.data + (column + vector * lanes_of(v)) for vector in range(count)]
    sums = [Variable(splat(0, v)) for _ in starts]
    with loop(0, a.rows) as row:
        for start, total in zip(starts, sums, strict=True):
            total.value = multiply_add(conj(v[row]), load(start + row * a.row_stride), total.value)
    weights = [-conj(tau) * total.value for total in sums]
    with loop(0, a.rows) as row:
        factor = v[row]
        for start, weight in zip(starts, weights, strict=True):
            place = start + row * a.row_stride
            store(place, multiply_add(factor, weight, load(place)))


@staged
def _from_the_right(a: Any, row: int, v: Pointer, tau: Any, count: Const) -> None:
    starts = [a.data + (row + later) * a.row_stride for later in range(count)]
    sums = [Variable(splat(0, v)) for _ in starts]
    with loop(0, a.columns, lanes_of(v)) as at:
        for start, total in zip(starts, sums, strict=True):
            total.value = multiply_add(load(v + at), load(start + at), total.value)
    weights = [-tau * sum_lanes(total.value) for total in sums]
    with loop(0, a.columns, lanes_of(v)) as at:
        factors = conj(load(v + at))
        for start, weight in zip(starts, weights, strict=True):
            store(start + at, multiply_add(weight, factors, load(start + at)))
