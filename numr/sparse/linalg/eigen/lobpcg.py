"""Knyazev's locally optimal block preconditioned conjugate gradients, on an orthonormal basis."""

from __future__ import annotations

import math
from typing import Any

from numr import linalg, ops
from numr.contract import can_cast
from numr.core.array import Array, ArrayLike
from numr.core.device import Device
from numr.core.errors import LinAlgError
from numr.sparse.linalg.eigen.blocks import Block, Multiply, adjoint_times, column_norms, orthonormalised
from numr.sparse.linalg.eigen.errors import NoConvergenceError
from numr.sparse.linalg.eigen.search import columns_at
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
    iteration.start(guesses.astype(dtype), None if constraints is None else constraints.astype(dtype))
    history = History(_NAME, bool(verbosityLevel))
    with history:
        active = iteration.run(limit, history)
    values, vectors = iteration.value_history[-1].copy(), iteration.eigenvectors().vectors.copy()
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
    """Its basis is the current eigenvectors, followed by what their last step adds to them."""

    def __init__(
        self,
        space: Space,
        a: LinearOperator,
        b: LinearOperator | None,
        inverse: LinearOperator | None,
        largest: bool,
        tolerance: float | None,
    ) -> None:
        self._space, self._sign, self._tolerance = space, -1 if largest else 1, tolerance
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
            return MatrixOperator(matrix.astype(dtype, copy=False)).matmat

        def multiply(x: Array) -> Array:
            # A user's function may change its argument, or reuse its result.
            product = operator.matmat(x.copy())
            if not can_cast(product.dtype, dtype, "same_kind"):
                raise TypeError(f"{_NAME}: an operator gave a complex product; make X complex")
            return product.astype(dtype)

        return multiply

    def _size(self, what: str, multiply: Multiply) -> float:
        def write(x: Array, out: Array) -> None:
            out[...] = multiply(x[:, None])[:, 0]

        return size_of(_NAME, what, write, self._space, is_hermitian=True)

    def _orthonormal(self, x: Array, *others: Block) -> Block:
        return orthonormalised(_NAME, x, self._weigh, [*self._constraints, *others], self._space.eps)

    def start(self, guesses: Array, constraints: Array | None) -> None:
        """Guesses that depend on the others are replaced by random ones."""
        if constraints is not None and constraints.size:
            self._constraints.append(self._orthonormal(constraints))
        self._count = count = guesses.shape[1]
        room = self._space.length - sum(block.width for block in self._constraints)
        basis, draw = self._orthonormal(guesses), random_vectors(self._space)
        if basis.width < count <= room:
            fillers = ops.stack([draw() for _ in range(count - basis.width)], axis=1)
            basis = basis.beside(self._orthonormal(fillers, basis))
        if basis.width < count:
            raise ValueError(
                f"{_NAME}: X has {count} columns, but fewer directions are free of Y and seen by B"
            )
        self._refresh(basis)

    def eigenvectors(self) -> Block:
        return self._basis.map(lambda x: x[:, : self._count])

    def _refresh(self, basis: Block) -> None:
        images = self._multiply(basis.vectors)
        values, vectors = self._diagonalised(adjoint_times(basis.vectors, images))
        self._adopt(basis, images, values, vectors, ops.diag(values).astype(vectors.dtype))
        self._age = 0

    def _diagonalised(self, projection: Array) -> tuple[Array, Array]:
        if not ops.all(ops.isfinite(projection)):
            raise LinAlgError(f"{_NAME}: a product with A holds NaN or infinity")
        values, vectors = linalg.eigh(self._sign * projection, UPLO="U")
        return self._sign * values, vectors

    def _adopt(self, basis: Block, images: Array, values: Array, weights: Array, projection: Array) -> None:
        self._basis, self._images = basis.times(weights), images @ weights
        self._values, self._projection = values[: self._count], projection

    def _step(self, residuals: Array, active: list[int]) -> bool:
        """Return whether the residuals gave any new direction."""
        count, places = self._count, ops.asarray(active, device=residuals.device)
        directions = residuals if len(active) == count else ops.take(residuals, places, axis=1)
        new = self._orthonormal(
            self._precondition(directions) if self._precondition else directions, self._basis
        )
        if not new.width:
            return False
        old, basis, images = self._basis.width, self._basis.beside(new), self._multiply(new.vectors)
        projection = ops.zeros((basis.width,) * 2, images.dtype, device=images.device)
        projection[:old, :old], projection[:, old:] = self._projection, adjoint_times(basis.vectors, images)
        values, vectors = self._diagonalised(projection)
        # The next basis spans the active vectors as they were too. It inherits orthonormality.
        rest = vectors[:, count:]
        turn = linalg.qr(ops.conj(rest[places]).T).Q
        weights = ops.concatenate((vectors[:, :count], rest @ turn), axis=1)
        following = ops.zeros((weights.shape[1],) * 2, images.dtype, device=images.device)
        following[:count, :count] = ops.diag(values[:count])
        following[count:, count:] = adjoint_times(turn, values[count:, None] * turn)
        self._adopt(basis, ops.concatenate((self._images, images), axis=1), values, weights, following)
        self._age += 1
        return True

    def _measure(self) -> tuple[Array, Array, list[float], list[float]]:
        """Return the residuals, their norms, and for each the tolerance and what rounding may leave."""
        space, (vectors, weighed) = self._space, self.eigenvectors()
        residuals = self._images[:, : self._count] - weighed * self._values
        for block in self._constraints:
            residuals -= block.weighed @ adjoint_times(block.vectors, residuals)
        ones = [1.0] * self._count
        lengths, weights = (
            ones if self._weigh is None else column_norms(x).tolist() for x in (vectors, weighed)
        )
        top = max(map(abs, self._values.tolist()))
        floors = [
            _ROUNDINGS * space.eps * max(self._a_size * x, top * y)
            for x, y in zip(lengths, weights, strict=True)
        ]
        # SciPy's default is absolute, so that any vector would pass for a matrix of small entries.
        absolute = space.length * math.sqrt(space.eps)
        relative = top * min(absolute, space.eps**0.25)
        defaults = (max(min(absolute, relative * y), floor) for y, floor in zip(weights, floors, strict=True))
        return residuals, column_norms(residuals), [self._tolerance or x for x in defaults], floors

    def run(self, limit: int, history: History) -> list[int]:
        """Return the columns whose true residuals are too large."""
        futile, is_stuck = 0, False
        while True:
            residuals, norms, bounds, floors = self._measure()
            sizes = norms.tolist()
            active = [at for at, size in enumerate(sizes) if not size <= bounds[at]]
            ends = not active or is_stuck or history.iterations + 1 >= limit or futile == _MOST_FUTILE
            if self._age and (ends or self._age == _REFRESH_PERIOD):
                self._refresh(self._orthonormal(self._basis.vectors))
                continue
            history.note(max(sizes), min(bounds))
            self.value_history.append(self._values.copy())
            self.norm_history.append(norms)
            if ends:
                return active
            futile += all(sizes[at] <= floors[at] for at in active)
            is_stuck = not self._step(residuals, active)
