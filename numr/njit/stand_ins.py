"""The storage of arrays while a call is recorded: real memory, which only stored kernels can touch."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from numr.core.launch import HostArray
from numr.core.shapes import Shape


class UnrecordableError(Exception):
    """The call does something that a recipe could not repeat."""


def address_of(values: HostArray) -> int:
    return values.__array_interface__["data"][0]


@dataclass(eq=False, slots=True)
class Buffer:
    """Memory that lies elsewhere on each call. `address` is where it lay while it was recorded."""

    address: int
    size: int
    is_input: bool = False


class StandIn:
    """See `numr.core.backend.Storage`. It makes views exactly as NumPy does, and nothing else."""

    __slots__ = ("buffer", "values")

    def __init__(self, values: HostArray, buffer: Buffer) -> None:
        self.values, self.buffer = values, buffer

    def viewing(self, values: HostArray) -> StandIn:
        return type(self)(values, self.buffer)

    @property
    def offset(self) -> int:
        return address_of(self.values) - self.buffer.address if self.values.size else 0

    def __getattr__(self, name: str) -> Any:
        if name in ("dtype", "flags", "itemsize", "nbytes", "ndim", "shape", "size", "strides"):
            return getattr(self.values, name)
        if name in ("T", "mT", "real") or (name == "imag" and self.values.dtype.kind == "c"):
            return self.viewing(getattr(self.values, name))
        raise AttributeError(name)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> StandIn:
        parts = index if type(index) is tuple else (index,)
        if not all(part is None or part is ... or type(part) in (int, slice) for part in parts):
            raise UnrecordableError("NumPy would gather these elements")
        return self.viewing(self.values[parts if ... in parts else (*parts, ...)])

    def transpose(self, *axes: Any) -> StandIn:
        return self.viewing(self.values.transpose(*axes))

    def swapaxes(self, first: int, second: int) -> StandIn:
        return self.viewing(self.values.swapaxes(first, second))

    def reshape(self, shape: Shape, *, copy: bool = False) -> StandIn:
        return self.viewing(self.values.reshape(shape, copy=False))

    def view(self, dtype: np.dtype[Any] | None = None) -> StandIn:
        return self.viewing(self.values.view(dtype or self.values.dtype))

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise UnrecordableError("NumPy would read or write the elements")
