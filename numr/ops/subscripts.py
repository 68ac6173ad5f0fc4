"""`x[index]` and `x[index] = value`, with integers, slices, `...` and `None`."""

from __future__ import annotations

import operator
from typing import Any

from numr.core.apply import apply_view, check_writable
from numr.core.array import Array, ArrayLike, Scalar, wrap
from numr.core.op import View
from numr.ops.casting import assign

INDEX = View("index", lambda _, storage, index: storage[index])

_BASIC = frozenset({int, slice, type(None), type(...)})


def get_item(x: Array, index: Any) -> Array:
    """Return a view; or, for a single element, a Scalar."""
    basic = _basic_index(index)
    view = _view(x, basic)
    if view._spec.shape or ... in basic or type(view) is not Array:
        return view
    return wrap(view._data.copy(), view._spec, Scalar)


def set_item(x: Array, index: Any, value: ArrayLike) -> None:
    if isinstance(x, Scalar):
        check_writable("assignment", x)
    assign(_view(x, _basic_index(index)), value)


def _view(x: Array, basic: tuple[Any, ...]) -> Array:
    try:
        # With an ellipsis, a single element is a view too.
        return apply_view(INDEX, basic if ... in basic else (*basic, ...), x)
    except (IndexError, OverflowError) as error:
        raise IndexError(f"cannot index an array of shape {x.shape}: {error}") from None


def _basic_index(index: Any) -> tuple[Any, ...]:
    parts = index if isinstance(index, tuple) else (index,)
    if _BASIC.issuperset(map(type, parts)):
        return parts
    return tuple(part if type(part) in _BASIC else _as_integer(part) for part in parts)


def _as_integer(part: Any) -> int:
    is_mask = isinstance(part, bool) or getattr(part, "dtype", None) == "bool"
    if is_mask or isinstance(part, list | tuple | range) or getattr(part, "ndim", 0) > 0:
        raise NotImplementedError("indexing by arrays, lists and masks is not supported yet")
    try:
        return operator.index(part)
    except TypeError:
        raise IndexError(f"an index is an integer, a slice, ... or None, not {part!r}") from None
