"""Ruge and Stüben's choice of coarse unknowns, and interpolation from them."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, float32, int32
from numr.cpu.dense.triangular.pivots import is_finite, reciprocal
from numr.cpu.jit import Entry, Pointer, inline, kernel, record
from numr.cpu.simd import cast, conj, select
from numr.cpu.sparse.multigrid.rows import Rows, RowsOf, entry, phase

_FINE, _UNDECIDED, _COARSE = -1, -2, 0


@record
class _Queues:
    """A ring of undecided unknowns for each measure. The ring for `m` starts at link `count + m`."""

    count: int
    measures: Pointer
    #: The next and the previous link, side by side.
    links: Pointer

    def remove(self, node: int) -> None:
        following, previous = self.links[2 * node], self.links[2 * node + 1]
        self.links[2 * previous], self.links[2 * following + 1] = following, previous

    def append(self, node: int, measure: int) -> None:
        head = self.count + measure
        tail = self.links[2 * head + 1]
        self.measures[node], self.links[2 * node], self.links[2 * node + 1] = measure, head, tail
        self.links[2 * tail] = self.links[2 * head + 1] = node

    def front(self, measure: int) -> int:
        return self.links[2 * (self.count + measure)]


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


def choose() -> Entry:
    return entry(_choose, RowsOf(float32), float, int32, int32, int32, int32, int32)


def interpolate(dtype: DType) -> Entry:
    def enter(*given: Any) -> Any:
        return _interpolate(_Level(*given[:6]), *given[6:])

    return entry(enter, RowsOf(dtype), dtype, dtype, float32, float, int32, RowsOf(dtype), int32)


@kernel
def _choose(
    graph: Rows,
    theta: float,
    numbers: Pointer,
    starts: Pointer,
    dependents: Pointer,
    measures: Pointer,
    links: Pointer,
) -> int:
    """Number the coarse unknowns, and return their count.

    The next is always one on which most others depend, with those already made fine counting twice.
    """
    top, queues = _list_dependents(graph, theta, starts, dependents), _Queues(graph.count, measures, links)
    for head in range(graph.count, graph.count + 2 * top + 1):
        links[2 * head] = links[2 * head + 1] = head
    for node in range(graph.count):
        numbers[node] = _UNDECIDED
        queues.append(node, starts[node + 1] - starts[node])
    while top > 0:
        chosen = queues.front(top)
        if chosen >= graph.count:
            top -= 1
            continue
        queues.remove(chosen)
        numbers[chosen] = _COARSE
        for at in range(starts[chosen], starts[chosen + 1]):
            node = dependents[at]
            if numbers[node] == _UNDECIDED:
                queues.remove(node)
                numbers[node] = _FINE
                top = max(top, _change_measures(graph, theta, numbers, queues, node, 1))
        _change_measures(graph, theta, numbers, queues, chosen, -1)
    count = 0
    for node in range(graph.count):
        is_coarse = numbers[node] == _COARSE
        numbers[node], count = select(is_coarse, count, _FINE), count + is_coarse
    return count


@inline
def _list_dependents(graph: Rows, theta: float, starts: Pointer, dependents: Pointer) -> int:
    """Transpose the strong links, and return the most dependents that one unknown has."""
    for node in range(graph.count + 1):
        starts[node] = 0
    for at in range(graph.starts[graph.count]):
        starts[graph.columns[at]] += graph.values[at] > theta
    most, total = 0, 0
    for node in range(graph.count + 1):
        most, total = max(most, int(starts[node])), total + starts[node]
        starts[node] = total
    for node in range(graph.count - 1, -1, -1):
        for at in range(graph.first(node), graph.last(node)):
            if graph.values[at] > theta:
                other = graph.columns[at]
                starts[other] -= 1
                dependents[starts[other]] = node
    return most


@inline
def _change_measures(graph: Rows, theta: float, numbers: Pointer, queues: _Queues, node: int, by: int) -> int:
    """Change those of the undecided unknowns on which `node` depends, and return the greatest."""
    most = 0
    for at in range(graph.first(node), graph.last(node)):
        other = graph.columns[at]
        if (graph.values[at] > theta) & (numbers[other] == _UNDECIDED):
            measure = queues.measures[other] + by
            queues.remove(other)
            queues.append(other, measure)
            most = max(most, measure)
    return most


@kernel
def _interpolate(level: _Level, p: Rows, places: Pointer) -> int:
    """Write P, which has no more entries than A. Return whether that would take over linear time."""
    a, numbers = level.a, level.numbers
    for row in range(a.count):
        places[row] = -1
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
                    places[other], p.columns[end], p.values[end] = end, numbers[other], 0
                    end += 1
            middle = level.diagonal[row]
            for at in range(a.first(row), a.last(row)):
                other = int(a.columns[at])
                value = a.values[at] * level.is_coupled[other]
                if places[other] >= begin:
                    p.values[places[other]] += value
                elif level.strengths[at] > level.theta:
                    end, value = _pass_on(level, other, value, p, places, begin, end)
                    middle, work = middle + value, work + a.last(other) - a.first(other)
                elif other != row:
                    middle += value
            scale = -reciprocal(middle)
            if not (is_finite(scale) and (middle * conj(phase(level.diagonal[row]))).real > 0):
                scale = -reciprocal(level.diagonal[row])
            for at in range(begin, end):
                p.values[at] *= scale
            if work > 200 * a.capacity:
                return 1
        p.starts[row + 1] = end
    return 0


@inline
def _pass_on(level: _Level, fine: int, value: Any, p: Rows, places: Pointer, begin: int, end: int) -> Any:
    """Share out a link to a `fine` unknown among those of the row's coarse ones on which that depends.

    If there is none, its strongest coarse one joins the row. Return the row's end, and what is left over.
    """
    a, zero = level.a, cast(0, p.values)
    total = zero
    for at in range(a.first(fine), a.last(fine)):
        total += select((places[a.columns[at]] >= begin) & (level.strengths[at] > 0), a.values[at], zero)
    if total != 0:
        share = value * reciprocal(total)
        for at in range(a.first(fine), a.last(fine)):
            if (places[a.columns[at]] >= begin) & (level.strengths[at] > 0):
                p.values[places[a.columns[at]]] += share * a.values[at]
        return end, zero
    best, found = cast(0, level.strengths), -1
    for at in range(a.first(fine), a.last(fine)):
        if level.strengths[at] > best and level.numbers[a.columns[at]] >= 0:
            best, found = level.strengths[at], int(a.columns[at])
    if found < 0:
        return end, value
    places[found], p.columns[end], p.values[end] = end, level.numbers[found], value
    return end + 1, zero
