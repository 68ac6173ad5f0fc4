"""The formula of each window. Each takes an `Extent`, and then the window's own parameters."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from numr import fft, linalg, ops
from numr.core.array import Array
from numr.core.device import DeviceLike

#: I0 overflows a little beyond this.
_GREATEST_BETA = 700


class Extent(NamedTuple):
    """The points of a symmetric window. There are at least two."""

    size: int
    device: DeviceLike | None

    @property
    def offsets(self) -> Array:
        """The distance of each point from the middle. It has no sign, so that symmetry is exact."""
        return abs(ops.arange((1 - self.size) / 2, self.size / 2, device=self.device))

    @property
    def reach(self) -> Array:
        """The offsets on a scale from 0 in the middle to 1 at the ends."""
        return self.offsets / ((self.size - 1) / 2)


def boxcar(extent: Extent) -> Array:
    return ops.ones(extent.size, device=extent.device)


def bartlett(extent: Extent) -> Array:
    return 1 - extent.reach


def triangle(extent: Extent) -> Array:
    return 1 - extent.offsets / ((extent.size + 1) // 2)


def parzen(extent: Extent) -> Array:
    t = extent.offsets / (extent.size / 2)
    rest = 1 - t
    return ops.where(t <= 0.5, 1 - 6 * t * t * rest, 2 * rest * rest * rest)


def bohman(extent: Extent) -> Array:
    angle = math.pi * (1 - extent.reach)  # measured from the ends, which so are exactly 0
    return (ops.sin(angle) - angle * ops.cos(angle)) / math.pi


def barthann(extent: Extent) -> Array:
    t = extent.reach
    return 0.62 - 0.24 * t + 0.38 * ops.cos(math.pi * t)


def cosine(extent: Extent) -> Array:
    return ops.cos(extent.offsets * (math.pi / extent.size))


def lanczos(extent: Extent) -> Array:
    return ops.sinc(extent.reach)


def general_cosine(extent: Extent, weights: Sequence[float]) -> Array:
    return _sum_of_cosines(extent.offsets * (math.tau / (extent.size - 1)), weights)


def _sum_of_cosines(angle: Array, weights: Sequence[float]) -> Array:
    constant, *others = [float(weight) for weight in weights] or [0.0]
    total = ops.full_like(angle, constant)
    for order, weight in enumerate(others, 1):
        ops.fma(ops.cos(angle * float(order) if order > 1 else angle), weight, total, total)
    return total


def general_hamming(extent: Extent, alpha: float) -> Array:
    return general_cosine(extent, (alpha, 1 - alpha))


def tukey(extent: Extent, alpha: float = 0.5) -> Array:
    if alpha <= 0:
        return boxcar(extent)
    return 0.5 - 0.5 * ops.cos(math.pi * ops.minimum((1 - extent.reach) / min(alpha, 1.0), 1.0))


def gaussian(extent: Extent, std: float) -> Array:
    scaled = extent.offsets / std
    return ops.exp(-0.5 * scaled * scaled)


def general_gaussian(extent: Extent, p: float, sig: float) -> Array:
    return ops.exp(-0.5 * (extent.offsets / abs(sig)) ** (2.0 * p))


def exponential(extent: Extent, center: float | None = None, tau: float = 1.0) -> Array:
    if center is None:
        return ops.exp(extent.offsets / -tau)
    return ops.exp(abs(ops.arange(extent.size, dtype=float, device=extent.device) - center) / -tau)


def kaiser(extent: Extent, beta: float) -> Array:
    """I0(beta * sqrt(s)) is a power series in s = 1 - t², whose terms are all positive."""
    if not abs(beta) <= _GREATEST_BETA:
        raise ValueError(f"kaiser: beta must be at most {_GREATEST_BETA} in size, not {beta}")
    terms, whole = [1.0], 1.0
    while terms[-1] > 2**-56 * whole:
        terms.append(terms[-1] * (beta / (2 * len(terms))) ** 2)
        whole += terms[-1]
    t = extent.reach
    s, total, middle = (1 - t) * (1 + t), ops.zeros_like(t), 0.0
    for term in reversed(terms):
        ops.fma(total, s, term / whole, total)
        middle += term / whole  # rounded as the total is at s = 1, so that the peak is exactly 1
    return total / middle


def kaiser_bessel_derived(extent: Extent, beta: float) -> Array:
    if extent.size % 2:
        raise ValueError(f"get_window: a Kaiser-Bessel derived window has an even length, not {extent.size}")
    totals = ops.cumsum(kaiser(Extent(extent.size // 2 + 1, extent.device), beta))
    half = ops.sqrt(totals[:-1] / totals[-1])
    return ops.concatenate([half, half[::-1]])


def taylor(extent: Extent, nbar: int = 4, sll: float = 30, norm: bool = True) -> Array:
    """The first `nbar - 1` zeros of a boxcar's spectrum move to those of one with even sidelobes."""
    level = (math.acosh(10 ** (sll / 20)) / math.pi) ** 2
    orders = range(1, nbar)
    squared_zeros = [nbar**2 * (level + (n - 0.5) ** 2) / (level + (nbar - 0.5) ** 2) for n in orders]
    weights = [1.0]
    for m in orders:
        moved = zip(orders, squared_zeros, strict=True)
        ratios = ((1 - m * m / zero) / (1 - (m / n) ** 2 if n != m else 1) for n, zero in moved)
        weights.append((-1) ** (m + 1) * math.prod(ratios))
    window = _sum_of_cosines(extent.offsets * (math.tau / extent.size), weights)
    return window / math.fsum(weights) if norm else window


def chebwin(extent: Extent, at: float) -> Array:
    """Its spectrum is a Chebyshev polynomial, whose ripples lie `at` decibels below its peak."""
    count, degree = extent.size, extent.size - 1
    angle = ops.arange(count // 2 + 1, dtype=float, device=extent.device) * (math.pi / count)
    x = math.cosh(math.acosh(10 ** (abs(at) / 20)) / degree) * ops.cos(angle)
    peak = ops.cosh(degree * ops.arccosh(ops.maximum(x, 1.0)))
    spectrum = ops.where(x > 1, peak, ops.cos(degree * ops.arccos(ops.minimum(x, 1.0))))
    if count % 2 == 0:  # the middle lies between two points
        spectrum = spectrum * ops.exp(1j * angle)
    half = fft.irfft(spectrum, count)[: (count + 1) // 2]
    window = ops.concatenate([half[::-1], half[count % 2 :]])
    return window / window.max()


def dpss(extent: Extent, half_bandwidth: float) -> Array:
    """Slepian's first sequence is the top eigenvector of a tridiagonal matrix."""
    count = extent.size
    if not 0 < half_bandwidth < count / 2:
        raise ValueError(f"get_window: NW must be between 0 and half of {count} points, not {half_bandwidth}")
    offsets, places = extent.offsets, ops.arange(1, count, dtype=float, device=extent.device)
    diagonal = offsets * offsets * math.cos(math.tau * half_bandwidth / count)
    top = count - 1, count - 1
    window = abs(linalg.eigh_tridiagonal(diagonal, places * (count - places) / 2, False, "i", top)[1][:, 0])
    # An even window has no point at its peak, which would be a little higher.
    return window / window.max() * (1.0 if count % 2 else count**2 / (count**2 + half_bandwidth))
