"""The gradient of an LU factorisation, in twice its arithmetic."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int32, int64
from numr.cpu.dense.lu.strip import exchange_rows
from numr.cpu.dense.pulling.triangles import first_half, subtract_from_lower
from numr.cpu.dense.sizes import VECTOR_LEAF
from numr.cpu.dense.triangular.solve import Triangle, solve_columns
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import copy_in_parallel
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.gemm.tile import SUBTRACT
from numr.cpu.jit import Entry, Scratch, Tensor, kernel, shared
from numr.cpu.simd import conj, multiply_add, quotient, stack_array


def lu_gradient(dtype: DType) -> Entry:
    return Entry(_lu_gradient, Scratch, int64, dtype, int32, dtype, dtype)


@kernel
def _lu_gradient(
    scratch: Tensor, tuning: Tensor, factors: Tensor, swaps: Tensor, g: Tensor, out: Tensor
) -> int:
    rows, columns = length_from_end(out, 2), length_from_end(out, 1)
    batch = Batch(out.shape, out.ndim - 2, work_of(rows, columns, min(rows, columns)))
    if rows == 0 or columns == 0:
        return 0
    team, space = open_team(scratch, tuning, out.data, batch.work)
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _pull_one, ((factors, swaps, g, out),))


@kernel
def _pull_one(batch: Batch, index: int, slot: int, team: Team, arrays: Any) -> int:
    factors, swaps, g, out = arrays
    result = batch.matrix(out, index)
    copy_in_parallel(result, batch.matrix(g, index), team)
    pull_through_lu(result, batch.matrix(factors, index), team)
    undo_swaps(result, batch.column(swaps, index))
    return 0


@kernel
def undo_swaps(a: Matrix, swaps: Matrix) -> None:
    distance = stack_array(swaps.data, 1)
    for row in range(swaps.rows - 1, -1, -1):
        distance[0] = swaps[row, 0] - row
        exchange_rows(a.corner(row, 0), distance, 0, 1)


@shared
def pull_through_lu(g: Matrix, factors: Matrix, team: Team) -> None:
    """Replace the row-major gradient of the packed factors with that of L U.

    A pivot with no row below it divides nothing, so it may be zero.
    """
    rows, columns = g.rows, g.columns
    if rows == 0 or columns == 0:
        return
    if max(rows, columns) <= team.tuning[VECTOR_LEAF]:
        _pull_leaf(g, factors)
        return
    half = first_half(rows, g.data) if rows == columns else min(rows, columns)
    g_first, first = g.block(0, 0, half, half), factors.block(0, 0, half, half)
    g_below, below = g.block(half, 0, rows - half, half), factors.block(half, 0, rows - half, half)
    g_right, right = g.block(0, half, half, columns - half), factors.block(0, half, half, columns - half)
    g_last = g.corner(half, half)
    pull_through_lu(g_last, factors.corner(half, half), team)
    if team.should_stop(0):
        return
    multiply(g_below, SUBTRACT, g_last, right.H, team)
    multiply(g_right, SUBTRACT, below.H, g_last, team)
    solve_columns(Triangle(first.conjugate, False, False), g_below.T, team)
    solve_columns(Triangle(first.H, False, True), g_right, team)
    subtract_from_lower(g_first.T, g_below.T, below.conjugate, False, team)
    subtract_from_lower(g_first, g_right, right.H, True, team)
    pull_through_lu(g_first, first, team)


@kernel
def _pull_leaf(g: Matrix, factors: Matrix) -> None:
    for at in range(min(g.rows, g.columns) - 1, -1, -1):
        own, pivot = g.at(at, 0), conj(factors[at, at])
        for row in range(at + 1, g.rows):
            known, multiplier = g.at(row, 0), -conj(factors[row, at])
            rest = known[at]
            for column in range(at + 1, g.columns):
                rest = multiply_add(-known[column], conj(factors[at, column]), rest)
                own[column] = multiply_add(multiplier, known[column], own[column])
            known[at] = quotient(rest, pivot)
            own[at] = multiply_add(multiplier, known[at], own[at])
