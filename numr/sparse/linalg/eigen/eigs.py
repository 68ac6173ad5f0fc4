"""Stewart's Krylov-Schur method."""

from __future__ import annotations

import cmath
from functools import partial
from typing import Any

from numr import linalg
from numr.core.array import Array, ArrayLike
from numr.sparse.linalg.eigen.pencil import Pairs, Pencil, times_columns
from numr.sparse.linalg.eigen.search import Goal, Rank, Search, Settings, choose, columns_at, settings_of
from numr.sparse.linalg.iterative.arguments import check_choice

_NAME = "eigs"
_RANKS: dict[str, Rank] = {
    "LM": lambda w: -abs(w),
    "SM": abs,
    "LR": lambda w: -w.real,
    "SR": lambda w: w.real,
    "LI": lambda w: -w.imag,
    "SI": lambda w: w.imag,
}
#: The eigenvalues of a real matrix come in conjugate pairs, which rank alike.
_REAL_RANKS: dict[str, Rank] = {**_RANKS, "LI": lambda w: -abs(w.imag), "SI": lambda w: abs(w.imag)}


def eigs(
    A: Any,
    k: int = 6,
    M: Any = None,
    sigma: complex | None = None,
    which: str = "LM",
    v0: ArrayLike | None = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    Minv: Any = None,
    OPinv: Any = None,
    OPpart: str | None = None,
    rng: Any = None,
) -> Any:
    """Return `k` complex eigenvalues of `A @ x = w * M @ x`, the most wanted first, and their vectors.

    `which` asks for the largest or smallest magnitudes ("LM", "SM"), real parts ("LR", "SR") or imaginary
    parts ("LI", "SI"). "SM" means `sigma=0`. The other arguments are those of `eigsh`. A complex `sigma`
    makes the arithmetic complex, so `OPpart` changes nothing.

    >>> eigs([[0.0, -2.0, 1.0], [2.0, 0.0, 1.0], [0.0, 0.0, 1.0]], 2)[0].imag.round(12)
    Array([ 2., -2.])
    """
    check_choice(_NAME, "which", which, tuple(_RANKS))
    check_choice(_NAME, "OPpart", OPpart, (None, "r", "i", "R", "I"))
    if which == "SM" and sigma is None and OPinv is None:
        # Polynomials in A cannot single out values that the others surround.
        sigma, which, Minv = 0, "LM", None
    pencil = Pencil(_NAME, A, M, _as_shift(sigma), v0, Minv, OPinv, is_hermitian=False)
    settings = settings_of(_NAME, pencil.order, k, ncv, maxiter, tol, rng)
    goals = [((_RANKS if pencil.is_complex else _REAL_RANKS)[which], settings.wanted)]
    method = partial(_by_arnoldi, pencil, which not in ("SM", "SI"), goals, settings)
    values, vectors = pencil.checked(pencil.repaired([method], settings), settings)
    return (values, vectors) if return_eigenvectors else values


def _by_arnoldi(pencil: Pencil, is_graded: bool, goals: list[Goal], settings: Settings) -> Pairs:
    search = Search(_NAME, pencil.space, pencil.transform(is_graded=is_graded), False, settings)
    is_complete, basis = search.find_each(pencil.aimed(goals), pencil.guess), search.locked.T
    values, weights = _restricted(pencil, basis)
    numbers = values.tolist()
    infinite = [at for at, value in enumerate(numbers) if not pencil.is_finite(value)]
    chosen = choose([pencil.inverted(value) for value in numbers], goals, infinite)
    return Pairs(columns_at(values, chosen), basis @ columns_at(weights, chosen), is_complete, search.values)


def _restricted(pencil: Pencil, basis: Array) -> Any:
    """Solve the problem within an orthonormal basis, whose images under A and M span one space."""
    images = times_columns(pencil.a, basis, pencil.space)
    if pencil.m is None:
        return linalg.eig(basis.T.conj() @ images)
    left, triangle = linalg.qr(times_columns(pencil.m, basis, pencil.space))
    return linalg.eig(left.T.conj() @ images, triangle)


def _as_shift(sigma: Any) -> complex | float | None:
    if sigma is None:
        return None
    if isinstance(sigma, str) or not cmath.isfinite(number := complex(sigma)):
        raise ValueError(f"{_NAME}: sigma must be a finite number, not {sigma!r}")
    return number if number.imag else number.real
