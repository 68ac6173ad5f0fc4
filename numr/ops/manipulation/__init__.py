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
from numr.ops.manipulation.joining import column_stack, concat, concatenate, dstack, hstack, stack, vstack
from numr.ops.manipulation.repeating import repeat, roll, tile
from numr.ops.manipulation.windows import diagonal, sliding_window_view

__all__ = [
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast_arrays",
    "column_stack",
    "concat",
    "concatenate",
    "diagonal",
    "dstack",
    "flip",
    "fliplr",
    "flipud",
    "hstack",
    "moveaxis",
    "repeat",
    "roll",
    "rollaxis",
    "rot90",
    "sliding_window_view",
    "stack",
    "tile",
    "vstack",
]
