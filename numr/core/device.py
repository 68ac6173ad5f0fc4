"""Devices, and the register of the backends behind them."""

from __future__ import annotations

import importlib
import os
import re
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from numr.core.errors import DeviceUnavailableError

if TYPE_CHECKING:
    from numr.core.backend import Backend

_factories: dict[str, Callable[..., Backend]] = {}
_counters: dict[str, Callable[[], int]] = {}
_devices: dict[str, Device] = {}
_wrapper: Callable[[str, Backend], Backend] | None = None
#: Two threads that ask for a new device at once must not start two runtimes.
_starting = threading.RLock()
os.register_at_fork(
    before=_starting.acquire, after_in_parent=_starting.release, after_in_child=_starting.release
)


class Device:
    """Where an array's memory is and its kernels run. Each exists once, and equals its name.

    The names are "cpu", "metal", and "cuda" or "cuda:0", "cuda:1" and so on.

    >>> Device("cpu") is Device("cpu"), Device("cpu") == "cpu"
    (True, True)
    """

    __slots__ = ("_backend", "_unwrapped", "name")

    name: str
    _backend: Backend
    _unwrapped: Backend

    def __new__(cls, name: DeviceLike) -> Device:
        if isinstance(name, Device):
            return name
        if not isinstance(name, str):
            raise TypeError(f"a device is a Device or its name, not {name!r}")
        if name not in _devices:
            family, _, number = (name := name.removesuffix(":0")).partition(":")
            is_numbered = family in _counters and re.fullmatch("[1-9][0-9]{0,8}", number)
            if name not in _factories and not is_numbered:
                raise ValueError(f"there is no device {name!r}; the devices are {', '.join(_factories)}")
            with _starting:
                if name not in _devices:
                    device = super().__new__(cls)
                    device.name = name
                    device._unwrapped = _factories[family](int(number)) if is_numbered else _factories[name]()
                    device._wrap()
                    _devices[name] = device
        return _devices[name]

    def _wrap(self) -> None:
        self._backend = _wrapper(self.name, self._unwrapped) if _wrapper else self._unwrapped

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, str) and other.removesuffix(":0") == self.name)

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (self.name,)

    def __repr__(self) -> str:
        return f"Device({self.name!r})"

    def __str__(self) -> str:
        return self.name


DeviceLike: TypeAlias = Device | str


def register_backend(
    name: str, factory: Callable[..., Backend], count: Callable[[], int] | None = None
) -> None:
    """Make `Device(name)` exist. `factory` is called on first use, and may raise `DeviceUnavailableError`.

    If there is a `count` of such devices, `factory(number)` makes "name:1" and on. Registering the same
    factory again changes nothing.
    """
    if _factories.setdefault(name, factory) is not factory:
        raise ValueError(f"another backend named {name!r} is already registered")
    if count:
        _counters.setdefault(name, count)


def register_unlisted(device: Device) -> None:
    """Let `Device(name)` find a device of numr's own, which `devices()` leaves out."""
    _devices[device.name] = device


def wrap_backends(wrapper: Callable[[str, Backend], Backend] | None) -> None:
    """Put `wrapper(name, backend)` in the place of every backend, or with None put them back."""
    global _wrapper
    _wrapper = wrapper
    for device in list(_devices.values()):
        device._wrap()


def backend_failures() -> dict[str, str | None]:
    """Return why each registered backend is unusable, or None for one that works."""
    failures: dict[str, str | None] = {}
    for family in list(_factories):
        try:
            count = _counters[family]() if family in _counters else 1
        except DeviceUnavailableError:
            count = 1
        for name in (family, *(f"{family}:{number}" for number in range(1, count))):
            try:
                failures[Device(name).name] = None
            except DeviceUnavailableError as error:
                failures[name] = str(error)
    return failures


def devices() -> list[Device]:
    """Return the devices that arrays can be put on.

    >>> devices()[0]
    Device('cpu')
    """
    return [Device(name) for name, failure in backend_failures().items() if failure is None]


def synchronize(device: DeviceLike | None = None) -> None:
    """Wait until the device, or every device in use, has finished all that it was given. The CPU always has.

    A GPU then raises its errors and issues its warnings.

    >>> synchronize()
    """
    for each in list(_devices.values()) if device is None else [Device(device)]:
        each._backend.synchronize()


register_backend("cpu", lambda: importlib.import_module("numr.cpu.backend").CpuBackend())
register_backend(
    "cuda",
    lambda number=0: importlib.import_module("numr.cuda.backend").CudaBackend(number),
    lambda: importlib.import_module("numr.cuda.driver").device_count(),
)
register_backend(
    "metal",
    lambda number=0: importlib.import_module("numr.metal.backend").MetalBackend(number),
    lambda: importlib.import_module("numr.metal.driver").device_count(),
)
