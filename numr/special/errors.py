"""The error function, the normal distribution, and their inverses."""

from __future__ import annotations

import math
from typing import Unpack

from numr import ops
from numr.core.array import Array, ArrayLike
from numr.ops.chain import over, times
from numr.ops.gradients import slopes
from numr.ops.mapping import Options, elementwise, unary
from numr.ops.signatures import floating, inexact
from numr.ops.ufuncs import ufunc
from numr.scalar.special import complex_plane, error
from numr.scalar.special.complex_plane import for_both
from numr.special.derivatives.series import power_series

__all__ = ["erf", "erfc", "erfcinv", "erfcx", "erfinv", "log_ndtr", "ndtr", "ndtri"]

_ERF_SLOPE, _ROOT_TAU = 2 / math.sqrt(math.pi), math.sqrt(math.tau)
#: The slope of `erfcx` in powers of `-64 / x²`, which is asymptotic in the right half-plane.
_ERFCX_FAR = (0.0, *(_ERF_SLOPE * math.prod(range(1, 2 * k, 2)) / 128**k for k in range(1, 22)))


def _through_erfcx(g: Array, x: Array, y: Array) -> Array:
    """Far out, the two terms of the closed form agree in most of their digits."""
    far = power_series(_ERFCX_FAR, -((8 / x) ** 2))
    return times(g, ops.where((abs(x) > 8) & (x.real >= 0), far, 2 * x * y - _ERF_SLOPE))


ERF = elementwise(
    for_both(error.erf, complex_plane.erf),
    inexact,
    derivative=slopes(lambda g, x: times(g, _ERF_SLOPE * ops.exp(x * -x))),
)


@ufunc(ERF)
def erf(z: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the error function of a real or complex `z`.

    >>> erf([0, 1])
    Array([0.        , 0.84270079])
    """
    return unary(ERF, z, out, options)


ERFC = elementwise(
    for_both(error.erfc, complex_plane.erfc),
    inexact,
    derivative=slopes(lambda g, x: times(g, -_ERF_SLOPE * ops.exp(x * -x))),
)


@ufunc(ERFC)
def erfc(z: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `1 - erf(z)`, accurately where that is tiny.

    >>> erfc([10])
    Array([2.08848758e-45])
    """
    return unary(ERFC, z, out, options)


ERFCX = elementwise(for_both(error.erfcx, complex_plane.erfcx), inexact, derivative=slopes(_through_erfcx))


@ufunc(ERFCX)
def erfcx(z: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `exp(z²) erfc(z)`, which does not underflow.

    >>> erfcx([0, 100])
    Array([1.        , 0.00564161])
    """
    return unary(ERFCX, z, out, options)


ERFINV = elementwise(
    error.erfinv, floating, derivative=slopes(lambda g, y: times(g, ops.exp(y * y) / _ERF_SLOPE))
)


@ufunc(ERFINV)
def erfinv(y: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the `x` for which `erf(x)` is `y`.

    >>> erfinv([0.5, 1])
    Array([0.47693628,        inf])
    """
    return unary(ERFINV, y, out, options)


ERFCINV = elementwise(
    error.erfcinv, floating, derivative=slopes(lambda g, y: times(g, ops.exp(y * y) / -_ERF_SLOPE))
)


@ufunc(ERFCINV)
def erfcinv(y: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the `x` for which `erfc(x)` is `y`.

    >>> erfcinv([1e-100])
    Array([15.0655747])
    """
    return unary(ERFCINV, y, out, options)


NDTR = elementwise(
    error.ndtr, floating, derivative=slopes(lambda g, x: times(g, ops.exp(-0.5 * x * x) / _ROOT_TAU))
)


@ufunc(NDTR)
def ndtr(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the probability that a standard normal variable is under `x`.

    >>> ndtr([0, 1.96])
    Array([0.5      , 0.9750021])
    """
    return unary(NDTR, x, out, options)


LOG_NDTR = elementwise(
    error.log_ndtr,
    floating,
    derivative=slopes(lambda g, x: over(g * (2 / _ROOT_TAU), erfcx(x * -math.sqrt(0.5)))),
)


@ufunc(LOG_NDTR)
def log_ndtr(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the logarithm of `ndtr(x)`, accurately in both tails.

    >>> log_ndtr([-100])
    Array([-5005.52420869])
    """
    return unary(LOG_NDTR, x, out, options)


NDTRI = elementwise(
    error.ndtri, floating, derivative=slopes(lambda g, y: times(g, ops.exp(0.5 * y * y) * _ROOT_TAU))
)


@ufunc(NDTRI)
def ndtri(p: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the quantile of the standard normal distribution.

    >>> ndtri([0.5, 0.975])
    Array([0.        , 1.95996398])
    """
    return unary(NDTRI, p, out, options)
