"""A GPU's memory pool, and its one choice of arithmetic."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from numr.core.device import Device, DeviceLike
from numr.core.op import forget_prepared_calls
from numr.cuda.backend import CudaBackend
from numr.gpu.memory import MemoryStatistics


def _backend_of(name: str, device: DeviceLike) -> CudaBackend:
    backend = Device(device)._unwrapped
    if not isinstance(backend, CudaBackend):
        raise ValueError(f"{name}: {device} is not a CUDA device")
    return backend


def memory_statistics(device: DeviceLike = "cuda") -> MemoryStatistics:
    """Return the state of the device's pool. A `Replay` has a pool of its own, which is not counted.

    >>> import numr as nr
    >>> x = nr.zeros(1 << 20, device="cuda")
    >>> memory_statistics().in_use >= x.nbytes
    True
    """
    return _backend_of("memory_statistics", device).runtime.main_pool.statistics()


def empty_cache(device: DeviceLike = "cuda") -> None:
    """Give the memory that no array uses back to the driver, for other libraries and processes.

    >>> empty_cache()
    """
    backend = _backend_of("empty_cache", device)
    backend.fourier_tables.clear()
    for pool in (backend.runtime.main_pool, *backend.runtime.retired_pools):
        pool.empty()


@contextlib.contextmanager
def allow_tf32(device: DeviceLike = "cuda") -> Iterator[None]:
    """Let float32 matrix products round their operands to 11 bits, for the tensor cores, in every thread.

    >>> import numr as nr
    >>> a = nr.ones((64, 64), "float32", device="cuda")
    >>> with allow_tf32():
    ...     float((a @ a)[0, 0])
    64.0
    """
    backend = _backend_of("allow_tf32", device)

    def count(change: int) -> None:
        with backend.runtime.lock:
            backend.tf32_requests += change
            backend.allows_tf32 = backend.tf32_requests > 0
            forget_prepared_calls()

    count(1)
    try:
        yield
    finally:
        count(-1)
