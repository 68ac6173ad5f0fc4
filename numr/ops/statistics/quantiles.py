"""Quantiles, by selection."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any, NamedTuple

from numr import ops
from numr.contract import DType, compute_dtype, float64, inexact_dtype, int64, is_inexact, promote
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike, Axes
from numr.core.spec import Spec
from numr.core.tracing import Traced, TracedNumber
from numr.ops.conversion import CPU, as_operand, asarray
from numr.ops.mixing import common_dtype
from numr.ops.outputs import deliver
from numr.ops.reductions.arguments import Out, as_axes, count_terms, reduced_axes, surely, surely_not
from numr.ops.reductions.reducing import warning
from numr.ops.reductions.statistics import lined_up
from numr.ops.sorting.arranging import arrangement, selected
from numr.ops.sorting.middle import MIDPOINT, merged_axes
from numr.ops.statistics.blending import BLEND
from numr.ops.statistics.places import CHOOSING, METHODS, Places, find_places, places_in_equal_lines

#: The places of up to so many quantiles are remembered.
_FEW = 128
_ALL_NAN = warning("All-NaN slice encountered", "no number to choose")
_NO_ELEMENTS = warning("Mean of empty slice", "no elements")


def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """Return the values below which the fractions `q` of the elements lie. The axes of `q` come first.

    `method` is any of NumPy's thirteen, and `weights` needs "inverted_cdf". A NaN gives NaN. Unlike NumPy's,
    a quantile that lands on an element is that element even beside an infinity, and none overflows.
    `a` is never changed.

    >>> quantile([1, 2, 4, 9], [0.25, 0.5]), quantile([1.0, 2.0, float("inf")], 0.5)
    (Array([1.75, 3.  ]), Array(2.))
    """
    return _quantiles("quantile", a, q, axis, out, method, keepdims, weights)


def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """As `quantile`, with `q` from 0 to 100.

    >>> percentile([[1, 2, 4], [0, 10, 20]], 75, axis=1)
    Array([ 3., 15.])
    """
    return _quantiles("percentile", a, q, axis, out, method, keepdims, weights)


def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """As `quantile`, of the elements that are not NaN; if there are none, NaN with a warning.

    >>> nanquantile([1.0, float("nan"), 5.0], 0.25)
    Array(2.)
    """
    return _quantiles("nanquantile", a, q, axis, out, method, keepdims, weights)


def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """As `nanquantile`, with `q` from 0 to 100.

    >>> nanpercentile([1.0, float("nan"), 5.0], 25)
    Array(2.)
    """
    return _quantiles("nanpercentile", a, q, axis, out, method, keepdims, weights)


def nanmedian(
    a: ArrayLike, axis: Axes = None, out: Out = None, overwrite_input: bool = False, keepdims: bool = False
) -> Array:
    """Return the median of the elements that are not NaN; if there are none, NaN with a warning.

    >>> nanmedian([[1.0, float("nan"), 5.0], [3.0, 2.0, 9.0]], axis=1)
    Array([3., 3.])
    """
    a = as_operand(a, out)
    if not (a.size and is_inexact(a.dtype)):
        return ops.median(a, axis, out, keepdims=keepdims)
    axes = reduced_axes("nanmedian", as_axes("nanmedian", axis), a.shape)
    lines, along = merged_axes(a, axes)
    places = _places_among_numbers("nanmedian", "midpoint", (0.5,), lines, along, a._spec.default_float)
    lower, upper, _ = _neighbours(lines, along, places)
    middle = apply(MIDPOINT, None, lower, upper, upper)
    return _shaped("nanmedian", middle, (), a, axes, keepdims, out)


class _Fractions(NamedTuple):
    """The argument `q`, flat, on the host, and from 0 to 1."""

    values: tuple[float, ...] | Array
    shape: tuple[int, ...]
    #: A Python number's type, or else the dtype.
    kind: Any


def _quantiles(
    name: str, a: ArrayLike, q: Any, axis: Axes, out: Out, method: str, keepdims: bool, weights: Any
) -> Array:
    a = as_operand(a, out)
    if a.dtype.kind == "c":
        raise TypeError(f"{name}: the elements must be real, not {a.dtype}")
    if not isinstance(method, str) or method not in METHODS:
        raise ValueError(f"{name}: method must be one of {', '.join(METHODS)}, not {method!r}")
    if weights is not None and method != "inverted_cdf":
        raise ValueError(f"{name}: weights need method='inverted_cdf', not {method!r}")
    wanted, axis = _read_fractions(name, q), as_axes(name, axis)
    if method == "linear" and name.endswith("quantile") and promote(wanted.kind).kind != "f":
        method = "lower"  # as in NumPy, the whole numbers 0 and 1 choose the ends
    dtype = a.dtype if method in CHOOSING else _interpolated_dtype(a._spec, wanted.kind)
    axes, skips_nan = reduced_axes(name, axis, a.shape), name.startswith("nan") and is_inexact(a.dtype)
    if a.size == 0:
        result = _of_no_elements(name, a, axes, len(wanted.values), dtype)
    elif weights is not None:
        weights = ops.broadcast_to(lined_up(name, as_operand(weights, a), a, axis), a.shape)
        lines, along = merged_axes(a, axes)
        result = _weighted(name, lines, merged_axes(weights, axes)[0], along, wanted.values, skips_nan)
    else:
        result = _selected(name, method, wanted.values, *merged_axes(a, axes), dtype, skips_nan)
    return _shaped(name, result, wanted.shape, a, axes, keepdims, out)


def _read_fractions(name: str, q: Any) -> _Fractions:
    whole = 100 if name.endswith("percentile") else 1
    shape: tuple[int, ...]
    kind: Any
    if type(q) is float or type(q) is int:
        numbers, shape, kind = [q], (), type(q)
    else:
        given = as_operand(q).to_device(CPU)
        if given.dtype.kind == "c":
            raise TypeError(f"{name}: q must be real, not {given.dtype}")
        flat, shape, kind = given.reshape(-1), given.shape, given.dtype
        if isinstance(flat, Traced):
            if surely_not(ops.all((flat >= 0) & (flat <= whole))):
                raise ValueError(f"{name}: q must be in the range [0, {whole}], but is {flat}")
            kind = float if type(q) is TracedNumber else kind
            return _Fractions(flat.astype(float64) / whole, shape, kind)
        numbers = flat.tolist() if flat.size <= _FEW else [flat.min().item(), flat.max().item()]
    for number in numbers:
        if not 0 <= number <= whole:
            raise ValueError(f"{name}: q must be in the range [0, {whole}], but has {number}")
    if math.prod(shape) > _FEW:
        return _Fractions(flat.astype(float64) / whole, shape, kind)
    return _Fractions(tuple(number / whole for number in numbers), shape, kind)


@lru_cache(maxsize=256)
def _interpolated_dtype(a: Spec, q: Any) -> DType:
    if isinstance(q, DType):
        return common_dtype(a, inexact_dtype(q, a.default_float))
    return inexact_dtype(a.dtype, a.default_float)


def _of_no_elements(name: str, a: Array, axes: tuple[int, ...], count: int, dtype: DType) -> Array:
    shape = count, *(n for at, n in enumerate(a.shape) if at not in axes)
    if count_terms(axes, a.shape) or 0 in shape:
        return ops.empty(shape, dtype, device=a.device)
    if not (name.startswith("nan") and is_inexact(dtype)):
        raise ValueError(f"{name}: there are no elements along the axes {axes} of the shape {a.shape}")
    _NO_ELEMENTS(name)
    return ops.full(shape, math.nan, dtype, device=a.device)


def _shaped(
    name: str,
    result: Array,
    first: tuple[int, ...],
    a: Array,
    axes: tuple[int, ...],
    keepdims: bool,
    out: Out,
) -> Array:
    """Give the result's one leading axis the shape `first`."""
    kept = [1 if at in axes else n for at, n in enumerate(a.shape)] if keepdims else result.shape[1:]
    if (shape := (*first, *kept)) != result.shape:
        result = result.reshape(shape) if shape else result[0]
    return deliver(name, result, out)


