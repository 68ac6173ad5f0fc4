"""The QZ iteration of Moler and Stewart, from a Hessenberg-triangular pencil to the Schur form."""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.columns import sum_of_squares
from numr.cpu.dense.qz.deflation import deflate_infinity, standardise_pair
from numr.cpu.dense.qz.pencil import ELEMENT_WORK, Pencil, catch_up
from numr.cpu.dense.qz.sweep import EXCEPTIONAL_PERIOD, sweep
from numr.cpu.dense.qz.transforms import phase
from numr.cpu.dense.scaling import epsilon_of
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.jit import inline, kernel, shared, staged
from numr.cpu.simd import as_reals, conj, holds_complex, size_of, sqrt, taxicab_modulus

#: Below these, rounding errors underflow, and a sweep could change nothing.
_TINY_SINGLE, _TINY_DOUBLE = 2.0**-100, 2.0**-900
#: The shifts divide twice by T's diagonal, in double precision.
_LEAST_DIVISOR = 2.0**-400


@shared
def iterate(pencil: Pencil, start: int, stop: int, most_sweeps: int, team: Team) -> bool:
    """Return whether the form was reached in so many sweeps for each eigenvalue.

    Both matrices are scaled to about 1, and are already triangular outside the given range.
    """
    h, t, tiny = pencil.h, pencil.t, _TINY_SINGLE if size_of(as_reals(pencil.memory)) == 4 else _TINY_DOUBLE
    h_noise = max(rounding_level(h, start, stop), tiny)
    t_noise = max(rounding_level(t, start, stop), max(tiny, _LEAST_DIVISOR))
    bottom, coupled, stalled, sweeps_left = stop - 1, stop, 0, most_sweeps * max(stop - start, 10)
    while bottom >= start:
        # The test against neighbours keeps small eigenvalues accurate, but may never be met.
        top = _block_top(h, bottom, h_noise if stalled > 2 * EXCEPTIONAL_PERIOD else tiny)
        if top == bottom:
            # An element that no transform has touched is exact, however small.
            if bottom >= coupled and taxicab_modulus(t[bottom, bottom]) <= t_noise:
                t[bottom, bottom] = 0
            bottom, stalled = bottom - 1, 0
            continue
        coupled, zero = min(coupled, top), bottom
        while zero >= top and taxicab_modulus(t[zero, zero]) > t_noise:
            zero -= 1
        if zero >= top:
            deflate_infinity(pencil, top, zero, bottom, team)
        elif top + 1 == bottom and not holds_complex(h.data):
            _standardise_if_real(pencil, top, team)
            if h[bottom, top] != 0:
                bottom, stalled = top - 1, 0
        elif sweeps_left == 0:
            return False
        else:
            stalled, sweeps_left = stalled + 1, sweeps_left - 1
            sweep(pencil, top, bottom, stalled, team)
        if team.should_stop(work_of(bottom - top + 2, bottom + 1, 3 * ELEMENT_WORK)):
            return False
    catch_up(pencil, team)
    _make_diagonal_positive(pencil)
    return True


@staged
def _standardise_if_real(pencil: Any, at: int, team: Any) -> None:
    if not holds_complex(pencil.memory):
        standardise_pair(pencil, at, team)


@kernel
def rounding_level(a: Matrix, start: int, stop: int) -> float:
    """Return epsilon times the Frobenius norm of a block on the diagonal."""
    squares = 0.0
    for row in range(start, stop):
        squares += sum_of_squares(a.at(row, start), stop - start)
    return epsilon_of(a.data) * sqrt(squares)


@inline
def _block_top(h: Matrix, bottom: int, floor: float) -> int:
    """Return the first row of the unreduced block that ends at `bottom`, and cut it off from the rest."""
    for row in range(bottom, 0, -1):
        neighbours = taxicab_modulus(h[row, row]) + taxicab_modulus(h[row - 1, row - 1])
        if taxicab_modulus(h[row, row - 1]) <= max(floor, epsilon_of(h.data) * neighbours):
            h[row, row - 1] = 0
            return row
    return 0


@inline
def _make_diagonal_positive(pencil: Pencil) -> None:
    h, t, q, order = pencil.h, pencil.t, pencil.q, pencil.order
    for at in range(order):
        direction = phase(t[at, at])
        if direction != 1:
            for column in range(max(at - 1, 0), order if pencil.is_whole else min(at + 2, order)):
                if h[at, column] != 0:  # no negative zeros
                    h[at, column] *= conj(direction)
                if t[at, column] != 0:
                    t[at, column] *= conj(direction)
            for row in range(q.rows):
                q[row, at] *= direction
        t[at, at] = abs(t[at, at].real)
