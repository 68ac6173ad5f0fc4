"""The circular functions and their inverses."""

from __future__ import annotations

from typing import Unpack

from numr.core.array import Array, ArrayLike
from numr.ops.elementary.signatures import real_inexact
from numr.ops.mapping import Options, binary, elementwise, unary
from numr.ops.signatures import inexact
from numr.ops.ufuncs import ufunc
from numr.scalar import elementary, functions

SIN = elementwise(functions.sin, inexact)


@ufunc(SIN)
def sin(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the sine of an angle in radians, accurately however large it is.

    >>> sin([0, 1e22])
    Array([ 0.        , -0.85220085])
    """
    return unary(SIN, x, out, options)


COS = elementwise(functions.cos, inexact)


@ufunc(COS)
def cos(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the cosine of an angle in radians, accurately however large it is.

    >>> cos([0, 1e22])
    Array([1.        , 0.52321479])
    """
    return unary(COS, x, out, options)


ATAN2 = elementwise(elementary.atan2, real_inexact)


@ufunc(ATAN2)
def atan2(x1: ArrayLike, x2: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the angle, from -π to π, of the point whose height is `x1` and whose abscissa is `x2`.

    >>> atan2([1, 0.0, -0.0], -1)
    Array([ 2.35619449,  3.14159265, -3.14159265])
    """
    return binary(ATAN2, x1, x2, out, options)


arctan2 = atan2
