"""Whether two arrays share memory."""

from __future__ import annotations

from typing import Any

import numpy as np

from numr.core.array import Array, ArrayLike
from numr.core.backend import Backend

__all__ = ["may_share_memory", "shares_memory"]


def shares_memory(a: ArrayLike, b: ArrayLike, /, max_work: int | None = None) -> bool:
    """Return whether any byte belongs to both arrays. `max_work` bounds the search on the CPU, as in NumPy.

    >>> import numr as nr
    >>> x = nr.arange(6)
    >>> shares_memory(x[:4], x[3:]), shares_memory(x[::2], x[1::2])
    (True, False)
    """
    first, second = _backend_away(a), _backend_away(b)
    if first is None and second is None:
        work = -1 if max_work is None else max_work
        return bool(np.shares_memory(_storage(a), _storage(b), work))  # type: ignore[arg-type]
    if first is None or first is not second:
        return False
    if max_work == 0:
        return first.overlap(_storage(a), _storage(b)) != "none"
    return _meet(first, _storage(a), _storage(b))


def may_share_memory(a: ArrayLike, b: ArrayLike, /, max_work: int | None = None) -> bool:
    """Return whether the spans of memory that two arrays lie in overlap, which is quick to find.

    >>> import numr as nr
    >>> x = nr.arange(6)
    >>> may_share_memory(x[::2], x[1::2]), may_share_memory(x[:3], x[3:])
    (True, False)
    """
    try:
        return shares_memory(a, b, max_work or 0)
    except np.exceptions.TooHardError:
        return True


def _backend_away(x: ArrayLike) -> Backend | None:
    return x.device._backend if isinstance(x, Array) and x.device != "cpu" else None


def _storage(x: ArrayLike) -> Any:
    if isinstance(x, Array):
        return x._storage
    return np.empty(0) if isinstance(x, list | tuple) else x


def _meet(backend: Backend, a: Any, b: Any) -> bool:
    """A backend only compares spans, so halve the longest one until the spans part or are single elements."""
    if 0 in (*a.shape, *b.shape) or (answer := backend.overlap(a, b)) == "none":
        return False
    spans = [
        (abs(stride) * (length - 1), side, axis)
        for side, x in enumerate((a, b))
        for axis, (length, stride) in enumerate(zip(x.shape, x.strides, strict=True))
    ]
    span, side, axis = max(spans, default=(0, 0, 0))
    if answer == "same" or span == 0:
        return True
    cut, other = (b, a) if side else (a, b)
    middle, before = cut.shape[axis] // 2, (slice(None),) * axis
    return any(_meet(backend, cut[*before, half], other) for half in (slice(middle), slice(middle, None)))
