"""One triangle of a product, and the driver of a triangular solve's gradient."""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import MOVE_WORK, clear_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.sizes import TRIANGLE_LEAF
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.gemm.tile import SET, SUBTRACT, tile_columns
from numr.cpu.jit import Entry, Pointer, Scratch, Tensor, inline, kernel, shared
from numr.cpu.simd import lanes_of, stack_array
from numr.cpu.threads.workspace import round_up

#: A square of up to this order is multiplied out whole, on the stack.
_LARGEST_LEAF = 32
_ROOM = _LARGEST_LEAF**2


def triangle_gradient(dtype: DType) -> Entry:
    return Entry(_triangle_gradient, Scratch, int64, int, int, dtype, dtype, dtype)


@kernel
def _triangle_gradient(
    scratch: Tensor, tuning: Tensor, lower: bool, unit: bool, g_b: Tensor, x: Tensor, out: Tensor
) -> int:
    order, depth = length_from_end(out, 1), length_from_end(x, 1)
    batch = Batch(out.shape, out.ndim - 2, work_of(order, order, depth + MOVE_WORK) // 2)
    if order == 0:
        return 0
    team, space = open_team(scratch, tuning, out.data, batch.work)
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _find_one, (lower, unit, (g_b, x, out)))


@kernel
def _find_one(batch: Batch, index: int, slot: int, team: Team, lower: bool, unit: bool, arrays: Any) -> int:
    left, right = batch.matrix(arrays[0], index), batch.matrix(arrays[1], index).H
    result = batch.matrix(arrays[2], index)
    clear_matrix(Matrix(result.data, 1, result.rows * result.rows, 0, 1))
    if lower:
        subtract_from_lower(result, left, right, unit, team)
    else:
        subtract_from_lower(result.T, right.T, left.T, unit, team)
    return 0


@inline
def first_half(order: int, like: Pointer) -> int:
    """Return where to cut an order of 2 or more, so that the first part is whole tiles or vectors."""
    width, lanes = tile_columns(like), lanes_of(like)
    return round_up(order // 2, width if order > 4 * width else lanes if order > lanes else 1)


@shared
def subtract_from_lower(c: Matrix, a: Matrix, b: Matrix, is_strict: bool, team: Team) -> None:
    """Take `a @ b` from the lower triangle of the square `c`. Unlike `multiply_lower`, it spoils nothing."""
    order = c.rows
    if order <= min(team.tuning[TRIANGLE_LEAF], _LARGEST_LEAF):
        _subtract_leaf(c, a, b, is_strict, team)
    elif not team.should_stop(0):
        half = first_half(order, c.data)
        left, below = b.column_range(0, half), a.row_range(half, order)
        subtract_from_lower(c.block(0, 0, half, half), a.row_range(0, half), left, is_strict, team)
        multiply(c.block(half, 0, order - half, half), SUBTRACT, below, left, team)
        subtract_from_lower(c.corner(half, half), below, b.column_range(half, order), is_strict, team)


@kernel
def _subtract_leaf(c: Matrix, a: Matrix, b: Matrix, is_strict: bool, team: Team) -> None:
    whole = Matrix(stack_array(c.data, _ROOM), c.rows, c.rows, _LARGEST_LEAF, 1)
    if c.column_stride != 1:
        whole = whole.T
    multiply(whole, SET, a, b, team)
    for row in range(c.rows):
        for column in range(row if is_strict else row + 1):
            c.at(row, column)[0] -= whole.at(row, column)[0]
