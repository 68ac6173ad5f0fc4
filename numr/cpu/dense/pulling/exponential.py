"""The derivative of `expm` along a direction: the same polynomial and squarings, by the product rule.

A matrix and its slope lie side by side, as a pair of squares, so the linear steps take both in one pass.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64
from numr.cpu.dense.functions.exponential import (
    RESULT,
    SPARE,
    SQUARES,
    USUAL_PRODUCTS,
    is_in_range,
    loses_elements,
    polynomial,
    start_diagonal,
    weigh,
    yield_ones,
)
from numr.cpu.dense.functions.squares import Squares, largest_row_sum, room_for_squares
from numr.cpu.dense.scaling import largest_entry, scale_matrix, unit_scale
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.gemm.tile import ADD
from numr.cpu.jit import Entry, Scratch, Tensor, inline, kernel

_OUT_OF_RANGE = 1


def expm_frechet(dtype: DType) -> Entry:
    return Entry(_expm_frechet, Scratch, int64, dtype, dtype, dtype)


@kernel
def _expm_frechet(scratch: Tensor, tuning: Tensor, a: Tensor, direction: Tensor, out: Tensor) -> int:
    order = length_from_end(a, 1)
    batch = Batch(a.shape, a.ndim - 2, work_of(order, order, 3 * order * USUAL_PRODUCTS))
    if order == 0 or batch.count == 0:
        return 0
    team, space = open_team(scratch, tuning, a.data, batch.work)
    rooms, space = space.take_each(a.data, room_for_squares(a.data, order, 2 * SQUARES), batch.slots(team))
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _differentiate, ((a, direction, out), rooms))


@kernel
def _differentiate(batch: Batch, index: int, slot: int, team: Team, arrays: Any, rooms: Any) -> int:
    a, result = batch.matrix(arrays[0], index), batch.matrix(arrays[2], index)
    squares = Squares(rooms[slot], a.rows)
    squares.clear_padding(2 * SQUARES)
    copy_matrix(squares[0], a)
    copy_matrix(squares[1], batch.matrix(arrays[1], index))
    norm, largest = largest_row_sum(squares[0]), largest_entry(squares[1])
    if largest != largest or not is_in_range(norm, a.data):
        return _OUT_OF_RANGE
    scale = unit_scale(largest, a.data)
    scale_matrix(squares[1], scale)
    halvings = polynomial(squares, 2, norm, _product_rule, False, team)
    if loses_elements(a, halvings):
        return _OUT_OF_RANGE
    copy_matrix(result, _square(squares, halvings, team))
    scale_matrix(result, 1 / scale)
    return 0


@kernel
def _product_rule(squares: Squares, c: int, action: int, a: int, b: int, _: bool, team: Team) -> None:
    multiply(squares[2 * c], action, squares[2 * a], squares[2 * b], team)
    multiply(squares[2 * c + 1], action, squares[2 * a + 1], squares[2 * b], team)
    multiply(squares[2 * c + 1], ADD, squares[2 * a], squares[2 * b + 1], team)


@inline
def _square(squares: Squares, times: int, team: Team) -> Matrix:
    """Return the slope after so many squarings of D + E. The last needs no value."""
    rest, spare, ones = 2 * RESULT, 2 * SPARE, start_diagonal(squares)
    for left in range(times, 0, -1):
        value, slope = squares[rest], squares[rest + 1]
        yield_ones(value, ones)
        weigh(squares[spare + 1], slope, ones)
        multiply(squares[spare + 1], ADD, slope, value, team)
        multiply(squares[spare + 1], ADD, value, slope, team)
        if left > 1:
            weigh(squares[spare], value, ones)
            multiply(squares[spare], ADD, value, value, team)
        rest, spare = spare, rest
        if team.should_stop(0):
            break
    return squares[rest + 1]
