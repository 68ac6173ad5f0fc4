"""Convolution and windows beside NumPy's, and `numr.signal` beside SciPy's."""

import numpy as np
import scipy.signal

import numr as nr

from ._table import _Table

LIBRARIES = {"numr": (nr.asarray, nr.signal), "scipy": (np.asarray, scipy.signal)}


def _convolve(xp, a, v):
    return xp.convolve(a, v)


class Vectors(_Table):
    cases = {
        **{
            f"convolve {n} * {m}": (_convolve, "f8", n, m)
            for n, m in [(20, 3), (1000, 10), (10**4, 100), (10**4, 10**4), (10**6, 3), (10**6, 64)]
        },
        "convolve float32": (_convolve, "f4", 10**5, 32),
        "convolve complex": (_convolve, "c16", 10**5, 32),
        "convolve int64": (_convolve, "i8", 10**5, 32),
        "correlate one lag": (lambda xp, a, v: xp.correlate(a, v), "f8", 10**5, 10**5),
        "correlate all lags": (lambda xp, a, v: xp.correlate(a, v, "full"), "f8", 5000, 5000),
        "bartlett": (lambda xp: xp.bartlett(4096), "f8"),
        "blackman": (lambda xp: xp.blackman(4096), "f8"),
        "hamming": (lambda xp: xp.hamming(4096), "f8"),
        "hanning": (lambda xp: xp.hanning(4096), "f8"),
        "kaiser": (lambda xp: xp.kaiser(4096, 8.6), "f8"),
    }


CALLS = {
    "convolve 600^2 * 3^2": (lambda s, a, k: s.convolve(a, k, "same"), (600, 600), (3, 3)),
    "correlate 600^2 * 9^2": (lambda s, a, k: s.correlate(a, k, "same"), (600, 600), (9, 9)),
    "fftconvolve 600^2 * 31^2": (lambda s, a, k: s.fftconvolve(a, k, "same"), (600, 600), (31, 31)),
    "fftconvolve 1e5 * 1e5": (lambda s, a, k: s.fftconvolve(a, k), 10**5, 10**5),
    "oaconvolve 1e6 * 500": (lambda s, a, k: s.oaconvolve(a, k), 10**6, 500),
    "get_window": (lambda s: s.get_window(("tukey", 0.25), 4096),),
    "detrend 64 x 1e4": (lambda s, x: s.detrend(x), (64, 10**4)),
    "hilbert 1e5": (lambda s, x: s.hilbert(x), 10**5),
    "welch 1e6": (lambda s, x: s.welch(x, nperseg=1024), 10**6),
    "stft 1e6": (lambda s, x: s.stft(x, nperseg=1024), 10**6),
    "istft 513 x 2000": (lambda s, z: s.istft(z), (513, 2000)),
}


class Signal:
    param_names = ("library", "case", "dtype")
    params = (list(LIBRARIES), list(CALLS), ["float64", "float32"])

    def setup(self, library, case, dtype):
        (asarray, self.signal), (self.call, *shapes) = LIBRARIES[library], CALLS[case]
        rng = np.random.default_rng(0)
        self.operands = [asarray(rng.standard_normal(shape).astype(dtype)) for shape in shapes]
        self.time_call(library, case, dtype)  # loads or compiles the kernels

    def time_call(self, library, case, dtype):
        self.call(self.signal, *self.operands)
