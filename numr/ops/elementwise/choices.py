"""Element-wise choices among values: by size, by limits and by conditions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, Unpack, overload

from numr import ops
from numr.contract import bool_, integer_range, is_integer, promote
from numr.core.array import Array, ArrayLike
from numr.core.shapes import broadcast_together
from numr.ops.conversion import as_operand, asarray
from numr.ops.elementwise.shares import CLIPPED, shared
from numr.ops.gradients import slopes
from numr.ops.mapping import (
    COPY,
    PYTHON_SCALARS,
    Options,
    Out,
    binary,
    elementwise,
    ternary,
    unary,
    variadic,
)
from numr.ops.meeting import met
from numr.ops.operands import first_array
from numr.ops.signatures import choice, promoted
from numr.ops.ufuncs import ufunc
from numr.scalar import elements, functions

MAXIMUM = elementwise(functions.maximum, promoted(), derivative=shared(functions.maximum))


@ufunc(MAXIMUM)
def maximum(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return the greater of each pair, or NaN if either is.

    >>> maximum([1, 5, float("nan")], 2)
    Array([ 2.,  5., nan])
    """
    return binary(MAXIMUM, x1, x2, out, options)


MINIMUM = elementwise(functions.minimum, promoted(), derivative=shared(functions.minimum))


