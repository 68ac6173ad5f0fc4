"""The storage of a GPU array: a strided view of memory that the host cannot read."""

from __future__ import annotations

import math
import operator
from typing import Any, Literal, NoReturn

import numpy as np

from numr.core.layout import is_row_major
from numr.core.shapes import Shape

Strides = tuple[int, ...]
#: The widest access that a thread can make.
VECTOR_BYTES = 16


def row_major_strides(shape: Shape, itemsize: int) -> Strides:
    strides = []
    for length in reversed(shape):
        strides.append(itemsize)
        itemsize *= length or 1
    return tuple(reversed(strides))


def broadcast_strides(shape: Shape, strides: Strides, ndim: int) -> Strides:
    """Return the strides that broadcast such a view to `ndim` axes."""
    own = (stride if length != 1 else 0 for length, stride in zip(shape, strides, strict=True))
    return (*[0] * (ndim - len(shape)), *own)


class View:
    """See `numr.core.backend.Storage`. It never changes. `owner` keeps the memory alive."""

    __slots__ = ("address", "backend", "dtype", "is_writable", "owner", "shape", "strides")

    def __init__(
        self,
        backend: Any,
        owner: object,
        address: int,
        shape: Shape,
        strides: Strides,
        dtype: np.dtype[Any],
        is_writable: bool = True,
    ) -> None:
        self.backend, self.owner, self.address = backend, owner, address
        self.shape, self.strides, self.dtype, self.is_writable = shape, strides, dtype, is_writable

    def restrided(self, shape: Shape, strides: Strides, offset: int = 0) -> View:
        """Return another view of the same memory, that starts so many bytes on."""
        return View(
            self.backend, self.owner, self.address + offset, shape, strides, self.dtype, self.is_writable
        )

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def is_row_major(self) -> bool:
        return is_row_major(self.shape, self.strides, self.itemsize)

    def is_aligned(self, size: int) -> bool:
        """Return whether the address, and each stride but the last, is a multiple of `size`."""
        steps = zip(self.shape[:-1], self.strides, strict=False)
        return not self.address % size and not any(stride % size for length, stride in steps if length > 1)

    def extent(self) -> tuple[int, int]:
        """Return the lowest address, and the one after the highest."""
        if 0 in self.shape:
            return self.address, self.address
        reaches = [(length - 1) * stride for length, stride in zip(self.shape, self.strides, strict=True)]
        low, high = sum(x for x in reaches if x < 0), sum(x for x in reaches if x > 0)
        return self.address + low, self.address + high + self.itemsize

    @property
    def real(self) -> View:
        return self._part(0) if self.dtype.kind == "c" else self

    @property
    def imag(self) -> View:
        return self._part(self.itemsize // 2)

    def _part(self, offset: int) -> View:
        part = self.restrided(self.shape, self.strides, offset)
        part.dtype = np.dtype(f"f{self.itemsize // 2}")
        return part

    @property
    def mT(self) -> View:
        *batch, rows, columns = range(self.ndim)
        return self.transpose((*batch, columns, rows))

    def __getitem__(self, index: Any) -> View:
        parts = index if type(index) is tuple else (index,)
        spare = len(self.shape) - sum(part is not None and part is not ... for part in parts)
        if spare < 0:
            raise IndexError(f"too many indices for an array of {self.ndim} dimensions")
        shape: list[int] = []
        strides: list[int] = []
        axis = offset = 0
        for part in parts:
            if part is None:
                shape.append(1)
                strides.append(0)
            elif part is ...:
                shape += self.shape[axis : axis + spare]
                strides += self.strides[axis : axis + spare]
                axis, spare = axis + spare, 0
            else:
                length, stride = self.shape[axis], self.strides[axis]
                if type(part) is slice:
                    taken = range(length)[part]
                    shape.append(len(taken))
                    strides.append(stride * taken.step if len(taken) > 1 else stride)
                    offset += stride * taken.start if taken else 0
                elif -length <= (at := operator.index(part)) < length:
                    offset += stride * (at % length)
                else:
                    raise IndexError(f"index {at} is out of bounds for axis {axis} with size {length}")
                axis += 1
        return self.restrided((*shape, *self.shape[axis:]), (*strides, *self.strides[axis:]), offset)

    def transpose(self, axes: tuple[int, ...]) -> View:
        return self.restrided(tuple(self.shape[x] for x in axes), tuple(self.strides[x] for x in axes))

    def reshape(self, shape: Shape, *, copy: Literal[False] = False) -> View:
        """Return a view, or raise ValueError if the strides allow none."""
        if math.prod(shape) != self.size:
            raise ValueError(f"a view of shape {self.shape} cannot take the shape {shape}")
        if self.is_row_major:
            return self.restrided(shape, row_major_strides(shape, self.itemsize))
        old = [pair for pair in zip(self.shape, self.strides, strict=True) if pair[0] > 1]
        # From the last axis on, each new one is cut from a run of evenly spaced elements.
        strides, run, step = [], 1, self.itemsize
        for length in reversed(shape):
            while run % length:
                count, stride = old.pop()
                if run > 1 and stride != run * step:
                    raise ValueError(f"the strides {self.strides} allow no view of shape {shape}")
                run, step = run * count, step if run > 1 else stride
            strides.append(step)
            run, step = run // length, step * length
        return self.restrided(shape, tuple(reversed(strides)))

    def broadcast_to(self, shape: Shape) -> View:
        return self.restrided(shape, self.strides_as(shape))

    def strides_as(self, shape: Shape) -> Strides:
        return broadcast_strides(self.shape, self.strides, len(shape))

    def copy(self) -> View:
        """Return a row-major copy."""
        return self.backend.copy_of(self)

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("the host cannot read a GPU's memory; use to_device('cpu') first")

    def __repr__(self) -> str:
        return f"View({self.address:#x}, {self.shape}, {self.strides}, {self.dtype})"
