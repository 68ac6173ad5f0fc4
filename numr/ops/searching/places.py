"""Where values belong among sorted ones."""

from __future__ import annotations

from typing import Literal

from numr import ops
from numr.contract import int64, is_integer
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.ops.conversion import as_operand
from numr.ops.searching.operation import Rules, place_itself, search, sorts_before, sorts_no_later

_SEARCHSORTED = search("searchsorted")
_SIDES = {"left": Rules(sorts_before, place_itself), "right": Rules(sorts_no_later, place_itself)}


def searchsorted(
    a: ArrayLike, v: ArrayLike, side: Literal["left", "right"] = "left", sorter: ArrayLike | None = None
) -> Array:
    """Return the positions at which the values `v` would keep the sorted vector `a` in order.

    `side` says on which side of equal elements, and `sorter` is `argsort(a)` for an unsorted `a`.
    The order is that of `sort`. Unlike NumPy, this compares int64 with uint64 exactly.

    >>> searchsorted([1, 3, 3, 7], [0, 3, 9]), searchsorted([1, 3, 3, 7], [0, 3, 9], side="right")
    (Array([0, 1, 4]), Array([0, 3, 4]))
    """
    table = as_operand(a, v)
    keys = as_operand(v, table)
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
