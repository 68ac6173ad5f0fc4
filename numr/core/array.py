"""The array, and the immutable scalar that an element or a full reduction is."""

from __future__ import annotations

import builtins
import operator
from collections.abc import Iterator, Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

from numr.contract import DType, DTypeLike, as_dtype, float32, is_integer
from numr.core.backend import HostArray
from numr.core.device import Device, DeviceLike
from numr.core.late import ops
from numr.core.operators import Operators
from numr.core.shapes import Shape, ShapeLike
from numr.core.spec import Spec, spec_of

Axes: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None


class Owner:
    """The record that all views of one buffer share. Their storage keeps the memory itself alive."""

    __slots__ = ("is_exposed", "writes")

    def __init__(self) -> None:
        #: Counts numr's writes, so that whoever saves an array can tell that it has since changed.
        self.writes = 0
        #: NumPy can write this memory too, uncounted, so whoever saves it must copy it.
        self.is_exposed = False


class Array(Operators):
    """An n-dimensional array on a device. Make one with `asarray`, `zeros` and the like.

    >>> import numr as nr
    >>> x = nr.asarray([[1.0, 2.0], [3.0, 4.0]])
    >>> x.T[0] * 2
    Array([2., 6.])
    """

    __slots__ = ("__weakref__", "_data", "_owner", "_spec")

    _data: Any
    _spec: Spec
    _owner: Owner | None  # made on first need, as most results are never viewed or written
    _is_mutable = True

    def __init__(self, *_: Any, **__: Any) -> None:
        raise TypeError("make an Array with numr.asarray(), numr.zeros() and the like")

    def _owned(self) -> Owner:
        if self._owner is None:
            self._owner = Owner()
        return self._owner

    @property
    def shape(self) -> Shape:
        return self._spec.shape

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
        return self._data.strides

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

    @property
    def imag(self) -> Array:
        return ops.imag(self)

    def __getitem__(self, index: Any) -> Array:
        return ops.get_item(self, index)

    def __setitem__(self, index: Any, value: ArrayLike) -> None:
        ops.set_item(self, index, value)

    def __len__(self) -> int:
        if not self._spec.shape:
            raise TypeError("a 0-d array has no length")
        return self._spec.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        matches = self == value
        return isinstance(matches, Array) and bool(ops.sum(matches))

    def reshape(self, *shape: Any, copy: bool | None = None) -> Array:
        """See `numr.reshape`."""
        return ops.reshape(self, shape[0] if len(shape) == 1 else shape, copy=copy)

    def ravel(self) -> Array:
        """See `numr.ravel`."""
        return ops.ravel(self)

    def transpose(self, *axes: Any) -> Array:
        """See `numr.transpose`."""
        return ops.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def squeeze(self, axis: ShapeLike | None = None) -> Array:
        """See `numr.squeeze`."""
        return ops.squeeze(self, axis)

    def astype(self, dtype: DTypeLike, *, copy: bool = True, saturate: bool = False) -> Array:
        """See `numr.astype`."""
        return ops.astype(self, dtype, copy=copy, saturate=saturate)

    def copy(self) -> Array:
        """See `numr.copy`."""
        return ops.copy(self)

    def conj(self) -> Array:
        """See `numr.conj`."""
        return ops.conj(self)

    def sum(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        keepdims: bool = False,
    ) -> Array:
        """See `numr.sum`."""
        return ops.sum(self, axis=axis, dtype=dtype, out=out, keepdims=keepdims)

    def mean(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        keepdims: bool = False,
    ) -> Array:
        """See `numr.mean`."""
        return ops.mean(self, axis=axis, dtype=dtype, out=out, keepdims=keepdims)

    def max(self, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
        """See `numr.max`."""
        return ops.max(self, axis=axis, out=out, keepdims=keepdims)

    def min(self, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
        """See `numr.min`."""
        return ops.min(self, axis=axis, out=out, keepdims=keepdims)

    def argmax(self, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False) -> Array:
        """See `numr.argmax`."""
        return ops.argmax(self, axis=axis, out=out, keepdims=keepdims)

    def argmin(self, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False) -> Array:
        """See `numr.argmin`."""
        return ops.argmin(self, axis=axis, out=out, keepdims=keepdims)

    def any(self, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
        """See `numr.any`."""
        return ops.any(self, axis=axis, out=out, keepdims=keepdims)

    def all(self, axis: Axes = None, out: Array | None = None, keepdims: bool = False) -> Array:
        """See `numr.all`."""
        return ops.all(self, axis=axis, out=out, keepdims=keepdims)

    def to_device(self, device: DeviceLike) -> Array:
        """Return the array on `device`: itself, if it is there already."""
        device = Device(device)
        if device is self.device:
            return self
        spec = spec_of(self.shape, self.dtype, device)
        return wrap(device._backend.upload(self._download()), spec, type(self))

    def tolist(self) -> Any:
        """Return the values as nested lists of Python numbers."""
        return self._readable().tolist()

    def item(self) -> Any:
        """Return the only element as a Python number."""
        if self.size != 1:
            raise ValueError(f"only an array of one element is a number, not one of shape {self.shape}")
        return self._readable().item()

    def __bool__(self) -> bool:
        if self.size != 1:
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

    def __format__(self, specification: str) -> str:
        return format(self._number(), specification) if specification else str(self)

    def __str__(self) -> str:
        return str(self._readable())

    def __repr__(self) -> str:
        parts = [np.array2string(self._readable(), separator=", ", prefix="Array(")]
        if self.size == 0 and self.ndim != 1:
            parts.append(f"shape={self.shape}")
        if self.size == 0 or self.dtype.name not in ("bool", "int64", "float64", "complex128"):
            parts.append(f"dtype={self.dtype}")
        if self.device != "cpu":
            parts.append(f"device={self.device.name!r}")
        return f"Array({', '.join(parts)})"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        """Return the NumPy array that shares this memory."""
        if self.device != "cpu":
            raise TypeError(f"NumPy cannot read the device {self.device}; use to_device('cpu') first")
        values = self._data.view(self.dtype.dtype)  # a view of its own, whose shape NumPy may change
        if not self._is_mutable:
            if copy is False:
                raise ValueError("a scalar result is immutable, so NumPy must copy it")
            copy = True
        if not copy:
            self._owned().is_exposed = True
        return np.array(values, dtype=dtype, copy=copy)

    def __copy__(self) -> Array:
        return self.copy() if self._is_mutable else self

    def __deepcopy__(self, memo: dict[int, Any]) -> Array:
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (
            PICKLE_VERSION,
            self._download(),
            self.dtype.name,
            self.device.name,
            self._is_mutable,
        )

    def _download(self) -> HostArray:
        return self.device._backend.download(self._data)

    def _readable(self) -> HostArray:
        """Return the values on the host, in a dtype that NumPy has."""
        known = self.dtype.storage.kind == self.dtype.kind
        return (self if known else self.astype(float32))._download()

    def _number(self) -> Any:
        if self._spec.shape:
            raise TypeError(f"only a 0-d array is a number, not one of shape {self.shape}")
        return self.item()


class Scalar(Array):
    """What numr returns where NumPy returns a scalar: a 0-d array that aliases nothing and never changes.

    So `+=` rebinds it, and it hashes as its Python number does.
    """

    __slots__ = ()

    _is_mutable = False

    def __hash__(self) -> int:
        number = self.item()
        return hash(number) if number == number else id(self)  # each new NaN would hash differently

    def __mul__(self, other: Any) -> Any:
        # `[0] * count` repeats the list, as it does for NumPy's integers.
        repeats = isinstance(other, list | tuple | str | bytes) and is_integer(self.dtype)
        return other * self.item() if repeats else ops.multiply(self, other)

    __rmul__ = __mul__

    def __round__(self, digits: int | None = None) -> Any:
        return builtins.round(self.item(), digits)


ArrayLike: TypeAlias = Array | HostArray | np.generic | complex | Sequence[Any]


def wrap(data: Any, spec: Spec, kind: type[Array] = Array) -> Array:
    """Return the array of this storage, which must have the spec's shape, dtype and device."""
    array = object.__new__(kind)
    array._data, array._spec, array._owner = data, spec, None
    return array


PICKLE_VERSION = 1


def restore(version: int, *fields: Any) -> Array:
    """Rebuild a pickled array. Pickles name this function, so it can never move."""
    if version != PICKLE_VERSION:
        raise ValueError(f"this array was pickled in format {version}, by a later numr; upgrade to read it")
    values, dtype_name, device_name, is_mutable = fields
    dtype, device = as_dtype(dtype_name), Device(device_name)
    # A copy is aligned, writable and in this machine's byte order, whatever the pickle's buffer was.
    data = device._backend.upload(np.array(values, dtype.storage, order="C"))
    return wrap(data, spec_of(values.shape, dtype, device), Array if is_mutable else Scalar)
