"""`interp`: a search of the knots, which evaluates the line between the two that it finds."""

from __future__ import annotations

import operator

from numr import ops
from numr.contract import DType, complex_dtype, promote
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.ops.calculus.interpolation_derivative import of_interp
from numr.ops.conversion import as_operand, asarray
from numr.ops.functional import held
from numr.ops.operands import first_array
from numr.ops.reductions.arguments import surely_not
from numr.ops.searching.operation import Rules, search
from numr.scalar.elements import Element, from_parts, parts_of, where
from numr.scalar.floats import is_nan
from numr.scalar.language import Value, Values, branch, select


def _on_line(x: Value, x0: Value, x1: Value, y0: Value, y1: Value) -> Value:
    """Beyond an end, both knots are that end, and the result is its value."""
    slope = (y1 - y0) / (x1 - x0)
    y = select((x == x0) | (x0 == x1), y0, slope * (x - x0) + y0)

    def from_other_knot() -> Values:
        """An infinite knot or value spoils the line from one side, but perhaps not from the other."""
        again = slope * (x - x1) + y1
        return (select(is_nan(again) & (y0 == y1), y0, again),)

    return branch(is_nan(y) & (x != x0), from_other_knot, (y,))[0]


def _interpolate(
    x: Value, _place: Value, x0: Value, x1: Value, y0: Element, y1: Element, *ends: Element
) -> Element:
    lines = (_on_line(x, x0, x1, *pair) for pair in zip(parts_of(y0), parts_of(y1), strict=True))
    y = from_parts(
        y0.dtype, [select(is_nan(x), x if at == 0 else 0.0, line) for at, line in enumerate(lines)]
    )
    return where(x < x0, ends[0], where(x > x1, ends[1], y)) if ends else y


_INTERP, _RULES = search("interp", of_interp), Rules(operator.le, _interpolate)


def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike | None = None,
    right: ArrayLike | None = None,
    period: ArrayLike | None = None,
) -> Array:
    """Return the values at `x` of the broken line through the points `(xp, fp)`, in the default float.

    `xp` must rise, which as in NumPy is not checked. Beyond its ends the result is `left` and `right`, or
    else the nearest of `fp`. With a `period`, `xp` may be in any order, and has no ends. `fp` may be complex.

    >>> interp([0.0, 1.5, 9.0], [1, 2, 3], [10, 20, 40], right=-1)
    Array([10., 15., -1.])
    """
    beside = first_array((x, xp, fp))
    keys, knots, values = as_operand(x, beside), as_operand(xp, beside), as_operand(fp, beside)
    _check(keys, knots, values)
    real = keys._spec.default_float
    dtype = complex_dtype(real) if values._spec.dtype.kind == "c" else real
    knots, values = _in(knots, real), _in(values, dtype)
    if keys._spec.dtype is not real and (period is not None or promote(keys.dtype, real) is not real):
        keys = keys.astype(real)
    if period is not None:
        return apply(_INTERP, _RULES, *_within_period(keys, knots, values, _number("period", period, knots)))
    if left is None and right is None:
        return apply(_INTERP, _RULES, keys, knots, values)
    before = values[0] if left is None else _number("left", left, values)
    after = values[-1] if right is None else _number("right", right, values)
    return apply(_INTERP, _RULES, keys, knots, values, before, after)


def _check(keys: Array, knots: Array, values: Array) -> None:
    shape = knots._spec.shape
    if len(shape) != 1 or shape != values._spec.shape or not shape[0]:
        raise ValueError(
            f"interp: xp and fp must be vectors of one length, and not empty, but have the shapes {shape} "
            f"and {values.shape}"
        )
    if "c" in (keys._spec.dtype.kind, knots._spec.dtype.kind):
        raise TypeError(f"interp: x and xp must be real, not {keys.dtype} and {knots.dtype}")


def _in(x: Array, dtype: DType) -> Array:
    return x if x._spec.dtype is dtype else x.astype(dtype)


def _number(what: str, value: ArrayLike, like: Array) -> Array:
    number = as_operand(value, like)
    if number.size != 1 or (number.dtype.kind == "c" and like.dtype.kind != "c"):
        found = f"{number.dtype} of shape {number.shape}"
        raise TypeError(f"interp: {what} must be one number that {like.dtype} can hold, not {found}")
    return asarray(number.reshape(()) if number.ndim else number, like.dtype, device=like.device)


def _within_period(keys: Array, knots: Array, values: Array, period: Array) -> tuple[Array, Array, Array]:
    """Fold everything into one period, and add the nearest knot of the periods on either side."""
    if surely_not(held(period)):
        raise ValueError("interp: the period must not be 0; leave it out if there is none")
    period = abs(period)
    knots = knots % period
    order = ops.argsort(knots, stable=True)
    knots, values = knots[order], values[order]
    knots = ops.concatenate([knots[-1:] - period, knots, knots[:1] + period])
    return keys % period, knots, ops.concatenate([values[-1:], values, values[:1]])
