"""The array, and the immutable scalar that an element or a full reduction is."""

from __future__ import annotations

import builtins
import itertools
import math
import numbers
import operator
from collections.abc import Iterator, Sequence
from types import GenericAlias
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

from numr.contract import DType, as_dtype, float32, is_integer
from numr.core import pickling, printing
from numr.core.backend import HostArray
from numr.core.device import Device, DeviceLike
from numr.core.errors import raise_if_late
from numr.core.exports import Exports
from numr.core.late import ops
from numr.core.layout import Flags, Flat, wants_columns
from numr.core.methods import Methods
from numr.core.operators import ARRAY_TYPES
from numr.core.shapes import Axes as Axes
from numr.core.shapes import Shape
from numr.core.spec import Spec, spec_of

_new = object.__new__
_TO_A_VIEW = (...,)
_SEQUENCES = (list, tuple)


class Owner:
    """The record that all views of one buffer share. Their storage keeps the memory itself alive."""

    __slots__ = ("is_exposed", "savers", "writes")

    def __init__(self, is_exposed: bool = False) -> None:
        #: Counts numr's writes, so that whoever saves an array can tell that it has since changed.
        self.writes = 0
        #: NumPy can write this memory too, uncounted, so whoever saves it must copy it.
        self.is_exposed = is_exposed
        #: Weak references to whatever has saved this memory for a derivative, if anything has.
        self.savers: list[Any] | None = None

    def expose(self) -> None:
        self.is_exposed = True
        while self.savers:
            if (saver := self.savers.pop()()) is not None:
                saver.keep_a_copy()


