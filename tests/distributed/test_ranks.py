"""Runs tests/distributed/checks/ in this process and in real MPI jobs."""

import re

import pytest

from numr.distributed import LocalCommunicator
from tests.support.ranks import check_named, names_of_checks, run_checks

_CHECKS, _SWEEPS = names_of_checks("check_"), names_of_checks("sweep_")


def starting_with(*prefixes):
    return [name for name in _CHECKS if name.startswith(prefixes)]


#: Each rank costs its own imports. So two make all the checks that two can, and more only those that need
#: more, and a sample. The full matrix makes every check on every number.
_USUAL = {
    1: starting_with("bad_input.", "collectives."),
    2: [name for name in _CHECKS if not name.startswith("gpus.")],
    3: [
        "bad_input.check_ranks_that_disagree",
        "bad_input.check_waits_that_could_never_end",
        "collectives.check_reductions",
        "collectives.check_the_dtype_contract",
        "collectives.check_send_and_recv",
        "collectives.check_split",
        *starting_with("gpus."),
        "slabs.check_fftn",
    ],
    4: [
        "collectives.check_movements",
        "collectives.check_chosen_counts",
        "collectives.check_a_product_that_overflows_only_in_part",
        "collectives.check_only_subtotals_leave_a_node",
        "collectives.check_process_groups",
        *starting_with("lanes."),
    ],
}


def the_rest(ranks):
    return [name for name in _CHECKS if name not in _USUAL[ranks]] + _SWEEPS


def pass_under_mpiexec(ranks, names):
    job = run_checks(ranks, names)
    assert job.returncode == 0, job.stdout + job.stderr
    assert re.findall(r"^passed (\S+)", job.stdout, re.MULTILINE) == names


@pytest.mark.parametrize(
    "name", [*_USUAL[1], *(pytest.param(name, marks=pytest.mark.full) for name in the_rest(1))]
)
def test_alone(name):
    check_named(name)(LocalCommunicator())


@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_under_mpiexec(ranks):
    pass_under_mpiexec(ranks, _USUAL[ranks])


@pytest.mark.full
@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_the_rest_under_mpiexec(ranks):
    pass_under_mpiexec(ranks, the_rest(ranks))
