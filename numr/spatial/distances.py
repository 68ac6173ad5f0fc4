"""`cdist` and `pdist`, and how each metric becomes a fold."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any

from numr import linalg, ops
from numr.contract import DType, linalg_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.spec import Spec
from numr.ops.conversion import as_operand, asarray
from numr.ops.mapping import elementwise
from numr.ops.outputs import deliver
from numr.ops.reductions.arguments import Out
from numr.ops.signatures import floating
from numr.ops.statistics.centring import centred
from numr.ops.views import remembered
from numr.scalar.floats import at_most
from numr.spatial.folds import MOST_MULTIPLIED
from numr.spatial.mahalanobis import mahalanobis
from numr.spatial.pairs import Pairs

#: Between so few points and so many numbers, a cosine distance above the last comes from a product.
_FEW_POINTS, _MANY_ELEMENTS, _TRUSTED_COSINE = 3, 1 << 15, 2.0**-7
_ONE_LESS_COSINE = elementwise(lambda dot, length: at_most(1.0 - dot / length, 2.0), floating, "cdist")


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
    a, b = _points("cdist", "XA", as_operand(XA, XB)), _points("cdist", "XB", as_operand(XB, XA))
    if a._spec.shape[1] != b._spec.shape[1]:
        raise ValueError(
            f"cdist: XA and XB must have the same number of columns, but are {a.shape} and {b.shape}"
        )
    return deliver("cdist", _measure(Pairs("cdist", a, b, False), metric, kwargs), out)


def pdist(
    X: ArrayLike, metric: str | Callable[..., Any] = "euclidean", *, out: Out = None, **kwargs: Any
) -> Array:
    """Return the distance from each row of `X` to each later one, as a vector. See `cdist` and `squareform`.

    >>> pdist([[0, 0], [3, 4], [1, 1]], "cityblock")
    Array([7., 2., 5.])
    """
    x = _points("pdist", "X", as_operand(X))
    return deliver("pdist", _measure(Pairs("pdist", x, x, True), metric, kwargs), out)


def _points(name: str, what: str, x: Array) -> Array:
    if len(x._spec.shape) != 2:
        raise ValueError(f"{name}: {what} must be a 2-dimensional array of points, not of shape {x.shape}")
    return x


@remembered
def _plan(caller: str, metric: str, a: Spec, b: Spec) -> tuple[str, DType, bool]:
    """Return the metric's name, the dtype, and whether a fold takes the points as they are."""
    name = _ALIASES.get(metric.lower(), metric.lower())
    if name not in _METRICS:
        raise ValueError(f"{caller}: unknown distance metric {metric!r}; choose from {', '.join(_METRICS)}")
    if "c" in (a.dtype.kind, b.dtype.kind):
        raise TypeError(f"{caller}: the points must be real; give imaginary parts columns of their own")
    dtype = linalg_dtype(a.dtype, b.dtype, default_float=a.default_float)
    return name, dtype, name in _PLAIN and a.dtype is b.dtype is dtype and a.size > 0 < b.size


def _measure(pairs: Pairs, metric: Any, keywords: dict[str, Any]) -> Array:
    if callable(metric):
        return _by_calls(pairs, partial(metric, **keywords))
    if not isinstance(metric, str):
        raise TypeError(f"{pairs.name}: the metric must be a name or a function, not {metric!r}")
    a, b = pairs.a._spec, pairs.b._spec
    name, dtype, is_direct = _plan(pairs.name, metric, a, b)
    if is_direct and not keywords:
        return pairs.fold(name)
    measure, taken = _METRICS[name]
    if keywords and (unknown := sorted(keywords.keys() - taken)):
        raise TypeError(f"{pairs.name}: the metric {name} takes {' and '.join(taken)}, but not {unknown[0]}")
    if a.dtype is not dtype or b.dtype is not dtype:
        pairs = pairs.map(lambda x: x.astype(dtype, copy=False))
    if keywords.get("w") is not None:
        keywords["w"] = _per_coordinate(pairs, "w", keywords["w"])
    if 0 in pairs.shape:
        return ops.empty(pairs.shape, dtype, device=a.device)
    return measure(pairs, **keywords)


