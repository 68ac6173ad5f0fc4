"""The drivers of `lstsq`. QR leaves a triangle, whose singular values decide the rank."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int32, int64, real_dtype
from numr.cpu.dense.qr.bands import add_squares, bands_sizes, factor_by_bands
from numr.cpu.dense.qr.by_columns import factor_columns, multiply_by_q, open_columns
from numr.cpu.dense.qr.tall import factor_skinny, is_skinny, multiply_skinny_q, skinny_room
from numr.cpu.dense.qr.truncated import Spectrum, solve_truncated, triangle_size, truncated_room
from numr.cpu.dense.scaling import largest_entry
from numr.cpu.dense.svd.direct import DIVERGED
from numr.cpu.dense.teams import open_mixed_team
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import clear_matrix, copy_in_parallel, copy_matrix
from numr.cpu.gemm.matrix import Matrix, padded_length, row_major
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, staged
from numr.cpu.simd import CACHE_LINE_BYTES
from numr.cpu.threads.workspace import round_up

#: The passes over an element take about as long as this many multiply-adds.
PASS_WORK = 64


def lstsq(dtype: DType, is_wide: bool) -> Entry:
    """`a, b -> x, squared residuals, rank, singular values`, with the status of `svd`."""
    real = real_dtype(dtype)
    return Entry(_wide if is_wide else _tall, Scratch, int64, float, dtype, dtype, dtype, real, int32, real)


@staged
def _tall(*arguments: Any) -> int:
    return _lstsq(_solve_tall, tall_sizes, *arguments)


@staged
def _wide(*arguments: Any) -> int:
    return _lstsq(_solve_wide, _wide_sizes, *arguments)


@kernel
def _lstsq(
    route: Any,
    sizes_for: Any,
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
    batch = Batch(rank.shape, rank.ndim, work_of(max(rows, columns), order + sides, 2 * order + PASS_WORK))
    team, space = open_mixed_team(scratch, tuning, a.data, batch.work)
    kept = passing = 0
    if order > 0:
        kept, passing = sizes_for(a.data, rows, columns, sides, team)
        passing = max(passing, truncated_room(a.data, order, sides, team))
    copies, space = space.take_each(a.data, kept, batch.slots(team))
    rooms, space = space.take_each(a.data, passing, batch.slots(team))
    if space.is_short:
        return space.request
    operands = route, cutoff, (a, b, x), squares, rank, values, (copies, rooms)
    return for_each_matrix(batch, team, _solve_one, operands)


@kernel
def _solve_one(
    batch: Batch,
    index: int,
    slot: int,
    team: Team,
    route: Any,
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
    spectrum = Spectrum(cutoff, batch.column(values, index), rank.data + index)
    sums = batch.column(squares, index)
    clear_matrix(sums)
    if min(a.rows, a.columns) == 0:
        clear_matrix(x)
        add_squares(sums, b)
        spectrum.rank[0] = 0
        return 0
    failure = route(a, b, x, sums, spectrum, memory[0][slot], memory[1][slot], team)
    return failure + 2 * index if failure else 0


@kernel
def tall_sizes(like: Pointer, rows: int, columns: int, sides: int, team: Team) -> Any:
    """Return the elements that hold the factors, and those that the stages of QR reuse."""
    joined = columns + sides
    if is_skinny(like, rows, joined, team):
        held = 2 * joined * padded_length(like, joined)
        passing = max(skinny_room(like, rows, joined, team), skinny_room(like, rows, columns + 1, team))
    else:
        held, passing = bands_sizes(like, rows, columns, sides, team)
    return max(held, triangle_size(like, columns)), passing


@kernel
def _solve_tall(
    a: Matrix,
    b: Matrix,
    x: Matrix,
    squares: Matrix,
    spectrum: Spectrum,
    copy: Pointer,
    room: Pointer,
    team: Team,
) -> int:
    order, reduced = a.columns, reduce_tall(a, b, squares, copy, room, team)
    if team.should_stop(0):
        return DIVERGED
    copy_matrix(x, reduced.block(0, order, order, b.columns))
    return solve_truncated(reduced.block(0, 0, order, order), False, x, spectrum, room, team)


@inline
def reduce_tall(a: Matrix, b: Matrix, squares: Matrix, copy: Pointer, room: Pointer, team: Team) -> Matrix:
    """Return the top of Qᴴ [A B], which is R and its right-hand sides, and sum the squares of the rest."""
    joined = a.columns + b.columns
    reduced = row_major(copy, joined, joined)
    if is_skinny(room, a.rows, joined, team):
        factor_skinny(a, b, reduced, a.column_range(0, 0), room, team)
        if b.columns > 1 and _is_finite(reduced.column_range(0, a.columns)):
            _redo_spoilt_sides(a, b, reduced, room, team)
        add_squares(squares, reduced.corner(a.columns, a.columns))
    else:
        factor_by_bands(a, b, 1.0, squares, copy, room, team)
    return reduced.row_range(0, a.columns)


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
def _takes_tree(like: Pointer, rows: int, columns: int, sides: int, team: Team) -> bool:
    return sides <= rows and is_skinny(like, columns, rows, team)


@kernel
def _wide_sizes(like: Pointer, rows: int, columns: int, sides: int, team: Team) -> Any:
    """As `tall_sizes`. The triangle is followed by the reflectors, and then by their tree or their T."""
    kept = round_up(triangle_size(like, rows) + rows * columns, CACHE_LINE_BYTES)
    if _takes_tree(like, rows, columns, sides, team):
        return kept + skinny_room(like, columns, rows, team), 0
    return triangle_size(like, rows) + open_columns(like, columns, row_major(like, rows, rows), sides, team)[
        1
    ], 0


@kernel
def _solve_wide(
    a: Matrix,
    b: Matrix,
    x: Matrix,
    squares: Matrix,
    spectrum: Spectrum,
    copy: Pointer,
    room: Pointer,
    team: Team,
) -> int:
    """A is Rᴴ Qᴴ, and the shortest solution lies in the range of Q."""
    order, by_tree = a.rows, _takes_tree(room, a.rows, a.columns, b.columns, team)
    r, top, start = row_major(copy, order, order), x.row_range(0, order), triangle_size(copy, order)
    q, tree = (
        Matrix(copy + start, a.columns, order, order, 1),
        copy + round_up(start + order * a.columns, CACHE_LINE_BYTES),
    )
    columns = open_columns(copy + start, a.columns, r, b.columns, team)[0]
    if by_tree:
        factor_skinny(a.H, q.column_range(0, 0), r, q, tree, team)
    else:
        copy_in_parallel(columns.a, a.H, team)
        factor_columns(columns, team)
    copy_matrix(top, b)
    failure = DIVERGED if team.should_stop(0) else solve_truncated(r, True, top, spectrum, room, team)
    if failure == 0 and by_tree:
        multiply_skinny_q(q, top, tree, team)
        copy_in_parallel(x, q.column_range(0, x.columns), team)
    elif failure == 0:
        clear_matrix(x.corner(order, 0))
        multiply_by_q(x, columns, team)
    return failure
