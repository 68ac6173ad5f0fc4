"""Matrix products and factorisations, each beside NumPy's or SciPy's."""

from types import SimpleNamespace

import numpy as np
import scipy.linalg

import numr as nr

LIBRARIES = {
    "numr": SimpleNamespace(asarray=nr.asarray, **{x: getattr(nr.linalg, x) for x in nr.linalg.__all__}),
    "peer": SimpleNamespace(
        asarray=np.asarray,
        cholesky=np.linalg.cholesky,
        qr=np.linalg.qr,
        solve=np.linalg.solve,
        lu_factor=scipy.linalg.lu_factor,
        solve_triangular=scipy.linalg.solve_triangular,
    ),
}
CALLS = {
    "a @ a": lambda xp, a: a @ a,
    "a @ vector": lambda xp, a: a @ a[0],
    "vector @ a": lambda xp, a: a[0] @ a,
    "cholesky": lambda xp, a: xp.cholesky(a),
    "lu_factor": lambda xp, a: xp.lu_factor(a),
    "qr": lambda xp, a: xp.qr(a),
    "solve": lambda xp, a: xp.solve(a, a[0]),
    "solve_triangular": lambda xp, a: xp.solve_triangular(a, a, check_finite=False),
}


class Square:
    param_names = ("library", "call", "dtype", "order")
    params = (list(LIBRARIES), list(CALLS), ["float32", "float64"], [8, 48, 250, 1000, 2048])
    timeout = 300

    def setup(self, library, call, dtype, order):
        noise = np.random.default_rng(0).standard_normal((order, order))
        self.xp = LIBRARIES[library]
        self.a = self.xp.asarray((noise + noise.T + order * np.eye(order)).astype(dtype))
        self.time_call(library, call, dtype, order)  # loads or compiles the kernels

    def time_call(self, library, call, dtype, order):
        CALLS[call](self.xp, self.a)
