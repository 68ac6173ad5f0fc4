"""QR of one column-major panel, by halving, with the triangle T for which Q = I - V T Vᴴ.

Each finished row moves to R and leaves zeros, and zeros pad the columns. So every pass can start and
end on a whole vector.
"""

from __future__ import annotations

from numr.cpu.dense.qr.passes import WIDEST_LEAF, multiply_columns, reflect_columns
from numr.cpu.dense.qr.reflector import is_safe, make_reflector, reflection
from numr.cpu.dense.sizes import QR_LEAF
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix, column_major, row_major
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import SET, SUBTRACT
from numr.cpu.gemm.vector import multiply_vector
from numr.cpu.jit import Pointer, inline, kernel, shared
from numr.cpu.simd import cast, conj, lanes_of, multiply_add, squared_modulus, stack_array, taxicab_modulus
from numr.cpu.threads.workspace import round_up

#: Rounding alone cannot lift a sum of squares this far above its first term.
_HAS_TAIL = 1 + 2.0**-16


@shared
def factor_panel(a: Matrix, r: Matrix, t: Matrix, wants_t: bool, spare: Pointer, team: Team) -> None:
    """Overwrite `a`, a `column_major` matrix, with V, zeros and ones included, and fill the square `r`.

    The row-major square `t` is whole only if it is wanted. `spare` has room for two such squares.
    """
    padded = a.row_range(0, round_up(a.rows, lanes_of(spare)))
    clear_matrix(padded.row_range(a.rows, padded.rows))
    clear_matrix(r)
    clear_matrix(t)
    _factor(padded, 0, r, t, wants_t, spare, team)


@kernel
def _factor(a: Matrix, top: int, r: Matrix, t: Matrix, wants_t: bool, spare: Pointer, team: Team) -> None:
    """The diagonal starts in row `top`, and all above that is zero."""
    leaf, skipped = min(team.tuning[QR_LEAF], WIDEST_LEAF), top & -lanes_of(spare)
    a, top = a.corner(skipped, 0), top - skipped
    if a.columns <= leaf:
        _factor_leaf(a, top, r, t, team)
        if wants_t:
            _finish_triangle(a, t, spare)
        return
    half = round_up(a.columns // 2, leaf)
    rest = a.columns - half
    left, right = a.column_range(0, half), a.column_range(half, a.columns)
    t_left, t_right = t.block(0, 0, half, half), t.corner(half, half)

    _factor(left, top, r.block(0, 0, half, half), t_left, True, spare, team)
    dots = column_major(spare, half, rest)
    weights = column_major(dots.at(0, rest), half, rest)
    multiply_columns(dots, left, right)
    multiply(weights, SET, t_left.H, dots, team)
    multiply(right, SUBTRACT, left, weights, team)
    copy_matrix(r.block(0, half, half, rest), right.row_range(top, top + half))
    clear_matrix(right.row_range(top, top + half))

    _factor(right, top + half, r.corner(half, half), t_right, wants_t, spare, team)
    if wants_t:
        dots, skipped = row_major(spare, half, rest), (top + half) & -lanes_of(spare)
        weights = row_major(dots.at(half, 0), half, rest)
        multiply_columns(dots, left.corner(skipped, 0), right.corner(skipped, 0))
        multiply(weights, SET, t_left, dots, team)
        multiply(t.block(0, half, half, rest), SUBTRACT, weights, t_right, team)


@kernel
def _factor_leaf(a: Matrix, top: int, r: Matrix, t: Matrix, team: Team) -> None:
    """One pass applies a reflector, and takes the dot products from which the next one follows."""
    dots, weights = stack_array(a.data, WIDEST_LEAF), stack_array(a.data, WIDEST_LEAF)
    _dot_with_first(dots, a, team)
    for at in range(a.columns):
        rest, row = a.corner(0, at), top + at
        head = rest[row, 0]
        if _are_trusted(dots, rest.columns) and dots[0].real > _HAS_TAIL * squared_modulus(head):
            tau, beta, factor = reflection(head, dots[0].real)
            for later in range(1, rest.columns):
                dots[later] = conj(factor) * (dots[later] - beta * rest[row, later])
        else:
            tau, beta = make_reflector(rest.at(row, 0), a.rows - row)
            factor = cast(1, dots)
            _dot_with_first(dots, rest, team)
        r[at, at], t[at, at], rest[row, 0] = beta, tau, 0
        for later in range(1, rest.columns):
            weights[later] = -conj(tau) * dots[later]
            r[at, at + later], rest[row, later] = rest[row, later] + weights[later], 0
        reflect_columns(rest, factor, weights, dots)
        rest[row, 0] = 1


@kernel
def _dot_with_first(dots: Pointer, a: Matrix, team: Team) -> None:
    multiply_vector(Matrix(dots, a.columns, 1, 1, 1), SET, a.T, a.column_range(0, 1).conjugate, team)


@inline
def _are_trusted(dots: Pointer, count: int) -> bool:
    trusted = True
    for at in range(count):
        trusted &= is_safe(taxicab_modulus(dots[at]), dots)
    return trusted


@inline
def _finish_triangle(v: Matrix, t: Matrix, spare: Pointer) -> None:
    """Fill a leaf's T, which has the taus on its diagonal."""
    dots = row_major(spare, t.rows, t.rows)
    multiply_columns(dots, v, v)
    for at in range(1, t.rows):
        for earlier in range(at):
            total = cast(0, spare)
            for inner in range(earlier, at):
                total = multiply_add(t[earlier, inner], dots[inner, at], total)
            t[earlier, at] = -t[at, at] * total
