"""Finding and starting the device, and what it refuses."""

import inspect
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numr as nr
from numr.core import device
from tests.support.gpu import metal, metal_module
from tests.support.processes import output_of

_TRY = """
import numr as nr
assert nr.ones(2).device == "cpu" and "metal" not in nr.devices()
try:
    nr.ones(2, device="metal")
except nr.DeviceUnavailableError as error:
    print(error)
"""
_WITHOUT = "import sys, numr; numr.ones(2); sys.modules['Metal'] = None; sys.platform = {!r}"
_WITH = """
import sys
from tests.support.gpu.metal_module import MTLDevice, modules
sys.modules["Metal"], sys.modules["objc"] = modules({})
"""


@pytest.mark.parametrize(
    ("setup", "words"),
    [
        (_WITHOUT.format("linux"), "needs macOS on Apple silicon, and this system is linux"),
        (_WITHOUT.format("darwin"), "pip install '.[metal]'"),
        (_WITH.format("[]"), "finds no GPU"),
        (_WITH.format("[MTLDevice(0)]"), "need Apple silicon"),
    ],
    ids=["system", "extra", "device", "family"],
)
def test_what_is_missing_is_named(setup, words):
    assert words in output_of(setup + _TRY)


def test_a_process_without_a_default_gpu_takes_the_first_of_all():
    script = """
sys.modules["Metal"].MTLCreateSystemDefaultDevice = lambda: None
import numr as nr
print(nr.asarray([3], device="metal").item())
"""
    assert output_of(_WITH.format("[MTLDevice(7)]") + script) == "3"


def test_the_cpu_imports_nothing_of_metal():
    script = "import sys, numr as nr; nr.asarray([1.0]); print(*sys.modules)"
    assert {"Metal", "objc", "numr.metal"}.isdisjoint(output_of(script).split())


def test_names_of_devices():
    assert nr.Device("metal:0") is nr.Device("metal")
    assert {"cpu", *metal.GPUS} <= {x.name for x in nr.devices()}
    with pytest.raises(nr.DeviceUnavailableError, match="no GPU metal:99"):
        nr.Device("metal:99")
    with pytest.raises(ValueError, match="cpu is not a Metal device"):
        nr.metal.empty_cache("cpu")


def test_registering_again_changes_nothing(metal_gpu):
    x, backend = nr.arange(3, device=metal_gpu), nr.Device(metal_gpu)._backend
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(device.register_backend, ["metal"] * 4, [device._factories["metal"]] * 4))
    with pytest.raises(ValueError, match="another backend named 'metal'"):
        device.register_backend("metal", lambda: None)
    assert nr.Device(metal_gpu)._backend is backend
    assert (x + nr.arange(3, device=metal_gpu)).tolist() == [0, 2, 4]


def test_two_threads_start_one_runtime(monkeypatch):
    started, both, backend = [], threading.Barrier(2), nr.Device("metal")._backend

    def start():
        started.append(time.sleep(0.05))
        return backend

    monkeypatch.setitem(device._factories, "metal", start)
    monkeypatch.delitem(device._devices, "metal")
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: (both.wait(), nr.Device("metal"))[1], range(2))
    assert first is second
    assert len(started) == 1


def test_a_forked_child_is_told_to_spawn():
    script = """
import os, warnings, numr as nr
from tests.support.gpu import metal
x = nr.ones(2, device="metal") + 1
if os.fork():
    os.wait()
    print(x.tolist())
else:
    try:
        x.tolist()
    except nr.DeviceUnavailableError as error:
        print(error)
"""
    assert output_of(script).endswith("start workers by 'spawn'\n[2.0, 2.0]")


def test_a_forked_child_never_releases_the_open_encoder():
    script = """
import functools, os, numr as nr
from tests.support.gpu import metal
queue = (nr.ones(2, device="metal") + 1).device._backend.runtime.commands
if os.fork():
    print(os.wait()[1])
else:
    queue._open.witness = type("Witness", (), {"__del__": functools.partial(os.write, 1, b"released")})()
"""
    assert output_of(script) == "0"


def test_the_encoder_is_ended_before_python_exits():
    script = """
import atexit, numr as nr
from tests.support.gpu import metal
atexit.register(lambda: print(queue._open))
queue = (nr.ones(2, device="metal") + 1).device._backend.runtime.commands
"""
    assert output_of(script) == "None"


