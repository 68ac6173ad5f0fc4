"""Sparse arrays beside SciPy's."""

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

import numr as nr

from ._matrices import grid, scattered

LIBRARIES = {"numr": nr.sparse, "scipy": scipy.sparse}
OPERANDS = {
    "small": lambda: grid(10),
    "line": lambda: grid(300, 1),
    "grid": lambda: grid(300),
    "cube": lambda: grid(30, 3),
    "coo": lambda: scattered(90_000, 11),
    "csr": lambda: scattered(90_000, 11).tocsr(),
    "csc": lambda: scattered(90_000, 11).tocsc(),
    "other": lambda: scattered(90_000, 4, seed=1).tocsr(),
    "triangle": lambda: scipy.sparse.tril(grid(300), format="csr"),
    "100": lambda: np.ones(100),
    "vector": lambda: np.ones(90_000),
    "16 columns": lambda: np.ones((90_000, 16)),
    "16 rows": lambda: np.ones((16, 90_000)),
    "positions": lambda: np.random.default_rng(0).permutation(90_000)[:20_000],
    "dense": lambda: scattered(1000, 50).toarray(),
}


def _operand(library, name):
    x = OPERANDS[name]()
    if library != "numr":
        return x
    return getattr(nr.sparse, f"{x.format}_array")(x) if scipy.sparse.issparse(x) else nr.asarray(x)


class _SparseTable:
    """`cases` holds `(call, *operands)` by name."""

    param_names = ("library", "case")

    def __init_subclass__(cls):
        cls.params = (list(LIBRARIES), list(cls.cases))

    def setup(self, library, case):
        self.call, *names = self.cases[case]
        self.arguments = LIBRARIES[library], *(_operand(library, name) for name in names)
        self.time_call(library, case)  # loads or compiles the kernels

    def time_call(self, library, case):
        self.call(*self.arguments)


def _product(_, a, b):
    return a @ b


class SparseProducts(_SparseTable):
    cases = {
        "small csr @ vector": (_product, "small", "100"),
        "grid csr @ vector": (_product, "grid", "vector"),
        "random csr @ vector": (_product, "csr", "vector"),
        "random csc @ vector": (_product, "csc", "vector"),
        "random coo @ vector": (_product, "coo", "vector"),
        "grid csr @ 16 columns": (_product, "grid", "16 columns"),
        "16 rows @ grid csr": (_product, "16 rows", "grid"),
        "cube csr @ csr": (_product, "cube", "cube"),
        "random csr @ csr": (_product, "other", "csr"),
        "spsolve_triangular": (lambda sp, a, b: sp.linalg.spsolve_triangular(a, b), "triangle", "vector"),
    }


class SparseStructure(_SparseTable):
    cases = {
        "coo to csr": (lambda _, a: a.tocsr(), "coo"),
        "csr to csc": (lambda _, a: a.tocsc(), "csr"),
        "dense to csr": (lambda sp, a: sp.csr_array(a), "dense"),
        "csr + csr": (lambda _, a, b: a + b, "csr", "other"),
        "small csr + csr": (lambda _, a, b: a + b, "small", "small"),
        "csr * csr": (lambda _, a, b: a * b, "csr", "other"),
        "csr * number": (lambda _, a: a * 2.0, "csr"),
        "csr * vector": (lambda _, a, x: a * x, "csr", "vector"),
        "csr > 0": (lambda _, a: a > 0, "csr"),
        "csr sum of rows": (lambda _, a: a.sum(1), "csr"),
        "csr sum of columns": (lambda _, a: a.sum(0), "csr"),
        "csr max of rows": (lambda _, a: a.max(1), "csr"),
        "csr diagonal": (lambda _, a: a.diagonal(), "csr"),
        "csr norms of rows": (lambda sp, a: sp.linalg.norm(a, axis=1), "csr"),
        "csr element": (lambda _, a: a[500, 7], "csr"),
        "csr row": (lambda _, a: a[500], "csr"),
        "csr slice of rows": (lambda _, a: a[1000:50_000], "csr"),
        "csr slice of columns": (lambda _, a: a[:, 1000:50_000], "csr"),
        "csr chosen rows": (lambda _, a, i: a[i], "csr", "positions"),
        "csr chosen columns": (lambda _, a, i: a[:, i], "csr", "positions"),
        "csr chosen elements": (lambda _, a, i: a[i, i], "csr", "positions"),
    }


class SparseConstruction(_SparseTable):
    cases = {
        "diags_array": (lambda sp, x: sp.diags_array([x, x, x], offsets=[0, 1, -1], format="csr"), "vector"),
        "eye_array": (lambda sp: sp.eye_array(90_000, format="csr"),),
        "random_array": (lambda sp: sp.random_array((10_000, 10_000), density=0.005, rng=0),),
        "sparse kron": (lambda sp, a, b: sp.kron(a, b, "csr"), "line", "small"),
        "kronsum": (lambda sp, a: sp.kronsum(a, a), "line"),
        "sparse vstack": (lambda sp, a, b: sp.vstack([a, b]), "csr", "other"),
        "sparse hstack": (lambda sp, a, b: sp.hstack([a, b]), "csr", "other"),
        "block_array": (lambda sp, a, b: sp.block_array([[a, b], [b.T, None]], format="csr"), "csr", "other"),
        "sparse block_diag": (lambda sp, a: sp.block_diag([a] * 100), "small"),
        "sparse tril": (lambda sp, a: sp.tril(a, format="csr"), "csr"),
        "find": (lambda sp, a: sp.find(a), "csr"),
    }
