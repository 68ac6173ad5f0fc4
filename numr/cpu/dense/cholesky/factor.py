"""The recursive Cholesky factorisation (LAPACK's potrf)."""

from __future__ import annotations

import math

from numr.cpu.dense.sizes import CHOLESKY_LEAF
from numr.cpu.dense.triangular.solve import Triangle, solve_columns
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import multiply_lower
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import SUBTRACT, tile_columns
from numr.cpu.jit import kernel
from numr.cpu.simd import conj, multiply_add, quotient, sqrt
from numr.cpu.threads.workspace import round_up

_INFINITY = math.inf


@kernel
def factor_cholesky(a: Matrix, team: Team) -> int:
    """Overwrite the lower triangle of the row-major `a` with its factor, spoiling `spill_width` above it.

    Return the first pivot that is not positive and finite, or -1.
    """
    if a.rows <= team.tuning[CHOLESKY_LEAF]:
        return _factor_leaf(a)
    multiple = tile_columns(a.data)
    half = a.rows // 2 if a.rows <= 2 * multiple else round_up(a.rows // 2, multiple)
    top, below, rest = a.block(0, 0, half, half), a.block(half, 0, a.rows - half, half), a.corner(half, half)
    failed = factor_cholesky(top, team)
    if failed >= 0 or team.should_stop(0):
        return failed
    solve_columns(Triangle(top.conjugate, True, False), below.T, team)
    multiply_lower(rest, SUBTRACT, below, below.H, team)
    failed = factor_cholesky(rest, team)
    return failed if failed < 0 else half + failed


@kernel
def _factor_leaf(a: Matrix) -> int:
    for column in range(a.rows):
        pivot_row = a.at(column, 0)
        for row in range(column, a.rows):
            own = a.at(row, 0)
            rest = own[column]
            for earlier in range(column):
                rest = multiply_add(-own[earlier], conj(pivot_row[earlier]), rest)
            own[column] = rest
        square = pivot_row[column].real
        if not 0 < square < _INFINITY:
            return column
        pivot = sqrt(square)
        pivot_row[column] = pivot
        for row in range(column + 1, a.rows):
            a[row, column] = quotient(a[row, column], pivot)
    return -1
