import math

import numpy as np
import pytest

import numr as nr
from numr.sparse import coo_array, csr_array
from tests.support.sparse_arrays import DEVICES, FORMATS, assert_same, class_of, host, stored, untidy

each_format = pytest.mark.parametrize("format", FORMATS)


@each_format
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("shape", "entries"), [((8, 4), 12), ((2, 4), 40), ((4, 4), 0)])
def test_reductions_agree_with_the_dense_array(format, device, shape, entries):
    given = untidy(format, shape, entries, device=device)
    for a, x in (given, [-abs(x) for x in given]):
        for axis in (None, 0, -1):
            for name in ("sum", "mean", "max", "min", "argmax", "argmin"):
                assert_same(getattr(a, name)(axis), getattr(x, name)(axis))
            assert_same(a.count_nonzero(axis), np.count_nonzero(x, axis))
            assert_same(a.sum(axis, dtype="int32"), x.sum(axis, dtype="int32"))
        for k in range(-9, 6):
            assert_same(a.diagonal(k), x.diagonal(k))
        assert_same(a.trace(1), x.trace(1))
        assert_same(a[0].sum(0), x[0].sum(0))
        assert_same(a[0].argmin(), x[0].argmin())


def test_nan_is_the_extreme_unless_it_is_skipped():
    x = np.array([[np.nan, -1, 0], [0, -2, np.nan], [5, -3, 0]], "float32")
    for axis in (None, 0, 1):
        for name in ("max", "nanmax", "argmax", "sum"):
            assert_same(getattr(csr_array(x), name)(axis), getattr(np, name)(x, axis))
    assert csr_array([[np.inf, 1.0], [1.0, 1.0]]).sum(0).tolist() == [np.inf, 2]


@each_format
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_integer_sums_are_exact_and_clamped_once(format, axis):
    def line(values, dtype):
        return class_of(format)(np.array(values, dtype).reshape((-1, 1) if axis == 0 else (1, -1)))

    assert line([127, 1, -2], "int8").sum(axis).item() == 126
    assert line([2**62, 2**62, -(2**62)], "int64").sum(axis).item() == 2**62
    assert line([100, 100], "int8").sum(axis, dtype="int64").item() == 200
    with pytest.warns(nr.SaturationWarning, match="sum: "):
        assert line([100, 100], "int8").sum(axis).item() == 127
    assert line([100, 100, 0], "int8").mean(axis).item() == 200 / 3
    assert line([2**63 - 1, 2**63 - 1, 0, 0], "int64").mean(axis).item() == 2.0**62
    assert line([2**62 + 1, -(2**62)], "int64").mean(axis).item() == 0.5
    assert line([-7, 0], "int64").mean(axis, dtype="int64").item() == -3


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_long_float_sums_do_not_drift(dtype):
    values = np.full(300_000, 0.1, dtype)
    column, exact = csr_array(values[:, None]), math.fsum(values.tolist())
    duplicates = stored("coo", (1, 1), *np.zeros((2, len(values)), "int32"), values)
    for total in (column.sum(0), column.tocsc().sum(0), duplicates.toarray(), duplicates.sum(1)):
        assert abs(total.item() - exact) <= 8 * np.finfo(dtype).eps * exact


def test_numpys_functions_and_out():
    a, x = untidy("csr", (4, 4), 12)
    out = np.zeros(4, "float32")
    assert a.sum(1, out=out) is out
    assert out.tolist() == x.sum(1).tolist() == host(np.sum(a, axis=1)).tolist()
    assert (np.max(a), np.mean(a), a.sum((0, 1))) == (x.max(), x.mean(), x.sum())


def test_bad_axes():
    with pytest.raises(np.exceptions.AxisError):
        csr_array((2, 3)).sum(2)
    with pytest.raises(ValueError, match="empty axis"):
        csr_array((0, 3)).max(0)
    with pytest.raises(ValueError, match="needs a matrix"):
        coo_array((3,)).diagonal()
    assert csr_array((0, 3)).max(1).shape == (0,)
    assert csr_array((0, 3)).sum(0).tolist() == [0, 0, 0]


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
def test_the_extreme_may_be_anywhere_in_a_line_of_any_length(dtype):
    lengths, places = np.tril_indices(20)
    dense = np.where(np.arange(20) <= lengths[:, None], -5, 0).astype(dtype)
    for value in (-9, -2, 7, np.nan) if "float" in dtype else (-9, -2, 7):
        dense[np.arange(len(dense)), places] = value
        for name in ("max", "min", "nanmax", "nanmin"):
            found = getattr(nr.sparse.csr_array(dense), name)(1).toarray()
            np.testing.assert_array_equal(found, getattr(np, name)(dense, 1))
