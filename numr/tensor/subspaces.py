"""The leading singular vectors of unfoldings."""

from __future__ import annotations

import numr.ops as ops
from numr.core.array import Array
from numr.core.tracing import Traced
from numr.linalg import eigh, qr, svd
from numr.linalg.bases import picked_pairs
from numr.ops.functional import held
from numr.tensor.modes import conjugate

_LEAST_GRAM_SIDE, _SIDE_FOR_EACH_VECTOR = 32, 3


def left_singular(matrix: Array, at_least: int = 0) -> tuple[Array, Array]:
    """Return the left singular vectors, completed to `at_least` orthonormal columns, and the values.

    A wide matrix is first reduced by QR, as its long right vectors are not needed.
    """
    rows, columns = matrix.shape
    if columns > 2 * rows:
        matrix = qr(matrix.T, mode="r").T
    vectors, values, _ = svd(matrix, full_matrices=False)
    if at_least > columns:
        vectors = _orthonormal(vectors, at_least)
    return vectors, values


def _orthonormal(vectors: Array, count: int) -> Array:
    rows, columns = vectors.shape
    spare = ops.eye(rows, count - columns, dtype=vectors.dtype, device=vectors.device)
    return qr(ops.concatenate((vectors, spare), axis=1)).Q


def _traced_vectors(matrix: Array, rank: int) -> Array:
    """The values come from the SVD, and the derivatives from the smaller Gram matrix.

    So those that are left out may be equal, as the zeros of a tensor of low rank are. No caller's result
    depends on the phases.
    """
    side, is_wide = min(matrix.shape), matrix.shape[0] <= matrix.shape[1]
    wide = matrix if is_wide else conjugate(matrix).T
    basis, values = left_singular(held(wide))
    gram, ranks = wide @ conjugate(wide).T, range(min(rank, side))
    _, vectors = picked_pairs(gram, values * values, basis, ranks, checks_phase=False)
    return vectors if is_wide else _orthonormal(matrix @ vectors, rank)


def leading_vectors(matrix: Array, rank: int) -> Array:
    """Return the first left singular vectors.

    A few come more quickly from the Gram matrix, which loses half the digits. One step of subspace iteration
    wins them back, provided that the last value stands well clear of its rounding errors.
    """
    if isinstance(matrix, Traced):
        return _traced_vectors(matrix, rank)
    side, is_wide = min(matrix.shape), matrix.shape[0] <= matrix.shape[1]
    if side >= max(_LEAST_GRAM_SIDE, _SIDE_FOR_EACH_VECTOR * rank):
        adjoint = conjugate(matrix).T
        gram = matrix @ adjoint if is_wide else adjoint @ matrix
        values, vectors = eigh(gram, subset_by_index=(side - rank, side - 1))
        if float(values[0]) > ops.finfo(matrix.dtype).eps ** 0.5 * float(values[-1]):
            vectors = vectors[:, ::-1]
            return qr(matrix @ ((vectors.T @ adjoint.T).T if is_wide else vectors)).Q
    return left_singular(matrix, rank)[0][:, :rank]


def phases(vectors: Array) -> Array:
    """Return the phase of each column's largest element. Dividing by it makes signs alike on every route."""
    largest = ops.take_along_axis(vectors, ops.abs(vectors).argmax(axis=0, keepdims=True), axis=0)
    return ops.sign(largest)


def with_fixed_phases(vectors: Array) -> Array:
    return vectors * conjugate(phases(vectors))
