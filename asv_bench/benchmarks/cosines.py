"""Cosine and sine transforms beside SciPy's, and SciPy's own code with numr as its FFT backend."""

import numpy as np
import scipy.fft
import scipy.signal

import numr as nr

LIBRARIES = {"numr": (nr.asarray, nr.fft), "scipy": (np.asarray, scipy.fft)}


class Cosines:
    param_names = ("library", "call", "type", "shape")
    params = (list(LIBRARIES), ["dct", "idct", "dst", "idst"], [1, 2, 4], [(16,), (16384,), (1000, 256)])
    timeout = 120

    def setup(self, library, call, number, shape):
        asarray, module = LIBRARIES[library]
        self.function, self.x = (
            getattr(module, call),
            asarray(np.random.default_rng(0).standard_normal(shape)),
        )
        self.time_call(library, call, number, shape)  # loads or compiles the kernels

    def time_call(self, library, call, number, shape):
        self.function(self.x, number)


class PlanarCosines(Cosines):
    params = (list(LIBRARIES), ["dctn", "idctn", "dstn", "idstn"], [2], [(4096, 8, 8), (512, 512)])

    def time_call(self, library, call, number, shape):
        self.function(self.x, number, axes=(-2, -1))


CALLS = {
    "fft 64": lambda x: scipy.fft.fft(x[0, :64]),
    "fftconvolve": lambda x: scipy.signal.fftconvolve(x, x[:31, :31], mode="same"),
    "welch": lambda x: scipy.signal.welch(x.ravel(), nperseg=1024),
}


class ScipyBackend:
    param_names = ("library", "call")
    params = (list(LIBRARIES), list(CALLS))
    timeout = 120

    def setup(self, library, call):
        self.x = np.random.default_rng(0).standard_normal((600, 600))
        self.time_call(library, call)

    def time_call(self, library, call):
        with scipy.fft.set_backend(nr.fft if library == "numr" else "scipy"):
            CALLS[call](self.x)
