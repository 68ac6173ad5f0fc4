"""Differences of neighbours."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import SupportsIndex

from numr import ops
from numr.contract import DType, bool_, can_cast, promote
from numr.core.apply import apply, apply_into
from numr.core.array import Array, ArrayLike
from numr.core.derivative import (
    Call,
    Gradient,
    derivative,
    reads_nothing,
)
from numr.core.shapes import as_integer, normalize_axis
from numr.ops.calculus.lines import shifted, stretch, with_length
from numr.ops.casting import assign
from numr.ops.conversion import as_operand
from numr.ops.mapping import PYTHON_SCALARS, elementwise
from numr.ops.meeting import met
from numr.ops.signatures import promoted
from numr.scalar import functions
from numr.scalar.elements import Number

#: The highest order that one pass takes. Its work grows as the square of the order.
_MOST_FUSED = 4


def _difference(*neighbours: Number) -> Number:
    """Return the one difference of highest order, rounded as repeated passes would round it."""
    step = functions.not_equal if neighbours[0].dtype is bool_ else functions.subtract
    while len(neighbours) > 1:
        neighbours = tuple(step(later, earlier) for earlier, later in pairwise(neighbours))
    return neighbours[0]


@derivative(reads_nothing)
def _through_difference(g: Array, call: Call) -> list[Gradient]:
    order = len(call.needs) - 1
    weights = (math.comb(order, at) * (-1) ** (order - at) for at in range(order + 1))
    return [
        None if not needed else g if w == 1 else g * w for w, needed in zip(weights, call.needs, strict=True)
    ]


_DIFFERENCE = elementwise(_difference, promoted(), "diff", derivative=_through_difference)


def diff(
    a: ArrayLike,
    n: SupportsIndex = 1,
    axis: SupportsIndex = -1,
    prepend: ArrayLike | None = None,
    append: ArrayLike | None = None,
) -> Array:
    """Return each element less the one before it along an axis, `n` times over. Bools give `!=`.

    `prepend` and `append` are joined to the ends first. Integers wrap, as they do in `subtract`.

    >>> diff([1, 4, 9, 16]), diff([1, 4, 9, 16], n=2), diff([1, 4, 9], prepend=0)
    (Array([3, 5, 7]), Array([2, 2]), Array([1, 3, 5]))
    """
    x, order = as_operand(a), as_integer("diff", "n", n)
    if order < 0:
        raise ValueError(f"diff: the order n must not be negative, but is {order}")
    if order == 0:
        return x
    along = normalize_axis("diff", axis, x._spec.shape)
    if prepend is not None or append is not None:
        parts = _with_ends(x, along, prepend, append)
        if order == 1:
            return _across_parts(parts, along)
        x = ops.concatenate(parts, axis=along)
    while order:
        fused = min(order, _MOST_FUSED)
        x = apply(_DIFFERENCE, None, *shifted(x, along, fused + 1))
        order = order - fused if x._spec.shape[along] else 0
    return x


def ediff1d(ary: ArrayLike, to_end: ArrayLike | None = None, to_begin: ArrayLike | None = None) -> Array:
    """Return the differences of the flattened array, after the values `to_begin` and before `to_end`.

    >>> ediff1d([[1, 4], [9, 16]], to_begin=0, to_end=[-1, -2])
    Array([ 0,  3,  5,  7, -1, -2])
    """
    x = as_operand(ary).reshape(-1)
    if x.dtype is bool_:
        raise TypeError("ediff1d: bools cannot be subtracted; use diff, or convert with astype() first")
    earlier, later = shifted(x, 0, 2)
    if to_begin is None and to_end is None:
        return apply(_DIFFERENCE, None, earlier, later)
    head, tail = _as_end("to_begin", to_begin, x), _as_end("to_end", to_end, x)
    result = ops.empty(head.size + later.size + tail.size, x.dtype, device=x.device)
    assign(result[: head.size], head)
    _write_difference(stretch(result, 0, head.size, later.size), earlier, later)
    assign(result[head.size + later.size :], tail)
    return result


def _as_end(what: str, value: ArrayLike | None, x: Array) -> Array:
    end = x[:0] if value is None else as_operand(value, x).reshape(-1)
    if not can_cast(end.dtype, x.dtype, "same_kind"):
        raise TypeError(
            f"ediff1d: {what} is {end.dtype}, which {x.dtype} cannot hold; convert one with astype()"
        )
    return end


def _with_ends(x: Array, axis: int, prepend: ArrayLike | None, append: ArrayLike | None) -> list[Array]:
    """Return the arrays to be joined along the axis, in their common dtype."""
    given = [value for value in (prepend, x, append) if value is not None]
    parts = [as_operand(value, x) for value in given]
    dtype = _common_dtype(x, given, parts)
    for at, part in enumerate(parts):
        part = part.astype(dtype, copy=False)
        if not part.ndim:
            part = ops.broadcast_to(part, with_length(x, axis, 1))
        elif part.ndim != x.ndim or with_length(part, axis, 0) != with_length(x, axis, 0):
            raise ValueError(
                f"diff: values of shape {part.shape} cannot be joined to {x.shape} along axis {axis}; "
                "pass a number, or match the other axes"
            )
        parts[at] = part
    return parts


def _common_dtype(x: Array, given: list[ArrayLike], parts: list[Array]) -> DType:
    """As in NumPy, a Python number counts as an array; unless that needs a dtype that the device lacks."""
    backend = x.device._backend
    dtype = promote(*(part.dtype for part in parts), default_float=backend.default_float)
    if dtype in backend.dtypes:
        return dtype
    kinds = (type(a) if type(a) in PYTHON_SCALARS else b.dtype for a, b in zip(given, parts, strict=True))
    dtype = promote(*kinds, default_float=backend.default_float)
    return dtype if dtype in backend.dtypes else ops.result_type(*met(given, parts))


def _across_parts(parts: list[Array], axis: int) -> Array:
    """Return the first differences of the joined parts, without joining them."""
    first, total = parts[0], sum(part.shape[axis] for part in parts)
    result = ops.empty(with_length(first, axis, max(total - 1, 0)), first.dtype, device=first.device)
    done, last = 0, None
    for part in parts:
        length = part.shape[axis]
        if length and last is not None:
            _write_difference(stretch(result, axis, done - 1, 1), last, stretch(part, axis, 0, 1))
        if length > 1:
            _write_difference(stretch(result, axis, done, length - 1), *shifted(part, axis, 2))
        if length:
            done, last = done + length, stretch(part, axis, length - 1, 1)
    return result


def _write_difference(target: Array, earlier: Array, later: Array) -> None:
    apply_into(_DIFFERENCE, target._spec, target, earlier, later)
