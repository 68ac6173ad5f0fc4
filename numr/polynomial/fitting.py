"""Least-squares fits. Each power of `x` is scaled to unit length, which improves the condition."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from numpy.exceptions import RankWarning

from numr import linalg, ops
from numr.contract import DType, int32, linalg_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.errors import LinAlgError, warn
from numr.core.op import Op
from numr.core.shapes import as_integer, as_integers
from numr.core.spec import Spec
from numr.core.tracing import Traced, is_recorded
from numr.ops.conversion import as_operand, asarray
from numr.ops.mixing import kept_number
from numr.ops.operands import first_array
from numr.ops.views import remembered
from numr.polynomial.powers import weighted_power

#: A higher degree is taken for a mistake: no float tells so many powers apart.
_HIGHEST_DEGREE = 1 << 16


class Fit(NamedTuple):
    coefficients: Array
    residuals: Array
    rank: Array
    singular_values: Array
    rcond: float
    #: The weighted powers, each in a column that was divided by its `length`.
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
    found = fit(x, y, tuple(powers) if is_listed else range(top + 1), rcond, w, warns=not full, widens=False)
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
    specs = x._spec, y._spec, None if weights is None else weights._spec
    dtype, epsilon, exponents, power = _plan(*specs, powers, widens)
    rcond = len(x) * epsilon if rcond is None else rcond
    if not x.dtype is y.dtype is dtype:
        x, y = x.astype(dtype, copy=False), y.astype(dtype, copy=False)
    if weights is not None:
        weights = weights.astype(dtype, copy=False)
        y = y * (weights if y.ndim == 1 else weights[:, None])
    basis = apply(power, None, x, exponents, kept_number(1, x._spec) if weights is None else weights)
    basis = basis.T
    lengths = linalg.vector_norm(basis, axis=0)
    if isinstance(lengths, Traced):
        is_finite, has_zero = is_recorded(lengths) or bool(ops.isfinite(lengths).all()), True
    else:
        sizes = lengths.tolist()
        is_finite, has_zero = all(map(math.isfinite, sizes)), not all(sizes)
    if not is_finite:
        raise LinAlgError(f"polyfit: x, its powers up to {max(powers)} and w must be finite in {dtype}")
    if has_zero:
        lengths = ops.where(lengths, lengths, 1)
    basis /= lengths
    scaled, residuals, rank, values = linalg.lstsq(basis, y, rcond)
    if warns and not is_recorded(rank) and int(rank) < len(powers):
        problem = (
            f"The fit may be poorly conditioned: polyfit found the rank {int(rank)} for {len(powers)} powers"
        )
        warn(f"{problem}; lower the degree, or move x to lie around 0", RankWarning)
    coefficients = scaled / (lengths if y.ndim == 1 else lengths[:, None])
    return Fit(coefficients, residuals, rank, values, rcond, basis, lengths)


@remembered
def _plan(x: Spec, y: Spec, w: Spec | None, powers: Any, widens: bool) -> tuple[DType, float, Array, Op]:
    """Return the dtype, the epsilon of `x`, the powers as a column, and the operation that takes them."""
    _check_samples(x, y, w)
    default = x.default_float
    dtype = linalg_dtype(
        x.dtype, y.dtype, (y if w is None else w).dtype, *[default] * widens, default_float=default
    )
    epsilon = float(ops.finfo(linalg_dtype(x.dtype, default_float=default)).eps)
    exponents = asarray(list(powers), int32, device=x.device)[:, None]
    return dtype, epsilon, exponents, weighted_power(max(powers))


def _check_samples(x: Spec, y: Spec, weights: Spec | None) -> None:
    """These are TypeErrors, as NumPy's are."""
    if x.ndim != 1 or not x.size:
        raise TypeError(f"polyfit: x must be a vector that is not empty, but has the shape {x.shape}")
    if y.ndim not in (1, 2) or y.shape[0] != x.size:
        raise TypeError(
            f"polyfit: y must be a vector or matrix of the same length as x, {x.size}, not {y.shape}"
        )
    if weights is not None and weights.shape != x.shape:
        raise TypeError(f"polyfit: w must be a vector of the same length as x, {x.size}, not {weights.shape}")
