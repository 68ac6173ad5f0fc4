"""Knyazev's locally optimal block preconditioned conjugate gradients, on an orthonormal basis."""

from __future__ import annotations

import math
from typing import Any

from numr import ops
from numr.contract import can_cast
from numr.core.array import Array, ArrayLike
from numr.core.device import Device
from numr.core.errors import LinAlgError
from numr.sparse.linalg.eigen.blocks import Block, Multiply, inner_products, orthonormalised, row_norms
from numr.sparse.linalg.eigen.errors import NoConvergenceError
from numr.sparse.linalg.eigen.search import columns_at
from numr.sparse.linalg.eigen.subspace import Subspace
from numr.sparse.linalg.iterative.arguments import (
    as_count,
    as_inverse,
    as_real,
    companion,
    device_among,
    working_dtype,
)
from numr.sparse.linalg.iterative.probing import random_vectors, size_of
from numr.sparse.linalg.iterative.progress import History
from numr.sparse.linalg.iterative.space import Space
from numr.sparse.linalg.matrix_operators import MatrixOperator, from_functions
from numr.sparse.linalg.operators import LinearOperator

_NAME = "lobpcg"
#: Products are updated along with their vectors, and taken afresh this often.
_REFRESH_PERIOD = 100
#: A residual of so many roundings of the matrix may be the least there is, and gets so many more iterations.
_ROUNDINGS, _MOST_FUTILE = 100, 50


def lobpcg(
    A: Any,
    X: ArrayLike,
    B: Any = None,
    M: Any = None,
    Y: ArrayLike | None = None,
    tol: float | None = None,
    maxiter: int | None = None,
    largest: bool = True,
    verbosityLevel: int = 0,
    retLambdaHistory: bool = False,
    retResidualNormsHistory: bool = False,
    restartControl: int = 20,
) -> tuple[Any, ...]:
    """Return the largest or smallest eigenvalues of a Hermitian `A @ x = w * B @ x`, and their vectors.

    The columns of `X` are the guesses, and the results begin with the most extreme. `M` approximates the
    inverse of `A`, and the search is `B`-orthogonal to the columns of `Y`. Each residual's norm must fall to
    `tol` within `maxiter` iterations, by default `10 * n`, or else it raises `NoConvergenceError`.

    >>> from numr.sparse import diags_array
    >>> lobpcg(diags_array([4.0, 1.0, 3.0, 2.0]), [[1.0], [1.0], [1.0], [1.0]], largest=False)[0].round(9)
    Array([1.])
    """
    device = device_among(_NAME, A, X, B, M, Y)
    guesses = _as_columns("X", X, None, device)
    order, count = guesses.shape
    a, b = (companion(_NAME, what, _on_blocks(x, order), order, device) for what, x in (("A", A), ("B", B)))
    inverse = as_inverse(_NAME, "M", _on_blocks(M, order), order, device)
    constraints = None if Y is None else _as_columns("Y", Y, order, device)
    if a is None:
        raise TypeError(f"{_NAME}: A must be a matrix or an operator, not None")
    dtype = working_dtype(device, (a, b, guesses), (inverse, constraints))
    tolerance = None if tol is None or (number := as_real(_NAME, "tol", tol)) <= 0 else number
    limit = as_count(_NAME, "maxiter", maxiter, max(10 * order, 200))
    iteration = _Iteration(
        Space(ops.empty(order, dtype, device=device)), a, b, inverse, bool(largest), tolerance
    )
    iteration.start(
        guesses.T.astype(dtype, order="C"), None if constraints is None else constraints.T.astype(dtype)
    )
    history = History(_NAME, bool(verbosityLevel))
    with history:
        active = iteration.run(limit, history)
    values, vectors = iteration.value_history[-1].copy(), iteration.subspace.eigenvectors.vectors.T.copy()
    if active:
        done = [at for at in range(count) if at not in active]
        raise NoConvergenceError(
            f"{_NAME}: {len(done)} of the {count} pairs converged in {history.iterations} iterations; the "
            f"worst residual is {history.residuals[-1]:.2e}. Raise maxiter or tol, or precondition with M.",
            columns_at(values, done),
            columns_at(vectors, done),
        )
    extras = (iteration.value_history, retLambdaHistory), (iteration.norm_history, retResidualNormsHistory)
    return values, vectors, *(record for record, is_wanted in extras if is_wanted)


def _as_columns(what: str, given: Any, order: int | None, device: Device) -> Array:
    columns = ops.asarray(given, device=device)
    if columns.ndim != 2 or order not in (None, len(columns)) or (order is None and not columns.size):
        raise ValueError(f"{_NAME}: {what} must have the shape (n, k), not {columns.shape}")
    if not ops.all(ops.isfinite(columns)):
        raise LinAlgError(f"{_NAME}: {what} holds NaN or infinity")
    return columns


def _on_blocks(given: Any, order: int) -> Any:
    """As in SciPy, a plain function is given whole blocks."""
    if callable(given) and not hasattr(given, "shape"):
        return from_functions((order, order), None, matmat=given, dtype=bool)
    return given


