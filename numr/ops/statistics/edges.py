"""The edges of a histogram's bins: given, evenly spaced, or as many as the data suggest."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from numr import ops
from numr.contract import DType, inexact_dtype, is_inexact, promote
from numr.core.array import Array
from numr.core.errors import raise_if_late, warn
from numr.core.tracing import Traced, TracedNumber, tracer_of
from numr.ops.conversion import as_operand, asarray
from numr.ops.functional import held
from numr.ops.reductions.arguments import surely_not
from numr.ops.statistics.counting import count_in_bins

#: More bins than this along one axis are taken for a mistake, and refused before any memory is asked for.
MOST_BINS = 1 << 28


class Span(NamedTuple):
    first: float
    last: float
    #: The dtype that the ends came in, or `float` for Python's numbers.
    kind: Any


def edges_of(name: str, x: Array, bins: Any, limits: Any, keeps_dtype: bool = True) -> Array:
    """Return the edges for the vector `x`. Unless it `keeps_dtype`, even ones take that of the range."""
    if isinstance(x, Traced) or (limits is not None and _are_traced(limits)):
        return _traced_edges(name, x, bins, limits, keeps_dtype)
    if isinstance(bins, str):
        span = span_of(name, x, limits)
        return even_edges(name, span, _estimated_count(name, x, bins, span, limits is not None), x)
    if type(bins) is not int and bins is not None and (edges := as_operand(bins, x)).ndim:
        return _checked_edges(name, edges)
    count = count_of_bins(name, bins)
    return even_edges(name, span_of(name, x, limits), count, x, keeps_dtype)


def _are_traced(limits: Any) -> bool:
    return tracer_of(tuple(limits) if isinstance(limits, list | tuple) else (limits,)) is not None


def _traced_edges(name: str, x: Array, bins: Any, limits: Any, keeps_dtype: bool) -> Array:
    """Even edges move with the ends of their range. That is checked only if it has values."""
    if type(bins) not in (int, str) and bins is not None and (edges := as_operand(bins, x)).ndim:
        return _checked_edges(name, edges)
    values, moves = held(x), _are_traced(limits) or (limits is None and x.size > 0)
    fixed = tuple(map(held, limits)) if _are_traced(limits) else limits
    if isinstance(bins, str) or not moves or not tracer_of((values, *(() if fixed is None else fixed))):
        span = span_of(name, values, fixed)
        is_estimated = isinstance(bins, str)
        bins = _estimated_count(name, values, bins, span, limits is not None) if is_estimated else bins
        edges = even_edges(name, span, count_of_bins(name, bins), x, keeps_dtype)
        if not moves:
            return edges
    first, last = (ops.min(x), ops.max(x)) if limits is None else limits
    typed = [end.dtype for end in (first, last) if hasattr(end, "dtype") and type(end) is not TracedNumber]
    kind = promote(*typed) if typed else float
    spaced, stored, *_ = _dtypes(x.dtype, kind, x._spec.default_float, keeps_dtype)
    first, last = (asarray(end, spaced, device=x.device) for end in (first, last))
    margin = (first == last).astype(spaced) * 0.5
    return ops.linspace(first - margin, last + margin, count_of_bins(name, bins) + 1).astype(stored)


def count_of_bins(name: str, bins: Any) -> int:
    try:
        count = operator.index(bins)
    except TypeError:
        raise TypeError(f"{name}: bins must be an integer or a vector of edges, not {bins!r}") from None
    if count < 1:
        raise ValueError(f"{name}: the number of bins must be positive, not {count}")
    _check_count(name, count)
    return count


def _check_count(name: str, count: float, remedy: str = "ask for fewer") -> None:
    if not count <= MOST_BINS:
        raise ValueError(f"{name}: {count} bins are too many, as the limit is {MOST_BINS}; {remedy}")


def _checked_edges(name: str, edges: Array) -> Array:
    if edges.dtype.kind == "c":
        raise TypeError(f"{name}: the edges must be real, not {edges.dtype}")
    if edges.ndim != 1 or len(edges) < 2:
        raise ValueError(f"{name}: the edges must be a vector of at least two, not of shape {edges.shape}")
    if surely_not(ops.all(edges[:-1] <= edges[1:])):
        raise ValueError(f"{name}: the edges of the bins must increase monotonically, and hold no NaN")
    return edges


def span_of(name: str, x: Array, limits: Any) -> Span:
    kind: Any = float
    if limits is not None:
        try:
            first, last = map(float, limits)
        except (TypeError, ValueError, OverflowError):
            raise_if_late()
            raise ValueError(f"{name}: a range must be two real numbers, not {limits!r}") from None
        if typed := [as_operand(end).dtype for end in limits if hasattr(end, "dtype")]:
            kind = promote(*typed)
        if not -math.inf < first <= last < math.inf:
            raise ValueError(
                f"{name}: the range [{first}, {last}] is not finite, or its max is below its min"
            )
    elif x.size:
        first, last, kind = float(ops.min(x)), float(ops.max(x)), x.dtype
        if not -math.inf < first <= last < math.inf:
            raise ValueError(f"{name}: the values' range [{first}, {last}] is not finite; pass range=")
    else:
        first, last = 0.0, 1.0
    return Span(first - 0.5, last + 0.5, kind) if first == last else Span(first, last, kind)


@cache
def _dtypes(values: DType, ends: Any, default: DType, keeps_dtype: bool) -> tuple[DType, DType, float, float]:
    """Return the dtypes in which NumPy spaces the edges and stores them, and the latter's precision."""
    spaced = default if ends is float or not is_inexact(ends) or ends.bits > default.bits else ends
    stored = promote(values, ends, default_float=default) if keeps_dtype else spaced
    stored = inexact_dtype(stored, default) if stored.bits <= default.bits else default
    formats = ops.finfo(spaced), ops.finfo(stored)
    return spaced, stored, max(float(x.eps) for x in formats), max(float(x.tiny) for x in formats)


