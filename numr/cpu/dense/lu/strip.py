"""The leaf of LU: elimination in a row-major matrix by strips of a few columns.

A pivot search runs down a column, so a strip is factored in a transposed copy. Its rows of U then
stay in registers while they are subtracted from all the rows below.
"""

from __future__ import annotations

from typing import Any

from numr.contract import int32, int64
from numr.cpu.dense.triangular.pivots import divided, has_reciprocal, reciprocal
from numr.cpu.gemm.matrix import Matrix, padded_length
from numr.cpu.jit import Const, Pointer, Variable, inline, kernel, loop, shared, staged, when
from numr.cpu.simd import (
    cast,
    fold_lanes,
    from_lanes,
    holds_complex,
    lanes_of,
    load,
    load_first,
    max_lanes,
    multiply_add,
    prefetch,
    quotient,
    select,
    size_of,
    splat,
    store,
    store_first,
    taxicab_modulus,
    transpose,
)

_BEYOND_ROWS = 2**31 - 1


@staged
def strip_width(like: Any) -> Const:
    return 4 if holds_complex(like) else 8


@inline
def strip_buffer_size(like: Pointer, rows: int, pivots: int) -> int:
    return min(pivots + 1, strip_width(like)) * padded_length(like, rows)


@shared
def factor_by_strips(a: Matrix, pivots: int, swaps: Pointer, buffer: Pointer) -> None:
    """Factor the first `pivots` columns. There may be more columns only if there are no more rows."""
    for start in range(0, pivots, strip_width(buffer)):
        stop = min(start + strip_width(buffer), pivots)
        strip = a.block(start, start, a.rows - start, stop - start)
        copy = Matrix(buffer, strip.rows, strip.columns, 1, padded_length(buffer, strip.rows))
        _pad(copy)
        _transfer(strip, copy, True)
        _factor_strip(copy, swaps + start)
        for at in range(start, stop):
            swaps[at] += start
        if a.columns > strip.columns:
            exchange_rows(a, swaps, start, stop)
        _transfer(strip, copy, False)
        if stop < a.columns:
            eliminate_strip(a.corner(start, stop), strip)


@inline
def _pad(copy: Matrix) -> None:
    """Clear the end of each column's last vector, and one column that stands in for all the missing."""
    lanes, zeros = lanes_of(copy.data), splat(0, copy.data)
    for column in range(copy.columns):
        store(copy.at((copy.rows - 1) & -lanes, column), zeros)
    for row in range(0, copy.rows if copy.columns < strip_width(copy.data) else 0, lanes):
        store(copy.at(row, copy.columns), zeros)


@staged
def _transfer(strip: Any, copy: Any, inward: Const) -> None:
    """Copy a row-major strip to its column-major copy, or back."""
    width = strip_width(strip.data)
    side = min(width, lanes_of(strip.data))
    whole = select(strip.columns == width, strip.rows & -side, 0)
    with loop(0, whole, side) as row:
        for first in range(0, width, side):
            across = [strip.data + ((row + at) * strip.row_stride + first) for at in range(side)]
            down = [copy.data + ((first + at) * copy.column_stride + row) for at in range(side)]
            sources, targets = (across, down) if inward else (down, across)
            for target, vector in zip(targets, transpose([load(x, side) for x in sources]), strict=True):
                store(target, vector)
    with loop(0, strip.columns) as column, loop(whole, strip.rows) as row:
        own, copied = strip.data + (row * strip.row_stride + column), copy.data + column * copy.column_stride
        if inward:
            copied[row] = own[0]
        else:
            own[0] = copied[row]


class _Search:
    """The greatest magnitude that each lane has met, and the row where it first did. NaN is passed over."""

    def __init__(self, like: Any, first_row: int) -> None:
        self.sizes = Variable(splat(0, like).real)
        index = int32 if size_of(self.sizes.value) == 4 else int64
        self.rows = Variable(from_lanes([cast(first_row + lane, index) for lane in range(lanes_of(like))]))
        self.found = Variable(splat(0, self.rows.value))

    def look_at(self, vector: Any) -> None:
        """Take the next rows."""
        sizes = taxicab_modulus(vector)
        is_greater = sizes > self.sizes.value
        self.found.value = select(is_greater, self.rows.value, self.found.value)
        self.sizes.value = select(is_greater, sizes, self.sizes.value)
        self.rows.value += lanes_of(vector)

    def result(self) -> Any:
        """Return the first row of the greatest, or 0 if none is above zero."""
        rows = select(self.sizes.value == max_lanes(self.sizes.value), self.found.value, _BEYOND_ROWS)
        return cast(fold_lanes(rows, lambda a, b: select(a < b, a, b)), int64)


