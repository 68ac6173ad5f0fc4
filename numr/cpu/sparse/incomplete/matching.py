"""The permutation that puts the greatest product of magnitudes on the diagonal (Duff and Koster).

It is an assignment problem whose costs are minus the logarithms, solved by shortest augmenting paths. Its
prices scale the rows so that no entry exceeds its column's diagonal. Costs are whole octaves, since
ties shorten the searches.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, float64, int32, int64
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record, shared
from numr.cpu.simd import taxicab_modulus
from numr.cpu.sparse.incomplete.columns import Columns, should_stop
from numr.cpu.sparse.incomplete.dropping import OCTAVE, exponential, logarithm, weighed
from numr.cpu.threads.workspace import open_workspace

#: What a row or a column is paired with. A column is claimed once a path for it is known.
_FREE, _CLAIMED = -1, -2
#: A search for one column is given up after so many rows.
_NEARBY = 512
#: The cost of a stored zero, and the distance of a row that has not been reached.
_FORBIDDEN, _FAR = 1 << 30, 1 << 60
#: Along a chain the prices can fall without bound.
_LEAST_PRICE = -400 * OCTAVE


@record
class _Problem:
    #: Its values are the costs. A cost less the prices of its row and its column is never negative.
    graph: Columns
    row_prices: Pointer
    column_prices: Pointer
    row_of: Pointer
    column_of: Pointer

    def slack(self, column: int, at: int) -> int:
        return self.graph.values[at] - self.row_prices[self.graph.rows[at]] - self.column_prices[column]


@record
class _Search:
    distances: Pointer
    came_from: Pointer
    reached: Pointer
    #: The rows whose distances are final, in the order of their turns.
    settled: Pointer
    #: For each column that is reached, where its path began; and the free rows that paths end in.
    root_of: Pointer
    ends: Pointer
    #: A binary heap from 1, in which a row that came nearer is entered again.
    heap_distances: Pointer
    heap_rows: Pointer

    def rise(self, at: int, row: int, distance: int) -> None:
        while at > 1 and self.heap_distances[at >> 1] > distance:
            self.heap_distances[at], self.heap_rows[at] = (
                self.heap_distances[at >> 1],
                self.heap_rows[at >> 1],
            )
            at >>= 1
        self.heap_distances[at], self.heap_rows[at] = distance, row

    def remove_top(self, count: int) -> None:
        at = 1
        while 2 * at < count:
            child = 2 * at + (self.heap_distances[2 * at + 1] < self.heap_distances[2 * at])
            self.heap_distances[at], self.heap_rows[at] = self.heap_distances[child], self.heap_rows[child]
            at = child
        self.rise(at, self.heap_rows[count], self.heap_distances[count])


def match(dtype: DType) -> Entry:
    return Entry(_match, Scratch, int, int64, int32, dtype, float64, int32, int32, float64)


def large_entries(dtype: DType) -> Entry:
    return Entry(_large_entries, float, int64, int32, dtype, int32, float64, int64, int32)


@kernel
def _large_entries(
    tolerance: float,
    indptr: Tensor,
    indices: Tensor,
    a: Tensor,
    column_of: Tensor,
    weights: Tensor,
    starts: Tensor,
    rows: Tensor,
) -> None:
    """Write the pattern of the matched matrix, without the entries that are small enough to drop."""
    used = starts.data[0] = 0
    for column in range(column_of.shape[0]):
        begin, end, total = indptr.data[column], indptr.data[column + 1], 0.0
        for at in range(begin, end):
            total += weighed(a.data[at], weights.data[indices.data[at]])
        least = tolerance * total / (end - begin)
        for at in range(begin, end):
            rows.data[used] = column_of.data[indices.data[at]]
            used += weighed(a.data[at], weights.data[indices.data[at]]) > least
        starts.data[column + 1] = used


@kernel
def _match(
    scratch: Tensor,
    bonus: int,
    indptr: Tensor,
    indices: Tensor,
    a: Tensor,
    scales: Tensor,
    row_of: Tensor,
    column_of: Tensor,
    weights: Tensor,
) -> int:
    """Return 0, or 1 + a column that no row is left for. `weights` are the rows' `scales`, improved.

    The diagonal counts for 2**bonus times its magnitude.
    """
    size, entries = row_of.shape[0], indices.shape[0]
    longs, space = open_workspace(scratch).take_each(indptr.data, size, 3)
    numbers, space = space.take_each(indices.data, size + 1, 6)
    by_entry, space = space.take_each(indices.data, entries + 1, 2)
    heap, space = space.take(indptr.data, entries + 1)
    if space.is_short:
        return space.request
    costs = by_entry[0]
    for column in range(size):
        for at in range(indptr.data[column], indptr.data[column + 1]):
            row, magnitude = indices.data[at], taxicab_modulus(a.data[at])
            gain = logarithm(magnitude) + logarithm(scales.data[row]) + bonus * OCTAVE * (row == column)
            costs[at] = -(gain & -OCTAVE) if magnitude != 0 else _FORBIDDEN
    graph = Columns(size, indptr.data, indices.data, costs)
    problem = _Problem(graph, longs[0], longs[1], row_of.data, column_of.data)
    search = _Search(longs[2], numbers[0], numbers[1], numbers[2], numbers[3], numbers[4], heap, by_entry[1])
    status = _assign(problem, search, numbers[5])
    highest = -_FAR
    for row in range(size):
        highest = max(highest, problem.row_prices[row])
    for row in range(size):
        weights.data[row] = scales.data[row] * exponential(
            max(problem.row_prices[row] - highest, _LEAST_PRICE)
        )
    return status


@shared
def _assign(problem: _Problem, search: _Search, waiting: Pointer) -> int:
    """Far searches would each cross the whole graph, so they are made together, and share it out."""
    size, count, work = problem.graph.size, 0, 0
    _start(problem, search)
    for column in range(size):
        waiting[count] = column
        if problem.row_of[column] == _FREE:
            count += _augment(problem, search, waiting + count, 1, _NEARBY) == 0
            if should_stop(work, work + _NEARBY):
                return 1
            work += _NEARBY
    while count > 0:  # each round matches at least one column
        if _augment(problem, search, waiting, count, size) == 0 or should_stop(work, work + 64 * size):
            return 1 + waiting[0]
        left = 0
        for at in range(count):
            waiting[left] = waiting[at]
            left += problem.row_of[waiting[at]] == _FREE
        count, work = left, work + 64 * size
    return 0


@inline
def _start(problem: _Problem, search: _Search) -> None:
    """Price each column at its least cost, and match it with its own row if that has it."""
    graph = problem.graph
    for line in range(graph.size):
        least, diagonal = _FORBIDDEN, _FORBIDDEN
        for at in range(graph.starts[line], graph.starts[line + 1]):
            least = min(least, graph.values[at])
            diagonal = graph.values[at] if graph.rows[at] == line else diagonal
        problem.row_prices[line], problem.column_prices[line], search.distances[line] = 0, least, _FAR
        own = line if diagonal == least and least != _FORBIDDEN else _FREE
        problem.row_of[line], problem.column_of[line] = own, own


@kernel
def _augment(problem: _Problem, search: _Search, roots: Pointer, count: int, most_turns: int) -> int:
    """Grow Dijkstra's trees from some free columns, match those that reach a free row, and count them."""
    sizes = 0, 0, 0
    for at in range(count):
        search.root_of[roots[at]] = roots[at]
        sizes = _expand(problem, search, roots[at], 0, sizes)
    found, length = 0, 0
    for turn in range(most_turns):
        if turn == sizes[1]:
            sizes = _settle_nearest(search, sizes)
        if turn == sizes[1] or found == count:
            break
        row = search.settled[turn]
        column, root = problem.column_of[row], search.root_of[search.came_from[row]]
        if column != _FREE:
            search.root_of[column] = root
            sizes = _expand(problem, search, column, search.distances[row], sizes)
        elif problem.row_of[root] == _FREE:
            problem.row_of[root], search.ends[found] = _CLAIMED, row
            found, length = found + 1, search.distances[row]
    for at in range(count):
        problem.column_prices[roots[at]] += length
    _reprice(problem, search, sizes[0], length)
    for at in range(found):
        end = int(search.ends[at])
        while end != _CLAIMED:
            last = search.came_from[end]
            problem.column_of[end], problem.row_of[last], end = last, end, int(problem.row_of[last])
    return found


