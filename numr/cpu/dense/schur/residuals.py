"""The residuals of eigenpairs, of a matrix or of a pencil.

A pair's ratio is ‖A v - λ v‖ / (‖A‖ ‖V‖ eps), in 1-norms. For a pencil it is ‖β A v - α B v‖ / (‖V‖ eps),
once A and B are scaled to norm 1, and the greater of α and β to 1.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, bool_, complex_dtype, float64, int64
from numr.cpu.dense.scaling import epsilon_of, largest_entry, safe_scale, scale_matrix, unit_scale
from numr.cpu.dense.schur.scalars import by_precision, widened
from numr.cpu.dense.schur.vectors import as_complex, panel_columns, parts_of, seen_as
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix, padded_length, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.gemm.tile import SET
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record, shared
from numr.cpu.simd import (
    as_pointer,
    as_reals,
    holds_complex,
    lanes_of,
    load,
    make_complex,
    quotient,
    size_of,
    splat,
    sqrt,
    squared_modulus,
    store,
    taxicab_modulus,
)
from numr.cpu.threads.workspace import Slots, round_up
from numr.scalar.eigenpairs import GREATEST_RATIO

_INFINITY = float("inf")


def ratios(dtype: DType) -> Entry:
    """The entry takes `is_pencil, is_left, a, b, values, vectors, ratios, is_any_rough`."""
    pairs = [complex_dtype(dtype)] * 2
    return Entry(_ratios, Scratch, int64, int, int, dtype, dtype, *pairs, float64, bool_)


@kernel
def _ratios(
    scratch: Tensor,
    tuning: Tensor,
    is_pencil: bool,
    is_left: bool,
    a: Tensor,
    b: Tensor,
    values: Tensor,
    vectors: Tensor,
    out: Tensor,
    is_any_rough: Tensor,
) -> int:
    order = length_from_end(a, 1)
    batch = Batch(out.shape, out.ndim - 1, work_of(order, order, 2 * order))
    team, space = open_team(scratch, tuning, a.data, batch.work)
    size = residuals_room(a.data, order, 2 + (is_pencil != 0), team)
    rooms, space = space.take_each(a.data, size, batch.slots(team))
    if space.is_short:
        return space.request
    arrays = a, b, values, vectors, out
    for_each_matrix(batch, team, _ratios_of_one, ((is_pencil, is_left), arrays, rooms))
    is_any_rough.data[0] = False
    for at in range(batch.count * order):
        if out.data[at] > GREATEST_RATIO:
            is_any_rough.data[0] = True
    return 0


@kernel
def _ratios_of_one(
    batch: Batch, index: int, slot: int, team: Team, options: Any, arrays: Any, rooms: Slots
) -> int:
    (is_pencil, is_left), (stack, others, spectra, vectors, out) = options, arrays
    a, b = batch.matrix(stack, index), batch.matrix(others, index)
    values = batch.matrix(spectra, index).T if spectra.ndim == vectors.ndim else batch.column(spectra, index)
    if is_left:
        a, b, values = a.H, b.H, values.conjugate
    b = b if is_pencil else b.row_range(0, 0)
    found = find_ratios(a, b, values, batch.matrix(vectors, index), rooms[slot], team)
    copy_matrix(batch.column(out, index), found)
    return 0


@inline
def _ratios_room(like: Pointer, order: int) -> int:
    return padded_length(like, order * 8 // size_of(like) + 1)


@kernel
def residuals_room(like: Pointer, order: int, panels: int, team: Team) -> int:
    """A matrix takes two panels, and a pencil three."""
    width = padded_length(as_complex(like), panel_columns(like, order, team))
    return _ratios_room(like, order) + parts_of(like) * (panels * order + 3) * width


@record
class _Size:
    """A matrix's norm is `norm / unit`, and its products with `guard` times a unit vector are in range."""

    norm: float
    unit: float
    guard: float

    @property
    def weight(self) -> float:
        return self.unit / self.guard / self.norm


@kernel
def _size_of(a: Matrix) -> _Size:
    largest, norm = largest_entry(a), 0.0
    if not largest > 0:
        return _Size(1.0, 1.0, 1.0)
    unit, most = unit_scale(largest, largest), by_precision(a.data, 2.0**60, 2.0**500)
    for column in range(a.columns):
        total = 0.0
        for row in range(a.rows):
            element = widened(a.at(row, column)[0]) * unit
            total += sqrt(squared_modulus(element)) if holds_complex(a.data) else abs(element.real)
        norm = max(norm, total)
    return _Size(norm, unit, max(min(safe_scale(largest, a.data), most), 1 / most))


