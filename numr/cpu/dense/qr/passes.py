"""The inner loops of a panel, whose columns are contiguous."""

from __future__ import annotations

from typing import Any

from numr.cpu.gemm.copying import clear_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Pointer, Variable, kernel, loop, shared, staged, when
from numr.cpu.simd import (
    LEVEL,
    conj,
    lanes_of,
    load,
    load_first,
    multiply_add,
    select,
    size_of,
    splat,
    store,
    sum_lanes,
)

#: The most columns that `reflect_columns` keeps in registers.
WIDEST_LEAF = 8
#: The tile of dot products.
_LEFT, _RIGHT = 4, LEVEL.registers // 8
#: Columns are summed in pieces, which the level 1 cache holds and which keep rounding small.
_PIECE_BYTES = 4096


@shared
def multiply_columns(dots: Matrix, left: Matrix, right: Matrix) -> None:
    """Set `dots` to leftᴴ right. Unlike `multiply` it packs nothing, which would outweigh so few sums."""
    clear_matrix(dots)
    piece = _PIECE_BYTES // size_of(dots.data)
    for start in range(0, left.rows, piece):
        stop = min(start + piece, left.rows)
        for row in range(0, dots.rows, _LEFT):
            for column in range(0, dots.columns, _RIGHT):
                _add_dots(dots, left, right, row, column, start, stop)


@staged
def _add_dots(dots: Any, left: Any, right: Any, row: int, column: int, start: int, stop: int) -> None:
    def columns_of(a: Any, first: Any, count: int) -> list[Any]:
        """A tile that overhangs repeats its first column."""
        return [
            a.data + select(first + at < a.columns, first + at, first) * a.column_stride
            for at in range(count)
        ]

    lefts, rights = columns_of(left, row, _LEFT), columns_of(right, column, _RIGHT)
    sums = [[Variable(splat(0, dots.data)) for _ in rights] for _ in lefts]

    def step(read: Any) -> None:
        factors = [conj(read(data)) for data in rights]
        for data, totals in zip(lefts, sums, strict=True):
            term = read(data)
            for factor, total in zip(factors, totals, strict=True):
                total.value = multiply_add(term, factor, total.value)

    whole = stop & -lanes_of(dots.data)
    with loop(start, whole, lanes_of(dots.data)) as at:
        step(lambda data: load(data + at))
    with when(whole < stop):
        step(lambda data: load_first(data + whole, stop - whole))
    for down, totals in enumerate(sums):
        for across, total in enumerate(totals):
            with when((row + down < dots.rows) & (column + across < dots.columns)):
                dots[row + down, column + across] += conj(sum_lanes(total.value))


@kernel
def reflect_columns(a: Matrix, factor: Any, weights: Pointer, dots: Pointer) -> None:
    """Scale column 0 by `factor`, add `weights[j]` of it to each column j, and dot column 1 with those.

    The columns are a whole number of vectors long.
    """
    piece = lanes_of(dots) * _PIECE_BYTES // size_of(dots)
    for column in range(a.columns - 1):
        dots[column] = 0
    for start in range(0, a.rows, piece):
        _reflect_piece(a.row_range(start, min(start + piece, a.rows)), factor, weights, dots)


@staged
def _reflect_piece(a: Any, factor: Any, weights: Pointer, dots: Pointer) -> None:
    for count in range(1, WIDEST_LEAF + 1):
        with when(a.columns == count):
            later = range(1, count)
            columns = [a.data + column * a.column_stride for column in later]
            multiples = [weights[column] for column in later]
            sums = [Variable(splat(0, dots)) for _ in later]
            with loop(0, a.rows, lanes_of(dots)) as at:
                v = factor * load(a.data + at)
                new = [multiply_add(v, w, load(x + at)) for w, x in zip(multiples, columns, strict=True)]
                store(a.data + at, v)
                for data, vector, total in zip(columns, new, sums, strict=True):
                    store(data + at, vector)
                    total.value = multiply_add(conj(new[0]), vector, total.value)
            for column, total in zip(later, sums, strict=True):
                dots[column - 1] += sum_lanes(total.value)
