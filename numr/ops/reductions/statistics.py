"""Means, variances and weighted averages."""

from __future__ import annotations

import numbers
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple, SupportsFloat, overload

import numpy as np

from numr import ops
from numr.contract import (
    DTypeLike,
    bool_,
    complex_dtype,
    compute_dtype,
    inexact_dtype,
    is_inexact,
    mean_output_dtype,
    promote,
    real_dtype,
)
from numr.core.array import Array, ArrayLike, Axes
from numr.core.device import Device
from numr.core.shapes import normalize_axes
from numr.ops.conversion import as_operand, asarray
from numr.ops.meeting import as_pair
from numr.ops.reductions.arguments import Out, as_axes, count_terms, fitting, reduced_axes, total_dtype
from numr.ops.reductions.derivatives import of_mean
from numr.ops.reductions.deviations import of_dispersion, of_weighted_mean
from numr.ops.reductions.reducing import Reduction, Request, reduce_by, reduction, warning
from numr.ops.reductions.totals import sum, sum_monoid, term_dtype
from numr.scalar import moments, variations
from numr.scalar.folds import Monoid

_NO_ELEMENTS = warning("Mean of empty slice", "no elements to average")
_NO_FREEDOM = warning("Degrees of freedom <= 0 for slice", "no more elements than ddof")


def averaging(name: str, *, skips_nan: bool = False) -> Reduction:
    def choose(request: Request) -> Monoid:
        result = request.dtype or mean_output_dtype(request.source, request.default_float)
        if result is bool_:
            raise TypeError(f"{name}: the result cannot be a bool; use any() or all()")
        if request.skips_nan and not is_inexact(result):
            raise TypeError(f"{name}: the result may be NaN, so dtype= cannot be {result}")
        monoid = sum_monoid(term_dtype(request.source, result), result, request.terms, mean=True)
        return request.filtered(variations.counted(monoid)) if request.masked or request.skips_nan else monoid

    return reduction(name, choose, skips_nan=skips_nan, too_few=_NO_ELEMENTS, derivative=of_mean(skips_nan))


def mean_by(
    op: Reduction,
    a: ArrayLike,
    axis: Axes,
    dtype: DTypeLike | None,
    out: Out,
    keepdims: bool,
    where: ArrayLike,
) -> Array:
    a = as_operand(a, out)
    if dtype is not None or out is not None:
        dtype = total_dtype(op.name, a, dtype, out, mean_output_dtype(a.dtype, a._spec.default_float))
    if 0 in a.shape and count_terms(reduced_axes(op.name, as_axes(op.name, axis), a.shape), a.shape) == 0:
        where = False if where is True else where  # the kernel that counts is the one that warns
    return reduce_by(op, a, axis, out, keepdims, dtype, None, where)


MEAN = averaging("mean")


def mean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """Return the arithmetic mean. That of integers comes from their exact sum.

    >>> mean([[1, 2], [3, 4]], axis=1)
    Array([1.5, 3.5])
    """
    return mean_by(MEAN, a, axis, dtype, out, keepdims, where)


class Dispersion(NamedTuple):
    """A variance or a standard deviation: about the elements' own mean, and about a given one."""

    own: Reduction
    given: Reduction


def dispersion(name: str, *, root: bool, skips_nan: bool = False) -> Dispersion:
    def choose(request: Request, is_given: bool) -> Monoid:
        source, usual = request.source, real_dtype(inexact_dtype(request.source, request.default_float))
        result = request.dtype or usual
        if not is_inexact(result):
            raise TypeError(f"{name}: dtype= must be a float or a complex, not {result}")
        real = promote(compute_dtype(usual), real_dtype(compute_dtype(result)))
        work = complex_dtype(real) if source.kind == "c" else real
        answer = moments.Answer(result, request.default_float, root, request.skips_nan)
        if is_given:
            return request.filtered(moments.variance_about(work, answer))
        needs_integers = source.kind in "iu" and source.bits >= real.bits
        return request.filtered(moments.variance(source if needs_integers else work, real, answer))

    def about(is_given: bool) -> Reduction:
        chosen, rule = partial(choose, is_given=is_given), of_dispersion(root, skips_nan, is_given)
        return reduction(name, chosen, skips_nan=skips_nan, too_few=_NO_FREEDOM, derivative=rule)

    return Dispersion(about(False), about(True))