class _Iteration:
    """Its blocks hold vectors as rows, where the user's hold them as columns."""

    def __init__(
        self,
        space: Space,
        a: LinearOperator,
        b: LinearOperator | None,
        inverse: LinearOperator | None,
        largest: bool,
        tolerance: float | None,
    ) -> None:
        self._space, self._largest, self._tolerance = space, largest, tolerance
        self._multiply = self._product(a)
        self._weigh, self._precondition = (None if x is None else self._product(x) for x in (b, inverse))
        self._a_size = self._size("A", self._multiply)
        if self._weigh is not None:
            self._size("B", self._weigh)
        self._constraints: list[Block] = []
        self.value_history: list[Array] = []
        self.norm_history: list[Array] = []

    def _product(self, operator: LinearOperator) -> Multiply:
        dtype = self._space.dtype
        if isinstance(operator, MatrixOperator):
            matrix = operator.A if isinstance(operator.A, Array) else operator.A.tocsr()
            converted = matrix.astype(dtype, copy=False)
            return lambda x: (converted @ x.T).T

        def multiply(x: Array) -> Array:
            # A user's function may change its argument, or reuse its result.
            product = operator.matmat(x.T.copy(order="C"))
            if not can_cast(product.dtype, dtype, "same_kind"):
                raise TypeError(f"{_NAME}: an operator gave a complex product; make X complex")
            return product.T.astype(dtype, order="C")

        return multiply

    def _size(self, what: str, multiply: Multiply) -> float:
        def write(x: Array, out: Array) -> None:
            out[...] = multiply(x[None])[0]

        return size_of(_NAME, what, write, self._space, is_hermitian=True)

    def _orthonormal(self, x: Array, *others: Block) -> Block:
        return orthonormalised(_NAME, x, self._weigh, [*self._constraints, *others], self._space.eps)

    def start(self, guesses: Array, constraints: Array | None) -> None:
        """Guesses that depend on the others are replaced by random ones."""
        if constraints is not None and constraints.size:
            self._constraints.append(self._orthonormal(constraints))
        count, room = len(guesses), self._space.length - sum(len(x.vectors) for x in self._constraints)
        basis, draw = self._orthonormal(guesses), random_vectors(self._space)
        if len(basis.vectors) < count <= room:
            fillers = ops.stack([draw() for _ in range(count - len(basis.vectors))])
            basis = self._orthonormal(ops.concatenate((basis.vectors, fillers)))
        if len(basis.vectors) < count:
            raise ValueError(
                f"{_NAME}: X has {count} columns, but fewer directions are free of Y and seen by B"
            )
        self.subspace = Subspace(self._space, self._multiply, count, self._largest, self._weigh is not None)
        self.subspace.restart(basis)

    def _step(self, residuals: Array, active: list[int]) -> bool:
        """Return whether the residuals gave any new direction."""
        is_whole = len(active) == len(residuals)
        places = slice(len(active)) if is_whole else ops.asarray(active, device=residuals.device)
        directions = self._precondition(residuals[places]) if self._precondition else residuals[places]
        new = self._orthonormal(directions, self.subspace.basis)
        if is_moving := len(new.vectors) > 0:
            self.subspace.step(new, places)
        return is_moving

    def _measure(self) -> tuple[Array, Array, list[float], list[float]]:
        """Return the residuals, their norms, and for each the tolerance and what rounding may leave."""
        space, values, (vectors, weighed) = self._space, self.subspace.values, self.subspace.eigenvectors
        residuals = ops.fma(weighed, -values[:, None], self.subspace.images)
        for block in self._constraints:
            residuals -= inner_products(block.vectors, residuals).T @ block.weighed
        ones = [1.0] * len(values)
        lengths, weights = (
            ones if self._weigh is None else row_norms(x).tolist() for x in (vectors, weighed)
        )
        top = max(map(abs, values.tolist()))
        floors = [
            _ROUNDINGS * space.eps * max(self._a_size * x, top * y)
            for x, y in zip(lengths, weights, strict=True)
        ]
        # SciPy's default is absolute, so that any vector would pass for a matrix of small entries.
        absolute = space.length * math.sqrt(space.eps)
        relative = top * min(absolute, space.eps**0.25)
        defaults = (max(min(absolute, relative * y), floor) for y, floor in zip(weights, floors, strict=True))
        return residuals, row_norms(residuals), [self._tolerance or x for x in defaults], floors

    def run(self, limit: int, history: History) -> list[int]:
        """Return the columns whose true residuals are too large."""
        futile, age, is_stuck = 0, 0, False
        while True:
            residuals, norms, bounds, floors = self._measure()
            sizes = norms.tolist()
            active = [at for at, size in enumerate(sizes) if not size <= bounds[at]]
            ends = not active or is_stuck or history.iterations + 1 >= limit or futile == _MOST_FUTILE
            if age and (ends or age == _REFRESH_PERIOD):
                self.subspace.restart(self._orthonormal(self.subspace.basis.vectors))
                age = 0
                continue
            history.note(max(sizes), min(bounds))
            self.value_history.append(self.subspace.values.copy())
            self.norm_history.append(norms)
            if ends:
                return active
            futile += all(sizes[at] <= floors[at] for at in active)
            is_stuck, age = not self._step(residuals, active), age + 1
