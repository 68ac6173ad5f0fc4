"""What a rule may know of an array: its shape, dtype and device."""

from __future__ import annotations

import math

from numr.contract import DType
from numr.core.device import Device
from numr.core.shapes import Shape

_MOST_KEPT = 1 << 14


class Spec:
    """Specs come from `spec_of`, and compare by identity, which makes them the cheapest of keys."""

    __slots__ = ("device", "dtype", "shape")

    def __init__(self, shape: Shape, dtype: DType, device: Device) -> None:
        self.shape, self.dtype, self.device = shape, dtype, device

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def default_float(self) -> DType:
        return self.device._backend.default_float

    def replace(self, shape: Shape | None = None, dtype: DType | None = None) -> Spec:
        return spec_of(self.shape if shape is None else shape, dtype or self.dtype, self.device)

    def __repr__(self) -> str:
        return f"Spec({self.shape}, {self.dtype}, {self.device})"


_specs: dict[tuple[Shape, str, str], Spec] = {}


def spec_of(shape: Shape, dtype: DType, device: Device) -> Spec:
    """Return the spec, which is nearly always the same object as before; if not, a lookup just misses."""
    key = shape, dtype.name, device.name
    spec = _specs.get(key)
    if spec is None:
        check_supported(dtype, device)
        if len(_specs) >= _MOST_KEPT:
            _specs.clear()
        spec = _specs[key] = Spec(shape, dtype, device)
    return spec


def check_supported(dtype: DType, device: Device) -> None:
    if dtype not in device._backend.dtypes:
        raise TypeError(f"the device {device} has no {dtype}; convert with astype() first")
