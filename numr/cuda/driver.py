"""NVIDIA's driver, through its own Python bindings."""

from __future__ import annotations

import importlib
import importlib.util
import os
from functools import cache
from typing import Any

from numr.core.errors import DeviceUnavailableError

#: Earlier GPUs lack asynchronous copies and bfloat16.
LEAST_CAPABILITY = (8, 0)
_EXTRA = "CUDA needs the extra numr[cuda]: in numr's source folder, run pip install '.[cuda]'"
_started_in = os.getpid()


def import_bindings() -> Any:
    try:
        if importlib.util.find_spec("numba_cuda") is not None:
            return importlib.import_module("cuda.bindings.driver")
    except ImportError:
        pass
    raise DeviceUnavailableError(_EXTRA)


@cache
def bindings() -> Any:
    """Return the initialised `cuda.bindings.driver`, or say which of the extra, driver and GPU is missing."""
    global _started_in
    module = import_bindings()
    try:
        (result,) = module.cuInit(0)
    except (RuntimeError, OSError):
        raise DeviceUnavailableError(
            "CUDA needs NVIDIA's driver, and libcuda cannot be loaded; install the driver, and check it with "
            "nvidia-smi. In a container, pass the GPU through"
        ) from None
    if result.name == "CUDA_ERROR_NO_DEVICE":
        raise DeviceUnavailableError(
            "NVIDIA's driver finds no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES"
        )
    if result:
        raise DeviceUnavailableError(
            f"NVIDIA's driver cannot start ({result.name}); check it with nvidia-smi"
        )
    if (driver := checked(module.cuDriverGetVersion()) // 1000) < (needed := module.CUDA_VERSION // 1000):
        raise DeviceUnavailableError(
            f"NVIDIA's driver is for CUDA {driver}, but numr[cuda] needs CUDA {needed}; upgrade the driver"
        )
    _started_in = os.getpid()
    return module


def checked(returned: tuple[Any, ...]) -> Any:
    """Return the value of a driver call, which comes after its result code."""
    result = returned[0]
    if result:
        if result.name == "CUDA_ERROR_OUT_OF_MEMORY":
            raise MemoryError("NVIDIA's driver is out of memory")
        if os.getpid() != _started_in:
            raise DeviceUnavailableError("CUDA cannot be used in a forked process; start workers by 'spawn'")
        raise RuntimeError(f"NVIDIA's driver reports {result.name}")
    return returned[1] if len(returned) > 1 else None


def device_count() -> int:
    return checked(bindings().cuDeviceGetCount())
