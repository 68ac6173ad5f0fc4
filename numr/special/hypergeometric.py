"""The hypergeometric functions of real parameters and argument."""

from __future__ import annotations

from typing import Unpack

from numr.core.array import Array, ArrayLike
from numr.ops.chain import times
from numr.ops.gradients import slopes
from numr.ops.mapping import Elementwise, Options, elementwise, variadic
from numr.ops.ufuncs import ufunc
from numr.scalar.special import hypergeometric as real
from numr.special.signatures import widened

__all__ = ["hyp1f1", "hyp2f1"]


_PARAMETERS = tuple(f"its parameter {name}" for name in "abc")

HYP1F1: Elementwise = elementwise(
    real.hyp1f1,
    widened,
    derivative=slopes(
        *_PARAMETERS[:2], lambda g, a, b, c: times(g, times(a / b, variadic(HYP1F1, (a + 1, b + 1, c))))
    ),
)


@ufunc(HYP1F1)
def hyp1f1(
    a: ArrayLike, b: ArrayLike, x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]
) -> Array:
    """Return Kummer's confluent hypergeometric function, or NaN where its error could exceed 1e-11.

    >>> hyp1f1(1, 2, [1, -1000])
    Array([1.71828183e+00, 1.00000000e-03])
    """
    return variadic(HYP1F1, (a, b, x), out, options)


HYP2F1: Elementwise = elementwise(
    real.hyp2f1,
    widened,
    derivative=slopes(
        *_PARAMETERS,
        lambda g, a, b, c, d: times(g, times(a * b / c, variadic(HYP2F1, (a + 1, b + 1, c + 1, d)))),
    ),
)


@ufunc(HYP2F1)
def hyp2f1(
    a: ArrayLike,
    b: ArrayLike,
    c: ArrayLike,
    z: ArrayLike,
    /,
    out: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """Return Gauss's hypergeometric function, or NaN where its error could exceed 1e-11.

    Beyond `z = 1` it is infinite, as in SciPy, unless it is a polynomial times a power of `1 - z`.

    >>> hyp2f1(1, 1, 2, [0.5, -100])
    Array([1.38629436, 0.04615121])
    """
    return variadic(HYP2F1, (a, b, c, z), out, options)
