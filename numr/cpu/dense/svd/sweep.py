"""The one pass over the trailing matrix that a step of bidiagonalisation needs.

A step wants y = uᴴ A, and then A rᴴ, where r is what the reflector u leaves of the first row. Each element
of r depends on one column alone, so a column is added to A rᴴ as soon as its dot product is known.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Const, Pointer, Variable, loop, record, staged
from numr.cpu.simd import (
    LEVEL,
    conj,
    from_lanes,
    holds_complex,
    lanes_of,
    load,
    load_strided,
    multiply_add,
    size_of,
    splat,
    store,
    sum_lanes,
)


@record
class Pair:
    """A step's change to the matrix, which is minus `u y + x v`, for columns u, x and rows y, v."""

    u: Pointer
    x: Pointer
    y: Pointer
    v: Pointer


@record
class Sweep:
    """`a` is column-major, and may be read up to whole vectors of rows and whole groups of columns."""

    a: Matrix
    step: int
    tau: Any
    #: Its u is read, and its y and v receive y and r.
    pair: Pair
    previous: Pair
    #: What the changes that `a` still lacks would take from uᴴ A, and from the first row.
    owed: Matrix
    #: Receives the lifted rᴴ.
    weights: Pointer


@staged
def group_of(like: Any) -> Const:
    """Return how many columns are read side by side."""
    return 2 if holds_complex(like) and LEVEL.name != "avx512" else 4


@staged
def lift_of(like: Any) -> Any:
    """Return the factor on r that keeps A rᴴ from underflow, when the largest of A is about 1."""
    return 2.0**80 if size_of(like[0].real) == 4 else 2.0**900


@staged
def sweep_columns(sweep: Any, first: int, groups: int, stride: int, total: Pointer, updating: Const) -> Any:
    """Set `total` to the lifted A rᴴ of some groups of columns, `stride` apart, and return their y rᴴ.

    If `updating`, the previous step's change is made on the way. A group is added to the total in the loop
    that takes the next one's dot products, so that reading from far and from near overlap.
    """
    a, pair, group, lanes = sweep.a, sweep.pair, group_of(total), lanes_of(total)
    top = sweep.step & -lanes
    with loop(top, a.rows, lanes) as row:
        store(total + row, splat(0, total))
    behind, weights, overlap = Variable(first), *(Variable(splat(0, total, group)) for _ in range(2))

    def columns_from(column: Any) -> list[Any]:
        return [a.data + (column + at) * a.column_stride for at in range(group)]

    def add_behind(row: Any) -> None:
        vector = load(total + row)
        for at, column in enumerate(columns_from(behind.value)):
            vector = multiply_add(load(column + row), weights.value[at], vector)
        store(total + row, vector)

    with loop(0, groups) as index:
        start = first + index * stride
        columns, dots = columns_from(start), [Variable(splat(0, total)) for _ in range(group)]
        read = (
            _updater(sweep.previous, start, columns)
            if updating
            else lambda at: [load(x + at) for x in columns]
        )
        with loop(top, a.rows, lanes) as row:
            factor = conj(load(pair.u + row))
            for vector, dot in zip(read(row), dots, strict=True):
                dot.value = multiply_add(vector, factor, dot.value)
            add_behind(row)
        y, r = _finish_group(sweep, start, from_lanes([sum_lanes(dot.value) for dot in dots]))
        behind.value, weights.value = start, conj(r) * lift_of(total)
        store(sweep.weights + start, weights.value)
        overlap.value = multiply_add(y, weights.value, overlap.value)
    with loop(top, a.rows, lanes) as row:
        add_behind(row)
    return sum_lanes(overlap.value)


def _updater(pair: Any, start: Any, columns: list[Any]) -> Any:
    """Return the function that changes one vector of rows of these columns, and returns them."""
    factors = [(-pair.y[start + at], -pair.v[start + at]) for at in range(len(columns))]

    def update(row: Any) -> list[Any]:
        u, x = load(pair.u + row), load(pair.x + row)
        vectors = [
            multiply_add(v, x, multiply_add(y, u, load(column + row)))
            for column, (y, v) in zip(columns, factors, strict=True)
        ]
        for column, vector in zip(columns, vectors, strict=True):
            store(column + row, vector)
        return vectors

    return update


def _finish_group(sweep: Any, start: Any, dots: Any) -> tuple[Any, Any]:
    a, owed, group = sweep.a, sweep.owed, dots.type.lanes
    y = conj(sweep.tau) * (dots - load(owed.data + start, group))
    row = load_strided(a.data + (sweep.step + start * a.column_stride), a.column_stride, group)
    r = row - load(owed.data + (owed.row_stride + start), group) - y
    store(sweep.pair.y + start, y)
    store(sweep.pair.v + start, r)
    return y, r
