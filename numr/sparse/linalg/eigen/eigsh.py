"""Wu and Simon's thick-restart Lanczos method."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

from numr import linalg, ops
from numr.contract import real_dtype
from numr.core.array import Array, ArrayLike
from numr.sparse.linalg.eigen.blocks import orthonormalised
from numr.sparse.linalg.eigen.krylov import DriftError
from numr.sparse.linalg.eigen.pencil import Pencil, times_columns
from numr.sparse.linalg.eigen.search import Goal, Rank, Search, Settings, choose, columns_at, settings_of
from numr.sparse.linalg.iterative.arguments import as_real, check_choice

_NAME = "eigsh"
_RANKS: dict[str, Rank] = {
    "LM": lambda w: -abs(w),
    "SM": abs,
    "LA": lambda w: -w.real,
    "SA": lambda w: w.real,
}
#: Eigenvalues with the places of their vectors among some columns, and whether that is all of them.
_Found: TypeAlias = tuple[list[tuple[float, int]], Array, bool]


def eigsh(
    A: Any,
    k: int = 6,
    M: Any = None,
    sigma: float | None = None,
    which: str = "LM",
    v0: ArrayLike | None = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    Minv: Any = None,
    OPinv: Any = None,
    mode: str = "normal",
    rng: Any = None,
) -> Any:
    """Return `k` eigenvalues of a Hermitian `A @ x = w * M @ x`, ascending, and `M`-orthonormal vectors.

    `which` is "LM" or "SM" for the largest or smallest magnitudes, "LA" or "SA" for the largest or smallest
    values, or "BE" for both ends. With `sigma` it speaks of `1 / (w - sigma)`, so "LM" finds the eigenvalues
    nearest to `sigma`. A repeated eigenvalue comes as often as it occurs, and the start is seeded, by `rng`.

    >>> from numr.sparse import diags_array
    >>> eigsh(diags_array([1.0, 5.0, 2.0, 5.0, 3.0]), 3, return_eigenvectors=False).round(12)
    Array([3., 5., 5.])
    """
    check_choice(_NAME, "which", which, (*_RANKS, "BE"))
    check_choice(_NAME, "mode", mode, ("normal", "buckling", "cayley"))
    shift = None if sigma is None else as_real(_NAME, "sigma", sigma)
    if mode != "normal" and not shift:
        raise ValueError(f"{_NAME}: mode={mode!r} needs a sigma other than 0, not {sigma}")
    pencil = Pencil(_NAME, A, M, shift, v0, Minv, OPinv, is_hermitian=True)
    settings = settings_of(_NAME, pencil.order, k, ncv, maxiter, tol, rng)
    count, is_graded = settings.wanted, which != "SM"
    ends = [("LA", count - count // 2), ("SA", count // 2)] if which == "BE" else [(which, count)]
    goals = [(_RANKS[end], number) for end, number in ends]
    try:
        pairs, columns, is_complete = _by_lanczos(pencil, mode, is_graded, goals, settings)
    except DriftError:
        pairs, columns, is_complete = _by_arnoldi(pencil, is_graded, goals, settings)
    pairs = sorted(pair for pair in pairs if pencil.is_finite(pair[0]))
    values = ops.asarray([value for value, _ in pairs], real_dtype(columns.dtype), device=columns.device)
    values, vectors = pencil.checked(
        values, columns_at(columns, [at for _, at in pairs]), is_complete, settings
    )
    return (values, vectors) if return_eigenvectors else values


def _by_lanczos(pencil: Pencil, mode: str, is_graded: bool, goals: list[Goal], settings: Settings) -> _Found:
    search = Search(_NAME, pencil.space, pencil.transform(mode, is_graded, for_lanczos=True), True, settings)
    is_complete = search.find_each(goals, pencil.guess)
    pairs = [(_eigenvalue(search.values[at], pencil.sigma, mode), at) for at in choose(search.values, goals)]
    return pairs, search.locked.T, is_complete


def _by_arnoldi(pencil: Pencil, is_graded: bool, goals: list[Goal], settings: Settings) -> _Found:
    """Where M is nearly singular, the plain inner product is the safe one, although it hides the symmetry."""
    space, m = pencil.space, pencil.m
    assert m is not None
    search = Search(_NAME, space, pencil.transform(is_graded=is_graded), False, settings)
    is_complete = search.find_each(goals, pencil.guess)
    finite = columns_at(search.locked.T, pencil.beyond_rounding(search.values)).T
    basis = orthonormalised(_NAME, finite, lambda x: times_columns(m, x.T, space).T, [], space.eps).vectors.T
    values, weights = linalg.eigh(basis.T.conj() @ times_columns(pencil.a, basis, space))
    numbers = values.tolist()
    pairs = [(numbers[at], at) for at in choose([pencil.inverted(w) for w in numbers], goals)]
    return pairs, basis @ weights, is_complete


def _eigenvalue(transformed: float, sigma: float | None, mode: str) -> float:
    if sigma is None:
        return transformed
    if (denominator := transformed if mode == "normal" else transformed - 1) == 0:
        return math.inf
    return sigma + {"normal": 1, "buckling": sigma, "cayley": 2 * sigma}[mode] / denominator
