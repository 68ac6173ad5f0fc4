"""Random inputs for the transforms, and their errors."""

import numpy as np
import scipy.fft

import numr as nr

NAMES = ("fft", "ifft", "rfft", "irfft")
PRECISIONS = ("float32", "float64")


def signal(name, precision, length, lines=(), seed=0):
    """Return an input whose transform `name` has this length along the last axis."""
    shape = (*lines, length // 2 + 1 if name == "irfft" else length)
    real, imag = np.random.default_rng([seed, length]).standard_normal((2, *shape)).astype(precision)
    return real if name == "rfft" else real + 1j * imag


def field(stem, shape, precision="float64", real=False):
    """Return an input for the transforms over several axes whose names start with `stem`."""
    parts = np.random.default_rng(shape).standard_normal((2, *shape)).astype(precision)
    return parts[0] if real or stem in ("rfft", "ihfft") else parts[0] + 1j * parts[1]


def ours(name, x, *arguments, **keywords):
    return np.asarray(getattr(nr.fft, name)(x, *arguments, **keywords))


def scipys(name, x, *arguments, **keywords):
    return getattr(scipy.fft, name)(x, *arguments, **keywords)


def error(got, wanted):
    """Return the relative error in the 2-norm, in units of the result's epsilon."""
    assert got.shape == wanted.shape
    size = np.sqrt(np.sum(abs(wanted) ** 2))
    return float(np.sqrt(np.sum(abs(got - wanted) ** 2)) / (size or 1) / np.finfo(got.dtype).eps)


def assert_matches_scipy(name, x, *arguments, **keywords):
    """Either result may be off by up to 3 epsilons."""
    got, wanted = ours(name, x, *arguments, **keywords), scipys(name, x, *arguments, **keywords)
    assert got.dtype == wanted.dtype
    assert error(got, wanted) < 6, (name, x.shape, x.strides, arguments, keywords)
