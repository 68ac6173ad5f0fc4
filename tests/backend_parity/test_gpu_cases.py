"""The table of op cases, on each GPU backend's own kernels."""

import numpy as np
import pytest

import numr as nr
from numr.metal.backend import MetalBackend
from tests.support.cases import NARROWED, assert_close, case_parameters, leaves


@pytest.mark.parametrize(("case", "dtype"), case_parameters())
def test_case_on_cuda(case, dtype, cuda_gpu):
    assert_matches_the_cpu_and_the_device_does_the_work(case, dtype, cuda_gpu, {})


@pytest.mark.parametrize(("case", "dtype"), case_parameters([x.name for x in MetalBackend.dtypes]))
def test_case_on_metal(case, dtype, metal_gpu):
    assert_matches_the_cpu_and_the_device_does_the_work(case, dtype, metal_gpu, NARROWED)


def assert_matches_the_cpu_and_the_device_does_the_work(case, dtype, gpu, narrowed):
    inputs = [x.to_device(gpu) for x in case.arrays(dtype)]
    with nr.tally() as counts:
        results = leaves(case.call(nr, *inputs))
    references = case.arrays(dtype)
    with nr.tally() as on_cpu:
        expected = leaves(case.call(nr, *references))
    if inputs and not counts.handovers:
        assert case.reads_device or not counts.transfers[gpu, "download"]
        # The CPU may check and cast the numbers that a call is given from the host, before it uploads them.
        allowed = {"map", "reduce"} if counts.transfers[gpu, "upload"] else set()
        assert {name for device, name in counts.kernels if device == "cpu"} <= allowed
        assert any(device == gpu for device, _ in counts.kernels) or on_cpu.kernels <= counts.kernels
    for ours, cpus in zip(results, expected, strict=True):
        if not isinstance(cpus, nr.Array):
            assert ours == cpus
        elif inputs:
            assert (ours.device, ours.dtype) == (gpu, narrowed.get(cpus.dtype, cpus.dtype))
            assert_close(ours, np.asarray(cpus), max(case.epsilons, 4 * (cpus.dtype in narrowed)))
