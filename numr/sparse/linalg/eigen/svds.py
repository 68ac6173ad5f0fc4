"""A few singular values, by Lanczos's method on the Gram operator.

That operator is applied as two products, and dominant directions are locked before small ones are sought, so
the small among the largest singular values do not lose half their digits.
"""

from __future__ import annotations

import math
from typing import Any

from numr import linalg, ops
from numr.core.array import Array, ArrayLike
from numr.sparse.linalg.eigen.errors import NoConvergenceError
from numr.sparse.linalg.eigen.krylov import Transform
from numr.sparse.linalg.eigen.pencil import allowed_error, shortfall, times_columns
from numr.sparse.linalg.eigen.search import Goal, Search, Settings, choose, columns_at, settings_of
from numr.sparse.linalg.eigen.traced import as_asked, by_its_singular_vectors
from numr.sparse.linalg.iterative.arguments import (
    applier,
    as_vector,
    check_choice,
    device_among,
    operator_on,
    working_dtype,
)
from numr.sparse.linalg.iterative.probing import random_vectors, size_of
from numr.sparse.linalg.iterative.space import Space
from numr.sparse.linalg.operators import LinearOperator

_NAME = "svds"


@by_its_singular_vectors
def svds(
    A: Any,
    k: int = 6,
    ncv: int | None = None,
    tol: float = 0,
    which: str = "LM",
    v0: ArrayLike | None = None,
    maxiter: int | None = None,
    return_singular_vectors: bool | str = True,
    solver: str = "arpack",
    rng: Any = None,
    options: Any = None,
    *,
    random_state: Any = None,
) -> Any:
    """Return `u, s, vh` for the `k` largest singular values, or with "SM" the smallest, in ascending order.

    `v0` is as long as the shorter side. `return_singular_vectors` may be False, or "u" or "vh" as in SciPy.
    There is one method, whichever `solver` is named. The other arguments are those of `eigsh`.

    >>> svds([[3.0, 0.0, 0.0], [0.0, 0.0, -4.0]], 2, return_singular_vectors=False).round(12)
    Array([3., 4.])
    """
    check_choice(_NAME, "which", which, ("LM", "SM"))
    check_choice(_NAME, "solver", solver, ("arpack", "lobpcg", "propack"))
    check_choice(_NAME, "return_singular_vectors", return_singular_vectors, (True, False, "u", "vh"))
    if options:
        raise ValueError(f"{_NAME}: there are no options, but {options!r} was given")
    if rng is not None and random_state is not None:
        raise TypeError(f"{_NAME}: pass rng or random_state, not both")
    device = device_among(_NAME, A, v0)
    given = operator_on(_NAME, A, device)
    is_wide, side = given.shape[0] < given.shape[1], min(given.shape)
    settings = settings_of(_NAME, side, k, ncv, maxiter, tol, random_state if rng is None else rng)
    guess = None if v0 is None else as_vector(_NAME, "v0", v0, side, device)
    dtype = working_dtype(device, (given,), (guess,))
    long, short = (Space(ops.empty(length, dtype, device=device)) for length in (max(given.shape), side))
    start = None if guess is None else guess.astype(dtype, order="C")
    left, values, right, error = _triplets(given.H if is_wide else given, long, short, which, settings, start)
    u, vh = (right, ops.conj(left).T) if is_wide else (left, ops.conj(right).T)
    if error:
        raise NoConvergenceError(error, values, (u, vh))
    return as_asked(return_singular_vectors, u, values, vh)


class _Gram:
    """The adjoint times the operator, over a power of two that keeps the squares in range."""

    def __init__(self, operator: LinearOperator, images: Space, space: Space) -> None:
        self._multiply, self._back = (
            applier(operator, space.spec),
            applier(operator, images.spec, adjoint=True),
        )
        self._images, self._space, self._image = images, space, images.empty()
        self._multiply(random_vectors(space)(), self._image)
        self._unit = images.unit_near(size) if 0 < (size := images.norm(self._image)) < math.inf else 1.0
        #: A lower bound on the operator's norm.
        self.size = self._unit * math.sqrt(size_of(_NAME, "A", self._apply, space))

    def _apply(self, x: Array, out: Array) -> None:
        self._multiply(x, self._image)
        self._images.scale(1 / self._unit, self._image, self._image)
        self._back(self._image, out)
        self._space.scale(1 / self._unit, out, out)

    def eigenvectors(self, which: str, settings: Settings, start: Array | None) -> tuple[Array, bool]:
        """Return them as columns, and whether all were found."""
        space, sign = self._space, -1 if which == "LM" else 1
        noise = (4 * space.eps) ** 2
        transform = Transform(lambda x, _, out: self._apply(x, out), is_graded=which == "LM", noise=noise)
        search = Search(_NAME, space, transform, True, settings)
        goals: list[Goal] = [(lambda w: sign * w, settings.wanted)]
        is_complete = search.find_each(goals, start)
        return columns_at(search.locked.T, choose(search.values, goals)), is_complete


def _triplets(
    tall: LinearOperator, long: Space, short: Space, which: str, settings: Settings, start: Array | None
) -> tuple[Array, Array, Array, str | None]:
    """Return the triplets that converged, with their vectors as columns, and any error's message."""
    gram = _Gram(tall, long, short)
    right, is_complete = gram.eigenvectors(which, settings, start)
    left, values, turn = linalg.svd(times_columns(tall, right, short), full_matrices=False)
    left, values, right = left[:, ::-1].copy(), values[::-1].copy(), right @ ops.conj(turn).T[:, ::-1]
    allowed = allowed_error(settings, short) * max([gram.size, *values.tolist()])
    if which == "SM" and (nulls := int(ops.count_nonzero(values <= math.sqrt(short.eps) * gram.size))):
        # A null vector's image is only rounding, and says nothing of a null vector on the other side.
        others = _Gram(tall.H, short, long).eigenvectors(which, settings._replace(wanted=nulls), None)[0]
        left[:, : others.shape[1]] = others
    are_good = linalg.vector_norm(times_columns(tall.H, left, long) - right * values, axis=0) <= allowed
    if is_complete and ops.all(are_good):
        return left, values, right, None
    error = shortfall(_NAME, int(ops.count_nonzero(are_good)), len(values), settings)
    return left[:, are_good], values[are_good], right[:, are_good], error