@inline
def _step(a: Matrix, values: Matrix, at: int) -> int:
    """The second of a real problem's conjugate pair has the residual of the first, and is passed over."""
    return 2 if not holds_complex(a.data) and abs(values[at, 0].imag) > 0 else 1


@inline
def find_ratios(a: Matrix, b: Matrix, values: Matrix, v: Matrix, room: Pointer, team: Team) -> Matrix:
    """Return a column of float64 in the room. It has 0 for what is passed over or is not a number.

    `b` has no rows unless there is a pencil. `values` is a column of eigenvalues, or two of α and β.
    """
    _write_ratios(a, b, values, v, room, team)
    return Matrix(as_pointer(room, 0.0), v.rows, 1, 1, 1)


@shared
def _write_ratios(a: Matrix, b: Matrix, values: Matrix, v: Matrix, room: Pointer, team: Team) -> None:
    found, panels = as_pointer(room, 0.0), as_complex(room + _ratios_room(room, v.rows))
    sizes, most = (_size_of(a), _size_of(b)), panel_columns(room, v.rows, team)
    start, longest = 0, 0.0
    for at in range(v.rows):
        found[at] = 0
    while start < v.rows and not team.should_stop(0):
        stop, count = start, 0
        while stop < v.rows and count < most:
            stop, count = stop + _step(a, values, stop), count + 1
        panel = row_major(panels, v.rows + 3, round_up(count, lanes_of(panels)))
        clear_matrix(panel)
        at = start
        for lane in range(count):
            for row in range(v.rows):
                panel[row + 3, lane] = v.at(row, at)[0]
            panel[0, lane], panel[1, lane] = _weights(values, at, sizes)
            at += _step(a, values, at)
        lengths, residuals = _measure(panel, a, b, sizes, team)
        for lane in range(count):
            if residuals[lane] >= 0:
                found[start], longest = residuals[lane], max(longest, lengths[lane])
            start += _step(a, values, start)
    for at in range(v.rows if longest > 0 else 0):
        found[at] /= longest * epsilon_of(room)


@inline
def _weights(values: Matrix, at: int, sizes: Any) -> Any:
    """Return the factors of the guarded products with A and with B."""
    alpha, beta = widened(values[at, 0]), float(values[at, 1].real) if values.columns == 2 else 1.0
    if taxicab_modulus(alpha) == _INFINITY:
        alpha, beta = make_complex(1.0, 0.0), 0.0
    alpha, beta = quotient(alpha * sizes[0].unit, sizes[0].norm), beta * sizes[1].unit / sizes[1].norm
    size = max(taxicab_modulus(alpha), beta)
    alpha, beta = quotient(alpha, size), beta / size
    greater = sqrt(max(squared_modulus(alpha), beta * beta))
    return beta / greater * sizes[0].weight, alpha * (sizes[1].weight / greater)


@inline
def _measure(panel: Matrix, a: Matrix, b: Matrix, sizes: Any, team: Team) -> Any:
    """The panel's rows are two of weights, a spare one and the vectors. Return their norms and residuals."""
    x, lanes = panel.corner(3, 0), lanes_of(panel.data)
    with_a = row_major(x.at(x.rows, 0), x.rows, x.columns)
    with_b = row_major(with_a.at(x.rows, 0), x.rows, x.columns) if b.rows > 0 else x
    lengths = as_reals(panel.at(2, 0))
    residuals = lengths + x.columns
    for first in range(0, x.columns, lanes):
        total = splat(0, lengths, lanes)
        for row in range(x.rows):
            total += sqrt(squared_modulus(load(x.at(row, first))))
        store(lengths + first, total)
    _multiply_guarded(with_a, a, x, sizes[0].guard, team)
    if b.rows > 0:
        _multiply_guarded(with_b, b, x, sizes[1].guard, team)
    for first in range(0, x.columns, lanes):
        total, p, q = splat(0, lengths, lanes), load(panel.at(0, first)), load(panel.at(1, first))
        for row in range(x.rows):
            total += sqrt(squared_modulus(p * load(with_a.at(row, first)) - q * load(with_b.at(row, first))))
        store(residuals + first, total)
    return lengths, residuals


@kernel
def _multiply_guarded(product: Matrix, a: Matrix, x: Matrix, guard: float, team: Team) -> None:
    if guard != 1:
        scale_matrix(x, guard)
    multiply(seen_as(product, a.data), SET, a, seen_as(x, a.data), team)
    if guard != 1:
        scale_matrix(x, 1 / guard)