def even_edges(name: str, span: Span, count: int, x: Array, keeps_dtype: bool = True) -> Array:
    spaced, stored, epsilon, tiny = _dtypes(x.dtype, span.kind, x._spec.default_float, keeps_dtype)
    ends: Any = span[:2]
    if spaced is not x._spec.default_float:
        ends = [asarray(end, spaced, device=x.device) for end in ends]
    edges = ops.linspace(ends[0], ends[1], count + 1, device=x.device)
    if spaced is not stored:
        edges = edges.astype(stored)
    size = max(-span.first, span.last)
    is_clear = size < 1 / tiny and (span.last - span.first) / count > 8 * epsilon * size + tiny
    if not is_clear and not ops.all((edges[:-1] < edges[1:]) & ops.isfinite(edges[:-1] - edges[1:])):
        raise ValueError(
            f"{name}: Too many bins for data range: {stored} cannot cut [{span.first}, {span.last}] into "
            f"{count} bins of finite size"
        )
    return edges


def _estimated_count(name: str, x: Array, rule: str, span: Span, is_limited: bool) -> int:
    if rule not in _WIDTHS:
        raise ValueError(f"{name}: {rule!r} is no estimator of bins; choose from {', '.join(_WIDTHS)}")
    if is_limited:
        x = x[(x >= span.first) & (x <= span.last)]
    if not x.size or not (spread := _difference(ops.max(x), ops.min(x))):
        return 1
    if span.last - span.first == math.inf:
        raise ValueError(f"{name}: the width of [{span.first}, {span.last}] overflows; pass a number of bins")
    width = _WIDTHS[rule](x, spread, span)
    if not width:
        return 1
    count = (span.last - span.first) / (width if is_inexact(x.dtype) else max(width, 1))
    _check_count(name, count, f"outliers can make {rule!r} choose so many, so pass range= or a number")
    return max(1, math.ceil(count))


def _difference(a: Array, b: Array) -> float:
    return a.item() - b.item()


def _deviation(x: Array, spread: float) -> float:
    """Values whose squares could leave the range are measured in units of their spread."""
    if not is_inexact(x.dtype) or x.dtype.bits < 32 or 1e-12 < spread < 1e12:
        return float(ops.std(x))
    return float(ops.std(x / spread)) * spread


def _sturges(x: Array, spread: float, _: Span) -> float:
    return spread / (math.log2(x.size) + 1)


def _freedman_diaconis(x: Array, *_: Any) -> float:
    lower, upper = ops.percentile(x, (25, 75)).tolist()
    return 2 * (upper - lower) * x.size ** (-1 / 3)


def _doane(x: Array, spread: float, _: Span) -> float:
    n, deviation = x.size, _deviation(x, spread)
    if n <= 2 or not deviation:
        return 0
    skewness = float(ops.mean(((x - ops.mean(x)) / deviation) ** 3))
    its_error = math.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
    return spread / (1 + math.log2(n) + math.log2(1 + abs(skewness) / its_error))


def _stone(x: Array, spread: float, span: Span) -> float:
    """Return the width whose histogram has the least risk, by leaving one out."""
    n, most = x.size, max(100, math.isqrt(x.size))

    def risk(count: int) -> float:
        counts = count_in_bins(x, even_edges("histogram", span, count, x))
        return (2 - (n + 1) * int(counts @ counts) / n**2) / (spread / count)

    best = min(range(1, most + 1), key=risk)
    if best == most:
        warn(
            f"The number of bins estimated may be suboptimal: 'stone' tried no more than {most}",
            RuntimeWarning,
        )
    return spread / best


def _automatic(x: Array, spread: float, span: Span) -> float:
    """The narrower of two rules, with a floor that keeps an outlier from causing a vast number of bins."""
    return min(max(_freedman_diaconis(x), spread / math.sqrt(x.size) / 2), _sturges(x, spread, span))


#: `(x, max(x) - min(x), span)`: the width of a bin.
_WIDTHS: dict[str, Callable[[Array, float, Span], float]] = {
    "auto": _automatic,
    "doane": _doane,
    "fd": _freedman_diaconis,
    "rice": lambda x, spread, _: spread / (2 * x.size ** (1 / 3)),
    "scott": lambda x, spread, _: (24 * math.sqrt(math.pi) / x.size) ** (1 / 3) * _deviation(x, spread),
    "sqrt": lambda x, spread, _: spread / math.sqrt(x.size),
    "stone": _stone,
    "sturges": _sturges,
}