def _by_calls(pairs: Pairs, metric: Callable[..., Any]) -> Array:
    rows = itertools.combinations(pairs.a, 2) if pairs.is_condensed else itertools.product(pairs.a, pairs.b)
    distances = [float(metric(u, v)) for u, v in rows]
    return asarray(distances, pairs.a._spec.default_float, device=pairs.a.device).reshape(pairs.shape)


def _per_coordinate(pairs: Pairs, what: str, given: Any) -> Array:
    vector, depth = as_operand(given, pairs.a), pairs.a.shape[1]
    if vector.dtype.kind == "c":
        raise TypeError(f"{pairs.name}: {what} must be real, not {vector.dtype}")
    if vector.shape != (depth,):
        raise ValueError(
            f"{pairs.name}: {what} must be a vector of the {depth} columns, not of shape {vector.shape}"
        )
    if depth and not ops.min(vector) >= 0:
        raise ValueError(f"{pairs.name}: {what} must not be negative or NaN, but has {ops.min(vector)}")
    return vector.astype(pairs.a.dtype, copy=False)


def _plain(name: str, pairs: Pairs, w: Array | None = None) -> Array:
    return pairs.fold(name, w)


def _minkowski(pairs: Pairs, p: Any = 2, w: Array | None = None) -> Array:
    if not (p := float(p)) > 0:
        raise ValueError(f"{pairs.name}: p must be greater than 0, not {p}")
    name = {1: "cityblock", 2: "euclidean", math.inf: "chebyshev"}.get(p)
    is_whole = p.is_integer() and p <= MOST_MULTIPLIED
    return pairs.fold(name or (f"minkowski {int(p)}" if is_whole else "minkowski"), w, p)


def _cosine(pairs: Pairs, w: Array | None = None) -> Array:
    if w is not None:
        pairs = pairs.map(partial(ops.multiply, ops.sqrt(w)))
    few, many = (pairs.a, pairs.b) if len(pairs.a) < len(pairs.b) else (pairs.b, pairs.a)
    if len(few) > _FEW_POINTS or many.size < _MANY_ELEMENTS or pairs.is_condensed:
        return pairs.map(_directions).fold("cosine")
    found = _cosines_of_few(Pairs(pairs.name, _directions(few), many, False))
    return found if few is pairs.a else ops.ascontiguousarray(found.T)


def _directions(x: Array) -> Array:
    return x / linalg.vector_norm(x, axis=1, keepdims=True)


def _cosines_of_few(pairs: Pairs) -> Array:
    """Scaling `b` would be most of the work, so products serve wherever they do not cancel.

    The points of `a` are unit vectors.
    """
    lengths = linalg.vector_norm(pairs.b, axis=1)
    products = (
        (pairs.b @ pairs.a[0])[None] if len(pairs.a) == 1 else ops.stack([pairs.b @ x for x in pairs.a])
    )
    found = apply(_ONE_LESS_COSINE, None, products, lengths)
    doubted = ops.flatnonzero(ops.any(found < _TRUSTED_COSINE, 0))
    if doubted.size:
        near = pairs.b[doubted]
        near /= lengths[doubted, None]
        found[:, doubted] = pairs._replace(b=near).fold("cosine")
    return found


def _correlation(pairs: Pairs, w: Array | None = None) -> Array:
    shares = None if w is None else w / ops.sum(w)
    return _cosine(pairs.map(lambda x: centred(x, 1, shares)), w)


def _hamming(pairs: Pairs, w: Array | None = None) -> Array:
    result = pairs.fold("hamming", w)
    return result if w is None else ops.divide(result, ops.sum(w), out=result)


def _jaccard(pairs: Pairs, w: Array | None = None) -> Array:
    return pairs.map(lambda x: (x != 0).astype(x.dtype)).fold("jaccard", w)


def _standardised(pairs: Pairs, V: Any = None) -> Array:
    variances = ops.var(pairs.together(), 0, ddof=1) if V is None else _per_coordinate(pairs, "V", V)
    return pairs.fold("euclidean", 1 / variances)


_PLAIN = ("braycurtis", "canberra", "chebyshev", "cityblock", "euclidean", "sqeuclidean")
#: The function of each metric, and its keywords.
_METRICS: dict[str, tuple[Callable[..., Array], tuple[str, ...]]] = {
    **{name: (partial(_plain, name), ("w",)) for name in _PLAIN},
    "correlation": (_correlation, ("w",)),
    "cosine": (_cosine, ("w",)),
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
