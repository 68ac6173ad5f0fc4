"""Determinants and their gradients, from LU factors.

A determinant depends on the pivots alone. So its gradient is a diagonal matrix, pulled back through the
factorisation, which takes two thirds of the arithmetic of solving for the identity.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int32, int64, real_dtype
from numr.cpu.dense.lu.determinant import (
    in_double,
    in_range,
    pivot_product,
    store_logarithm,
    store_value,
    with_steps,
)
from numr.cpu.dense.pulling.lu import pull_through_lu, undo_swaps
from numr.cpu.dense.scaling import epsilon_of, largest_entry
from numr.cpu.dense.triangular.pivots import first_bad_pivot, give_up, has_reciprocal, reciprocal
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import clear_matrix, copy_in_parallel
from numr.cpu.gemm.matrix import Matrix, padded_length, row_major
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.jit import Entry, Scratch, Tensor, inline, kernel
from numr.cpu.simd import quotient


def det_factored(dtype: DType) -> Entry:
    return Entry(_det_factored, Scratch, int64, dtype, int32, dtype)


def slogdet_factored(dtype: DType) -> Entry:
    return Entry(_slogdet_factored, Scratch, int64, dtype, int32, dtype, real_dtype(dtype))


def cofactors(dtype: DType) -> Entry:
    return Entry(_cofactors, Scratch, int64, int, dtype, int32, dtype)


@kernel
def _det_factored(scratch: Tensor, tuning: Tensor, factors: Tensor, swaps: Tensor, out: Tensor) -> None:
    _multiply_pivots(factors, swaps, store_value, out)


@kernel
def _slogdet_factored(
    scratch: Tensor, tuning: Tensor, factors: Tensor, swaps: Tensor, sign: Tensor, size: Tensor
) -> None:
    _multiply_pivots(factors, swaps, store_logarithm, (sign, size))


@inline
def _multiply_pivots(factors: Tensor, swaps: Tensor, finish: Any, outputs: Any) -> None:
    batch = Batch(factors.shape, factors.ndim - 2, 0)
    for index in range(batch.count):
        product, steps = pivot_product(batch.matrix(factors, index), batch.column(swaps, index))
        finish(outputs, index, product, steps)


@kernel
def _cofactors(
    scratch: Tensor, tuning: Tensor, is_relative: bool, factors: Tensor, swaps: Tensor, out: Tensor
) -> int:
    order = length_from_end(out, 1)
    batch = Batch(out.shape, out.ndim - 2, work_of(order, order, order))
    if order == 0 or batch.count == 0:
        return 0
    team, space = open_team(scratch, tuning, out.data, batch.work)
    size = 0 if is_relative else order * padded_length(out.data, order)
    rooms, space = space.take_each(out.data, size, batch.slots(team))
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _find_one, (is_relative, (factors, swaps, out), rooms))


@kernel
def _find_one(
    batch: Batch, index: int, slot: int, team: Team, is_relative: bool, arrays: Any, rooms: Any
) -> int:
    factors, swaps = batch.matrix(arrays[0], index), batch.column(arrays[1], index)
    result = batch.matrix(arrays[2], index)
    clear_matrix(Matrix(result.data, 1, result.rows * result.rows, 0, 1))
    if not is_relative:
        unit = row_major(rooms[slot], result.rows, result.rows)
        copy_in_parallel(unit, factors, team)
        _take_out_pivots(unit, swaps, result)
        factors = unit
    elif first_bad_pivot(factors) >= 0:
        return give_up(result, index, 0, False)
    else:
        for at in range(result.rows):
            result[at, at] = reciprocal(factors[at, at])
    pull_through_lu(result, factors.conjugate, team)
    undo_swaps(result, swaps)
    return 0


@kernel
def _take_out_pivots(factors: Matrix, swaps: Matrix, others: Matrix) -> None:
    """Make U a unit triangle, and put the signed products of all pivots but one on the diagonal of `others`.

    A zero pivot is moved by a rounding error of its row. The cofactors are polynomials, and move as little.
    """
    order, zeros, last_zero = factors.rows, 0, -1
    for at in range(order):
        if factors[at, at] == 0:
            factors[at, at] = epsilon_of(factors.data) * largest_entry(factors.block(at, at, 1, order - at))
        if factors[at, at] == 0:
            factors[at, at], zeros, last_zero = 1, zeros + 1, at
    product, steps = pivot_product(factors, swaps)
    for at in range(order):
        pivot, row = factors[at, at], factors.at(at, 0)
        if zeros == 0 or (zeros == 1 and at == last_zero):
            own, own_steps = in_range(in_double(pivot), 0)
            others[at, at] = with_steps(quotient(product, own), steps - own_steps)
        if has_reciprocal(pivot):
            inverse = reciprocal(pivot)
            for column in range(at + 1, order):
                row[column] *= inverse
        else:
            for column in range(at + 1, order):
                row[column] = quotient(row[column], pivot)
        row[at] = 1
