"""The gamma and beta functions."""

from __future__ import annotations

from typing import Unpack

from numr.core.array import Array, ArrayLike
from numr.ops.chain import times
from numr.ops.gradients import slopes
from numr.ops.mapping import Elementwise, Options, binary, elementwise, unary
from numr.ops.signatures import floating, inexact
from numr.ops.ufuncs import ufunc
from numr.scalar.special import beta as real_beta
from numr.scalar.special import complex_plane
from numr.scalar.special import gamma as real_gamma
from numr.scalar.special.complex_plane import for_both
from numr.special.derivatives.gammas import betaln_slope, of_polygamma, rgamma_slope

__all__ = ["beta", "betaln", "digamma", "gamma", "gammaln", "psi", "rgamma"]

GAMMA: Elementwise = elementwise(
    for_both(real_gamma.gamma, complex_plane.gamma),
    inexact,
    derivative=slopes(lambda g, x, y: times(g, y * unary(DIGAMMA, x))),
)


@ufunc(GAMMA)
def gamma(z: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the gamma function of a real or complex `z`. The negative integers give NaN.

    >>> gamma([5, 0.5])
    Array([24.        ,  1.77245385])
    """
    return unary(GAMMA, z, out, options)


RGAMMA = elementwise(
    real_gamma.rgamma, floating, derivative=slopes(lambda g, x, y: times(g, rgamma_slope(x, y)))
)


@ufunc(RGAMMA)
def rgamma(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `1 / Γ(x)`, which is zero at the poles.

    >>> rgamma([-1, 3])
    Array([0. , 0.5])
    """
    return unary(RGAMMA, x, out, options)


GAMMALN: Elementwise = elementwise(
    real_gamma.gammaln, floating, derivative=slopes(lambda g, x: times(g, unary(DIGAMMA, x)))
)


@ufunc(GAMMALN)
def gammaln(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `log |Γ(x)|`.

    >>> gammaln([1, 100])
    Array([  0.        , 359.13420537])
    """
    return unary(GAMMALN, x, out, options)


DIGAMMA: Elementwise = elementwise(
    for_both(real_gamma.digamma, complex_plane.digamma), inexact, derivative=of_polygamma(0)
)


@ufunc(DIGAMMA)
def digamma(z: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the derivative of `log Γ`, for a real or complex `z`.

    >>> digamma([1, 2])
    Array([-0.57721566,  0.42278434])
    """
    return unary(DIGAMMA, z, out, options)


psi = digamma

BETA = elementwise(
    real_beta.beta,
    floating,
    derivative=slopes(
        lambda g, a, b, y: times(g, y * betaln_slope(a, b)),
        lambda g, a, b, y: times(g, y * betaln_slope(b, a)),
    ),
)


@ufunc(BETA)
def beta(a: ArrayLike, b: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `Γ(a) Γ(b) / Γ(a + b)`, even where those overflow.

    >>> beta([2, 1000], 2)
    Array([1.66666667e-01, 9.99000999e-07])
    """
    return binary(BETA, a, b, out, options)


BETALN = elementwise(
    real_beta.betaln,
    floating,
    derivative=slopes(
        lambda g, a, b: times(g, betaln_slope(a, b)), lambda g, a, b: times(g, betaln_slope(b, a))
    ),
)


@ufunc(BETALN)
def betaln(a: ArrayLike, b: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `log |beta(a, b)|`.

    >>> betaln([1, 1000], 1000)
    Array([   -6.90775528, -1388.48260164])
    """
    return binary(BETALN, a, b, out, options)
