"""Transforms, reductions, special functions and sparse products in a user's compiled loop.

The peers are rocket-fft, which gives Numba `np.fft` and `scipy.fft`, Numba itself, and a loop by hand.
"""

import math
import subprocess
import sys
from functools import cache

import numba
import numpy as np
import scipy.fft

import numr as nr


@cache
def _repeated(function):
    """Return the loop that adds up `function(*operands)`, which is one number."""
    each = numba.njit(function)

    @numba.njit
    def loop(rows, *others):
        total = 0.0
        for at in range(len(rows)):
            total += each(rows[at], *others)
        return total

    return loop


class _Loop:
    """Each case has the shape and dtype of the rows, and then a function of one row for each library."""

    param_names = ("library", "case")
    timeout = 300

    def setup(self, library, case):
        shape, dtype, *functions = self.cases[case]
        function = functions[self.params[0].index(library)]
        if function is None:
            raise NotImplementedError
        self.loop, self.rows = (
            _repeated(function),
            np.random.default_rng(0).uniform(0.1, 9, shape).astype(dtype),
        )
        self.time_loop(library, case)

    def time_loop(self, library, case):
        self.loop(self.rows)


_FFT = lambda x: nr.fft.fft(x)[1].real, lambda x: np.fft.fft(x)[1].real
_RFFT = lambda x: nr.fft.rfft(x)[1].real, lambda x: np.fft.rfft(x)[1].real


class Transforms(_Loop):
    cases = {
        "fft 16": ((1000, 16), "c16", *_FFT),
        "fft 256": ((100, 256), "c16", *_FFT),
        "fft 1000": ((30, 1000), "c16", *_FFT),
        "fft 65536": ((2, 65536), "c16", *_FFT),
        "rfft 256": ((100, 256), "f8", *_RFFT),
        "fft2 32^2": (
            (30, 32, 32),
            "c16",
            lambda x: nr.fft.fft2(x)[1, 1].real,
            lambda x: np.fft.fft2(x)[1, 1].real,
        ),
        "dct 256": ((100, 256), "f8", lambda x: nr.fft.dct(x)[1], lambda x: scipy.fft.dct(x)[1]),
    }
    params = (["numr", "rocket-fft"], list(cases))


class Reductions(_Loop):
    cases = {
        "sum 16": ((1000, 16), "f8", lambda x: nr.sum(x), lambda x: np.sum(x)),
        "sum 4096": ((10, 4096), "f8", lambda x: nr.sum(x), lambda x: np.sum(x)),
        "sum 64^2 down": ((10, 64, 64), "f8", lambda x: nr.sum(x, 0)[0], lambda x: np.sum(x, 0)[0]),
        "mean 64^2 across": ((10, 64, 64), "f8", lambda x: nr.mean(x, 1)[0], None),
        "max 4096": ((10, 4096), "f8", lambda x: nr.max(x), lambda x: np.max(x)),
        "sort 1000": ((30, 1000), "f8", lambda x: nr.sort(x)[0], lambda x: np.sort(x)[0]),
    }
    params = (["numr", "numba"], list(cases))


class SpecialFunctions(_Loop):
    cases = {
        "erf": (10_000, "f8", lambda x: nr.special.erf(x), lambda x: math.erf(x)),
        "gamma": (10_000, "f8", lambda x: nr.special.gamma(x), lambda x: math.gamma(x)),
        "gammaln": (10_000, "f8", lambda x: nr.special.gammaln(x), lambda x: math.lgamma(x)),
        "j0": (10_000, "f8", lambda x: nr.special.j0(x), None),
        "gammainc": (10_000, "f8", lambda x: nr.special.gammainc(2.5, x), None),
    }
    params = (["numr", "numba"], list(cases))


def _by_hand(x, a):
    y = np.empty(a.shape[0])
    for row in range(len(y)):
        total = 0.0
        for at in range(a.indptr[row], a.indptr[row + 1]):
            total += a.data[at] * x[a.indices[at]]
        y[row] = total
    return y[0]


class SparseProducts:
    """The Laplacian of a square grid, times each of ten vectors."""

    param_names = ("library", "side")
    functions = {"numr": lambda x, a: (a @ x)[0], "by hand": _by_hand}
    params = (list(functions), [10, 100])

    def setup(self, library, side):
        line = nr.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
        eye = nr.sparse.eye_array(side)
        self.operands = (
            np.ones((10, side**2)),
            (nr.sparse.kron(line, eye) + nr.sparse.kron(eye, line)).tocsr(),
        )
        self.loop = _repeated(self.functions[library])
        self.time_loop(library, side)

    def time_loop(self, library, side):
        self.loop(*self.operands)


class Arguments:
    """Calling a compiled function that does nothing with an array."""

    param_names = ("library",)
    params = (["numr", "numpy"],)

    def setup(self, library):
        self.x, self.first = (nr if library == "numr" else np).ones(4), numba.njit(lambda x: x[0])
        self.time_call(library)

    def time_call(self, library):
        self.first(self.x)


_PRINT_COMPILE_SECONDS = """
import time, numba, numpy as np, numr as nr
x = np.ones((4, 256))
numba.njit(lambda x: x[0, 0])(x)  # Numba's own start
started = time.perf_counter()
numba.njit(lambda x: {call})(x)
print(time.perf_counter() - started)
"""


class FirstCall:
    """Compiling and first calling a function of one routine, in a new process with kernels stored."""

    param_names = ("call",)
    params = (
        ["nr.fft.fft(x)", "np.fft.fft(x)", "nr.fft.dct(x)", "nr.sort(x, 0)", "nr.special.erf(x[0, 0])"],
    )
    timeout = 300

    def setup(self, call):
        self.track_seconds(call)

    def track_seconds(self, call):
        script = _PRINT_COMPILE_SECONDS.format(call=call)
        return float(subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout)

    track_seconds.unit = "seconds"
