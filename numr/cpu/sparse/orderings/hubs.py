"""Variables with long lists, which would make the ordering quadratic if each update read them.

A hub lets updates pass until enough have to pay for a reading. Its list loses nothing meanwhile: an
entry that has since been eliminated or absorbed leads to the element that stands for it now.
"""

from __future__ import annotations

from numr.cpu.jit import inline, kernel
from numr.cpu.sparse.orderings.graph import ABSORBED, ELEMENT, Graph

_LONGEST_PLAIN_LIST = 200
#: Most long lists shrink within a few updates, so that a hub makes this many before it delays any.
PROMPT_UPDATES = 16
_ENTRIES_FOR_AN_UPDATE = 16


@inline
def is_behind(graph: Graph, variable: int) -> bool:
    return graph.length[variable] > _LONGEST_PLAIN_LIST and graph.delays[variable] > 0


@inline
def delays_update(graph: Graph, variable: int) -> bool:
    """Return whether the variable sits this update out. If not, its list is ready for it."""
    if graph.length[variable] <= _LONGEST_PLAIN_LIST:
        return False
    graph.delays[variable] += 1
    if graph.delays[variable] * _ENTRIES_FOR_AN_UPDATE >= graph.length[variable]:
        catch_up(graph, variable)
    return graph.delays[variable] > 0  # type: ignore[no-any-return]


@kernel
def catch_up(graph: Graph, hub: int) -> None:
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
    graph.degree[hub], graph.delays[hub] = graph.variables, 0


@inline
def _survivor(graph: Graph, node: int) -> int:
    """Follow absorptions to their end, and halve the path for the next search."""
    while graph.elements[node] == ABSORBED:
        parent = graph.degree[node]
        if graph.elements[parent] == ABSORBED:
            graph.degree[node] = graph.degree[parent]
        node = graph.degree[node]
    return node
