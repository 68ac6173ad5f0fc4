"""Sparse least squares beside what a user of SciPy would do, which has no sparse QR; and the orderings."""

from functools import reduce

import numpy as np
import scipy.linalg
import scipy.sparse as sp
import scipy.sparse.linalg

import numr as nr

from ._matrices import grid


def _gradient(side, dimensions):
    """Return the differences along each axis of a grid, above a little of the identity."""
    step, eye = sp.diags_array([1.0, -1.0], offsets=[0, 1], shape=(side - 1, side)), sp.eye_array(side)
    axes = range(dimensions)
    blocks = [reduce(sp.kron, [step if axis == along else eye for axis in axes]) for along in axes]
    stacked = sp.vstack([*blocks, sp.eye_array(side**dimensions) / 100], format="csc")
    stacked.eliminate_zeros()
    return stacked


def _surface_fit(points, side):
    """Return a row for each point, with the 4 x 4 coefficients of its patch."""
    rng, steps = np.random.default_rng(0), np.arange(4)
    corners = rng.integers(0, side - 3, (points, 2)) @ [side, 1]
    columns = corners[:, None] + (steps[:, None] * side + steps).ravel()
    return sp.csr_array((rng.random(columns.size), columns.ravel(), 16 * np.arange(points + 1))).tocsc()


def _augmented(a, b):
    system = sp.block_array([[sp.eye_array(len(b)), a], [a.T, None]], format="csc")
    return scipy.sparse.linalg.splu(system).solve(np.r_[b, np.zeros(a.shape[1])])[len(b) :]


PROBLEMS = {
    "gradient 20^2": lambda: _gradient(20, 2),
    "gradient 200^2": lambda: _gradient(200, 2),
    "gradient 16^3": lambda: _gradient(16, 3),
    "gradient of a line 2e5": lambda: _gradient(200_000, 1),
    "surface fit 1e4 x 900": lambda: _surface_fit(10_000, 30),
}
SOLVERS = {
    "numr": lambda a, b: nr.sparse.linalg.qr(a).solve(b),
    "splu of the augmented system": _augmented,
    "lsqr": lambda a, b: scipy.sparse.linalg.lsqr(a, b, atol=1e-12, btol=1e-12),
    "dense lstsq": lambda a, b: scipy.linalg.lstsq(a.toarray(), b, lapack_driver="gelsy"),
}
_LARGEST_DENSE = 10**7


class SparseLeastSquares:
    param_names = ("library", "case")
    params = (list(SOLVERS), list(PROBLEMS))

    def setup(self, library, case):
        self.a = PROBLEMS[case]()
        if library == "dense lstsq" and np.prod(self.a.shape) > _LARGEST_DENSE:
            raise NotImplementedError
        self.b = np.random.default_rng(0).normal(size=self.a.shape[0])
        if library == "numr":
            self.time_solve(library, case)  # loads or compiles the kernels

    def time_solve(self, library, case):
        SOLVERS[library](self.a, self.b)


def _stars(size):
    """Return stars that are each just too small to be set aside as dense."""
    nodes, star = np.arange(size), 9 * int(size**0.5)
    spokes = sp.csc_array((np.ones(size), (nodes, nodes // star * star)), shape=(size, size))
    return spokes + sp.eye_array(size)


PATTERNS = {
    "grid 30^2": lambda: grid(30, 2),
    "grid 1000^2": lambda: grid(1000, 2),
    "grid 50^3": lambda: grid(50, 3),
    "stars 1e6": lambda: _stars(10**6),
}


class SparseOrderings:
    """SciPy does not offer its orderings apart from a factorisation."""

    param_names = ("ordering", "case")
    params = (["amd", "colamd"], list(PATTERNS))

    def setup(self, ordering, case):
        self.a, self.order = nr.sparse.csc_array(PATTERNS[case]()), getattr(nr.sparse.linalg, ordering)
        self.order(self.a)

    def time_order(self, ordering, case):
        self.order(self.a)