def _selected(
    name: str, method: str, q: Any, lines: Array, along: int, dtype: DType, skips_nan: bool
) -> Array:
    fraction = compute_dtype(dtype) if is_inexact(dtype) else lines._spec.default_float
    if skips_nan:
        places = _places_among_numbers(name, method, q, lines, along, fraction)
    else:
        places = _places(method, q, lines, along, fraction)
    lower, upper, ranked = _neighbours(lines, along, places)
    greatest = upper if skips_nan else ranked[-1:]
    return apply(BLEND, (dtype, method in CHOOSING), lower, upper, places.fraction, greatest)


def _places(method: str, q: Any, lines: Array, along: int, fraction: DType, counts: Any = None) -> Places:
    length = lines.shape[along]
    if type(q) is tuple and (counts is None or (lines.ndim == 1 and not isinstance(counts, Traced))):
        count = length if counts is None else int(counts)
        return places_in_equal_lines(method, q, count, length, lines.ndim, fraction, lines.device.name)
    column = asarray(q, float64).reshape(len(q), *[1] * (lines.ndim - 1))
    counts = asarray(length) if counts is None else counts
    return find_places(method, column, counts, length, fraction, lines.device)


def _places_among_numbers(
    name: str, method: str, q: Any, lines: Array, along: int, fraction: DType
) -> Places:
    counts = ops.count_nonzero(ops.equal(lines, lines), along).to_device(CPU)
    if isinstance(counts, Traced):
        return _places(method, q, lines, along, fraction, counts)
    fewest = int(ops.min(counts))
    if fewest == 0:
        _ALL_NAN(name)
    return _places(method, q, lines, along, fraction, None if fewest == lines.shape[along] else counts)


