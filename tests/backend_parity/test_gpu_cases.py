"""The table of op cases, on each GPU backend's own kernels."""

import numpy as np
import pytest

import numr as nr
from tests.support.cases import assert_close, case_parameters, leaves


@pytest.mark.parametrize(("case", "dtype"), case_parameters())
def test_case_matches_the_cpu_and_the_device_does_the_work(case, dtype, gpu):
    inputs = [x.to_device(gpu) for x in case.arrays(dtype)]
    with nr.tally() as counts:
        results = leaves(case.call(nr, *inputs))
    if inputs:
        assert case.reads_device or not counts.transfers[gpu, "download"]
        # Numbers from the host may be cast there, before each upload.
        on_cpu = {name: count for (device, name), count in counts.kernels.items() if device == "cpu"}
        assert counts.handovers or on_cpu.pop("map", 0) <= counts.transfers[gpu, "upload"]
        assert counts.handovers or not on_cpu
    for ours, cpus in zip(results, leaves(case.call(nr, *case.arrays(dtype))), strict=True):
        if not isinstance(cpus, nr.Array):
            assert ours == cpus
        elif inputs:
            assert (ours.device, ours.dtype) == (gpu, cpus.dtype)
            assert_close(ours, np.asarray(cpus), case.epsilons)
