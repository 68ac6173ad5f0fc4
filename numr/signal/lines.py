"""What is done to each line along one axis: taking away its trend, or making it analytic."""

from __future__ import annotations

from itertools import pairwise
from typing import Any, Literal, SupportsIndex

from numr import fft, ops
from numr.contract import linalg_dtype, real_dtype
from numr.core.array import Array, ArrayLike
from numr.core.shapes import as_integer, as_integers, normalize_axis
from numr.ops.calculus.lines import laid_along
from numr.ops.conversion import as_operand
from numr.ops.views import along
from numr.signal.regions import check_choice

TRENDS = ("l", "c", "linear", "constant")


def as_floats(x: ArrayLike) -> Array:
    """Return the array in the precision in which a transform would take it."""
    x = as_operand(x)
    return x.astype(linalg_dtype(x.dtype, default_float=x._spec.default_float), copy=False)


def detrend(
    data: ArrayLike,
    axis: SupportsIndex = -1,
    type: Literal["linear", "constant", "l", "c"] = "linear",
    bp: Any = 0,
    overwrite_data: bool = False,
) -> Array:
    """Return the data less its least-squares line along `axis`, or less its mean for `type="constant"`.

    A new line starts at each index in `bp`. The data are never overwritten, and a NaN spreads over its piece.

    >>> detrend([1.0, 3.0, 2.0])
    Array([-0.5,  1. , -0.5])
    """
    check_choice("detrend", "type", type, TRENDS)
    x = as_floats(data)
    axis = normalize_axis("detrend", axis, x.shape)
    length = x.shape[axis]
    if not x.size:
        return x.copy()
    if type.startswith("c"):
        return x - x.mean(axis, keepdims=True)
    breaks = sorted({0, length, *as_integers("detrend", bp, "bp")})
    if breaks[0] < 0 or breaks[-1] > length:
        raise ValueError(f"detrend: the break points {bp} must lie between 0 and the axis's length, {length}")
    pieces = [_less_line(along(x, axis, slice(*ends)), axis) for ends in pairwise(breaks)]
    return pieces[0] if len(pieces) == 1 else ops.concatenate(pieces, axis)


def _less_line(x: Array, axis: int) -> Array:
    """A ramp through the middle is orthogonal to a constant, so the two are fitted one after the other."""
    length, centred = x.shape[axis], x - x.mean(axis, keepdims=True)
    if length == 1:
        return centred
    ramp = ops.linspace(-1, 1, length, dtype=real_dtype(x.dtype), device=x.device)
    ramp = laid_along(ramp, axis, x.ndim)
    squared_norm = length * (length + 1) / (3 * (length - 1))
    slope = ops.vecdot(ramp, centred, axis=axis, keepdims=True) / -squared_norm
    return ops.fma(slope, ramp, centred, centred)


def hilbert(x: ArrayLike, N: SupportsIndex | None = None, axis: SupportsIndex = -1) -> Array:
    """Return the analytic signal: real `x`, cut or padded to `N`, plus i times its Hilbert transform.

    >>> abs(hilbert([1.0, 0.0, -1.0, 0.0]))
    Array([1., 1., 1., 1.])
    """
    x = as_operand(x)
    if x.dtype.kind == "c":
        raise ValueError(f"hilbert: x must be real, but is {x.dtype} of shape {x.shape}; pass x.real")
    axis = normalize_axis("hilbert", axis, x.shape)
    length = x.shape[axis] if N is None else as_integer("hilbert", "N", N)
    if length < 1:
        raise ValueError(f"hilbert: the length N must be at least 1, but is {length} for the shape {x.shape}")
    half = fft.rfft(x, length, axis)
    # The negative frequencies are left out, and each positive one stands for its partner too.
    paired = along(half, axis, slice(1, (length + 1) // 2))
    paired += paired
    return fft.ifft(half, length, axis)
