"""A Metal device's memory pool."""

from __future__ import annotations

from numr.core.device import Device, DeviceLike
from numr.gpu.memory import MemoryStatistics
from numr.metal.backend import MetalBackend


def _backend_of(name: str, device: DeviceLike) -> MetalBackend:
    backend = Device(device)._unwrapped
    if not isinstance(backend, MetalBackend):
        raise ValueError(f"{name}: {device} is not a Metal device")
    return backend


def memory_statistics(device: DeviceLike = "metal") -> MemoryStatistics:
    """Return the state of the device's pool. What unfinished work holds counts as in use.

    >>> import numr as nr
    >>> x = nr.zeros(1 << 20, device="metal")
    >>> memory_statistics().in_use >= x.nbytes
    True
    """
    return _backend_of("memory_statistics", device).runtime.pool.statistics()


def empty_cache(device: DeviceLike = "metal") -> None:
    """Wait for the device, and give the memory that no array uses back to the system.

    >>> empty_cache()
    """
    backend = _backend_of("empty_cache", device)
    with backend.runtime.lock:
        backend.fourier_tables.clear()
        backend.runtime.pool.empty()
