"""The short-time Fourier transform, and its inverse."""

from __future__ import annotations

from typing import Any, Literal, SupportsIndex

from numr import fft, ops
from numr.contract import complex_dtype
from numr.core.array import Array, ArrayLike
from numr.core.errors import warn
from numr.core.shapes import normalize_axes, normalize_axis
from numr.core.tracing import is_recorded
from numr.ops.manipulation.operands import as_count
from numr.signal.direct import stretch_with_zeros
from numr.signal.lines import as_floats
from numr.signal.overlaps import overlap_and_add
from numr.signal.regions import check_choice
from numr.signal.segments import (
    Framing,
    Trend,
    analysis_window,
    as_rate,
    check_trend,
    framing_of,
    scale_of,
    window_for,
)

_SCALINGS = ("spectrum", "psd")
#: How `pad` makes each boundary.
_PADDINGS: dict[str, dict[str, str]] = {
    "zeros": {},
    "constant": {"mode": "edge"},
    "even": {"mode": "reflect"},
    "odd": {"mode": "reflect", "reflect_type": "odd"},
}
#: Where the squares of the overlapping windows add up to no more than this, the signal is lost.
_LEAST_WEIGHT = 1e-10


def stft(
    x: ArrayLike,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: SupportsIndex | None = 256,
    noverlap: SupportsIndex | None = None,
    nfft: SupportsIndex | None = None,
    detrend: Trend = False,
    return_onesided: bool = True,
    boundary: Literal["zeros", "constant", "even", "odd"] | None = "zeros",
    padded: bool = True,
    axis: SupportsIndex = -1,
    scaling: Literal["spectrum", "psd"] = "spectrum",
) -> tuple[Array, Array, Array]:
    """Return the frequencies, the times, and the spectrum of each overlapping, windowed segment.

    Frequency takes the place of `axis`, and time is a new last axis. A `detrend` function gets all the
    segments at once, along its argument's last axis.

    >>> f, t, z = stft([1.0, 0.0, -1.0, 0.0] * 2, window="boxcar", nperseg=4, noverlap=0, boundary=None)
    >>> t, abs(z).tolist()
    (Array([2., 6.]), [[0.0, 0.0], [0.5, 0.5], [0.0, 0.0]])
    """
    check_choice("stft", "scaling", scaling, _SCALINGS)
    if boundary is not None:
        check_choice("stft", "boundary, unless it is None,", boundary, tuple(_PADDINGS))
    check_trend("stft", detrend)
    rate, x = as_rate("stft", fs), as_floats(x)
    axis = normalize_axis("stft", axis, x.shape)
    if not x.size:
        f, t, z = (
            ops.empty(x.shape, kind, device=x.device) for kind in (float, float, complex_dtype(x.dtype))
        )
        return f, t, z
    if return_onesided and x.dtype.kind == "c":
        warn(
            "stft: the signal is complex, so both sides are returned; pass return_onesided=False", UserWarning
        )
    x = ops.moveaxis(x, axis, -1)
    taper = analysis_window("stft", window, nperseg, x)
    taper = taper / scale_of(taper, rate, scaling == "psd")
    framing = framing_of("stft", taper, noverlap, nfft, bool(return_onesided) and x.dtype.kind != "c")
    spectra = framing.spectra(framing.segments(_extended(x, framing, boundary, padded)), detrend)
    starts = ops.arange(spectra.shape[-2], dtype=float, device=x.device) * framing.step
    times = (starts + taper.size / 2 if boundary is None else starts) / rate
    return framing.frequencies(rate), times, ops.moveaxis(spectra, -1, axis)


def _extended(x: Array, framing: Framing, boundary: str | None, padded: bool) -> Array:
    """Return the signal with half a segment more at each boundary, and with zeros to fill the last step."""
    count = framing.window.size
    margin = 0 if boundary is None else count // 2
    if boundary and _PADDINGS[boundary]:
        x, margin = ops.pad(x, {-1: margin}, **_PADDINGS[boundary]), 0
    filling = -(x.shape[-1] + 2 * margin - count) % framing.step % count if padded else 0
    return stretch_with_zeros(x, x.ndim - 1, -margin, x.shape[-1] + margin + filling)


def istft(
    Zxx: ArrayLike,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: SupportsIndex | None = None,
    noverlap: SupportsIndex | None = None,
    nfft: SupportsIndex | None = None,
    input_onesided: bool = True,
    boundary: bool = True,
    time_axis: SupportsIndex = -1,
    freq_axis: SupportsIndex = -2,
    scaling: Literal["spectrum", "psd"] = "spectrum",
) -> tuple[Array, Array]:
    """Return the times, and the signal whose `stft` is nearest to `Zxx` in the least-squares sense.

    It warns if the windows leave some point with no weight. There is a time for each point of the signal,
    where SciPy gives one for each index of the first axis.

    >>> z = stft([1.0, 2.0, 3.0, 4.0, 5.0, 6.0], nperseg=4)[2]
    >>> istft(z)[1].round(12)
    Array([1., 2., 3., 4., 5., 6.])
    """
    check_choice("istft", "scaling", scaling, _SCALINGS)
    rate, z = as_rate("istft", fs), as_floats(Zxx)
    time, frequency = normalize_axes("istft", (time_axis, freq_axis), z.shape)
    if not (z.shape[time] and z.shape[frequency]):
        raise ValueError(f"istft: Zxx needs some frequencies and some times, but its shape is {z.shape}")
    z = ops.moveaxis(z, (time, frequency), (-2, -1))
    implied = 2 * (z.shape[-1] - 1) if input_onesided else z.shape[-1]
    count = implied if nperseg is None else as_count("istft", "nperseg", nperseg)
    if nfft is None:
        nfft = count if input_onesided and count == implied + 1 else implied
    taper = window_for("istft", window, count, z)
    framing = framing_of("istft", taper, noverlap, nfft, input_onesided)
    segments = (fft.irfft if input_onesided else fft.ifft)(z, framing.length)[..., :count]
    total = overlap_and_add(segments, taper * scale_of(taper, rate, scaling == "psd"), framing.step)
    weights = overlap_and_add(ops.broadcast_to(taper, segments.shape[-2:]), taper, framing.step)
    kept = slice(count // 2, total.shape[-1] - count // 2) if boundary else slice(None)
    is_weighty = weights[kept].real > _LEAST_WEIGHT
    if is_recorded(is_weighty):
        weights[kept] = ops.where(is_weighty, weights[kept], 1)
    elif not is_weighty.all():
        remedy = "overlap them more" if boundary else "overlap them more, or give stft and istft a boundary"
        warn(
            f"istft: the NOLA condition fails, as the windows give some points no weight; {remedy}",
            UserWarning,
        )
        weights[kept] = ops.where(is_weighty, weights[kept], 1)
    signal = total[..., kept] / weights[kept]
    times = ops.arange(signal.shape[-1], dtype=float, device=z.device) / rate
    return times, ops.moveaxis(signal, -1, time - (frequency < time))
