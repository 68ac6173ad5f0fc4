"""Convolution, windows and spectral estimates."""

import scipy.signal

from tests.support.cases import Case, Values

FLOATS = ("float32", "float64", "complex64", "complex128")
#: Sums of these fit each dtype, and two int8 would give int32.
SUMMED = (*FLOATS, "float16", "int32", "int16", "int64", "uint8", "bool")
VECTORS, PLANES = (Values((37,)), Values((5,))), (Values((9, 37)), Values((3, 4)))


def _of_scipy(names, call, inputs, dtypes=FLOATS, **options):
    return Case(
        " ".join(f"signal.{name}" for name in names.split()),
        lambda xp, *arrays: call(xp.signal, *arrays),
        inputs,
        dtypes,
        reference=lambda *arrays: call(scipy.signal, *arrays),
        epsilons=16,
        **options,
    )


def _of_vectors(xp, a, v):
    return [xp.convolve(a, v), xp.convolve(v, a, "same"), xp.correlate(a, v)]


def _windows(xp):
    return [xp.hanning(9), xp.hamming(8), xp.blackman(9), xp.bartlett(8), xp.kaiser(9, 5)]


CASES = [
    Case("convolve correlate", _of_vectors, VECTORS, SUMMED, epsilons=4, reads_device=True),
    Case("hanning hamming blackman bartlett kaiser", _windows, (), ("float64",), epsilons=4),
    _of_scipy("convolve correlate", lambda s, a, b: [s.convolve(a, b), s.correlate(a, b, "same")], PLANES),
    _of_scipy(
        "fftconvolve oaconvolve", lambda s, a, b: [s.fftconvolve(a, b, "same"), s.oaconvolve(a, b)], PLANES
    ),
    _of_scipy("detrend", lambda s, x: s.detrend(x, bp=10), (Values(),)),
    _of_scipy("hilbert", lambda s, x: s.hilbert(x), (Values(),), FLOATS[:2]),
    _of_scipy("welch", lambda s, x: s.welch(x, nperseg=8), (Values(),)),
    _of_scipy("stft", lambda s, x: s.stft(x, nperseg=8), (Values(),), FLOATS[:2]),
    _of_scipy("istft", lambda s, z: s.istft(z), (Values((5, 9)),), FLOATS[2:], reads_device=True),
]
