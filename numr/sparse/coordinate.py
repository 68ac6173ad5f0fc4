"""The format that stores each entry with its coordinates."""

from __future__ import annotations

from typing import Any

from numr.contract import int64
from numr.core.array import Array
from numr.sparse.arguments import as_indices
from numr.sparse.base import sparray
from numr.sparse.stored import FORMATS
from numr.sparse.structure.records import Triplets, index_dtype


class coo_array(sparray):
    """A sparse array stored as triplets, in any order: `data[k]` is added at `row[k], col[k]`.

    Make it from a dense or a sparse array (SciPy's too), a shape, or `(data, (row, col))`. It shares their
    memory where it can, unless `copy` is true.

    >>> coo_array(([1, 2, 3], ([0, 1, 0], [1, 0, 1]))).toarray()
    Array([[0, 4],
           [2, 0]])
    """

    __slots__ = ()

    format = "coo"
    _entries: Triplets

    @property
    def nnz(self) -> int:
        """The number of stored entries, with explicit zeros and duplicates."""
        return self._entries.entries

    @property
    def row(self) -> Array:
        """The row of each entry. A vector's entries are all in row 0."""
        return self._entries.row

    @row.setter
    def row(self, row: Any) -> None:
        self._set_pattern(as_indices("coo_array", "row", row, self.device), self.col)

    @property
    def col(self) -> Array:
        """The column of each entry."""
        return self._entries.col

    @col.setter
    def col(self, col: Any) -> None:
        self._set_pattern(self.row, as_indices("coo_array", "col", col, self.device))

    @property
    def coords(self) -> tuple[Array, ...]:
        """The entries' indices along each axis."""
        return (self.row, self.col)[-self.ndim :]

    @coords.setter
    def coords(self, coords: Any) -> None:
        axes = [as_indices("coo_array", "coords", axis, self.device) for axis in coords]
        if len(axes) != self.ndim:
            raise ValueError(
                f"coo_array: {len(axes)} arrays of coordinates do not fit the shape {self.shape}"
            )
        self._set_pattern(axes[0] if self.ndim == 2 else axes[0] * 0, axes[-1])

    def _set_pattern(self, row: Array, col: Array) -> None:
        if row.dtype is not col.dtype or index_dtype(*self._shape, len(row), len(col)) is int64:
            row, col = row.astype(int64, copy=False), col.astype(int64, copy=False)
        self._entries = self._entries._replace(row=row, col=col)


FORMATS["coo"] = coo_array