@ufunc(MINIMUM)
def minimum(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return the lesser of each pair, or NaN if either is.

    >>> minimum([1, 5, float("nan")], 2)
    Array([ 1.,  2., nan])
    """
    return binary(MINIMUM, x1, x2, out, options)


FMAX = elementwise(functions.fmax, promoted(), derivative=shared(functions.fmax))


@ufunc(FMAX)
def fmax(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return the greater of each pair, or the one that is not NaN.

    >>> fmax([1, 5, float("nan")], 2)
    Array([2., 5., 2.])
    """
    return binary(FMAX, x1, x2, out, options)


FMIN = elementwise(functions.fmin, promoted(), derivative=shared(functions.fmin))


@ufunc(FMIN)
def fmin(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Unpack[Options]) -> Array:
    """Return the lesser of each pair, or the one that is not NaN.

    >>> fmin([1, 5, float("nan")], 2)
    Array([1., 2., 2.])
    """
    return binary(FMIN, x1, x2, out, options)


CLIP = elementwise(functions.clip, promoted(), derivative=CLIPPED)


def clip(
    a: ArrayLike,
    a_min: ArrayLike | None = None,
    a_max: ArrayLike | None = None,
    out: Out = None,
    *,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    **options: Unpack[Options],
) -> Array:
    """Return `a` raised to the lower limit and then lowered to the upper. A limit may be None.

    NaN, in `a` or in a limit, gives NaN. `min` and `max` are other names for `a_min` and `a_max`.

    >>> clip([1, 5, 9], 2, 7), clip([1, 5, 9], max=4.5)
    (Array([2, 5, 7]), Array([1. , 4.5, 4.5]))
    """
    if min is not None or max is not None:
        if a_min is not None or a_max is not None:
            raise ValueError("clip: give the limits as a_min and a_max, or as min and max, not both")
        a_min, a_max = min, max
    if not isinstance(a, Array):
        a = as_operand(a, first_array((a_min, a_max, out)))
    if is_integer(a._spec.dtype):
        # A Python integer beyond the dtype's range limits nothing, and so need not fit.
        least, greatest = integer_range(a._spec.dtype)
        a_min = None if type(a_min) is int and a_min <= least else a_min
        a_max = None if type(a_max) is int and a_max >= greatest else a_max
    if a_min is None:
        return unary(COPY, a, out, options) if a_max is None else binary(MINIMUM, a, a_max, out, options)
    if a_max is None:
        return binary(MAXIMUM, a, a_min, out, options)
    if out is None and not options:
        return ternary(CLIP, a, a_min, a_max)
    return variadic(CLIP, (a, a_min, a_max), out, options)


WHERE = elementwise(
    elements.where,
    choice,
    keeps_narrow=True,
    derivative=slopes(None, lambda g, a: where(a, g, 0), lambda g, a: where(a, 0, g), holomorphic=False),
)


@overload
def where(condition: ArrayLike, /) -> tuple[Array, ...]: ...
@overload
def where(condition: ArrayLike, x: ArrayLike, y: ArrayLike, /) -> Array: ...
def where(condition: ArrayLike, x: Any = None, y: Any = None, /) -> Array | tuple[Array, ...]:
    """Return `x` where `condition` is not zero, and `y` elsewhere; or, given neither, `nonzero(condition)`.

    >>> where([True, False], [1, 2], 0.5)
    Array([1. , 0.5])
    """
    if x is not None and y is not None:
        return ternary(WHERE, condition, x, y)
    if x is not None or y is not None:
        raise ValueError("where: give both x and y, or neither")
    return ops.nonzero(condition)


def select(condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0) -> Array:
    """Return the choice of the first condition that holds, and `default` where none does.

    >>> select([[True, False, False], [True, True, False]], [[1, 2, 3], 0.5], -1)
    Array([ 1. ,  0.5, -1. ])
    """
    if len(condlist) != len(choicelist) or len(condlist) == 0:
        counts = f"{len(condlist)} and {len(choicelist)}"
        raise ValueError(
            f"select: there must be as many conditions as choices, and at least one, not {counts}"
        )
    beside = first_array((*condlist, *choicelist, default))
    conditions = [as_operand(x, beside) for x in condlist]
    for position, condition in enumerate(conditions):
        if condition.dtype is not bool_:
            raise TypeError(f"select: condition {position} must be of bool, not of {condition.dtype}")
    given = (*choicelist, default)
    values = [x if type(x) in PYTHON_SCALARS else as_operand(x, beside) for x in given]
    kinds = (x.dtype if isinstance(x, Array) else type(x) for x in values)
    dtype = promote(*kinds, default_float=conditions[0]._spec.default_float)
    if dtype not in conditions[0].device._backend.dtypes:
        arrays = met(given, [as_operand(x, beside) for x in values])
        values, dtype = list(arrays), ops.result_type(*arrays)
    shape = broadcast_together("select", [x.shape for x in (*conditions, *values) if isinstance(x, Array)])
    result = ops.empty(shape, dtype, device=conditions[0].device)
    # Going backward lets an earlier condition overwrite a later one.
    otherwise = asarray(values.pop(), dtype, device=result.device)
    for condition, value in zip(reversed(conditions), reversed(values), strict=True):
        otherwise = variadic(WHERE, (condition, value, otherwise), result)
    return result


def piecewise(
    x: ArrayLike,
    condlist: Any,
    funclist: Sequence[Callable[..., ArrayLike] | ArrayLike],
    *args: Any,
    **kw: Any,
) -> Array:
    """Return `f(x[condition], *args, **kw)` where each condition holds, in the dtype of `x`.

    A function may be a constant, and a later piece overwrites an earlier one. One further function
    serves where no condition holds; without it, those elements are zero.

    >>> x = asarray([-2.0, 0.0, 3.0])
    >>> piecewise(x, [x < 0, x > 0], [lambda part: -part, 7])
    Array([2., 0., 7.])
    """
    x = as_operand(x)
    conditions = [asarray(c, bool_, device=x.device) for c in _listed_conditions(x, condlist)]
    if len(funclist) == len(conditions) + 1:
        conditions.append(ops.logical_not(reduce(ops.logical_or, conditions)))
    elif len(funclist) != len(conditions):
        count = len(conditions)
        raise ValueError(
            f"piecewise: {count} conditions need {count} or {count + 1} functions, not {len(funclist)}"
        )
    result = ops.zeros_like(x)
    for condition, piece in zip(conditions, funclist, strict=True):
        if not callable(piece):
            result[condition] = piece
        elif (part := x[condition]).size:
            result[condition] = piece(part, *args, **kw)
    return result


def _listed_conditions(x: Array, condlist: Any) -> list[Any]:
    """A single condition need not be in a list."""
    if not isinstance(condlist, list | tuple):
        condlist = as_operand(condlist, x)
        return list(condlist) if condlist.ndim > x.ndim else [condlist]
    if not condlist:
        raise ValueError("piecewise: there must be at least one condition")
    return [condlist] if x.ndim and as_operand(condlist[0], x).ndim < x.ndim else list(condlist)
