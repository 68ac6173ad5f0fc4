"""The routes that only some patterns take: stencils, short ragged rows, and counted rows."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import numr as nr
from numr.core.op import forget_prepared_calls
from numr.cpu.sparse.products import launch
from tests.support.guarded import beside_unreadable_pages
from tests.support.strided import threads
from tests.support.untidy import ours, stored_as, untidy, whole_numbers

RNG = np.random.default_rng(2)


def guarded(a):
    parts = tuple(beside_unreadable_pages(x, at_end=True) for x in (a.data, a.indices, a.indptr))
    return nr.sparse.csr_array(parts, shape=a.shape)


def stencil(size, diagonals, dtype):
    offsets = RNG.choice(np.arange(-12, 13), diagonals, replace=False)
    a = scipy.sparse.diags_array([1.0] * diagonals, offsets=offsets, shape=(size, size), format="csr")
    a.data = whole_numbers(RNG, a.data.shape, dtype)
    return a


def ragged(dtype):
    lengths = RNG.integers(0, 20, 16_013)
    lengths[[40, 5000]] = 700, 2000
    row = np.repeat(np.arange(len(lengths)), lengths)
    values, col = whole_numbers(RNG, row.shape, dtype), RNG.integers(0, 300, len(row))
    return stored_as("csr", values, row, col, (len(lengths), 300))


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128", "int32", "bool"])
def test_stencils_of_every_length(dtype):
    for diagonals in range(1, 19):
        a = stencil(60 + diagonals, diagonals, dtype)
        x = whole_numbers(RNG, a.shape[:1], dtype)
        assert_array_equal(guarded(a) @ beside_unreadable_pages(x, at_end=True), a @ x, strict=True)


def test_a_stencils_sums_are_clamped():
    a = nr.sparse.diags_array([2**30] * 2, offsets=[0, 1], shape=(64, 65), dtype="int32")
    with pytest.warns(nr.SaturationWarning):
        assert (a @ nr.ones(65, "int32")).tolist() == [2**31 - 1] * 64


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_ragged_rows_keep_nan_to_themselves(dtype):
    a, x = ragged(dtype), whole_numbers(RNG, (300,), dtype)
    x[7] = np.nan
    assert_array_equal(guarded(a) @ x, a @ x, strict=True)
    a.data, results = RNG.standard_normal(a.nnz).astype(dtype), set()
    for count in 1, 2, 5:
        with threads(count):
            results.add((ours(a) @ np.nan_to_num(x)).tobytes())
    assert len(results) == 1


@pytest.mark.parametrize("make", [lambda: stencil(99, 5, float), lambda: ragged(float)])
def test_a_bad_index_or_pointer_is_seen_in_any_lane(make):
    a = guarded(make())
    x = beside_unreadable_pages(np.ones(a.shape[1]), at_end=True)
    for vector, beyond in (a.indices, a.shape[1]), (a.indptr, a.nnz + 1):
        for at in (*range(30, 75), *range(-9, 0)):
            for bad in -1, beyond:
                kept, vector[at] = vector[at], bad
                with pytest.raises(ValueError, match="matmul: ind"):
                    a @ x
                vector[at] = kept


def test_a_whole_stencil_moved_out_of_range_is_seen():
    a = nr.sparse.eye_array(64)
    for shift in 1, -2:
        a.indices += shift
        with pytest.raises(ValueError, match="matmul: indices"):
            a @ nr.ones(64)


def test_counted_rows_give_the_same_product(monkeypatch):
    a = ours(untidy("csr", (3000, 3000), 30_000))
    bounded = a @ a
    monkeypatch.setattr(launch, "MOST_SPARE_ROOM", 0)
    forget_prepared_calls()
    counted = a @ a
    forget_prepared_calls()
    assert (counted.to_scipy() != a.to_scipy() @ a.to_scipy()).nnz == 0
    for name in "data", "indices", "indptr":
        assert_array_equal(getattr(counted, name), getattr(bounded, name))
