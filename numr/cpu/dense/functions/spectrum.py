"""Which eigenvalues are zero, or on the negative axis, as far as rounding lets anyone tell."""

from __future__ import annotations

from numr.cpu.dense.functions.blocks import continues_block, eigenvalue, is_in_pair
from numr.cpu.dense.scaling import epsilon_of, fill_with_nan, largest_entry
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Pointer, inline, kernel
from numr.cpu.simd import holds_complex, modulus, sqrt, taxicab_modulus
from numr.scalar.matrix_functions import CAUSE_COUNT, NO_FAILURE, NOT_REAL, SINGULAR

#: Rounding moves an eigenvalue by up to so many epsilons of the matrix, times the root of its order.
_ROUNDINGS = 16
#: A matrix counts as at most so many times its greatest eigenvalue, or mere bad scaling would hide them all.
_MOST_DEPARTURE = 64
#: Rounding may move an ill-conditioned zero eigenvalue so many times further.
HIDDEN_SLACK = 256
#: Eigenvalues stand apart from the rest if the next is so many times their bound.
_CLEAR_GAP = 4
#: A sixteenth of an epsilon of the matrix, which is noise even if the only sign of any is an exact zero.
_LEAST_NOISE = 1 / (16 * _ROUNDINGS)
#: A 2 x 2 block is taken for a rotation unless one side is so many times the other.
_LOPSIDED = 4


@inline
def rounding_of(like: Pointer, order: int) -> float:
    return _ROUNDINGS * sqrt(float(order)) * epsilon_of(like)


@kernel
def negligible_size(t: Matrix) -> float:
    """Return how far rounding may have moved an eigenvalue, or NaN if the form is not finite."""
    radius = 0.0
    for at in range(t.rows):
        radius = max(radius, taxicab_modulus(eigenvalue(t, at)))
    return rounding_of(t.data, t.rows) * min(largest_entry(t), _MOST_DEPARTURE * radius)


@inline
def bare_rounding(negligible: float, order: int) -> float:
    """Return a negligible size with little to spare, which is 4 + √n epsilons of the matrix.

    It is for where an eigenvalue can be used as it is: of the many in a large matrix, one is often small.
    """
    return negligible / _ROUNDINGS * (1 + 4 / sqrt(float(order)))


@kernel
def size_of_zeros(t: Matrix, negligible: float, is_exact: bool) -> float:
    """Return the modulus up to which eigenvalues are to be taken for zero, or -1 if none need be.

    A tiny one to the right of the imaginary axis may be meant. One that is not shows how great the noise is.
    If the spectrum runs down into the noise without a gap, as little as possible is given up.
    """
    noise, most = -1.0, bare_rounding(negligible, t.rows) if holds_complex(t.data) else negligible
    for at in range(t.rows):
        own = eigenvalue(t, at)
        if own.real <= 0 and modulus(own) <= most:
            noise = max(noise, modulus(own))
    if noise < 0 or is_exact:
        return noise
    generous = min(negligible, 4 * noise + negligible / _ROUNDINGS)
    for at in range(t.rows):
        if generous < modulus(eigenvalue(t, at)) <= _CLEAR_GAP * generous:
            return max(noise, _LEAST_NOISE * negligible / sqrt(float(t.rows)))
    return generous


@inline
def has_stray_zero(t: Matrix, negligible: float) -> bool:
    """Return whether a real form has a negative eigenvalue that may be an ill-conditioned zero."""
    for at in range(0 if holds_complex(t.data) else t.rows):
        if negligible < -t[at, at].real <= HIDDEN_SLACK * negligible and not is_in_pair(t, at):
            return True
    return False


@inline
def reflect_negligible(t: Matrix, negligible: float) -> None:
    """Move negligible eigenvalues to the right half-plane, where they have roots even if they are coupled."""
    for at in range(t.rows):
        if t[at, at].real < 0 and modulus(eigenvalue(t, at)) <= negligible:
            t[at, at] = -t[at, at]


@kernel
def check_cut(t: Matrix, negligible: float, is_exact: bool) -> int:
    """Return why the form has no principal logarithm, if it has none.

    A complex eigenvalue within rounding of the negative axis is put on it, so that equals take one branch.
    """
    near = sqrt(epsilon_of(t.data))
    for at in range(t.rows):
        own = eigenvalue(t, at)
        if own == 0:
            return SINGULAR
        if own.real > 0 or continues_block(t, at):
            continue
        if holds_complex(t.data):
            if abs(own.imag) <= (0.0 if is_exact else min(negligible, -own.real * near)):
                t[at, at] = own.real
        elif not is_in_pair(t, at):
            return SINGULAR if -own.real <= negligible else NOT_REAL
        elif own.imag <= -own.real * near * _MOST_DEPARTURE and _is_jordan_block(t, at, negligible):
            return NOT_REAL
    return NO_FAILURE


@inline
def _is_jordan_block(t: Matrix, at: int, negligible: float) -> bool:
    above, below = abs(t[at, at + 1].real), abs(t[at + 1, at].real)
    return min(above, below) <= negligible and max(above, below) > _LOPSIDED * min(above, below)


@inline
def status_of(cause: int, index: int, result: Matrix, lenient: bool) -> int:
    if cause == NO_FAILURE:
        return 0
    if lenient:
        fill_with_nan(result)
        return 0
    return 1 + index * CAUSE_COUNT + cause
