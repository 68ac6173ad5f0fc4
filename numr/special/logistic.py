"""The logistic function, its inverse, and the terms of entropies."""

from __future__ import annotations

from typing import Unpack

from numr import ops
from numr.core.array import Array, ArrayLike
from numr.ops.chain import in_one_pass, over, times
from numr.ops.elementary.derivatives import SECH_SQUARED, sech_squared
from numr.ops.gradients import slopes
from numr.ops.mapping import Options, binary, elementwise, unary
from numr.ops.signatures import floating, inexact
from numr.ops.ufuncs import ufunc
from numr.scalar.functions import real
from numr.scalar.language import Value
from numr.scalar.special import logistic

__all__ = ["entr", "expit", "logit", "xlogy"]


def _expit_slope(x: Value) -> Value:
    return real(sech_squared(x * 0.5)) * 0.25


def _expit_curvature(x: Array) -> Array:
    return unary(SECH_SQUARED, x / 2) * ops.tanh(x / 2) / -4


EXPIT = elementwise(
    logistic.expit,
    floating,
    derivative=slopes(in_one_pass("expit", _expit_slope, _expit_curvature)),
)


@ufunc(EXPIT)
def expit(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `1 / (1 + exp(-x))`.

    >>> expit([0, 1000])
    Array([0.5, 1. ])
    """
    return unary(EXPIT, x, out, options)


LOGIT = elementwise(logistic.logit, floating, derivative=slopes(lambda g, x: over(g, x * (1 - x))))


@ufunc(LOGIT)
def logit(p: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `log(p / (1 - p))`, the inverse of `expit`.

    >>> logit([0.5, 0.75])
    Array([0.        , 1.09861229])
    """
    return unary(LOGIT, p, out, options)


ENTR = elementwise(logistic.entr, floating, derivative=slopes(lambda g, x: times(g, -1 - ops.log(x))))


@ufunc(ENTR)
def entr(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `-x log x`, which is 0 at 0 and minus infinity below.

    >>> entr([0, 0.5])
    Array([0.        , 0.34657359])
    """
    return unary(ENTR, x, out, options)


XLOGY = elementwise(
    logistic.xlogy,
    inexact,
    derivative=slopes(lambda g, b: times(g, ops.log(b)), lambda g, a, b: times(g, over(a, b))),
)


@ufunc(XLOGY)
def xlogy(x: ArrayLike, y: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `x log y`, which is 0 where `x` is, unless `y` is NaN.

    >>> xlogy([0, 2], [0, 2])
    Array([0.        , 1.38629436])
    """
    return binary(XLOGY, x, y, out, options)
