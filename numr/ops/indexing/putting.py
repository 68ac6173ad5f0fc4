"""Functions that write chosen elements of an array in place."""

from __future__ import annotations

from typing import SupportsIndex

import numpy as np

from numr.contract import bool_, can_cast, promote
from numr.core.array import Array, ArrayLike
from numr.core.late import ops
from numr.core.shapes import broadcasts_to
from numr.ops.casting import as_stored_value, assign
from numr.ops.conversion import as_operand
from numr.ops.indexing.arguments import as_indices, as_mask, as_mode, as_target, signed_for
from numr.ops.indexing.flat import in_place
from numr.ops.indexing.masks import copy_where, true_positions
from numr.ops.indexing.operations import scatter
from numr.ops.indexing.taking import indices_along, picked_along


def put(a: Array, ind: ArrayLike, v: ArrayLike, mode: str = "raise") -> None:
    """Write `v`, repeated as needed, at the row-major positions `ind`. `mode` is as for `take`.

    An index out of range leaves `a` unchanged.

    >>> a = ops.zeros(5, int)
    >>> put(a, [0, 2, -1], [7, 8])
    >>> a
    Array([7, 0, 8, 0, 7])
    """
    a, how = as_target("put", a), as_mode("put", mode)
    index = signed_for(how, as_indices("put", ind, a), a.size)
    values = as_stored_value("put", v, a)
    if values.size:
        scatter(in_place("put", a, index.reshape(-1), how), _cycled(values, index.size))


def _cycled(values: Array, count: int) -> Array:
    """Return the values in row-major order, repeated or cut to `count`. One value is left to broadcast."""
    flat = values.reshape(-1)
    if 1 < len(flat) < count:
        flat = ops.broadcast_to(flat, (-(-count // len(flat)), len(flat))).reshape(-1)
    return flat[:count]


def put_along_axis(arr: Array, indices: ArrayLike, values: ArrayLike, axis: SupportsIndex | None) -> None:
    """Write `values` to the elements that `take_along_axis` would read. The last write to one wins.

    >>> a = ops.zeros((2, 3), int)
    >>> put_along_axis(a, [[1], [2]], 9, axis=1)
    >>> a
    Array([[0, 9, 0],
           [0, 0, 9]])
    """
    name = "put_along_axis"
    arr = as_target(name, arr)
    stored = as_stored_value(name, values, arr)
    if axis is None:
        scatter(in_place(name, arr, indices_along(name, indices, arr, 1)), stored)
    else:
        scatter(picked_along(name, arr, indices, axis), stored)


def putmask(a: Array, /, mask: ArrayLike, values: ArrayLike) -> None:
    """Where the mask holds, write the value at the same row-major position. Too few values are repeated.

    >>> a = ops.zeros(5, int)
    >>> putmask(a, [0, 1, 1, 0, 1], [7, 8])
    >>> a
    Array([0, 8, 7, 0, 7])
    """
    a, where, stored = _masked_operands("putmask", a, mask, values)
    if stored.size and a.size:
        cycled = _cycled(stored, a.size)
        copy_where(a, where.reshape(a.shape), cycled.reshape(a.shape if len(cycled) > 1 else ()))


def place(arr: Array, mask: ArrayLike, vals: ArrayLike) -> None:
    """Write the values one after another where the mask holds. Too few values are repeated.

    >>> a = ops.zeros(5, int)
    >>> place(a, [0, 1, 1, 0, 1], [7, 8])
    >>> a
    Array([0, 7, 8, 0, 7])
    """
    arr, where, stored = _masked_operands("place", arr, mask, vals)
    if stored.size == 1:
        copy_where(arr, where.reshape(arr.shape), stored.reshape(()))
    elif (positions := true_positions(where, flat=True)).size:
        if stored.size == 0:
            raise ValueError(f"place: the mask selects {positions.size} elements, but there are no values")
        scatter(in_place("place", arr, positions), _cycled(stored, positions.size))


def _masked_operands(name: str, a: Array, mask: ArrayLike, values: ArrayLike) -> tuple[Array, Array, Array]:
    a = as_target(name, a)
    where = as_mask(mask, a)
    if where.size != a.size:
        raise ValueError(
            f"{name}: a mask of shape {where.shape} needs as many elements as the array's {a.shape}"
        )
    if isinstance(values, Array | np.ndarray) and values.ndim:
        values = as_operand(values, a)
        if not can_cast(values.dtype, a.dtype):
            raise TypeError(f"{name}: {values.dtype} values may not fit {a.dtype}; convert with astype()")
    return a, where, as_stored_value(name, values, a)


def copyto(dst: Array, src: ArrayLike, casting: str = "same_kind", where: ArrayLike = True) -> None:
    """Write `src`, broadcast, into `dst` wherever `where` holds, if the rule `casting` allows its dtype.

    >>> a = ops.zeros(3)
    >>> copyto(a, [1, 2, 3], where=[True, False, True])
    >>> a
    Array([1., 0., 3.])
    """
    dst = as_target("copyto", dst)
    if type(src) in (int, float, complex) and promote(dst.dtype, type(src)) is dst.dtype:
        src = as_stored_value("copyto", src, dst)
    values = as_operand(src, dst)
    if not can_cast(values.dtype, dst.dtype, casting):
        raise TypeError(
            f"copyto: {values.dtype} cannot be cast to {dst.dtype} under the rule {casting!r}; "
            "use astype(), or casting='unsafe'"
        )
    while values.ndim > dst.ndim and len(values) == 1:
        values = values.reshape(values.shape[1:])
    if not broadcasts_to(values.shape, dst.shape):
        raise ValueError(f"copyto: a value of shape {values.shape} does not fit the shape {dst.shape}")
    if where is True:
        return assign(dst, values)
    mask = as_operand(where, dst) if isinstance(where, Array | np.ndarray) else as_mask(where, dst)
    if mask.dtype is not bool_:
        raise TypeError(f"copyto: where must be an array of bool, not of {mask.dtype}; compare it with 0")
    if not broadcasts_to(mask.shape, dst.shape):
        raise ValueError(f"copyto: a mask of shape {mask.shape} does not fit the shape {dst.shape}")
    return copy_where(dst, mask, as_stored_value("copyto", values, dst))
