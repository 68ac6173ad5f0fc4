"""The ends of the iteration: splitting off an infinite eigenvalue, and a real block of order 2."""

from __future__ import annotations

from typing import Any

from numr.cpu.dense.qz.pencil import Pencil, finish_columns, open_runs
from numr.cpu.dense.qz.runs import band_height, mix_columns, mix_rows
from numr.cpu.dense.qz.transforms import ROTATION, clearing, gathering, widened, write_transform
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.team import Team
from numr.cpu.jit import Pointer, inline, kernel
from numr.cpu.simd import copysign, sqrt


@kernel
def _rotate_rows(pencil: Pencil, log: Pointer, at: int, start: int, values: Any) -> None:
    """Rotate two rows, from column `start`, so as to gather two values into the first."""
    h, t, rotation = pencil.h, pencil.t, gathering(values, log)[0]
    write_transform(log, at, rotation)
    mix_rows(rotation, (h.at(at, 0), t.at(at, 0)), h.row_stride, start, min(pencil.frontier, pencil.order))


@kernel
def _rotate_columns(pencil: Pencil, log: Pointer, at: int, rotation: Any) -> None:
    """Rotate two columns, but for the rows that are left to `finish_columns`."""
    h, t = pencil.h, pencil.t
    write_transform(log, at, rotation)
    mix_columns(rotation, (h.at(0, at), t.at(0, at)), h.row_stride, at & -band_height(log), at + 3)


@kernel
def deflate_infinity(pencil: Pencil, top: int, zero: int, bottom: int, team: Team) -> None:
    """Split a block that has a zero on T's diagonal. Unless that is its first, it is chased to the end."""
    h, t = pencil.h, pencil.t
    t[zero, zero] = 0
    if zero == top:
        lefts, _ = open_runs(pencil, top, top + 1, top + 1, ROTATION, bottom, team)
        _rotate_rows(pencil, lefts, top, top, (h[top, top], h[top + 1, top]))
        h[top + 1, top] = 0
        return
    lefts, rights = open_runs(pencil, zero, zero - 1, bottom, ROTATION, bottom, team)
    for at in range(zero, bottom + 1):
        row = min(at + 1, bottom)
        if at < bottom:
            _rotate_rows(pencil, lefts, at, at - 1, (t[at, row], t[row, row]))
            t[row, row] = 0
        _rotate_columns(pencil, rights, at - 1, clearing(((h[row, at - 1], h[row, at]),)))
        h[row, at - 1] = 0
    finish_columns(pencil, rights, top, zero - 1, bottom, ROTATION)


@kernel
def standardise_pair(pencil: Pencil, at: int, team: Team) -> None:
    """Make a real block of T diagonal, largest first. Then split it if its eigenvalues are real."""
    h, t = pencil.h, pencil.t
    size = widened(abs(t[at, at])) + abs(t[at, at + 1]) + abs(t[at + 1, at + 1])
    f, g, k = t[at, at] / size, t[at, at + 1] / size, t[at + 1, at + 1] / size
    determinant = widened(t[at, at]) * t[at + 1, at + 1]
    # The leading eigenvector of TᵀT.
    half, coupling = ((f - k) * (f + k) - g * g) / 2, f * g
    radius = sqrt(half * half + coupling * coupling)
    _turn_pair(pencil, at, (half + radius, coupling) if half >= 0 else (coupling, radius - half), False, team)
    # Rotations keep the determinant, which gives the lesser singular value to all its digits.
    t[at, at + 1], t[at + 1, at + 1] = 0, determinant / t[at, at]
    _, half, discriminant, size = pair_spectrum(h, t, at)
    if discriminant >= 0 and h[at + 1, at] != 0:
        gap = (half + copysign(sqrt(discriminant), half)) * size
        _turn_pair(pencil, at, (gap * t[at + 1, at + 1], widened(h[at + 1, at])), True, team)


@kernel
def pair_spectrum(h: Matrix, t: Matrix, at: int) -> Any:
    """Return `mean, half, discriminant, size` for a real block whose T is diagonal.

    Its eigenvalues are `mean ± size √discriminant`, and `half * size` is half the gap in H T⁻¹'s diagonal.
    """
    first, second = widened(t[at, at].real), widened(t[at + 1, at + 1].real)
    a, b = h[at, at].real / first, h[at, at + 1].real / second
    c, d = h[at + 1, at].real / first, h[at + 1, at + 1].real / second
    coupling = sqrt(abs(b)) * sqrt(abs(c))
    size = max(abs(a - d), coupling)
    if size == 0:
        return a, 0.0, 0.0, 0.0
    half, coupling = (a - d) / (2 * size), coupling / size
    if (b < 0) == (c < 0):
        return (a + d) / 2, half, half * half + coupling * coupling, size
    return (a + d) / 2, half, (half - coupling) * (half + coupling), size


@kernel
def _turn_pair(pencil: Pencil, at: int, direction: Any, is_eigenvector: bool, team: Team) -> None:
    """Make `direction` the block's first column, and T triangular again. An eigenvector makes H so too."""
    h, t = pencil.h, pencil.t
    lefts, rights = open_runs(pencil, at, at, at + 1, ROTATION, at + 1, team)
    _rotate_columns(pencil, rights, at, gathering(direction, rights)[0])
    finish_columns(pencil, rights, at, at, at + 1, ROTATION)
    # The two first columns are parallel, and the relatively longer one has the surer direction.
    guide = h if is_eigenvector and _first_share(h, at) > _first_share(t, at) else t
    _rotate_rows(pencil, lefts, at, at, (guide[at, at], guide[at + 1, at]))
    t[at + 1, at] = 0
    if is_eigenvector:
        h[at + 1, at] = 0


@inline
def _first_share(a: Matrix, at: int) -> float:
    first = abs(a[at, at]) + abs(a[at + 1, at])
    return first / (first + abs(a[at, at + 1]) + abs(a[at + 1, at + 1]))
