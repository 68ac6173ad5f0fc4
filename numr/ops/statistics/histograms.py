"""Histograms in any number of dimensions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from numr import ops
from numr.contract import DType, bool_, integer_dtype, is_inexact, is_integer, uint8
from numr.core.array import Array, ArrayLike
from numr.ops.conversion import as_operand
from numr.ops.mixing import common_dtype
from numr.ops.operands import first_array
from numr.ops.statistics.counting import count_in_bins, count_in_grid
from numr.ops.statistics.edges import count_of_bins, edges_of

#: A grid of more cells is taken for a mistake, and refused before any memory is asked for.
_MOST_CELLS = 1 << 30


def histogram(
    a: ArrayLike,
    bins: ArrayLike | str = 10,
    range: Sequence[float] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """Return how many of the elements lie in each bin, or their total weight, and the edges of the bins.

    `bins` is their number, their edges, or the name of one of NumPy's estimators. A bin includes its left
    edge, and the last its right one too. With `density` the result is scaled so that its integral is 1.

    >>> histogram([1, 2, 2, 3, 9], bins=2, range=(1, 3))
    (Array([1, 3]), Array([1., 2., 3.]))
    """
    x, terms = _values_and_weights("histogram", a, bins, weights)
    edges = edges_of("histogram", x, bins, range)
    if density and terms is not None and not is_inexact(terms.dtype):
        terms = terms.astype(x._spec.default_float)  # integer totals could be clamped
    totals = count_in_bins(x, edges, terms)
    if density:
        return _density(totals, [edges]), edges
    if terms is not None and is_inexact(terms.dtype):
        totals = totals.astype(terms.dtype, copy=False)
    return totals, edges


def histogram_bin_edges(
    a: ArrayLike,
    bins: ArrayLike | str = 10,
    range: Sequence[float] | None = None,
    weights: ArrayLike | None = None,
) -> Array:
    """Return the edges that `histogram` would use.

    >>> histogram_bin_edges([0, 1, 2, 8], "sqrt")
    Array([0., 4., 8.])
    """
    x, _ = _values_and_weights("histogram_bin_edges", a, bins, weights)
    return edges_of("histogram_bin_edges", x, bins, range)


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array, Array]:
    """Return the histogram of the points `(x, y)`, with a row for each bin of `x`, and both sets of edges.

    `bins` is a number or a vector of edges for both axes, or a pair of them. The counts are floats.

    >>> histogram2d([0, 0, 2], [0, 4, 4], bins=2)[0]
    Array([[1., 1.],
           [0., 1.]])
    """
    if _length(bins) not in (None, 2):
        bins = [bins, bins]
    totals, edges = _of_points(
        "histogram2d", _coordinates("histogram2d", [x, y]), bins, range, density, weights
    )
    return totals, edges[0], edges[1]


def histogramdd(
    sample: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, list[Array]]:
    """Return the histogram of points, and the edges along each axis. The counts are floats.

    `sample` is an array with a point in each row, or a sequence that holds each coordinate.

    >>> histogramdd([[0, 0, 2], [0, 4, 4], [1, 1, 1]], bins=(2, 2, 1))[0][..., 0]
    Array([[1., 1.],
           [0., 1.]])
    """
    if not hasattr(sample, "shape") and _length(sample) and _length(sample[0]) is not None:
        coordinates = _coordinates("histogramdd", sample)
    else:
        points = _as_real("histogramdd", as_operand(sample, weights))
        if points.ndim > 2 or points.shape[1:] == (0,):
            raise ValueError(
                f"histogramdd: the sample must have a point in each row, not the shape {points.shape}"
            )
        coordinates = list(points.T) if points.ndim == 2 else [points.reshape(-1)]
    return _of_points("histogramdd", coordinates, bins, range, density, weights)


def _length(value: Any) -> int | None:
    return len(value) if hasattr(value, "__len__") and getattr(value, "ndim", None) != 0 else None


def _as_real(name: str, x: Array) -> Array:
    if x.dtype.kind == "c":
        raise TypeError(f"{name}: the values must be real, not {x.dtype}; use real() or abs()")
    return x.astype(uint8) if x.dtype is bool_ else x


def _values_and_weights(name: str, a: ArrayLike, bins: Any, weights: Any) -> tuple[Array, Array | None]:
    x = _as_real(name, as_operand(a, weights))
    if weights is None:
        return x if x.ndim == 1 else x.reshape(-1), None
    if isinstance(bins, str):
        raise TypeError(
            f"{name}: bins={bins!r} cannot be estimated for weighted data; pass a number or edges"
        )
    return x.reshape(-1), _as_weights(name, weights, x).reshape(-1)


def _as_weights(name: str, weights: ArrayLike, x: Array) -> Array:
    terms = as_operand(weights, x)
    if terms.shape != x.shape:
        raise ValueError(f"{name}: the weights' shape {terms.shape} is not the values' {x.shape}")
    return terms


def _coordinates(name: str, given: Sequence[Any]) -> list[Array]:
    beside = first_array(given)
    vectors = [_as_real(name, as_operand(x, beside)) for x in given]
    if any(x.ndim != 1 or x.shape != vectors[0].shape for x in vectors):
        shapes = " and ".join(str(x.shape) for x in vectors)
        raise ValueError(
            f"{name}: the coordinates must be vectors of the same length, not of shapes {shapes}"
        )
    return vectors


def _of_points(
    name: str, coordinates: list[Array], bins: Any, limits: Any, density: Any, weights: Any
) -> tuple[Array, list[Array]]:
    count, real = len(coordinates), coordinates[0]._spec.default_float
    each = [bins] * count if _length(bins) is None else list(bins)
    ranges = [limits] * count if limits is None or _length(limits) is None else list(limits)
    if isinstance(bins, str) or any(isinstance(x, str) for x in each):
        raise TypeError(f"{name}: bins must be numbers or edges; only histogram() can estimate them")
    if not len(each) == len(ranges) == count:
        raise ValueError(f"{name}: bins and range must have one entry for each of the {count} dimensions")
    _check_cells(name, each)
    # Even edges are spaced in the common dtype, as for the columns of one array.
    common = common_dtype(coordinates[0]._spec, *[x.dtype for x in coordinates])
    edges = [
        edges_of(name, x if x.dtype is common else x.astype(common), own, ends, keeps_dtype=False)
        for x, own, ends in zip(coordinates, each, ranges, strict=True)
    ]
    if weights is not None:
        weights = _as_real(name, _as_weights(name, weights, coordinates[0])).astype(real, copy=False)
    totals = count_in_grid(coordinates, edges, weights)
    return _density(totals, edges) if density else totals.astype(real, copy=False), edges


def _check_cells(name: str, bins: list[Any]) -> None:
    counts = (count_of_bins(name, x) if _length(x) is None else len(x) - 1 for x in bins)
    if (cells := math.prod(counts)) > _MOST_CELLS:
        raise ValueError(f"{name}: {cells} bins in all are too many, as the limit is {_MOST_CELLS}")


def _density(totals: Array, edges: list[Array]) -> Array:
    real = totals._spec.default_float
    result = totals.astype(common_dtype(totals._spec, real))
    whole = ops.sum(result)
    for axis, x in enumerate(edges):
        result /= _widths(x, real).reshape(-1, *[1] * (len(edges) - 1 - axis))
    result /= whole
    return result


def _widths(edges: Array, real: DType) -> Array:
    """Integers are subtracted first, as a float may not tell them apart."""
    if is_integer(edges.dtype):
        return ops.view(edges[1:] - edges[:-1], integer_dtype(edges.dtype.bits, signed=False)).astype(real)
    edges = edges.astype(real, copy=False)
    return edges[1:] - edges[:-1]
