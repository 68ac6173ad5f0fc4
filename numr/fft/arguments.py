"""Checks on the arguments that all transforms share. Each error names the function."""

from __future__ import annotations

import math
from typing import Any, Literal, NamedTuple, TypeAlias

from numr.core.shapes import Shape, as_integer, normalize_axis

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
#: `n`, `axis` and `norm`, as the caller gave them.
Options: TypeAlias = tuple[int | None, int, Norm]

_NORMS: tuple[Norm, ...] = (None, "backward", "ortho", "forward")


class Transform(NamedTuple):
    axis: int
    length: int
    scale: float


def checked(name: str, n: Any, axis: Any, norm: Any, workers: Any, plan: Any) -> Options:
    """Return the options, fit to be a key."""
    if n is not None:
        n = as_integer(name, "n", n)
    if type(axis) is not int:
        axis = as_integer(name, "an axis", axis)
    if not (norm is None or isinstance(norm, str)) or norm not in _NORMS:
        raise ValueError(f"{name}: norm must be 'backward', 'ortho' or 'forward', not {norm!r}")
    if workers is not None and as_integer(name, "workers", workers) != -1:
        raise NotImplementedError(
            f"{name}: workers={workers} is not supported; every call may use all of numr's threads, "
            "as with workers=-1, and numr.set_num_threads() sets how many there are"
        )
    if plan is not None:
        raise NotImplementedError(f"{name}: passing a plan is not supported; plans are made and kept for you")
    return n, axis, norm


def resolve(name: str, options: Options, shape: Shape) -> Transform:
    """Return what the options mean for the function `name` and an input of this shape."""
    length, axis, norm = options
    axis = normalize_axis(name, axis, shape)
    if length is None:
        length = 2 * (shape[axis] - 1) if name == "irfft" else shape[axis]
    if length < 1:
        raise ValueError(
            f"{name}: the length must be at least 1, but is {length} along axis {axis} "
            f"for an array of shape {shape}"
        )
    if length >> 62:
        raise MemoryError(f"{name}: no memory could hold a length of {length}, for an array of shape {shape}")
    if norm == "ortho":
        return Transform(axis, length, 1 / math.sqrt(length))
    is_scaled = name.startswith("i") != (norm == "forward")
    return Transform(axis, length, 1 / length if is_scaled else 1.0)
