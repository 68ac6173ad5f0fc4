"""NumPy's `polyval`, `polyfit` and `roots`, which `numr` exports. Their highest power comes first."""

from __future__ import annotations

from typing import Any, Literal

from numr import linalg, ops
from numr.core.array import Array, ArrayLike
from numr.core.tracing import is_recorded
from numr.ops.conversion import as_operand
from numr.polynomial.algebra import find_roots
from numr.polynomial.evaluation import evaluate
from numr.polynomial.fitting import Fit, check_degree, fit


def polyval(p: ArrayLike, x: ArrayLike) -> Array:
    """Return `p[0] x**n + ... + p[n]`, in one pass over `x`. Integers stay integers, and wrap.

    >>> polyval([3, 0, 1], [0, 1, 5])
    Array([ 1,  4, 76])
    """
    c, points = as_operand(p, x), as_operand(x, p)
    if not (shape := c._spec.shape):
        raise TypeError("polyval: p must be a vector of coefficients, not one number; the points come second")
    return evaluate(c, points) if shape[0] else ops.zeros_like(points)


def roots(p: ArrayLike) -> Array:
    """Return the roots of `p[0] x**n + ... + p[n]`, in no set order. They are always complex.

    >>> roots([1, 0, 4]).round(12).imag
    Array([ 2., -2.])
    """
    c = as_operand(p)
    if c.ndim > 1:
        raise ValueError(f"roots: the coefficients must be a vector, not of shape {c.shape}")
    return find_roots("roots", c.reshape(-1)[::-1] if c.size else ops.zeros(1, c.dtype, device=c.device))


def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: Any,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike | None = None,
    cov: bool | Literal["unscaled"] = False,
) -> Any:
    """Return the polynomial that minimises the squares of `w * (y - p(x))`, or one for each column of `y`.

    With `full`, the residuals, the rank, the singular values and `rcond` follow it; without, a lack of rank
    gives a `RankWarning`. With `cov`, the coefficients' covariance follows it: scaled by the residuals, or if
    "unscaled", for weights that are the inverses of known deviations.

    >>> polyfit([0, 1, 2, 3], [1, 3, 5, 7], 1).round(12)
    Array([2., 1.])
    """
    degree = check_degree(int(deg) if isinstance(deg, float) and deg.is_integer() else deg)
    found = fit(x, y, range(degree, -1, -1), rcond, w, warns=not full, widens=True)
    if full:
        return found[:5]
    return (found.coefficients, _covariance(found, cov != "unscaled")) if cov else found.coefficients


def _covariance(found: Fit, is_scaled: bool) -> Array:
    """It comes from the triangle of a QR factorisation, as normal equations would square the condition."""
    count, order = found.basis.shape
    if count < order + is_scaled:
        raise ValueError(f"polyfit: the covariance of {order} coefficients needs more points than {count}")
    if not is_recorded(found.rank) and int(found.rank) < order:
        raise linalg.LinAlgError("polyfit: the fit lacks rank, so it has no covariance; lower the degree")
    inverse = linalg.inv(linalg.qr(found.basis, mode="r")) / found.lengths[:, None]
    unscaled = inverse @ ops.conj(inverse).T
    variance = found.residuals / (count - order) if is_scaled else 1
    return (unscaled if found.coefficients.ndim == 1 else unscaled[:, :, None]) * variance
