"""The regularised incomplete gamma and beta functions, and their inverses."""

from __future__ import annotations

from typing import Unpack

from numr.core.array import Array, ArrayLike
from numr.ops.chain import over, times
from numr.ops.gradients import slopes
from numr.ops.mapping import Options, binary, elementwise, variadic
from numr.ops.signatures import floating
from numr.ops.ufuncs import ufunc
from numr.scalar.special import incomplete_beta, incomplete_gamma
from numr.special.derivatives.densities import SHAPE, beta_density, gamma_density

__all__ = ["betainc", "betaincinv", "gammainc", "gammaincc", "gammainccinv", "gammaincinv"]

GAMMAINC = elementwise(
    incomplete_gamma.gammainc,
    floating,
    derivative=slopes(SHAPE, lambda g, a, b: times(g, gamma_density(a, b))),
)


@ufunc(GAMMAINC)
def gammainc(a: ArrayLike, x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the probability that a gamma variable of shape `a` is under `x`.

    >>> gammainc(2, [1, 10])
    Array([0.26424112, 0.9995006 ])
    """
    return binary(GAMMAINC, a, x, out, options)


GAMMAINCC = elementwise(
    incomplete_gamma.gammaincc,
    floating,
    derivative=slopes(SHAPE, lambda g, a, b: times(-g, gamma_density(a, b))),
)


@ufunc(GAMMAINCC)
def gammaincc(a: ArrayLike, x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `1 - gammainc(a, x)`, accurately where that is tiny.

    >>> gammaincc(2, [100])
    Array([3.75727674e-42])
    """
    return binary(GAMMAINCC, a, x, out, options)


GAMMAINCINV = elementwise(
    incomplete_gamma.gammaincinv,
    floating,
    derivative=slopes(SHAPE, lambda g, a, y: over(g, gamma_density(a, y))),
)


@ufunc(GAMMAINCINV)
def gammaincinv(a: ArrayLike, p: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the `x` for which `gammainc(a, x)` is `p`.

    >>> gammaincinv(2, [0.5])
    Array([1.67834699])
    """
    return binary(GAMMAINCINV, a, p, out, options)


GAMMAINCCINV = elementwise(
    incomplete_gamma.gammainccinv,
    floating,
    derivative=slopes(SHAPE, lambda g, a, y: over(-g, gamma_density(a, y))),
)


@ufunc(GAMMAINCCINV)
def gammainccinv(
    a: ArrayLike, q: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]
) -> Array:
    """Return the `x` for which `gammaincc(a, x)` is `q`.

    >>> gammainccinv(1, [1e-100])
    Array([230.2585093])
    """
    return binary(GAMMAINCCINV, a, q, out, options)


BETAINC = elementwise(
    incomplete_beta.betainc,
    floating,
    derivative=slopes(SHAPE, SHAPE, lambda g, a, b, c: times(g, beta_density(a, b, c))),
)


@ufunc(BETAINC)
def betainc(
    a: ArrayLike, b: ArrayLike, x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]
) -> Array:
    """Return the probability that a beta variable of shapes `a` and `b` is under `x`.

    >>> betainc(2, 2, [0.3, 1])
    Array([0.216, 1.   ])
    """
    return variadic(BETAINC, (a, b, x), out, options)


BETAINCINV = elementwise(
    incomplete_beta.betaincinv,
    floating,
    derivative=slopes(SHAPE, SHAPE, lambda g, a, b, y: over(g, beta_density(a, b, y))),
)


@ufunc(BETAINCINV)
def betaincinv(
    a: ArrayLike, b: ArrayLike, p: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]
) -> Array:
    """Return the `x` for which `betainc(a, b, x)` is `p`.

    >>> betaincinv(2, 2, [0.216])
    Array([0.3])
    """
    return variadic(BETAINCINV, (a, b, p), out, options)
