"""The gamma and beta functions."""

from __future__ import annotations

from typing import Unpack

from numr.core.array import Array, ArrayLike
from numr.ops.mapping import Options, elementwise, unary
from numr.ops.signatures import floating
from numr.ops.ufuncs import ufunc
from numr.scalar.special import gamma as real

__all__ = ["gamma", "gammaln"]

GAMMA = elementwise(real.gamma, floating)


@ufunc(GAMMA)
def gamma(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return the gamma function.

    >>> gamma([5, 0.5])
    Array([24.        ,  1.77245385])
    """
    return unary(GAMMA, x, out, options)


GAMMALN = elementwise(real.gammaln, floating)


@ufunc(GAMMALN)
def gammaln(x: ArrayLike, /, out: Array | None = None, **options: Unpack[Options]) -> Array:
    """Return `log |Γ(x)|`.

    >>> gammaln([1, 100])
    Array([  0.        , 359.13420537])
    """
    return unary(GAMMALN, x, out, options)
