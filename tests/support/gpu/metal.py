"""Gives the tests the device "metal": a Mac's GPU if there is one, and otherwise the stand-in module."""

import os
import sys
from hashlib import sha256
from pathlib import Path

from numr.core.errors import DeviceUnavailableError
from numr.gpu.views import View
from numr.metal import driver
from numr.metal.buffers import OFFSET_BITS
from numr.metal.runtime import MetalKernel

#: The stand-in's GPUs by their devices' names, once it is installed.
STAND_INS = {}


def _has_gpu():
    try:
        return driver.gpu_numbered(0) is not None
    except DeviceUnavailableError:
        return False


def _install_stand_in():
    from tests.support.gpu import metal_module

    STAND_INS.update({"metal": metal_module.MTLDevice(7), "metal:1": metal_module.MTLDevice(5)})
    sys.modules["Metal"], sys.modules["objc"] = metal_module.modules(list(STAND_INS.values()))
    driver.bindings.cache_clear()
    driver.gpus.cache_clear()
    launch = MetalKernel.__call__

    def extent(segments, view):
        number = view.owner.address >> OFFSET_BITS
        return segments[number].buffer, *(x - (number << OFFSET_BITS) for x in view.extent())

    def announced(kernel, blocks, *words):
        views = [extent(kernel.runtime.pool.segments, x) for x in words if type(x) is View]
        metal_module.upcoming.launch = kernel.request.function, views
        launch(kernel, blocks, *words)

    MetalKernel.__call__ = announced


def _save_sources(folder):
    """Keep each kernel's source, for Apple's own compiler to judge."""
    folder.mkdir(parents=True, exist_ok=True)
    pipeline_of = driver.pipeline_of

    def saving(gpu, source, entry, threads):
        (folder / f"{entry}_{sha256(source.encode()).hexdigest()[:16]}.metal").write_text(source)
        return pipeline_of(gpu, source, entry, threads)

    driver.pipeline_of = saving


IS_REAL = not os.environ.get("NUMR_TEST_STAND_IN") and _has_gpu()
#: The stand-in's second is an older GPU.
GPUS = ("metal",) if IS_REAL else ("metal", "metal:1")
if not IS_REAL:
    _install_stand_in()
if _folder := os.environ.get("NUMR_TEST_SHADERS"):
    _save_sources(Path(_folder))
