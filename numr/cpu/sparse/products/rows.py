"""A csr matrix times a dense operand: each result is one sum, which one thread takes in registers."""

from __future__ import annotations

from typing import Any

from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Pointer, Variable, loop, staged, when
from numr.cpu.jit.types import is_complex
from numr.cpu.jit.values import convert
from numr.cpu.simd import from_lanes, load, sum_lanes
from numr.cpu.sparse.products.entries import Guard, Sparse, each_of_few, out_of_line
from numr.cpu.sparse.products.sums import (
    LONGEST_LEAF,
    Sums,
    add,
    add_product,
    blocked,
    finished,
    is_inexact,
    least,
    sum_of_any_length,
)
from numr.cpu.sparse.products.tiles import Tile, each_tile

#: A row of up to so many entries is summed in order. A longer one is mostly taken a group at a time.
SHORT_ROW, _GROUP = 16, 8
#: The rows that take every tile in turn, while their entries are in the level 1 cache.
_BAND = 32


@staged
def multiply_vector(a: Sparse, x: Pointer, out: Pointer, first: int, last: int) -> int:
    """Put those rows of `a @ x` in the same places of `out`, and return a status. Both are contiguous."""

    def take_row(row: Any, start: Any, stop: Any) -> None:
        out[row] = finished(row_product(guard, a, x, start, stop), out, guard)

    with Guard() as guard:
        guard.each_line(a, first, last, take_row)
    return guard.status


def row_product(guard: Guard, a: Sparse, x: Pointer, start: Any, stop: Any) -> Any:
    """Return the sum of a row's entries times `x`. For staged code, which may fuse more work with it."""
    total, rest = Variable(convert(0, a.sum_type)), Variable(start)

    def take_entry(at: Any) -> None:
        total.value = add_product(total.value, a.data[at], x[guard.index(a, at)], fuses=False)

    with when(stop - start > SHORT_ROW, likely=False):
        rest.value = start + ((stop - start) & -_GROUP)
        (total.value,) = out_of_line(guard, _sum_of_groups, [total.value], a, x, start, rest.value)
    each_of_few(rest.value, stop, SHORT_ROW, take_entry)
    return total.value


def _sum_of_groups(guard: Guard, a: Sparse, x: Pointer, start: Any, stop: Any) -> Sums:
    lanes = 1 if not is_inexact(a.sum_type) else 2 if is_complex(a.sum_type) else 4

    def leaf(first: Any, last: Any) -> Sums:
        totals = [Variable(zero) for zero in Tile((0, lanes), lanes).zeros(a.sum_type)]
        with loop(first, last, 2 * lanes) as group:
            for total, at in zip(totals, (group, group + lanes), strict=True):
                picked = [x[guard.index(a, at + lane)] for lane in range(lanes)]
                factors = (
                    (load(a.data + at, lanes), from_lanes(picked)) if lanes > 1 else (a.data[at], *picked)
                )
                total.value = add_product(total.value, *factors)
        both = add(totals[0].value, totals[1].value)
        return [sum_lanes(both) if lanes > 1 else both]

    return sum_of_any_length([convert(0, a.sum_type)], start, stop, leaf)


@staged
def multiply_matrix(a: Sparse, x: Matrix, out: Matrix, first: int, last: int) -> int:
    """As `multiply_vector`, for matrices with contiguous rows."""

    def take_tile(tile: Tile) -> None:
        def long_sums(guard: Guard, a: Sparse, x: Matrix, columns: Any, start: Any, stop: Any) -> Sums:
            own = Tile(columns, tile.lanes)
            return blocked(
                own.zeros(a.sum_type), start, stop, lambda *span: _tile_sums(guard, a, x, own, *span)
            )

        def take_row(row: Any, start: Any, stop: Any) -> None:
            target, is_long = out.data + row * out.row_stride, stop - start > LONGEST_LEAF
            with when(is_long, likely=False):
                totals = out_of_line(
                    guard, long_sums, tile.zeros(a.sum_type), a, x, tile.columns, start, stop
                )
                tile.store_finished(target, totals, guard)
            with when(~is_long, likely=True):
                tile.store_finished(target, _tile_sums(guard, a, x, tile, start, stop), guard)

        guard.each_line(a, top, least(top + _BAND, last), take_row)

    with Guard() as guard, loop(first, last, _BAND) as top:
        each_tile(0, x.columns, a.sum_type, take_tile)
    return guard.status


def _tile_sums(guard: Guard, a: Sparse, x: Matrix, tile: Tile, start: Any, stop: Any) -> Sums:
    totals = [Variable(zero) for zero in tile.zeros(a.sum_type)]
    with loop(start, stop) as at:
        entry, row = a.data[at], x.data + guard.index(a, at) * x.row_stride
        for total, value in zip(totals, tile.load(row), strict=True):
            total.value = add_product(total.value, entry, value)
    return [total.value for total in totals]
