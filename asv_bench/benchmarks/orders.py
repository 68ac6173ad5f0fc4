"""Each dense routine against the order of its matrix, beside SciPy, to show any hole between two routes."""

import numpy as np
import scipy.linalg

import numr as nr

LIBRARIES = {"numr": (nr.linalg, nr.asarray), "scipy": (scipy.linalg, np.asarray)}
#: Powers of two crowd the caches, and the orders just past a cut-off have the most overhead.
ORDERS = [4, 8, 16, 17, 32, 50, 64, 65, 100, 128, 129, 200, 256, 500, 512, 1000, 1024, 2048]


def _plain(name, **options):
    return lambda linalg, a, b: lambda: getattr(linalg, name)(a, **options)


def _from_factors(factor, solve):
    def prepare(linalg, a, b):
        factors = getattr(linalg, factor)(a)
        return lambda: getattr(linalg, solve)(factors, b, check_finite=False)

    return prepare


#: `(linalg, a, b)` returns the call to time. SciPy is spared its checks, and its search for structure.
GENERAL = {
    "lu": _plain("lu", check_finite=False),
    "lu_factor": _plain("lu_factor", check_finite=False),
    "lu_solve": _from_factors("lu_factor", "lu_solve"),
    "solve": lambda linalg, a, b: lambda: linalg.solve(a, b, check_finite=False, assume_a="gen"),
    "inv": _plain("inv", check_finite=False, assume_a="gen"),
    "det": _plain("det", check_finite=False),
    "qr": _plain("qr"),
    "svd": _plain("svd"),
    "svdvals": _plain("svdvals"),
    "lstsq": lambda linalg, a, b: lambda: linalg.lstsq(a, b),
}
DEFINITE = {
    "cholesky": _plain("cholesky", lower=True, check_finite=False),
    "cho_factor": _plain("cho_factor", check_finite=False),
    "cho_solve": _from_factors("cho_factor", "cho_solve"),
    "solve_triangular": lambda linalg, a, b: lambda: linalg.solve_triangular(a, a, check_finite=False),
    "eigh": _plain("eigh"),
    "eigvalsh": _plain("eigvalsh"),
}


class Orders:
    param_names = ("library", "routine", "dtype", "order")
    params = (list(LIBRARIES), [*GENERAL, *DEFINITE], ["float32", "float64", "complex128"], ORDERS)
    timeout = 300

    def setup(self, library, routine, dtype, order):
        linalg, asarray = LIBRARIES[library]
        real, imaginary = np.random.default_rng(0).standard_normal((2, order, order)) / order**0.5
        a = real + 1j * imaginary if "complex" in dtype else real
        if routine in DEFINITE:
            a = a + a.T.conj() + 8 * np.eye(order)
        self.call = (GENERAL | DEFINITE)[routine](linalg, *(asarray(x.astype(dtype)) for x in (a, a[0])))
        self.call()  # loads or compiles the kernels

    def time_call(self, library, routine, dtype, order):
        self.call()
