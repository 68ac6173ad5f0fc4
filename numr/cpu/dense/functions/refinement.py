"""Making up for the rounding of a small Schur form, which is most of the error of an ill-conditioned f(A).

The computed form satisfies A Z = Z (T + E) for a tiny full E. Once that is known, f(T + E) is f(T) plus
the derivative of f along E, but for a term in E².
"""

from __future__ import annotations

from numr.cpu.dense.functions.squares import Squares, room_for_squares
from numr.cpu.dense.scaling import epsilon_of, largest_entry, scale_matrix, unit_scale
from numr.cpu.dense.schur.scalars import by_precision
from numr.cpu.gemm.copying import copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import ADD, SET, SUBTRACT
from numr.cpu.jit import Pointer, inline, kernel, loop, staged
from numr.cpu.simd import as_reals, cast, lanes_of, load, sqrt, store

#: Up to this order, two more products cost next to nothing beside the Schur form.
GREATEST_POLISHED = 64
#: Up to this order, E is found. Beyond it, the time would show.
GREATEST_REFINED = 32
_A, _T, _Z = 0, 2, 4
_DEFECT_SQUARES = 7


@inline
def refinement_room(like: Pointer, order: int, squares: int) -> int:
    """Return what is enough for `find_defect`, and for a form of twice the order with so many squares."""
    if order > GREATEST_REFINED:
        return 0
    return max(
        room_for_squares(like, order, _DEFECT_SQUARES + 1),
        room_for_squares(like, order, 1) + room_for_squares(like, 2 * order, squares + 1),
    )


@inline
def polish(rows: Matrix, spare: Squares, team: Team) -> None:
    """Make the rows more nearly orthonormal by a Newton-Schulz step, which can halve the error of f(A)."""
    excess = spare[0]
    multiply(excess, SET, rows, rows.H, team)
    for at in range(rows.rows):
        excess[at, at] -= 1
    scale_matrix(excess, 0.5)
    copy_matrix(spare[1], rows)
    multiply(rows, SUBTRACT, excess, spare[1], team)


@kernel
def find_defect(a: Matrix, t: Matrix, z: Matrix, spare: Squares, team: Team) -> Matrix:
    """Return E in the first square. It is not finite if `a` is near overflow.

    A Z - Z T cancels to rounding. So each factor is split, as in Ozaki's method, into a rest and a head so
    short that the products of heads are exact.
    """
    unit = 1 / unit_scale(max(largest_entry(a), largest_entry(t)), t.data)
    spare.clear_padding(_DEFECT_SQUARES)
    _split(spare, _A, a, unit)
    _split(spare, _T, t, unit)
    _split(spare, _Z, z, 1.0)
    residual = spare[_DEFECT_SQUARES - 1]
    multiply(residual, SET, spare[_A], spare[_Z], team)
    multiply(residual, SUBTRACT, spare[_Z], spare[_T], team)
    multiply(residual, ADD, spare[_A], spare[_Z + 1], team)
    multiply(residual, ADD, spare[_A + 1], z, team)
    multiply(residual, SUBTRACT, spare[_Z], spare[_T + 1], team)
    multiply(residual, SUBTRACT, spare[_Z + 1], t, team)
    multiply(spare[0], SET, z.H, residual, team)
    return spare[0]


@kernel
def _split(spare: Squares, number: int, a: Matrix, unit: float) -> None:
    """Put the head in this square, and the rest in the next. It ends 9 or 23 bits below `unit`."""
    copy_matrix(spare[number], a)
    shift = 1.5 * unit * by_precision(a.data, 2.0**14, 2.0**29)
    _split_reals(as_reals(spare[number].data), spare.real_size, shift)


@staged
def _split_reals(data: Pointer, count: int, shift: float) -> None:
    shift = cast(shift, data)
    with loop(0, count, lanes_of(data)) as at:
        whole = load(data + at)
        head = (whole + shift) - shift
        store(data + at, head)
        store(data + (count + at), whole - head)


@kernel
def add_if_small(f: Matrix, change: Matrix, least_size: float) -> None:
    """Add the derivative if its square is lost in rounding. Otherwise it would spoil the backward error."""
    if largest_entry(change) <= sqrt(epsilon_of(f.data)) * max(largest_entry(f), least_size):
        for row in range(f.rows):
            for column in range(f.rows):
                f[row, column] += change[row, column]
