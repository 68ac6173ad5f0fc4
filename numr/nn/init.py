"""Initialisers. Each fills an array in place, and returns it. `rng` is a generator or a seed."""

from __future__ import annotations

import math
from typing import Any

from numr.contract import compute_dtype
from numr.core.array import Array
from numr.ops import finfo
from numr.random import default_rng
from numr.special import ndtr, ndtri

__all__ = [
    "calculate_gain",
    "constant_",
    "kaiming_normal_",
    "kaiming_uniform_",
    "normal_",
    "ones_",
    "orthogonal_",
    "trunc_normal_",
    "uniform_",
    "xavier_normal_",
    "xavier_uniform_",
    "zeros_",
]

_GAINS = {
    **dict.fromkeys(("linear", "conv1d", "conv2d", "conv_transpose1d", "conv_transpose2d", "sigmoid"), 1.0),
    "tanh": 5 / 3,
    "selu": 3 / 4,
    "relu": math.sqrt(2),
}


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """Return the factor that keeps a variance through the function. `param` is leaky_relu's slope.

    >>> calculate_gain("relu")
    1.4142135623730951
    """
    if nonlinearity == "leaky_relu":
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity not in _GAINS:
        raise ValueError(f"the nonlinearity must be leaky_relu, {', '.join(_GAINS)}, not {nonlinearity!r}")
    return _GAINS[nonlinearity]


def constant_(tensor: Array, val: float) -> Array:
    """Fill with one value.

    >>> import numr as nr
    >>> constant_(nr.empty(2), 0.5)
    Array([0.5, 0.5])
    """
    _checked("constant_", tensor, kinds="biufc")[...] = val
    return tensor


def zeros_(tensor: Array) -> Array:
    """Fill with zeros.

    >>> import numr as nr
    >>> zeros_(nr.empty(2))
    Array([0., 0.])
    """
    return constant_(tensor, 0)


def ones_(tensor: Array) -> Array:
    """Fill with ones.

    >>> import numr as nr
    >>> ones_(nr.empty(2))
    Array([1., 1.])
    """
    return constant_(tensor, 1)


def uniform_(tensor: Array, a: float = 0.0, b: float = 1.0, *, rng: Any = None) -> Array:
    """Draw evenly from `a` to `b`.

    >>> import numr as nr
    >>> bool(uniform_(nr.empty(100), 2, 3, rng=0).min() >= 2)
    True
    """
    if not a <= b:
        raise ValueError(f"uniform_: a = {a} must not exceed b = {b}")
    return _drawn("random", _checked("uniform_", tensor), a, b - a, rng)


def normal_(tensor: Array, mean: float = 0.0, std: float = 1.0, *, rng: Any = None) -> Array:
    """Draw from a normal distribution.

    >>> import numr as nr
    >>> normal_(nr.empty(10_000), std=3, rng=0).std().round()
    Array(3.)
    """
    if not std >= 0:
        raise ValueError(f"normal_: std must not be negative, but is {std}")
    return _drawn("standard_normal", _checked("normal_", tensor), mean, std, rng)


def trunc_normal_(
    tensor: Array, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0, *, rng: Any = None
) -> Array:
    """Draw from the part of a normal distribution that lies between `a` and `b`.

    >>> import numr as nr
    >>> bool(abs(trunc_normal_(nr.empty(1000), rng=0)).max() <= 2)
    True
    """
    if not (a <= b and std > 0):
        raise ValueError(f"trunc_normal_: it needs a <= b and std > 0, not a = {a}, b = {b} and std = {std}")
    work = compute_dtype(_checked("trunc_normal_", tensor).dtype)
    # Probabilities keep their digits in the lower tail.
    scale = -std if a - mean > mean - b else std
    low, high = sorted(float(ndtr((x - mean) / scale)) for x in (a, b))
    if a < b and high * float(finfo(work).eps) < float(finfo(work).smallest_normal):
        raise ValueError(
            f"trunc_normal_: a = {a} and b = {b} lie too far in the tail of mean = {mean} and std = {std} "
            f"for {work}. They are values, not multiples of std"
        )
    shares = default_rng(rng).random(tensor.shape, work, device=tensor.device)
    shares = shares.clip(finfo(work).eps / 4, None)  # or a draw of 0 would be the bound, however far off
    tensor[...] = (mean + scale * ndtri(low + (high - low) * shares)).clip(a, b)
    return tensor