@staged
def _factor_strip(copy: Any, swaps: Pointer) -> None:
    width, lanes = strip_width(copy.data), lanes_of(copy.data)
    columns = [
        copy.data + select(copy.columns < at, copy.columns, at) * copy.column_stride for at in range(width)
    ]
    search = _Search(copy.data, 0)
    with loop(0, copy.rows, lanes) as row:
        search.look_at(load(copy.data + row))
    found = Variable(search.result())
    for at in range(width):
        with when(copy.columns > at):
            chosen = select(found.value > at, found.value, at)
            swaps[at] = chosen
            top = [column[chosen] for column in columns]
            for column, value in zip(columns, top, strict=True):
                column[chosen] = column[at]
                column[at] = value
            found.value = _eliminate_column(columns[at:], top[at:], at, copy.rows)


def _eliminate_column(columns: list[Any], top: list[Any], at: int, rows: Any) -> Any:
    """In one pass, make the multipliers, update the later columns, and find the next pivot's row."""
    lanes, pivot = lanes_of(columns[0]), Variable(top[0])
    with when(~has_reciprocal(top[0]), likely=False):
        _divide_slowly(columns[0], at, rows)
        pivot.value = 1
    inverse, first = reciprocal(pivot.value), (at + 1) & -lanes
    search = _Search(columns[0], first)
    # Whole, aligned vectors are used throughout, so the first includes rows that must not change.
    with loop(first, rows, lanes) as row:
        is_below, entries = search.rows.value > at, load(columns[0] + row)
        multipliers = select(is_below, divided(entries, pivot.value, inverse), 0)
        store(columns[0] + row, select(is_below, multipliers, entries))
        updated = [
            multiply_add(-factor, multipliers, load(column + row))
            for column, factor in zip(columns[1:], top[1:], strict=True)
        ]
        for column, vector in zip(columns[1:], updated, strict=True):
            store(column + row, vector)
        search.look_at(select(is_below, updated[0], 0) if updated else splat(0, entries))
    return search.result()


@kernel
def _divide_slowly(column: Pointer, at: int, rows: int) -> None:
    for row in range(at + 1, rows if column[at] != 0 else 0):
        column[row] = quotient(column[row], column[at])


@shared
def eliminate_strip(a: Matrix, strip: Matrix) -> None:
    """Apply a factored strip to the same rows of other columns. A strip that is not full must be square."""
    lanes = lanes_of(a.data)
    whole = a.columns & -lanes
    for column in range(0, whole, lanes):
        _sweep(a.data + column, a.row_stride, strip, lanes, "vector")
    # A masked vector that overlaps the next row would make each row wait for the store of the one before.
    if a.columns - whole == 1 or a.row_stride < lanes:
        for column in range(whole, a.columns):
            _sweep(a.data + column, a.row_stride, strip, 1, "scalar")
    elif whole < a.columns:
        _sweep(a.data + whole, a.row_stride, strip, a.columns - whole, "masked")


@staged
def _sweep(data: Pointer, stride: int, strip: Any, count: int, access: Const) -> None:
    """Eliminate down `count` columns, which are one scalar, a whole vector or a masked one."""

    def read(place: Any) -> Any:
        return (
            place[0]
            if access == "scalar"
            else load(place)
            if access == "vector"
            else load_first(place, count)
        )

    def write(place: Any, value: Any) -> None:
        if access == "scalar":
            place[0] = value
        elif access == "vector":
            store(place, value)
        else:
            store_first(place, value, count)

    def reduce_row(row: Any, negated: list[Variable]) -> Any:
        place, multipliers = data + row * stride, strip.data + row * strip.row_stride
        value = read(place)
        for at, above in enumerate(negated):
            value = multiply_add(multipliers[at], above.value, value)
        write(place, value)
        return value

    negated = [Variable(-read(data))]
    for row in range(1, strip_width(data)):
        negated.append(Variable(negated[0].value))
        with when(strip.columns > row):
            negated[row].value = -reduce_row(row, negated[:row])
    with loop(strip_width(data), strip.rows) as row:
        reduce_row(row, negated)


@shared
def exchange_rows(a: Matrix, swaps: Pointer, start: int, stop: int) -> None:
    """Exchange each row from `start` to `stop` of a row-major matrix with the one that `swaps` names."""
    lanes = lanes_of(a.data)
    last = a.columns - lanes
    for row in range(start, stop):
        one, other = a.at(row, 0), a.at(swaps[row], 0)
        if last < 0:
            for column in range(a.columns):
                one[column], other[column] = other[column], one[column]
        elif swaps[row] != row:
            # The last vector overlaps the one before it, so it is read first.
            ends = load(one + last), load(other + last)
            ahead = a.at(swaps[min(row + 2, stop - 1)], 0)
            for column in range(0, last, lanes):
                prefetch(ahead + column, 2)
                held = load(one + column)
                store(one + column, load(other + column))
                store(other + column, held)
            store(one + last, ends[1])
            store(other + last, ends[0])
