"""The recursive Cholesky factorisation (LAPACK's potrf)."""

from __future__ import annotations

from numr.cpu.dense.cholesky.leaf import LARGEST_LEAF, factor_leaf
from numr.cpu.dense.sizes import CHOLESKY_LEAF
from numr.cpu.dense.triangular.solve import Triangle, solve_columns
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import multiply_lower
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import SUBTRACT, tile_columns
from numr.cpu.jit import inline, shared
from numr.cpu.threads.workspace import round_up


@inline
def is_leaf(order: int, team: Team) -> bool:
    return order <= min(team.tuning[CHOLESKY_LEAF], LARGEST_LEAF)


@shared
def factor_cholesky(a: Matrix, team: Team) -> int:
    """Overwrite the lower triangle of the row-major `a` with its factor.

    Up to `tile_rows` above it is spoilt, and some more is cleared. Return the first pivot that is not
    positive and finite, or -1.
    """
    if is_leaf(a.rows, team):
        return factor_leaf(a, a)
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
