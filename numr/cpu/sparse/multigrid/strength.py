"""How strongly each unknown depends on each other, and the smooth vector by which that is judged.

An entry's strength is its weight over the largest weight in its row, and that of the diagonal is 0.
"""

from __future__ import annotations

from numr.contract import DType, float32, float64, int32
from numr.cpu.dense.triangular.pivots import is_finite, reciprocal
from numr.cpu.jit import Entry, Pointer, kernel
from numr.cpu.simd import cast, copysign, modulus, select, sqrt, squared_modulus, taxicab_modulus
from numr.cpu.sparse.multigrid.rows import Rows, RowsOf, entry

#: The share of its diagonal that a row's weights must add up to, if any is to be strong.
_LEAST_PULL = 0.1


def by_sign(dtype: DType) -> Entry:
    return entry(_by_sign, RowsOf(dtype), dtype, dtype, float32, float64)


def prefers_scaled(dtype: DType) -> Entry:
    return entry(_prefers_scaled, RowsOf(dtype), dtype, dtype, dtype)


def by_blocks(dtype: DType) -> Entry:
    return entry(_by_blocks, RowsOf(dtype), dtype, int32, int32, RowsOf(float32), float64, float64, int32)


@kernel
def _prefers_scaled(a: Rows, diagonal: Pointer, constant: Pointer, scaled: Pointer) -> int:
    """Write |D|^(-1/2), and return whether its Rayleigh quotient is well under that of `constant`.

    That is so if the unknowns were given units of their own, and not if the coefficients vary.
    """
    is_uniform = True
    for row in range(a.count):
        is_uniform &= diagonal[row] == diagonal[0]
    if is_uniform:
        return 0
    for row in range(a.count):
        size = float(taxicab_modulus(diagonal[row]))
        scaled[row] = select(size > 0, 1 / sqrt(size), 0.0)
    return 2 * _rayleigh_quotient(a, diagonal, scaled) < _rayleigh_quotient(a, diagonal, constant)


@kernel
def _rayleigh_quotient(a: Rows, diagonal: Pointer, x: Pointer) -> float:
    energy, mass = 0.0, 0.0
    for row in range(a.count):
        total = cast(0, x)
        for at in range(a.first(row), a.last(row)):
            total += a.values[at] * x[a.columns[at]]
        energy += (total * x[row]).real * copysign(1.0, diagonal[row].real)
        mass += (x[row] * x[row]).real * abs(diagonal[row].real)
    return energy / mass


@kernel
def _by_sign(a: Rows, diagonal: Pointer, b: Pointer, strengths: Pointer, largest: Pointer) -> None:
    """Weigh the entries that pull the error toward the candidate `b`: for a constant, the negative ones."""
    for row in range(a.count):
        first, last = a.first(row), a.last(row)
        # Over the diagonal's own term, weights are of a moderate size.
        unit = -reciprocal(diagonal[row] * b[row])
        zero = cast(0, unit.real)
        most, total = zero, zero
        for at in range(first, last):
            strengths[at] = weight = max(zero, (unit * a.values[at] * b[a.columns[at]]).real)
            most, total = max(most, weight), total + weight
        # A row that its own diagonal holds in place has no strong link, and would spoil an aggregate.
        most = select((total > _LEAST_PULL) & is_finite(total), most, cast(1, most))
        largest[row] = most * float(modulus(diagonal[row])) * squared_modulus(b[row])
        scale = cast(select(is_finite(total), 1 / most, 0.0), strengths)
        for at in range(first, last):
            strengths[at] = max(cast(0, strengths), scale * strengths[at])


@kernel
def _by_blocks(
    a: Rows,
    diagonal: Pointer,
    node_starts: Pointer,
    node_of: Pointer,
    graph: Rows,
    largest: Pointer,
    scales: Pointer,
    places: Pointer,
) -> None:
    """Write the graph of the nodes. Weights are the norms of blocks, with the diagonal scaled to ones."""
    for node in range(graph.count):
        places[node] = -1
        for row in range(node_starts[node], node_starts[node + 1]):
            size = float(taxicab_modulus(diagonal[row]))
            node_of[row], scales[row] = node, select(size > 0, 1 / sqrt(size), 0.0)
    end = graph.starts[0] = 0
    for node in range(graph.count):
        begin = end
        for row in range(node_starts[node], node_starts[node + 1]):
            for at in range(a.first(row), a.last(row)):
                column = a.columns[at]
                other = node_of[column]
                if places[other] < begin:
                    places[other], graph.columns[end], graph.values[end] = end, other, 0
                    end += 1
                graph.values[places[other]] += squared_modulus(a.values[at] * scales[row] * scales[column])
        most = 0.0
        for at in range(begin, end):
            graph.values[at] = select(graph.columns[at] == node, 0.0, sqrt(float(graph.values[at])))
            most = max(most, float(graph.values[at]))
        for at in range(begin, end):
            graph.values[at] = select(most > 0, graph.values[at] / most, 0.0)
        graph.starts[node + 1], largest[node] = end, most
