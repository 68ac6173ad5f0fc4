import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra import numpy as arrays

import numr as nr

SOURCE = np.arange(24.0).reshape(2, 1, 3, 4)


@pytest.mark.parametrize(
    "view",
    [
        lambda xp, x: x.reshape(4, -1),
        lambda xp, x: x[..., ::2].reshape((6, 2)),
        lambda xp, x: x.ravel(),
        lambda xp, x: x.T,
        lambda xp, x: x.mT,
        lambda xp, x: x.transpose(2, 0, -1, 1),
        lambda xp, x: xp.swapaxes(x, 0, 2),
        lambda xp, x: x.squeeze(),
        lambda xp, x: xp.expand_dims(x, (0, -2)),
        lambda xp, x: xp.broadcast_to(x, (5, 2, 6, 3, 4)),
    ],
)
def test_views_are_numpys_and_copy_nothing(view):
    ours = np.asarray(view(nr, nr.asarray(SOURCE)))
    np.testing.assert_array_equal(ours, view(np, SOURCE), strict=True)
    assert np.shares_memory(ours, SOURCE)


def test_reshape_copies_only_when_it_must_and_may():
    x = nr.asarray(SOURCE).T
    assert x.reshape(-1).tolist() == SOURCE.T.ravel().tolist()
    assert not np.shares_memory(np.asarray(nr.reshape(SOURCE, -1, copy=True)), SOURCE)
    with pytest.raises(ValueError, match="copy=False"):
        x.reshape(-1, copy=False)


def test_ravel_copies_what_is_not_contiguous():
    assert not np.shares_memory(np.asarray(nr.ravel(SOURCE[..., ::2])), SOURCE)


@settings(derandomize=True, deadline=None, database=None)
@given(arrays.basic_indices(SOURCE.shape, allow_newaxis=True))
def test_basic_indexing_is_numpys(index):
    ours, numpys = nr.array(SOURCE), SOURCE.copy()
    assert ours[index].tolist() == numpys[index].tolist()
    ours[index] = numpys[index] = -1
    assert ours.tolist() == numpys.tolist()


def test_numpys_integers_and_ours_index():
    x = nr.asarray([5, 6, 7])
    assert (int(x[np.int8(1)]), int(x[x.argmax()]), x[x.argmin() + 1 :].tolist()) == (6, 7, [6, 7])


@pytest.mark.parametrize("index", [2, (0, 0, 0, 0, 0), 2**70, 1.0, "a", (..., ...)])
def test_a_bad_index_is_an_index_error(index):
    with pytest.raises(IndexError):
        nr.asarray(SOURCE)[index]


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.reshape(5, -1),
        lambda x: x.reshape(-1, -1),
        lambda x: x.reshape(-2, -12),
        lambda x: x.transpose(0, 1),
        lambda x: x.transpose(0, 0, 1, 2),
        lambda x: nr.swapaxes(x, 0, 4),
        lambda x: x.squeeze(0),
        lambda x: nr.expand_dims(x, 5),
        lambda x: nr.broadcast_to(x, (3, 4)),
        lambda x: nr.broadcast_shapes(x.shape, 5),
    ],
)
def test_errors_name_the_shape(call):
    with pytest.raises(ValueError, match=re.escape("(2, 1, 3, 4)")):
        call(nr.asarray(SOURCE))
