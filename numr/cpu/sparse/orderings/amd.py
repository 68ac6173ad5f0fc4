"""AMD: elimination on the graph of A + Aᵀ, which starts with no elements."""

from __future__ import annotations

from numr.contract import int32, int64
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel
from numr.cpu.sparse.orderings.elimination import eliminate_all
from numr.cpu.sparse.orderings.graph import NONE, Graph, take_graph
from numr.cpu.threads.workspace import open_workspace


def amd() -> Entry:
    return Entry(_amd, Scratch, int64, int32, int, int32)


@kernel
def _amd(scratch: Tensor, indptr: Tensor, indices: Tensor, dense: int, order: Tensor) -> int:
    size = order.shape[0]
    graph, space = take_graph(open_workspace(scratch), order.data, size, size, 2 * indptr.data[size])
    if space.is_short:
        return space.request
    _list_both_ways(graph, indptr.data, indices.data)
    used = _drop_repeats(graph)
    _set_aside(graph, dense)
    eliminate_all(graph, used, order.data, True)
    return 0


@inline
def _list_both_ways(graph: Graph, indptr: Pointer, indices: Pointer) -> None:
    """List each entry under its row and its column. Each `start` is left at the end of its list."""
    for node in range(graph.nodes):
        graph.start[node] = indptr[node + 1] - indptr[node]
    for at in range(indptr[graph.nodes]):
        graph.start[indices[at]] += 1
    total = 0
    for node in range(graph.nodes):
        graph.start[node], total = total, total + graph.start[node]
    for column in range(graph.nodes):
        own = graph.list_of(column) - indptr[column]
        graph.start[column] += indptr[column + 1] - indptr[column]
        for at in range(indptr[column], indptr[column + 1]):
            row = indices[at]
            own[at], graph.list_of(row)[0] = row, column
            graph.start[row] += 1


@inline
def _drop_repeats(graph: Graph) -> int:
    """Close up the lists without their repeats or the diagonal, and return where they end."""
    last_seen_by, first, used = graph.ring, 0, 0
    for node in range(graph.nodes):
        last_seen_by[node] = NONE
    for node in range(graph.nodes):
        start, last = used, graph.start[node]
        last_seen_by[node] = node
        for at in range(first, last):
            neighbour = graph.lists[at]
            graph.lists[used] = neighbour
            used += last_seen_by[neighbour] != node
            last_seen_by[neighbour] = node
        graph.start[node], graph.length[node], graph.degree[node] = start, used - start, used - start
        graph.elements[node], graph.weight[node], first = 0, 1, last
    return used


@inline
def _set_aside(graph: Graph, dense: int) -> None:
    """Remove the variables with more neighbours than `dense`."""
    for node in range(graph.nodes):
        if graph.length[node] > dense:
            neighbours = graph.list_of(node)
            for at in range(graph.length[node]):
                graph.degree[neighbours[at]] -= 1
            graph.remove(node)
