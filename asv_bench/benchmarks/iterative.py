"""Iterative solvers and sparse eigensolvers beside SciPy's."""

from functools import partial

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg

import numr as nr

from ._matrices import collected, grid, scattered

LIBRARIES = {"numr": nr, "scipy": scipy}


def _uneven(side, dimensions=2, drift=0.0):
    """Distinct eigenvalues, since SciPy would miss copies."""
    a = grid(side, dimensions, drift)
    return a + sp.diags_array(0.05 * np.random.default_rng(0).random(a.shape[0]))


MATRICES = {
    "Poisson 10^2": partial(grid, 10),
    "Poisson 30^2": partial(grid, 30),
    "Poisson 150^2": partial(grid, 150),
    "Poisson 60^3": partial(grid, 60, 3),
    "drift 80^2": partial(grid, 80, 2, 0.05),
    "uneven 20^2": partial(_uneven, 20),
    "uneven 80^2": partial(_uneven, 80),
    "uneven 30^3": partial(_uneven, 30, 3),
    "uneven drift 60^2": partial(_uneven, 60, 2, 0.05),
    "scattered 20000": partial(scattered, 20_000, 10),
}


class _Cases:
    """`cases` holds `(call, matrices)` by name. The call takes the module, the matrix and a vector."""

    param_names = ("library", "case")
    timeout = 300

    def __init_subclass__(cls):
        cls.params = (
            list(LIBRARIES),
            [f"{what}, {name}" for what, (_, names) in cls.cases.items() for name in names],
        )

    def setup(self, library, case):
        what, name = case.split(", ")
        sparse = LIBRARIES[library].sparse
        a = sp.csr_array(MATRICES[name]() if name in MATRICES else collected(name))
        b = np.random.default_rng(0).normal(size=a.shape[1])
        b = b if name in MATRICES else a @ b
        self.call = partial(self.cases[what][0], sparse.linalg, sparse.csr_array(a), b)
        self.call()  # loads or compiles the kernels

    def time_call(self, library, case):
        self.call()


def _solver(name, **options):
    return lambda module, a, b: getattr(module, name)(a, b, **options)


def _matrix_free(module, a, b):
    diagonal = a.diagonal()
    operator = module.LinearOperator(a.shape, a.dot, dtype=a.dtype)
    module.cg(operator, b, rtol=1e-8, M=module.LinearOperator(a.shape, lambda r: r / diagonal, dtype=a.dtype))


class Iterative(_Cases):
    cases = {
        "cg": (
            _solver("cg", rtol=1e-8),
            ["Poisson 10^2", "Poisson 150^2", "Poisson 60^3", "1138_bus", "bcsstk15"],
        ),
        "cg on functions": (_matrix_free, ["Poisson 30^2", "Poisson 150^2"]),
        # SciPy's own test of convergence is looser, so the count is fixed.
        "minres": (_solver("minres", rtol=1e-30, maxiter=300), ["Poisson 150^2", "bcsstk15"]),
        "bicgstab": (_solver("bicgstab", rtol=1e-8), ["drift 80^2", "sherman5", "young1c"]),
        "cgs": (_solver("cgs", rtol=1e-6), ["Poisson 150^2", "sherman5"]),
        "qmr": (_solver("qmr", rtol=1e-8), ["drift 80^2", "orsirr_1"]),
        "gmres": (
            _solver("gmres", rtol=1e-8, restart=30),
            ["Poisson 10^2", "drift 80^2", "orsirr_1", "young1c"],
        ),
        "lgmres": (_solver("lgmres", rtol=1e-8), ["drift 80^2", "orsirr_1"]),
        "lsqr": (_solver("lsqr", iter_lim=1000), ["well1850", "scattered 20000"]),
    }


def _stationary(name, module, a, b, sweeps=200):
    """SciPy has neither, so the peer is the loop that its users write."""
    if hasattr(module, name):
        return getattr(module, name)(a, b, rtol=0, maxiter=sweeps)
    x, diagonal, lower = np.zeros_like(b), a.diagonal(), sp.tril(a, format="csr")
    for _ in range(sweeps):
        residual = b - a @ x
        np.linalg.norm(residual)
        x += residual / diagonal if name == "jacobi" else module.spsolve_triangular(lower, residual)
    return x


class Stationary(_Cases):
    cases = {name: (partial(_stationary, name), ["Poisson 150^2"]) for name in ("jacobi", "sor")}


def _lobpcg(module, a, _):
    module.lobpcg(
        a, np.random.default_rng(0).normal(size=(a.shape[0], 6)), tol=1e-5, maxiter=2000, largest=False
    )


class SparseEigen(_Cases):
    cases = {
        "eigsh 6": (
            lambda module, a, b: module.eigsh(a, v0=b),
            ["uneven 20^2", "uneven 80^2", "uneven 30^3"],
        ),
        "eigsh 1": (lambda module, a, b: module.eigsh(a, 1, which="SA", v0=b), ["uneven 80^2"]),
        "eigsh 50": (lambda module, a, b: module.eigsh(a, 50, v0=b), ["uneven 80^2"]),
        "eigsh 20 near 0": (
            lambda module, a, b: module.eigsh(a, 20, sigma=0, v0=b),
            ["uneven 80^2", "bcsstk15"],
        ),
        "eigs 6": (lambda module, a, b: module.eigs(a, v0=b), ["uneven drift 60^2", "young1c", "cryg2500"]),
        "eigs 6 near 0": (
            lambda module, a, b: module.eigs(a, sigma=0, v0=b),
            ["uneven drift 60^2", "sherman5"],
        ),
        "svds 10": (lambda module, a, _: module.svds(a, 10, rng=0), ["scattered 20000", "well1850"]),
        "lobpcg 6": (_lobpcg, ["uneven 20^2", "uneven 80^2"]),
    }
