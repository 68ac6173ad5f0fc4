"""Where values belong among sorted ones."""

from __future__ import annotations

from typing import Literal

from numr import ops
from numr.contract import int64, is_integer
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.derivative import NO_FLOAT_RESULTS
from numr.core.tracing import Traced
from numr.ops.conversion import as_operand
from numr.ops.mapping import elementwise
from numr.ops.meeting import as_compared_pair
from numr.ops.searching.operation import (
    Rules,
    kept_apart,
    place_itself,
    search,
    sorts_before,
    sorts_no_later,
)
from numr.ops.signatures import predicate

_SEARCHSORTED, _DIGITIZE = search("searchsorted"), search("digitize")
_SORTS_BEFORE = elementwise(
    lambda a, b: sorts_before(*kept_apart(a, b)), predicate, "digitize", derivative=NO_FLOAT_RESULTS
)
_SIDES = {"left": Rules(sorts_before, place_itself), "right": Rules(sorts_no_later, place_itself)}
#: The same for a table that falls, whose entries are counted while they lie above the key.
_FALLING_SIDES = {
    "left": Rules(lambda entry, key: sorts_no_later(key, entry), place_itself),
    "right": Rules(lambda entry, key: sorts_before(key, entry), place_itself),
}


def searchsorted(
    a: ArrayLike, v: ArrayLike, side: Literal["left", "right"] = "left", sorter: ArrayLike | None = None
) -> Array:
    """Return the positions at which the values `v` would keep the sorted vector `a` in order.

    `side` says on which side of equal elements, and `sorter` is `argsort(a)` for an unsorted `a`.
    The order is that of `sort`. Unlike NumPy, this compares int64 with uint64 exactly.

    >>> searchsorted([1, 3, 3, 7], [0, 3, 9]), searchsorted([1, 3, 3, 7], [0, 3, 9], side="right")
    (Array([0, 1, 4]), Array([0, 3, 4]))
    """
    table, keys = as_compared_pair("searchsorted", a, v)
    rules = _SIDES.get(side) if isinstance(side, str) else None
    if rules is None:
        kind = ValueError if isinstance(side, str) else TypeError
        raise kind(f"searchsorted: side must be 'left' or 'right', not {side!r}")
    shape = table._spec.shape
    if len(shape) != 1:
        raise ValueError(f"searchsorted: a must be a vector, not of shape {shape}; search one row at a time")
    order = None if sorter is None else _as_order(sorter, table)
    if not shape[0]:
        return _all_first(keys)
    if order is None:
        return apply(_SEARCHSORTED, rules, keys, table)
    return apply(_SEARCHSORTED, rules._replace(indirect=True), keys, table, order)


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Array:
    """Return the number of each value's bin, which is 0 before the first edge. Edges may rise or fall.

    A bin includes its lesser edge, or with `right`, its greater. NaN is greater than every number.

    >>> digitize([0.5, 1.0, 7.0], [1, 2, 3]), digitize([0.5, 1.0, 7.0], [1, 2, 3], right=True)
    (Array([0, 1, 3]), Array([0, 0, 3]))
    """
    values, edges = as_compared_pair("digitize", x, bins)
    if "c" in (values.dtype.kind, edges.dtype.kind):
        raise TypeError(f"digitize: x and bins must be real, not {values.dtype} and {edges.dtype}")
    if edges.ndim != 1:
        raise ValueError(f"digitize: bins must be a vector, not of shape {edges.shape}")
    if not edges.size:
        return _all_first(values)
    earlier, later, side = edges[:-1], edges[1:], "left" if right else "right"
    falling = ops.any(apply(_SORTS_BEFORE, None, later, earlier))
    if isinstance(falling, Traced):
        if_falling, if_rising = (apply(_DIGITIZE, x[side], values, edges) for x in (_FALLING_SIDES, _SIDES))
        return ops.where(falling, if_falling, if_rising)
    falls = bool(falling)
    if falls and ops.any(apply(_SORTS_BEFORE, None, earlier, later)):
        raise ValueError("digitize: bins must be monotonically increasing or decreasing; sort them")
    return apply(_DIGITIZE, (_FALLING_SIDES if falls else _SIDES)[side], values, edges)


def _as_order(sorter: ArrayLike, table: Array) -> Array:
    order = as_operand(sorter, table)
    if order.size and not is_integer(order.dtype):
        raise TypeError(f"searchsorted: sorter must hold integers, not {order.dtype}; pass argsort(a)")
    if order.shape != table.shape:
        raise ValueError(f"searchsorted: sorter has shape {order.shape}, but a has {table.shape}")
    return order.astype(int64, copy=False)


def _all_first(keys: Array) -> Array:
    places = ops.zeros(keys.shape, int64, device=keys.device)
    return places if keys.ndim else places[()]
