"""The drivers of `eigh` and `eigvalsh`. They differ in their room, and in how they solve each matrix."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64, real_dtype
from numr.cpu.dense.eigh.bulges import band_width
from numr.cpu.dense.eigh.conquer import TRIDIAGONAL_WORDS, tridiagonal_in
from numr.cpu.dense.eigh.folding import fold, kept_columns, reflect_folded
from numr.cpu.dense.eigh.halves import Wanted
from numr.cpu.dense.eigh.problems import open_pencil, open_standard
from numr.cpu.dense.eigh.reduction import Reduction, reduction_room, tridiagonalise
from numr.cpu.dense.eigh.solution import (
    failure,
    few_pairs_room,
    find_few_pairs,
    find_pairs,
    find_values,
    normalise,
    pairs_room,
    vectors_in,
)
from numr.cpu.dense.eigh.squares import transpose_square
from numr.cpu.dense.eigh.sweep import vector_length
from numr.cpu.dense.eigh.two_stages import (
    second_stage_room,
    tridiagonalise_in_two_stages,
    two_stages_room,
    undo_second_stage,
)
from numr.cpu.dense.qr.apply import reflectors_room
from numr.cpu.dense.teams import open_mixed_team
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.matrix import Matrix, column_major, padded_length
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record
from numr.cpu.simd import CACHE_LINE_BYTES
from numr.cpu.threads.workspace import round_up

#: Besides the cube of the order, each element costs about as much as this many multiply-adds.
_ELEMENT_WORK = 400


def pairs(dtype: DType, is_pencil: bool) -> Entry:
    return _entry(_pairs, _room_for_pairs, vector_length, dtype, is_pencil, (int, float, float, int))


def few_pairs(dtype: DType, is_pencil: bool) -> Entry:
    return _entry(_few_pairs, _room_for_few, vector_length, dtype, is_pencil, (int,))


def few_pairs_in_two_stages(dtype: DType, is_pencil: bool) -> Entry:
    return _entry(_few_pairs_in_two_stages, _room_for_few_in_two_stages, band_width, dtype, is_pencil, (int,))


def values_alone(dtype: DType, is_pencil: bool) -> Entry:
    return _entry(_values, _room_for_values, vector_length, dtype, is_pencil, ())


def values_in_two_stages(dtype: DType, is_pencil: bool) -> Entry:
    return _entry(_values_in_two_stages, _room_for_two_stages, band_width, dtype, is_pencil, ())


def _entry(
    solve: Any, room_for: Any, padding: Any, dtype: DType, is_pencil: bool, options: tuple[type, ...]
) -> Entry:
    """Return the entry that takes scratch, tuning, `lenient`, the options, the operands, `w` and perhaps `v`.

    The operands are `a`, or a pencil's type, `a` and `b`. Only a route with vectors has options.
    """
    operands = (int, dtype, dtype) if is_pencil else (dtype,)
    open_problem, vectors = open_pencil if is_pencil else open_standard, (dtype,) if options else ()
    start = 1 + len(options)

    def run(scratch: Tensor, tuning: Tensor, *arguments: Any) -> int:
        given, (w, *v) = arguments[start : start + len(operands)], arguments[start + len(operands) :]
        sizes = padding(given[-1].data), int(is_pencil), len(v)
        return _drive(
            scratch, tuning, w, sizes, room_for, open_problem, given, solve, (*arguments[:start], *v)
        )

    return Entry(run, Scratch, int64, int, *options, *operands, real_dtype(dtype), *vectors)


@kernel
def _drive(
    scratch: Tensor,
    tuning: Tensor,
    w: Tensor,
    sizes: Any,
    room_for: Any,
    open_problem: Any,
    operands: Any,
    solve: Any,
    rest: Any,
) -> int:
    """A matrix's memory is a column of taus, the square, the room, and the factor of a pencil's `b`."""
    like, (multiple, is_pencil, has_vectors) = operands[-1].data, sizes
    order, count = length_from_end(operands[-1], 1), length_from_end(w, 1)
    batch = Batch(w.shape, w.ndim - 1, work_of(order, order, order + _ELEMENT_WORK))
    if count == 0:
        return 0
    team, space = open_mixed_team(scratch, tuning, like, batch.work)
    square, slots = (
        column_major(like, round_up(order, multiple), round_up(order, multiple)),
        batch.slots(team),
    )
    start = (1 + square.columns) * square.column_stride
    end = start + round_up(room_for(square, order, count, team), CACHE_LINE_BYTES)
    # With no vectors to restore, the factor is dead before the room is needed.
    factor = end if has_vectors else start
    memory, space = space.take_each(
        like, max(end, factor + is_pencil * order * padded_length(like, order)), slots
    )
    words, space = space.take_each(0.0, TRIDIAGONAL_WORDS * order, slots)
    if space.is_short:
        return space.request
    layout = memory, words, square.rows, factor
    return for_each_matrix(batch, team, _solve_one, (w, layout, open_problem, operands, solve, rest))


@record
class _Task:
    """One matrix of the stack, with its eigenvalues and its working memory."""

    index: int
    problem: Any
    values: Matrix
    reduction: Reduction
    team: Team

    @property
    def room(self) -> Pointer:
        """It follows the square, so that the half which folding frees runs on into it."""
        return self.reduction.a.at(0, self.reduction.a.columns)

    def room_beside(self, vectors: Matrix) -> Pointer:
        """Return the room for `tridiagonalise`."""
        can_lend = _can_lend(self.reduction.a, vectors.columns, vectors.rows, self.team)
        return vectors.data if can_lend else self.room

    def reduce(self, method: Any, room: Pointer) -> Any:
        """Return the normalised tridiagonal matrix."""
        matrix = tridiagonal_in(self.reduction.diagonal, self.reduction.order)
        self.problem.fill(self.reduction.a, matrix.room, self.team)
        scale = matrix.room[0]
        if scale == scale:
            method(self.reduction, room, self.team)
        return normalise(matrix, scale)

    def restore(self, vectors: Matrix, offset: int) -> None:
        """Take the rows back through the folded reflectors, and to the problem that was posed."""
        reflect_folded(vectors.T, self.reduction, offset, self.team)
        self.problem.restore(vectors.T, self.team)


@kernel
def _solve_one(
    batch: Batch,
    index: int,
    slot: int,
    team: Team,
    w: Tensor,
    layout: Any,
    open_problem: Any,
    operands: Any,
    solve: Any,
    rest: Any,
) -> int:
    memory, words, size, factor = layout
    taus = memory[slot]
    problem = open_problem(batch, index, taus + factor, team, *operands)
    square = column_major(taus + padded_length(taus, size), size, size)
    matrix = tridiagonal_in(words[slot], problem.a.rows)
    reduction = Reduction(square, matrix.order, taus, matrix.values, matrix.off_diagonal)
    return problem.status(solve(_Task(index, problem, batch.column(w, index), reduction, team), *rest))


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
    problem = task.reduce(method, task.room)
    if find_values(problem, 0, task.values, task.team):
        return 0
    return failure(task.index, problem, lenient, task.values, task.values, task.team)


@inline
def _can_lend(square: Matrix, order: int, count: int, team: Team) -> bool:
    """Whether the result holds the reduction's room. A small one may not be aligned."""
    return kept_columns(order, team) < order and order * count >= reduction_room(square, team)


