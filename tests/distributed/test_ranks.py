"""Runs tests/distributed/checks/ in this process and in real MPI jobs."""

import re

import pytest

from numr.distributed import LocalCommunicator
from tests.support.ranks import check_named, names_of_checks, run_checks

_CHECKS, _SWEEPS = names_of_checks("check_"), names_of_checks("sweep_")


def starting_with(*prefixes):
    return [name for name in _CHECKS if name.startswith(prefixes)]


_ON_A_DEVICE = [name for name in _CHECKS if name.endswith("_on_a_device")]
#: Each rank costs its own imports. So two make nearly all the checks, and more make those that need more,
#: and a sample. The full matrix makes every check on every number.
_USUAL = {
    1: starting_with("bad_input.", "collectives.") + _ON_A_DEVICE,
    2: [name for name in _CHECKS if name not in starting_with("gpus.") + _ON_A_DEVICE],
    3: [
        "bad_input.check_ranks_that_disagree",
        "bad_input.check_waits_that_could_never_end",
        "collectives.check_reductions",
        "collectives.check_the_dtype_contract",
        "collectives.check_send_and_recv",
        "collectives.check_split",
        *starting_with("gpus."),
        "slabs.check_fftn_turns_the_slabs_no_more_than_it_must",
    ],
    4: [
        "collectives.check_movements",
        "collectives.check_chosen_counts",
        "collectives.check_a_product_that_overflows_only_in_part",
        "collectives.check_only_subtotals_leave_a_node",
        "collectives.check_process_groups",
        "tall.check_lstsq_judges_the_rank_by_all_the_rows",
        "tall.check_tsqr_is_orthogonal_whatever_the_condition",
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
