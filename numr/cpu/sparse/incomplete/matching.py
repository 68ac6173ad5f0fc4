"""The permutation that puts the greatest product of magnitudes on the diagonal (Duff and Koster).

It is an assignment problem whose costs are minus the logarithms, solved by shortest augmenting paths. Its
prices scale the rows so that no entry exceeds its column's diagonal. Costs are integers, so nothing rounds.
"""

from __future__ import annotations

from numr.contract import DType, float64, int32, int64
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record, shared
from numr.cpu.simd import taxicab_modulus
from numr.cpu.sparse.incomplete.columns import Columns, should_stop
from numr.cpu.sparse.incomplete.dropping import OCTAVE, exponential, logarithm
from numr.cpu.threads.workspace import open_workspace

_FREE = -1
#: The cost of a stored zero, and the distance of a row that has not been reached.
_FORBIDDEN, _FAR = 1 << 30, 1 << 60
#: The diagonal counts for more, since to leave it spoils a symmetric pattern.
_DIAGONAL_BONUS = 2 * OCTAVE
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

    def pair(self, row: int, column: int) -> None:
        self.row_of[column], self.column_of[row] = row, column


@record
class _Search:
    distances: Pointer
    came_from: Pointer
    reached: Pointer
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
    return Entry(_match, Scratch, int64, int32, dtype, float64, int32, int32, float64)


@kernel
def _match(
    scratch: Tensor,
    indptr: Tensor,
    indices: Tensor,
    a: Tensor,
    scales: Tensor,
    row_of: Tensor,
    column_of: Tensor,
    weights: Tensor,
) -> int:
    """Return 0, or 1 + a column that no row is left for. `weights` are the rows' `scales`, improved."""
    size, entries = row_of.shape[0], indices.shape[0]
    longs, space = open_workspace(scratch).take_each(indptr.data, size, 3)
    numbers, space = space.take_each(indices.data, size + 1, 2)
    by_entry, space = space.take_each(indices.data, entries + 1, 2)
    heap, space = space.take(indptr.data, entries + 1)
    if space.is_short:
        return space.request
    costs = by_entry[0]
    for column in range(size):
        for at in range(indptr.data[column], indptr.data[column + 1]):
            row, magnitude = indices.data[at], taxicab_modulus(a.data[at])
            gain = logarithm(magnitude) + logarithm(scales.data[row]) + _DIAGONAL_BONUS * (row == column)
            costs[at] = -gain if magnitude != 0 else _FORBIDDEN
    graph = Columns(size, indptr.data, indices.data, costs)
    problem = _Problem(graph, longs[0], longs[1], row_of.data, column_of.data)
    status = _assign(problem, _Search(longs[2], numbers[0], numbers[1], heap, by_entry[1]))
    for row in range(size):
        weights.data[row] = scales.data[row] * exponential(max(problem.row_prices[row], _LEAST_PRICE))
    return status


@shared
def _assign(problem: _Problem, search: _Search) -> int:
    graph, work = problem.graph, 0
    for line in range(graph.size):
        problem.row_of[line], problem.column_of[line], problem.row_prices[line] = _FREE, _FREE, 0
        search.distances[line] = _FAR
    for column in range(graph.size):
        least, diagonal = _FORBIDDEN, _FORBIDDEN
        for at in range(graph.starts[column], graph.starts[column + 1]):
            least = min(least, graph.values[at])
            diagonal = graph.values[at] if graph.rows[at] == column else diagonal
        problem.column_prices[column] = least
        if diagonal == least and least != _FORBIDDEN:
            problem.pair(column, column)
    for column in range(graph.size):
        if problem.row_of[column] == _FREE:
            spent = _augment(problem, search, column)
            if spent == 0 or should_stop(work, work + spent):
                return 1 + column
            work += spent
    return 0


@inline
def _augment(problem: _Problem, search: _Search, root: int) -> int:
    """Match a column by Dijkstra's path to the nearest free row. Return the work, or 0 if there is none."""
    graph, nearest, length = problem.graph, _FREE, _FAR
    column, distance, reached, waiting, work = root, 0, 0, 0, 0
    while column != _FREE:
        for at in range(graph.starts[column], graph.starts[column + 1]):
            row, through = int(graph.rows[at]), distance + problem.slack(column, at)
            if through < min(length, search.distances[row]) and graph.values[at] != _FORBIDDEN:
                search.reached[reached] = row
                reached += search.distances[row] == _FAR
                search.distances[row], search.came_from[row] = through, column
                if problem.column_of[row] == _FREE:
                    nearest, length = row, through
                else:
                    waiting += 1
                    search.rise(waiting, row, through)
        work, column = work + 4 * (graph.starts[column + 1] - graph.starts[column]), _FREE
        while column == _FREE and waiting > 0 and search.heap_distances[1] < length:
            row, distance = int(search.heap_rows[1]), search.heap_distances[1]
            search.remove_top(waiting)
            waiting -= 1
            if distance == search.distances[row]:
                column = int(problem.column_of[row])
    if nearest == _FREE:
        return 0
    _reprice(problem, search, root, reached, length)
    while nearest != _FREE:
        column = int(search.came_from[nearest])
        row, nearest = nearest, int(problem.row_of[column])
        problem.pair(row, column)
    return work


@inline
def _reprice(problem: _Problem, search: _Search, root: int, reached: int, length: int) -> None:
    """Take the slack out of the path, and forget the distances."""
    problem.column_prices[root] += length
    for at in range(reached):
        row = search.reached[at]
        gap, search.distances[row] = length - search.distances[row], _FAR
        if gap > 0:
            problem.row_prices[row] -= gap
            problem.column_prices[problem.column_of[row]] += gap
