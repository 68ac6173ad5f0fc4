"""The NumPy namespace, one file for each topic. Internal: `numr` exports its public part."""

from numr.ops.conversion import array, asarray
from numr.ops.creation import (
    arange,
    empty,
    empty_like,
    eye,
    full,
    full_like,
    linspace,
    ones,
    ones_like,
    zeros,
    zeros_like,
)
from numr.ops.indexing import get_item, set_item
from numr.ops.views import (
    broadcast_shapes,
    broadcast_to,
    expand_dims,
    matrix_transpose,
    ravel,
    reshape,
    squeeze,
    swapaxes,
    transpose,
)

__all__ = [
    "arange",
    "array",
    "asarray",
    "broadcast_shapes",
    "broadcast_to",
    "empty",
    "empty_like",
    "expand_dims",
    "eye",
    "full",
    "full_like",
    "get_item",
    "linspace",
    "matrix_transpose",
    "ones",
    "ones_like",
    "ravel",
    "reshape",
    "set_item",
    "squeeze",
    "swapaxes",
    "transpose",
    "zeros",
    "zeros_like",
]
