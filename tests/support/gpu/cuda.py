"""Gives the tests the device "cuda": a GPU if there is one, and otherwise the stand-in driver."""

import importlib.util
import os

from numr.core.errors import DeviceUnavailableError
from numr.cuda import cubins, driver
from numr.cuda.runtime import CudaKernel
from numr.gpu.views import View
from tests.support.gpu import cuda_audit, native

#: The stand-in driver, once it is installed.
STAND_IN = None
#: Whether every kernel is compiled for both targets, rather than the first form of each for one.
audits_all = False
_audited = set()


def _has_gpu():
    try:
        return driver.device_count() > 0
    except DeviceUnavailableError:
        return False


def _install_stand_in():
    global STAND_IN
    from tests.support.gpu import cuda_driver, cuda_executor

    STAND_IN = cuda_driver.StandInDriver()
    driver.bindings.cache_clear()
    driver.import_bindings = lambda: STAND_IN
    toolchain, launch = cubins.toolchain, CudaKernel.__call__
    cubins.build = cuda_executor.build
    cubins.toolchain = lambda: (*toolchain(), native.digest("cuda_executor.py"))

    def announced(kernel, blocks, *words):
        STAND_IN.upcoming.launch = (
            kernel.request.function,
            [(x.address, *x.extent()) for x in words if type(x) is View],
        )
        launch(kernel, blocks, *words)

    CudaKernel.__call__ = announced


def _audit_kernels():
    cubin_of = cubins.cubin_of

    def audited(request, capability):
        if audits_all or request.function not in _audited:
            cuda_audit.audit(request, cuda_audit.TARGETS if audits_all else cuda_audit.TARGETS[:1])
            _audited.add(request.function)
        return cubin_of(request, capability)

    cubins.cubin_of = audited


IS_INSTALLED = importlib.util.find_spec("numba_cuda") is not None
IS_REAL = IS_INSTALLED and not os.environ.get("NUMR_TEST_STAND_IN") and _has_gpu()
#: The stand-in's two run their threads in opposite orders.
GPUS = ("cuda",) if IS_REAL else ("cuda", "cuda:1")
if IS_INSTALLED:
    _audit_kernels()
    if not IS_REAL:
        _install_stand_in()
