"""`eigh` and `svd` of stacks of small matrices against their order, each beside NumPy's."""

import numpy as np

import numr as nr

LIBRARIES = {"numr": nr, "numpy": np}
CALLS = ["eigh", "eigvalsh", "svd", "svdvals"]


class StackedSpectra:
    param_names = ("library", "call", "dtype", "order")
    params = (list(LIBRARIES), CALLS, ["float64", "complex64"], [1, 2, 3, 4, 8, 16, 32, 33, 46])

    def setup(self, library, call, dtype, order):
        real, imag = np.random.default_rng(0).standard_normal((2, 100_000 // order**2, order, order))
        self.a = LIBRARIES[library].asarray(
            (real + 1j * imag if dtype == "complex64" else real).astype(dtype)
        )
        self.function = getattr(LIBRARIES[library].linalg, call)
        self.time_call(library, call, dtype, order)  # loads or compiles the kernels

    def time_call(self, library, call, dtype, order):
        self.function(self.a)
