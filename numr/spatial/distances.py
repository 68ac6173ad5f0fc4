"""`cdist` and `pdist`, and how each metric becomes a fold."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

from numr import ops
from numr.contract import DType, is_integer, linalg_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.spec import Spec
from numr.core.tracing import is_recorded, tracer_of
from numr.ops.conversion import as_operand, asarray
from numr.ops.mixing import kept_number
from numr.ops.outputs import deliver
from numr.ops.reductions.arguments import Out
from numr.ops.views import remembered
from numr.scalar.floats import FORMATS
from numr.spatial.angles import correlation, cosine
from numr.spatial.folds import MOST_MULTIPLIED
from numr.spatial.mahalanobis import mahalanobis
from numr.spatial.pairs import DISTANCES, Pairs, are_moderate

#: So high a root of any sum rounds to 1, which leaves the greatest difference.
_ENDLESS_POWER = 2.0**64


def cdist(
    XA: ArrayLike,
    XB: ArrayLike,
    metric: str | Callable[..., Any] = "euclidean",
    *,
    out: Out = None,
    **kwargs: Any,
) -> Array:
    """Return the distance from each row of `XA` to each row of `XB`.

    The metrics are braycurtis, canberra, chebyshev, cityblock, correlation, cosine, euclidean, hamming,
    jaccard, mahalanobis (with `VI`), minkowski (with `p`), seuclidean (with `V`) and sqeuclidean, or a
    function of two rows. All but mahalanobis and seuclidean take weights `w`. float32 stays float32.

    >>> cdist([[0, 0], [3, 4]], [[0, 0], [0, 4], [6, 8]])
    Array([[ 0.,  4., 10.],
           [ 5.,  3.,  5.]])
    """
    result = _measure("cdist", as_operand(XA, XB), as_operand(XB, XA), metric, kwargs)
    return result if out is None else deliver("cdist", result, out)


def pdist(
    X: ArrayLike, metric: str | Callable[..., Any] = "euclidean", *, out: Out = None, **kwargs: Any
) -> Array:
    """Return the distance from each row of `X` to each later one, as a vector. See `cdist` and `squareform`.

    >>> pdist([[0, 0], [3, 4], [1, 1]], "cityblock")
    Array([7., 2., 5.])
    """
    x = as_operand(X)
    return deliver("pdist", _measure("pdist", x, x, metric, kwargs), out)


def _measure(caller: str, a: Array, b: Array, metric: Any, keywords: dict[str, Any]) -> Array:
    is_condensed = caller == "pdist"
    if not isinstance(metric, str):
        _check_points(caller, a._spec, b._spec)
        return _by_calls(Pairs(caller, a, b, is_condensed), metric, keywords)
    name, dtype, two = _plan(caller, metric, a._spec, b._spec)
    if two is not None and not keywords:
        return apply(DISTANCES, (name, is_condensed), a, b, two, two)
    pairs, (measure, taken) = Pairs(caller, a, b, is_condensed), _METRICS[name]
    if keywords and (unknown := sorted(keywords.keys() - taken)):
        raise TypeError(f"{caller}: the metric {name} takes {' and '.join(taken)}, but not {unknown[0]}")
    if a._spec.dtype is not dtype or b._spec.dtype is not dtype:
        pairs = _told_apart(pairs, dtype) if name == "hamming" else pairs
        pairs = pairs.map(lambda x: x.astype(dtype, copy=False))
    if keywords.get("w") is not None:
        keywords["w"] = _per_coordinate(pairs, "w", keywords["w"])
    if a._spec.shape[0] <= is_condensed or not b._spec.shape[0]:
        return ops.empty(pairs.shape, dtype, device=a.device)
    return measure(pairs, **keywords)


@remembered
def _plan(caller: str, metric: str, a: Spec, b: Spec) -> tuple[str, DType, Array | None]:
    """Return the metric's name, the dtype, and if a fold takes the points as they are, its power of 2."""
    _check_points(caller, a, b)
    name = _ALIASES.get(metric.lower(), metric.lower())
    if name not in _METRICS:
        raise ValueError(f"{caller}: unknown distance metric {metric!r}; choose from {', '.join(_METRICS)}")
    if "c" in (a.dtype.kind, b.dtype.kind):
        raise TypeError(f"{caller}: the points must be real; give imaginary parts columns of their own")
    dtype = linalg_dtype(a.dtype, b.dtype, default_float=a.default_float)
    is_direct = name in _PLAIN and a.dtype is b.dtype is dtype and a.size > 0 < b.size
    return name, dtype, kept_number(2, a) if is_direct else None


def _check_points(caller: str, a: Spec, b: Spec) -> None:
    for what, x in (("XA" if caller == "cdist" else "X", a), ("XB", b)):
        if x.ndim != 2:
            raise ValueError(
                f"{caller}: {what} must be a 2-dimensional array of points, not of shape {x.shape}"
            )
    if a.shape[1] != b.shape[1]:
        raise ValueError(
            f"{caller}: XA and XB must have the same number of columns, but are {a.shape} and {b.shape}"
        )


