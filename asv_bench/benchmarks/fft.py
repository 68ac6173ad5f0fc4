"""Fourier transforms, each beside SciPy's."""

import itertools

import numpy as np
import scipy.fft

import numr as nr

LIBRARIES = {"numr": (nr.fft, nr.asarray), "scipy": (scipy.fft, np.asarray)}


class _Case:
    """Times the transform that the last parameter names: its function, dtype, input shape and axis."""

    param_names = ("library", "case")

    def setup(self, library, case):
        name, dtype, shape, self.axis = self.cases[case]
        module, convert = LIBRARIES[library]
        values = np.random.default_rng(0).standard_normal(shape).astype(dtype)
        self.call, self.x = getattr(module, name), convert(values)
        self.time_call(library, case)  # loads or compiles the kernels, and plans

    def time_call(self, library, case):
        self.call(self.x, axis=self.axis)


class OneLine(_Case):
    cases = {
        "fft 64": ("fft", "c16", 64, 0),
        "fft 1000": ("fft", "c16", 1000, 0),
        "fft 4096": ("fft", "c16", 4096, 0),
        "ifft 4096": ("ifft", "c16", 4096, 0),
        "fft 11 * 13 * 17": ("fft", "c16", 2431, 0),
        "fft prime 10007": ("fft", "c16", 10007, 0),
        "fft complex64 65536": ("fft", "c8", 65536, 0),
        "fft 2^21": ("fft", "c16", 2**21, 0),
        "rfft 48000": ("rfft", "f8", 48000, 0),
        "rfft odd 3^9": ("rfft", "f8", 3**9, 0),
        "rfft prime 10007": ("rfft", "f8", 10007, 0),
        "irfft 48000": ("irfft", "c16", 24001, 0),
    }
    params = (list(LIBRARIES), list(cases))


class ManyLines(_Case):
    cases = {
        "fft 10000 rows of 8": ("fft", "c16", (10000, 8), 1),
        "fft 512 rows of 512": ("fft", "c16", (512, 512), 1),
        "fft 512 columns of 512": ("fft", "c16", (512, 512), 0),
        "rfft 2000 rows of 512": ("rfft", "f8", (2000, 512), 1),
        "rfft float32 2000 columns of 512": ("rfft", "f4", (512, 2000), 0),
    }
    params = (list(LIBRARIES), list(cases))


class NewLength:
    """Times calls that must plan first: the lengths cycle through more than either library keeps."""

    param_names = ("library",)
    params = (list(LIBRARIES),)

    def setup(self, library):
        module, convert = LIBRARIES[library]
        self.call, self.x = module.fft, convert(np.ones(8192, complex))
        self.lengths = itertools.cycle(range(4000, 6000))
        self.time_call(library)

    def time_call(self, library):
        self.call(self.x, next(self.lengths))
