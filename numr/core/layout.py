"""How an array lies in memory: its `flags`, and `flat`, which numbers its elements in row-major order."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from numr.core.late import ops
from numr.core.shapes import Shape, unravel

if TYPE_CHECKING:
    from numr.core.array import Array, ArrayLike


def is_row_major(shape: Shape, strides: tuple[int, ...], itemsize: int) -> bool:
    expected = itemsize
    for length, stride in zip(reversed(shape), reversed(strides), strict=True):
        if length > 1 and stride != expected:
            return 0 in shape
        expected *= length
    return True


def may_overlap_itself(shape: Shape, strides: tuple[int, ...], itemsize: int) -> bool:
    """No slice or transpose does, but `as_strided` and `broadcast_arrays` can make one that does."""
    span = itemsize
    for stride, length in sorted(zip(map(abs, strides), shape, strict=True)):
        if length > 1 and stride < span:
            return True
        span += stride * (length - 1)
    return False


def wants_columns(name: str, x: Array, order: str | None) -> bool:
    """Return whether `order` asks for a column-major form of `x`. "K" never does."""
    if order not in ("C", "F", "A", "K", None):
        raise ValueError(f"{name}: the order is 'C', 'F', 'A' or 'K', not {order!r}")
    return order == "F" or (order == "A" and x.flags.f_contiguous and not x.flags.c_contiguous)


class Flags:
    """NumPy's flags, as attributes or by name: `x.flags.writeable`, `x.flags["C_CONTIGUOUS"]`."""

    __slots__ = ("_array",)

    aligned = True

    def __init__(self, array: Array) -> None:
        self._array = array

    @property
    def c_contiguous(self) -> bool:
        x = self._array
        return is_row_major(x.shape, x.strides, x.itemsize)

    contiguous = c_contiguous

    @property
    def f_contiguous(self) -> bool:
        x = self._array
        return is_row_major(x.shape[::-1], x.strides[::-1], x.itemsize)

    @property
    def writeable(self) -> bool:
        """Setting this to False makes the array, and the views made of it later, read-only."""
        return self._array._is_writable()

    @writeable.setter
    def writeable(self, wanted: bool) -> None:
        x = self._array
        if wanted and not self.writeable:
            if not hasattr(x, "_unfrozen"):
                raise ValueError("an array that began read-only cannot be made writable; write to a copy()")
            x._storage = x._unfrozen
        elif self.writeable and not wanted:
            x._unfrozen, x._storage = x._storage, x.device._backend.broadcast(x._storage, x.shape)

    def __getitem__(self, name: str) -> bool:
        attribute = {"C": "c_contiguous", "F": "f_contiguous", "W": "writeable"}.get(name, name.lower())
        if attribute.startswith("_") or not hasattr(self, attribute):
            raise KeyError(f"there is no flag {name!r}")
        return getattr(self, attribute)

    def __repr__(self) -> str:
        return "\n".join(
            f"  {x} : {self[x]}" for x in ("C_CONTIGUOUS", "F_CONTIGUOUS", "WRITEABLE", "ALIGNED")
        )


def _is_one_integer(index: Any) -> bool:
    """A traced one, whose value may not be known, goes the way of arrays."""
    if type(index) is int:
        return True
    return getattr(index, "ndim", None) == 0 and index.dtype.kind in "iu" and not hasattr(index, "tracer")


def _comparison(name: str) -> Callable[[Any, Any], Any]:
    return lambda self, other: getattr(self._array.reshape(-1), name)(other)


class Flat:
    """Reads, writes, compares and iterates over an array as if it had one axis."""

    __slots__ = ("_array", "_position")

    __eq__, __ne__ = _comparison("__eq__"), _comparison("__ne__")
    __lt__, __le__ = _comparison("__lt__"), _comparison("__le__")
    __gt__, __ge__ = _comparison("__gt__"), _comparison("__ge__")

    def __init__(self, array: Array) -> None:
        self._array, self._position = array, 0

    def __len__(self) -> int:
        return self._array.size

    def __iter__(self) -> Iterator[Array]:
        return self

    def __next__(self) -> Array:
        if self._position >= len(self):
            raise StopIteration
        self._position += 1
        return self._array[unravel(self._position - 1, self._array.shape)]

    def copy(self) -> Array:
        """Return the elements as a new vector."""
        return self._array.flatten()

    def __getitem__(self, index: Any) -> Array:
        if _is_one_integer(index):
            return self._array[self._place(int(index))]
        x = self._array
        if not x.flags.c_contiguous:
            return ops.take(x, self._positions(index))
        found = x.reshape(-1)[index]
        return found.copy() if found.ndim else found

    def __setitem__(self, index: Any, values: ArrayLike) -> None:
        """As in NumPy, too few values are repeated."""
        x = self._array
        if _is_one_integer(index):
            x[self._place(int(index))] = values
        elif ops.ndim(values) == 0 and x.flags.c_contiguous:
            x.reshape(-1)[index] = values
        else:
            ops.put(x, self._positions(index), values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise ValueError("the values of flat must be copied")
        return self.copy().__array__(dtype)

    def _positions(self, index: Any) -> Array:
        size, device = len(self), self._array.device
        if isinstance(index, slice):
            return ops.arange(*index.indices(size), device=device)
        is_listed = isinstance(index, list) or hasattr(index, "dtype")
        if is_listed and (given := ops.asarray(index, device=device)).dtype.kind in "iu":
            return given
        return ops.arange(size, device=device)[index]

    def _place(self, index: int) -> tuple[int, ...]:
        if not -len(self) <= index < len(self):
            raise IndexError(f"flat: index {index} is out of range for {len(self)} elements")
        return unravel(index % len(self), self._array.shape)
