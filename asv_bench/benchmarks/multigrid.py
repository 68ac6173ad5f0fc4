"""Algebraic multigrid beside PyAMG: the set-up, and then conjugate gradients to 1e-8."""

from functools import partial

import numpy as np
import pyamg
import scipy.sparse as sp

import numr as nr

from ._matrices import grid

PEERS = {"aggregation": pyamg.smoothed_aggregation_solver, "classical": pyamg.ruge_stuben_solver}
PROBLEMS = {
    "Poisson 100^2": partial(grid, 100),
    "Poisson 316^2": partial(grid, 316),
    "Poisson 1000^2": partial(grid, 1000),
    "Poisson 50^3": partial(grid, 50, 3),
    "anisotropic 316^2": lambda: sp.csr_array(sp.kronsum(grid(316, 1) / 100, grid(316, 1))),
}


class _Multigrid:
    """The first word of a case is the method, which both libraries take."""

    param_names = ("library", "case")
    timeout = 300

    def setup(self, library, case):
        self.a, self.options = self.problem(case)
        self.b = np.random.default_rng(0).normal(size=self.a.shape[0])
        if library == "numr":
            self.a, self.b = nr.sparse.csr_array(self.a), nr.asarray(self.b)
        self.time_call(library, case)  # loads or compiles the kernels

    def time_call(self, library, case):
        method = case.split()[0]
        if library == "numr":
            hierarchy = nr.sparse.linalg.amg(self.a, method=method, **self.options)
            _, info = nr.sparse.linalg.cg(self.a, self.b, rtol=1e-8, M=hierarchy)
        else:
            hierarchy = PEERS[method](self.a, self.options["B"]) if self.options else PEERS[method](self.a)
            _, info = hierarchy.solve(self.b, tol=1e-8, accel="cg", return_info=True)
        assert info == 0


class Multigrid(_Multigrid):
    params = (["numr", "pyamg"], [f"{method} {name}" for method in PEERS for name in PROBLEMS])

    def problem(self, case):
        return PROBLEMS[case.partition(" ")[2]](), {}


class Elasticity(_Multigrid):
    params = (["numr", "pyamg"], ["aggregation elasticity 150^2"])

    def problem(self, case):
        a, motions = pyamg.gallery.linear_elasticity((150, 150))
        return a, {"B": motions, "blocksize": 2}


class MultigridScaling:
    """Time and memory should grow as the unknowns do."""

    param_names = ("side",)
    params = ([100, 316, 1000],)
    timeout = 300

    def setup(self, side):
        self.a, self.b = nr.sparse.csr_array(grid(side)), nr.ones(side * side)
        self.solve(grid(30), nr.ones(900))

    def solve(self, a, b):
        return nr.sparse.linalg.cg(a, b, rtol=1e-8, M=nr.sparse.linalg.amg(a))

    def time_solve(self, side):
        self.solve(self.a, self.b)

    def peakmem_solve(self, side):
        self.solve(self.a, self.b)

    def track_iterations(self, side):
        return self.solve(self.a, self.b).iterations
