"""The seam between the front end and a device.

A primitive is asked once for each combination of shapes, dtypes and options, after the front end
has checked them, and answers with a `Launch` that is kept and called many times. All primitives
are batched over leading axes, which broadcast. Inputs may have any strides. Outputs are fresh and
row-major, except those of `map`, which may have any strides and may be the very view of an input.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, Literal, Protocol, Self

from numr.contract import DType
from numr.core.launch import HostArray as HostArray
from numr.core.launch import Launch as Launch
from numr.core.launch import Specs as Specs
from numr.core.primitives.dense import DensePrimitives
from numr.core.primitives.fourier import FourierPrimitives
from numr.core.primitives.indexing import IndexingPrimitives
from numr.core.primitives.products import ProductPrimitives
from numr.core.primitives.reducing import ReducingPrimitives
from numr.core.primitives.searching import SearchingPrimitives
from numr.core.primitives.sorting import SortingPrimitives
from numr.core.primitives.sparse import SparsePrimitives
from numr.core.shapes import Shape
from numr.core.spec import Spec
from numr.scalar.expression import Expression


class Storage(Protocol):
    """A strided view of a device's memory, which keeps that memory alive.

    It makes further views as a NumPy array does, and on the CPU it is one.
    """

    @property
    def shape(self) -> Shape: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def real(self) -> Self: ...
    @property
    def imag(self) -> Self: ...
    def __getitem__(self, basic_index: Any, /) -> Self: ...
    def transpose(self, axes: tuple[int, ...], /) -> Self: ...
    def reshape(self, shape: Shape, /, *, copy: Literal[False]) -> Self:
        """Return a view, or raise ValueError if the strides allow none."""

    def copy(self) -> Self:
        """Return a copy of a 0-d view."""


class Backend(
    ReducingPrimitives,
    IndexingPrimitives,
    SortingPrimitives,
    SearchingPrimitives,
    ProductPrimitives,
    DensePrimitives,
    FourierPrimitives,
    SparsePrimitives,
    Protocol,
):
    """What a device must do. It decides no dtype and checks no argument.

    It may also have methods that override composed operations: see `Op.composed`.
    """

    dtypes: Collection[DType]
    default_float: DType

    def allocator(self, spec: Spec) -> Callable[[], Any]:
        """Return a function that gives uninitialised row-major storage, or raises MemoryError."""

    def zeros(self, spec: Spec) -> Any:
        """Return row-major storage whose bytes are all zero, or raise MemoryError."""

    def upload(self, values: HostArray) -> Any:
        """Return storage with these aligned, native-order values. The CPU shares their memory."""

    def download(self, storage: Any) -> HostArray:
        """Return the values on the host. The CPU shares their memory."""

    def synchronize(self) -> None: ...

    def broadcast(self, storage: Any, shape: Shape) -> Any:
        """Return a read-only view of that shape."""

    def restride(self, storage: Any, shape: Shape, strides: tuple[int, ...], writable: bool) -> Any:
        """Return a view from the same first element, with strides in bytes that stay inside the buffer."""

    def reinterpret(self, storage: Any, dtype: DType) -> Any:
        """Return a view of the same bytes. If the item size differs, the last axis must be contiguous."""

    def is_writable(self, storage: Any) -> bool: ...

    def overlap(self, a: Any, b: Any) -> Literal["none", "same", "partial"]:
        """Say whether two views are disjoint, or are the same view, or may share some memory."""

    def map(self, expression: Expression, inputs: Specs, outputs: Specs) -> Launch:
        """Apply the expression to each element of the inputs, which broadcast to the outputs' shape."""
