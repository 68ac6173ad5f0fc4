"""The Python side of the kernels. Nothing is checked here. Positions and numbers are int32.

Graphs and Jacobi matrices stay in the arena that they are given. Other results have their own memory.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from numr.contract import DType, as_dtype, complex128, float64
from numr.core.backend import HostArray
from numr.cpu.memory import zeros
from numr.cpu.sparse.multigrid.arena import Arena, passing
from numr.cpu.sparse.symbolic.analysis import NUMBER, POSITION, vector
from numr.store.loader import load_entry

_Take = Callable[[int, np.dtype[np.generic]], HostArray]
MOST_ENTRIES = 2**31 - 1
_SINGLE, _DOUBLE = np.dtype(np.float32), np.dtype(np.float64)


class Matrix(NamedTuple):
    """Compressed rows, in any order and without duplicates."""

    indptr: HostArray
    indices: HostArray
    data: HostArray
    width: int

    @property
    def height(self) -> int:
        return len(self.indptr) - 1

    @property
    def nnz(self) -> int:
        return len(self.data)

    @property
    def dtype(self) -> DType:
        return as_dtype(self.data.dtype)

    @property
    def arrays(self) -> tuple[HostArray, HostArray, HostArray]:
        return self.indptr, self.indices, self.data

    def holding(self, data: HostArray) -> Matrix:
        return Matrix(self.indptr, self.indices, data, self.width)

    def copy(self) -> Matrix:
        return Matrix(self.indptr.copy(), self.indices.copy(), self.data.copy(), self.width)


class Survey(NamedTuple):
    diagonal: HostArray
    #: 0 for each row that its diagonal dominates, and otherwise 1.
    is_coupled: HostArray
    far_below: int
    far_above: int
    coupled_rows: int
    zero_rows: int


class Split(NamedTuple):
    """A matrix as the sweeps read it: its diagonal, and its negated triangles with their first diagonals."""

    diagonal: HostArray
    #: Of the sweeps' diagonal, which is the matrix's own plus any `excess`.
    inverse: HostArray
    excess: HostArray | None
    triangles: tuple[HostArray, ...]
    nnz: int

    @property
    def arguments(self) -> tuple[object, ...]:
        excess = (False, self.inverse) if self.excess is None else (True, self.excess)
        return self.inverse, *excess, *self.triangles


class Graph(NamedTuple):
    """The strength of each link, as a share of the `largest` weight in its row."""

    links: Matrix
    largest: HostArray


class Budget(NamedTuple):
    """The most entries of a product, and the most terms in their sums."""

    entries: int
    terms: int


@cache
def _entry(module: str, name: str, *parameters: object) -> Callable[..., int]:
    return load_entry("numr.cpu.sparse.multigrid." + module, name, *parameters)


def arena_for(a: Matrix) -> Arena:
    """Return room for the largest step of most set-ups. Pages that are never reached cost nothing."""
    return Arena(passing((16 + 2 * a.data.itemsize) * (a.nnz + a.height), np.dtype(np.uint8)))


def _room(
    height: int, width: int, capacity: int, dtype: np.dtype[np.generic], take: _Take = vector
) -> Matrix:
    capacity = min(capacity, MOST_ENTRIES)
    return Matrix(vector(height + 1, NUMBER), take(capacity, NUMBER), take(capacity, dtype), width)


def _trimmed(a: Matrix) -> Matrix:
    """Give back the room that a kernel left unwritten. It must be from `np.empty`, and have no views."""
    for part in (a.indices, a.data):
        part.resize(int(a.indptr[-1]), refcheck=False)
    return a


def transposed(a: Matrix, take: _Take = vector) -> Matrix:
    out = _room(a.width, a.height, a.nnz, a.data.dtype, take)
    _entry("galerkin", "transpose", a.dtype)(*a.arrays, *out.arrays)
    return out


def no_columns(a: Matrix) -> Matrix:
    """Return the prolongator from a level with no unknowns."""
    return Matrix(zeros((a.height + 1,), NUMBER), np.empty(0, NUMBER), np.empty(0, a.data.dtype), 0)


def survey(a: Matrix) -> Survey | int:
    """Return the survey, or a row that dividing by its diagonal does not leave finite."""
    diagonal, is_coupled = (vector(a.height, a.data.dtype) for _ in range(2))
    counts = np.empty(4, POSITION)
    status = _entry("splitting", "survey", a.dtype)(*a.arrays, diagonal, is_coupled, counts)
    return status - 1 if status else Survey(diagonal, is_coupled, *counts.tolist())


def diagonal_excess(a: Matrix, diagonal: HostArray) -> HostArray:
    """Return what the diagonal must gain to be at least the sum of each row's other entries."""
    excess = vector(a.height, a.data.dtype)
    _entry("splitting", "find_excess", a.dtype)(*a.arrays, diagonal, excess)
    return excess


