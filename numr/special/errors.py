"""The error function, the normal distribution, and their inverses."""

from __future__ import annotations

from typing import Unpack

from numr.core.array import Array, ArrayLike
from numr.ops.mapping import Options, elementwise, unary
from numr.ops.signatures import floating
from numr.ops.ufuncs import ufunc
from numr.scalar.special import error

__all__ = ["erf"]

ERF = elementwise(error.erf, floating)


@ufunc(ERF)
def erf(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the error function.

    >>> erf([0, 1])
    Array([0.        , 0.84270079])
    """
    return unary(ERF, x, out, options)
