"""The frequencies that the terms of a transform stand for, and their order."""

from __future__ import annotations

import numbers
from typing import Any, SupportsIndex

from numr.core.array import Array, ArrayLike
from numr.core.device import DeviceLike
from numr.core.shapes import Axes, as_integer, as_integers, normalize_axis
from numr.core.tracing import Traced
from numr.ops import arange, roll
from numr.ops.conversion import as_operand

__all__ = ["fftfreq", "fftshift", "ifftshift", "rfftfreq"]


def fftfreq(n: SupportsIndex, d: Any = 1.0, *, device: DeviceLike | None = None) -> Array:
    """Return the frequency of each term of an `fft` of `n` samples that are `d` apart.

    Unlike in SciPy, there is no `xp`, and `n` below 1 or `d = 0` is a ValueError.

    >>> fftfreq(4, d=0.5)
    Array([ 0. ,  0.5, -1. , -0.5])
    """
    count, duration = _window("fftfreq", n, d)
    cycles = arange(count, device=device)
    cycles[(count + 1) // 2 :] -= count
    return cycles * (1 / duration)


def rfftfreq(n: SupportsIndex, d: Any = 1.0, *, device: DeviceLike | None = None) -> Array:
    """Return the frequency of each term of an `rfft` of `n` samples that are `d` apart.

    It differs from SciPy's as `fftfreq` does.

    >>> rfftfreq(4, d=0.5)
    Array([0. , 0.5, 1. ])
    """
    count, duration = _window("rfftfreq", n, d)
    return arange(count // 2 + 1, device=device) * (1 / duration)


def _window(name: str, n: SupportsIndex, d: Any) -> tuple[int, float | Array]:
    """Return the count of samples and the time that they span."""
    count = as_integer(name, "n", n)
    if count < 1:
        raise ValueError(f"{name}: the length must be at least 1, but is {count}")
    if isinstance(d, Traced) and not d.ndim and d.dtype.kind != "c":
        return count, count * d
    spacing = d.item() if getattr(d, "ndim", None) == 0 else d
    if not isinstance(spacing, numbers.Real):
        raise TypeError(f"{name}: the spacing d must be a real number, not {d!r}")
    if spacing == 0:
        raise ValueError(f"{name}: the spacing d must not be zero")
    return count, count * float(spacing)


def fftshift(x: ArrayLike, axes: Axes = None) -> Array:
    """Return a spectrum with frequency zero moved to the middle of each of `axes`, by default all.

    >>> fftshift([0, 1, 2, -2, -1])
    Array([-2, -1,  0,  1,  2])
    """
    return _shifted("fftshift", as_operand(x), axes, 1)


def ifftshift(x: ArrayLike, axes: Axes = None) -> Array:
    """Return the inverse of `fftshift`, from which it differs at odd lengths.

    >>> ifftshift([-2, -1, 0, 1, 2])
    Array([ 0,  1,  2, -2, -1])
    """
    return _shifted("ifftshift", as_operand(x), axes, -1)


def _shifted(name: str, x: Array, axes: Axes, direction: int) -> Array:
    given = range(x.ndim) if axes is None else as_integers(name, axes, "axes")
    chosen = tuple(normalize_axis(name, axis, x.shape) for axis in given)
    return roll(x, tuple(direction * (x.shape[axis] // 2) for axis in chosen), chosen)
