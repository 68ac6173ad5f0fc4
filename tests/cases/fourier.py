"""Fourier transforms, whose reference is SciPy's: NumPy lacks some."""

import scipy.fft

from tests.support.cases import COMPLEX, FLOATS, Case, Values

_REAL, _WIDE = FLOATS[:2], (*FLOATS[:2], *COMPLEX)


def _case(name, dtypes, *arguments):
    return Case(
        f"fft.{name}",
        lambda xp, a: getattr(xp.fft, name)(a, *arguments),
        (Values((3, 6, 5)),),
        dtypes,
        reference=lambda a: getattr(scipy.fft, name)(a, *arguments),
        epsilons=8,
    )


_STEMS = {
    "fft": _WIDE,
    "ifft": _WIDE,
    "rfft": _REAL,
    "irfft": _WIDE[::-1],
    "hfft": _WIDE[::-1],
    "ihfft": _REAL,
}

CASES = [
    *(_case(stem, dtypes, 7, 1) for stem, dtypes in _STEMS.items()),
    *(_case(stem + "2", dtypes) for stem, dtypes in _STEMS.items()),
    *(_case(stem + "n", dtypes, (4, 5), (2, 0), "ortho") for stem, dtypes in _STEMS.items()),
    Case("fft.fftshift", lambda xp, a: xp.fft.fftshift(a)),
    Case("fft.ifftshift", lambda xp, a: xp.fft.ifftshift(a, 1)),
]
