"""Matrix products, beside NumPy's."""

import numpy as np

import numr as nr

LIBRARIES = {"numr": nr, "numpy": np}
CALLS = {"a @ a": lambda a: a @ a, "a @ vector": lambda a: a @ a[0], "vector @ a": lambda a: a[0] @ a}


class Square:
    param_names = ("library", "call", "dtype", "order")
    params = (list(LIBRARIES), list(CALLS), ["float32", "float64"], [8, 48, 250, 1000, 2048])
    timeout = 300

    def setup(self, library, call, dtype, order):
        self.a = LIBRARIES[library].asarray(np.random.default_rng(0).standard_normal((order, order), dtype))
        self.time_call(library, call, dtype, order)  # loads or compiles the kernels

    def time_call(self, library, call, dtype, order):
        CALLS[call](self.a)
