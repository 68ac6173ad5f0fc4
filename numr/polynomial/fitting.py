"""Least-squares fits. Each power of `x` is scaled to unit length, which improves the condition."""

from __future__ import annotations

from typing import Any, NamedTuple

from numpy.exceptions import RankWarning

from numr import linalg, ops
from numr.contract import DType, linalg_dtype, promote
from numr.core.array import Array, ArrayLike
from numr.core.errors import LinAlgError, warn
from numr.core.shapes import as_integer, as_integers
from numr.ops.conversion import as_operand
from numr.ops.operands import first_array

#: A higher degree is taken for a mistake: no float tells so many powers apart.
_HIGHEST_DEGREE = 1 << 16


class Fit(NamedTuple):
    coefficients: Array
    residuals: Array
    rank: Array
    singular_values: Array
    rcond: float
    #: The weighted powers, each in a row that was divided by its `length`.
    basis: Array
    lengths: Array


def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: Any,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike | None = None,
) -> Any:
    """Return the polynomial that minimises the squares of `w * (y - p(x))`, or one for each column of `y`.

    `deg` is its degree, or a list of the powers that it may have. With `full`, the list
    `[residuals, rank, singular_values, rcond]` comes too; without it, a lack of rank gives a `RankWarning`.

    >>> polyfit([0, 1, 2, 3], [1, 3, 5, 7], 1).round(12)
    Array([1., 2.])
    """
    given = deg.tolist() if hasattr(deg, "tolist") else deg
    if is_listed := isinstance(given, list | tuple | range):
        powers = sorted(set(as_integers("polyfit", list(given), "deg")))
        if not powers:
            raise TypeError("polyfit: deg must be an integer, or a list of at least one")
        check_degree(powers[0])
    top = check_degree(powers[-1] if is_listed else given)
    found = fit(x, y, powers if is_listed else range(top + 1), rcond, w, warns=not full, widens=False)
    c = found.coefficients
    if len(c) <= top:
        c = ops.zeros((top + 1, *c.shape[1:]), c.dtype, device=c.device)
        c[powers] = found.coefficients
    return (c, list(found[1:5])) if full else c


def check_degree(deg: Any) -> int:
    degree = as_integer("polyfit", "deg", deg)
    if not 0 <= degree <= _HIGHEST_DEGREE:
        raise ValueError(f"polyfit: deg must be from 0 to {_HIGHEST_DEGREE}, not {degree}")
    return degree


def fit(x: Any, y: Any, powers: Any, rcond: float | None, w: Any, *, warns: bool, widens: bool) -> Fit:
    """Fit these powers, in their order. If it `widens`, it works in at least the default float."""
    beside = first_array((x, y, w))
    x, y, weights = as_operand(x, beside), as_operand(y, beside), None if w is None else as_operand(w, beside)
    _check_samples(x, y, weights)
    default = x._spec.default_float
    if rcond is None:
        rcond = len(x) * float(ops.finfo(linalg_dtype(x.dtype, default_float=default)).eps)
    dtype = linalg_dtype(
        x.dtype, y.dtype, *([] if weights is None else [weights.dtype]), default_float=default
    )
    dtype = promote(dtype, default) if widens else dtype
    basis, y = _basis(x.astype(dtype, copy=False), powers, dtype), y.astype(dtype, copy=False)
    if weights is not None:
        basis *= weights
        y = y * (weights if y.ndim == 1 else weights[:, None])
    lengths = linalg.vector_norm(basis, axis=1, keepdims=True)
    if not ops.all(ops.isfinite(lengths)):
        raise LinAlgError(f"polyfit: x, its powers up to {max(powers)} and w must be finite in {dtype}")
    lengths = ops.where(lengths, lengths, 1)
    basis /= lengths
    scaled, residuals, rank, values = linalg.lstsq(basis.T, y, rcond)
    if warns and int(rank) < len(basis):
        problem = (
            f"The fit may be poorly conditioned: polyfit found the rank {int(rank)} for {len(basis)} powers"
        )
        warn(f"{problem}; lower the degree, or move x to lie around 0", RankWarning)
    coefficients = scaled / (lengths if y.ndim == 2 else lengths[:, 0])
    return Fit(coefficients, residuals, rank, values, rcond, basis, lengths)


def _basis(x: Array, powers: Any, dtype: DType) -> Array:
    if isinstance(powers, range):
        return ops.vander(x, len(powers), powers.step > 0).T.astype(dtype, copy=False)
    return ops.vander(x, powers[-1] + 1, True).T[powers].astype(dtype, copy=False)


def _check_samples(x: Array, y: Array, weights: Array | None) -> None:
    """These are TypeErrors, as NumPy's are."""
    if x.ndim != 1 or not x.size:
        raise TypeError(f"polyfit: x must be a vector that is not empty, but has the shape {x.shape}")
    if y.ndim not in (1, 2) or len(y) != len(x):
        raise TypeError(
            f"polyfit: y must be a vector or matrix of the same length as x, {len(x)}, not {y.shape}"
        )
    if weights is not None and weights.shape != x.shape:
        raise TypeError(f"polyfit: w must be a vector of the same length as x, {len(x)}, not {weights.shape}")
