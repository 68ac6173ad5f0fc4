"""Indexing by arrays and masks."""

from numr.ops.indexing import advanced as advanced
from numr.ops.indexing import at as at
from numr.ops.indexing import derivatives as derivatives
from numr.ops.indexing.binning import bincount, scatter_reduce
from numr.ops.indexing.positions import argwhere, flatnonzero, ix_, nonzero, ravel_multi_index, unravel_index
from numr.ops.indexing.putting import copyto, place, put, put_along_axis, putmask
from numr.ops.indexing.taking import choose, compress, extract, take, take_along_axis

__all__ = [
    "argwhere",
    "bincount",
    "choose",
    "compress",
    "copyto",
    "extract",
    "flatnonzero",
    "ix_",
    "nonzero",
    "place",
    "put",
    "put_along_axis",
    "putmask",
    "ravel_multi_index",
    "scatter_reduce",
    "take",
    "take_along_axis",
    "unravel_index",
]
