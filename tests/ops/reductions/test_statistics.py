import statistics
from fractions import Fraction

import numpy as np
import pytest

import numr as nr
from tests.support.numbers import assert_same


def assert_exact_variance(values, epsilons):
    """Check a vector, and the same numbers down columns, against rational arithmetic."""
    exact = float(statistics.pvariance(map(Fraction, values.tolist())))
    for result in (nr.var(values), nr.var(np.tile(values[:, None], 16), 0)):
        np.testing.assert_allclose(np.asarray(result), exact, rtol=epsilons * np.finfo(result.dtype.name).eps)


@pytest.mark.parametrize("mean", [1.2, 1_000_000.2, 10_000_000.2])
def test_numbers_like_nists_numerical_accuracy_sets(mean):
    values = np.array([mean, *[round(mean - 0.1, 1), round(mean + 0.1, 1)] * 500])
    assert_exact_variance(values, 8)
    assert float(nr.std(values, ddof=1)) == pytest.approx(0.1, rel=1e-8)


@pytest.mark.parametrize(
    ("dtype", "mean"), [("f4", 2**23), ("f8", -(2**52)), ("i8", 2**62), ("u8", 2**64 - 9)]
)
def test_a_large_mean_costs_no_digits(dtype, mean):
    steps = np.random.default_rng(0).integers(0, 8, 5003).tolist()
    assert_exact_variance(np.array([mean + step for step in steps], dtype), 8)


def test_integers_from_both_ends_of_the_range():
    assert_exact_variance(np.array([-(2**63), 2**63 - 1] * 20), 4)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
@pytest.mark.parametrize("far", [slice(1), slice(-1, None), slice(16), slice(0, None, 16)], ids=str)
def test_far_elements_cost_no_digits_wherever_they_stand(dtype, far):
    rng, scale = np.random.default_rng(0), 2.0**40 if dtype == "i8" else 1
    for length in (16, 256, 300) * 4:
        values = np.full(length, rng.random() * scale).astype(dtype)
        values[far] = 10 ** rng.uniform(0, 5) * scale
        assert_exact_variance(values, 16)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_elements_a_few_ulps_apart(dtype):
    rng = np.random.default_rng(1)
    for length in range(2, 16):
        for ulps in (1, 7, 30):
            values = np.full(length, rng.uniform(1, 2), dtype)
            values[-1] += ulps * np.spacing(values[-1])
            assert_exact_variance(values, 4)


def test_a_far_first_element_of_many():
    values = np.repeat(np.array([0.1, 1.1], "f4"), 50_000)
    values[0] = 300.7
    assert_exact_variance(values, 16)


def test_equal_numbers_have_no_variance():
    for length in (1, 3, 17, 5000):
        for number in (0.1, 1e-141, 1e-310, 1.3e200, 1e308, np.finfo(float).max):
            assert nr.var(np.full(length, number)) == 0
            assert not nr.var(np.full((length, 16), number), 0).any()


@pytest.mark.parametrize("length", [2, 40])
def test_infinity_and_nan_are_numpys(length):
    for odd, expected in ((np.inf, np.nan), (np.nan, np.nan), (1e200, np.inf)):
        rows = np.where(np.eye(length, dtype=bool), odd, 1.0)
        for axis in (0, 1):
            assert_same(nr.var(rows, axis), np.full(length, expected))
    assert np.isnan(nr.var([np.inf]))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("length", [2, 16, 300])
def test_distances_that_overflow_give_infinity_unless_an_element_is_not_finite(dtype, length):
    greatest = np.finfo(dtype).max
    rows = np.where(np.eye(max(length, 16), length, dtype=bool), greatest, -greatest)
    rows[length:, 0] = greatest
    for last, expected in ((-greatest / 2, np.inf), (np.inf, np.nan), (np.nan, np.nan)):
        longer = np.insert(rows, length, last, axis=1)
        for result in (nr.var(longer, 1), nr.var(longer.T.copy(), 0)):
            assert_same(result, np.full(len(rows), expected, dtype))
    assert nr.var(np.array([greatest, -greatest])) == np.inf


def test_each_call_has_its_own_ddof():
    for ddof in (1, 1.0, True, 0.5, -0.0, np.array(1), nr.asarray(-2)):
        assert nr.var([1.0, 3.0], ddof=ddof) == 2 / (2 - float(ddof))


def test_too_few_elements_warn():
    gaps = [[np.nan, np.nan], [1.0, 3.0]]
    for call, expected in [
        (lambda: nr.var([1.0, 3.0], ddof=2), np.inf),
        (lambda: nr.var(np.zeros(0)), np.nan),
        (lambda: nr.nanvar([1.0, 3.0], ddof=2), np.nan),
        (lambda: nr.nanvar(gaps, 1), [np.nan, 1]),
    ]:
        with pytest.warns(RuntimeWarning, match="^Degrees of freedom <= 0"):
            assert_same(call(), np.array(expected))
    with pytest.warns(RuntimeWarning, match="^Mean of empty slice: nanmean"):
        assert_same(nr.nanmean(gaps, 1), np.array([np.nan, 2]))
    with pytest.warns(RuntimeWarning, match="^Mean of empty slice: mean"):
        assert_same(nr.mean(gaps, 1, where=[[False], [True]]), np.array([np.nan, 2]))
    assert nr.var(np.zeros((0, 3)), 1).shape == (0,)


def test_a_narrow_variance_does_not_overflow_on_the_way():
    assert_same(nr.var(np.tile(np.array([1, 5], "f2"), 100_000)), np.float16(4))


def test_weights_follow_the_order_of_the_axes():
    rng = np.random.default_rng(1)
    values, weights = rng.random((2, 3, 4)), rng.random((4, 2))
    results = (xp.average(values, (2, 0), weights, True) for xp in (nr, np))
    for ours, expected in zip(*results, strict=True):
        np.testing.assert_allclose(np.asarray(ours), expected, rtol=1e-14, strict=True)
    with pytest.raises(ZeroDivisionError, match="sum to zero"):
        nr.average([1.0, 2.0], weights=[1.0, -1.0])
