"""What a rule may know of an array: its shape, dtype and device."""

from __future__ import annotations

import math

from numr.contract import DType
from numr.core.device import Device
from numr.core.shapes import Shape

_MOST_KEPT = 1 << 13
_specs: dict[tuple[str, str], dict[Shape, Spec]] = {}


class Spec:
    """Specs come from `spec_of`, and compare by identity, which makes them the cheapest of keys."""

    __slots__ = ("device", "dtype", "kin", "shape")

    def __init__(self, shape: Shape, dtype: DType, device: Device) -> None:
        self.shape, self.dtype, self.device = shape, dtype, device
        #: The specs of this dtype and device, by shape.
        self.kin = _specs.setdefault((dtype.name, device.name), {})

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
        if dtype is None and shape is not None:
            return self.kin.get(shape) or spec_of(shape, self.dtype, self.device)
        return spec_of(self.shape if shape is None else shape, dtype or self.dtype, self.device)

    def __repr__(self) -> str:
        return f"Spec({self.shape}, {self.dtype}, {self.device})"


def spec_of(shape: Shape, dtype: DType, device: Device) -> Spec:
    """Return the spec, which is nearly always the same object as before; if not, a lookup just misses."""
    try:
        return _specs[dtype.name, device.name][shape]
    except KeyError:
        pass
    check_supported(dtype, device)
    spec = Spec(shape, dtype, device)
    if len(spec.kin) >= _MOST_KEPT:
        spec.kin.clear()
    spec.kin[shape] = spec
    return spec


def check_supported(dtype: DType, device: Device) -> None:
    if dtype not in device._backend.dtypes:
        narrower = "complex64" if dtype.kind == "c" else "float32"
        raise TypeError(
            f"the device {device} has no {dtype}, and numr never narrows by itself; use {narrower}, "
            "by astype() or dtype="
        )
