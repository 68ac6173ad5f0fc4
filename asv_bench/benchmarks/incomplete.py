"""Incomplete factorisations beside SuperLU's, as SciPy calls it."""

from functools import partial

import numpy as np

import numr as nr

from ._matrices import COLLECTED, grid
from .sparse_solvers import GRIDS, LIBRARIES, _System

METHODS = {
    "ILU(0)": partial(nr.sparse.linalg.spilu, drop_rule="pattern"),
    "IC(0)": nr.sparse.linalg.ichol,
    "ichol 1e-3": partial(nr.sparse.linalg.ichol, drop_tol=1e-3),
}


class IncompleteLU(_System):
    params = (list(LIBRARIES), [f"spilu {name}" for name in (*COLLECTED, *GRIDS)])

    def time_call(self, library, case):
        self.module.spilu(self.a)


class IncompleteSubstitution(_System):
    params = (list(LIBRARIES), [f"precondition {name}" for name in (*COLLECTED, *GRIDS)])

    def prepare(self):
        self.factors = self.module.spilu(self.a)

    def time_call(self, library, case):
        self.factors.solve(self.b)


class IncompleteWithoutPeer:
    """What SciPy lacks, on the Poisson problem on a grid of 316 x 316."""

    param_names = ("method",)
    params = (list(METHODS),)

    def setup(self, method):
        self.a, self.b = nr.sparse.csr_array(grid(316)), np.ones(316**2)
        self.factors = METHODS[method](self.a)
        self.factors.solve(self.b)

    def time_factor(self, method):
        METHODS[method](self.a)

    def time_solve(self, method):
        self.factors.solve(self.b)
