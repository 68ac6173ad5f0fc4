"""Finding the driver and the GPUs, and the store."""

import gc
import inspect
import os
import subprocess
import sys
from pathlib import Path

import pytest

import numr as nr
from tests.support.gpu import cuda

pytestmark = pytest.mark.skipif(not cuda.IS_INSTALLED, reason="numba-cuda has no build for this platform")


def run(script, **settings):
    done = subprocess.run(
        [sys.executable, "-c", script],
        capture_output=True,
        text=True,
        timeout=200,
        cwd=Path(__file__).parents[2],
        env=os.environ | settings,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_names_of_devices():
    assert nr.Device("cuda:0") is nr.Device("cuda")
    assert nr.Device("cuda") == "cuda:0"
    assert {"cpu", *cuda.GPUS} <= {x.name for x in nr.devices()}
    with pytest.raises(nr.DeviceUnavailableError, match="no GPU cuda:99"):
        nr.Device("cuda:99")
    for name in ("cuda:", "cuda:-1", "cuda:x", "cuda:01", "cpu:1"):
        with pytest.raises(ValueError, match="there is no device"):
            nr.Device(name)


_TRY = """
import numr as nr
assert nr.ones(2).device == "cpu" and "cuda" not in nr.devices()
try:
    nr.ones(2, device="cuda")
except nr.DeviceUnavailableError as error:
    print(error)
"""
_DRIVER = """
import sys, types, numr.cuda.driver
from cuda.bindings.driver import CUresult, CUDA_VERSION
def init(_):
    {}
numr.cuda.driver.import_bindings = lambda: types.SimpleNamespace(
    cuInit=init, CUDA_VERSION=CUDA_VERSION, cuDriverGetVersion=lambda: (CUresult.CUDA_SUCCESS, 11080))
"""


@pytest.mark.parametrize(
    ("setup", "words"),
    [
        ("import sys; sys.modules['cuda'] = None", "pip install '.[cuda]'"),
        (_DRIVER.format("raise RuntimeError('Failed to dlopen')"), "install the driver"),
        (_DRIVER.format("return (CUresult.CUDA_ERROR_NO_DEVICE,)"), "finds no GPU"),
        (_DRIVER.format("return (CUresult.CUDA_SUCCESS,)"), "upgrade the driver"),
    ],
    ids=["extra", "driver", "device", "old driver"],
)
def test_what_is_missing_is_named(setup, words):
    assert words in run(setup + _TRY)


def test_the_real_bindings_without_a_gpu_give_a_clear_error():
    assert "nvidia-smi" in run(_TRY, CUDA_VISIBLE_DEVICES="")


def test_the_cpu_imports_nothing_of_cuda():
    script = "import sys, numr as nr; nr.asarray([1.0]); print(*sys.modules)"
    assert {"cuda", "numr.cuda", "numr.gpu"}.isdisjoint(run(script).split())


def test_a_stored_kernel_needs_no_compiler(tmp_path):
    script = """
import sys, numr as nr
from tests.support.gpu import cuda
cuda.cuda_audit.audit = lambda *_: None
print((nr.asarray([1.5], device="cuda") * 3).item(), "numba" in sys.modules)
"""
    run(script)
    assert run(script) == "4.5 False\n"


def test_the_stand_in_collects_no_garbage_within_a_kernel():
    from tests.support.gpu.cuda_driver import Stream

    stream, seen = Stream(0, 0), []
    stream.add(lambda: seen.append(gc.isenabled()))
    stream.finish()
    assert (seen, gc.isenabled()) == ([False], True)


def test_the_stand_in_has_the_real_drivers_signatures():
    from cuda.bindings import driver

    from tests.support.gpu.cuda_driver import StandInDriver

    calls = [name for name in vars(StandInDriver) if name.startswith("cu")]
    assert len(calls) > 20
    for name in calls:
        ours, real = (inspect.signature(getattr(x, name)).parameters for x in (StandInDriver, driver))
        assert list(ours)[1:] == list(real), name
