"""QZ and the generalised eigenproblem against their order, beside SciPy's."""

import numpy as np

from .singular import LIBRARIES

CALLS = {
    "qz": lambda linalg, a, b: linalg.qz(a, b, check_finite=False),
    "pencil eig": lambda linalg, a, b: linalg.eig(a, b, check_finite=False),
    "pencil eigvals": lambda linalg, a, b: linalg.eigvals(a, b, check_finite=False),
}


class Pencils:
    param_names = ("library", "call", "dtype", "order")
    params = (list(LIBRARIES), list(CALLS), ["float64", "complex64"], [5, 20, 50, 200, 500])
    timeout = 300

    def setup(self, library, call, dtype, order):
        real, imag = np.random.default_rng(0).standard_normal((2, 2, order, order))
        asarray, self.linalg = LIBRARIES[library]
        self.pencil = [asarray(x.astype(dtype)) for x in (real + 1j * imag if dtype == "complex64" else real)]
        self.time_call(library, call, dtype, order)  # loads or compiles the kernels

    def time_call(self, library, call, dtype, order):
        CALLS[call](self.linalg, *self.pencil)
