"""The two operations under every sort and selection, for this package and for what is built on it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from numr import ops
from numr.contract import int64
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.derivative import (
    NO_FLOAT_RESULTS,
    Call,
    Fresh,
    Gradient,
    derivative,
    reads_all,
    reads_operands,
)
from numr.core.op import Op
from numr.core.primitives.sorting import Ordering
from numr.core.shapes import normalize_axis
from numr.ops.conversion import as_operand
from numr.ops.views import along

#: Up to so many ranges of ranks send their gradients back one by one, and the other places send nothing.
_MOST_RANGES = 16


def _returned(g: Array, order: Array, axis: int) -> Fresh:
    """Send each gradient to the place that its value came from."""
    found = ops.empty(g.shape, g.dtype, device=g.device)
    ops.put_along_axis(found, order, g, axis)
    return Fresh(found)


@derivative(lambda options, needs: (reads_operands if options[3] is None else reads_all)(options, needs))
def _sort_derivative(g: Array, call: Call) -> list[Gradient]:
    """Equal values are taken to keep their order."""
    axis, descending, _, ranks = call.options
    if ranks is not None:  # between the ranks, only the result itself tells where each value went
        g = ops.take_along_axis(g, arrangement(call.result, axis, descending), axis)
    return [_returned(g, arrangement(call.operands[0], axis, descending), axis)]


@derivative(reads_operands)
def _selection_derivative(g: Array, call: Call) -> list[Gradient]:
    axis, descending, _, ranks = call.options
    order = arrangement(call.operands[0], axis, descending, ranks)
    if ranks is None or len(ranks) > _MOST_RANGES:
        return [_returned(g, order, axis)]
    found = ops.zeros(g.shape, g.dtype, device=g.device)
    for span in ranks:
        ops.put_along_axis(found, along(order, axis, slice(*span)), along(g, axis, slice(*span)), axis)
    return [Fresh(found)]


#: Their options are the fields of an `Ordering`, whose axis has been checked.
SORT = Op(
    "sort",
    lambda _, source: source.replace(),
    lambda backend, options, inputs, outputs: backend.sort(Ordering(*options), inputs, outputs),
    derivative=_sort_derivative,
)
_SELECT = replace(SORT, derivative=_selection_derivative)
ARGSORT = Op(
    "argsort",
    lambda _, source: source.replace(dtype=int64),
    lambda backend, options, inputs, outputs: backend.argsort(Ordering(*options), inputs, outputs),
    derivative=NO_FLOAT_RESULTS,
)

Ranks = tuple[tuple[int, int], ...]


def along_axis(name: str, a: ArrayLike, axis: Any) -> tuple[Array, int]:
    """Return the array, flattened if `axis` is None, and the axis counted from the front."""
    a = a if type(a) is Array else as_operand(a)
    shape = a._spec.shape
    if axis is None:
        return a if len(shape) == 1 else ops.reshape(a, -1), 0
    if type(axis) is int and -len(shape) <= axis < len(shape):
        return a, axis % len(shape)
    return a, normalize_axis(name, axis, shape)


def as_ranks(places: Iterable[int]) -> Ranks:
    """Return places, none of them negative, as ascending ranges that do not touch.

    >>> as_ranks([7, 2, 3, 7])
    ((2, 4), (7, 8))
    """
    ranges: list[tuple[int, int]] = []
    for place in sorted(set(places)):
        start = ranges.pop()[0] if ranges and ranges[-1][1] == place else place
        ranges.append((start, place + 1))
    return tuple(ranges)


def arranged(
    a: Array, axis: int, descending: bool = False, stable: bool = False, ranks: Ranks | None = None
) -> Array:
    """Return the values, sorted along a checked axis or with only `ranks` in place. See `Ordering`."""
    if a._spec.dtype.kind == "c":
        return ops.take_along_axis(a, arrangement(a, axis, descending, ranks), axis)
    return apply(SORT, (axis, descending, stable, ranks), a)


def selected(a: Array, axis: int, ranks: Ranks | None) -> Array:
    """As `arranged`, for a caller that reads only the ranks. So its gradient needs no sort either."""
    if a._spec.dtype.kind == "c":
        return arranged(a, axis, ranks=ranks)
    return apply(_SELECT, (axis, False, False, ranks), a)


def arrangement(a: Array, axis: int, descending: bool = False, ranks: Ranks | None = None) -> Array:
    """As `arranged`, but return where the values come from. Ties always keep their order."""
    return apply(ARGSORT, (axis, descending, True, ranks), a)
