"""Devices, and the register of the backends behind them."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from numr.core.backend import Backend

_factories: dict[str, Callable[[], Backend]] = {}
_devices: dict[str, Device] = {}


class Device:
    """Where an array's memory is and its kernels run. Each exists once, and equals its name.

    >>> Device("cpu") is Device("cpu"), Device("cpu") == "cpu"
    (True, True)
    """

    __slots__ = ("_backend", "name")

    name: str
    _backend: Backend

    def __new__(cls, name: DeviceLike) -> Device:
        if isinstance(name, Device):
            return name
        if not isinstance(name, str):
            raise TypeError(f"a device is a Device or its name, not {name!r}")
        if name not in _devices:
            if name not in _factories:
                raise ValueError(f"there is no device {name!r}; the devices are {', '.join(_factories)}")
            device = super().__new__(cls)
            device.name, device._backend = name, _factories[name]()
            _devices.setdefault(name, device)
        return _devices[name]

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, str) and other == self.name)

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (self.name,)

    def __repr__(self) -> str:
        return f"Device({self.name!r})"

    def __str__(self) -> str:
        return self.name


DeviceLike: TypeAlias = Device | str


def register_backend(name: str, factory: Callable[[], Backend]) -> None:
    """Make `Device(name)` exist. `factory` is called on first use."""
    if name in _factories:
        raise ValueError(f"a backend named {name!r} is already registered")
    _factories[name] = factory


def devices() -> list[Device]:
    """Return the devices that arrays can be put on.

    >>> devices()[0]
    Device('cpu')
    """
    return [Device(name) for name in _factories]


def synchronize(device: DeviceLike = "cpu") -> None:
    """Wait until the device has finished all that it was given. The CPU always has.

    >>> synchronize()
    """
    Device(device)._backend.synchronize()


register_backend("cpu", lambda: importlib.import_module("numr.cpu.backend").CpuBackend())
