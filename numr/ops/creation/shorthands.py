"""Objects that build arrays, or indices, from what is written between square brackets."""

from __future__ import annotations

from typing import Any

from numr.core.array import Array
from numr.ops.conversion import CPU
from numr.ops.creation.grids import slice_as_range
from numr.ops.manipulation.joining import join
from numr.ops.manipulation.operands import promote_numbers
from numr.ops.views import reshape


class Joiner:
    """`r_[...]` joins arrays, numbers and slices along the first axis, and `c_[...]` joins them as columns.

    Slices are read as `mgrid` reads them. A first item "axis", "axis,ndim" or "axis,ndim,first" gives the
    axis to join along, the fewest axes of a piece, and where a piece that has fewer puts its own.

    >>> r_[1:3, 0, [7, 8]], c_[[1, 2], [3, 4]]
    (Array([1, 2, 0, 7, 8]), Array([[1, 3],
           [2, 4]]))
    """

    def __init__(self, name: str, axis: int, ndim: int, first: int) -> None:
        self._name, self._defaults = name, (axis, ndim, first)

    def __getitem__(self, key: Any) -> Array:
        items, (axis, ndim, first) = key if isinstance(key, tuple) else (key,), self._defaults
        if items and isinstance(items[0], str):
            (axis, ndim, first), items = self._read(items[0]), items[1:]
        if not items or any(isinstance(x, str) for x in items):
            raise ValueError(
                f"{self._name}: needs something to join, and only the first item may be a string"
            )
        device = next((x.device for x in items if isinstance(x, Array)), CPU)
        values = [slice_as_range(self._name, x, device) if isinstance(x, slice) else x for x in items]
        pieces = [self._raised(x, max(ndim, 1), first) for x in promote_numbers(values, device)]
        return join(self._name, pieces, axis)

    def _read(self, directive: str) -> tuple[int, ...]:
        parts = [part.strip() for part in directive.split(",")]
        if len(parts) > 3 or not all(part.removeprefix("-").isdecimal() for part in parts):
            raise ValueError(f"{self._name}: a string must be up to three integers, not {directive!r}")
        return (*map(int, parts), *self._defaults[len(parts) :])

    def _raised(self, a: Array, ndim: int, first: int) -> Array:
        if (missing := ndim - a.ndim) <= 0:
            return a
        before = first + missing + 1 if first < 0 else first
        if a.ndim and not 0 <= before <= missing:
            raise ValueError(f"{self._name}: the shape {a.shape} cannot begin at axis {first} of {ndim}")
        return reshape(a, (1,) * before + a.shape + (1,) * (missing - before) if a.ndim else (1,) * ndim)

    def __repr__(self) -> str:
        return f"numr.{self._name}"


class IndexWriter:
    """`s_[...]` is the index between its brackets, and `index_exp[...]` is that index as a tuple.

    >>> s_[2::2], index_exp[1]
    (slice(2, None, 2), (1,))
    """

    def __init__(self, as_tuple: bool) -> None:
        self._as_tuple = as_tuple

    def __getitem__(self, index: Any) -> Any:
        return (index,) if self._as_tuple and not isinstance(index, tuple) else index


r_, c_ = Joiner("r_", axis=0, ndim=1, first=-1), Joiner("c_", axis=-1, ndim=2, first=0)
s_, index_exp = IndexWriter(as_tuple=False), IndexWriter(as_tuple=True)
