"""The triangle T that joins reflectors into one block, I - V T Vᴴ (LAPACK's larft)."""

from __future__ import annotations

from typing import Any

from numr.cpu.gemm.copying import clear_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import SET
from numr.cpu.gemm.vector import multiply_vector
from numr.cpu.jit import inline, kernel
from numr.cpu.simd import conj, sqrt
from numr.cpu.threads.workspace import round_up

_NARROWEST_BLOCK = 16


@inline
def block_width(order: int, most: int) -> int:
    """Balance the work on T, which grows with the width, against the passes over a matrix, which shrink."""
    return min(round_up(1 + int(1.5 * sqrt(float(order))), _NARROWEST_BLOCK), most)


@inline
def make_unit_lower(v: Matrix) -> None:
    """Write out the ones and zeros that stored reflectors imply."""
    for column in range(v.columns):
        v[column, column] = 1
        for row in range(column):
            v[row, column] = 0


@kernel
def form_triangle(t_adjoint: Matrix, dots: Matrix, taus: Matrix, team: Team) -> None:
    """Make the row-major Tᴴ from the part of Vᴴ V that is below the diagonal, which is destroyed."""
    clear_matrix(t_adjoint)
    for at in range(dots.rows):
        extend_triangle(t_adjoint, dots.block(at, 0, 1, at).T, taus[at, 0], team)


@kernel
def extend_triangle(t_adjoint: Matrix, dots: Matrix, tau: Any, team: Team) -> None:
    """Add the row of a reflector v, given and destroying the column of vᴴ times each earlier one."""
    at = dots.rows
    for earlier in range(at):
        dots[earlier, 0] = -conj(tau) * dots[earlier, 0]
    multiply_vector(t_adjoint.block(at, 0, 1, at).T, SET, t_adjoint.block(0, 0, at, at).T, dots, team)
    t_adjoint[at, at] = conj(tau)
