"""The base of the sparse arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from numr.contract import DTypeLike
from numr.core.array import Array
from numr.core.device import Device, DeviceLike
from numr.sparse.arguments import dtype_on
from numr.sparse.forms import check_axes, construct
from numr.sparse.products import Products
from numr.sparse.stored import FORMATS, made_of
from numr.sparse.structure.dense import to_dense

if TYPE_CHECKING:
    from numr.sparse.compressed import csc_array, csr_array
    from numr.sparse.coordinate import coo_array


class sparray(Products):
    """What `csr_array`, `csc_array` and `coo_array` have in common. Duplicate entries mean their sum."""

    __slots__ = ()

    def __init__(
        self,
        arg1: Any,
        shape: Any = None,
        dtype: DTypeLike | None = None,
        copy: bool = False,
        *,
        device: DeviceLike | None = None,
    ) -> None:
        if not hasattr(self, "format"):
            raise TypeError("sparray is only a base class; make a csr_array, a csc_array or a coo_array")
        self._shape, self._entries = construct(self.format, arg1, shape, dtype, copy, device)

    @property
    def nnz(self) -> int:
        """The number of stored entries, with explicit zeros and duplicates."""
        raise NotImplementedError

    @property
    def T(self) -> sparray:
        """The transpose, which shares this array's memory."""
        if len(self._shape) == 1:
            return self
        if self.format == "coo":
            return made_of("coo", self._shape[::-1], self._entries.T)
        return made_of("csc" if self.format == "csr" else "csr", self._shape[::-1], self._entries)

    def copy(self) -> Self:
        """Return an array that shares no memory with this one."""
        return made_of(self.format, self._shape, self._entries.copy())

    def astype(self, dtype: DTypeLike, casting: str = "unsafe", copy: bool = True) -> Self:
        """Return the array in another dtype. Duplicates are summed first."""
        wanted = dtype_on(self.device, dtype)
        if wanted is self.dtype:
            return self.copy() if copy else self
        entries = self._settled("astype").copy()
        return made_of(self.format, self._shape, entries.holding(entries.data.astype(wanted)))

    def to_device(self, device: DeviceLike, /) -> Self:
        """Return the array on `device`: itself, if it is there already."""
        if Device(device) is self.device:
            return self
        moved = (x.to_device(device) if isinstance(x, Array) else x for x in self._entries)
        return made_of(self.format, self._shape, self._entries._make(moved))

    def asformat(self, format: str | None, copy: bool = False) -> Any:
        """Return the array as "csr", "csc" or "coo". None keeps its format."""
        if format is None or format == self.format:
            return self.copy() if copy else self
        if format not in FORMATS:
            raise ValueError(f"asformat: the format must be 'csr', 'csc' or 'coo', not {format!r}")
        name = f"to{format}"
        if format == "coo":
            triplets = self._triplets(name)
            return made_of(format, self._shape, triplets.copy() if copy else triplets)
        check_axes(name, format, self._shape)
        return made_of(format, self._shape, self._lines(name, format))

    def tocsr(self, copy: bool = False) -> csr_array:
        """Return the array by rows. From another format, that sorts it and sums duplicates."""
        return self.asformat("csr", copy)

    def tocsc(self, copy: bool = False) -> csc_array:
        """Return the array by columns. From another format, that sorts it and sums duplicates."""
        return self.asformat("csc", copy)

    def tocoo(self, copy: bool = False) -> coo_array:
        """Return the entries with their coordinates, in their stored order."""
        return self.asformat("coo", copy)

    def toarray(self) -> Array:
        """Return the dense array."""
        if self.format == "csc":
            return to_dense(self._settled("toarray")).T
        dense = to_dense(self._lines("toarray", "csr"))
        return dense if len(self._shape) == 2 else dense[0]
