"""Standardised values and moments. A large mean costs them no digits."""

from __future__ import annotations

import math
import operator
from functools import cache, partial, reduce
from typing import Any, NamedTuple, SupportsFloat

from numr import ops
from numr.contract import DType, compute_dtype, inexact_dtype
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike, Axes
from numr.core.derivative import FLAT, RESULT, Call, Derivative, Gradient, derivative, reads_operands
from numr.core.errors import warn
from numr.core.op import Op
from numr.ops.chain import fused
from numr.ops.elementwise.parts import CONJ
from numr.ops.gradients import is_known_for_all
from numr.ops.reductions.arguments import as_axes, count_terms, reduced_axes
from numr.ops.reductions.derivatives import Terms
from numr.ops.reductions.reducing import Reduction, Request, reduce_by, reduction
from numr.ops.statistics.centring import (
    as_divisor,
    as_shifted_floats,
    less_both,
    mean_in_parts,
    origin_of,
)
from numr.ops.weighted_sums import weighted_sum
from numr.scalar import Expression, functions, record
from numr.scalar.casts import cast
from numr.scalar.elements import Element, Number, from_parts, parts_of
from numr.scalar.floats import at_least, at_most
from numr.scalar.folds import Monoid
from numr.scalar.language import Value, Values, constant, select, sqrt
from numr.scalar.monoids import define, unclamped
from numr.stats.arguments import NanPolicy, read_sample


def skew(
    a: ArrayLike,
    axis: Axes = 0,
    bias: bool = True,
    nan_policy: NanPolicy = "propagate",
    *,
    keepdims: bool = False,
) -> Array:
    """Return the third central moment over the cube of the standard deviation. Equal values give NaN.

    Unless `bias`, it is corrected for the size of the sample, if that is above 2.

    >>> float(skew([0, 0, 0, 0, 5]).round(6))
    1.5
    """
    return _standardised_moment("skew", _Moment(3, bool(bias), False), a, axis, nan_policy, keepdims)


def kurtosis(
    a: ArrayLike,
    axis: Axes = 0,
    fisher: bool = True,
    bias: bool = True,
    nan_policy: NanPolicy = "propagate",
    *,
    keepdims: bool = False,
) -> Array:
    """Return the fourth central moment over the squared variance, less 3 if `fisher`. Equal values give NaN.

    Unless `bias`, it is corrected for the size of the sample, if that is above 3.

    >>> kurtosis([1, 3, 1, 3]), kurtosis([1, 3, 1, 3], fisher=False)
    (Array(-2.), Array(1.))
    """
    return _standardised_moment(
        "kurtosis", _Moment(4, bool(bias), bool(fisher)), a, axis, nan_policy, keepdims
    )


def zscore(
    a: ArrayLike, axis: Axes = 0, ddof: SupportsFloat = 0, nan_policy: NanPolicy = "propagate"
) -> Array:
    """Return each value's distance from the mean, in standard deviations. Equal values give NaN.

    >>> zscore([[1, 10], [3, 50]])
    Array([[-1., -1.],
           [ 1.,  1.]])
    """
    a, skips_nan = read_sample("zscore", a, nan_policy, takes_complex=True)
    x, axis, result = _as_floats("zscore", a, axis)
    if not x.size:
        return x.astype(result)
    deviation = (ops.nanstd if skips_nan else ops.std)(x, axis, ddof=ddof, keepdims=True)
    scores = apply(_SCORES, axis, x, *mean_in_parts(x, axis, skips_nan), deviation)
    return scores.astype(result, copy=False)


def _score(x: Number, origin: Number, offset: Number, deviation: Number) -> Element:
    unit = as_divisor(parts_of(deviation)[0])
    return from_parts(x.dtype, [part / unit for part in parts_of(less_both(x, origin, offset))])


def _score_slope(g: Number, mean: Number, score: Number, tilt: Number, deviation: Number) -> Element:
    across = functions.subtract(functions.subtract(g, mean), functions.multiply(score, tilt))
    return from_parts(g.dtype, [part / functions.real(deviation) for part in parts_of(across)])


@cache
def _scoring(*dtypes: DType) -> Expression:
    return record(_score, *dtypes)


_SCORE_SLOPE = fused("zscore_slope", _score_slope, lambda g, m, score, tilt, d: (g - m - score * tilt) / d)


@derivative(lambda *_: [3, RESULT])
def _scores_derivative(g: Array, call: Call) -> list[Gradient]:
    """Take out of `g` its parts along the ones and along the scores. A score that is NaN is a constant."""
    scores = call.result
    is_defined = ops.equal(scores, scores)
    is_whole = is_known_for_all(is_defined)

    def cleared(x: Array) -> Array:
        return x if is_whole else ops.where(is_defined, x, 0)

    def along_scores(x: Array) -> Array:
        return weighted_sum(CONJ, call.inputs[3].shape, x, scores).real

    g, scores = cleared(g), cleared(scores)
    count = ops.count_nonzero(is_defined, call.options, keepdims=True)
    mean = ops.sum(g, call.options, keepdims=True) / ops.maximum(count, 1).astype(g.real.dtype)
    squares, deviation = (ops.where(count > 0, x, 1) for x in (along_scores(scores), call.operands[3]))
    tilt = along_scores(g) / squares
    return [cleared(apply(_SCORE_SLOPE, None, g, mean, scores, tilt, deviation)), None, None, None]


#: `x, origin, offset, deviation`, along the axes. The others follow from `x`, which takes all the gradient.
_SCORES = Op(
    "zscore",
    lambda _, x, *__: x.replace(),
    lambda backend, _, inputs, outputs: backend.map(_scoring(*(x.dtype for x in inputs)), inputs, outputs),
    derivative=_scores_derivative,
)


