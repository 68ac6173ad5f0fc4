"""A csr matrix times a dense operand: each result is one sum, which one thread takes in registers."""

from __future__ import annotations

from typing import Any

from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Pointer, Variable, loop, staged, when
from numr.cpu.jit.types import VectorType, is_complex
from numr.cpu.jit.values import convert
from numr.cpu.simd import from_lanes, load, sum_lanes
from numr.cpu.sparse.products.entries import Guard, Sparse, each_of_few
from numr.cpu.sparse.products.sums import (
    Sums,
    add_product,
    blocked_sum_type,
    is_inexact,
    least,
    store_finished,
    sum_of_any_length,
)
from numr.cpu.sparse.products.tiles import Tile, each_tile

#: A row of up to so many entries is summed in order. A longer one is mostly taken a group at a time.
_SHORT, _GROUP = 16, 8
#: The rows that take every tile in turn, while their entries are in the level 1 cache.
_BAND = 32


@staged
def multiply_vector(a: Sparse, x: Pointer, out: Pointer, first: int, last: int) -> int:
    """Put those rows of `a @ x` in the same places of `out`, and return a status. Both are contiguous."""
    clamped = Variable(0)

    def take_row(row: Any, start: Any, stop: Any) -> None:
        store_finished(out + row, row_product(guard, a, x, start, stop), clamped)

    with Guard() as guard:
        guard.each_line(a, first, last, take_row)
    return guard.status | clamped.value


def row_product(guard: Guard, a: Sparse, x: Pointer, start: Any, stop: Any) -> Any:
    """Return the sum of a row's entries times `x`. For staged code, which may fuse more work with it."""
    zero = convert(0, blocked_sum_type(x))
    total, rest = Variable(zero), Variable(start)

    def take_entry(at: Any) -> None:
        total.value = add_product(total.value, a.data[at], x[guard.index(a, at)])

    def groups(first: Any, last: Any) -> Sums:
        return [_sum_of_groups(guard, a, x, first, last, zero)]

    with when(stop - start > _SHORT):
        rest.value = start + ((stop - start) & -_GROUP)
        (total.value,) = sum_of_any_length([zero], start, rest.value, groups)
    each_of_few(rest.value, stop, _SHORT, take_entry)
    return total.value


def _sum_of_groups(guard: Guard, a: Sparse, x: Pointer, start: Any, stop: Any, zero: Any) -> Any:
    if not is_inexact(zero.type):
        total = Variable(zero)
        with loop(start, stop, 2) as at:
            for place in at, at + 1:
                total.value = add_product(total.value, a.data[place], x[guard.index(a, place)])
        return total.value
    lanes = 2 if is_complex(zero.type) else 4
    totals = [Variable(convert(0, VectorType(zero.type, lanes))) for _ in range(2)]
    with loop(start, stop, 2 * lanes) as at:
        for total, first in zip(totals, (at, at + lanes), strict=True):
            picked = from_lanes([x[guard.index(a, first + lane)] for lane in range(lanes)])
            total.value = add_product(total.value, load(a.data + first, lanes), picked)
    return sum_lanes(totals[0].value + totals[1].value)


@staged
def multiply_matrix(a: Sparse, x: Matrix, out: Matrix, first: int, last: int) -> int:
    """As `multiply_vector`, for matrices with contiguous rows."""
    kind, clamped = blocked_sum_type(x.data), Variable(0)

    def take_tile(tile: Tile) -> None:
        def leaf(start: Any, stop: Any) -> Sums:
            totals = [Variable(zero) for zero in tile.zeros(kind)]
            with loop(start, stop) as at:
                entry, row = a.data[at], x.data + guard.index(a, at) * x.row_stride
                for total, value in zip(totals, tile.load(row), strict=True):
                    total.value = add_product(total.value, entry, value)
            return [total.value for total in totals]

        def take_row(row: Any, start: Any, stop: Any) -> None:
            totals = sum_of_any_length(tile.zeros(kind), start, stop, leaf)
            tile.store_finished(out.data + row * out.row_stride, totals, clamped)

        guard.each_line(a, top, least(top + _BAND, last), take_row)

    with Guard() as guard, loop(first, last, _BAND) as top:
        each_tile(0, x.columns, kind, take_tile)
    return guard.status | clamped.value