def _neighbours(lines: Array, along: int, places: Places) -> tuple[Array, Array, Array]:
    """Return the values on both sides of each quantile, and the arranged lines, all along the first axis."""
    ranked = _to_front(selected(lines, along, places.ranks), along)
    if ranked.ndim == 1:
        return ranked[places.lower], ranked[places.upper], ranked
    return ops.take_along_axis(ranked, places.lower, 0), ops.take_along_axis(ranked, places.upper, 0), ranked


def _to_front(x: Array, axis: int) -> Array:
    return ops.moveaxis(x, axis, 0) if axis else x


def _weighted(name: str, lines: Array, weights: Array, along: int, q: Any, skips_nan: bool) -> Array:
    """Return the least values at which the weight so far is not zero, and is at least `q` of the whole."""
    real = lines._spec.default_float
    if weights.dtype.kind == "c":
        raise TypeError(f"{name}: the weights must be real, not {weights.dtype}")
    if surely_not(ops.min(weights) >= 0):
        raise ValueError(f"{name}: the weights must not be negative or NaN, but one is {ops.min(weights)}")
    if skips_nan:
        weights = ops.where(ops.isnan(lines), False, weights)
    order = arrangement(lines, along)
    totals = _to_front(ops.cumsum(ops.take_along_axis(weights, order, along), along, real), along)
    order, lines = _to_front(order, along), _to_front(lines, along)
    # What spoils a line is a NaN at its end or, if NaNs are skipped, at its start.
    end = ops.take_along_axis(lines, order[:1] if skips_nan else order[-1:], 0)
    is_spoilt = ops.isnan(end)
    if surely_not(ops.all(((totals[-1:] > 0) & (totals[-1:] < math.inf)) | (is_spoilt & skips_nan))):
        raise ValueError(f"{name}: the weights of each line must have a finite sum that is not zero")
    if skips_nan and surely(ops.any(is_spoilt)):
        _ALL_NAN(name)
    least = ops.maximum(asarray(q, real, device=lines.device), float(ops.finfo(real).smallest_subnormal))
    totals /= totals[-1].copy()
    chosen = ops.take_along_axis(order, _count_below(totals, least), 0)
    return ops.where(is_spoilt, end, ops.take_along_axis(lines, chosen, 0))


def _count_below(shares: Array, q: Array) -> Array:
    """Bisect all the lines at once. They rise along the first axis, and their last share never counts."""
    last = len(shares) - 1
    if shares.ndim == 1:
        return ops.minimum(ops.searchsorted(shares, q), last)
    column = q.reshape(len(q), *[1] * (shares.ndim - 1))
    counts = ops.zeros((len(q), *shares.shape[1:]), int64, device=shares.device)
    for bit in reversed(range(last.bit_length())):
        tried = ops.minimum(counts + (1 << bit), last)
        counts = ops.where(ops.take_along_axis(shares, tried - 1, 0) < column, tried, counts)
    return counts
