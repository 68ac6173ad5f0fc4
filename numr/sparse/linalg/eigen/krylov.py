"""A Krylov decomposition `T V = V H + v b`, in the complement of some locked vectors.

`V` grows by Arnoldi's step, or Lanczos's if `T` is Hermitian, and shrinks to an invariant subspace of `H`.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from numr import ops
from numr.core.array import Array
from numr.core.errors import LinAlgError, NotPositiveDefiniteError
from numr.sparse.linalg.iterative.basis import Basis, length_of
from numr.sparse.linalg.iterative.space import Space, Term
from numr.sparse.linalg.operators import Applier

#: A pass of Gram-Schmidt that leaves this share of a vector has made it orthogonal to working precision.
_SAFE_SHARE = 0.7
_MOST_PASSES = 3


class DriftError(Exception):
    """The vectors are growing in directions that their inner product cannot see."""


class Transform(NamedTuple):
    """The operator whose extreme eigenvalues are sought, and the inner product that suits it."""

    #: `(x, weigh(x), out)`
    apply: Callable[[Array, Array, Array], None]
    #: The product with the matrix of the inner product, and that matrix's name, unless it is the identity.
    weigh: Applier | None = None
    weight_name: str = "M"
    #: If that matrix may be singular, the length of a unit vector from which `DriftError` is raised.
    longest: float | None = None
    #: Whether its products stay accurate on their own scale once the dominant directions are projected out.
    is_graded: bool = False
    #: What is left even then, as a share of the greatest eigenvalue.
    noise: float = 0.0


def _without_neighbours(alpha: Term, beta: Term, x: Term, last: Term, before: Term) -> tuple[Term]:
    return (x - (alpha * last + beta * before),)


class Krylov:
    """The rows of its basis are the `locked` vectors, the `size` columns of `V`, and then `v`."""

    def __init__(
        self,
        name: str,
        space: Space,
        transform: Transform,
        is_hermitian: bool,
        draw: Callable[[], Array],
        locked: Array,
        capacity: int,
    ) -> None:
        self._name, self._space, self._transform, self._draw = name, space, transform, draw
        self._is_hermitian, self._first = is_hermitian, len(locked)
        self._capacity = capacity = min(capacity, space.length - len(locked))
        self._basis = Basis(space, len(locked) + capacity + 1)
        self._basis.matrix[: len(locked)] = locked
        self._weighed = None if transform.weigh is None else space.empty()
        self._subtract = space.update(_without_neighbours, 2)
        #: `H` with `b` below it. Of a Hermitian one, only the lower triangle is kept.
        self._projection = np.zeros((capacity + 1, capacity), space.dtype.storage)
        self.size, self._coupling = 0, 0.0
        #: Whether there is no direction left to add, so that the eigenvalues of `H` are all there are.
        self.is_exhausted = False
        #: The logarithm of the product of the norms by which new vectors were divided.
        self.log_divisor = 0.0

    def start(self, vector: Array | None) -> None:
        self.is_exhausted = not self._begin_chain(self._first, vector)

    @property
    def is_full(self) -> bool:
        return self.size == self._capacity

    def extend(self, steps: int) -> None:
        """Add so many vectors, if there is room."""
        vectors, space, goal = self._basis.vectors, self._space, min(self.size + steps, self._capacity)
        while self.size < goal and not self.is_exhausted:
            column, row = self.size, self._first + self.size
            last, new = vectors[row], vectors[row + 1]
            weighed = last if self._weighed is None else self._weighed
            self._transform.apply(last, weighed, new)
            if self._is_hermitian:
                # With its neighbours gone first, one pass over the whole basis is nearly always enough.
                alpha, beta = space.dot(weighed, new).real, self._coupling
                self._subtract(alpha, beta, new, last, vectors[row - 1] if beta else last, new)
                parts, length = self._orthonormalise(row + 1, math.hypot(alpha, beta))
                self._projection[column, column] = alpha + parts[-1].real
            else:
                parts, length = self._orthonormalise(row + 1)
                self._projection[: column + 1, column] = parts[self._first :]
            self._projection[column + 1, column] = self._coupling = length
            self.log_divisor += math.log(length) if length else -math.inf
            self.size += 1
            if not length:
                self.is_exhausted = not self._begin_chain(row + 1, None)

    def projection(self) -> tuple[Array, float]:
        """Return `H` of a basis that has just been extended, and the last element of `b`, its only one."""
        square = ops.asarray(self._projection[: self.size, : self.size], device=self._space.device)
        return square.real if self._is_hermitian else square, self._coupling

    def combined(self, weights: Array) -> Array:
        """Return `(V @ weights).T`."""
        return (
            weights.T.astype(self._space.dtype, copy=False)
            @ self._basis.matrix[self._first :][: len(weights)]
        )

    def shrink(self, weights: Array, block: Array) -> None:
        """Replace `V` by `V @ weights`, whose orthonormal columns have `H @ weights == weights @ block`."""
        first, count, vectors = self._first, len(block), self._basis.vectors
        self._basis.matrix[first : first + count] = self.combined(weights)
        self._space.copy(vectors[first + self.size], vectors[first + count])
        self._projection[...] = 0
        self._projection[:count, :count] = block.to_numpy()
        self._projection[count, :count] = (self._coupling * weights[-1]).to_numpy()
        self.size, self._coupling = count, 0.0

    def _begin_chain(self, row: int, given: Array | None) -> bool:
        """Put a new direction in a row, and return whether there was one."""
        if row == self._space.length:
            return False
        self._space.copy(self._draw() if given is None else given, self._basis.vectors[row])
        return bool(self._orthonormalise(row)[1])

    def _orthonormalise(self, row: int, removed: float = 0.0) -> tuple[list[Any], float]:
        """Return a row's parts along those before, and the length of the rest, or 0 if it is rounding."""
        space, vector, weigh = self._space, self._basis.vectors[row], self._transform.weigh
        weighed = vector if self._weighed is None else self._weighed
        if weigh is not None:
            weigh(vector, weighed)
        total: list[Any] = []
        for _ in range(_MOST_PASSES):
            parts = self._basis.project_out(row, vector, weighed)
            total = [a + b for a, b in zip(total, parts, strict=True)] if total else parts
            shed = length_of(parts)
            removed = max(removed, shed)
            length = self._length(vector, weighed, removed)
            if not math.hypot(length, shed) < math.inf:
                raise LinAlgError(f"{self._name}: a product with the operator holds NaN or infinity")
            if length <= space.eps**2 * removed or row == space.length:
                break
            if length >= _SAFE_SHARE * math.hypot(length, shed):
                space.normalise(vector, length, vector)
                if weigh is not None:
                    space.normalise(weighed, length, weighed)
                if self._transform.longest and space.norm(vector) > self._transform.longest:
                    raise DriftError
                return total, length
        vector[...] = 0
        return total, 0.0

    def _length(self, vector: Array, weighed: Array, removed: float) -> float:
        space, weigh = self._space, self._transform.weigh
        if weigh is None:
            return space.norm(vector)
        weigh(vector, weighed)
        square, unit = space.dot(vector, weighed).real, 1.0
        if not space.least_normal / space.eps < abs(square) < math.inf:
            unit = math.sqrt(space.unit_near(space.norm(vector))) * math.sqrt(
                space.unit_near(space.norm(weighed))
            )
            square = space.dot(vector / unit, weighed / unit).real
        length = unit * math.sqrt(abs(square))
        if square < 0 and length > space.eps**0.25 * removed:
            raise NotPositiveDefiniteError(
                f"{self._name}: {self._transform.weight_name} is not positive definite, or semidefinite"
            )
        return 0.0 if square < 0 else length