def split(a: Matrix, found: Survey, excess: HostArray | None) -> Split:
    size, dtype = a.height, a.data.dtype
    lower, upper = _room(size, size, found.far_below, dtype), _room(size, size, found.far_above, dtype)
    inverse, before, after = (vector(size, dtype) for _ in range(3))
    parts = Split(found.diagonal, inverse, excess, (*lower.arrays, before, *upper.arrays, after), a.nnz)
    _entry("splitting", "split", a.dtype)(*a.arrays, found.diagonal, *parts.arguments)
    return parts


def join(parts: Split) -> Matrix:
    """Return the matrix that was split, exactly, but for stored zeros on its three middle diagonals."""
    size = len(parts.diagonal)
    a = _room(size, size, parts.nnz, parts.diagonal.dtype, np.empty)
    _entry("splitting", "join", a.dtype)(parts.diagonal, *parts.triangles, *a.arrays)
    return _trimmed(a)


def descent(parts: Split, p: Matrix, vectors: DType) -> Callable[..., int]:
    """Return the function of `b, x, scratch, coarse` that sweeps from zero and restricts the residual."""
    return partial(_entry("sweeps", "descend", p.dtype, vectors), *parts.arguments, *p.arrays, p.width)


def ascent(parts: Split, p: Matrix, vectors: DType) -> Callable[..., int]:
    """Return the function of `b, x, scratch, coarse` that adds the coarse correction and sweeps."""
    return partial(_entry("sweeps", "ascend", p.dtype, vectors), *parts.arguments, *p.arrays)


def default_candidate(a: Matrix, found: Survey) -> HostArray:
    """Return the constant, or what a symmetric scaling of the matrix has made of it."""
    scaled = vector(a.height, a.data.dtype)
    is_better = _entry("strength", "prefers_scaled", a.dtype)(
        *a.arrays, found.diagonal, found.is_coupled, scaled
    )
    return scaled if is_better else found.is_coupled


def strength_by_sign(a: Matrix, diagonal: HostArray, candidate: HostArray, arena: Arena) -> Graph:
    strengths, largest = arena.take(a.nnz, _SINGLE), arena.take(a.height, _DOUBLE)
    _entry("strength", "by_sign", a.dtype)(*a.arrays, diagonal, candidate, strengths, largest)
    return Graph(a.holding(strengths), largest)


def strength_by_blocks(
    a: Matrix, diagonal: HostArray, node_starts: HostArray, arena: Arena
) -> tuple[Graph, HostArray]:
    """Return the graph of the nodes, and the node of each unknown."""
    nodes, node_of = len(node_starts) - 1, vector(a.height, NUMBER)
    graph = Graph(_room(nodes, nodes, a.nnz, _SINGLE, arena.take), arena.take(nodes, _DOUBLE))
    take = arena.rest().take
    scratch = take(a.height, _DOUBLE), take(nodes, NUMBER)
    _entry("strength", "by_blocks", a.dtype)(
        *a.arrays, diagonal, node_starts, node_of, *graph.links.arrays, graph.largest, *scratch
    )
    return graph, node_of


def aggregate(graph: Graph, theta: float, node_of: HostArray | None) -> tuple[HostArray, int]:
    """Return each unknown's aggregate or -1, in the memory of any `node_of`, and how many there are."""
    owners = vector(graph.links.height, NUMBER)
    count = _entry("aggregation", "aggregate")(*graph.links.arrays, graph.largest, theta, owners)
    if node_of is None:
        return owners, count
    _entry("aggregation", "spread")(len(node_of), owners, node_of)
    return node_of, count


def fit(
    owners: HostArray, count: int, candidates: HostArray, tolerance: float, arena: Arena
) -> tuple[Matrix, HostArray, HostArray]:
    """Return the tentative prolongator, the coarse candidates, and where each coarse node starts."""
    (size, width), dtype, take = candidates.shape, candidates.dtype, arena.rest().take
    t, coarse = _room(size, 0, size * width, dtype), vector(count * width * width, dtype)
    node_starts, scratch = vector(count + 1, NUMBER), (take(count * width, dtype), take(count, _DOUBLE))
    _entry("aggregation", "fit", t.dtype)(
        *t.arrays, owners, count, width, tolerance, candidates, coarse, node_starts, *scratch
    )
    unknowns, entries = int(node_starts[-1]), int(t.indptr[-1])
    t = Matrix(t.indptr, t.indices[:entries], t.data[:entries], unknowns)
    return t, coarse.reshape(-1, width)[:unknowns], node_starts


