"""Aggregates of strongly coupled nodes, and the tentative prolongator, after Vaněk, Mandel and Brezina."""

from __future__ import annotations

from numr.contract import DType, float32, float64, int32
from numr.cpu.jit import Entry, Pointer, inline, kernel, record
from numr.cpu.simd import cast, conj, select, sqrt, squared_modulus
from numr.cpu.sparse.multigrid.rows import Rows, RowsOf, entry

_FREE = -1
#: A link must be this much stronger than an earlier one to be preferred, so that rounding breaks no tie.
_CLEARLY = 1.001


@record
class _Candidates:
    """A row-major matrix with a row for each unknown, and the aggregate that each belongs to, or -1."""

    values: Pointer
    rows: int
    width: int
    owners: Pointer
    aggregates: int


def aggregate() -> Entry:
    return entry(_aggregate, RowsOf(float32), float64, float, int32)


def spread() -> Entry:
    return entry(_spread, int, int32, int32)


def fit(dtype: DType) -> Entry:
    return entry(_fit, RowsOf(dtype), int32, int, int, float, dtype, dtype, int32, dtype, float64)


@inline
def _is_mutual(graph: Rows, largest: Pointer, theta: float, node: int, at: int) -> bool:
    """Return whether a link matters at both ends. No such link crosses a large jump in the coefficients."""
    strength = graph.values[at]
    return (strength > theta) & (strength * largest[node] > theta * largest[graph.columns[at]])


@kernel
def _aggregate(graph: Rows, largest: Pointer, theta: float, owners: Pointer) -> int:
    """Return the number of aggregates, each of which has two nodes or more. Lone nodes are in none."""
    for node in range(graph.count):
        owners[node] = _FREE
    count = 0
    for node in range(graph.count):
        if owners[node] == _FREE and _is_root(graph, largest, theta, owners, node):
            owners[node] = count
            for at in range(graph.first(node), graph.last(node)):
                if _is_mutual(graph, largest, theta, node, at):
                    owners[graph.columns[at]] = count
            count += 1
    # Those who join are marked below _FREE for now, so that an aggregate cannot creep along the numbering.
    for node in range(graph.count):
        if owners[node] == _FREE:
            best = 0.0
            for at in range(graph.first(node), graph.last(node)):
                owner = owners[graph.columns[at]]
                if owner >= 0 and graph.values[at] > best and _is_mutual(graph, largest, theta, node, at):
                    best, owners[node] = _CLEARLY * graph.values[at], -2 - owner
    for node in range(graph.count):
        owners[node] = select(owners[node] < _FREE, -2 - owners[node], int(owners[node]))
    for node in range(graph.count):
        if owners[node] == _FREE and largest[node] > 0:
            _follow(graph, largest, theta, owners, node)
    return count


@inline
def _is_root(graph: Rows, largest: Pointer, theta: float, owners: Pointer, node: int) -> bool:
    has_links = False
    for at in range(graph.first(node), graph.last(node)):
        if _is_mutual(graph, largest, theta, node, at):
            if owners[graph.columns[at]] != _FREE:
                return False
            has_links = True
    return has_links


@inline
def _follow(graph: Rows, largest: Pointer, theta: float, owners: Pointer, node: int) -> None:
    """Join the aggregate that the strongest links lead to. Weights rise along them, so there is no loop."""
    end, steps = node, 0
    while owners[end] == _FREE:
        following = _strongest(graph, theta, end)
        if not largest[following] > largest[end]:
            return
        end, steps = following, steps + 1
    for _ in range(steps):
        owners[node] = owners[end]
        node = _strongest(graph, theta, node)


@kernel
def _strongest(graph: Rows, theta: float, node: int) -> int:
    best, found = cast(theta, graph.values), node
    for at in range(graph.first(node), graph.last(node)):
        if graph.values[at] > best:
            best, found = graph.values[at], int(graph.columns[at])
    return found


