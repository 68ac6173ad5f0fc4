import pickle

import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal

import numr as nr

RNG = np.random.default_rng(0)
X = RNG.gamma(2, size=(6, 7, 40))
TIES = RNG.integers(0, 9, X.shape)
GAPS = np.where(RNG.random(X.shape) < 0.02, np.nan, 0)
POLICIES = pytest.mark.parametrize("nan_policy", ["propagate", "omit"])
AXES = pytest.mark.parametrize("axis", [0, -1, None, (0, 2)])


def agree(name, x, **options):
    ours, expected = (getattr(stats, name)(x, **options) for stats in (nr.stats, scipy.stats))
    assert np.shape(ours) == np.shape(expected)
    assert_allclose(ours, expected, rtol=1e-12, atol=1e-13)


@AXES
@POLICIES
def test_moments(axis, nan_policy):
    options = {"axis": axis, "nan_policy": nan_policy}
    for x in (X, X + GAPS):
        agree("skew", x, **options)
        agree("skew", x, bias=False, keepdims=True, **options)
        agree("kurtosis", x, **options)
        agree("kurtosis", x, bias=False, fisher=False, **options)
        agree("zscore", x, ddof=1, **options)


def test_small_samples_are_not_corrected():
    agree("skew", [1, 2], bias=False)
    agree("kurtosis", [1, 2, 4], bias=False)
    agree("zscore", X[0] + 1j * X[1])


@pytest.mark.parametrize("name", ["skew", "kurtosis", "zscore"])
def test_a_large_mean_costs_no_digits(name):
    x, ours = TIES[0, 0], getattr(nr.stats, name)
    for moved in (x + 2.0**52, x + 2**62, x - 2**62):
        assert_allclose(ours(moved), getattr(scipy.stats, name)(x), atol=1e-14)
    assert np.isnan(ours([0.1] * 7)).all()
    assert np.isnan(ours([1, 2, np.inf])).all()


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_moments_neither_overflow_nor_underflow(scale):
    assert_allclose(nr.stats.kurtosis(X[0] * scale), scipy.stats.kurtosis(X[0]), atol=1e-13)
    assert np.isnan(nr.stats.zscore(X[0] * scale)).all()


@AXES
@POLICIES
def test_mode(axis, nan_policy):
    for x in (TIES, TIES + GAPS, X):
        agree("mode", x, axis=axis, nan_policy=nan_policy, keepdims=axis == 0)


def test_modes_of_nans_and_of_nothing():
    x = [np.nan, 1.0, np.nan]
    assert_array_equal(nr.stats.mode(x), [np.nan, 2])
    assert_array_equal(pickle.loads(pickle.dumps(nr.stats.mode(x, nan_policy="omit"))), [1, 1])
    for empty in ([], [np.nan]):
        with pytest.warns(RuntimeWarning, match="no values"):
            assert_array_equal(nr.stats.mode(empty, nan_policy="omit"), [np.nan, 0])
    with pytest.warns(RuntimeWarning, match="empty"):
        assert np.isnan(nr.stats.skew([]))
    assert nr.stats.zscore([]).shape == nr.stats.rankdata([]).shape == (0,)


@pytest.mark.parametrize("method", ["average", "min", "max", "dense", "ordinal"])
@POLICIES
def test_ranks(method, nan_policy):
    for x in (TIES, TIES + GAPS, [[0.0, -0.0, np.inf, np.inf]], [[7]], TIES[0] + GAPS[0], np.tile(TIES, 2)):
        for axis in (None, 0, -1):
            agree("rankdata", x, method=method, axis=axis, nan_policy=nan_policy)
    whole = "float64" if method == "average" else "int64"
    assert (
        nr.stats.rankdata(TIES, method).dtype
        == nr.stats.rankdata(X, method, nan_policy="raise").dtype
        == whole
    )


@pytest.mark.parametrize("name", ["skew", "kurtosis", "zscore", "mode", "rankdata"])
def test_bad_input(name):
    function = getattr(nr.stats, name)
    with pytest.raises(ValueError, match="contains nan"):
        function([1, np.nan], nan_policy="raise")
    with pytest.raises(ValueError, match="nan_policy must"):
        function([1, 2], nan_policy="skip")
    with pytest.raises(np.exceptions.AxisError, match=name):
        function([1, 2], axis=1)
