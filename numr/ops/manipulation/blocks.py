"""An array from nested lists of blocks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from numr import ops
from numr.contract import promote
from numr.core.apply import apply_view
from numr.core.array import Array
from numr.core.shapes import Shape
from numr.ops.casting import assign
from numr.ops.manipulation.axes import with_leading_axes
from numr.ops.manipulation.operands import as_pieces
from numr.ops.views import SLICE

#: Each block, with the index of its first element in the whole.
Placed = list[tuple[Array, list[int]]]


def block(arrays: Any) -> Array:
    """Return the array whose blocks are in nested lists: the innermost run along the last axis.

    >>> block([[1, 2], [ops.zeros((1, 2), int)]])
    Array([[1, 2],
           [0, 0]])
    """
    depths, leaves = zip(*_leaves(arrays, 0), strict=True)
    if len(set(depths)) > 1:
        raise ValueError(
            f"block: all blocks must be nested equally deep, not {min(depths)} and {max(depths)}"
        )
    blocks = as_pieces(leaves)
    ndim = max(depths[0], *(x.ndim for x in blocks))
    shape, placed = _lay_out(arrays, (with_leading_axes(x, ndim) for x in blocks), ndim - depths[0])
    dtype = promote(*{x.dtype for x in blocks}, default_float=blocks[0]._spec.default_float)
    result = ops.empty(shape, dtype, device=blocks[0].device)
    for piece, corner in placed:
        region = (slice(first, first + length) for first, length in zip(corner, piece.shape, strict=True))
        assign(apply_view(SLICE, (*region, ...), result), piece)
    return result


def _leaves(nested: Any, depth: int) -> Iterator[tuple[int, Any]]:
    if isinstance(nested, tuple):
        raise TypeError("block: blocks are arranged in lists, not in tuples")
    if not isinstance(nested, list):
        yield depth, nested
    elif not nested:
        raise ValueError("block: a list of blocks must not be empty")
    else:
        for part in nested:
            yield from _leaves(part, depth + 1)


def _lay_out(nested: Any, blocks: Iterator[Array], axis: int) -> tuple[Shape, Placed]:
    """Return the shape of these blocks, whose outermost list runs along `axis`, and their places in it."""
    if not isinstance(nested, list):
        piece = next(blocks)
        return piece.shape, [(piece, [0] * piece.ndim)]
    parts = [_lay_out(part, blocks, axis + 1) for part in nested]
    first, length = parts[0][0], 0
    for shape, placed in parts:
        if (shape[:axis], shape[axis + 1 :]) != (first[:axis], first[axis + 1 :]):
            raise ValueError(f"block: the shapes {first} and {shape} cannot be joined along axis {axis}")
        for _, corner in placed:
            corner[axis] = length
        length += shape[axis]
    return (*first[:axis], length, *first[axis + 1 :]), [x for _, placed in parts for x in placed]
