"""Checks on the arguments that all transforms share. Each error names the function."""

from __future__ import annotations

import math
import os
from functools import lru_cache
from typing import Any, Literal, TypeAlias

import numpy as np

from numr.core.array import Array
from numr.core.launch import HostArray
from numr.core.shapes import Shape, as_integer, as_integers, normalize_axes, normalize_axis

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
Out: TypeAlias = Array | HostArray | None
#: `n`, `axis` and `norm`, or `s`, `axes` and `norm`, as the caller gave them.
Options: TypeAlias = tuple[int | None, int, Norm] | tuple[Shape | None, tuple[int, ...] | None, Norm]

_NORMS: tuple[Norm, ...] = (None, "backward", "ortho", "forward")
_PROCESSORS = os.cpu_count() or 1
_ARRAYS = (Array, np.ndarray)


def checked(name: str, n: Any, axis: Any, norm: Any, workers: Any, plan: Any) -> Options:
    """Return the options of a transform along one axis, fit to be a key."""
    if n is not None and type(n) is not int:
        n = as_integer(name, "n", n)
    if type(axis) is not int:
        axis = as_integer(name, "an axis", axis)
    if not norm is workers is plan is None:
        _check_settings(name, norm, workers, plan)
    return n, axis, norm


def checked_axes(name: str, s: Any, axes: Any, norm: Any, workers: Any, plan: Any) -> Options:
    """As `checked`, for a transform over several axes."""
    if not norm is workers is plan is None:
        _check_settings(name, norm, workers, plan)
    lengths = None if s is None else as_integers(name, s, "s")
    return lengths, None if axes is None else as_integers(name, axes, "axes"), norm


def _check_settings(name: str, norm: Any, workers: Any, plan: Any) -> None:
    if not (norm is None or isinstance(norm, str)) or norm not in _NORMS:
        raise ValueError(f"{name}: norm must be 'backward', 'ortho' or 'forward', not {norm!r}")
    if workers is not None and (as_integer(name, "workers", workers) == 0 or workers < -_PROCESSORS):
        raise ValueError(f"{name}: workers must be positive, or from -1 to -{_PROCESSORS}, not {workers}")
    if plan is not None:
        raise NotImplementedError(f"{name}: passing a plan is not supported; plans are made and kept for you")


def chosen_out(name: str, overwrite_x: Any, out: Any) -> Any:
    """Return `out`, which NumPy's callers pass in the position of SciPy's `overwrite_x`."""
    if not (isinstance(overwrite_x, _ARRAYS) and overwrite_x.ndim):
        return out
    if out is not None:
        raise TypeError(f"{name}: out was given twice, by name and as the fifth argument")
    return overwrite_x


def scale_of(norm: Norm, inverse: bool, size: int) -> float:
    """Return a result's factor, if an unscaled transform and its inverse multiply by `size`."""
    if norm == "ortho":
        return math.sqrt(1 / size)
    return 1 / size if inverse != (norm == "forward") else 1.0


# A first call at a short length is mostly Python's work, and its rule and its launch ask the same.
@lru_cache(maxsize=8)
def axes_and_lengths(
    name: str, options: Options, shape: Shape, *, from_half: bool = False
) -> tuple[tuple[int, ...], Shape]:
    """Return what the options mean for an input of this shape, which may hold half a spectrum."""
    given: Any = options[0]
    axes: tuple[int, ...]
    if isinstance(options[1], int):
        axes = (normalize_axis(name, options[1], shape),)
        lengths = [shape[axes[0]] if given is None else given]
    else:
        axes = _chosen_axes(name, given, options[1], shape)
        lengths = [shape[x] if given is None or given[at] == -1 else given[at] for at, x in enumerate(axes)]
    if from_half and given is None and axes:
        lengths[-1] = 2 * (lengths[-1] - 1)
    for at, length in enumerate(lengths):
        if length < 1:
            raise ValueError(
                f"{name}: the length must be at least 1, but is {length} along axis {axes[at]} "
                f"for an array of shape {shape}"
            )
        if length >> 62:
            raise MemoryError(
                f"{name}: no memory could hold a length of {length}, for an array of shape {shape}"
            )
    return axes, tuple(lengths)


def _chosen_axes(name: str, lengths: Shape | None, axes: Shape | None, shape: Shape) -> tuple[int, ...]:
    if axes is None:
        count = len(shape if lengths is None else lengths)
        if count > len(shape):
            raise ValueError(f"{name}: s={lengths} has more lengths than an array of shape {shape} has axes")
        return tuple(range(len(shape) - count, len(shape)))
    if lengths is not None and len(lengths) != len(axes):
        raise ValueError(f"{name}: s={lengths} must have one length for each of the axes {axes}")
    return normalize_axes(name, axes, shape)
