"""The formats that store each row, or each column, in one piece."""

from __future__ import annotations

from typing import Any, Self

from numr.contract import int64
from numr.core.array import Array
from numr.core.primitives.patterns import UNSORTED
from numr.sparse.arguments import as_indices, check_pointer_count
from numr.sparse.base import sparray
from numr.sparse.coordinate import coo_array
from numr.sparse.stored import FORMATS, made_of
from numr.sparse.structure.assembly import sort_own
from numr.sparse.structure.checking import last_pointer
from numr.sparse.structure.records import Lines, index_dtype


class _Compressed(sparray):
    __slots__ = ()

    _entries: Lines

    @property
    def nnz(self) -> int:
        """The number of stored entries, with explicit zeros and duplicates."""
        return last_pointer(self._entries.indptr)

    @property
    def indices(self) -> Array:
        """The column of each entry for CSR, and its row for CSC."""
        return self._entries.indices

    @indices.setter
    def indices(self, indices: Any) -> None:
        self._set_pattern(self.indptr, as_indices(type(self).__name__, "indices", indices, self.device))

    @property
    def indptr(self) -> Array:
        """Where each row of CSR, or each column of CSC, starts in `indices`; and then where the last ends."""
        return self._entries.indptr

    @indptr.setter
    def indptr(self, indptr: Any) -> None:
        pointers = as_indices(type(self).__name__, "indptr", indptr, self.device)
        check_pointer_count(type(self).__name__, pointers, self._entries.height)
        self._set_pattern(pointers, self.indices)

    @property
    def has_sorted_indices(self) -> bool:
        """Whether no index is below the one before it in its line. It is found afresh each time."""
        return self._surveyed("has_sorted_indices")[1] != UNSORTED

    @has_sorted_indices.setter
    def has_sorted_indices(self, _: bool) -> None:
        """Code written for SciPy sets it after editing the arrays, which is not needed here."""

    def sorted_indices(self) -> Self:
        """Return a copy whose lines are sorted. Duplicates stay."""
        lines, order = self._surveyed("sorted_indices")
        return made_of(
            self.format, self._shape, sort_own(lines.copy())[0] if order == UNSORTED else lines.copy()
        )

    def sort_indices(self) -> None:
        """Sort each line. Duplicates stay."""
        lines, order = self._surveyed("sort_indices")
        self._entries = sort_own(lines.copy())[0] if order == UNSORTED else lines

    def prune(self) -> None:
        """Drop what `indices` and `data` hold beyond the last pointer."""
        self._entries = self._surveyed("prune")[0]

    def _set_pattern(self, indptr: Array, indices: Array) -> None:
        if indptr.dtype is not indices.dtype or index_dtype(*self._shape, len(indices)) is int64:
            indptr, indices = indptr.astype(int64, copy=False), indices.astype(int64, copy=False)
        self._entries = self._entries._replace(indptr=indptr, indices=indices)


class csr_array(_Compressed):
    """A sparse array stored by rows: row `i` has the entries from `indptr[i]` up to `indptr[i + 1]`.

    Make it from a dense or a sparse array (SciPy's too), a shape, `(data, (row, col))` or
    `(data, indices, indptr)`. It shares their memory where it can, unless `copy` is true.

    >>> a = csr_array(([1.0, 2.0, 3.0], ([0, 1, 0], [2, 0, 2])))
    >>> a.indptr, a.indices, a.data
    (Array([0, 1, 2], dtype=int32), Array([2, 0], dtype=int32), Array([4., 2.]))
    """

    __slots__ = ()

    format = "csr"


class csc_array(_Compressed):
    """A sparse array stored by columns. It takes the same arguments as `csr_array`.

    >>> csc_array([[0, 7], [5, 0]]).data
    Array([5, 7])
    """

    __slots__ = ()

    format = "csc"

    def tocoo(self, copy: bool = True) -> coo_array:
        """Return the entries with their coordinates. As in SciPy, only CSC copies them by default."""
        return super().tocoo(copy)


FORMATS.update(csr=csr_array, csc=csc_array)
