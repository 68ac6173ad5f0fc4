"""Mahalanobis distances: Euclidean ones, between points that a Cholesky factor has transformed.

The transform rounds each point by itself, which spoils a distance that is small beside the points' lengths.
Those few are taken again, from the differences.
"""

from __future__ import annotations

import math
from typing import Any

from numr import linalg, ops
from numr.core.array import Array
from numr.core.errors import LinAlgError, raise_if_late
from numr.core.tracing import tracer_of
from numr.ops.conversion import as_operand
from numr.spatial.condensed import squareform
from numr.spatial.folds import least_trusted
from numr.spatial.pairs import ELEMENTS_AT_ONCE, Pairs, are_moderate, out_of_range

#: A distance that is kept is at least this much of the greatest length.
_TRUSTED = 2.0**-9
#: Transforming the points pays if there are so many more pairs than points, and at least so many terms.
_PAIRS_PER_POINT, _FEWEST_TERMS = 2, 1 << 12


def mahalanobis(pairs: Pairs, VI: Any = None) -> Array:
    pairs, form = _with_inverse_covariance(pairs) if VI is None else (pairs, _as_form(pairs, VI))
    if tracer_of((pairs.a, pairs.b, form)):
        return _by_one_route(pairs, form)
    count, depth = math.prod(pairs.shape), len(form)
    if count * depth < _FEWEST_TERMS or count < _PAIRS_PER_POINT * (len(pairs.a) + len(pairs.b)):
        return _all_from_differences(pairs, form)
    factor = linalg.cholesky(form * 0.5 + form.T * 0.5, check_finite=False, errors="nan")
    if not ops.all(ops.isfinite(factor)):
        return _all_from_differences(pairs, form)
    centre = ops.nan_to_num(ops.mean(pairs.a, 0), posinf=0, neginf=0)
    moved = pairs.map(lambda x: (x - centre) @ factor)
    result = moved.fold("euclidean")
    longest = ops.fmax(*(ops.fmax.reduce(linalg.vector_norm(x, axis=1)) for x in (moved.a, moved.b)))
    doubted = ops.flatnonzero(~(result >= longest * _TRUSTED))
    pairs.redo(result, doubted, lambda u, v: _lengths(u - v, form))
    return result


def _lengths(differences: Array, form: Array) -> Array:
    """Squares that may have left the range are taken again, in units of their row's greatest size."""
    squares = ops.vecdot(differences @ form, differences)
    lengths, doubted = ops.sqrt(squares), out_of_range(squares, least_trusted(form.dtype))
    if doubted.size and form.size:
        rows = differences[doubted]
        exponents = ops.frexp(ops.max(abs(rows), 1))[1]
        rows = ops.ldexp(rows, -exponents[:, None])
        lengths[doubted] = ops.ldexp(ops.sqrt(ops.vecdot(rows @ form, rows)), exponents)
    return lengths


def _by_one_route(pairs: Pairs, form: Array) -> Array:
    """No choice depends on values, as a trace needs. The gradient is zero where the distance is."""
    differences = pairs.a[:, None] - pairs.b
    exponents = ops.frexp(ops.max(abs(differences), -1, initial=0))[1]
    differences = ops.ldexp(differences, -exponents[..., None])
    squares = ops.vecdot(differences @ form, differences)
    lengths = ops.ldexp(ops.where(squares == 0, 0, ops.sqrt(ops.where(squares == 0, 1, squares))), exponents)
    return squareform(lengths, checks=False) if pairs.is_condensed else lengths


def _all_from_differences(pairs: Pairs, form: Array) -> Array:
    """This serves any matrix, though it be singular or indefinite."""
    a, b, done = pairs.a, pairs.b, 0
    rows = max(1, ELEMENTS_AT_ONCE // max(1, b.size))
    result = ops.empty(math.prod(pairs.shape), a.dtype, device=a.device)
    for top in range(0, len(a), rows):
        differences = a[top : top + rows, None] - (b[top + 1 :] if pairs.is_condensed else b)
        shape = differences.shape[:2]
        slab = _lengths(differences.reshape(math.prod(shape), len(form)), form)
        if pairs.is_condensed:
            slab = slab[ops.triu(ops.ones(shape, bool, device=a.device)).reshape(-1)]
        result[done : done + len(slab)] = slab
        done += len(slab)
    return result.reshape(pairs.shape)


def _as_form(pairs: Pairs, given: Any) -> Array:
    form, depth = as_operand(given, pairs.a), pairs.a.shape[1]
    if form.dtype.kind == "c":
        raise TypeError(f"{pairs.name}: VI must be real, not {form.dtype}")
    if form.shape != (depth, depth) and not (form.size == depth == 1):
        raise ValueError(f"{pairs.name}: VI must have the shape {(depth, depth)}, not {form.shape}")
    return form.astype(pairs.a.dtype, copy=False).reshape(depth, depth)


def _with_inverse_covariance(pairs: Pairs) -> tuple[Pairs, Array]:
    """The distances are then the same in any units, so the points may come back in others."""
    points = pairs.together()
    count, depth = points.shape
    if count <= depth:
        raise ValueError(
            f"{pairs.name}: the covariance of {count} points in {depth} dimensions is singular; "
            f"pass VI, or at least {depth + 1} points"
        )
    covariance = ops.cov(points, rowvar=False).reshape(depth, depth)
    if not are_moderate(ops.diagonal(covariance), points.dtype):
        pairs = pairs.levelled()
        covariance = ops.cov(pairs.together(), rowvar=False).reshape(depth, depth)
    try:
        return pairs, linalg.inv(covariance).astype(points.dtype, copy=False)
    except LinAlgError as error:
        raise_if_late()
        raise LinAlgError(f"{pairs.name}: the covariance of the points has no inverse; pass VI") from error
