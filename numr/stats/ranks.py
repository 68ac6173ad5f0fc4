"""Modes and ranks, from the runs of equal values in sorted lines."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple, SupportsIndex

from numr import ops
from numr.contract import DType, bool_, inexact_dtype, int32, int64, is_inexact
from numr.core.apply import apply_into
from numr.core.array import Array, ArrayLike, Axes
from numr.core.derivative import NO_FLOAT_RESULTS
from numr.core.errors import warn
from numr.ops.mapping import elementwise
from numr.ops.reductions.arguments import as_axes, count_terms, one_axis, reduced_axes, surely_not
from numr.ops.signatures import predicate
from numr.ops.sorting.arranging import along_axis, arranged, arrangement
from numr.ops.sorting.middle import merged_axes
from numr.ops.views import along
from numr.scalar import functions
from numr.stats.arguments import NanPolicy, read_sample

_METHODS = ("average", "min", "max", "dense", "ordinal")
#: A short vector is ranked in fewer calls by finding its values among the sorted ones.
_LONGEST_SEARCHED = 2048
_DIFFERS = elementwise(
    lambda a, b: ~functions.equal_or_nan(a, b), predicate, "not_equal", derivative=NO_FLOAT_RESULTS
)


class ModeResult(NamedTuple):
    mode: Array
    count: Array  # type: ignore[assignment]


ModeResult.__module__ = "numr.stats"


def mode(
    a: ArrayLike, axis: Axes = 0, nan_policy: NanPolicy = "propagate", keepdims: bool = False
) -> ModeResult:
    """Return the commonest value, or the least of several, and its int64 count.

    All NaNs are one value, unless they are omitted. No values give NaN and 0, with a warning.

    >>> mode([4, 2, 4, 2, 9])
    ModeResult(mode=Array(2), count=Array(2))
    """
    a, skips_nan = read_sample("mode", a, nan_policy)
    axes = reduced_axes("mode", as_axes("mode", axis), a.shape)
    shape = tuple(1 if at in axes else n for at, n in enumerate(a.shape) if keepdims or at not in axes)
    if a.size:
        values, counts = _commonest(*merged_axes(a, axes), skips_nan)
    else:
        dtype = a.dtype if count_terms(axes, a.shape) else inexact_dtype(a.dtype, a._spec.default_float)
        values = ops.full(shape, math.nan if is_inexact(dtype) else 0, dtype, device=a.device)
        counts = ops.zeros(shape, int64, device=a.device)
    if (skips_nan or not a.size) and surely_not(ops.all(counts)):
        warn("mode: a sample has no values, so its mode is NaN", RuntimeWarning)
    return ModeResult(*(x.reshape(shape) if shape else x.reshape(1)[0] for x in (values, counts)))


def _commonest(lines: Array, axis: int, skips_nan: bool) -> tuple[Array, Array]:
    values = arranged(lines, axis)
    places = _places(values, axis)
    counts = places - _starts(_changes(values, axis)[0], places, axis)
    if skips_nan:
        counts = ops.where(ops.isnan(values), -1, counts)
    best = ops.argmax(counts, axis, keepdims=True)
    return ops.take_along_axis(values, best, axis), ops.add(
        ops.take_along_axis(counts, best, axis), 1, dtype=int64
    )


def rankdata(
    a: ArrayLike,
    method: Literal["average", "min", "max", "dense", "ordinal"] = "average",
    *,
    axis: SupportsIndex | None = None,
    nan_policy: NanPolicy = "propagate",
) -> Array:
    """Return each value's rank, from 1. `method` says what equal values get.

    A NaN makes its whole line NaN, or if it is omitted only its own rank. So ranks are int64 only where no
    NaN or half can arise: for integers or with `nan_policy="raise"`, by any method but "average".

    >>> rankdata([30, 10, 30, 20]), rankdata([30, 10, 30, 20], "dense")
    (Array([3.5, 1. , 3.5, 2. ]), Array([3, 1, 3, 2]))
    """
    if method not in _METHODS:
        raise ValueError(f"rankdata: method must be one of {', '.join(_METHODS)}, not {method!r}")
    a, skips_nan = read_sample("rankdata", a, nan_policy)
    a, at = along_axis("rankdata", a, one_axis("rankdata", axis))
    may_be_nan = is_inexact(a.dtype) and nan_policy != "raise"
    dtype = a._spec.default_float if may_be_nan or method == "average" else int64
    if not a.size:
        return ops.empty(a.shape, dtype, device=a.device)
    if a.ndim == 1 and a.size <= _LONGEST_SEARCHED and method in ("average", "min", "max"):
        values = arranged(a, 0)
        ranks = _searched_ranks(a, values, method).astype(dtype, copy=False)
        return _spoilt(ranks, a if skips_nan else values[-1:]) if may_be_nan else ranks
    order, result = arrangement(a, at), ops.empty(a.shape, dtype, device=a.device)
    values = ops.take_along_axis(a, order, at) if may_be_nan or method != "ordinal" else a
    ranks = _sorted_ranks(values, at, method, dtype)
    if may_be_nan:
        ranks = _spoilt(ranks, values if skips_nan else along(values, at, slice(-1, None)))
    ops.put_along_axis(result, order, ranks, at)
    return result


def _spoilt(ranks: Array, spoilers: Array) -> Array:
    return ops.where(ops.isnan(spoilers), math.nan, ranks)


def _searched_ranks(a: Array, values: Array, method: str) -> Array:
    if method == "max":
        return ops.searchsorted(values, a, "right")
    least = ops.searchsorted(values, a) + 1
    return least if method == "min" else (least + ops.searchsorted(values, a, "right")) / 2


def _sorted_ranks(values: Array, axis: int, method: str, dtype: DType) -> Array:
    places = _places(values, axis)
    if method == "ordinal":
        return ops.add(places, 1, dtype=dtype)
    opens, closes = _changes(values, axis)
    if method == "dense":
        return ops.cumsum(opens, axis, places.dtype).astype(dtype, copy=False)
    if method == "min":
        return ops.add(_starts(opens, places, axis), 1, dtype=dtype)
    # Seen from the other end, a run starts where it closes.
    after = ops.flip(_starts(ops.flip(closes, axis), places, axis), axis)
    if method == "max":
        return ops.subtract(places.size, after, dtype=dtype)
    ranks = ops.multiply(_starts(opens, places, axis) - after, 0.5, dtype=dtype)
    ranks += (places.size + 1) / 2
    return ranks


def _places(values: Array, axis: int) -> Array:
    """Return the positions along the axis, in a shape that broadcasts."""
    length = values.shape[axis]
    places = ops.arange(length, dtype=int32 if length < 1 << 31 else int64, device=values.device)
    return places.reshape(length, *[1] * (values.ndim - 1 - axis))


def _changes(values: Array, axis: int) -> tuple[Array, Array]:
    """Return where each run of sorted values opens, and where it closes."""
    shape = [n + (at == axis) for at, n in enumerate(values.shape)]
    gaps = ops.ones(shape, bool_, device=values.device)
    inner, later, earlier = slice(1, -1), slice(1, None), slice(-1)
    between = along(gaps, axis, inner)
    apply_into(_DIFFERS, between._spec, between, along(values, axis, later), along(values, axis, earlier))
    return along(gaps, axis, earlier), along(gaps, axis, later)


def _starts(opens: Array, places: Array, axis: int) -> Array:
    """Return the place at which each value's run opened."""
    return ops.maximum.accumulate(opens * places, axis)
