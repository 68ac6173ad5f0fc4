"""One step of back-substitution for a panel of eigenvectors, safe from overflow.

Row `at` of the complex panel `x` comes holding its sum over the columns beyond the block `t`. No solved
element may pass a bound, so no sum overflows: where one would, that whole eigenvector is scaled down.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.scaling import epsilon_of
from numr.cpu.dense.schur.scalars import by_precision, least_size
from numr.cpu.jit import Const, Pointer, Variable, loop, staged, when
from numr.cpu.lanes.numbers import Divisor, Split, choose, constant, greater
from numr.cpu.simd import (
    any_lane,
    as_reals,
    conj,
    holds_complex,
    lanes_of,
    load,
    make_complex,
    multiply_add,
    select,
    shuffle,
    splat,
    store,
    taxicab_modulus,
)


@staged
def group_lanes(like: Pointer) -> Const:
    """Return how many eigenvectors are solved side by side."""
    return lanes_of(as_reals(like))


def _read(place: Pointer) -> Split:
    vector = load(place, group_lanes(place))
    return Split(vector.real, vector.imag)


def _write(place: Pointer, number: Split) -> None:
    store(place, make_complex(number.real, number.imag))


def _element(t: Any, row: Any, column: Any) -> Any:
    stored = t.data[row * t.row_stride + column * t.column_stride]
    return select(t.conjugated, conj(stored), stored)


def _right_sides(x: Any, lane: Any, t: Any, at: Any, count: int) -> list[Split]:
    """Return the whole sums of `count` rows."""
    lanes, is_complex = group_lanes(x.data), holds_complex(t.data)

    def row_of(row: Any) -> Any:
        place = x.data + (row * x.row_stride + lane)
        return load(place, lanes) if is_complex else load(as_reals(place), 2 * lanes)

    sums = [Variable(row_of(at + row)) for row in range(count)]
    with loop(1, t.rows - at - count + 1) as back:  # the row solved last is needed last
        solved = row_of(t.rows - back)
        for row, total in enumerate(sums):
            total.value = multiply_add(_element(t, at + row, t.rows - back), solved, total.value)
    if is_complex:
        return [Split(total.value.real, total.value.imag) for total in sums]
    parts = (range(part, 2 * lanes, 2) for part in (0, 1))
    reals, imags = parts
    return [Split(shuffle(x.value, x.value, reals), shuffle(x.value, x.value, imags)) for x in sums]


def _raised(pivot: Split, value: Split) -> Split:
    """Return a pivot, or in place of a smaller one the eigenvalue's rounding error."""
    floor = greater(
        taxicab_modulus(value) * epsilon_of(value.real), splat(least_size(value.real), value.real)
    )
    return choose(taxicab_modulus(pivot) < floor, Split(floor, 0 * floor), pivot)


def _divide(x: Any, lane: Any, at: Any, total: Split, pivot: Split) -> Split:
    """Set and return a row of the panel."""
    place, size, room = x.data + (at * x.row_stride + lane), taxicab_modulus(total), taxicab_modulus(pivot)
    is_large = size > room * by_precision(x.data, 2.0**50, 2.0**400)
    parts = Variable(total.real), Variable(total.imag)
    with when(any_lane(is_large), likely=False):
        factor = select(is_large, room / size, 1)
        with loop(0, x.rows) as row:
            other = x.data + (row * x.row_stride + lane)
            _write(other, _read(other) * factor)
        for part in parts:
            part.value = select(is_large, part.value / size * room, part.value)  # the factor may underflow
    result = Divisor(pivot).into(Split(parts[0].value, parts[1].value))
    _write(place, result)
    return result


def _shifted(value: Split, diagonal: Any) -> Split:
    return Split(value.real - diagonal.real, value.imag - diagonal.imag)


@staged
def solve_row(x: Any, t: Any, at: int, values: Pointer) -> None:
    with loop(0, x.columns, group_lanes(values)) as lane:
        value, (total,) = _read(values + lane), _right_sides(x, lane, t, at, 1)
        _divide(x, lane, at, total, _raised(_shifted(value, _element(t, at, at)), value))


@staged
def solve_pair(x: Any, t: Any, at: int, values: Pointer) -> None:
    """Solve the two rows of a real standard block, with partial pivoting."""
    if holds_complex(t.data):
        return
    with loop(0, x.columns, group_lanes(values)) as lane:
        value, (upper, lower) = _read(values + lane), _right_sides(x, lane, t, at, 2)
        diagonal, zero = _shifted(value, _element(t, at, at)), constant(0, value)
        above, below = (_shifted(zero, _element(t, at + row, at + 1 - row)) for row in (0, 1))
        swaps = taxicab_modulus(below) > taxicab_modulus(diagonal)
        first, second = (diagonal, above, upper), (below, diagonal, lower)
        pivot, beside, kept = (choose(swaps, b, a) for a, b in zip(first, second, strict=True))
        under, last, other = (choose(swaps, a, b) for a, b in zip(first, second, strict=True))
        pivot, place = _raised(pivot, value), x.data + (at * x.row_stride + lane)
        ratio = Divisor(pivot).into(under)
        _write(place, kept)  # where it is scaled with the rest, if the next row needs that
        solved = _divide(x, lane, at + 1, other - ratio * kept, _raised(last - ratio * beside, value))
        _divide(x, lane, at, _read(place) - beside * solved, pivot)
