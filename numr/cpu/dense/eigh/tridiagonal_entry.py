"""The drivers of `eigh_tridiagonal`. They differ in what they do with each matrix, once it is normalised."""

from __future__ import annotations

import math
from typing import Any

from numr.contract import DType, int64
from numr.cpu.dense.eigh.bisection import count_up_to
from numr.cpu.dense.eigh.conquer import TRIDIAGONAL_WORDS, tridiagonal_in
from numr.cpu.dense.eigh.halves import Wanted
from numr.cpu.dense.eigh.solution import (
    Normalised,
    failure,
    few_pairs_room,
    find_few_pairs,
    find_few_values,
    find_pairs,
    find_values,
    normalise,
    pairs_room,
    vectors_in,
)
from numr.cpu.dense.teams import open_mixed_team
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, record
from numr.cpu.simd import from_lanes

#: An element of a vector takes about as long as this many multiply-adds, whether it is formed or not.
_ELEMENT_WORK = 200
_INFINITY = math.inf


def pairs(dtype: DType) -> Entry:
    return _entry(_pairs, pairs_room, dtype, (int,), (dtype, dtype))


def values_alone(dtype: DType) -> Entry:
    return _entry(_values, _no_room, dtype, (int,), (dtype,))


def few_pairs(dtype: DType) -> Entry:
    return _entry(_few_pairs, _room_for_few, dtype, (int,), (dtype, dtype))


def few_values(dtype: DType) -> Entry:
    return _entry(_few_values, _no_room, dtype, (int,), (dtype,))


def counts(dtype: DType) -> Entry:
    return _entry(_counts, _no_room, dtype, (float, float), (int64,))


def _entry(
    solve: Any, room_for: Any, dtype: DType, options: tuple[type, ...], outputs: tuple[DType, ...]
) -> Entry:
    """Return the entry that takes scratch, tuning, `lenient`, the options, `d`, `e` and the outputs."""

    def run(scratch: Tensor, tuning: Tensor, *arguments: Any) -> int:
        chosen, (d, e, *results) = arguments[: 1 + len(options)], arguments[1 + len(options) :]
        return _drive(scratch, tuning, d, e, results[0], room_for, solve, (*chosen, *results))

    return Entry(run, Scratch, int64, int, *options, dtype, dtype, *outputs)


@kernel
def _drive(
    scratch: Tensor, tuning: Tensor, d: Tensor, e: Tensor, out: Tensor, room_for: Any, solve: Any, rest: Any
) -> int:
    order, count = length_from_end(d, 1), length_from_end(out, 1)
    batch = Batch(out.shape, out.ndim - 1, work_of(order, order, _ELEMENT_WORK))
    if count == 0:
        return 0
    team, space = open_mixed_team(scratch, tuning, d.data, batch.work)
    words, space = space.take_each(0.0, TRIDIAGONAL_WORDS * order, batch.slots(team))
    rooms, space = space.take_each(d.data, room_for(order, count, d.data, team), batch.slots(team))
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _solve_one, (d, e, (words, rooms), solve, rest))


@inline
def _no_room(order: int, count: int, like: Pointer, team: Team) -> int:
    return 0


@inline
def _room_for_few(order: int, count: int, like: Pointer, team: Team) -> int:
    return few_pairs_room(order, count, like)


@record
class _Task:
    """One matrix of the stack, with its working memory."""

    batch: Batch
    index: int
    problem: Normalised
    room: Pointer
    team: Team

    def status(self, is_solved: bool, lenient: bool, values: Matrix, vectors: Matrix) -> int:
        return 0 if is_solved else failure(self.index, self.problem, lenient, values, vectors, self.team)


@kernel
def _solve_one(
    batch: Batch, index: int, slot: int, team: Team, d: Tensor, e: Tensor, memory: Any, solve: Any, rest: Any
) -> int:
    diagonal, off_diagonal = batch.column(d, index), batch.column(e, index)
    matrix = tridiagonal_in(memory[0][slot], diagonal.rows)
    for row in range(diagonal.rows):
        matrix.values[row] = diagonal[row, 0]
    for row in range(off_diagonal.rows):
        matrix.off_diagonal[row] = off_diagonal[row, 0]
    return solve(_Task(batch, index, normalise(matrix, 1.0), memory[1][slot], team), *rest)


@inline
def _pairs(task: _Task, lenient: bool, first: int, w: Tensor, v: Tensor) -> int:
    values, vectors = task.batch.column(w, task.index), vectors_in(v, task.index)
    wanted = Wanted(first, first + values.rows, -_INFINITY, _INFINITY)
    start, _ = find_pairs(task.problem, wanted, values, vectors, task.room, task.team)
    return task.status(start >= 0, lenient, values, vectors)


@inline
def _values(task: _Task, lenient: bool, first: int, w: Tensor) -> int:
    values = task.batch.column(w, task.index)
    return task.status(find_values(task.problem, first, values, task.team), lenient, values, values)


@inline
def _few_pairs(task: _Task, lenient: bool, first: int, w: Tensor, v: Tensor) -> int:
    values, vectors = task.batch.column(w, task.index), vectors_in(v, task.index)
    is_solved = find_few_pairs(task.problem, first, values, vectors, task.room, task.team)
    return task.status(is_solved, lenient and not task.problem.is_finite, values, vectors)


@inline
def _few_values(task: _Task, lenient: bool, first: int, w: Tensor) -> int:
    values = task.batch.column(w, task.index)
    return task.status(find_few_values(task.problem, first, values, task.team), lenient, values, values)


@inline
def _counts(task: _Task, lenient: bool, low: float, high: float, out: Tensor) -> int:
    problem, counts = task.problem, task.batch.column(out, task.index)
    both = count_up_to(problem.matrix, from_lanes((problem.scaled(low), problem.scaled(high))))
    counts[0, 0], counts[1, 0] = both[0], both[1]
    return 0 if lenient or problem.is_finite else 1 + 2 * task.index
