"""What the standard lets a program ask about the library."""

from __future__ import annotations

from typing import Any

from numr.contract import ALL_DTYPES, DType, complex_dtype, int64, is_narrow_float
from numr.core.device import Device, DeviceLike, devices
from numr.core.shapes import MOST_DIMENSIONS
from numr.ops import isdtype


class Info:
    """The answers of `__array_namespace_info__`."""

    def capabilities(self) -> dict[str, Any]:
        """Return which of the standard's optional features there are."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MOST_DIMENSIONS}

    def default_device(self) -> Device:
        """Return the device of an array that is made without one."""
        return Device("cpu")

    def devices(self) -> tuple[Device, ...]:
        """Return the devices that arrays can be put on."""
        return tuple(devices())

    def default_dtypes(self, *, device: DeviceLike | None = None) -> dict[str, DType]:
        """Return the dtypes that Python's numbers and positions get on a device."""
        real = Device(device or "cpu")._backend.default_float
        return {
            "real floating": real,
            "complex floating": complex_dtype(real),
            "integral": int64,
            "indexing": int64,
        }

    def dtypes(
        self, *, device: DeviceLike | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """Return those of the standard's dtypes that a device has, by name. It names no narrow float."""
        present = Device(device or "cpu")._backend.dtypes
        standard = (x for x in ALL_DTYPES if x in present and not is_narrow_float(x))
        return {x.name: x for x in standard if kind is None or isdtype(x, kind)}


def __array_namespace_info__() -> Info:
    """Return the object that describes numr's capabilities, devices and dtypes.

    >>> __array_namespace_info__().dtypes(kind="real floating")
    {'float32': numr.float32, 'float64': numr.float64}
    """
    return Info()
