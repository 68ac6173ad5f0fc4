"""Sums and updates of rows, of which small fronts and all the solves are made.

A row is held as one value of the type of `like`: a vector of one register or several, or a scalar. Rows of
scalars must be consecutive, and then the vectors run down them instead.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.jit import Const, Pointer, Variable, loop, staged, when
from numr.cpu.simd import (
    conj,
    lanes_of,
    load,
    load_first,
    multiply_add,
    splat,
    store,
    store_first,
    sum_lanes,
)

#: Long sums go by pieces, to keep rounding small.
_PIECE = 512


@staged
def row_width(like: Any) -> Const:
    return getattr(like.type, "lanes", 1)


@staged
def zero_row(data: Pointer, registers: Const) -> Any:
    """Return a row of so many registers, or for none a scalar."""
    return splat(0, data, registers * lanes_of(data)) if registers else splat(0, data)[0]


@staged
def read_row(data: Pointer, like: Any) -> Any:
    return load(data, row_width(like)) if row_width(like) > 1 else data[0]


@staged
def write_row(data: Pointer, row: Any) -> None:
    if row_width(row) > 1:
        store(data, row)
    else:
        data[0] = row


@staged
def weighted_sum(
    rows: Pointer, stride: int, weights: Pointer, count: int, zero: Any, conjugated: Const
) -> Any:
    """Return the sum of `weights[i]` times row `i`."""
    as_meant = conj if conjugated else lambda weight: weight
    is_line = row_width(zero) == 1
    step, start = (lanes_of(rows), splat(0, rows)) if is_line else (1, zero)

    def add_term(total: Variable, at: Any, is_last: bool = False) -> None:
        if not is_line:
            weight, row = weights[at], read_row(rows + at * stride, zero)
        elif is_last:
            weight, row = load_first(weights + at, count - at), load_first(rows + at, count - at)
        else:
            weight, row = load(weights + at), load(rows + at)
        total.value = multiply_add(as_meant(weight), row, total.value)

    total, paired = Variable(start), count & -2 * step
    with loop(0, paired, _PIECE * step) as first:
        even, odd, end = Variable(start), Variable(start), Variable(first + _PIECE * step)
        with when(end.value > paired):
            end.value = paired
        with loop(first, end.value, 2 * step) as at:
            add_term(even, at)
            add_term(odd, at + step)
        total.value += even.value + odd.value
    with loop(paired, count, step) as at:
        add_term(total, at, True)
    return sum_lanes(total.value) if is_line else total.value


@staged
def add_multiples(
    rows: Pointer, stride: int, weights: Pointer, count: int, row: Any, conjugated: Const
) -> None:
    """Add `weights[i]` times `row` to row `i`."""
    as_meant = conj if conjugated else lambda weight: weight
    if row_width(row) > 1:
        with loop(0, count) as at:
            target = rows + at * stride
            store(target, multiply_add(as_meant(weights[at]), row, read_row(target, row)))
        return
    whole = count & -lanes_of(rows)
    with loop(0, whole, lanes_of(rows)) as at:
        store(rows + at, multiply_add(row, as_meant(load(weights + at)), load(rows + at)))
    with when(whole < count):
        weight, old = (load_first(data + whole, count - whole) for data in (weights, rows))
        store_first(rows + whole, multiply_add(row, as_meant(weight), old), count - whole)


@staged
def reflect_rows(rows: Pointer, stride: int, reflector: Pointer, count: int, tau: Any, zero: Any) -> None:
    """Multiply `count` rows by I - tau v vᴴ, where v is 1 and then the tail of `reflector`."""
    head, tail = read_row(rows, zero), (rows + stride, stride, reflector + 1, count - 1)
    change = -tau * (head + weighted_sum(*tail, zero, True))
    write_row(rows, head + change)
    add_multiples(*tail, change, False)


@staged
def copy_run(target: Pointer, source: Pointer, count: int) -> None:
    whole = count & -lanes_of(source)
    with loop(0, whole, lanes_of(source)) as at:
        store(target + at, load(source + at))
    store_first(target + whole, load_first(source + whole, count - whole), count - whole)