class Array(Methods, Exports):
    """An n-dimensional array on a device. Make one with `asarray`, `zeros` and the like.

    >>> import numr as nr
    >>> x = nr.asarray([[1.0, 2.0], [3.0, 4.0]])
    >>> x.T[0] * 2
    Array([2., 6.])
    """

    __slots__ = ("__weakref__", "_owner", "_place", "_spec", "_storage", "_unfrozen")

    _storage: Any  # not `_data`, which NumPy's masked arrays would take for the values
    _spec: Spec
    _owner: Owner | None  # made on first need, as most results are never viewed or written
    _unfrozen: Any  # the writable storage, set only once `flags.writeable` has been cleared
    _place: Any  # set only in a traced array: how it is a view of its memory
    _is_mutable = True

    def __init__(self, *_: Any, **__: Any) -> None:
        raise TypeError("make an Array with numr.asarray(), numr.zeros() and the like")

    def __class_getitem__(cls, parameters: Any) -> GenericAlias:
        return GenericAlias(cls, parameters)

    def _owned(self) -> Owner:
        if self._owner is None:
            self._owner = Owner()
        return self._owner

    def _thawed(self) -> Array:
        """Return a fresh result as an array that can be written, though it has no axes."""
        return self

    def _is_writable(self) -> bool:
        return self._is_mutable and self._spec.device._backend.is_writable(self._storage)

    @property
    def shape(self) -> Shape:
        return self._spec.shape

    @shape.setter
    def shape(self, shape: Shape) -> None:
        raise AttributeError(f"an array keeps its shape; write x = x.reshape({shape})")

    @property
    def dtype(self) -> DType:
        return self._spec.dtype

    @property
    def device(self) -> Device:
        return self._spec.device

    @property
    def ndim(self) -> int:
        return len(self._spec.shape)

    @property
    def size(self) -> int:
        return self._spec.size

    @property
    def strides(self) -> tuple[int, ...]:
        """The bytes from one element to the next, along each axis."""
        return self._storage.strides

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def T(self) -> Array:
        """The view with its axes reversed."""
        return ops.transpose(self)

    @property
    def mT(self) -> Array:
        """The view with its last two axes exchanged."""
        return ops.matrix_transpose(self)

    @property
    def real(self) -> Array:
        return ops.real(self)

    @real.setter
    def real(self, value: ArrayLike) -> None:
        ops.real(self)[...] = value

    @property
    def imag(self) -> Array:
        return ops.imag(self)

    @imag.setter
    def imag(self, value: ArrayLike) -> None:
        if self.dtype.kind != "c":
            raise TypeError(f"an array of {self.dtype} has no imaginary part to set")
        ops.imag(self)[...] = value

    @property
    def flags(self) -> Flags:
        """Whether the array is contiguous, and whether it is `writeable`."""
        return Flags(self)

    def setflags(self, write: bool) -> None:
        """Set `flags.writeable`."""
        self.flags.writeable = write

    @property
    def flat(self) -> Flat:
        """The elements in row-major order, to iterate, index or assign."""
        return Flat(self)

    @flat.setter
    def flat(self, values: ArrayLike) -> None:
        Flat(self)[:] = values

    def __getitem__(self, index: Any) -> Array:
        # Loops index constantly, so integers and slices are served here, in one Python frame.
        kind = type(index)
        if kind is tuple:
            integers = 0
            for part in index:
                if type(part) is not slice:
                    if type(part) is int:
                        integers += 1
                    elif part is not None:
                        return ops.get_item(self, index)
            is_element = integers == len(index) == len(self._spec.shape)
        elif kind is slice:
            is_element = False
        elif kind is not int:
            return ops.get_item(self, index)
        elif is_element := len(self._spec.shape) == 1:
            index = (index,)
        try:
            if is_element:
                result: Array = _new(Scalar)
                result._storage = self._storage[index + _TO_A_VIEW].copy()
                result._spec = self._spec.kin[()]
                result._owner = None
            else:
                result = _new(Array)
                result._storage = data = self._storage[index]
                result._spec = self._spec.kin[data.shape]
                result._owner = self._owner or self._owned()
        except (IndexError, OverflowError, KeyError):  # an error to put in words, or a new shape
            raise_if_late()
            return ops.get_item(self, index)
        return result

    def __setitem__(self, index: Any, value: ArrayLike) -> None:
        ops.set_item(self, index, value)

    def __delitem__(self, index: Any) -> None:
        raise ValueError("an array cannot lose elements; numr.delete() returns a copy without them")

    def __len__(self) -> int:
        if not self._spec.shape:
            raise TypeError("a 0-d array has no length")
        return self._spec.shape[0]

    def __iter__(self) -> Iterator[Array]:
        # No bound method is kept, since a write in the loop may make this array a traced one.
        return map(operator.getitem, itertools.repeat(self), range(len(self)))

    def __contains__(self, value: Any) -> bool:
        matches = self == value
        return isinstance(matches, Array) and bool(ops.any(matches))

    def to_device(self, device: DeviceLike, /, *, stream: None = None) -> Array:
        """Return the array on `device`: itself, if it is there already."""
        if stream is not None:
            raise ValueError("to_device: numr orders its own work, so the stream must be None")
        device = Device(device)
        if device is self.device:
            return self
        spec = spec_of(self.shape, self.dtype, device)
        return wrap(device._backend.upload(self._download()), spec, type(self))

    def tolist(self) -> Any:
        """Return the values as nested lists of Python numbers."""
        return self._readable().tolist()

    def tobytes(self, order: str = "C") -> bytes:
        """Return the elements' bytes."""
        return self._download().tobytes("F" if wants_columns("tobytes", self, order) else "C")

    def item(self, *index: Any) -> Any:
        """Return as a Python number the only element, or that of an index, or of one row-major position."""
        if index:
            place = index[0] if len(index) == 1 else index
            return (self[place] if isinstance(place, tuple) else self.flat[operator.index(place)]).item()
        if self._spec.shape and self.size != 1:
            raise ValueError(f"only an array of one element is a number, not one of shape {self.shape}")
        return self._readable().item()

    def __bool__(self) -> bool:
        if self._spec.shape and self.size != 1:
            raise ValueError(f"the truth of an array of shape {self.shape} is ambiguous; use any() or all()")
        return bool(self.item())

    def __int__(self) -> int:
        return int(self._number())

    def __float__(self) -> float:
        return float(self._number())

    def __complex__(self) -> complex:
        return complex(self._number())

    def __index__(self) -> int:
        if not is_integer(self.dtype):
            raise TypeError(f"only an integer can be an index, not {self.dtype}")
        return operator.index(self._number())

    def __bytes__(self) -> bytes:
        return bytes(self.__index__()) if not self.ndim and is_integer(self.dtype) else self.tobytes()

    def __format__(self, specification: str) -> str:
        return format(self._number(), specification) if specification else str(self)

    def __str__(self) -> str:
        return printing.as_str(self)

    def __repr__(self) -> str:
        return printing.as_repr(self)

    def _repr_html_(self) -> str | None:
        return printing.as_html(self) if self.ndim else None

    def __copy__(self) -> Array:
        return self.copy() if self._is_mutable else self

    def __deepcopy__(self, memo: dict[int, Any]) -> Array:
        return self.__copy__()

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        version, content = pickling.packed(self, operator.index(protocol))
        return restore, (version, content, self.dtype.name, self.device.name, self._is_mutable)

    def _download(self) -> HostArray:
        return self._spec.device._backend.download(self._storage)

    def _readable(self) -> HostArray:
        """Return the values on the host, in a dtype that NumPy has."""
        spec = self._spec
        if spec.dtype.storage.kind == spec.dtype.kind:
            return spec.device._backend.download(self._storage)
        return self.astype(float32)._download()

    def _number(self) -> Any:
        if self._spec.shape:
            raise TypeError(f"only a 0-d array is a number, not one of shape {self.shape}")
        return self._readable().item()


