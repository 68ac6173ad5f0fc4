"""Functions of a matrix and the Sylvester equation against their size, beside SciPy's."""

import numpy as np
import scipy.linalg

import numr as nr

LIBRARIES = {"numr": (nr.asarray, nr.linalg), "scipy": (np.asarray, scipy.linalg)}
CALLS = {
    "expm": lambda linalg, a: linalg.expm(a["general"]),
    "expm triangular": lambda linalg, a: linalg.expm(a["triangular"]),
    "sqrtm": lambda linalg, a: linalg.sqrtm(a["shifted"]),
    "sqrtm definite": lambda linalg, a: linalg.sqrtm(a["definite"]),
    "logm": lambda linalg, a: linalg.logm(a["shifted"]),
    "signm": lambda linalg, a: linalg.signm(a["general"]),
    "funm": lambda linalg, a: linalg.funm(a["general"], np.sin, disp=False),
    "fractional_matrix_power": lambda linalg, a: linalg.fractional_matrix_power(a["shifted"], 0.3),
    "solve_sylvester": lambda linalg, a: linalg.solve_sylvester(a["shifted"], a["general"], a["definite"]),
    "solve_continuous_lyapunov": lambda linalg, a: linalg.solve_continuous_lyapunov(
        a["shifted"], a["definite"]
    ),
}


class MatrixFunctions:
    param_names = ("library", "call", "dtype", "shape")
    params = (
        list(LIBRARIES),
        list(CALLS),
        ["float64", "complex64"],
        [*((n, n) for n in (3, 10, 50, 200, 1000)), (500, 4, 4)],
    )
    timeout = 300

    def setup(self, library, call, dtype, shape):
        real, imag = np.random.default_rng(0).standard_normal((2, *shape))
        a = (real + 1j * imag if dtype == "complex64" else real) / shape[-1] ** 0.5
        square, (asarray, self.linalg) = a @ a.conj().mT, LIBRARIES[library]
        kinds = {
            "general": a,
            "triangular": np.triu(a),
            "shifted": a + 4 * np.eye(shape[-1]),
            "definite": square + square.conj().mT,
        }
        self.a = {kind: asarray(x.astype(dtype)) for kind, x in kinds.items()}
        self.time_call(library, call, dtype, shape)  # loads or compiles the kernels

    def time_call(self, library, call, dtype, shape):
        CALLS[call](self.linalg, self.a)
