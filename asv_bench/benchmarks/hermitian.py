"""Hermitian eigenproblems against their order, each beside SciPy's quickest driver."""

import numpy as np
import scipy.linalg

import numr as nr

LIBRARIES = {"numr": (nr.asarray, nr.linalg), "scipy": (np.asarray, scipy.linalg)}
CALLS = {
    "eigh": lambda linalg, a, b: linalg.eigh(a, driver="evd"),
    "eigvalsh": lambda linalg, a, b: linalg.eigvalsh(a, driver="evd"),
    "eigh of a pencil": lambda linalg, a, b: linalg.eigh(a, b),
    "eigh, least four": lambda linalg, a, b: linalg.eigh(a, subset_by_index=(0, 3)),
    "eigh_tridiagonal": lambda linalg, a, b: linalg.eigh_tridiagonal(a[0].real, a[1, 1:].real),
    "eigh_tridiagonal, least four": lambda linalg, a, b: linalg.eigh_tridiagonal(
        a[0].real, a[1, 1:].real, select="i", select_range=(0, 3)
    ),
    "eigvalsh_tridiagonal": lambda linalg, a, b: linalg.eigvalsh_tridiagonal(a[0].real, a[1, 1:].real),
}


class Hermitian:
    param_names = ("library", "call", "dtype", "order")
    params = (list(LIBRARIES), list(CALLS), ["float64", "complex64"], [4, 16, 50, 128, 400, 1000, 2048])
    timeout = 300

    def setup(self, library, call, dtype, order):
        real, imag = np.random.default_rng(0).standard_normal((2, order, order))
        noise = (real + 1j * imag if dtype == "complex64" else real).astype(dtype)
        a = noise + noise.conj().T
        asarray, self.linalg = LIBRARIES[library]
        self.a, self.b = asarray(a), asarray(a + 4 * order * np.eye(order, dtype=dtype))
        self.time_call(library, call, dtype, order)  # loads or compiles the kernels

    def time_call(self, library, call, dtype, order):
        CALLS[call](self.linalg, self.a, self.b)
