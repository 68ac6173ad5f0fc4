"""COLAMD, after Davis, Gilbert, Larimore and Ng: elimination on the graph of AᵀA, which is never formed.

Each row of A is a clique in it, so the rows are the first elements and no variable lists another.
"""

from __future__ import annotations

from numr.contract import int32, int64
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel
from numr.cpu.sparse.orderings.elimination import eliminate_all
from numr.cpu.sparse.orderings.graph import ELEMENT, UNSEEN, Graph, take_graph
from numr.cpu.threads.workspace import open_workspace


def colamd() -> Entry:
    return Entry(_colamd, Scratch, int64, int32, int, int, int, int32)


@kernel
def _colamd(
    scratch: Tensor,
    indptr: Tensor,
    indices: Tensor,
    rows: int,
    dense_row: int,
    dense_column: int,
    order: Tensor,
) -> int:
    columns = order.shape[0]
    entries = 2 * indptr.data[columns]
    graph, space = take_graph(open_workspace(scratch), order.data, columns, columns + rows, entries)
    if space.is_short:
        return space.request
    _count_rows(graph, indptr.data, indices.data, dense_column)
    used = _place_rows(graph, dense_row)
    used = _list_columns(graph, indptr.data, indices.data, used)
    eliminate_all(graph, used, order.data, False)
    return 0


@inline
def _count_rows(graph: Graph, indptr: Pointer, indices: Pointer, dense: int) -> None:
    """Set aside the columns with more entries than `dense`, and weigh the rows without them."""
    for element in range(graph.variables, graph.nodes):
        graph.degree[element] = 0
    for column in range(graph.variables):
        graph.weight[column] = 1
        if indptr[column + 1] - indptr[column] > dense:
            graph.remove(column)
            continue
        for at in range(indptr[column], indptr[column + 1]):
            graph.degree[graph.variables + indices[at]] += 1


@inline
def _place_rows(graph: Graph, dense: int) -> int:
    """Give each row an empty list. One that would join every column, or joins none, gets no weight."""
    used = 0
    for element in range(graph.variables, graph.nodes):
        if not 1 < graph.degree[element] <= dense:
            graph.degree[element] = 0
        graph.start[element], graph.length[element], graph.weight[element] = used, 0, 0
        graph.elements[element], graph.mark[element] = ELEMENT, UNSEEN
        used += graph.degree[element]
    return used


@inline
def _list_columns(graph: Graph, indptr: Pointer, indices: Pointer, used: int) -> int:
    """List the columns and their rows under each other. A first degree supposes that no rows overlap."""
    for column in range(graph.variables):
        if graph.weight[column] == 0:
            continue
        start, degree = used, 0
        for at in range(indptr[column], indptr[column + 1]):
            element = graph.variables + indices[at]
            if graph.degree[element] > 0:
                graph.lists[used], graph.list_of(element)[graph.length[element]] = element, column
                graph.length[element] += 1
                used, degree = used + 1, degree + graph.degree[element] - 1
        graph.start[column], graph.length[column], graph.elements[column] = start, used - start, used - start
        graph.degree[column] = min(degree, graph.variables - 1)
    return used
