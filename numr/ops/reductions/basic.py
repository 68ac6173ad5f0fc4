"""Reductions over any axes. A result has the same bits at any number of threads."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import cache
from typing import Any, Literal, NamedTuple, SupportsIndex

from numr.contract import (
    DType,
    DTypeLike,
    ExactInteger,
    as_dtype,
    bool_,
    can_cast,
    int64,
    is_inexact,
    is_integer,
    mean_output_dtype,
    promote,
    sum_accumulator,
    sum_output_dtype,
    uint64,
)
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike, Axes
from numr.core.backend import Backend, Launch, Specs
from numr.core.errors import SaturationWarning, warn
from numr.core.op import Op
from numr.core.shapes import Shape, as_integers, normalize_axes
from numr.core.spec import Spec
from numr.ops.casting import assign, cast_expression, warn_if_imaginary_is_lost
from numr.ops.conversion import as_operand
from numr.ops.mapping import check_out
from numr.scalar import monoids
from numr.scalar.monoids import Monoid

#: The axis or axes as given, `keepdims`, and the dtype asked for.
Options = tuple[int | tuple[int, ...] | None, bool, DType | None]


class Method(NamedTuple):
    """How one dtype is reduced: the elements are cast to `element`, and then meet in the monoid."""

    element: DType
    monoid: Monoid


def reduction(
    name: str, method: Callable[[Spec, DType | None, int], Method], *, needs_elements: bool = False
) -> Op:
    """Return the operation whose `method(source, dtype asked for, number of terms)` is given."""

    def rule(options: Options, source: Spec) -> Spec:
        axis, keepdims, dtype = options
        axes = _reduced_axes(name, axis, source.shape)
        terms = _terms(axes, source.shape)
        if needs_elements and terms == 0:
            raise ValueError(
                f"{name}: there are no elements along the axes {axes} of the shape {source.shape}"
            )
        shape = tuple(
            1 if at in axes else n for at, n in enumerate(source.shape) if keepdims or at not in axes
        )
        return source.replace(shape, method(source, dtype, terms).monoid.result)

    def prepare(backend: Backend, options: Options, inputs: Specs, outputs: Specs) -> Launch:
        (source,), (axis, _, dtype) = inputs, options
        axes = _reduced_axes(name, axis, source.shape)
        element, monoid = method(source, dtype, _terms(axes, source.shape))
        return backend.reduce(monoid, cast_expression(source.dtype, element), axes, inputs, outputs)

    def on_clamped(_: int, options: Options, inputs: Specs) -> None:
        dtype = rule(options, *inputs).dtype
        message = f"{name}: the exact result does not fit {dtype} and was clamped; pass a wider dtype="
        warn(message, SaturationWarning)

    return Op(name, rule, prepare, on_clamped)


@cache
def _method(element: DType, make: Callable[..., Monoid], *arguments: Any, **keywords: Any) -> Method:
    return Method(element, make(element, *arguments, **keywords))


def _total(source: DType, result: DType, terms: int, *, mean: bool) -> Method:
    element = source
    if is_inexact(source) and is_integer(result):  # truncate each term, but clamp only the total
        element = uint64 if result is uint64 else int64
    accumulator = sum_accumulator(element, terms)
    if isinstance(accumulator, ExactInteger):
        return _method(element, monoids.exact_sum, result, accumulator, mean=mean)
    return _method(element, monoids.float_sum, result, mean=mean)


def _sum_method(source: Spec, dtype: DType | None, terms: int) -> Method:
    if dtype is bool_:
        return _method(source.dtype, monoids.logical, "any")
    return _total(source.dtype, dtype or sum_output_dtype(source.dtype), terms, mean=False)


def _mean_method(source: Spec, dtype: DType | None, terms: int) -> Method:
    if dtype is bool_:
        raise TypeError("mean: the result cannot be a bool; use any() or all()")
    return _total(
        source.dtype, dtype or mean_output_dtype(source.dtype, source.default_float), terms, mean=True
    )


def _untyped(
    make: Callable[..., Monoid], which: Literal["max", "min", "any", "all"]
) -> Callable[..., Method]:
    return lambda source, _dtype, _terms: _method(source.dtype, make, which)


SUM = reduction("sum", _sum_method)


def sum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
) -> Array:
    """Return the sum. Floats are added pairwise along every axis.

    Unlike in NumPy, integers keep their dtype: the exact sum is clamped once, with a `SaturationWarning`.

    >>> sum([[1, 2], [3, 4]], axis=0), sum([0.5, 1.5])
    (Array([4, 6]), Array(2.))
    """
    a = as_operand(a, out)
    if dtype is not None or out is not None:
        dtype = _total_dtype("sum", a, dtype, out, sum_output_dtype(a.dtype))
    return _reduce(SUM, a, axis, keepdims, out, dtype)


MEAN = reduction("mean", _mean_method)


def mean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
) -> Array:
    """Return the arithmetic mean. That of integers comes from their exact sum.

    >>> mean([[1, 2], [3, 4]], axis=1)
    Array([1.5, 3.5])
    """
    a = as_operand(a, out)
    if dtype is not None or out is not None:
        dtype = _total_dtype("mean", a, dtype, out, mean_output_dtype(a.dtype, a._spec.default_float))
    if 0 in a.shape and _terms(_reduced_axes("mean", axis, a.shape), a.shape) == 0:
        warn(f"mean: there are no elements to average in an array of shape {a.shape}", RuntimeWarning)
    return _reduce(MEAN, a, axis, keepdims, out, dtype)


MAX = reduction("max", _untyped(monoids.extreme, "max"), needs_elements=True)


def max(a: ArrayLike, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
    """Return the greatest element, or NaN if there is one.

    >>> max([[1, 5], [3, 4]], axis=0)
    Array([3, 5])
    """
    return _reduce(MAX, as_operand(a, out), axis, keepdims, out)


MIN = reduction("min", _untyped(monoids.extreme, "min"), needs_elements=True)


def min(a: ArrayLike, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
    """Return the least element, or NaN if there is one.

    >>> min([[1, 5], [3, 4]], axis=0)
    Array([1, 4])
    """
    return _reduce(MIN, as_operand(a, out), axis, keepdims, out)


ARGMAX = reduction("argmax", _untyped(monoids.position_of_extreme, "max"), needs_elements=True)


def argmax(
    a: ArrayLike, axis: SupportsIndex | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """Return the index of the first greatest element or the first NaN; with no axis, in row-major order.

    >>> argmax([[1, 5], [5, 4]])
    Array(1)
    """
    return _reduce(ARGMAX, as_operand(a, out), _one_axis("argmax", axis), keepdims, out)


ARGMIN = reduction("argmin", _untyped(monoids.position_of_extreme, "min"), needs_elements=True)


def argmin(
    a: ArrayLike, axis: SupportsIndex | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """Return the index of the first least element or the first NaN; with no axis, in row-major order.

    >>> argmin([[1, 5], [5, 4]], axis=1)
    Array([0, 1])
    """
    return _reduce(ARGMIN, as_operand(a, out), _one_axis("argmin", axis), keepdims, out)


ANY = reduction("any", _untyped(monoids.logical, "any"))


def any(a: ArrayLike, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
    """Return whether some element is not zero.

    >>> any([[0, 2], [0, 0]], axis=1)
    Array([ True, False])
    """
    return _reduce(ANY, as_operand(a, out), axis, keepdims, out)


ALL = reduction("all", _untyped(monoids.logical, "all"))


def all(a: ArrayLike, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
    """Return whether no element is zero.

    >>> all([[1, 2], [1, 0]], axis=1)
    Array([ True, False])
    """
    return _reduce(ALL, as_operand(a, out), axis, keepdims, out)


def _reduce(op: Op, a: Array, axis: Axes, keepdims: bool, out: Array | None, dtype: object = None) -> Array:
    if axis is not None and type(axis) is not int:
        axis = as_integers(op.name, axis, "axis")
    result = apply(op, (axis, bool(keepdims), dtype), a)
    if out is None:
        return result
    _check_dtype_fits(op.name, result.dtype, out)
    if out.shape != result.shape:
        raise ValueError(
            f"{op.name}: a result of shape {result.shape} does not fit the output's shape {out.shape}"
        )
    assign(out, result)
    return out


def _total_dtype(name: str, a: Array, dtype: DTypeLike | None, out: Array | None, usual: DType) -> DType:
    """Return the dtype that was asked for, or the one that `out` implies."""
    if dtype is None and out is not None:
        _check_dtype_fits(name, usual, out)
        return (
            out.dtype
            if is_integer(out.dtype)
            else promote(usual, out.dtype, default_float=a._spec.default_float)
        )
    wanted = as_dtype(dtype, a._spec.default_float)
    warn_if_imaginary_is_lost(name, a.dtype, wanted)
    return wanted


def _check_dtype_fits(name: str, result: DType, out: Array) -> None:
    check_out(name, out)
    if not can_cast(result, out.dtype, "same_kind"):
        raise TypeError(f"{name}: a {result} result cannot be stored as {out.dtype}; use astype()")


def _one_axis(name: str, axis: SupportsIndex | None) -> int | None:
    try:
        return None if axis is None else operator.index(axis)
    except TypeError:
        raise TypeError(f"{name}: the axis must be one integer or None, not {axis!r}") from None


def _reduced_axes(name: str, axis: Axes, shape: Shape) -> tuple[int, ...]:
    return tuple(range(len(shape))) if axis is None else tuple(sorted(normalize_axes(name, axis, shape)))


def _terms(axes: tuple[int, ...], shape: Shape) -> int:
    return math.prod(shape[axis] for axis in axes)
