"""Blocks of vectors, as rows, that are orthonormal in the inner product of a matrix `B`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from numr import linalg, ops
from numr.core.array import Array
from numr.core.errors import LinAlgError, NotPositiveDefiniteError

#: An operator's product with each row.
Multiply: TypeAlias = Callable[[Array], Array]

_MOST_PASSES = 4
#: A pass that magnifies rounding by less than this needs no other.
_HARMLESS_GROWTH = 100


class Block(NamedTuple):
    """Rows, and `B` times them, which is the very same array if there is no `B`."""

    vectors: Array
    weighed: Array

    def mixed(self, weights: Array) -> Block:
        vectors = weights @ self.vectors
        return Block(vectors, vectors if self.weighed is self.vectors else weights @ self.weighed)


def inner_products(a: Array, b: Array) -> Array:
    """Return the matrix of each row of `a`, conjugated, times each of `b`. The fewer should be `b`."""
    return ops.conj(a @ ops.conj(b).T) if a.dtype.kind == "c" else a @ b.T


def row_norms(x: Array) -> Array:
    return linalg.vector_norm(x, axis=1)


def orthonormalised(name: str, x: Array, weigh: Multiply | None, others: list[Block], eps: float) -> Block:
    """Return a basis for what the rows add to the `others`, by Stathopoulos and Wu's SVQB."""
    norms = row_norms(x)
    if not all(map(math.isfinite, sizes := norms.tolist())):
        raise LinAlgError(f"{name}: a block of vectors holds NaN or infinity")
    x = x / (norms if all(sizes) else ops.where(norms > 0, norms, 1))[:, None]
    for _ in range(_MOST_PASSES):
        shed = [0.0] * len(x)
        for other in others:
            parts = inner_products(other.weighed, x).T
            x -= parts @ other.vectors
            shed = list(map(math.hypot, shed, row_norms(parts).tolist()))
        block = Block(x, x if weigh is None else weigh(x))
        weights, growth = _whitening(name, inner_products(x, block.weighed), shed, eps)
        block = block.mixed(weights.T)
        if growth < _HARMLESS_GROWTH:
            break
        x = block.vectors
    return block


def _whitening(name: str, gram: Array, shed: list[float], eps: float) -> tuple[Array, float]:
    """Return the weights that make vectors orthonormal and drop dependent ones, and how rounding grows."""
    lengths = [math.sqrt(abs(row[at].real)) for at, row in enumerate(gram.tolist())]
    if not all(map(math.isfinite, lengths)):
        raise LinAlgError(f"{name}: a product with the matrix on the right holds NaN or infinity")
    scales = [1 / x if x > 16 * eps * gone else 0.0 for x, gone in zip(lengths, shed, strict=True)]
    scaling = ops.asarray(scales, gram.dtype, device=gram.device)
    column = scaling[:, None]
    values, vectors = linalg.eigh(gram * scaling * column)
    numbers = values.tolist()
    if numbers and numbers[0] < -math.sqrt(eps):
        raise NotPositiveDefiniteError(f"{name}: the matrix on the right, B or M, is not positive definite")
    if first := sum(value <= 16 * eps * len(numbers) for value in numbers):
        values, vectors = values[first:], vectors[:, first:]
    weights = column * vectors / ops.sqrt(values)
    if first == len(numbers):
        return weights, 0.0
    shrinkage = max(gone * scale for gone, scale in zip(shed, scales, strict=True))
    return weights, max(1 / numbers[first], shrinkage / math.sqrt(numbers[first]))
