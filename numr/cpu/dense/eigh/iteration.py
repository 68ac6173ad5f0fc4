"""The implicit QR iteration with Wilkinson's shift, for the leaves of divide and conquer."""

from __future__ import annotations

from numr.cpu.dense.rotations import plane_rotation, rotate_rows
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.jit import Pointer, inline, shared
from numr.cpu.simd import copysign, multiply_add, sqrt

_EPSILON = 2.0**-53
#: The whole matrix is about 1, so this is nothing, and its square does not underflow.
_NEGLIGIBLE = 2.0**-500
#: Sweeps for each row, after which small eigenvalues lose their special care, and after which all is lost.
_PATIENT_SWEEPS, _MOST_SWEEPS = 6, 40


@shared
def iterate(diagonal: Pointer, off_diagonal: Pointer, rows: Matrix) -> bool:
    """Turn `diagonal` into the eigenvalues, rotating `rows` along, and return whether that converged."""
    last, norm = rows.rows - 1, 0.0
    for at in range(last):
        norm = max(norm, max(abs(diagonal[at]), abs(off_diagonal[at])))
    for sweep in range(_MOST_SWEEPS * rows.rows):
        floor = _EPSILON * norm * (_EPSILON if sweep < _PATIENT_SWEEPS * rows.rows else 1.0) + _NEGLIGIBLE
        first = last
        while first > 0:
            coupling, sides = off_diagonal[first - 1], abs(diagonal[first - 1] * diagonal[first])
            if coupling * coupling > _EPSILON * _EPSILON * sides + floor * floor:
                first -= 1
            elif first == last:
                first = last = last - 1
            else:
                off_diagonal[first - 1] = 0
                break
        if last == 0:
            return True
        _sweep(diagonal, off_diagonal, first, last, rows)
    return False


@inline
def _sweep(diagonal: Pointer, off_diagonal: Pointer, first: int, last: int, rows: Matrix) -> None:
    half_gap, corner = 0.5 * (diagonal[last - 1] - diagonal[last]), off_diagonal[last - 1]
    radius = sqrt(half_gap * half_gap + corner * corner)
    shift = diagonal[last] - corner * corner / (half_gap + copysign(radius, half_gap))
    upper, coupling = diagonal[first], off_diagonal[first]
    head, bulge = upper - shift, coupling
    for at in range(first, last):
        cosine, sine, length = plane_rotation(head, bulge)
        if at > first:
            off_diagonal[at - 1] = length
        mixed = multiply_add(diagonal[at + 1] - upper, sine, 2 * coupling * cosine)
        diagonal[at], upper = upper + sine * mixed, diagonal[at + 1] - sine * mixed
        head = multiply_add(cosine, mixed, -coupling)
        following = off_diagonal[at + 1] if at + 1 < last else 0.0
        bulge, coupling = sine * following, cosine * following
        rotate_rows(rows.at(at, 0), rows.at(at + 1, 0), rows.columns, cosine, sine)
    diagonal[last], off_diagonal[last - 1] = upper, head
