"""The drivers of `eigh` and `eigvalsh`. They differ in their room, and in how they solve each matrix."""

from __future__ import annotations

import math
from typing import Any

from numr.contract import DType, int64, real_dtype
from numr.cpu.dense.back_transform import reflect_back
from numr.cpu.dense.eigh.bulges import band_width
from numr.cpu.dense.eigh.conquer import TRIDIAGONAL_WORDS, tridiagonal_in
from numr.cpu.dense.eigh.keepers import Wanted
from numr.cpu.dense.eigh.reduction import Reduction, reduction_room, tridiagonalise
from numr.cpu.dense.eigh.solution import (
    failure,
    find_few_pairs,
    find_pairs,
    find_values,
    normalise,
    pairs_room,
)
from numr.cpu.dense.eigh.sweep import vector_length
from numr.cpu.dense.eigh.two_stages import tridiagonalise_in_two_stages, two_stages_room, undo_two_stages
from numr.cpu.dense.qr.apply import reflectors_room
from numr.cpu.dense.scaling import largest_entry, safe_scale, scale_matrix
from numr.cpu.dense.teams import open_mixed_team
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import MOVE_WORK, clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix, column_major
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record, shared
from numr.cpu.simd import as_pointer, as_reals, holds_complex, size_of
from numr.cpu.threads.workspace import ceil_div, round_up

#: The triangle is copied in bands of columns, so that a transposed input is copied in blocks too.
_BAND = 16
#: Besides the cube of the order, each element costs about as much as this many multiply-adds.
_ELEMENT_WORK = 400
_NAN = math.nan


def pairs(dtype: DType) -> Entry:
    return _entry(_pairs, _room_for_pairs, vector_length, dtype, (int, float, float), (dtype,))


def few_pairs(dtype: DType) -> Entry:
    return _entry(_few_pairs, _room_for_few, vector_length, dtype, (int,), (dtype,))


def few_pairs_in_two_stages(dtype: DType) -> Entry:
    return _entry(_few_pairs_in_two_stages, _room_for_few_in_two_stages, band_width, dtype, (int,), (dtype,))


def values_alone(dtype: DType) -> Entry:
    return _entry(_values, _room_for_values, vector_length, dtype, (), ())


def values_in_two_stages(dtype: DType) -> Entry:
    return _entry(_values_in_two_stages, _room_for_two_stages, band_width, dtype, (), ())


def _entry(
    solve: Any,
    room_for: Any,
    padding: Any,
    dtype: DType,
    options: tuple[type, ...],
    vectors: tuple[DType, ...],
) -> Entry:
    """Return the entry that takes scratch, tuning, `lenient`, the options, `a`, `w` and perhaps `v`."""

    def run(scratch: Tensor, tuning: Tensor, *arguments: Any) -> int:
        chosen, (a, w, *v) = arguments[: 1 + len(options)], arguments[1 + len(options) :]
        return _drive(scratch, tuning, a, w, padding(a.data), room_for, solve, (*chosen, *v))

    return Entry(run, Scratch, int64, int, *options, dtype, real_dtype(dtype), *vectors)


@kernel
def _drive(
    scratch: Tensor, tuning: Tensor, a: Tensor, w: Tensor, multiple: int, room_for: Any, solve: Any, rest: Any
) -> int:
    order, count = length_from_end(a, 1), length_from_end(w, 1)
    batch = Batch(a.shape, a.ndim - 2, work_of(order, order, order + _ELEMENT_WORK))
    if count == 0:
        return 0
    team, space = open_mixed_team(scratch, tuning, a.data, batch.work)
    square, slots = (
        column_major(a.data, round_up(order, multiple), round_up(order, multiple)),
        batch.slots(team),
    )
    # One more column holds the taus.
    squares, space = space.take_each(a.data, (square.columns + 1) * square.column_stride, slots)
    rooms, space = space.take_each(a.data, room_for(square, order, count, team), slots)
    words, space = space.take_each(0.0, TRIDIAGONAL_WORDS * order, slots)
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _solve_one, (a, w, square.rows, (squares, rooms, words), solve, rest))


@record
class _Task:
    """One matrix of the stack, with its eigenvalues and its working memory."""

    batch: Batch
    index: int
    a: Matrix
    values: Matrix
    reduction: Reduction
    room: Pointer
    team: Team

    def reduce(self, method: Any) -> Any:
        """Return the normalised tridiagonal matrix."""
        matrix = tridiagonal_in(self.reduction.diagonal, self.a.rows)
        _copy_scaled(self.reduction.a, self.a, matrix.room, self.team)
        scale = matrix.room[0]
        if scale == scale:
            method(self.reduction, self.room, self.team)
        return normalise(matrix, scale)


@kernel
def _solve_one(
    batch: Batch,
    index: int,
    slot: int,
    team: Team,
    a: Tensor,
    w: Tensor,
    size: int,
    memory: Any,
    solve: Any,
    rest: Any,
) -> int:
    (squares, rooms, words), source = memory, batch.matrix(a, index)
    square, matrix = column_major(squares[slot], size, size), tridiagonal_in(words[slot], source.rows)
    reduction = Reduction(square, source.rows, square.at(0, size), matrix.values, matrix.off_diagonal)
    return solve(_Task(batch, index, source, batch.column(w, index), reduction, rooms[slot], team), *rest)


