import re

import pytest

from tests.support.processes import ROOT
from tests.support.ranks import mpiexec

SCRIPT = ROOT / "examples" / "spread_over_ranks.py"


def test_two_ranks_agree_with_the_series_solution():
    spread = mpiexec(2, SCRIPT, "--side", 41)
    assert spread.returncode == 0, spread.stderr
    assert "on 2 rank" in spread.stdout
    hottest, mean, mode, exact_mode = map(float, re.findall(r"0\.\d+", spread.stdout))
    assert (hottest, mean * (41 / 42) ** 2, mode) == pytest.approx((0.073671, 0.035144, exact_mode), rel=3e-3)
