"""The base of the benchmarks that time one call on numr and on NumPy."""

import numpy as np

import numr as nr

LIBRARIES = {"numr": nr, "numpy": np}


class _Table:
    """`cases` holds `(call, dtype, *operands)` by name. An operand is a shape, or a function of an rng."""

    param_names = ("library", "case")

    def __init_subclass__(cls):
        cls.params = (list(LIBRARIES), list(cls.cases))

    def setup(self, library, case):
        self.call, dtype, *operands = self.cases[case]
        self.xp, rng = LIBRARIES[library], np.random.default_rng(0)
        values = (x(rng) if callable(x) else rng.uniform(1, 9, x).astype(dtype) for x in operands)
        self.operands = list(map(self.xp.asarray, values))
        self.time_call(library, case)  # loads or compiles the kernel

    def time_call(self, library, case):
        self.call(self.xp, *self.operands)
