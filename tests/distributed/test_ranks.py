"""Runs tests/distributed/checks/ in this process and in real MPI jobs."""

import re

import pytest

from numr.distributed import LocalCommunicator
from tests.support.ranks import checks, run_checks

_PREFIXES = ["check_", pytest.param("sweep_", marks=pytest.mark.full)]


@pytest.mark.parametrize(
    "check",
    [
        *(pytest.param(check, id=name) for name, check in checks().items()),
        *(pytest.param(check, id=name, marks=pytest.mark.full) for name, check in checks("sweep_").items()),
    ],
)
def test_alone(check):
    check(LocalCommunicator())


@pytest.mark.parametrize("prefix", _PREFIXES)
@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_under_mpiexec(ranks, prefix):
    job = run_checks(ranks, prefix)
    assert job.returncode == 0, job.stdout + job.stderr
    assert re.findall(r"^passed (\S+)", job.stdout, re.MULTILINE) == list(checks(prefix))
