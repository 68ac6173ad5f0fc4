"""A Krylov decomposition `T V = V H + v b`, in the complement of some locked vectors.

`V` grows by Arnoldi's step, which for a Hermitian `T` is Lanczos's with full reorthogonalisation. It shrinks
to an invariant subspace of `H`.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from numr import ops
from numr.core.array import Array
from numr.core.backend import HostArray
from numr.core.errors import LinAlgError, NotPositiveDefiniteError
from numr.sparse.linalg.iterative.basis import Basis
from numr.sparse.linalg.iterative.space import Space
from numr.sparse.linalg.operators import Applier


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


class _Weighted:
    """The inner product of a Hermitian matrix, which is found out if it is indefinite."""

    def __init__(self, name: str, space: Space, weigh: Applier, weight_name: str) -> None:
        self._space, self._weigh, self._complaint = (
            space,
            weigh,
            f"{name}: {weight_name} is not positive definite",
        )
        self.weighed = space.empty()

    def length(self, x: Array, scale: float) -> float:
        space, weighed = self._space, self.weighed
        self._weigh(x, weighed)
        square, unit = space.dot(x, weighed).real, 1.0
        if not space.least_normal / space.eps < abs(square) < math.inf:
            unit = math.sqrt(space.unit_near(space.norm(x))) * math.sqrt(space.unit_near(space.norm(weighed)))
            square = space.dot(x / unit, weighed / unit).real
        length = unit * math.sqrt(abs(square))
        if square < 0 and length > space.eps**0.25 * scale:
            raise NotPositiveDefiniteError(self._complaint)
        return 0.0 if square < 0 else length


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
        self._inner = (
            None
            if transform.weigh is None
            else _Weighted(name, space, transform.weigh, transform.weight_name)
        )
        self._basis = Basis(space, len(locked) + capacity + 1, self._inner)
        self._basis.matrix[: len(locked)] = locked
        #: `H` with `b` below it. Of a Hermitian one only the lower triangle counts, which is real.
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
        vectors, parts, first = self._basis.vectors, self._basis.parts, self._first
        goal = min(self.size + steps, self._capacity)
        while self.size < goal and not self.is_exhausted:
            column, row = self.size, first + self.size
            last = vectors[row]
            self._transform.apply(last, self._inner.weighed if self._inner else last, vectors[row + 1])
            length = self._orthonormalise(row + 1)
            self._projection[: column + 1, column] = parts[first : row + 1]
            self._projection[column + 1, column] = self._coupling = length
            self.log_divisor += math.log(length) if length else -math.inf
            self.size += 1
            if not length:
                self.is_exhausted = not self._begin_chain(row + 1, None)

    def projection(self) -> tuple[Array, float]:
        """Return `H` of a basis that has just been extended, and the last element of `b`, its only one."""
        square = ops.asarray(self._projection[: self.size, : self.size].copy(), device=self._space.device)
        return square.real if self._is_hermitian else square, self._coupling

    def combined(self, weights: Array) -> Array:
        """Return `(V @ weights).T`."""
        return (
            weights.T.astype(self._space.dtype, copy=False)
            @ self._basis.matrix[self._first :][: len(weights)]
        )

    def shrink(self, weights: Array, block: HostArray) -> None:
        """Replace `V` by `V @ weights`, whose orthonormal columns have `H @ weights == weights @ block`."""
        first, count, vectors = self._first, len(block), self._basis.vectors
        self._basis.matrix[first : first + count] = self.combined(weights)
        self._space.copy(vectors[first + self.size], vectors[first + count])
        self._projection[...] = 0
        self._projection[:count, :count] = block
        self._projection[count, :count] = (self._coupling * weights[-1]).to_numpy()
        self.size = count

    def _begin_chain(self, row: int, given: Array | None) -> bool:
        """Put a new direction in a row, and return whether there was one."""
        if row == self._space.length:
            return False
        self._space.copy(self._draw() if given is None else given, self._basis.vectors[row])
        return bool(self._orthonormalise(row))

    def _orthonormalise(self, row: int) -> float:
        """Return the length of what is new in a row, or 0 if that is only rounding."""
        whole, left, _, _ = self._basis.orthonormalise(row)
        if not whole < math.inf:
            raise LinAlgError(f"{self._name}: a product with the operator holds NaN or infinity")
        if (
            left
            and self._transform.longest
            and self._space.norm(self._basis.vectors[row]) > self._transform.longest
        ):
            raise DriftError
        return left
