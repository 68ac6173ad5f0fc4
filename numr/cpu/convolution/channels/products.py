"""The loops that multiply. Each shape of tile is compiled on first need, and called by its address."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numr.contract import DType, int64
from numr.cpu.convolution.channels.moving import load_lanes
from numr.cpu.convolution.channels.records import PIECE_WORDS
from numr.cpu.gemm.scheduling import in_own_register, keep_order
from numr.cpu.index.packing import spread_bits
from numr.cpu.jit import Entry, Tensor, Variable, loop, when
from numr.cpu.map.loops import native_function
from numr.cpu.simd import (
    LEVEL,
    address_of,
    lanes_of,
    load,
    load_first,
    multiply_add,
    pointer_at,
    prefetch,
    select,
    splat,
    store,
    store_first,
    sum_lanes,
)


def _writing_address(body: Callable[..., None], parameters: tuple[DType | None, ...]) -> Entry:
    """Return the entry point that writes down the address of `body`. A dtype marks a pointer to it."""

    def multiply(*words: Any) -> None:
        body(*(pointer_at(x, kind) if kind else x for x, kind in zip(words, parameters, strict=True)))

    def enter(address: Tensor) -> None:
        address.data[0] = native_function(multiply, len(parameters))

    return Entry(enter, int64)


def _least(a: Any, b: Any) -> Any:
    return select(a < b, a, b)


def outer_products(dtype: DType, rows: int, vectors: int) -> Entry:
    """`c[i, j] (+)= sum(a[starts[i] + p] * b[q + j] for p, q in terms) + bias[i * step]`, by such tiles.

    It adds to `c` unless `adds` is 0. Rows of `b` are read to the end of a vector. `bias` may be null.
    """

    def body(c: Any, stride: Any, height: Any, width: Any, a: Any, starts: Any, *rest: Any) -> None:
        b, terms, depth, adds, bias, step = rest
        lanes = lanes_of(b)
        with loop(0, height, rows) as top:
            # A short strip repeats its last row, which spares the compiler a tile for each height.
            places = [_least(top + row, height - 1) for row in range(rows)]
            a_rows = [a + starts[row] for row in places]
            left = Variable(0)
            with loop(0, (width + vectors * lanes - 1) // (vectors * lanes)):
                remaining = (width - left.value + lanes - 1) // lanes
                # Two middling tiles are quicker than a whole one and a sliver.
                taken = select(remaining < 2 * vectors, (remaining + 1) // 2, vectors)
                taken = select(remaining <= vectors, remaining, taken)
                c_rows = [c + (row * stride + left.value) for row in places]
                for count in range(1, vectors + 1):
                    with when(taken == count):
                        sums = _sum_terms(a_rows, b + left.value, count, terms, depth, c_rows)
                        last = width - left.value - (count - 1) * lanes
                        _write(c_rows, sums, _least(last, lanes), adds, bias, step, places)
                left.value += taken * lanes

    return _writing_address(
        body, (dtype, None, None, None, dtype, int64, dtype, int64, None, None, dtype, None)
    )


def _sum_terms(a_rows: Any, b: Any, vectors: int, terms: Any, depth: Any, c_rows: Any) -> Any:
    lanes = lanes_of(b)
    for c_row in c_rows:
        for vector in range(vectors):
            prefetch(c_row + vector * lanes)
    a_rows, b = [in_own_register(row) for row in a_rows], in_own_register(b)
    sums = [[Variable(splat(0, b)) for _ in range(vectors)] for _ in a_rows]
    with loop(0, 2 * depth, 2) as at:
        in_a, b_row = terms[at], b + terms[at + 1]
        factors = [load(b_row + vector * lanes) for vector in range(vectors)]
        for a_row, totals in zip(a_rows, sums, strict=True):
            spread = splat(a_row[in_a], b)
            for factor, total in zip(factors, totals, strict=True):
                total.value = multiply_add(spread, factor, total.value)
            keep_order()
    return sums


def _write(c_rows: Any, sums: Any, last_lanes: Any, adds: Any, bias: Any, step: Any, places: Any) -> None:
    """All loads come before all stores, because rows may repeat."""
    lanes, last = lanes_of(bias), len(sums[0]) - 1
    cells = [
        (c_row + vector * lanes, total, vector == last)
        for c_row, totals in zip(c_rows, sums, strict=True)
        for vector, total in enumerate(totals)
    ]
    with when(adds):
        for cell, total, is_last in cells:
            total.value += load_first(cell, last_lanes) if is_last else load(cell)
    with when(address_of(bias)):
        for row, totals in zip(places, sums, strict=True):
            addend = splat(bias[row * step], bias)
            for total in totals:
                total.value += addend
    for cell, total, is_last in cells:
        if is_last:
            store_first(cell, total.value, last_lanes)
        else:
            store(cell, total.value)


def _add_where(mask: Any, a: Any, b: Any, total: Any) -> Any:
    """An idle lane of `a` is zero, but that of `b` may hold an infinity which is no term of this sum."""
    if LEVEL.name == "avx512":
        return select(mask, multiply_add(a, b, total), total)
    return multiply_add(a, select(mask, b, 0), total)


def inner_products(dtype: DType, rows: int, columns: int) -> Entry:
    """`c[i, j] += sum(a[i, q] * b[starts[j] + p] for p, q in the lanes of pieces)`, in tiles of that size."""

    def body(c: Any, stride: Any, height: Any, width: Any, a: Any, a_stride: Any, *rest: Any) -> None:
        b, starts, pieces, count = rest
        lanes = lanes_of(b)
        with loop(0, height, rows) as top, loop(0, width, columns) as left:
            places = [_least(top + row, height - 1) for row in range(rows)]
            terms = [_least(left + column, width - 1) for column in range(columns)]
            a_rows = [in_own_register(a + row * a_stride) for row in places]
            b_rows = [in_own_register(b + starts[term]) for term in terms]
            sums = [[Variable(splat(0, b)) for _ in terms] for _ in places]
            with loop(0, count * PIECE_WORDS, PIECE_WORDS) as at:
                in_b, in_a, bits = (pieces[at + word] for word in range(PIECE_WORDS))
                factors = [load_lanes(a_row + in_a, bits, lanes) for a_row in a_rows]
                for column, b_row in enumerate(b_rows):
                    other, mask = load(b_row + in_b), spread_bits(bits, lanes)
                    for factor, totals in zip(factors, sums, strict=True):
                        totals[column].value = _add_where(mask, factor, other, totals[column].value)
            cells = [c + (row * stride + term) for row in places for term in terms]
            found = [sum_lanes(total.value) for totals in sums for total in totals]
            for cell, total in [(cell, cell[0] + x) for cell, x in zip(cells, found, strict=True)]:
                cell[0] = total

    return _writing_address(body, (dtype, None, None, None, dtype, None, dtype, int64, int64, None))