class Scalar(Array):
    """What numr returns where NumPy returns a scalar: a 0-d array that aliases nothing and never changes.

    So `+=` rebinds it, and it hashes as its Python number does.
    """

    __slots__ = ()

    _is_mutable = False
    __iter__ = __len__ = None  # type: ignore[assignment]  # so that it is neither `Iterable` nor `Sized`

    def __getitem__(self, index: Any) -> Array:
        return ops.get_item(self, index)

    def _thawed(self) -> Array:
        return wrap(self._storage, self._spec)

    def __hash__(self) -> int:
        number = self.item()
        return hash(number) if number == number else id(self)  # each new NaN would hash differently

    def __mul__(self, other: Any) -> Any:
        return self._repeat(other) if isinstance(other, _SEQUENCES) else Array.__mul__(self, other)

    def __rmul__(self, other: Any) -> Any:
        return self._repeat(other) if isinstance(other, _SEQUENCES) else Array.__rmul__(self, other)

    def _repeat(self, sequence: Any) -> Any:
        """`[0] * count` repeats the list, as it does for NumPy's integers."""
        return sequence * self.item() if is_integer(self.dtype) else ops.multiply(self, sequence)

    def __round__(self, digits: int | None = None) -> Any:
        return builtins.round(self.item(), digits)

    def __trunc__(self) -> int:
        return math.trunc(self.item())

    def __floor__(self) -> int:
        return math.floor(self.item())

    def __ceil__(self) -> int:
        return math.ceil(self.item())

    def is_integer(self) -> bool:
        """Return whether the value is a whole number."""
        return is_integer(self.dtype) or float(self).is_integer()

    def as_integer_ratio(self) -> tuple[int, int]:
        """Return the numerator and the denominator of the value, in lowest terms."""
        return self.item().as_integer_ratio()


# Every dtype's values are complex numbers at the least, and `pytest.approx` compares nothing less.
numbers.Complex.register(Scalar)
ARRAY_TYPES.update((Array, Scalar))


ArrayLike: TypeAlias = Array | HostArray | np.generic | complex | Sequence[Any]


def wrap(data: Any, spec: Spec, kind: type[Array] = Array) -> Array:
    """Return the array of this storage, which must have the spec's shape, dtype and device."""
    array = _new(kind)
    array._storage, array._spec, array._owner = data, spec, None
    return array


def restore(version: int, *fields: Any) -> Array:
    """Rebuild a pickled array. Pickles name this function, so it can never move."""
    if version not in (1, 2):
        raise ValueError(f"this array was pickled in format {version}, by a later numr; upgrade to read it")
    content, dtype_name, device_name, is_mutable = fields
    dtype, device = as_dtype(dtype_name), Device(device_name)
    values, owner, is_exposed = pickling.unpacked(dtype.storage, content)
    spec = spec_of(values.shape, dtype, device)
    array = wrap(device._backend.upload(values), spec, Array if is_mutable else Scalar)
    if device == "cpu":
        array._owner = Owner(is_exposed) if owner is None else owner
    return array
