"""Stewart's Krylov-Schur method."""

from __future__ import annotations

import cmath
import math
from typing import Any

from numr import linalg, ops
from numr.core.array import ArrayLike
from numr.sparse.linalg.eigen.pencil import Pencil, times_columns
from numr.sparse.linalg.eigen.search import Rank, Search, settings_of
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
    parts ("LI", "SI"). The other arguments are those of `eigsh`, and `M` must be Hermitian. A complex `sigma`
    makes the arithmetic complex, so `OPpart` changes nothing.

    >>> eigs([[0.0, -2.0, 1.0], [2.0, 0.0, 1.0], [0.0, 0.0, 1.0]], 2)[0].imag.round(12)
    Array([ 2., -2.])
    """
    check_choice(_NAME, "which", which, tuple(_RANKS))
    check_choice(_NAME, "OPpart", OPpart, (None, "r", "i", "R", "I"))
    pencil = Pencil(_NAME, A, M, _as_shift(sigma), v0, Minv, OPinv, is_hermitian=False)
    space, settings = pencil.space, settings_of(_NAME, pencil.order, k, ncv, maxiter, tol, rng)
    rank = (_RANKS if pencil.is_complex else _REAL_RANKS)[which]
    search = Search(_NAME, space, pencil.transform(is_graded=which not in ("SM", "SI")), False, settings)
    is_complete = search.find(rank, settings.wanted, pencil.guess)
    # The locked vectors are orthonormal in the inner product of M, and A maps their span to M's image of it.
    basis = search.locked.T
    values, weights = linalg.eig(ops.conj(search.locked) @ times_columns(pencil.a, basis, space))
    numbers = values.tolist()
    ranks = [rank(w) if pencil.sigma is None else _inverted_rank(rank, w - pencil.sigma) for w in numbers]
    order = sorted(range(len(ranks)), key=lambda at: (ranks[at], -numbers[at].imag))[: settings.wanted]
    chosen = ops.asarray(order, int, device=space.device)
    values, vectors = pencil.checked(values[chosen], basis @ weights[:, chosen], is_complete, settings)
    return (values, vectors) if return_eigenvectors else values


def _as_shift(sigma: Any) -> complex | float | None:
    if sigma is None:
        return None
    if isinstance(sigma, str) or not cmath.isfinite(number := complex(sigma)):
        raise ValueError(f"{_NAME}: sigma must be a finite number, not {sigma!r}")
    return number if number.imag else number.real


def _inverted_rank(rank: Rank, distance: complex) -> float:
    return rank(1 / distance if distance else complex(math.inf))
