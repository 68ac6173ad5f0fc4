"""The two ways to store entries. All their arrays are contiguous vectors, with one dtype for indices."""

from __future__ import annotations

from typing import NamedTuple

from numr import ops
from numr.contract import DType, bool_, int32, int64
from numr.core.array import Array
from numr.core.primitives.patterns import MOST_INT32 as MOST_INT32
from numr.core.tracing import Traced


class Lines(NamedTuple):
    """The rows of a CSR array, or the columns of a CSC one.

    Lines are *checked* if `indptr` rises from 0 to the length of `indices` and `data`, and each index is
    below `width`. They are *canonical* if the indices also rise strictly along each line.
    """

    indptr: Array
    indices: Array
    data: Array
    width: int

    @property
    def height(self) -> int:
        return self.indptr._spec.shape[0] - 1

    @property
    def entries(self) -> int:
        return self.indices._spec.shape[0]

    def holding(self, data: Array) -> Lines:
        return Lines(self.indptr, self.indices, data, self.width)

    def indexed_by(self, index: DType) -> Lines:
        if index is self.indices._spec.dtype:
            return self
        return Lines(self.indptr.astype(index), self.indices.astype(index), self.data, self.width)

    def widened_for(self, *sizes: int) -> Lines:
        return self if max(sizes) <= MOST_INT32 else self.indexed_by(int64)

    def copy(self) -> Lines:
        return Lines(self.indptr.copy(), self.indices.copy(), self.data.copy(), self.width)


class Triplets(NamedTuple):
    """Entries in any order. They are *checked* if the lengths agree and all lie within the shape."""

    row: Array
    col: Array
    data: Array
    height: int
    width: int

    @property
    def entries(self) -> int:
        return self.data._spec.shape[0]

    @property
    def T(self) -> Triplets:
        return Triplets(self.col, self.row, self.data, self.width, self.height)

    def holding(self, data: Array) -> Triplets:
        return Triplets(self.row, self.col, data, self.height, self.width)

    def where(self, mask: Array) -> Triplets:
        return Triplets(self.row[mask], self.col[mask], self.data[mask], self.height, self.width)

    def copy(self) -> Triplets:
        return Triplets(self.row.copy(), self.col.copy(), self.data.copy(), self.height, self.width)


def worth_storing(values: Array) -> Array:
    """Return where the values are not zero. A traced one may become anything, so each of those is stored."""
    if isinstance(values, Traced):
        return ops.ones(values.shape, bool_, device=values.device)
    return values.astype(bool_, copy=False)


def index_dtype(*sizes: int) -> DType:
    """Return the dtype of the indices of an array with these sides and this many entries."""
    return int32 if max(sizes) <= MOST_INT32 else int64
