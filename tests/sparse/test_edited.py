"""Whatever a user writes into the index arrays, an operation raises or stays within its memory."""

import contextlib
import pickle

import numpy as np
import pytest

from tests.support.sparse_arrays import DEVICES, FORMATS, assert_same, untidy

#: These read every pointer and index.
THOROUGH = [
    lambda a: a.toarray(),
    lambda a: a.tocsr().tocsc().tocoo().tocsr(),
    lambda a: a + a,
    lambda a: a * np.ones((8, 1), "float32"),
    lambda a: a.max(0),
    lambda a: a.diagonal(),
    lambda a: a[:, :],
    lambda a: a.sum_duplicates(),
    lambda a: a.eliminate_zeros(),
    lambda a: a.setdiag(1),
    lambda a: a.to_scipy(),
    pickle.dumps,
]
PARTIAL = [
    *[lambda a: a.sum(), lambda a: a.sum(0), lambda a: a.sum(1), lambda a: a.__setitem__((3, 3), 1)],
    *[lambda a: a[3, 3], lambda a: a[3], lambda a: a[[0, 7, 3]][:, [3, 2]], lambda a: a[2:4, 3:]],
    lambda a: a[[3], [3]],
]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("value", [-1, 2**31 - 1, -(2**31)])
def test_a_value_out_of_range_is_refused_or_never_used(format, device, value):
    for which, at in [(0, 0), (0, 3), (0, -1), (1, 0), (1, 20), (1, -1)]:
        a = untidy(format, (8, 8), 40, device=device)[0]
        a._entries[which][at] = value
        for function in THOROUGH:
            with pytest.raises(ValueError, match=r"indptr|outside an axis"):
                function(a)
        for function in PARTIAL:
            with contextlib.suppress(ValueError):
                function(a.copy())


@pytest.mark.parametrize("format", FORMATS)
def test_values_of_another_length_are_refused(format):
    a = untidy(format, (8, 8), 40)[0]
    a.data = a.data[:-1]
    for function in THOROUGH + PARTIAL:
        with pytest.raises(ValueError, match="39"):
            function(a)


def test_a_valid_edit_is_seen():
    a, x = untidy("csr", (8, 8), 40)
    a.sum_duplicates()
    assert a.has_sorted_indices
    np.subtract(7, np.asarray(a.indices), out=np.asarray(a.indices))
    a.has_sorted_indices = True
    assert not a.has_sorted_indices
    assert_same(a.diagonal(), x[:, ::-1].diagonal())
    with pytest.raises(ValueError, match="shape needs 9"):
        a.indptr = [0, 1]
