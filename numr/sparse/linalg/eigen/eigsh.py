"""Wu and Simon's thick-restart Lanczos method."""

from __future__ import annotations

import math
from typing import Any

from numr import ops
from numr.contract import real_dtype
from numr.core.array import ArrayLike
from numr.sparse.linalg.eigen.pencil import Pencil
from numr.sparse.linalg.eigen.search import Rank, Search, settings_of
from numr.sparse.linalg.iterative.arguments import as_real, check_choice

_NAME = "eigsh"
_RANKS: dict[str, Rank] = {"LM": lambda w: -abs(w), "SM": abs, "LA": lambda w: -w, "SA": lambda w: w}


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
    space, settings = pencil.space, settings_of(_NAME, pencil.order, k, ncv, maxiter, tol, rng)
    search, count = (
        Search(_NAME, space, pencil.transform(mode, which != "SM"), True, settings),
        settings.wanted,
    )
    ends = [("LA", count - count // 2), ("SA", count // 2)] if which == "BE" else [(which, count)]
    is_complete, chosen = True, list[int]()
    for end, number in ends:
        is_complete &= search.find(_RANKS[end], number, pencil.guess)
        chosen += search.take(_RANKS[end], number)
    pairs = sorted((_eigenvalue(search.values[at], pencil.sigma, mode), at) for at in chosen)
    values = ops.asarray([value for value, _ in pairs], real_dtype(space.dtype), device=space.device)
    rows = search.locked[ops.asarray([at for _, at in pairs], int, device=space.device)]
    values, vectors = pencil.checked(values, rows.T, is_complete, settings)
    return (values, vectors) if return_eigenvectors else values


def _eigenvalue(transformed: float, sigma: float | None, mode: str) -> float:
    if sigma is None:
        return transformed
    if (denominator := transformed if mode == "normal" else transformed - 1) == 0:
        return math.inf
    return sigma + {"normal": 1, "buckling": sigma, "cayley": 2 * sigma}[mode] / denominator
