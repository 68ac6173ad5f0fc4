"""Orthogonal polynomials and spherical harmonics. Degrees are whole, and at most a million."""

from __future__ import annotations

from typing import Unpack

from numr.contract import DType, Promotable, complex_dtype
from numr.core.array import Array, ArrayLike
from numr.ops.chain import times
from numr.ops.gradients import slopes
from numr.ops.mapping import Elementwise, Options, binary, elementwise, variadic
from numr.ops.signatures import Signature, floating
from numr.ops.ufuncs import ufunc
from numr.scalar.special import orthogonal
from numr.special.derivatives.polynomials import (
    DEGREE,
    ORDER,
    chebyu_slope,
    jacobi_slope,
    laguerre_slope,
    legendre_slope,
    lpmv_slope,
    polar_slope,
)

__all__ = [
    "eval_chebyt",
    "eval_chebyu",
    "eval_hermite",
    "eval_jacobi",
    "eval_laguerre",
    "eval_legendre",
    "lpmv",
    "sph_harm_y",
]

EVAL_LEGENDRE = elementwise(
    orthogonal.eval_legendre,
    floating,
    derivative=slopes(DEGREE, lambda g, a, b: times(g, legendre_slope(a, b))),
)


@ufunc(EVAL_LEGENDRE)
def eval_legendre(
    n: ArrayLike, x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]
) -> Array:
    """Return the Legendre polynomial of whole degree `n`.

    >>> eval_legendre([1, 2], 0.5)
    Array([ 0.5  , -0.125])
    """
    return binary(EVAL_LEGENDRE, n, x, out, options)


EVAL_CHEBYT: Elementwise = elementwise(
    orthogonal.eval_chebyt,
    floating,
    derivative=slopes(DEGREE, lambda g, a, b: times(g, a * binary(EVAL_CHEBYU, a - 1, b))),
)


@ufunc(EVAL_CHEBYT)
def eval_chebyt(n: ArrayLike, x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the Chebyshev polynomial of the first kind, of whole degree `n`.

    >>> eval_chebyt([2, 3], 2)
    Array([ 7., 26.])
    """
    return binary(EVAL_CHEBYT, n, x, out, options)


EVAL_CHEBYU: Elementwise = elementwise(
    orthogonal.eval_chebyu, floating, derivative=slopes(DEGREE, lambda g, a, b: times(g, chebyu_slope(a, b)))
)


@ufunc(EVAL_CHEBYU)
def eval_chebyu(n: ArrayLike, x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the Chebyshev polynomial of the second kind, of whole degree `n`.

    >>> eval_chebyu([2, 3], 2)
    Array([15., 56.])
    """
    return binary(EVAL_CHEBYU, n, x, out, options)


EVAL_HERMITE: Elementwise = elementwise(
    orthogonal.eval_hermite,
    floating,
    derivative=slopes(DEGREE, lambda g, a, b: times(g, times(2 * a, binary(EVAL_HERMITE, a - 1, b)))),
)


@ufunc(EVAL_HERMITE)
def eval_hermite(
    n: ArrayLike, x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]
) -> Array:
    """Return the physicists' Hermite polynomial of whole degree `n`.

    >>> eval_hermite([2, 3], 2)
    Array([14., 40.])
    """
    return binary(EVAL_HERMITE, n, x, out, options)


EVAL_LAGUERRE = elementwise(
    orthogonal.eval_laguerre,
    floating,
    derivative=slopes(DEGREE, lambda g, a, b: times(g, laguerre_slope(a, b))),
)


@ufunc(EVAL_LAGUERRE)
def eval_laguerre(
    n: ArrayLike, x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]
) -> Array:
    """Return the Laguerre polynomial of whole degree `n`.

    >>> eval_laguerre([1, 2], 3)
    Array([-2. , -0.5])
    """
    return binary(EVAL_LAGUERRE, n, x, out, options)


EVAL_JACOBI = elementwise(
    orthogonal.eval_jacobi,
    floating,
    derivative=slopes(DEGREE, "alpha", "beta", lambda g, a, b, c, d: times(g, jacobi_slope(a, b, c, d))),
)


@ufunc(EVAL_JACOBI)
def eval_jacobi(
    n: ArrayLike,
    alpha: ArrayLike,
    beta: ArrayLike,
    x: ArrayLike,
    /,
    out: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """Return the Jacobi polynomial of whole degree `n`.

    >>> eval_jacobi([1, 2], 1, 2, 0.5)
    Array([ 0.75  , -0.1875])
    """
    return variadic(EVAL_JACOBI, (n, alpha, beta, x), out, options)


LPMV = elementwise(
    orthogonal.lpmv,
    floating,
    derivative=slopes(ORDER, DEGREE, lambda g, a, b, c, y: times(g, lpmv_slope(a, b, c, y))),
)


@ufunc(LPMV)
def lpmv(
    m: ArrayLike, v: ArrayLike, x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]
) -> Array:
    """Return the associated Legendre function of whole order `m` and degree `v`, with the sign `(-1)**m`.

    >>> lpmv([1, 2], 2, 0.6)
    Array([-1.44,  1.92])
    """
    return variadic(LPMV, (m, v, x), out, options)


def _complex_result(default_float: DType, *operands: Promotable) -> Signature | None:
    signature = floating(default_float, *operands)
    return signature and signature._replace(result=complex_dtype(signature.result))


SPH_HARM_Y = elementwise(
    orthogonal.sph_harm_y,
    _complex_result,
    derivative=slopes(
        DEGREE,
        ORDER,
        lambda g, a, b, c, d: times(g, polar_slope(a, b, c, d)),
        lambda g, b, y: times(g, b * 1j * y),
    ),
)


@ufunc(SPH_HARM_Y)
def sph_harm_y(
    n: ArrayLike,
    m: ArrayLike,
    theta: ArrayLike,
    phi: ArrayLike,
    /,
    out: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """Return the spherical harmonic of degree `n` and order `m`, at polar angle `theta` and azimuth `phi`.

    >>> sph_harm_y([0, 1], 0, 0.0, 0.0)
    Array([0.28209479+0.j, 0.48860251+0.j])
    """
    return variadic(SPH_HARM_Y, (n, m, theta, phi), out, options)
