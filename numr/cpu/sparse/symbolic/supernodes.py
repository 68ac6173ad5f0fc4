"""Relaxed supernodes, and their rows.

Any child may join its parent, and not only the one just before it, so the columns are numbered afresh.
"""

from __future__ import annotations

from numr.contract import int32, int64
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record
from numr.cpu.sparse.symbolic.tree import ordered_graph
from numr.cpu.threads.workspace import open_workspace


@record
class _Groups:
    """Columns that have been joined. A group is named by its last column, which is its top in the tree."""

    size: int
    parent: Pointer
    counts: Pointer
    #: A later column of the same group, or the column itself if it is the top.
    joined: Pointer
    width: Pointer
    #: The entries that are not padding.
    entries: Pointer

    def stored(self, top: int, width: int) -> int:
        return width * (self.counts[top] - 1) + width * (width + 1) // 2

    def join(self, child: int, top: int) -> None:
        self.joined[child] = top
        self.width[top] += self.width[child]
        self.entries[top] += self.entries[child]


def partition() -> Entry:
    return Entry(_partition, Scratch, int, float, int32, int32, int32, int32, int32, int32, int64)


def list_rows() -> Entry:
    return Entry(_list_rows, Scratch, int64, int32, int32, int32, int32, int64, int32)


@kernel
def _partition(
    scratch: Tensor,
    free_zeros: int,
    zero_share: float,
    tree_order: Tensor,
    tree_parent: Tensor,
    counts: Tensor,
    order: Tensor,
    first: Tensor,
    parent: Tensor,
    row_starts: Tensor,
) -> int:
    """Return the number of supernodes."""
    size = order.shape[0]
    work, space = open_workspace(scratch).take_each(order.data, size, 3)
    entries, space = space.take(row_starts.data, size)
    if space.is_short:
        return space.request
    groups, number = _Groups(size, tree_parent.data, counts.data, work[0], work[1], entries), work[2]
    _join_equal_patterns(groups)
    _join_with_padding(groups, free_zeros, zero_share)
    count = 0
    first.data[0], row_starts.data[0] = 0, 0
    for top in range(size):
        if groups.joined[top] == top:
            first.data[count + 1] = first.data[count] + groups.width[top]
            row_starts.data[count + 1] = row_starts.data[count] + groups.width[top] + counts.data[top] - 1
            number[top] = count
            count += 1
    for column in range(size - 1, -1, -1):
        top = groups.joined[groups.joined[column]]
        groups.joined[column] = top
        groups.width[top] -= 1
        order.data[first.data[number[top]] + groups.width[top]] = tree_order.data[column]
        if top == column:
            above = groups.parent[top]
            parent.data[number[top]] = number[groups.joined[above]] if above >= 0 else -1
    return count


@kernel
def _join_equal_patterns(groups: _Groups) -> None:
    """Each column takes one child whose pattern below is its own, if it has any. `joined` ends at tops."""
    for column in range(groups.size):
        groups.joined[column], groups.width[column] = column, 1
        groups.entries[column] = groups.counts[column]
    for column in range(groups.size):
        above = groups.parent[column]
        if above >= 0 and groups.counts[column] == groups.counts[above] + 1 and groups.width[above] == 1:
            groups.join(column, above)
    for column in range(groups.size - 1, -1, -1):
        groups.joined[column] = groups.joined[groups.joined[column]]


@kernel
def _join_with_padding(groups: _Groups, free_zeros: int, zero_share: float) -> None:
    for column in range(groups.size):
        if groups.joined[column] == column and groups.parent[column] >= 0:
            top = groups.joined[groups.parent[column]]
            if _is_worth_joining(groups, column, top, free_zeros, zero_share):
                groups.join(column, top)


@inline
def _is_worth_joining(groups: _Groups, child: int, top: int, free_zeros: int, zero_share: float) -> bool:
    entries = groups.entries[child] + groups.entries[top]
    zeros = groups.stored(top, groups.width[child] + groups.width[top]) - entries
    return zeros <= free_zeros + zero_share * entries


@kernel
def _list_rows(
    scratch: Tensor,
    indptr: Tensor,
    indices: Tensor,
    order: Tensor,
    first: Tensor,
    parent: Tensor,
    row_starts: Tensor,
    rows: Tensor,
) -> int:
    """Each row in turn climbs from its earlier neighbours, so that the lists come out sorted."""
    count = parent.shape[0]
    work, space = open_workspace(scratch).take_each(order.data, order.shape[0], 3)
    ends, space = space.take(row_starts.data, count)
    if space.is_short:
        return space.request
    graph, owner, latest = ordered_graph(indptr, indices, order, work[0]), work[1], work[2]
    for own in range(count):
        ends[own] = row_starts.data[own]
        for row in range(first.data[own], first.data[own + 1]):
            owner[row], latest[own] = own, row
            rows.data[ends[own]] = row
            ends[own] += 1
            for at in range(graph.start(row), graph.stop(row)):
                node = owner[min(graph.neighbour(at), row)]
                while latest[node] != row:
                    latest[node] = row
                    rows.data[ends[node]] = row
                    ends[node] += 1
                    node = parent.data[node]
    return 0
