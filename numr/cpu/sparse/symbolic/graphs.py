"""Symmetric graphs that stand for an unsymmetric matrix."""

from __future__ import annotations

from numr.contract import int32, int64
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, kernel
from numr.cpu.threads.workspace import open_workspace


def sum_graph() -> Entry:
    return Entry(_sum_graph, Scratch, int64, int32, int64, int32)


def gram_graph() -> Entry:
    return Entry(_gram_graph, Scratch, int, int64, int32, int32, int64, int32)


@kernel
def _sum_graph(scratch: Tensor, indptr: Tensor, indices: Tensor, starts: Tensor, neighbours: Tensor) -> int:
    size = indptr.shape[0] - 1
    itself, space = open_workspace(scratch).take(indices.data, size)
    if space.is_short:
        return space.request
    for row in range(size):
        itself[row] = row
    _join(size, indptr.data, indices.data, itself, starts.data, neighbours.data)
    return 0


@kernel
def _gram_graph(
    scratch: Tensor,
    rows: int,
    indptr: Tensor,
    indices: Tensor,
    order: Tensor,
    starts: Tensor,
    neighbours: Tensor,
) -> int:
    """A row of A is a clique of AᵀA. A star from its first column is enough: eliminating that fills it."""
    size = order.shape[0]
    leftmost, space = open_workspace(scratch).take(indices.data, rows)
    if space.is_short:
        return space.request
    for step in range(size - 1, -1, -1):
        column = order.data[step]
        for at in range(indptr.data[column], indptr.data[column + 1]):
            leftmost[indices.data[at]] = column
    _join(size, indptr.data, indices.data, leftmost, starts.data, neighbours.data)
    return 0


@kernel
def _join(
    size: int, indptr: Pointer, indices: Pointer, node_of: Pointer, starts: Pointer, neighbours: Pointer
) -> None:
    """Write the graph with an edge from each entry's column to its row's node."""
    for column in range(size):
        starts[column] = indptr[column + 1] - indptr[column]
    for at in range(indptr[size]):
        starts[node_of[indices[at]]] += 1
    total = 0
    for column in range(size):
        total += starts[column]
        starts[column] = total
    starts[size] = total
    for column in range(size):
        for at in range(indptr[column], indptr[column + 1]):
            other = node_of[indices[at]]
            starts[other] -= 1
            neighbours[starts[other]] = column
            starts[column] -= 1
            neighbours[starts[column]] = other