def dispersion_by(
    which: Dispersion,
    a: ArrayLike,
    axis: Axes,
    dtype: DTypeLike | None,
    out: Out,
    ddof: Any,
    keepdims: bool,
    where: ArrayLike,
    centre: ArrayLike | None,
    correction: Any,
) -> Array:
    a, name = as_operand(a, out), which.own.name
    if correction is not None and ddof != 0:
        raise ValueError(f"{name}: ddof and correction are two names for one thing; pass only one")
    lowered = (_correction(name, ddof if correction is None else correction, a._spec.device),)
    if centre is None and dtype is None and out is None:
        return reduce_by(which.own, a, axis, out, keepdims, None, None, where, (), lowered)
    default_float = a._spec.default_float
    others: tuple[Array, ...] = ()
    usual = inexact_dtype(a.dtype, default_float)
    if centre is not None:
        others = (fitting(name, "mean", as_operand(centre, a), a),)
        if type(centre) not in (int, float, complex):
            usual = promote(usual, others[0].dtype, default_float=default_float)
        if others[0].dtype.kind == "c" and a.dtype.kind != "c":
            raise TypeError(f"{name}: the mean of a {a.dtype} array cannot be {others[0].dtype}")
    # The result is real anyway, so a real dtype loses no imaginary part.
    dtype = total_dtype(name, a.real, dtype, out, real_dtype(usual)) or real_dtype(usual)
    op = which.own if centre is None else which.given
    return reduce_by(op, a, axis, out, keepdims, dtype, None, where, others, lowered)


def _correction(name: str, ddof: Any, device: Device) -> Array:
    if type(ddof) is not int and not isinstance(ddof, numbers.Real | Array | np.ndarray):
        raise TypeError(f"{name}: ddof must be a real number, not {ddof!r}")
    return _on_device(float(ddof), device.name)


@lru_cache(maxsize=32)
def _on_device(number: float, device: str) -> Array:
    return asarray(number, device=device)


VAR, STD = dispersion("var", root=False), dispersion("std", root=True)


def var(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    ddof: SupportsFloat = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: SupportsFloat | None = None,
) -> Array:
    """Return the variance: the sum of squared distances from the mean, over the count less `ddof`.

    A large mean costs no digits, even for integers that no float holds. `dtype` cannot be an integer.

    >>> var([1.0, 2.0, 3.0, 4.0]), var([1e15, 1e15 + 1, 1e15 + 2], ddof=1)
    (Array(1.25), Array(1.))
    """
    return dispersion_by(VAR, a, axis, dtype, out, ddof, keepdims, where, mean, correction)


def std(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    ddof: SupportsFloat = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: SupportsFloat | None = None,
) -> Array:
    """Return the standard deviation, which is the square root of `var`.

    >>> std([[1.0, 3.0], [0.0, 10.0]], axis=1)
    Array([1., 5.])
    """
    return dispersion_by(STD, a, axis, dtype, out, ddof, keepdims, where, mean, correction)


def _weights_cancel(name: str) -> None:
    raise ZeroDivisionError(f"{name}: the weights sum to zero, so there is no average")


AVERAGE = reduction(
    "average",
    lambda request: moments.weighted_mean(request.dtype or request.source),
    too_few=_weights_cancel,
    derivative=of_weighted_mean,
)


@overload
def average(
    a: ArrayLike,
    axis: Axes = None,
    weights: ArrayLike | None = None,
    returned: Literal[False] = False,
    *,
    keepdims: bool = False,
) -> Array: ...
@overload
def average(
    a: ArrayLike,
    axis: Axes = None,
    weights: ArrayLike | None = None,
    returned: bool = ...,
    *,
    keepdims: bool = False,
) -> Any: ...
def average(
    a: ArrayLike,
    axis: Axes = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Array | tuple[Array, Array]:
    """Return the weighted mean, and the sum of the weights too if `returned`.

    `weights` has the shape of `a`, or the lengths of the axes in `axis`.

    >>> average([[1.0, 3.0], [2.0, 6.0]], axis=1, weights=[3.0, 1.0])
    Array([1.5, 3. ])
    """
    a, weights = (as_operand(a), None) if weights is None else as_pair(a, weights)
    axis = as_axes("average", axis)
    if weights is None:
        result = mean(a, axis, keepdims=keepdims)
        if not returned:
            return result
        count = count_terms(reduced_axes("average", axis, a.shape), a.shape)
        counts = ops.full(result.shape, count, result.dtype, device=a.device)
        return result, counts if counts.ndim else counts[()]
    weights, default_float = lined_up("average", weights, a, axis), a._spec.default_float
    if is_inexact(a.dtype):
        dtype = promote(a.dtype, weights.dtype, default_float=default_float)
    else:
        dtype = complex_dtype(default_float) if weights.dtype.kind == "c" else default_float
    result = reduce_by(AVERAGE, a, axis, None, keepdims, dtype, others=(weights,))
    if not returned:
        return result
    return result, sum(ops.broadcast_to(weights, a.shape), axis, dtype, keepdims=keepdims)


def lined_up(name: str, weights: Array, a: Array, axis: int | tuple[int, ...] | None) -> Array:
    """Return the weights as a view that broadcasts to `a`."""
    if weights.shape == a.shape:
        return weights
    if axis is None:
        raise TypeError(f"{name}: weights of shape {weights.shape} for the shape {a.shape} need an axis=")
    axes = normalize_axes(name, axis, a.shape)
    if weights.shape != tuple(a.shape[at] for at in axes):
        raise ValueError(
            f"{name}: weights of shape {weights.shape} do not match the axes {axes} of the shape {a.shape}"
        )
    ordered = ops.transpose(weights, sorted(range(len(axes)), key=axes.__getitem__))
    return ordered[tuple(slice(None) if at in axes else None for at in range(a.ndim))]
