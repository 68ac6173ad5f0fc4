"""Ruge and Stüben's choice of coarse unknowns.

It spreads as a front, which crosses the numbering and so misses the cache. Each unknown therefore has one
small record and one list.
"""

from __future__ import annotations

from numr.contract import float32, int32, int64
from numr.cpu.jit import Entry, Pointer, inline, kernel, record
from numr.cpu.simd import prefetch, select
from numr.cpu.sparse.multigrid.rows import Rows, RowsOf, entry

#: In place of a measure.
_FINE, _COARSE = -1, -2
#: A record has the measure, where the unknown's dependents start, and where those that it depends on do.
_MEASURE, _DEPENDENTS, _SOURCES, _FIELDS = 0, 1, 2, 3
#: The numbers in a cache line.
_LINE = 16


@record
class _Unknowns:
    records: Pointer
    lists: Pointer

    def __getitem__(self, node: int) -> Pointer:
        return self.records + _FIELDS * node

    def prefetch_around(self, node: int) -> None:
        """The front moves on through neighbouring numbers, in too many places for the processor to follow."""
        own = self[node]
        middle = self.lists + own[_SOURCES]
        prefetch(own + _LINE, 2)
        prefetch(own - _LINE, 2)
        prefetch(middle + _LINE, 2)
        prefetch(middle + 2 * _LINE, 2)
        prefetch(middle - 2 * _LINE, 2)


@record
class _Queues:
    """A linked queue for each measure. A rise adds an unknown anew, and a fall moves it when it is met."""

    #: Pairs of an unknown and the next pair, or -1.
    pairs: Pointer
    #: For each measure, the first pair and the last. The word before them is the number of pairs.
    ends: Pointer

    def push(self, node: int, measure: int) -> None:
        new = self.ends[-1]
        self.pairs[2 * new], self.ends[-1] = node, new + 1
        self.append(new, measure)

    def append(self, pair: int, measure: int) -> None:
        self.pairs[2 * pair + 1], ends = -1, self.ends + 2 * measure
        if ends[0] < 0:
            ends[0] = pair
        else:
            self.pairs[2 * ends[1] + 1] = pair
        ends[1] = pair


def choose() -> Entry:
    return entry(_choose, RowsOf(float32), float, int32, int32, int32, int32, int64)


@kernel
def _choose(
    graph: Rows,
    theta: float,
    numbers: Pointer,
    records: Pointer,
    lists: Pointer,
    pairs: Pointer,
    ends: Pointer,
) -> int:
    """Number the coarse unknowns, and return their count.

    The next is always one on which most others depend, with those already made fine counting twice.
    """
    unknowns, queues = _Unknowns(records, lists), _Queues(pairs, ends + 1)
    top, ends[0], undecided = _list_links(graph, theta, unknowns), 0, graph.count
    for measure in range(2 * top + 1):
        queues.ends[2 * measure] = -1
    for node in range(graph.count):
        queues.push(node, unknowns[node][_MEASURE])
    while top > 0 and undecided > 0:
        pair = queues.ends[2 * top]
        if pair < 0:
            top -= 1
            continue
        chosen, queues.ends[2 * top] = int(pairs[2 * pair]), pairs[2 * pair + 1]
        if 0 < unknowns[chosen][_MEASURE] < top:
            queues.append(pair, unknowns[chosen][_MEASURE])
        elif unknowns[chosen][_MEASURE] == top:
            unknowns[chosen][_MEASURE], undecided = _COARSE, undecided - 1
            for at in range(unknowns[chosen][_DEPENDENTS], unknowns[chosen][_SOURCES]):
                if unknowns[lists[at]][_MEASURE] >= 0:
                    top, undecided = max(top, _make_fine(unknowns, queues, lists[at])), undecided - 1
            for at in range(unknowns[chosen][_SOURCES], unknowns[chosen + 1][_DEPENDENTS]):
                source = unknowns[lists[at]]
                source[_MEASURE] -= source[_MEASURE] > 0
    count = 0
    for node in range(graph.count):
        is_coarse = unknowns[node][_MEASURE] == _COARSE
        numbers[node], count = select(is_coarse, count, -1), count + is_coarse
    return count


@inline
def _list_links(graph: Rows, theta: float, unknowns: _Unknowns) -> int:
    """List the strong links both ways. Each measure becomes the number of dependents; return the largest."""
    for node in range(graph.count):
        unknowns[node][_MEASURE] = 0
    for node in range(graph.count):
        sources = 0
        for at in range(graph.first(node), graph.last(node)):
            is_strong = graph.values[at] > theta
            unknowns[graph.columns[at]][_MEASURE] += is_strong
            sources += is_strong
        unknowns[node][_SOURCES] = sources
    most, end = 0, 0
    for node in range(graph.count):
        own = unknowns[node]
        most, middle = max(most, int(own[_MEASURE])), end + own[_MEASURE]
        end = middle + own[_SOURCES]
        own[_DEPENDENTS] = own[_SOURCES] = middle
    unknowns[graph.count][_DEPENDENTS] = end
    for node in range(graph.count - 1, -1, -1):
        end = int(unknowns[node][_SOURCES])
        for at in range(graph.first(node), graph.last(node)):
            if graph.values[at] > theta:
                source = unknowns[graph.columns[at]]
                source[_DEPENDENTS] -= 1
                unknowns.lists[source[_DEPENDENTS]], unknowns.lists[end] = node, graph.columns[at]
                end += 1
    return most


@inline
def _make_fine(unknowns: _Unknowns, queues: _Queues, node: int) -> int:
    """Raise the measures of the undecided unknowns on which it depends, and return the largest."""
    unknowns[node][_MEASURE], most = _FINE, 0
    for at in range(unknowns[node][_SOURCES], unknowns[node + 1][_DEPENDENTS]):
        source = unknowns.lists[at]
        measure = unknowns[source][_MEASURE] + 1
        if measure > 0:
            unknowns[source][_MEASURE], most = measure, max(most, measure)
            queues.push(source, measure)
            unknowns.prefetch_around(source)
    return most
