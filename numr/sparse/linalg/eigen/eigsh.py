"""Wu and Simon's thick-restart Lanczos method."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from numr import linalg, ops
from numr.contract import real_dtype
from numr.core.array import Array, ArrayLike
from numr.sparse.linalg.eigen.blocks import orthonormalised
from numr.sparse.linalg.eigen.krylov import DriftError
from numr.sparse.linalg.eigen.pencil import Pairs, Pencil, times_columns
from numr.sparse.linalg.eigen.search import Goal, Rank, Search, Settings, choose, columns_at, settings_of
from numr.sparse.linalg.eigen.traced import by_its_eigenvectors
from numr.sparse.linalg.iterative.arguments import as_real, check_choice

_NAME = "eigsh"
_RANKS: dict[str, Rank] = {
    "LM": lambda w: -abs(w),
    "SM": abs,
    "LA": lambda w: -w.real,
    "SA": lambda w: w.real,
}


@by_its_eigenvectors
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
    problem = pencil, is_graded, goals, settings
    methods = partial(_by_lanczos, mode, *problem), partial(_by_arnoldi, *problem)
    pairs = pencil.repaired(methods, settings) if mode == "normal" else methods[0]()
    values, vectors = pencil.checked(pairs, settings)
    return (values, vectors) if return_eigenvectors else values


def _by_lanczos(mode: str, pencil: Pencil, is_graded: bool, goals: list[Goal], settings: Settings) -> Pairs:
    search = Search(_NAME, pencil.space, pencil.transform(mode, is_graded, for_lanczos=True), True, settings)
    try:
        is_complete = search.find_each(aims := pencil.aimed(goals), pencil.guess)
    except DriftError:
        return _by_arnoldi(pencil, is_graded, goals, settings)
    found = [(_eigenvalue(search.values[at], pencil.sigma, mode), at) for at in choose(search.values, aims)]
    return Pairs(*_ascending(pencil, found, search.locked.T), is_complete, search.values)


def _by_arnoldi(pencil: Pencil, is_graded: bool, goals: list[Goal], settings: Settings) -> Pairs:
    """This needs neither a definite M nor symmetric rounding errors, since it ignores the symmetry."""
    space, m = pencil.space, pencil.m
    search = Search(_NAME, space, pencil.transform(is_graded=is_graded), False, settings)
    is_complete, basis = search.find_each(pencil.aimed(goals), pencil.guess), search.locked.T
    if m is not None:
        finite = columns_at(basis, pencil.beyond_rounding(search.values)).T
        basis = orthonormalised(
            _NAME, finite, lambda x: times_columns(m, x.T, space).T, [], space.eps
        ).vectors.T
    values, weights = linalg.eigh(basis.T.conj() @ times_columns(pencil.a, basis, space))
    numbers = values.tolist()
    found = [(numbers[at], at) for at in choose([pencil.inverted(w) for w in numbers], goals)]
    return Pairs(*_ascending(pencil, found, basis @ weights), is_complete, search.values)


def _ascending(pencil: Pencil, found: list[tuple[float, int]], columns: Array) -> tuple[Array, Array]:
    """Each value that was `found` comes with the place of its vector. Infinite ones are left out."""
    finite = sorted(pair for pair in found if pencil.is_finite(pair[0]))
    values = ops.asarray([value for value, _ in finite], real_dtype(columns.dtype), device=columns.device)
    return values, columns_at(columns, [at for _, at in finite])


def _eigenvalue(transformed: float, sigma: float | None, mode: str) -> float:
    if sigma is None:
        return transformed
    if (denominator := transformed if mode == "normal" else transformed - 1) == 0:
        return math.inf
    return sigma + {"normal": 1, "buckling": sigma, "cayley": 2 * sigma}[mode] / denominator
