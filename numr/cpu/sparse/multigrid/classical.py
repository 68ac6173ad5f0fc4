"""Classical interpolation, after Ruge and Stüben."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, float32, int32
from numr.cpu.dense.triangular.pivots import is_finite, reciprocal
from numr.cpu.jit import Entry, Pointer, inline, kernel, record
from numr.cpu.simd import cast, conj, select
from numr.cpu.sparse.multigrid.rows import Rows, RowsOf, entry, phase

#: Interpolation that reads more than this many times the matrix's entries is given up.
_MOST_WORK = 200


@record
class _Level:
    a: Rows
    diagonal: Pointer
    #: 1, or 0 for an unknown whose error the smoother removes, such as a boundary value.
    is_coupled: Pointer
    strengths: Pointer
    theta: float
    #: An unknown's number on the coarse level, or -1.
    numbers: Pointer
    #: The links of any strength from fine unknowns to coarse ones, by the numbers of those.
    to_coarse: Rows
    width: int


def interpolate(dtype: DType) -> Entry:
    def enter(*given: Any) -> Any:
        return _interpolate(_Level(*given[:8]), *given[8:])

    rows = RowsOf(dtype)
    return entry(enter, rows, dtype, dtype, float32, float, int32, rows, int, rows, int32, int32)


@kernel
def _interpolate(level: _Level, p: Rows, places: Pointer, shared: Pointer) -> int:
    """Write P, which has no more entries than A. Return whether that would take over linear time."""
    a, numbers = level.a, level.numbers
    _list_coarse_links(level)
    for number in range(level.width):
        places[number] = -1
    end = p.starts[0] = 0
    work = 0
    for row in range(a.count):
        begin = end
        if numbers[row] >= 0:
            p.columns[end], p.values[end] = numbers[row], 1
            end += 1
        else:
            for at in range(a.first(row), a.last(row)):
                other = a.columns[at]
                if (level.strengths[at] > level.theta) & (numbers[other] >= 0):
                    places[numbers[other]], p.columns[end], p.values[end] = end, numbers[other], 0
                    end += 1
            middle = level.diagonal[row]
            for at in range(a.first(row), a.last(row)):
                other = int(a.columns[at])
                value = a.values[at] * level.is_coupled[other]
                if numbers[other] >= 0 and places[numbers[other]] >= begin:
                    p.values[places[numbers[other]]] += value
                elif level.strengths[at] > level.theta:
                    end, value = _pass_on(level, other, value, p, places, shared, begin, end)
                    middle, work = middle + value, work + a.last(other) - a.first(other)
                elif other != row:
                    middle += value
            scale = -reciprocal(middle)
            if not (is_finite(scale) and (middle * conj(phase(level.diagonal[row]))).real > 0):
                scale = -reciprocal(level.diagonal[row])
            for at in range(begin, end):
                p.values[at] *= scale
            if work > _MOST_WORK * a.capacity:
                return 1
        p.starts[row + 1] = end
    return 0


@inline
def _list_coarse_links(level: _Level) -> None:
    a, links = level.a, level.to_coarse
    end = links.starts[0] = 0
    for row in range(a.count):
        if level.numbers[row] < 0:
            for at in range(a.first(row), a.last(row)):
                number = level.numbers[a.columns[at]]
                links.columns[end], links.values[end] = number, a.values[at]
                end += (number >= 0) & (level.strengths[at] > 0)
        links.starts[row + 1] = end


@inline
def _pass_on(
    level: _Level, fine: int, value: Any, p: Rows, places: Pointer, shared: Pointer, begin: int, end: int
) -> Any:
    """Share out a link to a `fine` unknown among those of the row's coarse ones on which that depends.

    If there is none, its strongest coarse one joins the row. Return the row's end, and what is left over.
    """
    a, links, zero = level.a, level.to_coarse, cast(0, p.values)
    count, total = 0, zero
    for at in range(links.first(fine), links.last(fine)):
        is_shared = places[links.columns[at]] >= begin
        shared[count] = at
        count, total = count + is_shared, total + select(is_shared, links.values[at], zero)
    if count:
        share = value * reciprocal(total)
        for number in range(count):
            at = shared[number]
            p.values[places[links.columns[at]]] += share * links.values[at]
        return end, zero
    best, found = cast(0, level.strengths), -1
    for at in range(a.first(fine), a.last(fine)):
        if level.strengths[at] > best and level.numbers[a.columns[at]] >= 0:
            best, found = level.strengths[at], int(level.numbers[a.columns[at]])
    if found < 0:
        return end, value
    places[found], p.columns[end], p.values[end] = end, found, value
    return end + 1, zero
