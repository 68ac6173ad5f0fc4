"""The principal square root of a Schur form, in its own arithmetic, real or complex."""

from __future__ import annotations

from numr.cpu.dense.functions.blocks import continues_block, eigenvalue, leading, middle, set_block
from numr.cpu.dense.functions.scalars import square_root
from numr.cpu.dense.functions.sylvester import solve_sylvester
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team
from numr.cpu.jit import shared


@shared
def take_square_root(t: Matrix, team: Team) -> None:
    """Overwrite a form that has a root. The roots of its halves are joined by R₁ X + X R₂ = T₁₂."""
    if t.rows == 1 or (t.rows == 2 and continues_block(t, 1)):
        set_block(t, t, 0, square_root(eigenvalue(t, 0)))
    elif t.rows > 1:
        half = middle(t)
        first, second = leading(t, half), t.corner(half, half)
        take_square_root(first, team)
        take_square_root(second, team)
        solve_sylvester(first, 1, second, t.block(0, half, half, second.rows), -1.0, team)
