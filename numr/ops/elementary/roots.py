"""Roots and lengths."""

from __future__ import annotations

from typing import Unpack

from numr.core.array import Array, ArrayLike
from numr.ops.elementary.signatures import real_inexact
from numr.ops.mapping import Options, binary, elementwise, unary
from numr.ops.signatures import inexact
from numr.ops.ufuncs import ufunc
from numr.scalar import elementary, functions

SQRT = elementwise(functions.sqrt, inexact)


@ufunc(SQRT)
def sqrt(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the square root. That of a negative real number is NaN, with no warning.

    >>> sqrt([4, -1]), sqrt([-4 + 0j])
    (Array([ 2., nan]), Array([0.+2.j]))
    """
    return unary(SQRT, x, out, options)


HYPOT = elementwise(elementary.hypot, real_inexact)


@ufunc(HYPOT)
def hypot(x1: ArrayLike, x2: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `sqrt(x1**2 + x2**2)`, even where the squares would overflow or underflow.

    >>> hypot([3, 3e200], [4, 4e200])
    Array([5.e+000, 5.e+200])
    """
    return binary(HYPOT, x1, x2, out, options)
