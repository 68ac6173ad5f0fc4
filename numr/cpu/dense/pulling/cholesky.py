"""The gradient of a Cholesky factorisation, in twice its arithmetic.

Twice the gradient of L Lᴴ is the Hermitian S for which S L has the same lower triangle as L's gradient.
"""

from __future__ import annotations

from typing import Any

from numr.contract import DType, int64
from numr.cpu.dense.pulling.triangles import first_half
from numr.cpu.dense.sizes import VECTOR_LEAF
from numr.cpu.dense.triangular.solve import Triangle, solve_columns
from numr.cpu.gemm.batch import Batch, for_each_matrix, length_from_end
from numr.cpu.gemm.copying import clear_matrix, copy_in_parallel
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import multiply, multiply_lower
from numr.cpu.gemm.team import Team, open_team, work_of
from numr.cpu.gemm.tile import SUBTRACT
from numr.cpu.jit import Entry, Scratch, Tensor, kernel, shared
from numr.cpu.simd import cast, conj, multiply_add


def cholesky_gradient(dtype: DType) -> Entry:
    return Entry(_cholesky_gradient, Scratch, int64, dtype, dtype, dtype)


@kernel
def _cholesky_gradient(scratch: Tensor, tuning: Tensor, factor: Tensor, g: Tensor, out: Tensor) -> int:
    order = length_from_end(out, 1)
    batch = Batch(out.shape, out.ndim - 2, work_of(order, order, order) // 3)
    if order == 0:
        return 0
    team, space = open_team(scratch, tuning, out.data, batch.work)
    if space.is_short:
        return space.request
    return for_each_matrix(batch, team, _pull_one, ((factor, g, out),))


@kernel
def _pull_one(batch: Batch, index: int, slot: int, team: Team, arrays: Any) -> int:
    factor, g, out = arrays
    s = batch.matrix(out, index)
    copy_in_parallel(s, batch.matrix(g, index), team)
    _pull_back(s, batch.matrix(factor, index), team)
    for row in range(s.rows):
        s[row, row] = s[row, row].real / 2
        clear_matrix(s.block(row, row + 1, 1, s.rows - row - 1))
    return 0


@shared
def _pull_back(s: Matrix, factor: Matrix, team: Team) -> None:
    """Replace the factor's gradient, in the lower triangle of the row-major `s`, with the whole of S."""
    order = s.rows
    if order <= team.tuning[VECTOR_LEAF]:
        _pull_leaf(s, factor)
        return
    half = first_half(order, s.data)
    top, side, last = s.block(0, 0, half, half), s.block(half, 0, order - half, half), s.corner(half, half)
    first, below = factor.block(0, 0, half, half), factor.block(half, 0, order - half, half)
    across = s.block(0, half, half, order - half)
    _pull_back(last, factor.corner(half, half), team)
    if team.should_stop(0):
        return
    multiply(side, SUBTRACT, last, below, team)
    copy_in_parallel(across, side.H, team)
    solve_columns(Triangle(first.H, False, False), across, team)
    copy_in_parallel(side, across.H, team)
    multiply_lower(top, SUBTRACT, across, below, team)
    _pull_back(top, first, team)


@kernel
def _pull_leaf(s: Matrix, factor: Matrix) -> None:
    for column in range(s.rows - 1, -1, -1):
        inverse = cast(1 / factor[column, column].real, s.data)
        for row in range(s.rows - 1, column - 1, -1):
            rest, known = s[row, column], s.at(row, 0)
            for later in range(column + 1, s.rows):
                rest = multiply_add(-known[later], factor[later, column], rest)
            s[row, column], s[column, row] = rest * inverse, conj(rest * inverse)
        s[column, column] = s[column, column].real
