"""QR of one column-major panel, by halving, with the triangle T for which Q = I - V T Vᴴ."""

from __future__ import annotations

from numr.cpu.dense.columns import add_multiple
from numr.cpu.dense.qr.reflector import make_reflector
from numr.cpu.dense.sizes import QR_LEAF
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import SET, SUBTRACT
from numr.cpu.gemm.vector import multiply_vector
from numr.cpu.jit import Pointer, inline, kernel, shared
from numr.cpu.simd import cast, conj, multiply_add
from numr.cpu.threads.workspace import round_up


@shared
def factor_panel(a: Matrix, r: Matrix, t: Matrix, spare: Pointer, team: Team) -> None:
    """Overwrite `a` with V, zeros and ones included, and fill the row-major squares `r` and `t`.

    `spare` has room for two such squares.
    """
    clear_matrix(r)
    clear_matrix(t)
    _factor(a, r, t, spare, team)


@kernel
def _factor(a: Matrix, r: Matrix, t: Matrix, spare: Pointer, team: Team) -> None:
    leaf = team.tuning[QR_LEAF]
    if a.columns <= leaf:
        _factor_leaf(a, r, t, spare, team)
        return
    half = round_up(a.columns // 2, leaf)
    rest = a.columns - half
    left, right = a.column_range(0, half), a.column_range(half, a.columns)
    t_left, t_right = t.block(0, 0, half, half), t.corner(half, half)
    first = row_major(spare, half, rest)
    second = row_major(first.at(half, 0), half, rest)

    _factor(left, r.block(0, 0, half, half), t_left, spare, team)
    multiply(first, SET, left.H, right, team)
    multiply(second, SET, t_left.H, first, team)
    multiply(right, SUBTRACT, left, second, team)
    copy_matrix(r.block(0, half, half, rest), right.row_range(0, half))
    clear_matrix(right.row_range(0, half))

    _factor(a.corner(half, half), r.corner(half, half), t_right, spare, team)
    multiply(first, SET, left.row_range(half, a.rows).H, a.corner(half, half), team)
    multiply(second, SET, t_left, first, team)
    multiply(t.block(0, half, half, rest), SUBTRACT, second, t_right, team)


@inline
def _factor_leaf(a: Matrix, r: Matrix, t: Matrix, spare: Pointer, team: Team) -> None:
    dots = Matrix(spare, a.columns, 1, 1, 1)
    for at in range(a.columns):
        below = a.row_range(at, a.rows)
        v = below.column_range(at, at + 1)
        tau, r[at, at] = make_reflector(v.data, v.rows)
        # One pass takes vᴴ times every column: the earlier ones for T, the later to update them.
        multiply_vector(dots, SET, below.T, v.conjugate, team)
        t[at, at] = tau
        for earlier in range(at):
            total = cast(0, spare)
            for inner in range(earlier, at):
                total = multiply_add(t[earlier, inner], conj(spare[inner]), total)
            t[earlier, at] = -tau * total
        for later in range(at + 1, a.columns):
            add_multiple(below.at(0, later), v.rows, -conj(tau) * spare[later], v.data)
            r[at, later] = a[at, later]
            a[at, later] = 0
