"""The Bessel functions of real order and argument."""

from __future__ import annotations

import math
from typing import Unpack

from numr import ops
from numr.core.array import Array, ArrayLike
from numr.ops.chain import times
from numr.ops.gradients import slopes
from numr.ops.mapping import Elementwise, Options, binary, elementwise, unary
from numr.ops.signatures import floating
from numr.ops.ufuncs import ufunc
from numr.scalar.special import any_order
from numr.scalar.special import bessel as real
from numr.special.derivatives.series import power_series
from numr.special.signatures import widened

__all__ = [
    "i0",
    "i0e",
    "i1",
    "i1e",
    "iv",
    "ive",
    "j0",
    "j1",
    "jv",
    "k0",
    "k0e",
    "k1",
    "k1e",
    "kv",
    "kve",
    "y0",
    "y1",
    "yv",
]


_ORDER = "its order"
#: The slope of `i1` in `x² / 4`, and that of `j1` in its negative.
_SLOPE_OF_ORDER_ONE = tuple((k + 0.5) / (math.factorial(k) * math.factorial(k + 1)) for k in range(12))


def _near_zero(x: Array, sign: int, elsewhere: Array, factor: Array | float = 1) -> Array:
    """Return the slope of `j1` or `i1`. Its closed form divides by `x`, and derivatives of that cancel."""
    return ops.where(abs(x) < 1, factor * power_series(_SLOPE_OF_ORDER_ONE, x * x * (sign / 4)), elsewhere)


def _through_i1e(g: Array, x: Array, y: Array) -> Array:
    return times(g, _near_zero(x, 1, i0e(x) - y / x, ops.exp(-abs(x))) - ops.sign(x) * y)


def _around(op: Elementwise, order: Array, x: Array) -> Array:
    return (binary(op, order - 1, x) + binary(op, order + 1, x)) / 2


J0: Elementwise = elementwise(real.j0, floating, derivative=slopes(lambda g, x: times(g, -unary(J1, x))))


