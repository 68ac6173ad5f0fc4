"""Linear algebra in a user's compiled loop, beside Numba's own, which calls LAPACK through SciPy."""

import subprocess
import sys
from functools import cache

import numba
import numpy as np

import numr as nr

LIBRARIES = {"numr": nr, "numba": np}


def _calls(xp):
    """Each takes a general matrix, a positive definite one and a vector, and returns one number."""
    linalg, product = xp.linalg, nr.matmul if xp is nr else np.dot
    return {
        "solve": lambda a, p, b: linalg.solve(a, b)[0],
        "inv": lambda a, p, b: linalg.inv(a)[0, 0],
        "det": lambda a, p, b: linalg.det(a),
        "cholesky": lambda a, p, b: linalg.cholesky(p)[0, 0],
        "qr": lambda a, p, b: linalg.qr(a)[1][0, 0],
        "lstsq": lambda a, p, b: linalg.lstsq(a, b)[0][0],
        "eigh": lambda a, p, b: linalg.eigh(p)[0][0],
        # Numba's refuses a real matrix whose eigenvalues are not.
        "eig": lambda a, p, b: linalg.eig(p)[0][0].real,
        "svd": lambda a, p, b: linalg.svd(a)[1][0],
        "matrix @ matrix": lambda a, p, b: product(a, p)[0, 0],
        "matrix @ vector": lambda a, p, b: product(a, b)[0],
    }


#: Numba has none of these. Each of the solvers takes `p` as its factors.
_ONLY_OURS = {
    "expm": lambda a, p, b: nr.linalg.expm(a)[0, 0],
    "lu_factor": lambda a, p, b: nr.linalg.lu_factor(a).lu[0, 0],
    "solve_triangular": lambda a, p, b: nr.linalg.solve_triangular(p, b)[0],
    "cho_solve": lambda a, p, b: nr.linalg.cho_solve((p, True), b)[0],
}


@cache
def _loop(library, call):
    each = numba.njit((_calls(LIBRARIES[library]) | _ONLY_OURS)[call], inline="always")

    @numba.njit
    def loop(a, p, b):
        total = 0.0
        for i in range(len(a)):
            total += each(a[i], p[i], b[i])
        return total

    return loop


class Loops:
    """A loop over `4000 // order` matrices."""

    param_names = ("library", "call", "order")
    params = (list(LIBRARIES), [*_calls(np), *_ONLY_OURS], [2, 4, 8, 16, 64])
    timeout = 300

    def setup(self, library, call, order):
        if library == "numba" and call in _ONLY_OURS:
            raise NotImplementedError
        rng, count = np.random.default_rng(0), 4000 // order
        a = rng.standard_normal((count, order, order))
        self.operands = a, a @ a.mT + np.eye(order), rng.standard_normal((count, order))
        self.loop = _loop(library, call)
        self.loop(*self.operands)

    def time_loop(self, library, call, order):
        self.loop(*self.operands)


_PRINT_COMPILE_SECONDS = """
import time, numba, numpy as np, numr as nr
a = np.eye(4)
numba.njit(lambda a: a[0, 0])(a)  # Numba's own start
started = time.perf_counter()
numba.njit(lambda a: {module}.linalg.{call})(a)
print(time.perf_counter() - started)
"""


class FirstCall:
    """Compiling and first calling a function of one routine, in a new process with kernels stored."""

    param_names = ("library", "call")
    params = (list(LIBRARIES), ["solve(a, a)", "cholesky(a)", "lstsq(a, a)", "eig(a)", "svd(a)"])
    timeout = 300

    def setup(self, library, call):
        self.track_seconds(library, call)

    def track_seconds(self, library, call):
        script = _PRINT_COMPILE_SECONDS.format(module="nr" if library == "numr" else "np", call=call)
        return float(subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout)

    track_seconds.unit = "seconds"
