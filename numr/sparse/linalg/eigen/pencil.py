"""The problem `A x = w M x`: its operands, an operator that brings out the wanted `w`, and residuals."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from numr import linalg, ops
from numr.contract import complex_dtype, promote
from numr.core.array import Array
from numr.core.errors import SingularMatrixError
from numr.sparse.diagonals import eye_array
from numr.sparse.linalg.eigen.errors import NoConvergenceError
from numr.sparse.linalg.eigen.inverses import solver_for
from numr.sparse.linalg.eigen.krylov import Transform
from numr.sparse.linalg.eigen.search import Goal, Rank, Settings
from numr.sparse.linalg.iterative.arguments import (
    applier,
    as_inverse,
    as_vector,
    companion,
    device_among,
    square_operator,
    working_dtype,
)
from numr.sparse.linalg.iterative.probing import size_of
from numr.sparse.linalg.iterative.space import Space
from numr.sparse.linalg.matrix_operators import MatrixOperator
from numr.sparse.linalg.operators import Applier, LinearOperator

#: A shift that is exactly an eigenvalue is lowered by so many roundings of the matrix.
_NUDGE = 256
#: The true residual is measured in another norm than the iteration's, against an estimate of the matrix's.
_LEEWAY = 30
#: What a semidefinite M cannot see of a Ritz vector is up to this many times its residual.
_MOST_DRIFT = 100
#: True residuals of more roundings than this are worth another attempt, if the shift may be to blame.
_SPOILT = 1000
#: What should be a zero eigenvalue of M can seem so many roundings large, beside the least ones of A.
_NULL_MASS = 64
#: A shift that steps aside goes this share of the way to the farthest wanted eigenvalue.
_STEP_ASIDE = 0.003


class Pairs(NamedTuple):
    values: Array
    vectors: Array
    is_complete: bool
    #: The eigenvalues of the `transform` that were met, wanted or not.
    transformed: list[Any]


class Pencil:
    def __init__(
        self, name: str, a: Any, m: Any, sigma: Any, v0: Any, m_inverse: Any, inverse: Any, is_hermitian: bool
    ) -> None:
        if m_inverse is not None and (m is None or sigma is not None):
            raise ValueError(f"{name}: Minv is used only with M, and without sigma")
        if inverse is not None and sigma is None:
            raise ValueError(f"{name}: OPinv is used only with sigma")
        device = device_among(name, a, m, v0, m_inverse, inverse)
        self._name, self._is_hermitian, self.sigma = name, is_hermitian, sigma
        #: How far `sigma` has stepped below the number that the eigenvalues are to be near.
        self._stepped = 0.0
        self.a = square_operator(name, a, device)
        self.order = order = self.a.shape[0]
        self.m = companion(name, "M", m, order, device)
        what, given = ("Minv", m_inverse) if sigma is None else ("OPinv", inverse)
        self._inverse = as_inverse(name, what, given, order, device)
        guess = None if v0 is None else as_vector(name, "v0", v0, order, device)
        dtype = working_dtype(device, (self.a, self.m), (guess, self._inverse))
        self.is_complex = working_dtype(device, (self.a, self.m), ()).kind == "c" or isinstance(
            sigma, complex
        )
        dtype = complex_dtype(dtype) if isinstance(sigma, complex) else dtype
        self.guess = None if guess is None else guess.astype(dtype, order="C")
        self.space = space = Space(ops.empty(order, dtype, device=device))
        self._times_a = applier(self.a, space.spec)
        self._times_m = None if self.m is None else applier(self.m, space.spec)
        self._a_size = size_of(name, "A", self._times_a, space, is_hermitian)
        self._m_size = (
            1.0 if self._times_m is None else size_of(name, "M", self._times_m, space, is_hermitian)
        )
        if not self._m_size:
            raise SingularMatrixError(f"{name}: M is zero, so there is no finite eigenvalue")

    def transform(self, mode: str = "normal", is_graded: bool = True, for_lanczos: bool = False) -> Transform:
        """Return the operator whose eigenvalues are `w`, or else those that `mode` names.

        Only `for_lanczos` does it come with the inner product in which it is Hermitian.
        """
        times_a, times_m, space = self._times_a, self._times_m, self.space
        if self.sigma is None and times_m is None:
            return Transform(lambda x, _, out: times_a(x, out))
        solve, work = self._solve, space.empty()
        first = times_a if self.sigma is None else times_m

        def in_two_steps(x: Array, _: Array, out: Array) -> None:
            (first or space.copy)(x, work)
            solve(work, out)

        def from_weighed(x: Array, weighed: Array, out: Array) -> None:
            solve(weighed, out)
            if mode == "cayley":
                space.add(2 * self.sigma, x, out, out)

        if self.sigma is None or not for_lanczos:
            is_graded &= self.sigma is not None
            return Transform(in_two_steps, times_m if for_lanczos else None, is_graded=is_graded)
        if mode == "buckling":
            return Transform(from_weighed, times_a, "A", is_graded=is_graded)
        longest = _MOST_DRIFT / math.sqrt(self._m_size) if times_m and mode == "normal" else None
        return Transform(from_weighed, times_m, longest=longest, is_graded=is_graded)

    @cached_property
    def _solve(self) -> Applier:
        name, space = self._name, self.space
        if self._inverse is not None:
            return applier(self._inverse, space.spec)
        if self.sigma is None:
            assert self.m is not None
            m = MatrixOperator(self._entries(self.m)) if isinstance(self.m, MatrixOperator) else self.m
            try:
                return solver_for(name, "M; pass Minv", m, self._m_size, space, self._is_hermitian)
            except SingularMatrixError:
                raise SingularMatrixError(
                    f"{name}: M is singular, which is allowed only with sigma"
                ) from None
        for _ in range(2):
            size = self._a_size + abs(self.sigma) * self._m_size
            try:
                return solver_for(
                    name, "A - sigma M; pass OPinv", self._shifted(), size, space, self._is_hermitian
                )
            except SingularMatrixError:
                self.sigma -= _NUDGE * space.eps * (size or 1) / self._m_size
        raise SingularMatrixError(
            f"{name}: A - sigma M is singular for every sigma: they share a null vector"
        )

    def _entries(self, operator: MatrixOperator) -> Any:
        return operator.A.astype(self.space.dtype, copy=False)

    def _shifted(self) -> LinearOperator:
        a, space = self.a, self.space
        if self.sigma == 0 and isinstance(a, MatrixOperator):
            return MatrixOperator(self._entries(a))
        m = self.m or MatrixOperator(
            eye_array(self.order, dtype=space.dtype, format="csr", device=space.device)
        )
        if isinstance(a, MatrixOperator) and isinstance(m, MatrixOperator):
            return MatrixOperator(self._entries(a) - self.sigma * self._entries(m))
        return a - self.sigma * m

    def repaired(self, methods: Sequence[Callable[[], Pairs]], settings: Settings) -> Pairs:
        """Return the pairs of the first method, or better ones if a shift at an eigenvalue has spoilt them.

        A solve's rounding grows with its result, which is huge there. It swamps the other eigenvectors unless
        they are orthogonal to that one, and the cure is to move the shift. Among the copies of a repeated
        value it breaks the symmetry, and the cure is a later method, which needs none.
        """
        pairs = methods[0]()
        is_factored = self._inverse is None and all(
            isinstance(x, MatrixOperator) for x in (self.a, self.m or self.a)
        )
        spoilt = max(_LEEWAY * settings.tolerance, _SPOILT * self.space.eps)
        allowed = spoilt if is_factored else allowed_error(settings, self.space)
        for number, method in enumerate(methods if self.sigma is not None else []):
            greatest = max(map(abs, pairs.transformed), default=0.0)
            if not (pairs.is_complete and len(pairs.values)) or ops.all(self._are_within(allowed, pairs)):
                break
            step = _STEP_ASIDE * max(abs(value - self.sigma) for value in pairs.values.tolist())
            if self._inverse is None and step * greatest > 2:
                self.sigma, self._stepped = self.sigma - step, self._stepped + step
                del self._solve
                pairs = method()
            elif number and greatest * self._a_size * self.space.eps**0.25 > self._m_size:
                pairs = method()
        return pairs

    def aimed(self, goals: list[Goal]) -> list[Goal]:
        """Return goals that rank the `transform`'s eigenvalues as they were before any step aside."""

        def as_before(rank: Rank) -> Rank:
            return lambda value: rank(value / ((1 - self._stepped * value) or self.space.eps))

        return [(as_before(rank), count) for rank, count in goals] if self._stepped else goals

    def _are_within(self, allowed: float, pairs: Pairs) -> Array:
        values, vectors = pairs.values, pairs.vectors
        weighed = vectors if self.m is None else times_columns(self.m, vectors, self.space)
        residuals = linalg.vector_norm(times_columns(self.a, vectors, self.space) - weighed * values, axis=0)
        sizes = self._a_size + (abs(values) + abs(self.sigma or 0)) * self._m_size
        return residuals <= allowed * sizes * linalg.vector_norm(vectors, axis=0)

    def checked(self, pairs: Pairs, settings: Settings) -> tuple[Array, Array]:
        """Return the pairs if they are all there, and their true residuals bear the iteration out."""
        values, vectors, is_complete, _ = pairs
        are_good = self._are_within(allowed_error(settings, self.space), pairs)
        if is_complete and len(values) == settings.wanted and ops.all(are_good):
            return values, vectors
        message = shortfall(self._name, int(ops.count_nonzero(are_good)), len(values), settings)
        raise NoConvergenceError(message, values[are_good], vectors[:, are_good])

    def is_finite(self, value: complex) -> bool:
        """A singular M has infinite eigenvalues, which rounding makes merely huge."""
        return abs(value) * self._m_size * _NULL_MASS * self.space.eps <= (self._a_size or self._m_size)

    def beyond_rounding(self, inverted: list[Any]) -> list[int]:
        """Return the places of those values `1 / (w - sigma)` that are not zero but for rounding."""
        eps, greatest = self.space.eps, max(map(abs, inverted), default=0.0)
        # A shift that is almost an eigenvalue gives one huge value, whose rounding does not reach the rest.
        scale = min(greatest, self._m_size / (math.sqrt(eps) * (self._a_size or 1)))
        return [at for at, value in enumerate(inverted) if abs(value) > _NUDGE * eps * scale]

    def inverted(self, value: complex) -> Any:
        """Return the eigenvalue of the usual `transform` that belongs to `value`, before any step aside."""
        if self.sigma is None:
            return value
        asked = self.sigma + self._stepped
        return 1 / (value - asked) if value != asked else math.inf


