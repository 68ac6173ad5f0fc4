"""Matrix products with another sum and another product."""

from __future__ import annotations

from functools import cache, partial

from numr import ops
from numr.contract import bool_, compute_dtype, promote
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.derivative import FLAT, Call, Gradient, derivative, reads_all
from numr.core.spec import Spec
from numr.ops.mapped import Elementwise, elementwise
from numr.ops.meeting import as_pair
from numr.ops.multiplication.matrices import Multiplier, multiplier
from numr.ops.products import MATMUL, kept_options
from numr.ops.signatures import floating
from numr.ops.views import remembered
from numr.ops.weighted_sums import weighted_sum
from numr.scalar.contractions import SELECTIVE
from numr.scalar.floats import is_nan
from numr.scalar.language import Value, convert, select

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
    return multiplier(kept_options(_NAME, dtype, semiring=semiring, derivative=_derivative), a, b)


@cache
def _share(semiring: str, of_first: bool) -> Elementwise:
    """Return `a, b, total -> 1` if their term is the one picked, else 0; or the part of that due to `a`."""
    selective = SELECTIVE[semiring]

    def share(a: Value, b: Value, total: Value) -> Value:
        is_picked = convert((selective.term(a, b) == total) | is_nan(a) | is_nan(b), a.dtype)
        if selective.adds or not of_first:
            return is_picked
        return select(a == b, 0.5 * is_picked, is_picked * convert((a == total) | is_nan(a), a.dtype))

    return elementwise(share, floating, _NAME, derivative=FLAT)


@derivative(reads_all)
def _derivative(g: Array, call: Call) -> list[Gradient]:
    """The terms that tie for a result share its gradient."""
    semiring, work = call.options.semiring, compute_dtype(g.dtype)
    a, b = (x.astype(work, copy=False) for x in call.operands)
    totals = (call.result if g.dtype is work else semiring_matmul(a, b, semiring))[..., None, :]
    a, b, one = a[..., None], b[..., None, :, :], ops.ones((), work, device=g.device)
    counts = weighted_sum(_share(semiring, False), totals.shape, one, a, b, totals)
    shares = g[..., None, :] / ops.maximum(counts, 1)

    def gathered(own: Array, other: Array, spec: Spec) -> Array:
        shape = (1,) * (totals.ndim - own.ndim) + own.shape
        return weighted_sum(_share(semiring, True), shape, shares, own, other, totals).reshape(spec.shape)

    return [
        gathered(a, b, call.inputs[0]) if call.needs[0] else None,
        gathered(b, a, call.inputs[1]) if call.needs[1] else None,
    ]
