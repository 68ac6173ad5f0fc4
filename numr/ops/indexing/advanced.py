"""`x[index]` and `x[index] = value`, where the index holds arrays, lists or masks."""

from __future__ import annotations

import math
import operator
from functools import cache
from typing import Any

import numpy as np

from numr.contract import bool_
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike
from numr.core.primitives.indexing import Selection
from numr.ops.conversion import asarray
from numr.ops.indexing.arguments import as_index_operand, as_stored_value
from numr.ops.indexing.masks import assign_true, coordinates, copy_where, select_true, true_positions
from numr.ops.indexing.operations import GATHER, Picked, Status, gather, out_of_range, scatter, selection_of

_ALL = slice(None)
#: One value is written through a mask in a pass over all of `x`, unless each bool stands for more elements.
_MOST_MASKED_TOGETHER = 8


def read(x: Array, index: tuple[Any, ...]) -> Array:
    """Return a copy of the elements that the index selects."""
    part = index[0]
    # The two commonest indices, one mask and one array of integers, take the fewest Python frames.
    if len(index) == 1 and type(part) is Array and (shape := x._spec.shape):
        own = part._spec
        if own.dtype is bool_:
            if own.shape == shape or own.shape == shape[:1]:
                return select_true(x, part)
        elif own.dtype.kind in "iu":
            selection = selection_of(len(shape), (0,), len(own.shape), 0)
            try:
                return apply(GATHER, selection, x, part)
            except Status as status:
                raise out_of_range(Picked("index", x, selection, index, (0,)), status) from None
    if picked := _plainly_picked("index", x, index):
        return gather(picked)
    parsed = _Index(x, index)
    mask = parsed.sole_mask()
    if mask is not None and parsed.axes[0] == 0 and mask.ndim in (1, parsed.view.ndim):
        return select_true(parsed.view, mask)
    return gather(parsed.picked("index"))


def write(x: Array, index: tuple[Any, ...], value: ArrayLike) -> None:
    """Write the value, broadcast and cast, to the elements that the index selects. The last write wins."""
    part, values = index[0], as_stored_value("assignment", value, x)
    is_one_mask = len(index) == 1 and type(part) is Array and part._spec.dtype is bool_
    if is_one_mask and part._spec.shape == x._spec.shape:
        if not values._spec.shape:
            copy_where(x, part, values)
        elif not assign_true(x, part, values):
            _Index(x, index).write(values)
    elif picked := _plainly_picked("assignment", x, index):
        scatter(picked, values)
    else:
        _Index(x, index).write(values)


def pick(name: str, x: Array, index: tuple[Any, ...]) -> Picked:
    """Return the elements that any index selects, whether it holds arrays or not."""
    if picked := _plainly_picked(name, x, index):
        return picked
    parts = tuple([_classified(part, x) for part in index])
    has_array = any(isinstance(part, Array | bool) for part in parts)
    return _Index(x, parts if has_array else (True, *parts)).picked(name)


def _plainly_picked(name: str, x: Array, index: tuple[Any, ...]) -> Picked | None:
    """Serve an index of adjacent integer arrays among whole slices, which needs no view."""
    arrays: list[Array] = []
    first = ndim = 0
    for axis, part in enumerate(index):
        if type(part) is Array and part._spec.dtype.kind in "iu":
            if not arrays:
                first = axis
            elif axis != first + len(arrays):
                return None
            arrays.append(part)
            ndim = max(ndim, len(part._spec.shape))
        elif type(part) is not slice or not (part.start is part.stop is part.step is None):
            return None
    if not ndim or len(index) > len(x._spec.shape):
        return None
    selection = _adjacent(len(x._spec.shape), first, len(arrays), ndim)
    return Picked(name, x, selection, arrays, selection.indexed)


@cache
def _adjacent(ndim: int, first: int, count: int, index_ndim: int) -> Selection:
    return selection_of(ndim, tuple(range(first, first + count)), index_ndim, first)


