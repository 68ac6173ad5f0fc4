"""Square sparse matrices that are hard for LU in different ways, and the measures of a solution."""

import numpy as np
import scipy.sparse as sp


def grid(side, dimensions=2, drift=0.0):
    line = sp.diags_array([-1.0 - drift, 2.0, -1.0 + drift], offsets=[-1, 0, 1], shape=(side, side))
    whole = line
    for _ in range(dimensions - 1):
        whole = sp.kronsum(whole, line)
    return sp.csc_array(whole)


def with_random_values(rng, a):
    return sp.csc_array((rng.normal(size=a.nnz), a.indices, a.indptr), shape=a.shape)


def scattered(rng, order, per_column=3):
    """No symmetry, and nothing to speak of on the diagonal."""
    entries = sp.random_array((order, order), density=min(1, per_column / order), rng=rng)
    return sp.csc_array((entries + sp.eye_array(order)).tocsr()[rng.permutation(order)])


def saddle(rng, side):
    order = side * side
    constraints = sp.eye_array(order // 2, order) - 0.5 * sp.eye_array(order // 2, order, k=side + 1)
    return sp.block_array([[grid(side), constraints.T], [constraints, None]], format="csc")


def circuit(rng, order):
    """A few dense rows, whose entries are the greatest of their columns."""
    a = scattered(rng, order, 1).tolil()
    a[:3] = a[:3].toarray() + rng.uniform(5, 10, (3, order))
    return sp.csc_array(a)


def badly_scaled(rng, a, decades):
    rows, columns = (sp.diags_array(10 ** rng.uniform(-decades, decades, a.shape[0])) for _ in range(2))
    return sp.csc_array(rows @ a @ columns)


def weak_diagonal(rng, side):
    """The pattern promises diagonal pivots, and the values refuse every one."""
    a = with_random_values(rng, grid(side))
    a.setdiag(1e-9)
    return a


def doubling(order):
    """Wilkinson's matrix, whose last column doubles at each step of partial pivoting."""
    a = np.eye(order) - np.tril(np.ones((order, order)), -1)
    a[:, -1] = 1
    return sp.csc_array(a)


FAMILIES = {
    "drift": lambda rng: grid(21, drift=0.3),
    "cube": lambda rng: grid(8, 3, drift=0.2),
    "indefinite": lambda rng: sp.csc_array(grid(24) - 3.1 * sp.eye_array(576)),
    "random values": lambda rng: with_random_values(rng, grid(7, 3)),
    "weak diagonal": lambda rng: weak_diagonal(rng, 20),
    "saddle": lambda rng: saddle(rng, 16),
    "scattered": lambda rng: scattered(rng, 403),
    "circuit": lambda rng: circuit(rng, 500),
    "badly scaled": lambda rng: badly_scaled(rng, grid(15, drift=0.5), 6),
    "triangle": lambda rng: sp.csc_array(sp.tril(grid(12)).tocsr()[rng.permutation(144)]),
    "blocks": lambda rng: sp.block_diag([grid(6, drift=1.0), grid(1), scattered(rng, 9)] * 5, format="csc"),
    "full": lambda rng: sp.csc_array(rng.normal(size=(210, 210))),
}


def in_dtype(rng, a, dtype):
    a = sp.csc_array(a, dtype=dtype, copy=True)
    if a.dtype.kind == "c":
        a.data *= np.exp(0.3j * rng.normal(size=a.nnz))
    return a


def backward_error(a, x, b):
    """In epsilons of the solution's dtype, for the worst column."""
    x, a = np.asarray(x), a.astype(np.result_type(a.dtype, float))
    scale = abs(a).sum(axis=1).max() * abs(x).max(axis=0) + abs(b).max(axis=0)
    return (abs(a @ x - b).max(axis=0) / scale).max() / np.finfo(x.dtype).eps