def times_columns(operator: LinearOperator, columns: Array, space: Space) -> Array:
    """A user's real operator need not take complex vectors, and a solver's dtype outranks its products'."""
    if columns.dtype.kind != space.dtype.kind:
        real, imaginary = (times_columns(operator, x.copy(), space) for x in (columns.real, columns.imag))
        return real + 1j * imaginary
    if isinstance(operator, MatrixOperator):
        if promote(operator.dtype, columns.dtype) not in space.device._backend.dtypes:
            operator = MatrixOperator(operator.A.astype(space.dtype))
        return operator.matmat(columns).astype(space.dtype, copy=False)
    # Vector by vector, as in the iteration: a `matvec` is seldom written for anything else.
    rows, multiply = (
        ops.empty((columns.shape[1], operator.shape[0]), space.dtype, device=space.device),
        applier(operator, space.spec),
    )
    for column, row in zip(columns.T, rows, strict=True):
        multiply(column.copy(), row)
    return rows.T


def allowed_error(settings: Settings, space: Space) -> float:
    return max(_LEEWAY * settings.tolerance, math.sqrt(space.eps))


def shortfall(name: str, good: int, locked: int, settings: Settings) -> str:
    count = f"{name}: {good} of the {settings.wanted} pairs converged"
    if good < locked:
        return (
            f"{count}. The true residuals of others are too large, so the products or solves are too "
            "inaccurate for this tol, or M is nearly singular."
        )
    if good >= settings.wanted:
        count += ", but a repeated value may have more copies, which were not ruled out"
    return (
        f"{count} within maxiter={settings.most_restarts} restarts, or there are no more. "
        "Raise maxiter, ncv or tol. For small or interior eigenvalues, pass sigma."
    )