@ufunc(J0)
def j0(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the Bessel function of the first kind, of order 0.

    >>> j0([0, 1])
    Array([1.        , 0.76519769])
    """
    return unary(J0, x, out, options)


J1: Elementwise = elementwise(
    real.j1, floating, derivative=slopes(lambda g, x, y: times(g, _near_zero(x, -1, unary(J0, x) - y / x)))
)


@ufunc(J1)
def j1(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the Bessel function of the first kind, of order 1.

    >>> j1([0, 1])
    Array([0.        , 0.44005059])
    """
    return unary(J1, x, out, options)


Y0: Elementwise = elementwise(real.y0, floating, derivative=slopes(lambda g, x: times(g, -unary(Y1, x))))


@ufunc(Y0)
def y0(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the Bessel function of the second kind, of order 0.

    >>> y0([0, 1])
    Array([      -inf, 0.08825696])
    """
    return unary(Y0, x, out, options)


Y1: Elementwise = elementwise(
    real.y1, floating, derivative=slopes(lambda g, x, y: times(g, unary(Y0, x) - y / x))
)


@ufunc(Y1)
def y1(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the Bessel function of the second kind, of order 1.

    >>> y1([0, 1])
    Array([       -inf, -0.78121282])
    """
    return unary(Y1, x, out, options)


I0: Elementwise = elementwise(real.i0, floating, derivative=slopes(lambda g, x: times(g, unary(I1, x))))


@ufunc(I0)
def i0(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the modified Bessel function of the first kind, of order 0.

    >>> i0([0, 1])
    Array([1.        , 1.26606588])
    """
    return unary(I0, x, out, options)


I1: Elementwise = elementwise(
    real.i1, floating, derivative=slopes(lambda g, x, y: times(g, _near_zero(x, 1, unary(I0, x) - y / x)))
)


@ufunc(I1)
def i1(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the modified Bessel function of the first kind, of order 1.

    >>> i1([0, 1])
    Array([0.       , 0.5651591])
    """
    return unary(I1, x, out, options)


K0: Elementwise = elementwise(real.k0, floating, derivative=slopes(lambda g, x: times(g, -unary(K1, x))))


@ufunc(K0)
def k0(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the modified Bessel function of the second kind, of order 0.

    >>> k0([0, 1])
    Array([       inf, 0.42102444])
    """
    return unary(K0, x, out, options)


K1: Elementwise = elementwise(
    real.k1, floating, derivative=slopes(lambda g, x, y: times(g, -unary(K0, x) - y / x))
)


@ufunc(K1)
def k1(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the modified Bessel function of the second kind, of order 1.

    >>> k1([0, 1])
    Array([       inf, 0.60190723])
    """
    return unary(K1, x, out, options)


I0E: Elementwise = elementwise(
    real.i0e, floating, derivative=slopes(lambda g, x, y: times(g, unary(I1E, x) - ops.sign(x) * y))
)


@ufunc(I0E)
def i0e(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `exp(-|x|) i0(x)`, which stays in range at any large `x`.

    >>> i0e([1, 1000])
    Array([0.46575961, 0.01261724])
    """
    return unary(I0E, x, out, options)


I1E: Elementwise = elementwise(real.i1e, floating, derivative=slopes(_through_i1e))


@ufunc(I1E)
def i1e(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `exp(-|x|) i1(x)`, which stays in range at any large `x`.

    >>> i1e([1, 1000])
    Array([0.20791042, 0.01261093])
    """
    return unary(I1E, x, out, options)


K0E: Elementwise = elementwise(
    real.k0e, floating, derivative=slopes(lambda g, x, y: times(g, y - unary(K1E, x)))
)


@ufunc(K0E)
def k0e(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `exp(x) k0(x)`, which stays in range at any large `x`.

    >>> k0e([1, 1000])
    Array([1.14446308, 0.03962832])
    """
    return unary(K0E, x, out, options)


K1E: Elementwise = elementwise(
    real.k1e, floating, derivative=slopes(lambda g, x, y: times(g, y - unary(K0E, x) - y / x))
)


@ufunc(K1E)
def k1e(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `exp(x) k1(x)`, which stays in range at any large `x`.

    >>> k1e([1, 1000])
    Array([1.63615349, 0.03964813])
    """
    return unary(K1E, x, out, options)


JV: Elementwise = elementwise(
    any_order.jv,
    widened,
    derivative=slopes(_ORDER, lambda g, a, b: times(g, (binary(JV, a - 1, b) - binary(JV, a + 1, b)) / 2)),
)


@ufunc(JV)
def jv(v: ArrayLike, x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the Bessel function of the first kind, of any real order. A negative `x` needs a whole order.

    >>> jv([0.5, 500], [1, 500])
    Array([0.67139671, 0.056357  ])
    """
    return binary(JV, v, x, out, options)


YV: Elementwise = elementwise(
    any_order.yv,
    widened,
    derivative=slopes(_ORDER, lambda g, a, b: times(g, (binary(YV, a - 1, b) - binary(YV, a + 1, b)) / 2)),
)


@ufunc(YV)
def yv(v: ArrayLike, x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the Bessel function of the second kind, of any real order, for `x >= 0`.

    >>> yv([0.5, 500], [1, 500])
    Array([-0.43109887, -0.09761384])
    """
    return binary(YV, v, x, out, options)


IV: Elementwise = elementwise(
    any_order.iv, widened, derivative=slopes(_ORDER, lambda g, a, b: times(g, _around(IV, a, b)))
)


@ufunc(IV)
def iv(v: ArrayLike, x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the modified Bessel function of the first kind. A negative `x` needs a whole order.

    >>> iv([0.5, -0.5], 1)
    Array([0.93767489, 1.23120021])
    """
    return binary(IV, v, x, out, options)


KV: Elementwise = elementwise(
    any_order.kv, widened, derivative=slopes(_ORDER, lambda g, a, b: times(g, -_around(KV, a, b)))
)


@ufunc(KV)
def kv(v: ArrayLike, x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the modified Bessel function of the second kind, of any real order, for `x >= 0`.

    >>> kv([0.5, 2], 1)
    Array([0.4610685, 1.6248389])
    """
    return binary(KV, v, x, out, options)


IVE: Elementwise = elementwise(
    any_order.ive,
    widened,
    derivative=slopes(_ORDER, lambda g, a, b, y: times(g, _around(IVE, a, b) - ops.sign(b) * y)),
)


@ufunc(IVE)
def ive(v: ArrayLike, x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `exp(-|x|) iv(v, x)`, which stays in range at any large `x`.

    >>> ive(2, [1, 1e12])
    Array([4.99387769e-02, 3.98942280e-07])
    """
    return binary(IVE, v, x, out, options)


KVE: Elementwise = elementwise(
    any_order.kve, widened, derivative=slopes(_ORDER, lambda g, a, b, y: times(g, y - _around(KVE, a, b)))
)


@ufunc(KVE)
def kve(v: ArrayLike, x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `exp(x) kv(v, x)`, which stays in range at any large `x`.

    >>> kve(2, [1, 1e12])
    Array([4.41677005e+00, 1.25331414e-06])
    """
    return binary(KVE, v, x, out, options)
