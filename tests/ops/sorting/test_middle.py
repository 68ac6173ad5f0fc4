import math

import numpy as np
import pytest
from numpy.exceptions import AxisError
from numpy.testing import assert_array_equal

import numr as nr
from numr.core.array import Scalar


@pytest.mark.parametrize("axis", [None, 0, 1, -1, (0, 1), (2, 0), (1, 2), (0, 1, 2), ()], ids=str)
@pytest.mark.parametrize("keepdims", [False, True])
def test_axes(axis, keepdims):
    values = np.random.default_rng(0).normal(size=(4, 301, 7))
    assert_array_equal(
        np.asarray(nr.median(values, axis, keepdims=keepdims)),
        np.median(values, axis, keepdims=keepdims),
        strict=True,
    )


@pytest.mark.parametrize("length", [1, 2, 9, 400])
def test_a_nan_of_either_sign_anywhere_propagates(length):
    values = np.random.default_rng(1).normal(size=(length + 1, length))
    np.fill_diagonal(values, [np.nan, -np.nan])
    result = np.asarray(nr.median(values, axis=1))
    assert np.isnan(result[:-1]).all()
    assert result[-1] == np.median(values[-1])


def test_a_nan_in_an_imaginary_part_propagates():
    assert np.isnan(complex(nr.median(np.array([complex(0, math.nan), 1, 2], "complex64"))))


@pytest.mark.parametrize(
    ("values", "wanted"),
    [
        ([1.5e308, 1.7e308], 1.6e308),
        ([-1.7e308], -1.7e308),
        ([5e-324], 5e-324),
        ([math.inf, math.inf], math.inf),
        ([-math.inf, 1.0], -math.inf),
        ([-math.inf, math.inf], math.nan),
        ([2**63 - 1, 2**63 - 1], 2.0**63),
        ([-(2**63), 2**63 - 1], -0.5),
        ([-7, 0], -3.5),
        ([True, False], 0.5),
    ],
)
def test_the_midpoint_neither_overflows_nor_cancels(values, wanted):
    assert_array_equal(np.asarray(nr.median(values)), np.float64(wanted), strict=True)


def test_a_whole_median_is_a_scalar_and_the_input_is_kept():
    values = np.array([3.0, 1.0, 2.0])
    assert isinstance(nr.median(values, overwrite_input=True), Scalar)
    assert values.tolist() == [3, 1, 2]
    assert nr.median(4.0) == 4


def test_no_values_give_nan():
    with pytest.warns(RuntimeWarning, match="empty"):
        assert math.isnan(nr.median([]))
    with pytest.warns(RuntimeWarning, match="empty"):
        assert_array_equal(nr.median(np.ones((0, 2)), axis=0, keepdims=True), [[np.nan, np.nan]])
    assert nr.median(np.ones((0, 2)), axis=1).shape == (0,)


def test_out():
    values = nr.asarray([[1.0, 2.0], [5.0, 8.0]])
    out = values[0]
    assert nr.median(values, 0, out) is out
    assert values.tolist() == [[3, 5], [5, 8]]
    with pytest.raises(ValueError, match=r"median: .*shape"):
        nr.median(values, out=out)
    with pytest.raises(TypeError, match=r"median: .*int64"):
        nr.median(values, 0, nr.zeros(2, int))


def test_bad_axes():
    with pytest.raises(AxisError, match="median: axis 1"):
        nr.median([1.0], 1)
    with pytest.raises(ValueError, match="repeats an axis"):
        nr.median([1.0], (0, 0))
