"""Cutting a signal into windowed segments, for `welch` and the short-time transforms."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias

from numr import fft, ops
from numr.contract import DType, complex_dtype, real_dtype
from numr.core.array import Array, ArrayLike
from numr.core.device import Device
from numr.core.errors import warn
from numr.core.op import enrolled
from numr.core.tracing import Traced, is_recorded
from numr.ops.conversion import as_operand
from numr.ops.manipulation.operands import as_count
from numr.signal.lines import TRENDS, detrend
from numr.signal.named_windows import get_window
from numr.signal.overlaps import segments_of
from numr.signal.regions import check_choice

Trend: TypeAlias = str | Callable[[Array], ArrayLike] | Literal[False] | None
_LONGEST_KEPT = 8192


class Framing(NamedTuple):
    """How segments are taken and transformed."""

    #: In the signal's precision, and on its device.
    window: Array
    #: From the start of one segment to that of the next.
    step: int
    #: Of a transform.
    length: int
    is_onesided: bool

    def segments(self, x: Array) -> Array:
        """Return the view in which the last axis is replaced by two: the segments, and their points."""
        return segments_of(x, x.ndim - 1, self.window.size, self.step)

    def spectra(self, segments: Array, trend: Trend) -> Array:
        if not trend:
            tapered = segments * self.window
        elif callable(trend):
            tapered = as_operand(trend(segments.copy()), segments) * self.window
        elif trend.startswith("c"):
            tapered = ops.add_mul(segments, -segments.mean(-1, keepdims=True), self.window)
        else:
            tapered = detrend(segments) * self.window
        return (fft.rfft if self.is_onesided else fft.fft)(tapered, self.length)

    def frequencies(self, rate: float | Array) -> Array:
        listed = fft.rfftfreq if self.is_onesided else fft.fftfreq
        return listed(self.length, 1 / rate, device=self.window.device)


def is_named(window: Any) -> bool:
    return isinstance(window, str | tuple | Real)


def as_rate(name: str, fs: Any) -> float | Array:
    if isinstance(fs, Traced) and not fs.ndim and (is_recorded(fs) or fs > 0):
        return fs
    if not float(fs) > 0:
        raise ValueError(f"{name}: the sampling frequency fs must be positive, not {fs}")
    return float(fs)


def check_trend(name: str, trend: Trend) -> None:
    if trend and not callable(trend):
        check_choice(name, "detrend, unless it is False or a function,", trend, TRENDS)


def window_for(name: str, window: Any, count: int | None, like: Array) -> Array:
    """Return a window of `count` points, or else of its own length, in the precision of `like`."""
    if count is not None and count < 1:
        raise ValueError(f"{name}: nperseg must be at least 1, not {count}")
    if isinstance(window, str) and count and count <= _LONGEST_KEPT:
        return _kept_window(window, count, real_dtype(like.dtype), like.device)
    values = (
        get_window(window, count or 0, device=like.device) if is_named(window) else as_operand(window, like)
    )
    if values.ndim != 1 or not values.size or count not in (None, values.size):
        wanted = "some" if count is None else f"nperseg={count}"
        raise ValueError(
            f"{name}: the window must be a vector of {wanted} points, but has the shape {values.shape}"
        )
    return values.astype((complex_dtype if values.dtype.kind == "c" else real_dtype)(like.dtype), copy=False)


@enrolled
@lru_cache(maxsize=16)
def _kept_window(name: str, count: int, dtype: DType, device: Device) -> Array:
    """For a short signal, making the window takes longer than the transforms. No caller writes to it."""
    return get_window(name, count, device=device).astype(dtype, copy=False)


def framing_of(name: str, window: Array, noverlap: Any, nfft: Any, is_onesided: bool) -> Framing:
    count = window.size
    overlap = count // 2 if noverlap is None else as_count(name, "noverlap", noverlap)
    length = count if nfft is None else as_count(name, "nfft", nfft)
    if overlap >= count:
        raise ValueError(f"{name}: noverlap={overlap} must be less than nperseg={count}")
    if length < count:
        raise ValueError(f"{name}: nfft={length} must be at least nperseg={count}")
    return Framing(window, count - overlap, length, is_onesided and window.dtype.kind != "c")


def analysis_window(name: str, window: Any, nperseg: Any, x: Array) -> Array:
    """Return the window for the last axis of `x`. One that is named shrinks to fit a short signal."""
    count, length = None if nperseg is None else as_count(name, "nperseg", nperseg), x.shape[-1]
    if is_named(window):
        count = 256 if count is None else count
        if count > length:
            warn(
                f"{name}: nperseg={count} is greater than the signal's length, so it is {length}", UserWarning
            )
            count = length
    values = window_for(name, window, count, x)
    if values.size > length:
        raise ValueError(f"{name}: the window has {values.size} points, but the signal has only {length}")
    return values


def scale_of(window: Array, rate: float | Array, is_density: bool) -> Array:
    """Return what a segment's spectrum is divided by, for its square to be a density or a power."""
    return ops.sqrt(rate * (window * window.conj()).real.sum()) if is_density else window.sum()
