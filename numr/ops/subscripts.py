"""`x[index]` and `x[index] = value`. Arrays of indices and masks are left to `indexing`."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from numr import ops
from numr.core.apply import apply, apply_view, check_writable
from numr.core.array import Array, ArrayLike, Scalar, wrap
from numr.core.errors import raise_if_late
from numr.core.tracing import Traced
from numr.ops.casting import CAST, assign
from numr.ops.conversion import CPU
from numr.ops.views import SLICE

_BASIC = frozenset({int, slice, type(None), type(...)})
#: The kinds of dtype that hold each Python number without a cast that could fail in a new way.
_KINDS_THAT_HOLD = {bool: "biufc", int: "iufc", float: "fc", complex: "c"}


def get_item(x: Array, index: Any) -> Array:
    """Return a view; for a single element, a Scalar; and for arrays of indices or masks, a copy."""
    parts, is_basic = _parts(index)
    if not is_basic:
        return ops.indexing.advanced.read(x, parts)
    view = _view(x, parts)
    if view._spec.shape and any(map(_is_an_array, index if isinstance(index, tuple) else (index,))):
        return view.copy()
    if view._spec.shape or ... in parts:
        return view
    if type(view) is not Array:
        return apply(CAST, (view.dtype, False, None), view)
    return wrap(view._storage.copy(), view._spec, Scalar)


def _is_an_array(part: Any) -> bool:
    """A 0-d array selects what its integer does, but as other arrays do it gives a copy."""
    return type(part) is Array or isinstance(part, np.ndarray)


def set_item(x: Array, index: Any, value: ArrayLike) -> None:
    if not x._is_mutable:
        check_writable("assignment", x)
    if isinstance(value, Traced):
        value.tracer.adopt(x)  # before any view is taken, when that is quickest
    if type(index) is slice or (type(index) is int and len(x._spec.shape) > 1):  # sure to give a view
        return assign(x[index], value)
    parts, is_basic = _parts(index)
    if not is_basic:
        ops.indexing.advanced.write(x, parts, value)
    elif not _set_element(x, parts, value):
        # Indexing is the quickest way to a view, if it is sure to give one.
        is_view = len(parts) != len(x._spec.shape) or slice in map(type, parts)
        assign(x[parts] if is_view else _view(x, parts), value)
    return None


def _set_element(x: Array, parts: tuple[Any, ...], value: Any) -> bool:
    """Store one number in host memory, which needs no kernel, and return whether that could be done."""
    spec = x._spec
    if len(parts) != len(spec.shape) or spec.device is not CPU or type(x) is not Array:
        return False
    for part in parts:
        if type(part) is not int:
            return False
    dtype = spec.dtype
    if type(value) is Scalar and value._spec.dtype is dtype and value._spec.device is CPU:
        value = value._storage
    elif dtype.storage.kind != dtype.kind or dtype.kind not in _KINDS_THAT_HOLD.get(type(value), ""):
        return False
    try:
        x._storage[parts] = value
    except (IndexError, OverflowError, ValueError):
        return False  # the general route words the error
    (x._owner or x._owned()).writes += 1
    return True


def _view(x: Array, basic: tuple[Any, ...]) -> Array:
    try:
        # With an ellipsis, a single element is a view too.
        return apply_view(SLICE, basic if ... in basic else (*basic, ...), x)
    except (IndexError, OverflowError) as error:
        raise_if_late()
        raise IndexError(f"cannot index an array of shape {x.shape}: {error}") from None


def _parts(index: Any) -> tuple[tuple[Any, ...], bool]:
    """Return the parts of an index, with whatever is one integer as an int, and whether all are basic."""
    parts = index if isinstance(index, tuple) else (index,)
    is_basic = True
    for part in parts:
        if type(part) is Array and part._spec.shape:
            is_basic = False
        elif type(part) not in _BASIC:
            break
    else:
        return parts, is_basic
    parts = tuple([part if type(part) in _BASIC else _integer_or_array(part) for part in parts])
    return parts, _BASIC.issuperset(map(type, parts))


def _integer_or_array(part: Any) -> Any:
    if isinstance(part, bool | list | tuple | range | Traced) or getattr(part, "ndim", 0) > 0:
        return part
    if getattr(getattr(part, "dtype", None), "kind", None) == "b":
        return part
    try:
        return operator.index(part)
    except TypeError:
        raise IndexError(
            f"an index is an integer, a slice, ..., None, or an array of integers or bools, not {part!r}"
        ) from None
