"""The frequencies that the terms of a transform stand for."""

from __future__ import annotations

import numbers
from typing import Any, SupportsIndex

from numr.core.array import Array
from numr.core.device import DeviceLike
from numr.core.shapes import as_integer
from numr.ops import arange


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


def _window(name: str, n: SupportsIndex, d: Any) -> tuple[int, float]:
    """Return the count of samples and the time that they span."""
    count = as_integer(name, "n", n)
    if count < 1:
        raise ValueError(f"{name}: the length must be at least 1, but is {count}")
    spacing = d.item() if getattr(d, "ndim", None) == 0 else d
    if not isinstance(spacing, numbers.Real):
        raise TypeError(f"{name}: the spacing d must be a real number, not {d!r}")
    if spacing == 0:
        raise ValueError(f"{name}: the spacing d must not be zero")
    return count, count * float(spacing)
