"""The standard's Fourier transform extension."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numr.fft as transforms
from numr.contract import DType, as_dtype
from numr.core.array import Array
from numr.core.device import DeviceLike

__all__ = [
    "fft",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfftn",
    "rfft",
    "rfftfreq",
    "rfftn",
]

Norm: TypeAlias = Literal["backward", "ortho", "forward"]


def fft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return the discrete Fourier transform along `axis`."""
    return transforms.fft(x, n, axis, norm)


def ifft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return the inverse of `fft`."""
    return transforms.ifft(x, n, axis, norm)


def rfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return the terms of non-negative frequency of the transform of real values."""
    return transforms.rfft(x, n, axis, norm)


def irfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return the `n` real values whose `rfft` is `x`."""
    return transforms.irfft(x, n, axis, norm)


def hfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return the `n` real terms of the transform of a Hermitian signal, given its first half."""
    return transforms.hfft(x, n, axis, norm)


def ihfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """Return the inverse of `hfft`."""
    return transforms.ihfft(x, n, axis, norm)


def fftn(
    x: Array, /, *, s: Sequence[int] | None = None, axes: Sequence[int] | None = None, norm: Norm = "backward"
) -> Array:
    """Return the discrete Fourier transform over `axes`."""
    return transforms.fftn(x, s, axes, norm)


def ifftn(
    x: Array, /, *, s: Sequence[int] | None = None, axes: Sequence[int] | None = None, norm: Norm = "backward"
) -> Array:
    """Return the inverse of `fftn`."""
    return transforms.ifftn(x, s, axes, norm)


def rfftn(
    x: Array, /, *, s: Sequence[int] | None = None, axes: Sequence[int] | None = None, norm: Norm = "backward"
) -> Array:
    """Return the half of the `fftn` of real values whose last frequency is not negative."""
    return transforms.rfftn(x, s, axes, norm)


def irfftn(
    x: Array, /, *, s: Sequence[int] | None = None, axes: Sequence[int] | None = None, norm: Norm = "backward"
) -> Array:
    """Return the real values whose `rfftn` is `x`."""
    return transforms.irfftn(x, s, axes, norm)


def fftshift(x: Array, /, *, axes: int | Sequence[int] | None = None) -> Array:
    """Return a spectrum with frequency zero in the middle."""
    return transforms.fftshift(x, axes)


def ifftshift(x: Array, /, *, axes: int | Sequence[int] | None = None) -> Array:
    """Return the inverse of `fftshift`."""
    return transforms.ifftshift(x, axes)


def fftfreq(
    n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: DeviceLike | None = None
) -> Array:
    """Return the frequency of each term of `fft`, for `n` samples that are `d` apart."""
    return _in_dtype("fftfreq", transforms.fftfreq(n, d, device=device), dtype)


def rfftfreq(
    n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: DeviceLike | None = None
) -> Array:
    """Return the frequency of each term of `rfft`, for `n` samples that are `d` apart."""
    return _in_dtype("rfftfreq", transforms.rfftfreq(n, d, device=device), dtype)


def _in_dtype(name: str, frequencies: Array, dtype: DType | None) -> Array:
    if dtype is not None and as_dtype(dtype).kind != "f":
        raise ValueError(f"{name}: frequencies need a real floating dtype, not {dtype}")
    return frequencies if dtype is None else frequencies.astype(dtype, copy=False)
