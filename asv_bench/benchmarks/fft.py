"""Fourier transforms, beside SciPy's, ducc0's and planned FFTW's."""

import itertools
from functools import partial

import numpy as np
import scipy.fft

import numr as nr

LIBRARIES = {"numr": (nr.fft, nr.asarray), "scipy": (scipy.fft, np.asarray)}


def _values(shape, dtype):
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)


class _Case:
    """Times the transform that the last parameter names: its function, dtype, input shape and axis."""

    param_names = ("library", "case")

    def setup(self, library, case):
        name, dtype, shape, self.axis = self.cases[case]
        module, convert = LIBRARIES[library]
        self.call, self.x = getattr(module, name), convert(_values(shape, dtype))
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
        "hfft 48000": ("hfft", "c16", 24001, 0),
        "ihfft 48000": ("ihfft", "f8", 48000, 0),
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


class SeveralAxes:
    param_names = ("library", "case")
    cases = {
        "fft2 16^2": ("fft2", "c16", (16, 16)),
        "fft2 512^2": ("fft2", "c16", (512, 512)),
        "ifft2 600^2": ("ifft2", "c16", (600, 600)),
        "fft2 real 512^2": ("fft2", "f8", (512, 512)),
        "rfft2 192^2": ("rfft2", "f8", (192, 192)),
        "irfft2 192^2": ("irfft2", "c16", (192, 97)),
        "fftn 128^3": ("fftn", "c16", (128, 128, 128)),
        "ifftn complex64 64^3": ("ifftn", "c8", (64, 64, 64)),
        "rfftn 96^3": ("rfftn", "f8", (96, 96, 96)),
        "irfftn 96^3": ("irfftn", "c16", (96, 96, 49)),
        "hfftn 192^2": ("hfftn", "c16", (192, 97)),
        "ihfftn 192^2": ("ihfftn", "f8", (192, 192)),
        "fftshift 512^2": ("fftshift", "c16", (512, 512)),
    }
    params = (list(LIBRARIES), list(cases))

    def setup(self, library, case):
        name, dtype, shape = self.cases[case]
        module, convert = LIBRARIES[library]
        self.call, self.x = getattr(module, name), convert(_values(shape, dtype))
        self.time_call(library, case)

    def time_call(self, library, case):
        self.call(self.x)


def _numr(name, values, axes):
    if axes == (values.ndim - 1,):
        return partial(getattr(nr.fft, name), nr.asarray(values))
    return partial(getattr(nr.fft, name + "n"), nr.asarray(values), axes=axes)


def _ducc0(name, values, axes):
    import ducc0

    call = {"fft": ducc0.fft.c2c, "rfft": ducc0.fft.r2c}.get(name)
    if call is None:
        call = partial(ducc0.fft.c2r, lastsize=2 * values.shape[axes[-1]] - 2, forward=False, inorm=2)
    return partial(call, values, axes=axes, nthreads=nr.get_num_threads())


def _fftw_plan(name, values, axes):
    import pyfftw.builders

    build = getattr(pyfftw.builders, name + "n")
    return build(values, axes=axes, planner_effort="FFTW_MEASURE", threads=nr.get_num_threads())


def _pyfftw(name, values, axes):
    """A measured plan is given an aligned array, which it need not copy, and reuses its one output."""
    import pyfftw

    return partial(_fftw_plan(name, values, axes), pyfftw.byte_align(values))


def _bare_fftw(name, values, axes):
    """The plan runs again on the arrays that it holds: FFTW's kernel, with no argument to check."""
    plan = _fftw_plan(name, values, axes)
    # FFTW's real inverse destroys its input, so that must be passed each time, to be copied.
    return partial(plan, values) if name == "irfft" else plan


class _Rival:
    param_names = ("library", "case")
    timeout = 300
    cases = {
        "fft 64": ("fft", "c16", 64, (0,)),
        "fft 1000": ("fft", "c16", 1000, (0,)),
        "fft 4096": ("fft", "c16", 4096, (0,)),
        "fft prime 10007": ("fft", "c16", 10007, (0,)),
        "fft complex64 65536": ("fft", "c8", 65536, (0,)),
        "fft 2^18": ("fft", "c16", 2**18, (0,)),
        "rfft 48000": ("rfft", "f8", 48000, (0,)),
        "rfft 2000 rows of 512": ("rfft", "f8", (2000, 512), (1,)),
        "fft2 512^2": ("fft", "c16", (512, 512), (0, 1)),
        "irfft2 192^2": ("irfft", "c16", (192, 97), (0, 1)),
        "rfftn 96^3": ("rfft", "f8", (96, 96, 96), (0, 1, 2)),
    }

    def setup(self, library, case):
        name, dtype, shape, axes = self.cases[case]
        bind = {"numr": _numr, "ducc0": _ducc0, "pyfftw": _pyfftw, "bare pyfftw": _bare_fftw}[library]
        self.call = bind(name, _values(shape, dtype), axes)
        self.call()

    def time_call(self, library, case):
        self.call()


class BesideDucc(_Rival):
    params = (["numr", "ducc0"], list(_Rival.cases))


class BesideFftw(_Rival):
    params = (["numr", "pyfftw"], list(_Rival.cases))


class BesideBareFftw(_Rival):
    params = (["numr", "bare pyfftw"], list(_Rival.cases))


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
