"""What every sparse array stores, and how the operations get at it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from numr.contract import DType
from numr.core.array import Array
from numr.core.device import Device
from numr.core.primitives.patterns import CANONICAL, SORTED
from numr.core.shapes import Shape
from numr.sparse.arguments import as_vector, plane_of
from numr.sparse.structure.assembly import as_triplets, assemble, settle_own, settle_triplets, transpose
from numr.sparse.structure.checking import survey, survey_triplets
from numr.sparse.structure.records import Lines, Triplets

if TYPE_CHECKING:
    from numr.sparse.base import sparray

#: The classes, by their formats. They add themselves.
FORMATS: dict[str, type[sparray]] = {}

_new = object.__new__


class SparseEfficiencyWarning(Warning):
    """An operation fills a sparse array, or rebuilds it for one entry."""

    __module__ = "numr.sparse"


class Stored:
    """A base of `sparray`.

    The dtypes, the device and the contiguity of the stored arrays are always right, and so is the length of
    `indptr`. Their other lengths and all their values are the user's to change.
    """

    __slots__ = ("__weakref__", "_entries", "_shape")

    format: ClassVar[str]
    #: `Triplets` for COO, and otherwise `Lines`.
    _entries: Any
    _shape: Shape

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def dtype(self) -> DType:
        return self._entries.data._spec.dtype

    @property
    def device(self) -> Device:
        return self._entries.data._spec.device

    @property
    def data(self) -> Array:
        """The stored values."""
        return self._entries.data

    @data.setter
    def data(self, values: Any) -> None:
        self._entries = self._entries.holding(as_vector(type(self).__name__, "data", values, self.device))

    @property
    def _plane(self) -> tuple[int, int]:
        return plane_of(self._shape)

    def _surveyed(self, name: str) -> tuple[Any, int]:
        """Return the entries as they are stored, checked, and how well they are ordered."""
        if self.format == "coo":
            return self._entries, survey_triplets(name, self._entries)
        return survey(name, self._entries)

    def _settled(self, name: str) -> Any:
        """Return the entries in this format and in canonical order. They may be the stored arrays."""
        entries, order = self._surveyed(name)
        if order == CANONICAL:
            return entries
        if self.format == "coo":
            return settle_triplets(name, entries, order)
        return settle_own(name, entries.copy(), order)

    def _lines(self, name: str, format: str) -> Lines:
        """Return the canonical rows for "csr", or columns for "csc". They may be the stored arrays."""
        if format == self.format:
            return self._settled(name)
        entries, order = self._surveyed(name)
        if self.format == "coo":
            return assemble(name, entries if format == "csr" else entries.T, order)
        return settle_own(name, transpose(entries), min(order, SORTED))

    def _triplets(self, name: str) -> Triplets:
        """Return the entries as they are stored, with their coordinates."""
        return self._as_triplets(self._surveyed(name)[0])

    def _as_triplets(self, entries: Any) -> Triplets:
        if self.format == "coo":
            return entries
        return as_triplets(entries) if self.format == "csr" else as_triplets(entries).T


def made_of(format: str, shape: Shape, entries: Lines | Triplets) -> Any:
    """Return the sparse array that stores these entries, without checking them."""
    array = _new(FORMATS[format])
    array._shape, array._entries = shape, entries
    return array
