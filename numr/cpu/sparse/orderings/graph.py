"""The quotient graph, which describes a partly eliminated matrix in no more room than the matrix took.

A node is a *variable*, which is yet to be eliminated, or an *element*, which stands for a clique of
variables. An element lists its variables. A variable lists its elements, and then the variables that it
meets in none. Variables with equal lists merge into one, whose weight counts them.
"""

from __future__ import annotations

from typing import Any

from numr.cpu.jit import Pointer, inline, record
from numr.cpu.simd import as_bytes, as_pointer, skip_bytes
from numr.cpu.threads.workspace import Workspace

NONE = -1
#: In place of a variable's count of elements, these tell what else a node is.
ELEMENT, ABSORBED, GONE = -1, -2, -3
#: An element's mark: it is `DEAD` once absorbed, and otherwise at least `UNSEEN`.
DEAD, UNSEEN = 0, 1
#: A node's fields lie together, so that a visit misses the cache once.
_NODE_BYTES = 32


@record
class _Field:
    first: Pointer

    def __getitem__(self, node: int) -> int:
        return skip_bytes(self.first, node * _NODE_BYTES)[0]

    def __setitem__(self, node: int, value: int) -> None:
        skip_bytes(self.first, node * _NODE_BYTES)[0] = value


@record
class Graph:
    variables: int
    nodes: int
    #: All the lists, with garbage among them.
    lists: Pointer
    capacity: int
    #: Of the node's list.
    start: _Field
    length: _Field
    elements: _Field
    #: Negated while a variable is in the pivot's element, and zero for whatever is no variable.
    weight: _Field
    #: A bound on the weight of a variable's neighbours, an element's weight, or what absorbed it.
    degree: _Field
    #: A variable's neighbours in its queue. The first has `~score` before it.
    after: _Field
    before: _Field
    #: For an element, in the memory of those two.
    mark: _Field
    #: The first variable of each score. Only sleeping hubs have the score `variables`.
    queues: Pointer
    #: Links the variables that have merged into a cycle.
    ring: Pointer
    #: How many more wasteful updates a variable makes before it sleeps.
    patience: Pointer
    #: All `NONE`, and all zero, between uses.
    buckets: Pointer
    flags: Pointer

    def list_of(self, node: int) -> Pointer:
        return self.lists + self.start[node]

    def enqueue(self, variable: int, score: int) -> None:
        following = self.queues[score]
        self.after[variable], self.before[variable] = following, ~score
        if following != NONE:
            self.before[following] = variable
        self.queues[score] = variable

    def dequeue(self, variable: int) -> None:
        preceding, following = self.before[variable], self.after[variable]
        if following != NONE:
            self.before[following] = preceding
        if preceding < 0:
            self.queues[~preceding] = following
        else:
            self.after[preceding] = following

    def absorb(self, element: int, into: int) -> None:
        self.length[element], self.elements[element] = 0, ABSORBED
        self.degree[element], self.mark[element] = into, DEAD

    def remove(self, variable: int) -> None:
        self.length[variable], self.elements[variable], self.weight[variable] = 0, GONE, 0


@inline
def take_graph(space: Workspace, like: Pointer, variables: int, nodes: int, entries: int) -> Any:
    """Return a graph whose lists start with at most so many entries, and the workspace that is left.

    The live lists never outgrow that, and the spare room keeps collections of garbage rare.
    """
    capacity = entries + entries // 4 + 2 * variables + nodes
    words, space = space.take(like, _NODE_BYTES // 4 * nodes)
    lists, space = space.take(like, capacity)
    queues, space = space.take(like, variables + 1)
    ring, space = space.take(like, variables)
    patience, space = space.take(like, variables)
    buckets, space = space.take(like, variables)
    flags, space = space.take(as_bytes(like), nodes)
    wide = as_pointer(words, entries)
    graph = Graph(
        variables,
        nodes,
        lists,
        capacity,
        _Field(wide),
        _Field(words + 2),
        _Field(words + 3),
        _Field(words + 4),
        _Field(words + 5),
        _Field(words + 6),
        _Field(words + 7),
        _Field(wide + 3),
        queues,
        ring,
        patience,
        buckets,
        flags,
    )
    return graph, space


@inline
def collect_garbage(graph: Graph, used: int) -> int:
    """Move the live lists to the front, in place, and return where they now end."""
    lists = graph.lists
    # A list's first entry makes way for its owner's complement, which no entry can be.
    for node in range(graph.nodes):
        if graph.length[node] > 0:
            start = graph.start[node]
            graph.start[node], lists[start] = lists[start], ~node
    source, target = 0, 0
    while source < used:
        length = 1
        if lists[source] < 0:
            node = ~lists[source]
            length = graph.length[node]
            lists[target], graph.start[node] = graph.start[node], target
            for at in range(1, length):
                lists[target + at] = lists[source + at]
            target += length
        source += length
    return target
