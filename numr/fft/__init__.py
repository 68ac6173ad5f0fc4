"""Discrete Fourier transforms, with the arguments of `scipy.fft`."""

from numr.fft.frequencies import fftfreq, rfftfreq
from numr.fft.transforms import fft, ifft, irfft, rfft

__all__ = ["fft", "fftfreq", "ifft", "irfft", "rfft", "rfftfreq"]
