"""The SVD against its size, beside SciPy's."""

import numpy as np
import scipy.linalg

import numr as nr

LIBRARIES = {"numr": (nr.asarray, nr.linalg), "scipy": (np.asarray, scipy.linalg)}
CALLS = {
    "svd": lambda linalg, a: linalg.svd(a, full_matrices=False, check_finite=False),
    "svdvals": lambda linalg, a: linalg.svdvals(a, check_finite=False),
}
SHAPES = [(n, n) for n in (4, 16, 50, 128, 400, 800, 2048)] + [(600, 400), (10000, 100), (10, 10000)]


class Singular:
    param_names = ("library", "call", "dtype", "shape")
    params = (list(LIBRARIES), list(CALLS), ["float64", "complex64"], SHAPES)
    timeout = 300

    def setup(self, library, call, dtype, shape):
        real, imag = np.random.default_rng(0).standard_normal((2, *shape))
        asarray, self.linalg = LIBRARIES[library]
        self.a = asarray((real + 1j * imag if dtype == "complex64" else real).astype(dtype))
        self.time_call(library, call, dtype, shape)  # loads or compiles the kernels

    def time_call(self, library, call, dtype, shape):
        CALLS[call](self.linalg, self.a)
