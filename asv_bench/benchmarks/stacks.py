"""Stacks of small matrices, beside NumPy."""

import numpy as np

from ._table import LIBRARIES

CALLS = {
    "a @ a": lambda xp, a: a @ a,
    "a @ a.mT": lambda xp, a: a @ a.mT,
    "a @ column": lambda xp, a: a @ a[..., :1],
    "cholesky": lambda xp, a: xp.linalg.cholesky(a),
    "det": lambda xp, a: xp.linalg.det(a),
    "inv": lambda xp, a: xp.linalg.inv(a),
    "qr": lambda xp, a: xp.linalg.qr(a),
    "solve": lambda xp, a: xp.linalg.solve(a, a[..., :1]),
}


class SmallMatrices:
    param_names = ("library", "call", "order", "count")
    params = (list(LIBRARIES), list(CALLS), [2, 4, 8, 16, 32], [100, 5000])

    def setup(self, library, call, order, count):
        noise = np.random.default_rng(0).standard_normal((count, order, order))
        self.xp = LIBRARIES[library]
        self.a = self.xp.asarray(noise @ noise.mT + np.eye(order))
        self.time_call(library, call, order, count)  # loads or compiles the kernel

    def time_call(self, library, call, order, count):
        CALLS[call](self.xp, self.a)
