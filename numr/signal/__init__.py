"""Convolution, windows and spectral estimates, with the arguments of `scipy.signal`."""

from numr.signal.convolution import convolve, correlate, fftconvolve, oaconvolve
from numr.signal.lines import detrend, hilbert
from numr.signal.named_windows import get_window
from numr.signal.power import welch
from numr.signal.short_time import istft, stft

__all__ = [
    "convolve",
    "correlate",
    "detrend",
    "fftconvolve",
    "get_window",
    "hilbert",
    "istft",
    "oaconvolve",
    "stft",
    "welch",
]
