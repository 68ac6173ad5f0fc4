"""Sparse positive definite matrices."""

import numpy as np
import scipy.sparse

from tests.support.matrices import gaussian


def grid(*sides):
    """Return the adjacency matrix of a grid."""
    result = scipy.sparse.csr_array((1, 1))
    for side in sides:
        path = scipy.sparse.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(side, side))
        result = scipy.sparse.kronsum(result, path)
    return scipy.sparse.csr_array(result)


def patterns(rng):
    for size in 0, 1, 2, 3, 5, 8, 9, 17, 31, 32, 33, 70:
        yield np.ones((size, size))
    yield np.zeros((40, 40))
    yield from (grid(60), grid(12, 13), grid(5, 6, 7))
    yield scipy.sparse.block_diag([grid(4, 4), np.ones((9, 9)), grid(2), grid(3, 3, 3)])
    yield scipy.sparse.kron(grid(4, 4) + scipy.sparse.eye_array(16), np.ones((11, 11)))
    for density in 0.005, 0.02, 0.1:
        yield scipy.sparse.random_array((150, 150), density=density, rng=rng)
    arrow = np.zeros((100, 100))
    arrow[-20:] = rng.random((20, 100)) < 0.5
    yield arrow


def definite(rng, pattern, dtype):
    """Return a random CSC array of the pattern and its mirror image, with a diagonal that just dominates."""
    half = scipy.sparse.tril(scipy.sparse.csr_array(pattern), -1, "csr")
    half.eliminate_zeros()
    half.data = gaussian(rng, half.nnz, dtype)
    a = half + half.conj().T
    return scipy.sparse.csc_array(a + scipy.sparse.diags_array(abs(a).sum(axis=0) + 0.01), dtype=dtype)
