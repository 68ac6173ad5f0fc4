"""Changing the shape of a sparse array."""

from __future__ import annotations

import math
from typing import Any

from numr import ops
from numr.contract import int64
from numr.core.shapes import Shape, as_integers
from numr.sparse.arguments import as_sparse_shape, plane_of
from numr.sparse.stored import made_of
from numr.sparse.structure.records import Triplets, index_dtype


def _filled_in(given: Shape, old: Shape) -> Shape:
    size, known = math.prod(old), math.prod(x for x in given if x != -1)
    if given.count(-1) == 1 and known > 0:
        given = tuple(size // known if x == -1 else x for x in given)
    if math.prod(given) != size or min(given, default=0) < 0:
        raise ValueError(f"reshape: an array of shape {old} cannot take the shape {given}")
    return as_sparse_shape("reshape", given)


def reshape(a: Any, shape: Any, order: str = "C", copy: bool = False) -> Any:
    if order not in ("C", "F"):
        raise ValueError(f"reshape: the order must be 'C' or 'F', not {order!r}")
    if (shape := as_integers("reshape", shape, "the shape")) != a._shape:
        shape = _filled_in(shape, a._shape)
    if shape == a._shape:
        return a.copy() if copy else a
    if math.prod(shape) >= 2**63:
        raise ValueError(f"reshape: the elements of the shape {shape} cannot be numbered in int64")
    old, (height, width) = a._triplets("reshape"), plane_of(shape)
    old, length = (old, width) if order == "C" else (old.T, height)
    index = index_dtype(*shape, old.entries)
    slow, fast = ops.divmod(old.row.astype(int64) * old.width + old.col, max(length, 1))
    row, col = (slow, fast) if order == "C" else (fast, slow)
    return made_of(
        "coo", shape, Triplets(row.astype(index), col.astype(index), old.data.copy(), height, width)
    )


def stretched(a: Any, shape: Shape) -> Any:
    """Return the array broadcast to a shape, by repeating its one row or column."""
    if a._shape == shape:
        return a
    matrix = made_of(a.format, a._plane, a._entries)
    for axis, length in enumerate(plane_of(shape)):
        if matrix.shape[axis] != length:
            matrix = matrix[(*[slice(None)] * axis, ops.zeros(length, int, device=a.device))]
    return made_of(matrix.format, shape, matrix._entries)


def resize(a: Any, shape: Any) -> None:
    if len(shape := as_sparse_shape("resize", shape)) != a.ndim:
        raise ValueError(
            f"resize: the shape {shape} has another number of axes than {a.shape}; use reshape()"
        )
    old, (height, width) = a._triplets("resize"), plane_of(shape)
    inside, index = (old.row < height) & (old.col < width), index_dtype(*shape, old.entries)
    kept = Triplets(
        old.row[inside].astype(index), old.col[inside].astype(index), old.data[inside], height, width
    )
    a._entries, a._shape = made_of("coo", shape, kept).asformat(a.format)._entries, shape
