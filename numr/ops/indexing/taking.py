"""Functions that copy chosen elements out of an array."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, SupportsIndex

from numr.contract import is_integer, promote
from numr.core.array import Array, ArrayLike
from numr.core.late import ops
from numr.core.primitives.indexing import Mode, Selection
from numr.core.shapes import broadcast_together, normalize_axis
from numr.core.tracing import Traced
from numr.ops.checks import checked, refuse
from numr.ops.conversion import as_operand, asarray
from numr.ops.indexing.arguments import as_index_operand, as_indices, as_mask, as_mode, signed_for
from numr.ops.indexing.flat import to_read
from numr.ops.indexing.masks import select_true, true_positions
from numr.ops.indexing.operations import Picked, gather, selection_along, selection_of
from numr.ops.indexing.positions import is_any_outside
from numr.ops.mapping import PYTHON_SCALARS
from numr.ops.meeting import met
from numr.ops.operands import first_array, promotable
from numr.ops.outputs import deliver
from numr.ops.reductions.arguments import Out


def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: SupportsIndex | None = None,
    out: Out = None,
    mode: str = "raise",
) -> Array:
    """Return the slices of `a` at `indices` along `axis`, or its elements in row-major order.

    An index outside the axis is an IndexError, or is brought inside by `mode` "wrap" or "clip".

    >>> take([[1, 2, 3], [4, 5, 6]], [2, 0], axis=1)
    Array([[3, 1],
           [6, 4]])
    >>> take([10, 20, 30], [-1, 7], mode="clip")
    Array([10, 30])
    """
    a, how = as_operand(a, indices), as_mode("take", mode)
    return deliver(
        "take", _taken("take", a, as_indices("take", indices, a), _axis_of("take", a, axis), how), out
    )


def _axis_of(name: str, a: Array, axis: SupportsIndex | None) -> int | None:
    """A 0-d array counts as a vector of one element."""
    if axis is None:
        return None
    along = normalize_axis(name, axis, a.shape or (1,))
    return along if a.shape else None


def _taken(name: str, a: Array, index: Array, axis: int | None, mode: Mode = "raise") -> Array:
    if axis is None:
        return gather(to_read(name, a, signed_for(mode, index, a.size), mode))
    selection = selection_of(a.ndim, (axis,), index.ndim, axis, mode)
    return gather(Picked(name, a, selection, (signed_for(mode, index, a.shape[axis]),), (axis,)))


def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: SupportsIndex | None = -1) -> Array:
    """Look up, in each line of `arr` along `axis`, the matching line of `indices`.

    >>> take_along_axis([[10, 30, 20], [60, 40, 50]], [[1], [0]], axis=1)
    Array([[30],
           [60]])
    """
    name, arr = "take_along_axis", as_operand(arr, indices)
    if axis is None:
        return gather(to_read(name, arr, indices_along(name, indices, arr, 1)))
    return gather(picked_along(name, arr, indices, axis))


def picked_along(name: str, x: Array, indices: ArrayLike, axis: SupportsIndex) -> Picked:
    axis = normalize_axis(name, axis, x.shape)
    return Picked(name, x, selection_along(x.ndim, axis), (indices_along(name, indices, x, x.ndim),), (axis,))


def indices_along(name: str, indices: ArrayLike, x: Array, ndim: int) -> Array:
    index = as_index_operand(indices, x)
    if not is_integer(index.dtype):
        raise IndexError(f"{name}: the indices must be integers, not {index.dtype}; convert with astype(int)")
    if index.ndim != ndim:
        shape = x.shape if ndim == x.ndim else (x.size,)
        raise ValueError(f"{name}: indices of shape {index.shape} need as many axes as the array's {shape}")
    return index


def compress(condition: ArrayLike, a: ArrayLike, axis: SupportsIndex | None = None, out: Out = None) -> Array:
    """Return the slices of `a` along `axis` where a 1-d condition holds. A short one is false beyond its end.

    >>> compress([False, True], [[1, 2, 3], [4, 5, 6]], axis=1)
    Array([[2],
           [5]])
    """
    a = as_operand(a, condition)
    mask = as_mask(condition, a)
    if mask.ndim != 1:
        raise ValueError(f"compress: the condition must have one axis, but its shape is {mask.shape}")
    along = _axis_of("compress", a, axis)
    if mask.shape == a.shape[:1] and (along == 0 or a.ndim == 1):
        return deliver("compress", select_true(a, mask), out)
    return deliver("compress", _taken("compress", a, true_positions(mask, flat=True), along), out)


def extract(condition: ArrayLike, arr: ArrayLike) -> Array:
    """Return the elements of `arr` where the condition holds, with both read in row-major order.

    >>> extract([[1, 0], [0, 1]], [[5, 6], [7, 8]])
    Array([5, 8])
    """
    arr = as_operand(arr, condition)
    mask = as_mask(condition, arr)
    if mask.size == arr.size and arr.ndim:
        return select_true(arr, mask.reshape(arr.shape))
    return _taken("extract", arr, true_positions(mask, flat=True), None)


def choose(
    a: ArrayLike, choices: ArrayLike | Sequence[ArrayLike], out: Out = None, mode: str = "raise"
) -> Array:
    """Return `choices[a[i]][i]` at each place `i`, after broadcasting. There may be any number of choices.

    >>> choose([1, 0, 1], [[1, 2, 3], -1])
    Array([-1,  2, -1])
    """
    how = as_mode("choose", mode)
    table = _stacked(choices, a)
    index = signed_for(how, as_indices("choose", a, table), len(table))
    ndim = len(broadcast_together("choose", [index.shape, table.shape[1:]]))
    if how == "raise" and isinstance(index, Traced):
        problem = f"choose: an index is negative, or beyond the {len(table)} choices"
        index = checked(index, is_any_outside(index, len(table)), refuse, problem)
    elif how == "raise" and index.size and not 0 <= int(index.min()) <= int(index.max()) < len(table):
        found = f"{index.min()} to {index.max()}"
        raise ValueError(f"choose: the indices run from {found}, but there are {len(table)} choices")
    kept = tuple((axis, axis + ndim - table.ndim) for axis in range(1, table.ndim))
    picked = Picked("choose", table, Selection((0,), kept, ndim, 0, how), (index,), (0,))
    return deliver("choose", gather(picked), out)


def _stacked(choices: Any, beside: object) -> Array:
    """Return the choices along the first axis of one array."""
    if isinstance(choices, list | tuple) and choices:
        beside = first_array((beside, *choices))
        parts = [x if type(x) in PYTHON_SCALARS else as_operand(x, beside) for x in choices]
        device = as_operand(False, beside).device
        dtype = promote(*map(promotable, parts), default_float=device._backend.default_float)
        if dtype not in device._backend.dtypes:
            dtype = ops.result_type(*met(choices, [as_operand(x, beside) for x in parts]))
        shape = broadcast_together("choose", [getattr(x, "shape", ()) for x in parts])
        if not shape and not any(isinstance(x, Array) for x in parts):
            return asarray(parts, dtype, device=device)
        table = ops.empty((len(parts), *shape), dtype, device=device)
        for at, part in enumerate(parts):
            table[at] = part
        return table
    table = as_operand(choices, beside)
    if table.ndim == 0 or len(table) == 0:
        raise ValueError("choose: there must be a sequence of at least one choice")
    return table
