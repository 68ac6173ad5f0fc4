"""The error function, the normal distribution, and their inverses."""

from __future__ import annotations

from typing import Unpack

from numr.core.array import Array, ArrayLike
from numr.ops.mapping import Options, elementwise, unary
from numr.ops.signatures import floating, inexact
from numr.ops.ufuncs import ufunc
from numr.scalar.special import complex_plane, error
from numr.scalar.special.complex_plane import for_both

__all__ = ["erf", "erfc", "erfcinv", "erfcx", "erfinv", "log_ndtr", "ndtr", "ndtri"]

ERF = elementwise(for_both(error.erf, complex_plane.erf), inexact)


@ufunc(ERF)
def erf(z: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the error function of a real or complex `z`.

    >>> erf([0, 1])
    Array([0.        , 0.84270079])
    """
    return unary(ERF, z, out, options)


ERFC = elementwise(for_both(error.erfc, complex_plane.erfc), inexact)


@ufunc(ERFC)
def erfc(z: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `1 - erf(z)`, accurately where that is tiny.

    >>> erfc([10])
    Array([2.08848758e-45])
    """
    return unary(ERFC, z, out, options)


ERFCX = elementwise(for_both(error.erfcx, complex_plane.erfcx), inexact)


@ufunc(ERFCX)
def erfcx(z: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `exp(z²) erfc(z)`, which does not underflow.

    >>> erfcx([0, 100])
    Array([1.        , 0.00564161])
    """
    return unary(ERFCX, z, out, options)


ERFINV = elementwise(error.erfinv, floating)


@ufunc(ERFINV)
def erfinv(y: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the `x` for which `erf(x)` is `y`.

    >>> erfinv([0.5, 1])
    Array([0.47693628,        inf])
    """
    return unary(ERFINV, y, out, options)


ERFCINV = elementwise(error.erfcinv, floating)


@ufunc(ERFCINV)
def erfcinv(y: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the `x` for which `erfc(x)` is `y`.

    >>> erfcinv([1e-100])
    Array([15.0655747])
    """
    return unary(ERFCINV, y, out, options)


NDTR = elementwise(error.ndtr, floating)


@ufunc(NDTR)
def ndtr(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the probability that a standard normal variable is under `x`.

    >>> ndtr([0, 1.96])
    Array([0.5      , 0.9750021])
    """
    return unary(NDTR, x, out, options)


LOG_NDTR = elementwise(error.log_ndtr, floating)


@ufunc(LOG_NDTR)
def log_ndtr(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the logarithm of `ndtr(x)`, accurately in both tails.

    >>> log_ndtr([-100])
    Array([-5005.52420869])
    """
    return unary(LOG_NDTR, x, out, options)


NDTRI = elementwise(error.ndtri, floating)


@ufunc(NDTRI)
def ndtri(p: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the quantile of the standard normal distribution.

    >>> ndtri([0.5, 0.975])
    Array([0.        , 1.95996398])
    """
    return unary(NDTRI, p, out, options)