def _as_floats(name: str, a: Array, axis: Axes) -> tuple[Array, Any, DType]:
    axes = as_axes(name, axis)
    reduced_axes(name, axes, a.shape)
    result = inexact_dtype(a.dtype, a._spec.default_float)
    return as_shifted_floats(a, axes, compute_dtype(result)), axes, result


class _Moment(NamedTuple):
    order: int
    is_biased: bool
    is_excess: bool


def _standardised_moment(
    name: str, moment: _Moment, a: ArrayLike, axis: Axes, nan_policy: str, keepdims: bool
) -> Array:
    a, skips_nan = read_sample(name, a, nan_policy)
    x, axis, result = _as_floats(name, a, axis)
    if not x.size and not count_terms(reduced_axes(name, axis, x.shape), x.shape):
        warn(f"{name}: the sample is empty, so the result is NaN", RuntimeWarning)
    origin = origin_of(x, axis, skips_nan)
    scale = reduce_by(_SCALES[skips_nan], x, axis, None, True, others=(origin,))
    return reduce_by(_moments(moment, skips_nan), x, axis, None, keepdims, result, others=(origin, scale))


@cache
def _scale(real: DType) -> Monoid:
    """The inverse of the greatest distance from the origin. In that unit no power overflows."""
    limit = 1 / float(ops.finfo(real).tiny)
    return define(
        (real, real),
        lambda: constant(real, 0.0),
        lambda x, origin, _: abs(x - origin),
        at_least,
        lambda greatest, _: unclamped(at_most(1.0 / greatest, limit)),
    )


#: By whether they skip NaN. A standardised moment is the same in any unit, so this one counts as a constant.
_SCALES = [
    reduction("skew", lambda r: r.filtered(_scale(r.source)), skips_nan=x, derivative=FLAT)
    for x in (False, True)
]


@cache
def _moments(moment: _Moment, skips_nan: bool) -> Reduction:
    def choose(request: Request) -> Monoid:
        return request.filtered(_sums_of_powers(moment, request.source, request.dtype))

    name, rule = "skew" if moment.order == 3 else "kurtosis", partial(_moment_derivative, moment, skips_nan)
    return reduction(name, choose, skips_nan=skips_nan, derivative=Derivative(rule, reads_operands))


def _power(order: int, x: Any, origin: Any, scale: Any, offset: Any) -> Any:
    return reduce(operator.mul, [(x - origin) * scale - offset] * order)


def _slope(order: int, x: Any, origin: Any, scale: Any, offset: Any, *coefficients: Any) -> Any:
    distance, (base, tilt, factor) = _power(1, x, origin, scale, offset), coefficients
    return (_power(order - 1, x, origin, scale, offset) - base - distance * tilt) * factor


_POWERS = {order: fused("moment", partial(_power, order)) for order in range(1, 5)}
_SLOPES = {order: fused("moment_slope", partial(_slope, order)) for order in (3, 4)}


def _moment_derivative(moment: _Moment, skips_nan: bool, g: Array, call: Call) -> list[Gradient]:
    """For central moments `m`, a distance `d` has `k (d**(k-1) - m[k-1] - d m[k]/m[2]) / (n std**k)`."""
    terms, (x, origin, scale), order = Terms(call, skips_nan), call.operands, moment.order
    n, x = terms.count(x.dtype), terms.only(x, origin)
    offset = terms.total_of(_POWERS[1], x, origin, scale, ops.zeros_like(scale)) / n
    central = {k: terms.total_of(_POWERS[k], x, origin, scale, offset) / n for k in range(2, order + 1)}
    variance = central[2]
    factor = order / (n * variance * (ops.sqrt(variance) if order == 3 else variance)) * scale
    if not moment.is_biased:
        correction = (
            ops.sqrt(n * (n - 1)) / (n - 2) if moment.order == 3 else (n * n - 1) / ((n - 2) * (n - 3))
        )
        factor = factor * ops.where(n >= moment.order, correction, 1)
    coefficients = central[order - 1], central[order] / variance, terms.lifted(g) * factor
    return [terms.only(apply(_SLOPES[order], None, x, origin, scale, offset, *coefficients)), None, None]


@cache
def _sums_of_powers(moment: _Moment, real: DType, result: DType) -> Monoid:
    """Add up each power of the distances from an origin, which is within rounding of the mean."""
    size = moment.order + 1

    def lift(x: Value, origin: Value, scale: Value, _: Value) -> Values:
        distance = (x - origin) * scale
        square = distance * distance
        return (constant(real, 1.0), distance, square, square * distance, square * square)[:size]

    return define(
        (real, real, real),
        lambda: (constant(real, 0.0),) * size,
        lift,
        lambda *both: tuple(a + b for a, b in zip(both[:size], both[size:], strict=True)),
        lambda count, *sums: unclamped(cast(_from_sums(moment, count, sums[:-1]), result)),
    )


def _from_sums(moment: _Moment, n: Value, sums: Values) -> Value:
    mean, square, cube, *fourth = (total / n for total in sums)
    variance = square - mean * mean
    variance = select(variance > 0.0, variance, math.nan)
    if moment.order == 3:
        value = (cube - mean * (3.0 * variance + mean * mean)) / (variance * sqrt(variance))
        return value if moment.is_biased else select(n > 2.0, value * sqrt(n * (n - 1.0)) / (n - 2.0), value)
    value = (fourth[0] - mean * (4.0 * cube - mean * (6.0 * square - 3.0 * mean * mean))) / (
        variance * variance
    )
    if not moment.is_biased:
        corrected = ((n + 1.0) * value - 3.0 * (n - 1.0)) * (n - 1.0) / ((n - 2.0) * (n - 3.0)) + 3.0
        value = select(n > 3.0, corrected, value)
    return value - 3.0 if moment.is_excess else value
