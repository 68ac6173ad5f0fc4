"""What a few seeded vectors can tell about an operator."""

from __future__ import annotations

import math
from collections.abc import Callable

from numr.core.array import Array
from numr.core.errors import LinAlgError
from numr.ops.seeds import Bits, uniform
from numr.sparse.linalg.iterative.space import Space
from numr.sparse.linalg.operators import Applier


def random_vectors(space: Space, seed: int = 0) -> Callable[[], Array]:
    """Return a function that draws unit vectors with no preferred direction."""
    bits, middle = Bits(seed, space.device), 0.5 + 0.5j if space.dtype.kind == "c" else 0.5

    def draw() -> Array:
        vector = uniform(bits, space.length, space.dtype) - middle
        space.scale(1 / (space.norm(vector) or 1), vector, vector)
        return vector

    return draw


def size_of(name: str, what: str, multiply: Applier, space: Space, is_hermitian: bool = False) -> float:
    """Return a lower bound on the norm of an operator, from two products. Refuse one that is not finite.

    With `is_hermitian`, refuse also one that these products show not to be.
    """
    x, image, second = random_vectors(space)(), space.empty(), space.empty()
    multiply(x, image)
    if first := space.norm(image):
        if first < math.inf:
            space.normalise(image, first, image)
            multiply(image, second)
        if not (first < math.inf and (size := space.norm(second)) < math.inf):
            raise LinAlgError(f"{name}: {what} holds NaN or infinity, or its products overflow")
        # For a Hermitian operator, <x, A y> is <A x, y>, and y is the direction of A x.
        if is_hermitian and abs(space.dot(x, second) - first) > math.sqrt(space.eps) * max(first, size):
            kind = "Hermitian" if space.dtype.kind == "c" else "symmetric"
            raise LinAlgError(f"{name}: {what} is not {kind}; if it nearly is, average it with its adjoint")
        return max(first, size)
    return 0.0
