"""Supervariables: variables with equal lists are found by hashing, and go on as one.

While a variable is in the pivot's element it is in no queue, so `before` holds its hash and `after`
the next variable of its bucket.
"""

from __future__ import annotations

from numr.cpu.jit import inline
from numr.cpu.sparse.orderings.graph import NONE, Graph

_SCRAMBLER = 0x2545F4914F6CDD1D
_HASH_BITS = 31


@inline
def hash_of(node: int) -> int:
    """Return a node's term in the hash of a list. Plain sums of nodes collide all over a regular pattern."""
    return (node + 1) * (node + 1) * _SCRAMBLER


@inline
def file_by_hash(graph: Graph, variable: int, total: int, buckets: int) -> None:
    """File a variable by the sum of its list's terms."""
    graph.before[variable] = total >> (64 - _HASH_BITS) & (1 << _HASH_BITS) - 1
    bucket = graph.buckets + (graph.before[variable] * buckets >> _HASH_BITS)
    graph.after[variable], bucket[0] = bucket[0], variable


@inline
def merge_twins(graph: Graph, buckets: int) -> None:
    """Merge the filed variables that have equal lists, and empty the buckets."""
    for bucket in range(buckets):
        variable = int(graph.buckets[bucket])
        graph.buckets[bucket] = NONE
        while variable != NONE and graph.after[variable] != NONE:
            _take_in_twins(graph, variable)
            variable = graph.after[variable]


@inline
def _take_in_twins(graph: Graph, variable: int) -> None:
    previous, other, is_flagged = variable, graph.after[variable], False
    while other != NONE:
        is_twin = (
            graph.before[other] == graph.before[variable] and graph.length[other] == graph.length[variable]
        )
        if is_twin:
            if not is_flagged:
                _flag_list(graph, variable, 1)
                is_flagged = True
            is_twin = _is_all_flagged(graph, other)
        if is_twin:
            graph.weight[variable] += graph.weight[other]
            graph.ring[variable], graph.ring[other] = graph.ring[other], graph.ring[variable]
            graph.remove(other)
            graph.after[previous] = graph.after[other]
        else:
            previous = other
        other = graph.after[other]
    if is_flagged:
        _flag_list(graph, variable, 0)


@inline
def _flag_list(graph: Graph, variable: int, flag: int) -> None:
    """Flag all but the first entry, which in every filed list is the pivot."""
    entries = graph.list_of(variable)
    for at in range(1, graph.length[variable]):
        graph.flags[entries[at]] = flag


@inline
def _is_all_flagged(graph: Graph, variable: int) -> bool:
    entries, at = graph.list_of(variable), graph.length[variable] - 1
    while at > 0 and graph.flags[entries[at]]:
        at -= 1
    return at == 0
