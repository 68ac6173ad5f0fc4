"""Blocks of vectors that are orthonormal in the inner product of a matrix `B`, with their products."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from numr import linalg, ops
from numr.core.array import Array
from numr.core.errors import LinAlgError, NotPositiveDefiniteError

Multiply: TypeAlias = Callable[[Array], Array]

_MOST_PASSES = 4
#: A pass that magnifies rounding by less than this needs no other.
_HARMLESS_GROWTH = 100


class Block(NamedTuple):
    """Columns, and `B` times them, which is the very same array if there is no `B`."""

    vectors: Array
    weighed: Array

    @property
    def width(self) -> int:
        return self.vectors.shape[1]

    def map(self, function: Multiply) -> Block:
        vectors = function(self.vectors)
        return Block(vectors, vectors if self.weighed is self.vectors else function(self.weighed))

    def times(self, weights: Array) -> Block:
        return self.map(lambda x: x @ weights)

    def beside(self, other: Block) -> Block:
        vectors = ops.concatenate((self.vectors, other.vectors), axis=1)
        is_plain = self.weighed is self.vectors
        return Block(vectors, vectors if is_plain else ops.concatenate((self.weighed, other.weighed), axis=1))


def adjoint_times(a: Array, b: Array) -> Array:
    return ops.conj(a.T @ ops.conj(b)) if a.dtype.kind == "c" else a.T @ b


def column_norms(x: Array) -> Array:
    return linalg.vector_norm(x, axis=0)


def orthonormalised(name: str, x: Array, weigh: Multiply | None, others: list[Block], eps: float) -> Block:
    """Return a basis for what the columns add to the `others`, by Stathopoulos and Wu's SVQB."""
    norms = column_norms(x)
    if not math.isfinite(float(ops.max(norms, initial=0))):
        raise LinAlgError(f"{name}: a block of vectors holds NaN or infinity")
    x = x / ops.where(norms > 0, norms, 1)
    for _ in range(_MOST_PASSES):
        shed = ops.zeros_like(x[0].real)
        for other in others:
            parts = adjoint_times(other.weighed, x)
            x -= other.vectors @ parts
            shed += ops.square(column_norms(parts))
        block = Block(x, x if weigh is None else weigh(x))
        weights, growth = _whitening(name, adjoint_times(x, block.weighed), shed, eps)
        block = block.times(weights)
        if growth < _HARMLESS_GROWTH:
            break
        x = block.vectors
    return block


def _whitening(name: str, gram: Array, shed: Array, eps: float) -> tuple[Array, float]:
    """Return the weights that make columns orthonormal and drop dependent ones, and how rounding grows."""
    squares, lost = gram.diagonal().real.tolist(), shed.tolist()
    if not all(map(math.isfinite, squares)):
        raise LinAlgError(f"{name}: a product with B holds NaN or infinity")
    pairs = list(zip(squares, lost, strict=True))
    scales = [abs(square) ** -0.5 if abs(square) > (16 * eps) ** 2 * gone else 0.0 for square, gone in pairs]
    scaling = ops.asarray(scales, shed.dtype, device=gram.device)
    values, vectors = linalg.eigh(gram * scaling * scaling[:, None])
    numbers = values.tolist()
    if numbers and numbers[0] < -math.sqrt(eps):
        raise NotPositiveDefiniteError(f"{name}: the matrix on the right, B or M, is not positive definite")
    first = sum(value <= 16 * eps * len(numbers) for value in numbers)
    weights = scaling[:, None] * vectors[:, first:] / ops.sqrt(values[first:])
    if first == len(numbers):
        return weights, 0.0
    shrinkage = max(gone * scale * scale for gone, scale in zip(lost, scales, strict=True))
    return weights, max(1 / numbers[first], math.sqrt(shrinkage / numbers[first]))
