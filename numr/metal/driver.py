"""Apple's Metal framework, through pyobjc: finding a GPU, and compiling for it."""

from __future__ import annotations

import importlib
import sys
from functools import cache
from typing import Any, NamedTuple

from numr.core.errors import DeviceUnavailableError

WARP = 32


class Bindings(NamedTuple):
    metal: Any
    objc: Any


@cache
def bindings() -> Bindings:
    """Return pyobjc's modules, or say which of the system and the extra is missing."""
    try:
        if hasattr(metal := importlib.import_module("Metal"), "MTLCreateSystemDefaultDevice"):
            return Bindings(metal, importlib.import_module("objc"))
    except ImportError:
        pass
    if sys.platform != "darwin":
        raise DeviceUnavailableError(f"Metal needs macOS on Apple silicon, and this system is {sys.platform}")
    raise DeviceUnavailableError(
        "Metal needs the extra numr[metal]: in numr's source folder, run pip install '.[metal]'"
    )


@cache
def gpus() -> list[Any]:
    """Return the GPUs, with the system's own first. A process without a display may not be told which."""
    metal = bindings().metal
    first, others = metal.MTLCreateSystemDefaultDevice(), list(metal.MTLCopyAllDevices() or ())
    found = others if first is None else [first, *(x for x in others if x.registryID() != first.registryID())]
    if not found:
        raise DeviceUnavailableError("Metal finds no GPU; a virtual machine or a sandbox may have none")
    return found


def device_count() -> int:
    return len(gpus())


def gpu_numbered(number: int) -> Any:
    if number >= (count := device_count()):
        raise DeviceUnavailableError(f"there is no GPU metal:{number}; Metal finds {count}")
    gpu = gpus()[number]
    if not gpu.supportsFamily_(bindings().metal.MTLGPUFamilyApple5):
        raise DeviceUnavailableError(f"numr's shaders need Apple silicon, and this GPU is the {gpu.name()}")
    return gpu


def reason(error: Any) -> str:
    return "Metal gives no reason" if error is None else str(error.localizedDescription())


def exact_options() -> Any:
    """Fast math, the default, would drop tests for NaN and reorder compensated sums."""
    metal = bindings().metal
    options = metal.MTLCompileOptions.new()
    options.setFastMathEnabled_(False)
    if hasattr(options, "setMathMode_"):  # since macOS 15
        options.setMathMode_(metal.MTLMathModeSafe)
        options.setMathFloatingPointFunctions_(metal.MTLMathFloatingPointFunctionsPrecise)
    # From 4.1 on, `this` is generic, and methods would need the qualifier `thread`.
    options.setLanguageVersion_(metal.MTLLanguageVersion3_0)
    return options


def pipeline_of(gpu: Any, source: str, entry: str, threads: int) -> Any:
    """Compile a kernel. The system keeps the result on disk, by its source."""
    with bindings().objc.autorelease_pool():
        library, error = gpu.newLibraryWithSource_options_error_(source, exact_options(), None)
        if library is None:  # an error beside a library holds only warnings
            raise RuntimeError(f"the shader {entry} does not compile: {reason(error)}")
        function = library.newFunctionWithName_(entry)
        pipeline, error = gpu.newComputePipelineStateWithFunction_error_(function, None)
        if pipeline is None:
            raise RuntimeError(f"the shader {entry} does not load on the {gpu.name()}: {reason(error)}")
    width, most = pipeline.threadExecutionWidth(), pipeline.maxTotalThreadsPerThreadgroup()
    if width != WARP or most < threads:
        raise RuntimeError(
            f"the shader {entry} needs {threads} threads in groups of {WARP}, "
            f"and the {gpu.name()} gives it {most} in groups of {width}"
        )
    return pipeline
