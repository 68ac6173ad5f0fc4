"""Matrix products with another sum and another product."""

from __future__ import annotations

from functools import cache, partial

from numr import ops
from numr.contract import bool_, compute_dtype, int64, promote
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.derivative import FLAT, Call, Fresh, Gradient, derivative, reads_all
from numr.core.spec import Spec
from numr.core.tracing import tracer_of
from numr.ops.gradients import is_known_for_all
from numr.ops.mapped import Elementwise, elementwise
from numr.ops.meeting import as_pair
from numr.ops.multiplication.matrices import Multiplier, multiplier
from numr.ops.products import MATMUL, kept_options
from numr.ops.signatures import floating, predicate
from numr.ops.views import remembered
from numr.ops.weighted_sums import weighted_sum
from numr.scalar.contractions import SELECTIVE
from numr.scalar.floats import FORMATS, is_nan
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
def _is_picked(semiring: str, has_nan: bool) -> Elementwise:
    """Return `a, b, total ->` whether their term is the one that was picked."""

    def is_picked(a: Value, b: Value, total: Value) -> Value:
        is_equal = SELECTIVE[semiring].term(a, b) == total
        return is_equal | is_nan(a) | is_nan(b) if has_nan else is_equal

    return elementwise(is_picked, predicate, _NAME, derivative=FLAT)


@cache
def _share(semiring: str, has_nan: bool) -> Elementwise:
    """Return `a, b, total ->` the part of a picked term that is due to `a`."""
    if SELECTIVE[semiring].adds:
        return _is_picked(semiring, has_nan)

    def share(a: Value, b: Value, total: Value) -> Value:
        is_passed_over = b < a if SELECTIVE[semiring].picks_least else b > a
        part = select(a == b, 0.5, convert(is_passed_over, a.dtype))
        found = select(a == total, part, 0.0)
        return select(is_nan(a), 1.0, found) if has_nan else found

    return elementwise(share, floating, _NAME, derivative=FLAT)


def _sole_winners(semiring: str, a: Array, b: Array, totals: Array) -> Array | None:
    """Return where each result's term lies, if none ties: two marks would add up to more than any one."""
    depth = a.shape[-2]
    if tracer_of((a, b)) or a.device != "cpu" or 2 * depth > 2 ** FORMATS[a.dtype].precision:
        return None
    marks = ops.arange(depth, 2 * depth, dtype=a.dtype, device=a.device)[:, None]
    sums = weighted_sum(_is_picked(semiring, False), totals.shape, marks, a, b, totals)
    return sums.astype(int64) - depth if is_known_for_all((sums >= depth) & (sums < 2 * depth)) else None


def _places(x: Array, winners: Array) -> Array:
    """Return the row-major places of a factor's elements in the terms that won."""
    *outer, depth, columns = x.shape
    starts = ops.arange(0, x.size, depth * columns, device=x.device).reshape(*outer, 1, 1)
    return winners * columns + (starts + ops.arange(columns, device=x.device))


def _to_winners(semiring: str, g: Array, own: Array, other: Array, totals: Array, winners: Array) -> Array:
    places = _places(own, winners)
    if not SELECTIVE[semiring].adds:
        factors = ops.take(own, places), ops.take(other, _places(other, winners))
        g = g * apply(_share(semiring, False), None, *factors, totals)
    found = ops.zeros(own.size, g.dtype, device=g.device)
    return ops.scatter_reduce(found, places.reshape(-1), g.reshape(-1))


@derivative(reads_all)
def _derivative(g: Array, call: Call) -> list[Gradient]:
    """The terms that tie for a result share its gradient."""
    semiring, work = call.options.semiring, compute_dtype(g.dtype)
    a, b = (x.astype(work, copy=False) for x in call.operands)
    totals = (call.result if g.dtype is work else semiring_matmul(a, b, semiring))[..., None, :]
    a, b, g = a[..., None], b[..., None, :, :], g[..., None, :].astype(work, copy=False)
    has_nan = not is_known_for_all(ops.equal(totals, totals))
    winners = None if has_nan or not (a.size and b.size) else _sole_winners(semiring, a, b, totals)
    if winners is None:
        one = ops.ones((), work, device=g.device)
        g = g / ops.maximum(weighted_sum(_is_picked(semiring, has_nan), totals.shape, one, a, b, totals), 1)

    def gathered(own: Array, other: Array) -> Array:
        if winners is not None:
            return _to_winners(semiring, g, own, other, totals, winners)
        shape = (1,) * (totals.ndim - own.ndim) + own.shape
        return weighted_sum(_share(semiring, has_nan), shape, g, own, other, totals)

    return [
        Fresh(gathered(a, b).reshape(call.inputs[0].shape)) if call.needs[0] else None,
        Fresh(gathered(b, a).reshape(call.inputs[1].shape)) if call.needs[1] else None,
    ]
