"""General eigenproblems against their size, beside SciPy's and NumPy's, and their errors on real matrices."""

import numpy as np
import scipy.linalg

import numr as nr

from ._matrices import collected

LIBRARIES = {"numr": (nr.asarray, nr.linalg), "scipy": (np.asarray, scipy.linalg)}
CALLS = {
    "eig": lambda linalg, a: linalg.eig(a),
    "eigvals": lambda linalg, a: linalg.eigvals(a),
    "schur": lambda linalg, a: linalg.schur(a),
    "sorted schur": lambda linalg, a: linalg.schur(a, sort="lhp"),
    "complex schur": lambda linalg, a: linalg.schur(a, "complex"),
    "hessenberg": lambda linalg, a: linalg.hessenberg(a, calc_q=True),
}


def gaussian(shape, dtype):
    real, imag = np.random.default_rng(0).standard_normal((2, *shape))
    return (real + 1j * imag if dtype == "complex64" else real).astype(dtype)


class Nonsymmetric:
    param_names = ("library", "call", "dtype", "order")
    params = (list(LIBRARIES), list(CALLS), ["float64", "complex64"], [3, 10, 50, 129, 500, 1024, 2000])
    timeout = 600

    def setup(self, library, call, dtype, order):
        asarray, self.linalg = LIBRARIES[library]
        self.a = asarray(gaussian((order, order), dtype))
        CALLS[call](self.linalg, self.a[:130, :130])  # loads or compiles the kernels

    def time_call(self, library, call, dtype, order):
        CALLS[call](self.linalg, self.a)


class StackedNonsymmetric:
    param_names = ("library", "call", "dtype", "order")
    params = (
        ["numr", "numpy"],
        ["stacked eig", "stacked eigvals"],
        ["float64", "complex64"],
        [2, 3, 4, 8, 16],
    )

    def setup(self, library, call, dtype, order):
        xp = nr if library == "numr" else np
        self.a = xp.asarray(gaussian((20_000 // order**2, order, order), dtype))
        self.function = getattr(xp.linalg, call.split()[1])
        self.time_call(library, call, dtype, order)

    def time_call(self, library, call, dtype, order):
        self.function(self.a)


def in_epsilons(residual, *scales):
    return float(np.linalg.norm(residual, 1) / np.prod(scales) / np.finfo(float).eps)


class NonsymmetricErrors:
    """LAPACK's test ratios, in 1-norms."""

    param_names = ("library", "matrix")
    params = (list(LIBRARIES), ["west0479", "young1c", "cryg2500"])
    timeout, unit = 600, "ratio"

    def setup(self, library, matrix):
        self.a, self.linalg = collected(matrix).toarray(), LIBRARIES[library][1]
        self.norm = np.linalg.norm(self.a, 1)

    def track_schur(self, library, matrix):
        """The greater of ‖A - Z T Zᴴ‖ / (n ‖A‖ eps) and ‖I - Z Zᴴ‖ / (n eps)."""
        (t, z), order = map(np.asarray, self.linalg.schur(self.a)), len(self.a)
        rebuilt, identity = z @ np.triu(t, -1) @ z.conj().T, z @ z.conj().T
        return max(
            in_epsilons(self.a - rebuilt, order, self.norm), in_epsilons(np.eye(order) - identity, order)
        )

    def track_eig(self, library, matrix):
        """‖A V - V Λ‖ / (‖A‖ ‖V‖ eps)."""
        values, vectors = map(np.asarray, self.linalg.eig(self.a))
        return in_epsilons(self.a @ vectors - vectors * values, self.norm, np.linalg.norm(vectors, 1))