@inline
def _expand(problem: _Problem, search: _Search, column: int, distance: int, sizes: Any) -> Any:
    """Reach a column's rows. `sizes` are those of `reached`, `settled` and the heap."""
    graph, (reached, settled, heaped) = problem.graph, sizes
    for at in range(graph.starts[column], graph.starts[column + 1]):
        row, through = graph.rows[at], distance + problem.slack(column, at)
        if through < search.distances[row] and graph.values[at] != _FORBIDDEN:
            search.reached[reached] = row
            reached += search.distances[row] == _FAR
            search.distances[row], search.came_from[row] = through, column
            if through == distance:
                search.settled[settled] = row
                settled += 1
            else:
                heaped += 1
                search.rise(heaped, row, through)
    return reached, settled, heaped


@inline
def _settle_nearest(search: _Search, sizes: Any) -> Any:
    (reached, settled, heaped), nearest = sizes, _FAR
    while heaped > 0 and search.heap_distances[1] <= nearest:
        row, distance = search.heap_rows[1], search.heap_distances[1]
        search.remove_top(heaped)
        heaped -= 1
        if distance == search.distances[row]:
            search.settled[settled] = row
            settled, nearest = settled + 1, distance
    return reached, settled, heaped


@inline
def _reprice(problem: _Problem, search: _Search, reached: int, length: int) -> None:
    """Take the slack out of the paths up to this `length`, and forget the distances."""
    for at in range(reached):
        row = search.reached[at]
        gap, search.distances[row] = length - search.distances[row], _FAR
        if gap > 0:
            problem.row_prices[row] -= gap
            if problem.column_of[row] != _FREE:
                problem.column_prices[problem.column_of[row]] += gap
