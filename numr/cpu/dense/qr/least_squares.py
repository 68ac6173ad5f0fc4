"""The driver of `lstsq`. QR leaves a triangle, whose singular vectors are needed only if it lacks rank."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int32, int64, real_dtype
from numr.cpu.dense.columns import divide_column
from numr.cpu.dense.qr.apply import apply_reflectors, reflectors_room
from numr.cpu.dense.qr.factor import copy_taus, factor_qr, room_for
from numr.cpu.dense.qr.tall import factor_skinny, is_skinny, skinny_room
from numr.cpu.dense.scaling import largest_entry
from numr.cpu.dense.svd.direct import (
    DIVERGED,
    decompose,
    decomposition_room,
    singular_values,
    singular_values_room,
)
from numr.cpu.dense.triangular.solve import Triangle, solve_system
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import clear_matrix, copy_in_parallel, copy_matrix
from numr.cpu.gemm.matrix import Matrix, padded_length, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.gemm.tile import SET
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record
from numr.cpu.simd import squared_modulus, stack_array

#: The passes over an element take about as long as this many multiply-adds.
_PASS_WORK = 64
#: Right-hand sides whose residuals are summed side by side.
_SUMS = 64
#: A status above any that names a failed matrix.
_NEEDS_ROOM = 1 << 61


def lstsq(dtype: DType) -> Entry:
    """`a, b -> x, squared residuals, rank, singular values`, with the status of `svd`."""
    real = real_dtype(dtype)
    return Entry(_lstsq, Scratch, int64, float, dtype, dtype, dtype, real, int32, real)


@record
class _Spectrum:
    """What decides the rank, and where it goes."""

    cutoff: float
    values: Matrix
    rank: Pointer
    has_room_for_vectors: bool


@kernel
def _lstsq(
    scratch: Tensor,
    tuning: Tensor,
    cutoff: float,
    a: Tensor,
    b: Tensor,
    x: Tensor,
    squares: Tensor,
    rank: Tensor,
    values: Tensor,
) -> int:
    rows, columns = length_from_end(a, 2), length_from_end(a, 1)
    sides, order = length_from_end(squares, 1), min(rows, columns)
    batch = Batch(rank.shape, rank.ndim, work_of(max(rows, columns), order + sides, 2 * order + _PASS_WORK))
    team, space = open_team(scratch, tuning, a.data, batch.work)
    kept, passing = _room_sizes(a.data, rows, columns, sides, team)
    copies, space = space.take_each(a.data, kept, batch.slots(team))
    rooms, lean = space.take_each(a.data, passing, batch.slots(team))
    if lean.is_short:
        return lean.request
    # Singular vectors take several times the memory, which is asked for only when a matrix needs them.
    larger, ample = space.take_each(
        a.data, max(passing, _vectors_room(a.data, order, sides, team)), batch.slots(team)
    )
    memory = copies, rooms if ample.is_short else larger, not ample.is_short
    status = for_each_matrix(batch, team, _solve_one, (cutoff, (a, b, x), squares, rank, values, memory))
    return ample.request if status >= _NEEDS_ROOM else status


@inline
def _vectors_room(like: Pointer, order: int, sides: int, team: Team) -> int:
    own = order * (2 * padded_length(like, order) + padded_length(like, sides))
    return own + decomposition_room(like, order, order, False, team) if order else 0


@kernel
def _room_sizes(like: Pointer, rows: int, columns: int, sides: int, team: Team) -> Any:
    """Return the elements that hold the factors, and those that each stage reuses."""
    order, joined = min(rows, columns), columns + sides
    if order == 0:
        return 0, 0
    solving = singular_values_room(like, order, order, team)
    if rows < columns:
        factoring = room_for(like, columns, rows, rows, team).size
        passing = max(factoring, max(solving, reflectors_room(like, columns, sides, team)))
        return (columns + rows + 1) * padded_length(like, rows), passing
    if is_skinny(like, rows, joined, team):
        factoring = max(skinny_room(like, rows, joined, team), skinny_room(like, rows, columns + 1, team))
        return 2 * joined * padded_length(like, joined), max(solving, factoring)
    return rows * padded_length(like, joined), max(solving, room_for(like, rows, joined, columns, team).size)


@kernel
def _solve_one(
    batch: Batch,
    index: int,
    slot: int,
    team: Team,
    cutoff: float,
    operands: Any,
    squares: Tensor,
    rank: Tensor,
    values: Tensor,
    memory: Any,
) -> int:
    a, is_vector = batch.matrix(operands[0], index), operands[1].ndim == 1
    b = batch.matrix_or_column(operands[1], index, is_vector)
    x = Matrix(operands[2].data + index * a.columns * b.columns, a.columns, b.columns, b.columns, 1)
    spectrum = _Spectrum(cutoff, batch.column(values, index), rank.data + index, memory[2])
    copy, room, failure = memory[0][slot], memory[1][slot], 0
    residuals = b.row_range(0, 0)
    if min(a.rows, a.columns) == 0:
        clear_matrix(x)
        spectrum.rank[0], residuals = 0, b
    elif a.rows < a.columns:
        failure = _solve_wide(a, b, x, spectrum, copy, room, team)
    else:
        reduced = _reduce_tall(a, b, copy, room, team)
        copy_matrix(x, reduced.block(0, a.columns, a.columns, b.columns))
        triangle = Triangle(reduced.block(0, 0, a.columns, a.columns), False, False)
        failure = _solve_triangle(triangle, x, spectrum, room, team)
        residuals = reduced.corner(a.columns, a.columns)
    _sum_squares(batch.column(squares, index), residuals)
    return failure + 2 * index if failure else 0


@inline
def _reduce_tall(a: Matrix, b: Matrix, copy: Pointer, room: Pointer, team: Team) -> Matrix:
    """Return Qᴴ [A B]: R, its right-hand sides, and below those something as long as the residuals."""
    joined, no_q = a.columns + b.columns, a.column_range(0, 0)
    if is_skinny(room, a.rows, joined, team):
        reduced = row_major(copy, joined, joined)
        factor_skinny(a, b, reduced, no_q, room, team)
        if b.columns > 1 and _is_finite(reduced.column_range(0, a.columns)):
            _redo_spoilt_sides(a, b, reduced, room, team)
        return reduced
    reduced = row_major(copy, a.rows, joined)
    copy_in_parallel(reduced.column_range(0, a.columns), a, team)
    copy_in_parallel(reduced.column_range(a.columns, joined), b, team)
    factor_qr(
        reduced, reduced.row_range(0, a.columns), no_q, room_for(room, a.rows, joined, a.columns, team), team
    )
    return reduced


@inline
def _redo_spoilt_sides(a: Matrix, b: Matrix, reduced: Matrix, room: Pointer, team: Team) -> None:
    """The tree factors B too, so NaN in one side reaches the later ones. Reduce each of those alone."""
    order = a.columns
    alone = row_major(reduced.at(reduced.rows, 0), order + 1, order + 1)
    for side in range(b.columns):
        given, result = b.column_range(side, side + 1), reduced.column_range(order + side, order + side + 1)
        if not _is_finite(result) and _is_finite(given):
            factor_skinny(a, given, alone, a.column_range(0, 0), room, team)
            clear_matrix(result)
            copy_matrix(result.row_range(0, order + 1), alone.corner(0, order))


@kernel
def _is_finite(a: Matrix) -> bool:
    return largest_entry(a) >= 0


@inline
def _solve_wide(
    a: Matrix, b: Matrix, x: Matrix, spectrum: _Spectrum, copy: Pointer, room: Pointer, team: Team
) -> int:
    """A is Rᴴ Qᴴ, and the shortest solution lies in the range of Q."""
    order = a.rows
    q, panels = row_major(copy, a.columns, order), room_for(room, a.columns, order, order, team)
    r = row_major(q.at(q.rows, 0), order, order)
    taus = Matrix(r.at(order, 0), order, 1, 1, 1)
    copy_in_parallel(q, a.H, team)
    factor_qr(q, r, q, panels, team)
    copy_taus(taus, panels)
    copy_matrix(x.row_range(0, order), b)
    clear_matrix(x.corner(order, 0))
    failure = _solve_triangle(Triangle(r.H, True, False), x.row_range(0, order), spectrum, room, team)
    if not failure:
        apply_reflectors(x, q, taus, False, room, team)
    return failure


@kernel
def _solve_triangle(triangle: Triangle, x: Matrix, spectrum: _Spectrum, room: Pointer, team: Team) -> int:
    """Overwrite `x` with the pseudo-inverse times it, and return 0 or why not."""
    a, order = triangle.matrix, x.rows
    if team.should_stop(0):
        return DIVERGED
    if not _looks_deficient(a, spectrum.cutoff):
        failure = singular_values(a, spectrum.values, room, team)
        if failure:
            return failure
        if _count_rank(spectrum) == order:
            solve_system(triangle, x, team)
            return 0
    if not spectrum.has_room_for_vectors:
        return _NEEDS_ROOM
    u = row_major(room, order, order)
    vh = row_major(u.at(order, 0), order, order)
    weights = row_major(vh.at(order, 0), order, x.columns)
    failure = decompose(a, u, spectrum.values, vh, weights.at(order, 0), team)
    if failure:
        return failure
    weights = weights.row_range(0, _count_rank(spectrum))
    multiply(weights, SET, u.column_range(0, weights.rows).H, x, team)
    for row in range(weights.rows):
        divide_column(weights.at(row, 0), weights.columns, spectrum.values[row, 0])
    multiply(x, SET, vh.row_range(0, weights.rows).H, weights, team)
    return 0


@inline
def _looks_deficient(triangle: Matrix, cutoff: float) -> bool:
    """A triangle's diagonal, which QR leaves real, lies between its least and greatest singular values."""
    least = greatest = float(abs(triangle[0, 0].real))
    for at in range(1, triangle.rows):
        size = float(abs(triangle[at, at].real))
        least, greatest = min(least, size), max(greatest, size)
    return least <= cutoff * greatest


@inline
def _count_rank(spectrum: _Spectrum) -> int:
    rank, values = 0, spectrum.values
    while rank < values.rows and values[rank, 0] > spectrum.cutoff * values[0, 0]:
        rank += 1
    spectrum.rank[0] = rank
    return rank


@inline
def _sum_squares(squares: Matrix, residuals: Matrix) -> None:
    sums = stack_array(0.0, _SUMS)
    for first in range(0, residuals.columns, _SUMS):
        count = min(_SUMS, residuals.columns - first)
        for column in range(count):
            sums[column] = 0
        for row in range(residuals.rows):
            for column in range(count):
                sums[column] += squared_modulus(residuals[row, first + column])
        for column in range(count):
            squares[first + column, 0] = sums[column]
