"""Matrix products with another sum and another product."""

from __future__ import annotations

from functools import partial

from numr.contract import bool_, promote
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.spec import Spec
from numr.ops.meeting import as_pair
from numr.ops.multiplication.matrices import Multiplier, multiplier
from numr.ops.products import MATMUL, kept_options
from numr.ops.views import remembered
from numr.scalar.contractions import SELECTIVE

_NAME = "semiring_matmul"


def semiring_matmul(a: ArrayLike, b: ArrayLike, semiring: str) -> Array:
    """Return `a @ b` over "min_plus", "max_plus", "max_min", "min_max" or "or_and": sum, then product.

    The identity of "min_plus" is infinity, which stands for no edge even beside -infinity, and so on.
    NaN propagates. Integers keep their dtype and saturate, and "or_and" gives bool.

    >>> from numr import inf
    >>> hops = [[0.0, 2.0, inf], [inf, 0.0, 3.0], [inf, inf, 0.0]]
    >>> semiring_matmul(hops, hops, "min_plus")[0]
    Array([0., 2., 5.])
    """
    if not isinstance(semiring, str) or semiring not in (*SELECTIVE, "or_and"):
        raise ValueError(f"{_NAME}: the semiring must be {', '.join(SELECTIVE)} or or_and, not {semiring!r}")
    a, b = as_pair(a, b)
    return _plan(semiring, a._spec, b._spec)(a, b)


@remembered
def _plan(semiring: str, a: Spec, b: Spec) -> Multiplier:
    if semiring == "or_and":
        return partial(apply, MATMUL, kept_options(_NAME, bool_))
    dtype = promote(a.dtype, b.dtype, default_float=a.default_float)
    if dtype.kind == "c" or (dtype is bool_ and SELECTIVE[semiring].adds):
        raise TypeError(
            f"{_NAME}: {semiring} is not defined for {dtype}; convert to an integer or a real float"
        )
    return multiplier(kept_options(_NAME, dtype, semiring=semiring), a, b)