@inline
def _room_after_folding(square: Matrix, order: int, count: int, solving: int, team: Team) -> int:
    freed = (square.columns - kept_columns(order, team)) * square.column_stride
    return max(solving, reflectors_room(square.data, order, count, team)) - freed


@kernel
def _room_for_one_stage(square: Matrix, order: int, count: int, solving: int, team: Team) -> int:
    reducing = 0 if _can_lend(square, order, count, team) else reduction_room(square, team)
    return max(reducing, _room_after_folding(square, order, count, solving, team))


@inline
def _room_for_pairs(square: Matrix, order: int, count: int, team: Team) -> int:
    return _room_for_one_stage(square, order, count, pairs_room(order, count, square.data, team), team)


@inline
def _pairs(
    task: _Task, lenient: bool, first: int, low: float, high: float, as_columns: bool, v: Tensor
) -> int:
    vectors, team = vectors_in(v, task.index), task.team
    problem = task.reduce(tridiagonalise, task.room_beside(vectors))
    wanted = Wanted(first, first + vectors.rows, low, high)
    start, stop = find_pairs(problem, wanted, task.values, vectors, fold(task.reduction, team), team)
    if start < 0:
        return failure(task.index, problem, lenient, task.values, vectors, team)
    task.restore(vectors.row_range(start, stop), 1)
    if as_columns:
        transpose_square(vectors)
    return 0


@inline
def _room_for_few(square: Matrix, order: int, count: int, team: Team) -> int:
    return _room_for_one_stage(square, order, count, few_pairs_room(order, count, square.data), team)


@inline
def _few_pairs(task: _Task, lenient: bool, first: int, v: Tensor) -> int:
    vectors, team = vectors_in(v, task.index), task.team
    problem = task.reduce(tridiagonalise, task.room_beside(vectors))
    if not find_few_pairs(problem, first, task.values, vectors, fold(task.reduction, team), team):
        return failure(task.index, problem, lenient and not problem.is_finite, task.values, vectors, team)
    task.restore(vectors, 1)
    return 0


@inline
def _room_for_few_in_two_stages(square: Matrix, order: int, count: int, team: Team) -> int:
    solving = max(few_pairs_room(order, count, square.data), second_stage_room(square, count))
    return max(max(two_stages_room(square), solving), _room_after_folding(square, order, count, 0, team))


@inline
def _few_pairs_in_two_stages(task: _Task, lenient: bool, first: int, v: Tensor) -> int:
    vectors, team = vectors_in(v, task.index), task.team
    problem = task.reduce(tridiagonalise_in_two_stages, task.room)
    if not find_few_pairs(problem, first, task.values, vectors, task.room, team):
        return failure(task.index, problem, lenient and not problem.is_finite, task.values, vectors, team)
    undo_second_stage(task.reduction, vectors.T, task.room, team)
    fold(task.reduction, team)
    task.restore(vectors, band_width(task.room))
    return 0
