"""Joining, splitting, repeating and rearranging arrays."""

from numr.ops.manipulation.axes import (
    atleast_1d,
    atleast_2d,
    atleast_3d,
    broadcast_arrays,
    flip,
    fliplr,
    flipud,
    moveaxis,
    rollaxis,
    rot90,
)
from numr.ops.manipulation.blocks import block
from numr.ops.manipulation.editing import append, delete, insert, resize, trim_zeros
from numr.ops.manipulation.inspecting import isscalar, iterable, ndim, shape, size
from numr.ops.manipulation.joining import column_stack, concat, concatenate, dstack, hstack, stack, vstack
from numr.ops.manipulation.looping import apply_along_axis, ndenumerate, ndindex, vectorize
from numr.ops.manipulation.padding import pad
from numr.ops.manipulation.repeating import repeat, roll, tile
from numr.ops.manipulation.splitting import array_split, dsplit, hsplit, split, unstack, vsplit
from numr.ops.manipulation.windows import diagonal, sliding_window_view

__all__ = [
    "append",
    "apply_along_axis",
    "array_split",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "block",
    "broadcast_arrays",
    "column_stack",
    "concat",
    "concatenate",
    "delete",
    "diagonal",
    "dsplit",
    "dstack",
    "flip",
    "fliplr",
    "flipud",
    "hsplit",
    "hstack",
    "insert",
    "isscalar",
    "iterable",
    "moveaxis",
    "ndenumerate",
    "ndim",
    "ndindex",
    "pad",
    "repeat",
    "resize",
    "roll",
    "rollaxis",
    "rot90",
    "shape",
    "size",
    "sliding_window_view",
    "split",
    "stack",
    "tile",
    "trim_zeros",
    "unstack",
    "vectorize",
    "vsplit",
    "vstack",
]
