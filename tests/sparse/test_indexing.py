import itertools

import numpy as np
import pytest

import numr as nr
from numr.sparse import SparseEfficiencyWarning, csr_array, sparray
from tests.support.sparse_arrays import DEVICES, FORMATS, assert_same, class_of, snapshot, untidy

S, SHAPE = np.s_, (7, 9)
each_format = pytest.mark.parametrize("format", FORMATS)
each_device = pytest.mark.parametrize("device", DEVICES)

SINGLE = [2, -1, S[:], S[2:5], S[5:2], S[::-2], S[1 : 99 : 10**30]]
ARRAYS = [[3, 0, -1], [1, 4, 1], []]
KEYS = [
    *itertools.product(SINGLE, SINGLE),
    *itertools.product(ARRAYS, SINGLE[1:4]),
    *itertools.product(SINGLE[1:4], ARRAYS),
    *[3, S[1:], [5, 2], ..., (), S[..., 1], S[None, 2], S[2, None], S[:, 3, None], S[1, 2, None], np.int8(1)],
    *[
        S[[0, 6, 0, 2], [1, -1, 1, 3]],
        S[[2], [1, 5]],
        np.ix_([4, 1, 4], [8, 0, 2, 0]),
        S[[[0, 1], [2, 3]], [4, 5]],
    ],
    *[np.arange(7) % 3 == 0, S[:, np.arange(9) > 5], np.arange(63).reshape(SHAPE) % 4 == 0, S[[[1], [2]], 3]],
]


@each_format
@each_device
def test_indexing_agrees_with_numpy(format, device):
    a, x = untidy(format, SHAPE, 60, device=device)
    before = snapshot(a)
    for key in KEYS:
        result = a[key]
        assert_same(result, x[key])
        if isinstance(result, sparray):
            assert result.format == (format if result.ndim == 2 else "coo")
            for array in result._entries[:3]:
                array[...] = 0
    assert snapshot(a) == before


def test_results_are_sparse_where_scipys_are():
    a, x = untidy("csr", SHAPE, 60)
    assert [type(v) is nr.Array for v in (a[[0, 1], [1, 2]], a[1, [1, 2]], a[1])] == [True, False, False]
    assert_same(a[a > 0], x[x > 0])
    assert_same(a[nr.asarray(2), nr.asarray([1, 3], "uint8")], x[2, [1, 3]])
    for row, expected in zip(a, x, strict=True):
        assert_same(row, expected)
    for key in (3, S[2:], [4, 0, 4], x[1] > 0, None, S[:, None]):
        assert_same(a[1][key], x[1][key])


def test_a_few_elements_of_many_rows():
    a, x = untidy("csr", (200, 3), 900)
    assert_same(a[[5, 199, 5], [0, 1, 2]], x[[5, 199, 5], [0, 1, 2]])


BAD_KEYS = [
    7,
    S[0, -10],
    [7],
    [-8],
    np.array([2**63], "uint64"),
    1.5,
    [0.5],
    "a",
    True,
    S[1, 2, 3],
    S[None, :, :],
]


@pytest.mark.parametrize("key", [*BAD_KEYS, [True], S[[0, 1], [0, 1, 2]], S[[[0]], :], S[..., ...], 10**30])
def test_a_bad_index_is_an_index_error(key):
    with pytest.raises(IndexError):
        csr_array(SHAPE)[key]


@each_format
@each_device
def test_assignment_agrees_with_numpy(format, device):
    rng = np.random.default_rng(0)
    for key in KEYS[:: 1 if (format, device) == ("csr", "cpu") else 4]:
        a, x = untidy(format, SHAPE, 30, device=device)
        block = rng.integers(-1, 2, x[key].shape).astype("float32")
        values = [(0, 0), (block, block), (5, 5)] + ([(csr_array(block), block)] if block.ndim else [])
        for ours, theirs in values:
            a[key], x[key] = ours, theirs
            assert a.format == format
            assert_same(a, x)


def test_assignment_keeps_the_pattern_and_writes_in_place():
    a = csr_array(np.array([[1.0, 2], [0, 3]]))
    values = a.data
    a[0, :], a[1, 0], a[1, 1] = 0, 0, 7
    assert (values.tolist(), a.nnz) == ([0, 0, 7], 3)
    a[:, :] = a.T
    a[0] = a.data[1:]
    assert_same(a, [[0.0, 7], [0, 7]])
    with pytest.raises(ValueError, match="does not fit"):
        a[0] = [1, 2, 3]
    assert_same(a, [[0.0, 7], [0, 7]])


@each_format
def test_an_assigned_row_or_column_is_repeated_without_its_zeros(format):
    a, x = untidy(format, SHAPE, 30)
    a[::2] = x[::2] = x[1].copy()
    a[:, [1, 3]], x[:, [1, 3]] = csr_array(x[:, :1]), x[:, :1].copy()
    assert_same(a, x)
    length = 200_000
    vast, row = class_of(format)((length, length)), csr_array(([2.0], ([0], [5])), shape=(1, length))
    for value in (row, row.toarray()[0], row.T):
        vast[:] = value
        assert (vast.count_nonzero(), vast.sum(), vast[5, 5]) == (length, 2 * length, 2)
    with pytest.raises(ValueError, match="does not fit"):
        vast[1:] = vast


def test_inserting_single_entries_into_a_large_array_warns():
    a = csr_array(np.triu(np.ones((200, 200))))
    with pytest.warns(SparseEfficiencyWarning, match="many at once"):
        a[5, 0] = 2
    assert a[5, 0] == 2


@each_format
def test_setdiag_agrees_with_scipy(format):
    a, _ = untidy(format, SHAPE, 30)
    theirs = a.to_scipy().copy().tolil()
    for values, k in [(0, 0), (2, 3), ([1, 2], -1), (np.arange(20), -2)]:
        a.setdiag(values, k), theirs.setdiag(values, k)
        assert_same(a, theirs)
    with pytest.raises(ValueError, match="no diagonal 9"):
        a.setdiag(1, 9)
