"""The gradients of each fold. They are sums over differences too, which are never stored.

Every metric is symmetric, so one formula serves either set of points.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

from numr import ops
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.derivative import no_derivative
from numr.core.shapes import Shape
from numr.ops.chain import fused
from numr.ops.mapped import Elementwise
from numr.ops.weighted_sums import weighted_sum
from numr.scalar.floats import is_nan
from numr.scalar.language import Value, select
from numr.spatial import gaps
from numr.spatial.condensed import SQUAREFORM
from numr.spatial.folds import MOST_MULTIPLIED
from numr.spatial.pulls import pulls

#: Points are laid out by columns, so that lanes run along them, unless they are long and fewer than this.
#: From this many on, the CPU's tiles take them as they lie.
_FEW_POINTS = 16
#: The folds whose gradient is a sum of multiples of the differences.
_PULLED = "euclidean", "sqeuclidean", "cosine"


class _Fold(NamedTuple):
    """Its arrays have three axes: for the points of `a`, for those of `b`, and for the coordinates."""

    a: Array
    b: Array
    weights: Array
    p: Array
    distances: Array

    def number(self, value: float) -> Array:
        return ops.full((), value, self.a.dtype, device=self.a.device)

    def over_coordinates(self, term: Elementwise, weights: Array, *rest: Array) -> Array:
        return weighted_sum(term, self.distances.shape, weights, self.a, *rest)


class _Sum(NamedTuple):
    """`factors * function(a, b, *rest)`, for each pair and coordinate."""

    function: Elementwise
    factors: Array
    rest: tuple[Array, ...] = ()
    #: The second point is negated.
    is_mirrored: bool = False


#: The terms of a point's gradient, less their weights; and those of the weights' own, made only if needed.
_Terms: TypeAlias = tuple[Sequence[_Sum], Callable[[], Sequence[_Sum]]]


_OVER = fused(
    "cdist",
    lambda x, divisor: select(divisor == 0.0, 0.0, x / divisor),
    lambda x, divisor: ops.where(divisor == 0, 0, x / ops.where(divisor == 0, 1, divisor)),
)


def _over(x: Array, divisor: Array) -> Array:
    """Where the divisor is 0, so is the gap, and the subgradient is taken to be 0."""
    return apply(_OVER, None, x, divisor)


def _of_powers(whole: int, factor: float, g: Array, fold: _Fold, is_mirrored: bool = False) -> _Terms:
    """Of `factor` times the sum of the gaps to a power."""
    one, lower, power = map(fold.number, (1, whole - 1, whole))
    slope = _Sum(
        gaps.gap_power(whole - 1, True),
        g if factor * whole == 1 else g * (factor * whole),
        (one, lower),
        is_mirrored,
    )
    return [slope], lambda: [_Sum(gaps.gap_power(whole, False), g * factor, (one, power), is_mirrored)]


def _of_root(whole: int | None, g: Array, fold: _Fold) -> _Terms:
    """The gaps are measured in units of the distance, so that their powers stay in range."""
    scales = 1 / ops.where(fold.distances == 0, 1, fold.distances)
    slope = _Sum(gaps.gap_power(whole and whole - 1, True), g, (scales, fold.p - 1))
    return [slope], lambda: [
        _Sum(gaps.gap_power(whole, False), g * (fold.distances / fold.p), (scales, fold.p))
    ]


def _of_chebyshev(g: Array, fold: _Fold) -> _Terms:
    """Gaps that tie share the gradient."""
    rest = fold.weights, fold.distances
    counts = fold.over_coordinates(gaps.IS_WIDEST, fold.number(1), fold.b, *rest)
    return [_Sum(gaps.SIGN_IF_WIDEST, _over(g, counts), rest)], list


def _of_canberra(g: Array, _: _Fold) -> _Terms:
    return [_Sum(gaps.RELATIVE_SLOPE, g)], lambda: [_Sum(gaps.RELATIVE_GAP, g)]


def _of_braycurtis(g: Array, fold: _Fold) -> _Terms:
    one = fold.number(1)
    shares = _over(g, fold.over_coordinates(gaps.gap_power(1, False), fold.weights, -fold.b, one, one))
    above, below = _of_powers(1, 1, shares, fold), _of_powers(1, -1, shares * fold.distances, fold, True)
    return [*above[0], *below[0]], lambda: [*above[1](), *below[1]()]


def _of_jaccard(g: Array, fold: _Fold) -> _Terms:
    def for_weights() -> list[_Sum]:
        shares = _over(g, fold.over_coordinates(gaps.EITHER, fold.weights, fold.b))
        return [_Sum(gaps.DIFFER, shares), _Sum(gaps.EITHER, -shares * fold.distances)]

    return [], for_weights


_TERMS: dict[str, Callable[[Array, _Fold], _Terms]] = {
    "cityblock": partial(_of_powers, 1, 1),
    "sqeuclidean": partial(_of_powers, 2, 1),
    "cosine": partial(_of_powers, 2, 0.5),
    "euclidean": partial(_of_root, 2),
    **{f"minkowski {p}": partial(_of_root, p) for p in range(3, MOST_MULTIPLIED + 1)},
    "minkowski": partial(_of_root, None),
    "chebyshev": _of_chebyshev,
    "canberra": _of_canberra,
    "braycurtis": _of_braycurtis,
    "hamming": lambda g, _: ([], lambda: [_Sum(gaps.DIFFER, g)]),
    "jaccard": _of_jaccard,
}


def _total(sums: Sequence[_Sum], shape: Shape, own: Array, other: Array) -> Array | None:
    total = None
    for function, factors, rest, is_mirrored in sums:
        part = weighted_sum(function, shape, factors, own, -other if is_mirrored else other, *rest)
        total = part if total is None else total + part
    return total


def _factor(g: Value, distance: Value) -> Value:
    return g / select((distance == 0.0) | ((g == 0.0) & is_nan(distance)), math.inf, distance)


_FACTOR = fused(
    "cdist", _factor, lambda g, d: g / ops.where((d == 0) | ((g == 0) & ops.isnan(d)), math.inf, d)
)


def _by_pulls(
    name: str, g: Array, distances: Array, a: Array, b: Array, needs: Sequence[bool]
) -> list[Array | None]:
    factors = apply(_FACTOR, None, g, distances) if name == "euclidean" else g
    if g.ndim == 1:
        factors = apply(SQUAREFORM, None, factors)
    found = [
        pulls(factors, a, b) if needs[0] else None,
        pulls(factors.T, b, a) if needs[1] else None,
    ]
    return [*(x * 2 if x is not None and name == "sqeuclidean" else x for x in found), None]


def fold_gradients(
    name: str, g: Array, distances: Array, operands: Sequence[Array], needs: Sequence[bool]
) -> list[Array | None]:
    """Return the gradients of `a`, `b` and the weights, given those of the distances.

    If they are condensed, they stand for a symmetric matrix, which has each pair twice.
    """
    if name not in _TERMS:
        raise no_derivative(f"cdist by {name}")
    a, b, weights, p = operands
    is_weighted = weights.ndim > 0
    if name in _PULLED and min(len(a), len(b)) >= _FEW_POINTS and not is_weighted:
        return _by_pulls(name, g, distances, a, b, needs)
    if g.ndim == 1:
        g, distances = (apply(SQUAREFORM, None, x) for x in (g, distances))
    fewest = min(len(a), len(b))
    is_tiled = a.device == "cpu" and fewest >= _FEW_POINTS and not needs[2]
    if fewest >= min(_FEW_POINTS, a.shape[1]) and not is_tiled:
        a, b = a.T.copy().T, b.T.copy().T
    weights = weights if is_weighted else ops.ones_like(weights)
    fold = _Fold(a[:, None], b[None], weights, p, distances[..., None])
    for_points, for_weights = _TERMS[name](g[..., None], fold)

    def of_points(own: Array, other: Array, shape: Shape) -> Array | None:
        if (total := _total(for_points, own.shape, own, other)) is None:
            return None
        return (total * weights if is_weighted and name != "chebyshev" else total).reshape(shape)

    return [
        of_points(fold.a, fold.b, a.shape) if needs[0] else None,
        of_points(fold.b, fold.a, b.shape) if needs[1] else None,
        _total(for_weights(), (1, 1, a.shape[1]), fold.a, fold.b) if needs[2] else None,
    ]
