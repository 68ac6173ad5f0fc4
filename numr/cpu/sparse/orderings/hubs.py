"""Variables with long lists, which would make the ordering quadratic if each small pivot read them.

Such a hub falls asleep: it stays in its elements, but is not updated, and waits in the last queue. Its
list loses nothing meanwhile, as an entry that is eliminated or absorbed leads to the element that stands
for it. All hubs wake together whenever the pivots' scores have grown by half, or nothing else is left.
"""

from __future__ import annotations

from numr.cpu.jit import inline, kernel
from numr.cpu.sparse.orderings.graph import ABSORBED, ELEMENT, NONE, Graph

#: An update is wasteful if the list is longer than this, and than so many times the pivot's.
_LONGEST_PLAIN_LIST, _PIVOT_LISTS = 200, 4
#: Most long lists shrink within this many wasteful updates.
PATIENCE = 24
#: A waking hub counts its neighbours exactly in elements up to this long.
_LONGEST_COUNTED = 64


@inline
def is_asleep(graph: Graph, variable: int) -> bool:
    return graph.length[variable] > _LONGEST_PLAIN_LIST and graph.patience[variable] == 0


@inline
def lose_patience(graph: Graph, variable: int, pivot: int) -> None:
    """Count an update that is about to be made, if it is wasteful."""
    if graph.length[variable] > max(_LONGEST_PLAIN_LIST, _PIVOT_LISTS * graph.length[pivot]):
        graph.patience[variable] = max(graph.patience[variable] - 1, 0)


@kernel
def wake_hubs(graph: Graph, remaining: int, lowest: int) -> int:
    """Queue the sleepers by their degrees, and return the lowest score that a queue may have."""
    while graph.queues[graph.variables] != NONE:
        hub = graph.queues[graph.variables]
        graph.dequeue(hub)
        _catch_up(graph, hub)
        degree = min(_count_neighbours(graph, hub), remaining - graph.weight[hub])
        graph.degree[hub], graph.patience[hub] = degree, PATIENCE
        graph.enqueue(hub, degree)
        lowest = min(lowest, degree)
    return lowest


@inline
def _catch_up(graph: Graph, hub: int) -> None:
    """Rewrite a list as the live elements that it leads to, and then its live variables."""
    entries, elements, length = graph.list_of(hub), 0, 0
    for at in range(graph.length[hub]):
        node = _survivor(graph, entries[at])
        if graph.elements[node] >= 0:
            entries[length] = node
            length += 1
        elif graph.elements[node] == ELEMENT and not graph.flags[node]:
            graph.flags[node] = 1
            entries[length] = entries[elements]
            entries[elements] = node
            elements, length = elements + 1, length + 1
    for at in range(elements):
        graph.flags[entries[at]] = 0
    graph.elements[hub], graph.length[hub] = elements, length


@inline
def _survivor(graph: Graph, node: int) -> int:
    """Follow absorptions to their end, and halve the path for the next search."""
    while graph.elements[node] == ABSORBED:
        parent = graph.degree[node]
        if graph.elements[parent] == ABSORBED:
            graph.degree[node] = graph.degree[parent]
        node = graph.degree[node]
    return node


@inline
def _count_neighbours(graph: Graph, hub: int) -> int:
    """Return a close bound on the degree. `buckets` notes the latest element that held each neighbour."""
    entries, degree = graph.list_of(hub), 0
    for at in range(graph.elements[hub]):
        element = entries[at]
        if graph.length[element] > _LONGEST_COUNTED:
            degree += graph.degree[element] - graph.weight[hub]
        else:
            degree += _count_or_absorb(graph, element, hub)
    for at in range(graph.elements[hub], graph.length[hub]):
        if graph.buckets[entries[at]] == NONE:
            degree += graph.weight[entries[at]]
    for at in range(graph.elements[hub]):
        if graph.length[entries[at]] <= _LONGEST_COUNTED:
            for member in range(graph.length[entries[at]]):
                graph.buckets[graph.list_of(entries[at])[member]] = NONE
    return degree


@inline
def _count_or_absorb(graph: Graph, element: int, hub: int) -> int:
    """Return the weight that an element adds, and absorb it if one earlier element holds all of it.

    No pivot could absorb an element while one of its variables slept, so there may be many alike.
    """
    members, added, holder, is_held = graph.list_of(element), 0, NONE, True
    for at in range(graph.length[element]):
        member = members[at]
        if member != hub and graph.weight[member] > 0:
            latest = graph.buckets[member]
            added += graph.weight[member] if latest == NONE else 0
            is_held &= latest != NONE and (holder == NONE) | (holder == latest)
            holder = latest
    if is_held and holder != NONE:
        graph.absorb(element, holder)
    for at in range(graph.length[element]):
        graph.buckets[members[at]] = element
    return added