@kernel
def _spread(count: int, node_owners: Pointer, node_of: Pointer) -> None:
    """Replace each unknown's node by its aggregate."""
    for row in range(count):
        node_of[row] = node_owners[node_of[row]]


@kernel
def _fit(
    t: Rows,
    owners: Pointer,
    aggregates: int,
    width: int,
    tolerance: float,
    given: Pointer,
    coarse: Pointer,
    node_starts: Pointer,
    dots: Pointer,
    norms: Pointer,
) -> None:
    """Write T with orthonormal columns, and the coarse candidates, such that `T @ coarse == given`.

    This is a QR factorisation in each aggregate, all in step. A candidate of which less than `tolerance` is
    new there gives no coarse unknown.
    """
    q = _Candidates(t.values, t.count, width, owners, aggregates)
    for at in range(t.count * width):
        q.values[at] = given[at]
    for at in range(aggregates * width * width):
        coarse[at] = 0
    for column in range(width):
        for _ in range(2 if column else 0):  # the second pass removes what rounding left
            _project_out(q, column, coarse, dots)
        _normalise(q, column, tolerance, coarse, norms)
    end = t.starts[0] = 0
    kept = node_starts[0] = 0
    for owner in range(aggregates):
        for column in range(width):
            kept += coarse[(owner * width + column) * width + column] != 0
        node_starts[owner + 1] = kept
    for row in range(t.count):
        owner = int(owners[row])
        if owner >= 0:
            unknown = int(node_starts[owner])
            for column in range(width):
                if coarse[(owner * width + column) * width + column] != 0:
                    t.columns[end], t.values[end] = unknown, q.values[row * width + column]
                    end, unknown = end + 1, unknown + 1
        t.starts[row + 1] = end
    _close_up(coarse, aggregates * width, width)


@inline
def _project_out(q: _Candidates, column: int, r: Pointer, dots: Pointer) -> None:
    for at in range(q.aggregates * column):
        dots[at] = 0
    for row in range(q.rows):
        if q.owners[row] >= 0:
            values, own = q.values + row * q.width, dots + q.owners[row] * column
            for earlier in range(column):
                own[earlier] += conj(values[earlier]) * values[column]
    for row in range(q.rows):
        if q.owners[row] >= 0:
            values, own = q.values + row * q.width, dots + q.owners[row] * column
            for earlier in range(column):
                values[column] -= values[earlier] * own[earlier]
    for owner in range(q.aggregates):
        for earlier in range(column):
            r[(owner * q.width + earlier) * q.width + column] += dots[owner * column + earlier]


@inline
def _normalise(q: _Candidates, column: int, tolerance: float, r: Pointer, norms: Pointer) -> None:
    for owner in range(q.aggregates):
        norms[owner] = 0.0
    for row in range(q.rows):
        if q.owners[row] >= 0:
            norms[q.owners[row]] += squared_modulus(q.values[row * q.width + column])
    for owner in range(q.aggregates):
        own, old = r + owner * q.width * q.width + column, 0.0
        for earlier in range(column):
            old += squared_modulus(own[earlier * q.width])
        norm = select(norms[owner] > tolerance * tolerance * old, sqrt(norms[owner]), 0.0)
        own[column * q.width], norms[owner] = norm, select(norm > 0, 1 / norm, 0.0)
    for row in range(q.rows):
        if q.owners[row] >= 0:
            q.values[row * q.width + column] *= norms[q.owners[row]]


@inline
def _close_up(r: Pointer, rows: int, width: int) -> None:
    """Remove the rows of the stacked triangles whose diagonal is zero."""
    kept, diagonal = 0, 0
    for row in range(rows):
        if r[row * width + diagonal] != 0:
            for column in range(width):
                r[kept * width + column] = r[row * width + column]
            kept += 1
        diagonal = select(diagonal + 1 == width, 0, diagonal + 1)
