"""Approximate minimum degree elimination on a quotient graph, after Amestoy, Davis and Duff.

A pivot's neighbours become one new element. The degree of each is then bounded by that element's
weight, plus what each of its other elements and neighbours has outside it.
"""

from __future__ import annotations

from numr.cpu.jit import Pointer, inline, shared
from numr.cpu.simd import sqrt
from numr.cpu.sparse.orderings.graph import DEAD, ELEMENT, GONE, NONE, UNSEEN, Graph, collect_garbage
from numr.cpu.sparse.orderings.hubs import PATIENCE, is_asleep, lose_patience, wake_hubs
from numr.cpu.sparse.orderings.twins import file_by_hash, hash_of, merge_twins
from numr.cpu.threads.workspace import interrupted

_UPDATES_BETWEEN_SIGNALS = 1 << 19
_ALMOST_ONE = 0.99


@shared
def eliminate_all(graph: Graph, used: int, order: Pointer, by_fill: bool) -> None:
    """Fill `order` from a graph whose lists end at `used`. Variables that are already gone come last.

    The pivot is a variable of least degree or, `by_fill`, one that seems to fill least for its weight.
    """
    count = _enqueue_all(graph, order, by_fill)
    done, lowest, alarm, stamp, updates = 0, 0, 0, UNSEEN + 1, 0
    while done < count:
        lowest = _lowest_score(graph, lowest)
        if lowest > alarm:
            if lowest < graph.variables:
                alarm = min(lowest + lowest // 2, graph.variables - 1)
            lowest = _lowest_score(graph, wake_hubs(graph, count - done, lowest))
        pivot = int(graph.queues[lowest])
        graph.dequeue(pivot)
        done = _emit(graph, pivot, order, done)
        if used + count - done > graph.capacity:
            used = collect_garbage(graph, used)
        _form_element(graph, pivot, used)
        updates += graph.length[pivot] + 1
        _measure_outsides(graph, pivot, stamp)
        done = _update_variables(graph, pivot, stamp, order, done)
        merge_twins(graph, graph.length[pivot])
        lowest = _requeue(graph, pivot, count - done, lowest, by_fill)
        used, stamp = used + graph.length[pivot], stamp + count + 1
        if updates > _UPDATES_BETWEEN_SIGNALS:
            updates = 0
            if interrupted():
                return


@inline
def _enqueue_all(graph: Graph, order: Pointer, by_fill: bool) -> int:
    """Queue the variables, put those that were set aside at the end of `order`, and count the others."""
    count = graph.variables
    for node in range(graph.nodes):
        graph.flags[node] = 0
    for score in range(count + 1):
        graph.queues[score] = NONE
    for step in range(graph.variables):
        variable = step if by_fill else graph.variables - 1 - step
        graph.ring[variable], graph.patience[variable], graph.buckets[variable] = (
            variable,
            PATIENCE,
            NONE,
        )
        if graph.elements[variable] == GONE:
            count -= 1
            order[count] = variable
        else:
            graph.enqueue(variable, graph.degree[variable])
    return count


@inline
def _lowest_score(graph: Graph, score: int) -> int:
    while graph.queues[score] == NONE:
        score += 1
    return score


@inline
def _emit(graph: Graph, variable: int, order: Pointer, done: int) -> int:
    """Append all that a variable stands for to the order."""
    weight = abs(graph.weight[variable])
    for at in range(done, done + weight):
        order[at] = variable
        variable = graph.ring[variable]
    return done + weight


@inline
def _form_element(graph: Graph, pivot: int, start: int) -> None:
    """Make the pivot an element of all its neighbours, listed from `start`, which absorbs its elements."""
    entries, elements, members = graph.list_of(pivot), graph.elements[pivot], graph.lists + start
    graph.weight[pivot], graph.degree[pivot], length = 0, 0, 0
    for at in range(elements):
        element = entries[at]
        length = _enlist(graph, pivot, graph.list_of(element), graph.length[element], members, length)
        graph.absorb(element, pivot)
    length = _enlist(graph, pivot, entries + elements, graph.length[pivot] - elements, members, length)
    graph.start[pivot], graph.length[pivot] = start, length
    # It passes for dead until its variables' lists have been rewritten.
    graph.elements[pivot], graph.mark[pivot] = ELEMENT, DEAD


@inline
def _enlist(graph: Graph, pivot: int, candidates: Pointer, count: int, members: Pointer, length: int) -> int:
    total = 0
    for at in range(count):
        variable = candidates[at]
        weight = graph.weight[variable]
        if weight > 0:
            graph.weight[variable], members[length] = -weight, variable
            graph.dequeue(variable)
            length, total = length + 1, total + weight
    graph.degree[pivot] += total
    return length


@inline
def _measure_outsides(graph: Graph, pivot: int, stamp: int) -> None:
    """Mark each element that meets the pivot's with `stamp` plus the weight that it has outside."""
    members = graph.list_of(pivot)
    for member in range(graph.length[pivot]):
        variable = members[member]
        lose_patience(graph, variable, pivot)
        if is_asleep(graph, variable):
            continue
        entries, weight = graph.list_of(variable), -graph.weight[variable]
        for at in range(graph.elements[variable]):
            element = entries[at]
            mark, whole = graph.mark[element], stamp + graph.degree[element]
            outside = (mark if mark >= stamp else whole) - weight
            graph.mark[element] = DEAD if mark == DEAD else outside


@inline
def _update_variables(graph: Graph, pivot: int, stamp: int, order: Pointer, done: int) -> int:
    """Update the pivot's neighbours. One that has no others is eliminated with it, as that fills nothing."""
    members = graph.list_of(pivot)
    for member in range(graph.length[pivot]):
        variable = members[member]
        if not is_asleep(graph, variable) and not _rewrite_list(graph, variable, pivot, stamp):
            done = _emit(graph, variable, order, done)
            graph.degree[pivot] += graph.weight[variable]
            graph.remove(variable)
    return done


@inline
def _rewrite_list(graph: Graph, variable: int, pivot: int, stamp: int) -> bool:
    """Replace what the pivot's element covers by the pivot, and return whether anything else is left.

    The variable's degree becomes a bound on the weight of its neighbours outside that element.
    """
    entries, length, degree, total = graph.list_of(variable), 0, 0, 0
    for at in range(graph.elements[variable]):
        element = entries[at]
        outside = graph.mark[element] - stamp
        if outside > 0:
            entries[length] = element
            length, degree, total = length + 1, degree + outside, total + hash_of(element)
        elif outside == 0:
            graph.absorb(element, pivot)
    elements = length
    for at in range(graph.elements[variable], graph.length[variable]):
        neighbour = entries[at]
        weight = graph.weight[neighbour]
        if weight > 0:
            entries[length] = neighbour
            length, degree, total = length + 1, degree + weight, total + hash_of(neighbour)
    if length == 0:
        return False
    # There is room, as the list has lost the pivot or one of the pivot's elements.
    entries[length] = entries[elements]
    entries[elements] = entries[0]
    entries[0] = pivot
    graph.elements[variable], graph.length[variable] = elements + 1, length + 1
    graph.degree[variable] = min(graph.degree[variable], degree)
    file_by_hash(graph, variable, total, graph.length[pivot])
    return True


@inline
def _requeue(graph: Graph, pivot: int, remaining: int, lowest: int, by_fill: bool) -> int:
    """Finish the degrees and the pivot's element, and return the lowest score that a queue may have."""
    members, size, length = graph.list_of(pivot), graph.degree[pivot], 0
    for member in range(graph.length[pivot]):
        variable = members[member]
        weight = -graph.weight[variable]
        if weight > 0:
            degree = min(graph.degree[variable] + size, remaining) - weight
            graph.weight[variable], graph.degree[variable] = weight, degree
            score = _fill_score(degree, size - weight, weight) if by_fill else degree
            graph.enqueue(variable, graph.variables if is_asleep(graph, variable) else score)
            members[length] = variable
            length, lowest = length + 1, min(lowest, score)
    graph.length[pivot], graph.mark[pivot] = length, UNSEEN
    return lowest


@inline
def _fill_score(degree: int, joined: int, weight: int) -> int:
    """Return Rothberg and Eisenstat's mean local fill, as the degree of a lone variable that fills as much.

    The neighbours in the newest element are `joined` already. On meshes this saves a tenth to a quarter
    of the factor. With the looser degrees of AᵀA it does harm.
    """
    pairs = degree * (degree - 1) - joined * (joined - 1)
    return min(int(sqrt(float(pairs) / weight) + _ALMOST_ONE), degree)
