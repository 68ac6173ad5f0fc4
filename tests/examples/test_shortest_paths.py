import runpy

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from tests.support.processes import ROOT, run

SCRIPT = ROOT / "examples" / "shortest_paths.py"
shortest_distances = runpy.run_path(str(SCRIPT))["shortest_distances"]


def test_the_script_agrees_with_scipy():
    finished = run(SCRIPT, "--towns", 90, "--check")
    assert (finished.returncode, finished.stdout.splitlines()[-1]) == (0, "scipy.sparse.csgraph agrees")


@pytest.mark.parametrize("order", [2, 3, 33, 64, 65])
def test_a_one_way_chain_with_negative_roads(order):
    lengths = np.full((order, order), np.inf)
    lengths[range(order - 1), range(1, order)] = np.random.default_rng(0).choice([-3, 2, 5], order - 1)
    np.testing.assert_array_equal(np.asarray(shortest_distances(lengths)), shortest_path(lengths))


def test_a_negative_cycle_is_refused():
    ring = np.where(np.roll(np.eye(8), 1, axis=1), 1, np.inf)
    ring[0, 1] = -8
    with pytest.raises(ValueError, match="negative"):
        shortest_distances(ring)
