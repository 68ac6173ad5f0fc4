"""The base of the sparse arrays."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NoReturn, Self, SupportsIndex

from numr.contract import DTypeLike, can_cast
from numr.core.array import Array
from numr.core.device import Device, DeviceLike
from numr.core.primitives.patterns import CANONICAL
from numr.core.shapes import as_integers
from numr.ops.outputs import deliver
from numr.ops.reductions.arguments import Out
from numr.sparse import assignment, exchange, indexing, reshaping
from numr.sparse.arguments import dtype_on
from numr.sparse.arithmetic import drop_zeros, map_values, nonzeros_of
from numr.sparse.forms import check_axes, checked_format, construct
from numr.sparse.operators import Operators
from numr.sparse.patterns import Pattern
from numr.sparse.products import Products
from numr.sparse.stored import made_of
from numr.sparse.structure.dense import to_dense
from numr.sparse.summaries import Summaries

if TYPE_CHECKING:
    from numr.sparse.compressed import csc_array, csr_array
    from numr.sparse.coordinate import coo_array


class sparray(Operators, Products, Summaries):
    """What `csr_array`, `csc_array` and `coo_array` have in common. Duplicate entries mean their sum.

    Under `grad` and `record` the pattern is fixed, and so a traced value is stored even where it is zero.
    """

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
    def size(self) -> int:
        """The same as `nnz`, as in SciPy."""
        return self.nnz

    @property
    def has_canonical_format(self) -> bool:
        """Whether the entries are in order and have no duplicates. It is found afresh each time."""
        return self._surveyed("has_canonical_format")[1] == CANONICAL

    @has_canonical_format.setter
    def has_canonical_format(self, _: bool) -> None:
        """Code written for SciPy sets it after editing the arrays, which is not needed here."""

    @property
    def T(self) -> sparray:
        """The transpose, which shares this array's memory."""
        if len(self._shape) == 1:
            return self
        if self.format == "coo":
            return made_of("coo", self._shape[::-1], self._entries.T)
        return made_of("csc" if self.format == "csr" else "csr", self._shape[::-1], self._entries)

    @property
    def mT(self) -> sparray:
        """The same as `T`, but only for a matrix."""
        if len(self._shape) == 1:
            raise ValueError(f"mT: needs a matrix, but the shape is {self._shape}")
        return self.T

    def transpose(self, axes: Any = None, copy: bool = False) -> sparray:
        """Return the transpose. That of CSR is CSC, so it needs no copy."""
        if axes is not None and as_integers("transpose", axes, "the axes") != (1, 0)[-self.ndim :]:
            raise ValueError(f"transpose: a sparse array can only reverse its axes, not order them as {axes}")
        return self.T.copy() if copy else self.T

    def reshape(self, *shape: Any, order: str = "C", copy: bool = False) -> sparray:
        """Return the elements in another shape of one or two axes, as a `coo_array`."""
        return reshaping.reshape(self, shape[0] if len(shape) == 1 else shape, order, copy)

    def resize(self, *shape: Any) -> None:
        """Change the shape in place. Entries keep their coordinates, and those outside are dropped."""
        reshaping.resize(self, shape[0] if len(shape) == 1 else shape)

    def copy(self) -> Self:
        """Return an array that shares no memory with this one."""
        return made_of(self.format, self._shape, self._entries.copy())

    def astype(self, dtype: DTypeLike, casting: str = "unsafe", copy: bool = True) -> Self:
        """Return the array in another dtype. Duplicates are summed first."""
        wanted = dtype_on(self.device, dtype)
        if wanted is self.dtype:
            return self.copy() if copy else self
        if not can_cast(self.dtype, wanted, casting):
            raise TypeError(f"astype: {self.dtype} cannot be cast to {wanted} under the rule {casting!r}")
        return map_values("astype", self, lambda values: values.astype(wanted))

    def to_device(self, device: DeviceLike, /) -> Self:
        """Return the array on `device`: itself, if it is there already."""
        if Device(device) is self.device:
            return self
        moved = (x.to_device(device) if isinstance(x, Array) else x for x in self._entries)
        return made_of(self.format, self._shape, self._entries._make(moved))

    def asformat(self, format: str | None, copy: bool = False) -> Any:
        """Return the array as "csr", "csc" or "coo". None keeps its format."""
        if (format := checked_format("asformat", format, self.format)) == self.format:
            return self.copy() if copy else self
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

    def toarray(self, order: str | None = None, out: Out = None) -> Array:
        """Return the dense array. By default it is column-major for CSC, and otherwise row-major."""
        if order not in (None, "C", "F"):
            raise ValueError(f"toarray: the order must be 'C' or 'F', not {order!r}")
        if len(self._shape) == 1:
            dense = to_dense(self._lines("toarray", "csr"))[0]
        elif order == "F" or (order is None and self.format == "csc"):
            dense = to_dense(self._lines("toarray", "csc")).T
        else:
            dense = to_dense(self._lines("toarray", "csr"))
        return deliver("toarray", dense, out)

    todense = toarray

    def to_scipy(self) -> Any:
        """Return SciPy's array of the same format, which on the CPU shares this one's memory.

        >>> from numr.sparse import csr_array
        >>> csr_array([[1.0, 0.0]]).to_scipy().data
        array([1.])
        """
        return exchange.to_scipy(self)

    def nonzero(self) -> tuple[Array, ...]:
        """Return the coordinates of the elements that are not zero, in row-major order."""
        by_rows = self.tocsr() if self.format == "csc" else self
        entries = nonzeros_of(by_rows._settled("nonzero"))
        return tuple(x.copy() for x in by_rows._as_triplets(entries)[:2][-self.ndim :])

    def check_format(self, full_check: bool = True) -> None:
        """Raise a ValueError if an edit has left a pointer or an index out of range."""
        self._surveyed("check_format")

    def sum_duplicates(self) -> None:
        """Put the entries in order, and replace duplicates by their sums."""
        self._entries = self._settled("sum_duplicates")

    def eliminate_zeros(self) -> None:
        """Remove the stored entries that are zero, unless they are traced."""
        self._entries = drop_zeros(self._surveyed("eliminate_zeros")[0])

    def setdiag(self, values: Any, k: SupportsIndex = 0) -> None:
        """Set the elements `a[i, i + k]` to a number, or as many of them as a vector has values for."""
        assignment.set_diagonal(self, values, k)

    def __getitem__(self, index: Any) -> Any:
        return indexing.get_item(self, index)

    def __setitem__(self, index: Any, values: Any) -> None:
        assignment.set_item(self, index, values)

    def __iter__(self) -> Iterator[Any]:
        return map(self.tocsr().__getitem__, range(self._shape[0]))

    def __len__(self) -> NoReturn:
        raise TypeError("the length of a sparse array is ambiguous; use shape[0] or nnz")

    def __bool__(self) -> bool:
        if self._plane != (1, 1):
            raise ValueError(f"the truth of an array of shape {self.shape} is ambiguous; use count_nonzero()")
        return bool(self.toarray())

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(
            "a sparse array does not become dense by itself; use its own methods, toarray() or to_scipy()"
        )

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        return exchange.call_ufunc(ufunc, method, inputs, keywords)

    def _as_tree(self) -> tuple[list[Array], Pattern]:
        """Derivatives and graphs take the values as the variable, and the pattern as fixed."""
        return [self.data], Pattern(self)

    @classmethod
    def _from_tree(cls, pattern: Pattern, children: list[Any]) -> Any:
        """What is not one value for each entry, such as a Jacobian's block, stays as it is."""
        (values,) = children
        fits = isinstance(values, Array) and values.shape == (pattern.count,)
        return pattern.rebuilt(values) if fits else values

    def __reduce__(self) -> tuple[Any, ...]:
        return exchange.pickled(self)

    def __repr__(self) -> str:
        return exchange.summary(self)

    def __str__(self) -> str:
        return exchange.listing(self)
