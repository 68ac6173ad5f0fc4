import numpy as np
import pytest

import numr as nr
from tests.backend_parity.pretend import BACKEND
from tests.support.cases import NARROWED, assert_close, case_parameters, leaves


@pytest.mark.parametrize(("case", "dtype"), case_parameters([x.name for x in BACKEND.dtypes]))
def test_case_matches_the_cpu_and_stays_on_the_device(case, dtype):
    inputs = [x.to_device("pretend") for x in case.arrays(dtype)]
    BACKEND.counts.clear()
    results = leaves(case.call(nr, *inputs))
    assert case.reads_device or BACKEND.counts["download"] == 0
    for ours, cpus in zip(results, leaves(case.call(nr, *case.arrays(dtype))), strict=True):
        if not isinstance(cpus, nr.Array):
            assert ours == cpus
        elif inputs:
            assert (ours.device, ours.dtype) == ("pretend", NARROWED.get(cpus.dtype, cpus.dtype))
            assert_close(ours, np.asarray(cpus), max(case.epsilons, 4 * (cpus.dtype in NARROWED)))