class _Index:
    """An index, split into the view that its basic parts give and the arrays that subscript that view."""

    __slots__ = ("arrays", "axes", "named_axes", "place", "view")

    def __init__(self, x: Array, index: tuple[Any, ...]) -> None:
        parts = [_classified(part, x) for part in index]
        spare = _spare_axes(parts, x)
        #: Each array, with the first axis that it subscripts in the view, and in `x`.
        self.arrays: list[Array] = []
        self.axes: list[int] = []
        self.named_axes: list[int] = []
        basic: list[Any] = []
        axis = named = 0
        is_whole = True
        for part in parts:
            if isinstance(part, Array | bool):
                count = self._add_array(x, part, axis, named)
                basic += [_ALL] * count or [None]
                is_whole &= count > 0
                axis, named = axis + max(count, 1), named + count
                continue
            count = spare if part is ... else 1
            basic += [_ALL] * count if part is ... else [part]
            is_whole &= part is ... or (type(part) is slice and part.start is part.stop is part.step is None)
            axis += 0 if type(part) is int else count
            named += 0 if part is None else count
        self.view = x if is_whole else x[(*basic, ...)]
        # Beside arrays, an integer counts as one. Arrays that are not all adjacent put their axes first.
        advanced = [at for at, part in enumerate(parts) if isinstance(part, Array | int)]
        self.place = self.axes[0] if advanced[-1] - advanced[0] < len(advanced) else 0

    def _add_array(self, x: Array, part: Array | bool, axis: int, named: int) -> int:
        """Return how many axes of `x` the part takes. A lone bool selects all or none of a new axis."""
        self.axes.append(axis)
        self.named_axes.append(named)
        if isinstance(part, bool):
            self.arrays.append(asarray(np.zeros(int(part), np.int64), device=x.device))
            return 0
        self.arrays.append(part)
        if part._spec.dtype is not bool_:
            return 1
        for at, length in enumerate(part.shape, named):
            if length not in (0, x.shape[at]):
                raise IndexError(
                    f"a mask of shape {part.shape} does not match an array of shape {x.shape}: "
                    f"axis {at} has size {x.shape[at]}, and the mask has {length} there"
                )
        return part.ndim

    def sole_mask(self) -> Array | None:
        """Return the only array, if it is a mask that is not empty."""
        first = self.arrays[0]
        return first if len(self.arrays) == 1 and first._spec.dtype is bool_ and first.size else None

    def write(self, values: Array) -> None:
        view, mask = self.view, self.sole_mask()
        if mask is None or values.size != 1 or view.size > _MOST_MASKED_TOGETHER * mask.size:
            scatter(self.picked("assignment"), values)
            return
        after = view.ndim - mask.ndim - self.axes[0]
        copy_where(view, mask[(..., *[None] * after)] if after else mask, values.reshape(()))

    def picked(self, name: str) -> Picked:
        view, mask = self.view, self.sole_mask()
        if mask is not None and mask.ndim > 1 and type(view) is Array and view.flags.c_contiguous:
            first, end = self.axes[0], self.axes[0] + mask.ndim
            view = view.reshape(*view.shape[:first], math.prod(mask.shape), *view.shape[end:])
            selection = selection_of(view.ndim, (first,), 1, self.place)
            return Picked(name, view, selection, [true_positions(mask, flat=True)], self.named_axes)
        indices, axes, named_axes, ndim = [], [], [], 0
        for array, axis, named in zip(self.arrays, self.axes, self.named_axes, strict=True):
            for at, index in enumerate(coordinates(array) if array._spec.dtype is bool_ else (array,)):
                indices.append(index)
                axes.append(axis + at)
                named_axes.append(named + at)
                ndim = max(ndim, len(index._spec.shape))
        selection = selection_of(len(view._spec.shape), tuple(axes), ndim, self.place)
        return Picked(name, view, selection, indices, named_axes)


def _classified(part: Any, x: Array) -> Any:
    """Return a part of an index as a basic one, a Python bool, or an Array that has axes."""
    if part is None or part is ... or type(part) in (slice, int, bool):
        return part
    array = part
    if type(part) is not Array:
        if getattr(part, "ndim", None) is None and hasattr(part, "__index__"):
            return operator.index(part)
        try:
            array = as_index_operand(part, x)
        except (TypeError, OverflowError) as error:
            raise IndexError(f"this {type(part).__name__} cannot be an index: {error}") from None
    if array._spec.dtype.kind not in "biu":
        raise IndexError(f"an array of indices holds integers or bools, not {array.dtype}; use astype(int)")
    return array if array._spec.shape else array.item()


def _spare_axes(parts: list[Any], x: Array) -> int:
    """Return how many axes an ellipsis would stand for."""
    used = ellipses = 0
    for part in parts:
        if isinstance(part, Array):
            used += len(part._spec.shape) if part._spec.dtype is bool_ else 1
        else:
            used += type(part) in (slice, int)
            ellipses += part is ...
    if ellipses > 1:
        raise IndexError("an index can have only one ellipsis")
    if used > len(x._spec.shape):
        raise IndexError(f"too many indices: an array of shape {x.shape} has {x.ndim} axes, not {used}")
    return len(x._spec.shape) - used
