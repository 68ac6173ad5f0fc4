"""Finding the plain arrays that share one's memory, so that all can become traced together.

`out = zeros(n); out[i] += x` writes a traced value through a view of a plain array. Arrays keep no list of
their views, since that would slow every index, so the garbage collector is asked for them.
"""

from __future__ import annotations

import gc
import sys
from typing import Any

from numr.core.array import Array, Owner, wrap
from numr.core.layout import is_row_major
from numr.gpu.views import row_major_strides
from numr.ops.functional import STRIDED, Steps
from numr.ops.views import RESHAPE, SLICE, TRANSPOSE

_GENERATIONS = 3
#: Some Pythons freeze a few hundred objects of their own.
_FEW_FROZEN = 2000


def aliases_of(target: Array) -> list[Array]:
    if target._owner is None:
        return [target]
    lone = wrap(None, target._spec)
    lone._owner = Owner()
    most = sys.getrefcount(target._owner) - sys.getrefcount(lone._owner) + 1
    found = {id(target): target}
    for generation in range(_GENERATIONS):
        if len(found) >= most:
            break
        arrays = [x for x in gc.get_objects(generation) if type(x) is Array]
        found.update((id(x), x) for x in arrays if getattr(x, "_owner", None) is target._owner)
    if (
        len(found) < most
        and gc.get_freeze_count() > _FEW_FROZEN
        and len(gc.get_referrers(target._owner)) < most
    ):
        raise TypeError(
            "assignment: a traced value cannot be written into an array that gc.freeze() has hidden; "
            "make the array inside the function, or write to a copy()"
        )
    return list(found.values())


def common_base(aliases: list[Array]) -> tuple[Array, list[Steps]]:
    """Return an array of the memory that they all lie in, and how each is a view of it."""
    first = aliases[0]
    if len(aliases) == 1 and is_row_major(first.shape, first.strides, first.itemsize):
        return wrap(first._storage, first._spec), [()]
    if any(x.dtype is not first.dtype for x in aliases):
        raise TypeError(
            "a traced value cannot be written into a plain array that has views of another dtype; "
            "build the parts apart, and then join them"
        )
    filled = [x for x in aliases if x.size]
    ends = [_extent(x) for x in filled]
    low, high = min(x for x, _ in ends), max(x for _, x in ends)
    whole = (_longest_strides_first(x) for x, end in zip(filled, ends, strict=True) if end == (low, high))
    if (cover := next((x for x in whole if is_row_major(x.shape, x.strides, x.itemsize)), None)) is not None:
        base = wrap(cover._storage, cover._spec)
    else:
        lowest = filled[[x for x, _ in ends].index(low)]
        corner = lowest._storage[(*(-1 if stride < 0 else 0 for stride in lowest.strides), ...)]
        count = (high - low) // first.itemsize
        line = first.device._backend.restride(corner, (count,), (first.itemsize,), True)
        base = wrap(line, first._spec.replace((count,)))
    return base, [_steps(base, x) for x in aliases]


def _longest_strides_first(x: Array) -> Array:
    if is_row_major(x.shape, x.strides, x.itemsize):
        return x
    return x.transpose(sorted(range(x.ndim), key=x.strides.__getitem__, reverse=True))


def _address(x: Array) -> int:
    storage: Any = x._storage
    return storage.address if hasattr(storage, "address") else storage.__array_interface__["data"][0]


def _extent(x: Array) -> tuple[int, int]:
    reaches, start = (
        [(length - 1) * stride for length, stride in zip(x.shape, x.strides, strict=True)],
        _address(x),
    )
    return start + sum(min(x, 0) for x in reaches), start + sum(max(x, 0) for x in reaches) + x.itemsize


def _steps(base: Array, x: Array) -> Steps:
    """Prefer the views that a graph can name, and that an export has an operation for."""
    first = (_address(x) - _address(base)) // x.itemsize if x.size else 0
    steps = tuple(stride // x.itemsize for stride in x.strides)
    if x.size and x.flags.writeable and (named := _as_index(base, first, x.shape, steps)) is not None:
        return named
    return (RESHAPE, (base.size,)), (STRIDED, (first, x.shape, steps, x.flags.writeable))


def _as_index(base: Array, first: int, shape: tuple[int, ...], steps: tuple[int, ...]) -> Steps | None:
    """Return a slice of the row-major base and a transposition, if those give the view."""
    units = row_major_strides(base.shape, 1)
    index: list[Any] = [first // unit % length for unit, length in zip(units, base.shape, strict=True)]
    order = []
    for length, step in ((n, step) for n, step in zip(shape, steps, strict=True) if n > 1):
        fitting = (at for at, unit in enumerate(units) if step % unit == 0 and base.shape[at] > 1)
        if (axis := next(fitting, None)) is None or axis in order or not step:
            return None
        start, stride = index[axis], step // units[axis]
        if not 0 <= (last := start + (length - 1) * stride) < base.shape[axis]:
            return None
        stop = last + (1 if stride > 0 else -1)
        index[axis] = slice(start, stop if stop >= 0 else None, stride)
        order.append(axis)
    ranks = tuple(map(sorted(order).index, order))
    is_whole = all(x == slice(0, n, 1) or n == 1 for x, n in zip(index, base.shape, strict=True))
    if is_whole and shape == base.shape and ranks == tuple(sorted(ranks)):
        return ()
    turned = [(TRANSPOSE, ranks)] * (ranks != tuple(sorted(ranks)))
    return (SLICE, (*index, ...)), *turned, *[(RESHAPE, shape)] * (len(order) < len(shape))
