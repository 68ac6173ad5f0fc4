"""Sparse direct solvers beside SuperLU, as SciPy calls it."""

from functools import partial

import numpy as np
import scipy.sparse.linalg

import numr as nr

from ._matrices import COLLECTED, collected, grid

LIBRARIES = {"numr": (nr.sparse.linalg, nr.sparse.csc_array), "scipy": (scipy.sparse.linalg, lambda a: a)}
GRIDS = {
    "drift 10^2": partial(grid, 10, 2, 0.3),
    "drift 200^2": partial(grid, 200, 2, 0.3),
    "Poisson 200^2": partial(grid, 200),
    "Poisson 22^3": partial(grid, 22, 3),
}


class _System:
    param_names = ("library", "case")
    timeout = 300

    def setup(self, library, case):
        name = case.partition(" ")[2]
        self.module, convert = LIBRARIES[library]
        a = GRIDS[name]().tocsc() if name in GRIDS else collected(name)
        self.a, self.b = convert(a), np.ones(a.shape[0], a.dtype)
        self.prepare()
        self.time_call(library, case)  # loads or compiles the kernels

    def prepare(self):
        pass


class SparseLU(_System):
    params = (list(LIBRARIES), [f"splu {name}" for name in (*COLLECTED, *GRIDS)])

    def time_call(self, library, case):
        self.module.splu(self.a).solve(self.b)


class SparseSolve(_System):
    params = (list(LIBRARIES), [f"spsolve {name}" for name in (*COLLECTED, *GRIDS)])

    def time_call(self, library, case):
        self.module.spsolve(self.a, self.b)


class SparseSubstitution(_System):
    params = (list(LIBRARIES), [f"substitute {name}" for name in (*COLLECTED, *GRIDS)])

    def prepare(self):
        self.factors = self.module.splu(self.a)

    def time_call(self, library, case):
        self.factors.solve(self.b)


class MillionUnknowns:
    """The Poisson problem on a grid of 1000 x 1000."""

    param_names = ("method",)
    params = (["cholesky", "splu"],)
    timeout = 300

    def setup(self, method):
        self.a, self.factor = nr.sparse.csr_array(grid(1000)), getattr(nr.sparse.linalg, method)
        self.factor(grid(30))

    def time_factor(self, method):
        self.factor(self.a)

    def peakmem_factor(self, method):
        self.factor(self.a)