def test_a_pipeline_is_compiled_once(metal_gpu, monkeypatch):
    x = nr.asarray([1, 2, 3], "int16", device=metal_gpu)
    x * x
    monkeypatch.setattr(metal.driver, "pipeline_of", None)
    assert (x[1:] * x[:2]).tolist() == [2, 6]


WIDENINGS = {
    "dtype": lambda on: nr.zeros(3, "float64", device=on),
    "NumPy's": lambda on: nr.asarray(np.zeros(3), device=on),
    "moved": lambda on: nr.zeros(3).to_device(on),
    "cast": lambda on: nr.zeros(3, device=on).astype("float64"),
    "promoted": lambda on: nr.zeros(3, device=on) + nr.zeros(3, "int32", device=on),
    "beside": lambda on: nr.zeros(3, device=on) + np.zeros(3),
    "accumulator": lambda on: nr.zeros(3, device=on).sum(dtype="float64"),
    "product": lambda on: nr.zeros(3, device=on) @ nr.zeros(3, "int64", device=on),
    "drawn": lambda on: nr.random.default_rng(0).random(3, "float64", device=on),
    "viewed": lambda on: nr.zeros(4, device=on).view("float64"),
}


@pytest.mark.parametrize("name", WIDENINGS)
def test_float64_is_refused_and_never_narrowed(metal_gpu, name):
    with pytest.raises(TypeError, match=r"has no float64.*use float32"):
        WIDENINGS[name](metal_gpu)


def test_complex128_is_refused(metal_gpu):
    with pytest.raises(TypeError, match=r"has no complex128.*use complex64"):
        nr.asarray(np.zeros(3, complex), device=metal_gpu)


def test_an_intermediate_in_float64_is_refused(metal_gpu):
    from numr.scalar import record
    from numr.scalar.language import convert

    x = nr.ones(3, device=metal_gpu)
    widening = record(lambda x: convert(convert(x, nr.float64) * 0.1, nr.float32), nr.float32)
    with pytest.raises(TypeError, match=r"float64.*use float32"):
        x.device._backend.run_map(widening, x._storage, x._storage)


def test_the_default_float_is_float32(metal_gpu):
    whole, info = nr.arange(3, device=metal_gpu), nr.array_api.__array_namespace_info__()
    made = nr.zeros(1, device=metal_gpu), nr.asarray([0.5], device=metal_gpu), whole / 2, whole.mean()
    assert {x.dtype for x in made} == {nr.float32}
    assert info.default_dtypes(device=metal_gpu)["real floating"] == nr.float32
    assert info.default_dtypes(device=metal_gpu)["complex floating"] == nr.complex64
    assert "float64" not in info.dtypes(device=metal_gpu)


def test_a_buffer_beyond_the_limit_is_a_memory_error(metal_gpu):
    longest = nr.Device(metal_gpu)._backend.runtime.gpu.maxBufferLength()
    with pytest.raises(MemoryError, match=f"its longest buffer has {longest:,}"):
        nr.empty(longest + 1, "uint8", device=metal_gpu)


@pytest.mark.skipif(sys.platform != "darwin" or not metal.IS_REAL, reason="needs a Mac's GPU")
def test_the_stand_in_has_only_pyobjcs_names():
    real, gpu = metal.driver.bindings().metal, metal.driver.gpu_numbered(0)
    assert {name: getattr(real, name) for name in metal_module.CONSTANTS} == metal_module.CONSTANTS
    source, options = "kernel void k(device int* x) { *x = 0; }", metal.driver.exact_options()
    buffer = (queue := gpu.newCommandQueue()).commandBuffer()
    (encoder := buffer.computeCommandEncoder()).endEncoding()
    objects = {
        "MTLDevice": gpu,
        "MTLCommandQueue": queue,
        "MTLCommandBuffer": buffer,
        "MTLComputeCommandEncoder": encoder,
        "MTLBuffer": gpu.newBufferWithLength_options_(16, 0),
        "MTLLibrary": gpu.newLibraryWithSource_options_error_(source, options, None)[0],
        "MTLComputePipelineState": metal.driver.pipeline_of(gpu, source, "k", 32),
    }
    for kind, made in objects.items():
        selectors = inspect.getmembers(getattr(metal_module, kind), inspect.isfunction)
        assert [name for name, _ in selectors if name[0] != "_" and not hasattr(made, name)] == []
