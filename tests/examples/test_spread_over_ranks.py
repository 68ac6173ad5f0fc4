import re

import pytest

from tests.support.processes import ROOT, run
from tests.support.ranks import mpiexec

SCRIPT = ROOT / "examples" / "spread_over_ranks.py"


def test_three_ranks_agree_with_one_and_with_the_series_solution():
    alone, spread = run(SCRIPT, "--side", 41), mpiexec(3, SCRIPT, "--side", 41)
    assert (alone.returncode, spread.returncode) == (0, 0), alone.stderr + spread.stderr
    assert spread.stdout.splitlines()[1:] == alone.stdout.splitlines()[1:]
    hottest, mean, mode, exact_mode = map(float, re.findall(r"0\.\d+", spread.stdout))
    assert (hottest, mean * (41 / 42) ** 2, mode) == pytest.approx((0.073671, 0.035144, exact_mode), rel=3e-3)