def filtered_jacobi(
    a: Matrix,
    diagonal: HostArray,
    graph: Graph,
    theta: float,
    candidate: HostArray,
    longest: int,
    arena: Arena,
) -> Matrix:
    values = arena.take(a.nnz, a.data.dtype)
    _entry("smoothing", "filtered", a.dtype)(
        *a.arrays, diagonal, graph.links.data, theta, candidate, longest, values
    )
    return a.holding(values)


def jacobi(a: Matrix, diagonal: HostArray, longest: int, arena: Arena) -> Matrix:
    values = arena.take(a.nnz, a.data.dtype)
    _entry("smoothing", "scaled", a.dtype)(*a.arrays, diagonal, longest, values)
    return a.holding(values)


def radius(j: Matrix, diagonal: HostArray, steps: int, arena: Arena) -> float:
    out, take = np.empty(1, _DOUBLE), arena.rest().take
    scratch = [take(j.height, j.data.dtype) for _ in range(2)]
    _entry("smoothing", "radius", j.dtype)(*j.arrays, diagonal, steps, *scratch, out)
    return out.item()


def smooth(j: Matrix, omega: float, t: Matrix, capacity: int, arena: Arena) -> Matrix | None:
    """Return `(I - omega J) T`, or None if it has too many entries."""
    places, p = arena.rest().take(t.width, NUMBER), _room(t.height, t.width, capacity, t.data.dtype, np.empty)
    failed = _entry("smoothing", "smooth", t.dtype)(*j.arrays, omega, *t.arrays, t.width, *p.arrays, places)
    return None if failed else _trimmed(p)


def choose(graph: Graph, theta: float, arena: Arena) -> tuple[HostArray, int]:
    """Return each unknown's number on the coarse level or -1, and the count of those that have one."""
    size, links, take = graph.links.height, graph.links.nnz, arena.rest().take
    # A queue gains an unknown at the start and for each link, and a measure is under twice the size.
    scratch = [take(length, NUMBER) for length in (3 * size + 3, 2 * links, 2 * (size + links))]
    numbers, ends = vector(size, NUMBER), take(4 * size + 3, POSITION)
    return numbers, _entry("selection", "choose")(*graph.links.arrays, theta, numbers, *scratch, ends)


def interpolate(
    a: Matrix, found: Survey, graph: Graph, theta: float, numbers: HostArray, count: int, arena: Arena
) -> Matrix | None:
    take = arena.rest().take
    scratch = [take(count, NUMBER), take(a.height, NUMBER)]
    # A row writes one entry beyond its last.
    to_coarse = _room(a.height, count, a.nnz + 1, a.data.dtype, take)
    p = _room(a.height, count, a.nnz, a.data.dtype, np.empty)
    failed = _entry("classical", "interpolate", a.dtype)(
        *a.arrays,
        found.diagonal,
        found.is_coupled,
        graph.links.data,
        theta,
        numbers,
        *to_coarse.arrays,
        count,
        *p.arrays,
        *scratch,
    )
    return None if failed else _trimmed(p)


def coarse_sizes(p: Matrix, sizes: HostArray, is_orthonormal: bool) -> HostArray:
    coarse = vector(p.width, sizes.dtype)
    _entry("galerkin", "coarse_sizes", p.dtype, is_orthonormal)(*p.arrays, sizes, p.width, coarse)
    return coarse


def triple_product(
    a: Matrix, p: Matrix, sizes: HostArray, noise: float, budget: Budget, arena: Arena
) -> Matrix | None:
    """Return `p.H @ a @ p`, or None if it is beyond the budget."""
    take = arena.rest().take
    pt = transposed(p, take)
    sums = [take(*piece) for x in (a, p) for piece in ((x.width, x.data.dtype), (x.nnz + 2, NUMBER))]
    out = _room(p.width, p.width, min(budget.entries, p.width**2), a.data.dtype, np.empty)
    failed = _entry("galerkin", "triple_product", a.dtype)(
        *sums, *pt.arrays, *a.arrays, *p.arrays, *out.arrays, budget.terms, sizes, noise
    )
    return None if failed else _trimmed(out)


def invert(a: Matrix, sizes: HostArray, noise: float, is_hermitian: bool) -> Matrix:
    order, wide = a.height, complex128 if a.dtype.kind == "c" else float64
    if order**2 > MOST_ENTRIES:
        raise MemoryError(f"amg: a last level of order {order} is too large to invert; lower max_coarse")
    out = _room(order, order, order**2, a.data.dtype, np.empty)
    scratch = vector(order**2, wide.storage), vector(order, _DOUBLE), vector(2 * order, NUMBER)
    _entry("coarsest", "invert", a.dtype, wide)(*a.arrays, sizes, noise, is_hermitian, *out.arrays, *scratch)
    return _trimmed(out)