def _told_apart(pairs: Pairs, real: DType) -> Pairs:
    """Replace integers that would round to the same float, such as hashes, by their ranks."""
    a, b, limit = pairs.a, pairs.b, 1 << FORMATS[real].precision
    if a.dtype is not b.dtype or not is_integer(a.dtype) or a.dtype.bits < real.bits or not a.size * b.size:
        return pairs
    if is_recorded(a) or is_recorded(b):
        return pairs.map(partial(ops.searchsorted, ops.sort(pairs.together(), axis=None)))
    if all(-limit <= int(ops.min(x)) and int(ops.max(x)) <= limit for x in (a, b)):
        return pairs
    return pairs.map(partial(ops.searchsorted, ops.unique(pairs.together())))


def _by_calls(pairs: Pairs, metric: Any, keywords: dict[str, Any]) -> Array:
    if not callable(metric):
        raise TypeError(f"{pairs.name}: the metric must be a name or a function, not {metric!r}")
    rows = itertools.combinations(pairs.a, 2) if pairs.is_condensed else itertools.product(pairs.a, pairs.b)
    found, real, device = (
        [metric(u, v, **keywords) for u, v in rows],
        pairs.a._spec.default_float,
        pairs.a.device,
    )
    if tracer_of(tuple(found)):
        return ops.stack([asarray(x, real, device=device) for x in found]).reshape(pairs.shape)
    return asarray(list(map(float, found)), real, device=device).reshape(pairs.shape)


def _per_coordinate(pairs: Pairs, what: str, given: Any) -> Array:
    vector, depth = as_operand(given, pairs.a), pairs.a.shape[1]
    if vector.dtype.kind == "c":
        raise TypeError(f"{pairs.name}: {what} must be real, not {vector.dtype}")
    if vector.shape != (depth,):
        raise ValueError(
            f"{pairs.name}: {what} must be a vector of the {depth} columns, not of shape {vector.shape}"
        )
    if depth and not is_recorded(vector) and not ops.min(vector) >= 0:
        raise ValueError(f"{pairs.name}: {what} must not be negative or NaN, but has {ops.min(vector)}")
    return vector.astype(pairs.a.dtype, copy=False)


def _plain(name: str, pairs: Pairs, w: Array | None = None) -> Array:
    return pairs.fold(name, w)


def _minkowski(pairs: Pairs, p: Any = 2, w: Array | None = None) -> Array:
    if not hasattr(p, "__float__"):
        raise TypeError(f"{pairs.name}: p must be a real number, not {p!r}")
    if not (p := float(p)) > 0:
        raise ValueError(f"{pairs.name}: p must be greater than 0, not {p}")
    if p > _ENDLESS_POWER:
        return pairs.fold("chebyshev", w)
    name = {1.0: "cityblock", 2.0: "euclidean"}.get(p)
    is_whole = p.is_integer() and p <= MOST_MULTIPLIED
    return pairs.fold(name or (f"minkowski {int(p)}" if is_whole else "minkowski"), w, p)


def _hamming(pairs: Pairs, w: Array | None = None) -> Array:
    result = pairs.fold("hamming", w)
    return result if w is None else ops.divide(result, ops.sum(w), out=result)


def _jaccard(pairs: Pairs, w: Array | None = None) -> Array:
    return pairs.map(lambda x: (x != 0).astype(x.dtype)).fold("jaccard", w)


def _standardised(pairs: Pairs, V: Any = None) -> Array:
    variances = ops.var(pairs.together(), 0, ddof=1) if V is None else _per_coordinate(pairs, "V", V)
    if V is None and not are_moderate(variances, variances.dtype):
        pairs = pairs.levelled()
        variances = ops.var(pairs.together(), 0, ddof=1)
    return pairs.fold("euclidean", 1 / variances)


_PLAIN = ("braycurtis", "canberra", "chebyshev", "cityblock", "euclidean", "sqeuclidean")
#: The function of each metric, and its keywords.
_METRICS: dict[str, tuple[Callable[..., Array], tuple[str, ...]]] = {
    **{name: (partial(_plain, name), ("w",)) for name in _PLAIN},
    "correlation": (correlation, ("w",)),
    "cosine": (cosine, ("w",)),
    "hamming": (_hamming, ("w",)),
    "jaccard": (_jaccard, ("w",)),
    "mahalanobis": (mahalanobis, ("VI",)),
    "minkowski": (_minkowski, ("p", "w")),
    "seuclidean": (_standardised, ("V",)),
}
_SHORT_NAMES = {
    "chebyshev": "chebychev cheby cheb ch",
    "cityblock": "cblock cb c",
    "correlation": "co",
    "cosine": "cos",
    "euclidean": "euclid eu e",
    "hamming": "matching hamm ha h",
    "jaccard": "jacc ja j",
    "mahalanobis": "mahal mah",
    "minkowski": "mi m pnorm",
    "seuclidean": "se s",
    "sqeuclidean": "sqe sqeuclid",
}
_ALIASES = {alias: name for name, aliases in _SHORT_NAMES.items() for alias in aliases.split()}
