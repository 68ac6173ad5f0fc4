"""The elimination tree, its postorder and the factor's column counts, in nearly linear time."""

from __future__ import annotations

from numr.contract import int32, int64
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record
from numr.cpu.threads.workspace import open_workspace


@record
class OrderedGraph:
    """A graph whose nodes are renumbered: `order` maps new numbers to old, and `place` old to new."""

    size: int
    indptr: Pointer
    indices: Pointer
    order: Pointer
    place: Pointer

    def start(self, node: int) -> int:
        return self.indptr[self.order[node]]

    def stop(self, node: int) -> int:
        return self.indptr[self.order[node] + 1]

    def neighbour(self, at: int) -> int:
        return self.place[self.indices[at]]


@inline
def ordered_graph(indptr: Tensor, indices: Tensor, order: Tensor, place: Pointer) -> OrderedGraph:
    """Fill `place`, and return the graph in that order."""
    for node in range(order.shape[0]):
        place[order.data[node]] = node
    return OrderedGraph(order.shape[0], indptr.data, indices.data, order.data, place)


def elimination_tree() -> Entry:
    return Entry(_elimination_tree, Scratch, int64, int32, int32, int32, int32, int32)


@kernel
def _elimination_tree(
    scratch: Tensor,
    indptr: Tensor,
    indices: Tensor,
    given: Tensor,
    order: Tensor,
    parent: Tensor,
    counts: Tensor,
) -> int:
    size = given.shape[0]
    work, space = open_workspace(scratch).take_each(given.data, size, 4)
    if space.is_short:
        return space.request
    given_parent, rank = work[1], work[2]
    _find_parents(ordered_graph(indptr, indices, given, work[0]), given_parent, work[2])
    rank_in_postorder(size, given_parent, rank, work[3])
    for node in range(size):
        order.data[rank[node]] = given.data[node]
        parent.data[rank[node]] = rank[given_parent[node]] if given_parent[node] >= 0 else -1
    graph = ordered_graph(indptr, indices, order, work[0])
    _count_columns(graph, parent.data, counts.data, work[1], work[2], work[3])
    return 0


@kernel
def _find_parents(graph: OrderedGraph, parent: Pointer, shortcut: Pointer) -> None:
    """Each node adopts the roots of the trees that hold its earlier neighbours."""
    for node in range(graph.size):
        parent[node] = -1
        shortcut[node] = node
        for at in range(graph.start(node), graph.stop(node)):
            climber = graph.neighbour(at)
            while climber < node:
                above = int(shortcut[climber])
                shortcut[climber] = node
                if above == climber:
                    parent[climber] = node
                    break
                climber = above


@kernel
def rank_in_postorder(size: int, parent: Pointer, rank: Pointer, room: Pointer) -> None:
    """Rank the nodes of a forest in which parents follow their children. Siblings keep their order."""
    for node in range(size):
        room[node] = 1
    for node in range(size):
        if parent[node] >= 0:
            room[parent[node]] += room[node]
    # From the roots down, `room` changes from a subtree's size to the end of the ranks left for its children.
    roots_end = size
    for node in range(size - 1, -1, -1):
        if parent[node] < 0:
            rank[node] = roots_end - 1
            roots_end -= room[node]
        else:
            rank[node] = room[parent[node]] - 1
            room[parent[node]] -= room[node]
        room[node] = rank[node]


@kernel
def _count_columns(
    graph: OrderedGraph, parent: Pointer, counts: Pointer, lowest: Pointer, latest: Pointer, merged: Pointer
) -> None:
    """A row of the factor is a subtree, and a column's count is the number of those that hold it.

    Each row puts +1 on its leaves, -1 where the paths from successive leaves meet, and -1 above its
    root. The sum of these over a node's descendants is 1 if the row holds the node, and otherwise 0.
    """
    for node in range(graph.size):
        lowest[node], latest[node], merged[node], counts[node] = node, -1, node, 0
    for node in range(graph.size):
        weight = 1 if lowest[node] == node else 0
        for at in range(graph.start(node), graph.stop(node)):
            row = graph.neighbour(at)
            previous = latest[row]
            latest[row] = node
            if (row > node) & (previous < lowest[node]):
                weight += 1
                if previous >= 0:
                    counts[_unfinished_ancestor(merged, previous)] -= 1
        counts[node] += weight
        above = parent[node]
        if above >= 0:
            counts[above] += counts[node] - 1
            lowest[above] = min(lowest[above], lowest[node])
            merged[node] = above


@inline
def _unfinished_ancestor(merged: Pointer, node: int) -> int:
    while merged[node] != node:
        merged[node] = merged[merged[node]]
        node = merged[node]
    return node
