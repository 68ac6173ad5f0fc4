"""Welch's estimate of a power spectrum."""

from __future__ import annotations

import math
from typing import Any, Literal, SupportsIndex

from numr import ops
from numr.contract import real_dtype
from numr.core.array import Array, ArrayLike
from numr.core.shapes import normalize_axis
from numr.ops.gradients import slopes
from numr.ops.mapping import elementwise, variadic
from numr.ops.signatures import magnitude
from numr.scalar.elements import Complex
from numr.scalar.language import Value
from numr.signal.fourier import batch_size
from numr.signal.lines import as_floats
from numr.signal.regions import check_choice
from numr.signal.segments import Trend, analysis_window, as_rate, check_trend, framing_of, scale_of

#: A batch's powers are summed and kept, so this bounds the memory that all the sums take.
_FEWEST_SEGMENTS = 4


def _power(z: Complex) -> Value:
    return z.real * z.real + z.imag * z.imag


_POWER = elementwise(
    _power, magnitude, "welch", derivative=slopes(lambda g, x: (g + g) * x, holomorphic=False)
)


def welch(
    x: ArrayLike,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: SupportsIndex | None = None,
    noverlap: SupportsIndex | None = None,
    nfft: SupportsIndex | None = None,
    detrend: Trend = "constant",
    return_onesided: bool = True,
    scaling: Literal["density", "spectrum"] = "density",
    axis: SupportsIndex = -1,
    average: Literal["mean", "median"] = "mean",
) -> tuple[Array, Array]:
    """Return the frequencies, and the power at each, averaged over overlapping, windowed segments.

    Complex signals always get both sides. A `detrend` function gets many segments at once, along its
    argument's last axis.

    >>> welch([1.0, 0.0, -1.0, 0.0] * 8, fs=4, window="boxcar", nperseg=4, scaling="spectrum")
    (Array([0., 1., 2.]), Array([0. , 0.5, 0. ]))
    """
    check_choice("welch", "scaling", scaling, ("density", "spectrum"))
    check_choice("welch", "average", average, ("mean", "median"))
    check_trend("welch", detrend)
    rate, x = as_rate("welch", fs), as_floats(x)
    axis = normalize_axis("welch", axis, x.shape)
    if not x.size:
        return ops.empty(x.shape, device=x.device), ops.empty(x.shape, real_dtype(x.dtype), device=x.device)
    x = ops.moveaxis(x, axis, -1)
    taper = analysis_window("welch", window, nperseg, x)
    taper = taper / scale_of(taper, rate, scaling == "density")
    framing = framing_of("welch", taper, noverlap, nfft, bool(return_onesided) and x.dtype.kind != "c")
    segments = framing.segments(x if x.strides[-1] == x.itemsize else x.copy())
    count, batch = segments.shape[-2], batch_size(math.prod(x.shape[:-1]) * framing.length)
    batch = max(batch, _FEWEST_SEGMENTS)
    batches = (segments[..., first : first + batch, :] for first in range(0, count, batch))
    powers = (variadic(_POWER, (framing.spectra(some, detrend),)) for some in batches)
    if average == "median":
        power = ops.median(ops.concatenate(list(powers), -2), -2) / _median_bias(count)
    else:
        power = ops.stack([some.sum(-2) for some in powers]).sum(0) / count
    if framing.is_onesided:
        power[..., 1 : (framing.length + 1) // 2] *= 2
    return framing.frequencies(rate), ops.moveaxis(power, -1, axis)


def _median_bias(count: int) -> float:
    """Return the expected middle one of that many exponential variates of mean 1, as noise's powers are."""
    return math.fsum((-1) ** k / (k + 1) for k in range(count - 1 + count % 2))
