"""The singular values of a bidiagonal matrix, each to high relative accuracy (Fernando and Parlett's dqds).

A transform takes a shift from the squares of the singular values, and fails if that is more than the least.
Its chain of divisions leaves the processor idle enough to find, for every leading block, the traces of the
inverse and of its square. Laguerre's bound from those is a safe shift, and converges cubically.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.gemm.team import Team
from numr.cpu.jit import Pointer, inline, kernel, record, shared
from numr.cpu.simd import multiply_add, sqrt

#: Rows of float64 in the room.
DQDS_LISTS = 7
_EPSILON = 2.0**-52
#: Elements of about 1 are lifted, so that the squares of the smallest do not underflow.
_LIFT = 2.0**450
_LEAST_SQUARE, _SAFE_TRACE = 2.0**-1000, 2.0**-900
#: The bound closes slowly on a cluster, so after this many transforms a bolder shift is tried.
_PATIENCE, _BOLDNESS = 4, 0.9
_MOST_TRANSFORMS_EACH = 200
_ROW_WORK = 200
_FAILED = -1


@record
class _Squares:
    q: Pointer
    e: Pointer


@record
class _Traces:
    """For the rows from the last split to each row: Σ unit / λ, and Σ (unit / λ)²."""

    first: Pointer
    second: Pointer


@kernel
def bidiagonal_values(
    diagonal: Pointer, upper: Pointer, order: int, epsilon: float, room: Pointer, team: Team
) -> bool:
    """Replace `diagonal` with the descending values, to `epsilon`, and return whether that converged."""
    squares, taken = _Squares(room, room + order), room + 6 * order
    for at in range(order):
        q, e = _LIFT * diagonal[at], _LIFT * upper[at] if at + 1 < order else 0.0
        squares.q[at], squares.e[at], taken[at] = q * q, e * e, 0.0
    high = order - 1
    while high >= 0:
        high = _solve_last_block(diagonal, high, order, epsilon, room, team)
        if high < _FAILED:
            return False
    _sort_descending(diagonal, order)
    return True


@inline
def _solve_last_block(
    values: Pointer, high: int, order: int, epsilon: float, room: Pointer, team: Team
) -> int:
    """Find the values of the unreduced block that ends at `high`, but for any piece that splits off its top.

    Return the last row that is still unsolved, or less than -1 on failure. Unsolved pieces wait in the first
    two lists, and the last list has the shift that has been taken from each.
    """
    waiting, taken = _Squares(room, room + order), room + 6 * order
    old, new = waiting, _Squares(room + 2 * order, room + 3 * order)
    traces, low = _Traces(room + 4 * order, room + 5 * order), _prepare_block(waiting, high)
    total, lost, shift, safe_shift, tries = taken[high], 0.0, 0.0, 0.0, 0
    tolerance = 0.25 * epsilon * epsilon
    while high > low:
        unit, tries = total + shift + old.q[high], tries + 1
        split = _transform(new, old, low, high, shift, total, unit, tolerance, traces)
        if tries > _MOST_TRANSFORMS_EACH * (high - low + 1) or team.should_stop(_ROW_WORK * (high - low)):
            return _FAILED - 1
        if split == _FAILED:
            shift, safe_shift = safe_shift, 0.0
            continue
        # The shifts are many, so their sum is compensated.
        before, total = total, total + shift
        lost += min(before, shift) - (total - max(before, shift))
        old, new = new, old
        for at in range(low, split):
            waiting.q[at], waiting.e[at], taken[at] = old.q[at], old.e[at], total + lost
        low = split
        while high > low and _is_converged(old, high, total, unit, epsilon, traces):
            values[high] = sqrt(total + (lost + old.q[high] + old.e[high])) / _LIFT
            high, tries = high - 1, 0
        shift, safe_shift = _choose_shift(traces, high, high - low + 1, unit, total, tries >= _PATIENCE)
    values[high] = sqrt(total + (lost + old.q[high] + old.e[high])) / _LIFT
    return high - 1


@inline
def _is_converged(
    squares: _Squares, high: int, total: float, unit: float, epsilon: float, traces: _Traces
) -> bool:
    """Whether the last row can go. The one above keeps its `e`, as a column more, for the next transform.

    In B Bᵀ that drops an element whose square is `e q`, which moves no value by more than that over the gap.
    """
    last, e = squares.q[high] + squares.e[high], squares.e[high - 1]
    if e <= 0.25 * epsilon * epsilon * total:
        return True
    gap = unit / max(traces.first[high - 1], _SAFE_TRACE) - last
    return gap > 0 and e * (squares.q[high] / gap) <= 0.25 * epsilon * (total + last)


@inline
def _prepare_block(squares: _Squares, high: int) -> int:
    """Return where the block starts, and turn it over if its small end is at the top."""
    q, e, low = squares.q, squares.e, high
    while low > 0 and e[low - 1] != 0:
        low -= 1
    if 2 * q[low] < q[high]:
        for step in range((high - low + 1) // 2):
            q[low + step], q[high - step] = q[high - step], q[low + step]
            e[low + step], e[high - 1 - step] = e[high - 1 - step], e[low + step]
    return low


@shared
def _transform(
    new: _Squares,
    old: _Squares,
    low: int,
    high: int,
    shift: float,
    total: float,
    unit: float,
    tolerance: float,
    traces: _Traces,
) -> int:
    """Return the row after the last split, or `_FAILED`."""
    # A pivot that is nothing beside the shifts so far becomes zero, which brings its value to the bottom.
    floor, negligible = 0.5 * _EPSILON * total if shift == 0 else 0.0, max(tolerance * total, _LEAST_SQUARE)
    pivot, split = old.q[low] - shift, low
    # Of the inverse's newest column: its squared norm, and its squared dot products with the others.
    norm = overlap = first = second = above = 0.0
    for at in range(low, high + 1):
        if pivot <= floor:
            if pivot < 0:
                return _FAILED
            pivot = 0.0
        e = old.e[at]
        is_split = e <= multiply_add(tolerance, pivot, negligible)
        q = pivot if is_split else pivot + e
        inverse = 1 / q
        overlap = above * inverse * multiply_add(norm, norm, overlap)
        norm = multiply_add(above * inverse, norm, unit * inverse)
        first, second = first + norm, second + multiply_add(norm, norm, 2 * overlap)
        new.q[at], traces.first[at], traces.second[at] = q, first, second
        if at == high:
            above = 0.0
        elif is_split:
            pivot, split = old.q[at + 1] - shift, at + 1
            norm = overlap = first = second = above = 0.0
        else:
            pivot, above = multiply_add(old.q[at + 1], pivot / q, -shift), old.q[at + 1] * (e * inverse)
        new.e[at] = above
    return split


@inline
def _choose_shift(traces: _Traces, high: int, count: int, unit: float, total: float, is_bold: bool) -> Any:
    """Return the shift to try, and the one to try if that fails."""
    first, margin = traces.first[high], 1 + 16 * _EPSILON * count
    second = margin * traces.second[high]
    if _SAFE_TRACE < second < 1 / _SAFE_TRACE:
        bound = unit * (count / (first + sqrt((count - 1) * max(0.0, count * second - first * first))))
        above = unit * (first / second)
    else:
        bound = above = unit / (margin * first) if _SAFE_TRACE < first < 1 / _SAFE_TRACE else 0.0
    if bound * count * count <= 0.5 * _EPSILON * total:
        return 0.0, 0.0
    return (bound + _BOLDNESS * (above - bound), bound) if is_bold else (bound, 0.5 * bound)


@inline
def _sort_descending(values: Pointer, count: int) -> None:
    """They are mostly in order, and at worst this costs little beside the transforms."""
    for at in range(1, count):
        value, place = values[at], at
        while place > 0 and values[place - 1] < value:
            values[place] = values[place - 1]
            place -= 1
        values[place] = value
