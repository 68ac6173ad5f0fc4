"""`x[index]` and `x[index] = value`, where the index holds arrays, lists or masks."""

from __future__ import annotations

import math
import operator
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from numr.contract import bool_
from numr.core.apply import apply
from numr.core.array import Array, ArrayLike, Scalar
from numr.core.errors import raise_if_late
from numr.core.primitives.indexing import Selection
from numr.core.shapes import broadcasts_to
from numr.core.tracing import Traced
from numr.ops.casting import as_stored_value
from numr.ops.conversion import asarray
from numr.ops.indexing.arguments import as_index_operand
from numr.ops.indexing.masks import assign_true, coordinates, copy_where, select_true, true_positions
from numr.ops.indexing.mirrors import Mirror
from numr.ops.indexing.operations import (
    GATHER,
    Picked,
    SelectionError,
    gather,
    out_of_range,
    scatter,
    selection_of,
)

_ALL = slice(None)
#: One value is written through a mask in a pass over all of `x`, unless each bool stands for more elements.
_MOST_MASKED_TOGETHER = 8

#: What a part of an index is: the ndim of integers, minus that of a mask, `...`, ":", or else its type.
_Kind: TypeAlias = object


def read(x: Array, index: tuple[Any, ...]) -> Array:
    """Return a copy of the elements that the index selects."""
    # The two commonest indices, one mask and one array of integers, take the fewest Python frames.
    if len(index) == 1 and (shape := x._spec.shape):
        part = index[0]
        if type(part) is not Array:
            index = (part := _classified(part, x),)
        if type(part) is Array and (own := part._spec).dtype is bool_:
            if own.shape == shape or own.shape == shape[:1]:
                return select_true(x, part)
        elif type(part) is Array and own.dtype.kind in "iu":
            selection = selection_of(len(shape), (0,), len(own.shape), 0)
            try:
                return apply(GATHER, selection, x, part)
            except SelectionError as status:
                raise out_of_range(Picked("index", x, selection, index, (0,)), status) from None
    view, arrays, plan = _split(x, index)
    if plan.is_one_mask and plan.axes[0] == 0 and arrays[0].shape in (view.shape, view.shape[:1]):
        return select_true(view, arrays[0])
    result = gather(_picked("index", view, arrays, plan))
    if type(result) is Traced and all(isinstance(part, Scalar) for part in arrays):
        result._owner.mirror = Mirror(x, index)
    return result


def write(x: Array, index: tuple[Any, ...], value: ArrayLike) -> None:
    """Write the value, broadcast and cast, to the elements that the index selects. The last write wins."""
    part, values = index[0], as_stored_value("assignment", value, x)
    if len(index) == 1 and type(part) is Array and (shape := x._spec.shape):
        own = part._spec
        if own.dtype is bool_ and own.shape == shape and not values._spec.shape:
            copy_where(x, part, values)
            return
        if own.dtype.kind in "iu" and own.shape:
            scatter(
                Picked("assignment", x, selection_of(len(shape), (0,), len(own.shape), 0), index, (0,)),
                values,
            )
            return
    view, arrays, plan = _split(x, index)
    if not (plan.is_one_mask and _writes_through_mask(view, arrays[0], plan.axes[0], values)):
        scatter(_picked("assignment", view, arrays, plan), values)


def pick(name: str, x: Array, index: tuple[Any, ...]) -> Picked:
    """Return the elements that any index selects, whether it holds arrays or not."""
    return _picked(name, *_split(x, index))


def _writes_through_mask(view: Array, mask: Array, axis: int, values: Array) -> bool:
    """Write without listing the mask's positions, if that is quicker, and return whether it was done."""
    after = view.ndim - mask.ndim - axis
    # A recorded mask has no positions to list, and needs none if each of them gets the same.
    if isinstance(mask, Traced) and values.ndim <= after and broadcasts_to(values.shape, view.shape):
        copy_where(view, mask[(..., *[None] * after)], values)
        return True
    if values.size != 1:
        return mask.shape == view.shape and assign_true(view, mask, values)
    if not (0 < view.size <= _MOST_MASKED_TOGETHER * mask.size or isinstance(mask, Traced)):
        return False
    copy_where(view, mask[(..., *[None] * after)] if after else mask, values.reshape(()))
    return True


class _Plan(NamedTuple):
    """How any index whose parts are of certain kinds splits into a view and the arrays that subscript it."""

    #: The view's index, as places among the parts followed by `:`, None and `...`. Empty if it is all of `x`.
    basic: tuple[int, ...]
    #: The places of the arrays, masks and bools among the parts.
    arrays: tuple[int, ...]
    #: The first axis that each of those subscripts, in the view and in `x`.
    axes: tuple[int, ...]
    first_named: tuple[int, ...]
    #: The axis of `x` for each index array of the selection, in which a mask is its coordinates.
    named: tuple[int, ...]
    selection: Selection
    has_bools: bool
    is_one_mask: bool


