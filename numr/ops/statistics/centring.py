"""Distances from the mean, which lose nothing to a large mean.

A computed mean is off by a rounding, which may be as large as the spread. So it serves only as an origin:
distances from it are exact or nearly so, and their own small mean is taken away afterwards.
"""

from __future__ import annotations

import math
from functools import cache

from numr import ops
from numr.contract import DType, integer_dtype, is_integer, real_dtype
from numr.core.apply import apply
from numr.core.array import Array
from numr.ops.gradients import slopes
from numr.ops.mapping import elementwise
from numr.ops.reductions.derivatives import of_mean
from numr.ops.reductions.reducing import Reduction, Request, reduce_by, reduction
from numr.ops.signatures import inexact
from numr.scalar import functions
from numr.scalar.elements import Number, from_parts, parts_of
from numr.scalar.folds import Monoid
from numr.scalar.language import Value, constant, select
from numr.scalar.monoids import define, filled, unclamped


@cache
def _mean_distance(element: DType, has_origin: bool) -> Monoid:
    """The mean of the elements, less a second one if there is an origin. None give NaN, with no warning."""
    real = real_dtype(element)

    def lift(x: Number, *rest: Number) -> tuple[Value, Number]:
        return constant(real, 1.0), functions.subtract(x, rest[0]) if has_origin else x

    return define(
        (element,) * (1 + has_origin),
        lambda: (constant(real, 0.0), filled(element, 0.0)),
        lift,
        lambda m, a, n, b: (m + n, functions.add(a, b)),
        lambda count, total, _: unclamped(from_parts(element, [part / count for part in parts_of(total)])),
    )


def _means(has_origin: bool) -> list[Reduction]:
    """Return the reduction that NaN spoils, and the one that skips it."""

    def choose(request: Request) -> Monoid:
        return request.filtered(_mean_distance(request.source, has_origin))

    return [
        reduction("mean", choose, skips_nan=skips, derivative=of_mean(skips, has_origin))
        for skips in (False, True)
    ]


_ORIGIN, _OFFSET = _means(False), _means(True)


def less_both(x: Number, origin: Number, offset: Number) -> Number:
    return functions.subtract(functions.subtract(x, origin), offset)


def as_divisor(length: Value) -> Value:
    """Return the root of a sum of squares, or NaN if that sum was zero, or overflowed or underflowed."""
    least = math.sqrt(float(ops.finfo(length.dtype).tiny))
    return select((length >= least) & (length < math.inf), length, math.nan)


def over_where_defined(g: Array, divisor: Array, quotient: Array, by_quotient: bool = False) -> Array:
    """Return a quotient's slope in its numerator, or less that in its divisor. A NaN counts as a constant.

    So a variable that is constant or has gaps cannot spoil the gradients of the others.
    """
    is_nan = ops.isnan(quotient)
    share = ops.where(is_nan, 0, g) / ops.where(is_nan, 1, divisor)
    return share * ops.where(is_nan, 0, quotient) if by_quotient else share


_LESS_BOTH = elementwise(
    less_both, inexact, "subtract", derivative=slopes(lambda g: g, lambda g: -g, lambda g: -g)
)


def as_shifted_floats(a: Array, axis: int | tuple[int, ...] | None, dtype: DType) -> Array:
    """Return `a` in an inexact dtype. Integers that it may not hold are first moved, line by line, to 0."""
    if a.dtype is dtype:
        return a
    if is_integer(a.dtype) and a.dtype.bits >= real_dtype(dtype).bits and a.size:
        a = ops.view(a - ops.min(a, axis, keepdims=True), integer_dtype(a.dtype.bits, signed=False))
    return a.astype(dtype)


def origin_of(a: Array, axis: int | tuple[int, ...] | None, skips_nan: bool = False) -> Array:
    """Return the mean of floats as it is computed, with the axes kept."""
    return reduce_by(_ORIGIN[skips_nan], a, axis, None, True)


def mean_in_parts(
    a: Array, axis: int | tuple[int, ...] | None, skips_nan: bool = False
) -> tuple[Array, Array]:
    """Return the origin, and the small offset of the true mean from it."""
    origin = origin_of(a, axis, skips_nan)
    return origin, reduce_by(_OFFSET[skips_nan], a, axis, None, True, others=(origin,))


def centred(a: Array, axis: int, shares: Array | None = None) -> Array:
    """Return a matrix of floats less its means along an axis. `shares` are weights whose sum is 1."""
    if shares is None:
        return apply(_LESS_BOTH, None, a, *mean_in_parts(a, axis))
    result = a - (shares @ a if axis == 0 else (a @ shares)[:, None])
    result -= shares @ result if axis == 0 else (result @ shares)[:, None]
    return result
