import itertools

import numpy as np
import pytest

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)

INDICES = np.s_[
    ::2, 1::2, (slice(None), slice(2)), (slice(None), slice(2, None)), ::-3, :0, (1, 2, ...), None
]


@pytest.mark.parametrize("device", ["cpu", "pretend"])
def test_views_overlap_as_in_numpy(device):
    theirs = np.zeros((4, 5), "float32")
    ours = nr.array(theirs, device=device)
    for i, j in itertools.product(INDICES, repeat=2):
        if theirs[i].size or theirs[j].size:
            assert nr.may_share_memory(ours[i], ours[j].T) is np.may_share_memory(theirs[i], theirs[j])
        assert nr.shares_memory(ours[i], ours[j].T) is np.shares_memory(theirs[i], theirs[j])


def test_other_kinds_of_operand():
    source = np.zeros(4, "float32")
    x = nr.asarray(source)
    assert nr.shares_memory(x, source.view(">i4"))
    for other in (x[0], [x], 1.0, x.to_device("pretend")):
        assert not nr.may_share_memory(x, other)
