"""The methods that reduce a sparse array, or read a diagonal."""

from __future__ import annotations

from typing import Any, SupportsIndex

from numr import ops
from numr.contract import DTypeLike
from numr.core.array import Array, Axes
from numr.ops.reductions.arguments import Out
from numr.sparse import reductions
from numr.sparse.stored import Stored


class Summaries(Stored):
    """A base of `sparray`."""

    __slots__ = ()

    def sum(self, axis: Axes = None, dtype: DTypeLike | None = None, out: Out = None) -> Array:
        """Return the dense sums. Integers keep their dtype: each sum is exact, and is clamped to fit.

        >>> from numr.sparse import csr_array
        >>> csr_array([[1, 0], [2, 3]]).sum(axis=1)
        Array([1, 5])
        """
        return reductions.sum(self, axis, dtype, out)

    def mean(self, axis: Axes = None, dtype: DTypeLike | None = None, out: Out = None) -> Array:
        """Return the dense means of all elements, stored or not."""
        return reductions.mean(self, axis, dtype, out)

    def max(self, axis: Axes = None, out: None = None) -> Any:
        """Return the greatest element, stored or not. Along an axis the result is a 1-d `coo_array`.

        >>> from numr.sparse import csr_array
        >>> csr_array([[-1, 0], [-2, -3]]).max(axis=1).toarray()
        Array([ 0, -2])
        """
        return reductions.extreme("max", ops.maximum, self, axis, out)

    def min(self, axis: Axes = None, out: None = None) -> Any:
        """As `max`, for the least element."""
        return reductions.extreme("min", ops.minimum, self, axis, out)

    def nanmax(self, axis: Axes = None, out: None = None) -> Any:
        """As `max`, skipping NaN."""
        return reductions.extreme("nanmax", ops.fmax, self, axis, out)

    def nanmin(self, axis: Axes = None, out: None = None) -> Any:
        """As `min`, skipping NaN."""
        return reductions.extreme("nanmin", ops.fmin, self, axis, out)

    def argmax(self, axis: SupportsIndex | None = None, out: Out = None) -> Array:
        """Return the first position of the greatest element, stored or not, or of NaN."""
        return reductions.place_of_extreme("argmax", ops.maximum, self, axis, out)

    def argmin(self, axis: SupportsIndex | None = None, out: Out = None) -> Array:
        """Return the first position of the least element, stored or not, or of NaN."""
        return reductions.place_of_extreme("argmin", ops.minimum, self, axis, out)

    def count_nonzero(self, axis: Axes = None) -> Array:
        """Return how many elements are not zero. Unlike `nnz`, it looks at the values."""
        return reductions.count_nonzero(self, axis)

    def diagonal(self, k: SupportsIndex = 0) -> Array:
        """Return a dense copy of the elements `a[i, i + k]`.

        >>> from numr.sparse import csr_array
        >>> csr_array([[1, 0], [2, 3]]).diagonal(-1)
        Array([2])
        """
        return reductions.diagonal("diagonal", self, k)

    def trace(self, offset: SupportsIndex = 0) -> Array:
        """Return the sum of a diagonal."""
        return reductions.diagonal("trace", self, offset).sum()