@shared
def _copy_scaled(square: Matrix, a: Matrix, scale: Pointer, team: Team) -> None:
    """Copy the lower triangle times a safe `scale[0]`, which is NaN if it is not finite, or on Ctrl-C."""
    order, largest = a.rows, 0.0
    if order < square.rows:
        clear_matrix(square.corner(order & -vector_length(a.data), 0))
    for start in range(0, order, _BAND):
        band = square.block(start, start, order - start, min(_BAND, order - start))
        copy_matrix(band, a.block(start, start, band.rows, band.columns))
        for column in range(band.columns):
            band[column, column] = band[column, column].real
            for row in range(column):
                band[row, column] = 0
        size = largest_entry(band)
        if size != size or team.should_stop(MOVE_WORK * band.rows * band.columns):
            scale[0] = _NAN
            return
        largest = max(largest, size)
    scale[0] = safe_scale(largest, a.data)
    for start in range(0, order if scale[0] != 1 else 0, _BAND):
        scale_matrix(square.block(start, start, order - start, min(_BAND, order - start)), scale[0])


@inline
def _room_for_values(square: Matrix, order: int, count: int, team: Team) -> int:
    return reduction_room(square, team)


@inline
def _room_for_two_stages(square: Matrix, order: int, count: int, team: Team) -> int:
    return two_stages_room(square)


@inline
def _values(task: _Task, lenient: bool) -> int:
    return _values_by(tridiagonalise, task, lenient)


@inline
def _values_in_two_stages(task: _Task, lenient: bool) -> int:
    return _values_by(tridiagonalise_in_two_stages, task, lenient)


@inline
def _values_by(method: Any, task: _Task, lenient: bool) -> int:
    problem = task.reduce(method)
    if find_values(problem, 0, task.values, task.team):
        return 0
    return failure(task.index, problem, lenient, task.values, task.values, task.team)


@inline
def _room_for_pairs(square: Matrix, order: int, count: int, team: Team) -> int:
    """The room serves the reduction, then holds the tridiagonal's vectors, and then serves the reflectors."""
    vectors = ceil_div(pairs_room(order, count, square.data, team), 2 if holds_complex(square.data) else 1)
    return max(max(reduction_room(square, team), vectors), reflectors_room(square.data, order, count, team))


@inline
def _pairs(task: _Task, lenient: bool, first: int, low: float, high: float, v: Tensor) -> int:
    vectors, team = task.batch.matrix(v, task.index), task.team
    problem, wanted = task.reduce(tridiagonalise), Wanted(first, first + vectors.columns, low, high)
    start, stop = find_pairs(problem, wanted, task.values, vectors, as_reals(task.room), team)
    if start < 0:
        return failure(task.index, problem, lenient, task.values, vectors, team)
    _undo_reduction(task, vectors.column_range(start, stop))
    return 0


@inline
def _undo_reduction(task: _Task, vectors: Matrix) -> None:
    job, count = task.reduction, vectors.rows - 1
    reflect_back(vectors.corner(1, 0), job.a.block(1, 0, count, count), job.taus, task.room, task.team)


@inline
def _room_for_few(square: Matrix, order: int, count: int, team: Team) -> int:
    source = ceil_div(8 * order * count, size_of(square.data))
    return max(max(reduction_room(square, team), source), reflectors_room(square.data, order, count, team))


@inline
def _few_pairs(task: _Task, lenient: bool, first: int, v: Tensor) -> int:
    vectors, team, problem = task.batch.matrix(v, task.index), task.team, task.reduce(tridiagonalise)
    if not find_few_pairs(problem, first, task.values, vectors, as_pointer(task.room, 0.0), team):
        return failure(task.index, problem, lenient and not problem.is_finite, task.values, vectors, team)
    _undo_reduction(task, vectors)
    return 0


@inline
def _room_for_few_in_two_stages(square: Matrix, order: int, count: int, team: Team) -> int:
    """After the reduction, the room has the padded vectors, and then either their source or more room."""
    source = ceil_div(8 * order * count, size_of(square.data))
    rest = max(source, reflectors_room(square.data, square.rows, count, team))
    return max(
        two_stages_room(square), _padded_vectors(square, square.data, count).column_stride * count + rest
    )


@inline
def _padded_vectors(square: Matrix, room: Pointer, count: int) -> Matrix:
    return column_major(room, square.rows + band_width(room), count)


@inline
def _few_pairs_in_two_stages(task: _Task, lenient: bool, first: int, v: Tensor) -> int:
    vectors, team = task.batch.matrix(v, task.index), task.team
    problem = task.reduce(tridiagonalise_in_two_stages)
    padded = _padded_vectors(task.reduction.a, task.room, vectors.columns)
    formed, rest = padded.row_range(0, vectors.rows), padded.at(0, padded.columns)
    if not find_few_pairs(problem, first, task.values, formed, as_pointer(rest, 0.0), team):
        return failure(task.index, problem, lenient and not problem.is_finite, task.values, vectors, team)
    clear_matrix(padded.corner(formed.rows, 0))
    undo_two_stages(task.reduction, padded, rest, team)
    copy_matrix(vectors, formed)
    return 0
