"""QR, least squares, and what follows from the singular values, each beside NumPy's or SciPy's."""

from types import SimpleNamespace

import numpy as np
import scipy.linalg

import numr as nr

LIBRARIES = {
    "numr": (nr.asarray, nr.linalg),
    "peer": (
        np.asarray,
        SimpleNamespace(
            **{x: getattr(np.linalg, x) for x in ("lstsq", "pinv", "matrix_rank", "cond")},
            **{x: getattr(scipy.linalg, x) for x in ("qr", "null_space", "orth", "polar")},
        ),
    ),
}
CALLS = {
    "qr": lambda la, a: la.qr(a, mode="economic"),
    "pivoted qr": lambda la, a: la.qr(a, mode="economic", pivoting=True),
    "lstsq": lambda la, a: la.lstsq(a, a[:, 0]),
    "pinv": lambda la, a: la.pinv(a),
    "matrix_rank": lambda la, a: la.matrix_rank(a),
    "cond": lambda la, a: la.cond(a),
    "null_space": lambda la, a: la.null_space(a[: a.shape[1] // 2]),
    "orth": lambda la, a: la.orth(a),
    "polar": lambda la, a: la.polar(a),
}
SHAPES = [*((n, n) for n in (4, 16, 64, 250, 1000, 2048)), (100_000, 10), (20_000, 100), (5000, 500)]


class Orthogonal:
    param_names = ("library", "call", "shape")
    params = (list(LIBRARIES), list(CALLS), SHAPES)
    timeout = 300

    def setup(self, library, call, shape):
        convert, self.linalg = LIBRARIES[library]
        self.a = convert(np.random.default_rng(0).standard_normal(shape))
        self.time_call(library, call, shape)  # loads or compiles the kernels

    def time_call(self, library, call, shape):
        CALLS[call](self.linalg, self.a)
