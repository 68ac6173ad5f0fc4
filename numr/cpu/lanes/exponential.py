"""`expm`, one matrix in each lane, by the method of `dense/functions/exponential.py`.

Every lane takes the longest polynomial, and then its own number of squarings.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from numr.contract import DType, int64
from numr.cpu.dense.functions.band import Parted, clear_below_diagonal, set_exact_band
from numr.cpu.dense.functions.exponential import combination
from numr.cpu.jit import Const, Entry, Pointer, Variable, kernel, loop, staged, when
from numr.cpu.lanes.frame import Group, Shapes, Stack, lanes_entry
from numr.cpu.lanes.matrices import Lanes, span, strips
from numr.cpu.lanes.numbers import (
    Running,
    add_product,
    choose,
    exponent_of,
    from_parts,
    greater,
    is_zero,
    largest_part,
    parts_of,
    times_power_of_two,
    unit_scale,
)
from numr.cpu.simd import any_lane, cast, max_lanes, select, size_of, taxicab_modulus
from numr.scalar.matrix_exponential import (
    HARMLESS_OCTAVES,
    LEAST_OCTAVES,
    LONGEST,
    POWERS,
    SAFE_OCTAVES,
    growth_beyond_longest,
)

#: The most by which log2 exceeds the line between two powers of two.
_CHORD_GAP = 0.0861


def expm(dtype: DType, shapes: Shapes = ()) -> Entry:
    return lanes_entry(_expm, [dtype], [dtype], shapes=shapes)


def expm_frechet(dtype: DType) -> Entry:
    """As `dense/pulling/exponential.py`, with the same status."""
    return lanes_entry(_expm_frechet, [dtype, dtype], [dtype])


def _expm(group: Group, a: Stack, out: Stack) -> None:
    matrix = group.read(a)
    p, q, r, s, rest, w = (group.take(a.rows, a.rows, matrix.is_complex) for _ in range(6))
    is_invalid, halvings = _bring_into_range(p, matrix)
    for power, left, right in ((q, p, p), (r, q, p), (s, r, r)):
        _product(power, left, right, adds=False)
    more = _halvings_for((p, q, r, s))
    _combine((p, q, r, s, rest), _halved(matrix.zero.real, more))
    _product(w, p, q, adds=False)
    _add_in_product(w, r, s, rest)
    _product(rest, r, s, adds=True)
    _square(rest, w, group.take(a.rows, 1), _Triangles(matrix), halvings + more)
    loses = _loses_elements(matrix, halvings + more)
    group.report(is_invalid | loses, select(loses, matrix.zero.real, -1), 1)
    group.write(out, rest)


def _expm_frechet(group: Group, a: Stack, direction: Stack, out: Stack) -> None:
    p = value, slope = group.read(a), group.read(direction)
    q, r, s, rest, w = ([group.take(a.rows, a.rows, value.is_complex) for _ in p] for _ in range(5))
    is_invalid, halvings = _bring_into_range(value, value)
    is_lost, largest = _survey(slope)
    scale = unit_scale(largest)
    for at in span(0, slope.size):
        slope[at] = slope[at] * scale
    for power, left, right in ((q, p, p), (r, q, p), (s, r, r)):
        _product_rule(power, left, right, adds=False)
    more = _halvings_for([power[0] for power in (p, q, r, s)])
    for part in range(2):
        _combine([pair[part] for pair in (p, q, r, s, rest)], _halved(scale, more))
    _product_rule(w, p, q, adds=False)
    for parts in zip(w, r, s, rest, strict=True):
        _add_in_product(*parts)
    _product_rule(rest, r, s, adds=True)
    is_far = (halvings > 0) | (more > HARMLESS_OCTAVES[size_of(scale)])
    _square_pair(rest, w, replace(value, columns=1, is_complex=False), select(is_far, 0, more))
    for at in span(0, slope.size):
        slope[at] = rest[1][at] * (1 / scale)
    group.report(is_invalid | is_lost | is_far, value.zero.real, 1)
    group.write(out, slope)


def _product_rule(c: Sequence[Lanes], a: Sequence[Lanes], b: Sequence[Lanes], adds: bool) -> None:
    _product(c[0], a[0], b[0], adds)
    _product(c[1], a[1], b[0], adds)
    _product(c[1], a[0], b[1], adds=True)


def _halvings_for(powers: Sequence[Lanes]) -> Any:
    growth = growth_beyond_longest([_log_of_norm(power) for power in powers], greater)
    return _whole_above(growth - math.log2(LONGEST.reach[size_of(growth)]))


def _add_in_product(w: Lanes, r: Lanes, s: Lanes, rest: Lanes) -> None:
    for at in span(0, w.size):
        r[at], s[at], rest[at] = r[at] + w[at], s[at] + w[at], add_product(rest[at], w[at], LONGEST.k)


def _survey(matrix: Lanes) -> tuple[Any, Any]:
    """Return the lanes that are not finite, and the greatest part of any element."""
    largest, poison = Variable(matrix.zero.real), Variable(matrix.zero.real)
    for at in span(0, matrix.size):
        largest.value = greater(largest.value, largest_part(matrix[at]))
        poison.value += sum(part - part for part in parts_of(matrix[at]))
    return poison.value != 0, largest.value


def _bring_into_range(target: Lanes, matrix: Lanes) -> tuple[Any, Any]:
    """Copy, halved until the powers cannot overflow. Return the lanes that are not finite, and how often."""
    is_invalid, largest = _survey(matrix)
    octaves = _log_above(select(is_invalid, 0, largest)) + _log_above(matrix.zero.real + 2 * matrix.rows)
    halvings = _whole_above(octaves - SAFE_OCTAVES[size_of(octaves)])
    scale = _halved(octaves, halvings)
    for at in span(0, matrix.size):
        target[at] = choose(is_invalid, 0, matrix[at] * scale)
    return is_invalid, halvings


def _loses_elements(matrix: Lanes, halvings: Any) -> Any:
    precision, least = size_of(matrix.zero.real), Variable(matrix.zero.real + math.inf)
    is_far = halvings > HARMLESS_OCTAVES[precision]
    with when(any_lane(is_far), likely=False):
        for at in span(0, matrix.size):
            size = taxicab_modulus(matrix[at])
            least.value = select((size > 0) & (size < least.value), size, least.value)
    return is_far & (least.value < _halved(matrix.zero.real, -(halvings + LEAST_OCTAVES[precision])))


def _log_above(size: Any) -> Any:
    """Return a little more than log2, which is finite even at zero."""
    scale = unit_scale(size)
    return size * scale + (_CHORD_GAP - 1) - cast(exponent_of(scale), size)


def _whole_above(x: Any) -> Any:
    x = greater(x, 0)
    whole = cast(x, exponent_of(x))
    return select(cast(whole, x) < x, whole + 1, whole)


def _halved(like: Any, times: Any) -> Any:
    return times_power_of_two(like * 0 + 1, -times)


def _log_of_norm(matrix: Lanes) -> Any:
    largest = Variable(matrix.zero.real)
    for row in span(0, matrix.rows):
        total = Variable(matrix.zero.real)
        for column in span(0, matrix.columns):
            total.value += taxicab_modulus(matrix[row, column])
        largest.value = greater(largest.value, total.value)
    return _log_above(largest.value)


def _combine(matrices: Sequence[Lanes], scale: Any) -> None:
    scales = [reduce(lambda a, b: a * b, [scale] * power) for power in POWERS]
    for at in span(0, matrices[0].size):
        powers = [parts_of(matrix[at] * factor) for matrix, factor in zip(matrices, scales, strict=False)]
        for matrix, row in zip(matrices, LONGEST.rows, strict=True):
            matrix[at] = from_parts([combination(row, list(parts)) for parts in zip(*powers, strict=True)])


def _product(c: Lanes, a: Lanes, b: Lanes, adds: bool) -> None:
    _multiply(c.data, a.data, b.data, c.rows, adds, c.is_complex, c.lanes)


@kernel
def _multiply(
    c: Pointer, a: Pointer, b: Pointer, order: int, adds: bool, is_complex: Const, lanes: Const
) -> None:
    """A kernel, so that it is compiled once for all six products."""
    _multiply_by_tiles((c, a, b), order, adds, is_complex, lanes)


@staged
def _multiply_by_tiles(places: Any, order: int, adds: bool, is_complex: Const, lanes: Const) -> None:
    c, a, b = (Lanes(data, order, order, is_complex, lanes) for data in places)
    for rows in strips(0, order, (2, 1)):
        for columns in strips(0, order, (2, 1) if is_complex else (4, 2, 1)):
            sums = {
                (row, column): Running(c.zero) for row in range(len(rows)) for column in range(len(columns))
            }
            for term in span(0, order):
                left, right = [a[row, term] for row in rows], [b[term, column] for column in columns]
                for (row, column), total in sums.items():
                    total.value = add_product(total.value, left[row], right[column])
            for (row, column), total in sums.items():
                place = rows[row], columns[column]
                c[place] = choose(adds, c[place], 0) + total.value


class _Triangles:
    """The lanes that are triangular. They are few as a rule, so each is corrected by itself."""

    def __init__(self, matrix: Lanes) -> None:
        self._matrix = matrix
        is_upper, is_lower = (Variable(is_zero(matrix.zero)) for _ in range(2))
        for row in span(1, matrix.rows):
            for column in span(0, row):
                is_upper.value &= is_zero(matrix[row, column])
                is_lower.value &= is_zero(matrix[column, row])
        self._is_upper, self._is_lower = is_upper.value, is_lower.value
        self.mask = is_upper.value | is_lower.value

    def set_bands(self, x: Lanes, halvings: Any) -> None:
        """Correct each lane for so many halvings, unless that is negative."""
        with when(any_lane(self.mask), likely=False), loop(0, x.lanes) as lane:
            left, is_upper = cast(halvings[lane], int64), self._is_upper[lane]
            with when(self.mask[lane] & (left >= 0)):
                own = _lane(x, lane, is_upper)
                set_exact_band(own, _lane(self._matrix, lane, is_upper), x.rows, left)
                with when(left == 0):
                    clear_below_diagonal(own, x.rows)
                    with when(is_upper & self._is_lower[lane]):
                        clear_below_diagonal(_lane(x, lane, ~is_upper), x.rows)


def _lane(matrix: Lanes, lane: Any, is_upright: Any) -> Parted:
    across = matrix.parts * matrix.lanes
    down = matrix.columns * across
    strides = select(is_upright, down, across), select(is_upright, across, down)
    return Parted(matrix.data + lane, *strides, matrix.lanes if matrix.is_complex else 0)


def _square(rest: Lanes, spare: Lanes, ones: Lanes, triangles: _Triangles, times: Any) -> None:
    """Replace E with the square of I + E, so many times in each lane."""
    ones.fill(select(triangles.mask, 0, ones.zero + 1))
    triangles.set_bands(rest, times)
    with loop(0, max_lanes(times)) as done:
        _yield_ones(rest, ones)
        _weigh(spare, rest, ones)
        _product(spare, rest, rest, adds=True)
        _take_where(times > done, rest, spare)
        triangles.set_bands(rest, times - (done + 1))
    for at in span(0, rest.rows):
        rest[at, at] = rest[at, at] + ones[at]


def _square_pair(rest: Sequence[Lanes], spare: Sequence[Lanes], ones: Lanes, times: Any) -> None:
    """As `_square`, for E and its slope, of which only the slope is finished."""
    ones.fill(1)
    with loop(0, max_lanes(times)) as done:
        _yield_ones(rest[0], ones)
        for target, source in zip(spare, rest, strict=True):
            _weigh(target, source, ones)
        _product_rule(spare, rest, rest, adds=True)
        for target, source in zip(rest, spare, strict=True):
            _take_where(times > done, target, source)


def _yield_ones(rest: Lanes, ones: Lanes) -> None:
    for at in span(0, rest.rows):
        moved = select(rest[at, at].real < -0.5, ones[at], 0)
        rest[at, at], ones[at] = rest[at, at] + moved, ones[at] - moved


def _weigh(target: Lanes, source: Lanes, ones: Lanes) -> None:
    for row in span(0, source.rows):
        for column in span(0, source.rows):
            target[row, column] = source[row, column] * (ones[row] + ones[column])


def _take_where(mask: Any, target: Lanes, source: Lanes) -> None:
    for at in span(0, target.size):
        target[at] = choose(mask, source[at], target[at])