def _split(x: Array, index: tuple[Any, ...]) -> tuple[Array, list[Array], _Plan]:
    """Return the view that the basic parts of an index give, and the arrays that subscript that view."""
    parts, kinds = [], list[_Kind]()
    for part in index:
        if type(part) is slice:
            kinds.append(":" if part.start is part.stop is part.step is None else slice)
        else:
            if type(part) is not Array or not part._spec.shape or part._spec.dtype.kind not in "biu":
                part = _classified(part, x)
            if isinstance(part, Array):
                kinds.append(-len(part._spec.shape) if part._spec.dtype is bool_ else len(part._spec.shape))
            else:
                kinds.append(part if part is ... else type(part))
        parts.append(part)
    if (plan := _plan(len(x._spec.shape), *kinds)) is None:
        return _split(x, (True, *parts))
    arrays = [*map(parts.__getitem__, plan.arrays)]
    if plan.has_bools:
        arrays = [_checked(part, x, axis) for part, axis in zip(arrays, plan.first_named, strict=True)]
    if plan.basic:
        parts += _ALL, None, ...
        x = x[tuple(map(parts.__getitem__, plan.basic))]
    return x, arrays, plan


@lru_cache(maxsize=1024)
def _plan(ndim: int, *kinds: _Kind) -> _Plan | None:
    """Return None for an index that has no array, mask or bool."""
    spare, (whole, new, rest) = _spare_axes(kinds, ndim), range(len(kinds), len(kinds) + 3)
    basic = arrays = axes = first_named = indexed = named = tuple[int, ...]()
    axis = own = index_ndim = 0
    for at, kind in enumerate(kinds):
        taken = spare if kind is ... else _axes_taken(kind)
        if isinstance(kind, int) or kind is bool:
            # A lone bool selects all or none of a new axis.
            count = max(taken, 1)
            arrays, axes, first_named = (*arrays, at), (*axes, axis), (*first_named, own)
            indexed += tuple(range(axis, axis + count))
            named += tuple(range(own, own + count))
            index_ndim = max(index_ndim, kind if isinstance(kind, int) and kind >= 0 else 1)
            basic += (whole,) * taken or (new,)
        else:
            count = spare if kind is ... else int(kind is not int)
            basic += (whole,) * count if kind in (..., ":") else (at,)
        axis, own = axis + count, own + taken
    if not arrays:
        return None
    # Beside arrays, an integer counts as one. Arrays that are not all adjacent put their axes first.
    advanced = [at for at, kind in enumerate(kinds) if at in arrays or kind is int]
    place = axes[0] if advanced[-1] - advanced[0] < len(advanced) else 0
    masks = sum(isinstance(kind, int) and kind < 0 for kind in kinds)
    has_bools, is_one_mask = masks > 0 or bool in kinds, masks == len(arrays) == 1
    selection = selection_of(axis + ndim - own, indexed, index_ndim, place)
    basic = () if set(basic) == {whole} else (*basic, rest)
    return _Plan(basic, arrays, axes, first_named, named, selection, has_bools, is_one_mask)


def _picked(name: str, view: Array, arrays: list[Array], plan: _Plan) -> Picked:
    if not plan.has_bools:
        return Picked(name, view, plan.selection, arrays, plan.named)
    mask = arrays[0]
    if plan.is_one_mask and mask.ndim > 1 and mask.size and type(view) is Array and view.flags.c_contiguous:
        first, end = plan.axes[0], plan.axes[0] + mask.ndim
        view = view.reshape(*view.shape[:first], math.prod(mask.shape), *view.shape[end:])
        selection = selection_of(view.ndim, (first,), 1, len(plan.selection.kept) - plan.selection.trailing)
        return Picked(name, view, selection, [true_positions(mask, flat=True)], plan.first_named)
    indices = [index for x in arrays for index in (coordinates(x) if x._spec.dtype is bool_ else (x,))]
    return Picked(name, view, plan.selection, indices, plan.named)


def _checked(part: Array | bool, x: Array, axis: int) -> Array:
    """Return a bool as the indices of a new axis. Refuse a mask that does not match `x` from `axis` on."""
    if isinstance(part, bool):
        return asarray(np.zeros(int(part), np.int64), device=x.device)
    for at, length in enumerate(part._spec.shape if part._spec.dtype is bool_ else (), axis):
        if length not in (0, x._spec.shape[at]):
            raise IndexError(
                f"a mask of shape {part.shape} does not match an array of shape {x.shape}: "
                f"axis {at} has size {x.shape[at]}, and the mask has {length} there"
            )
    return part


def _classified(part: Any, x: Array) -> Any:
    """Return a part of an index as a basic one, a Python bool, or an Array that has axes or is recorded."""
    if part is None or part is ... or type(part) in (slice, int, bool):
        return part
    array = part
    if type(part) is not Array:
        if getattr(part, "ndim", None) is None and hasattr(part, "__index__"):
            return operator.index(part)
        try:
            array = as_index_operand(part, x)
        except (TypeError, OverflowError) as error:
            raise_if_late()
            raise IndexError(f"this {type(part).__name__} cannot be an index: {error}") from None
    if array._spec.dtype.kind not in "biu":
        raise IndexError(f"an array of indices holds integers or bools, not {array.dtype}; use astype(int)")
    is_recorded_integer = isinstance(array, Traced) and array.dtype is not bool_
    return array if array._spec.shape or is_recorded_integer else array.item()


def _axes_taken(kind: _Kind) -> int:
    return max(-kind, 1) if isinstance(kind, int) else int(kind in (":", slice, int))


def _spare_axes(kinds: tuple[_Kind, ...], ndim: int) -> int:
    """Return how many axes an ellipsis would stand for."""
    if kinds.count(...) > 1:
        raise IndexError("an index can have only one ellipsis")
    if (used := sum(map(_axes_taken, kinds))) > ndim:
        raise IndexError(f"too many indices: the array has {ndim} axes, not {used}")
    return ndim - used
