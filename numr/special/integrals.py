"""The Airy functions, and Fresnel's and the elliptic integrals."""

from __future__ import annotations

import math
from functools import reduce
from typing import Unpack

from numr import ops
from numr.core.array import Array, ArrayLike
from numr.ops.chain import over, times
from numr.ops.gradients import slopes
from numr.ops.mapping import Options, Out, binary, elementwise, several, unary
from numr.ops.signatures import floating, twice
from numr.ops.ufuncs import ufunc
from numr.scalar.special import airy as waves
from numr.scalar.special import elliptic
from numr.special.derivatives.elliptic import (
    ellipe_slope,
    ellipeinc_slope,
    ellipk_slope,
    ellipkinc_slope,
    root_of_integrand,
)
from numr.special.signatures import four_times

__all__ = ["airy", "ellipe", "ellipeinc", "ellipk", "ellipkinc", "fresnel"]


def _through_airy(g: tuple[Array | None, ...], x: Array, y: tuple[Array, ...]) -> Array:
    """Both functions solve `f'' = x f`."""
    terms = (
        times(own, x * y[at - 1] if at % 2 else y[at + 1]) for at, own in enumerate(g) if own is not None
    )
    return reduce(ops.add, terms)


AIRY = elementwise(waves.airy, four_times, results=4, derivative=slopes(_through_airy))


@ufunc(AIRY)
def airy(
    x: ArrayLike,
    out1: Out = None,
    out2: Out = None,
    out3: Out = None,
    out4: Out = None,
    /,
    *,
    out: Out = None,
    **options: Unpack[Options],
) -> tuple[Array, ...]:
    """Return Ai, Ai', Bi and Bi'. Below -1.4e11 (-2e5 in float32) the phase is lost, and they are NaN.

    >>> airy([0, 1])[0]
    Array([0.35502805, 0.13529242])
    """
    return several(AIRY, (x,), (out1, out2, out3, out4), out, options)


def _through_fresnel(g: tuple[Array | None, ...], x: Array) -> Array:
    angle = math.pi / 2 * x * x
    pairs = zip(g, (ops.sin, ops.cos), strict=True)
    return reduce(ops.add, (times(own, wave(angle)) for own, wave in pairs if own is not None))


FRESNEL = elementwise(waves.fresnel, twice(floating), results=2, derivative=slopes(_through_fresnel))


@ufunc(FRESNEL)
def fresnel(
    x: ArrayLike, out1: Out = None, out2: Out = None, /, *, out: Out = None, **options: Unpack[Options]
) -> tuple[Array, ...]:
    """Return S and C, the integrals of `sin(πt²/2)` and `cos(πt²/2)` from 0 to `x`.

    >>> fresnel([1])
    (Array([0.43825915]), Array([0.7798934]))
    """
    return several(FRESNEL, (x,), (out1, out2), out, options)


ELLIPK = elementwise(
    elliptic.ellipk, floating, derivative=slopes(lambda g, x, y: times(g, ellipk_slope(x, y)))
)


@ufunc(ELLIPK)
def ellipk(m: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the complete elliptic integral of the first kind, for a parameter `m = k²` of at most 1.

    >>> ellipk([0, 0.5, 1])
    Array([1.57079633, 1.85407468,        inf])
    """
    return unary(ELLIPK, m, out, options)


ELLIPE = elementwise(
    elliptic.ellipe, floating, derivative=slopes(lambda g, x, y: times(g, ellipe_slope(x, y)))
)


@ufunc(ELLIPE)
def ellipe(m: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the complete elliptic integral of the second kind, for a parameter `m = k²` of at most 1.

    >>> ellipe([0, 0.5, 1])
    Array([1.57079633, 1.35064388, 1.        ])
    """
    return unary(ELLIPE, m, out, options)


ELLIPKINC = elementwise(
    elliptic.ellipkinc,
    floating,
    derivative=slopes(
        lambda g, a, b: over(g, root_of_integrand(a, b)),
        lambda g, a, b, y: times(g, ellipkinc_slope(a, b, y)),
    ),
)


@ufunc(ELLIPKINC)
def ellipkinc(phi: ArrayLike, m: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the integral of `1 / sqrt(1 - m sin² t)` from 0 to `phi`, for `m <= 1`.

    >>> ellipkinc([1, 10], 0.5)
    Array([ 1.08321677, 11.71562232])
    """
    return binary(ELLIPKINC, phi, m, out, options)


ELLIPEINC = elementwise(
    elliptic.ellipeinc,
    floating,
    derivative=slopes(
        lambda g, a, b: times(g, root_of_integrand(a, b)),
        lambda g, a, b, y: times(g, ellipeinc_slope(a, b, y)),
    ),
)


@ufunc(ELLIPEINC)
def ellipeinc(phi: ArrayLike, m: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the integral of `sqrt(1 - m sin² t)` from 0 to `phi`, for `m <= 1`.

    >>> ellipeinc([1, 10], 0.5)
    Array([0.92732988, 8.66388611])
    """
    return binary(ELLIPEINC, phi, m, out, options)