def xavier_uniform_(tensor: Array, gain: float = 1.0, *, rng: Any = None) -> Array:
    """Draw evenly, with the variance `2 gain² / (fan_in + fan_out)` of Glorot and Bengio.

    >>> import numr as nr
    >>> xavier_uniform_(nr.empty((50, 150)), rng=0).var().round(2)
    Array(0.01)
    """
    bound = math.sqrt(3) * _xavier_std("xavier_uniform_", tensor, gain)
    return uniform_(tensor, -bound, bound, rng=rng)


def xavier_normal_(tensor: Array, gain: float = 1.0, *, rng: Any = None) -> Array:
    """As `xavier_uniform_`, from a normal distribution.

    >>> import numr as nr
    >>> xavier_normal_(nr.empty((50, 150)), rng=0).var().round(2)
    Array(0.01)
    """
    return normal_(tensor, std=_xavier_std("xavier_normal_", tensor, gain), rng=rng)


def kaiming_uniform_(
    tensor: Array, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu", *, rng: Any = None
) -> Array:
    """Draw evenly, with the variance `gain² / fan` of He and others. `a` is leaky_relu's slope.

    >>> import numr as nr
    >>> kaiming_uniform_(nr.empty((100, 200)), rng=0).var().round(2)
    Array(0.01)
    """
    bound = math.sqrt(3) * _kaiming_std("kaiming_uniform_", tensor, mode, calculate_gain(nonlinearity, a))
    return uniform_(tensor, -bound, bound, rng=rng)


def kaiming_normal_(
    tensor: Array, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu", *, rng: Any = None
) -> Array:
    """As `kaiming_uniform_`, from a normal distribution.

    >>> import numr as nr
    >>> kaiming_normal_(nr.empty((100, 200)), rng=0).var().round(2)
    Array(0.01)
    """
    std = _kaiming_std("kaiming_normal_", tensor, mode, calculate_gain(nonlinearity, a))
    return normal_(tensor, std=std, rng=rng)


def orthogonal_(tensor: Array, gain: float = 1.0, *, rng: Any = None) -> Array:
    """Draw orthonormal rows, or columns if those are fewer. All axes but the first count as one.

    >>> import numr as nr
    >>> q = orthogonal_(nr.empty((2, 5)), rng=0)
    >>> nr.allclose(q @ q.T, nr.eye(2))
    True
    """
    from numr.linalg import qr  # which layers do not need

    _fans("orthogonal_", tensor)
    rows, columns = len(tensor), math.prod(tensor.shape[1:])
    shape = max(rows, columns), min(rows, columns)
    q, r = qr(default_rng(rng).standard_normal(shape, compute_dtype(tensor.dtype), device=tensor.device))
    # With these signs every such matrix is as likely as any other.
    q *= gain * (1 - 2 * (r.diagonal() < 0).astype(q.dtype))
    tensor[...] = (q.T if rows < columns else q).reshape(tensor.shape)
    return tensor


def _checked(name: str, tensor: Array, kinds: str = "f") -> Array:
    if not isinstance(tensor, Array) or tensor.dtype.kind not in kinds:
        found = f"an array of {tensor.dtype}" if isinstance(tensor, Array) else f"a {type(tensor).__name__}"
        raise TypeError(f"{name}: it fills a numr array of real floats, not {found}")
    return tensor


def _drawn(law: str, tensor: Array, offset: float, scale: float, rng: Any) -> Array:
    """A large array takes no second copy of itself, unless it is narrow or strided."""
    work, draw = compute_dtype(tensor.dtype), getattr(default_rng(rng), law)
    if work is tensor.dtype and tensor.flags.c_contiguous:
        values = draw(dtype=work, out=tensor)
    else:
        values = draw(tensor.shape, work, device=tensor.device)
    values *= scale
    values += offset
    if values is not tensor:
        tensor[...] = values
    return tensor


def _fans(name: str, tensor: Array) -> dict[str, int]:
    if _checked(name, tensor).ndim < 2:
        raise ValueError(f"{name}: it needs an array of two or more axes, not one of shape {tensor.shape}")
    (outputs, inputs), taps = tensor.shape[:2], math.prod(tensor.shape[2:])
    return {"fan_in": max(inputs * taps, 1), "fan_out": max(outputs * taps, 1)}


def _xavier_std(name: str, tensor: Array, gain: float) -> float:
    return gain * math.sqrt(2 / sum(_fans(name, tensor).values()))


def _kaiming_std(name: str, tensor: Array, mode: str, gain: float) -> float:
    if mode not in (fans := _fans(name, tensor)):
        raise ValueError(f"{name}: the mode must be fan_in or fan_out, not {mode!r}")
    return gain / math.sqrt(fans[mode])
