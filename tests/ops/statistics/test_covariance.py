import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import numr as nr

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(2, 6, 30))
F, A = RNG.integers(0, 4, 30), RNG.random(30)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bias": True},
        {"ddof": 3},
        {"fweights": F},
        {"aweights": A, "ddof": 0},
        {"fweights": F, "aweights": A},
    ],
    ids=str,
)
def test_numpys_arguments(options):
    for operands in ((X,), (X, Y), (X[0],), (X[0], Y[0]), (X[:1],), (X + 1j * Y, Y[0]), (X > 0,)):
        for rowvar in (True, False):
            given = [x if rowvar else x.T for x in operands]
            ours, expected = (
                nr.cov(*given, rowvar=rowvar, **options),
                np.cov(*given, rowvar=rowvar, **options),
            )
            assert_allclose(np.asarray(ours), expected, atol=1e-14, strict=True)
            assert_array_equal(ours, ours.conj().T)


def test_correlation():
    for operands in ((X,), (X[0], Y[0]), (X[0],), (X + 1j * Y,)):
        assert_allclose(np.asarray(nr.corrcoef(*operands)), np.corrcoef(*operands), atol=1e-14, strict=True)
    assert abs(nr.corrcoef(np.outer(A, X[0]))).max() <= 1
    assert np.isnan(nr.corrcoef([0.1] * 7, range(7))[0]).all()
    for scale in (1e-200, 1e-160, 1e200):
        assert np.isnan(nr.corrcoef(X[0] * scale, Y[0])[0]).all()
    assert nr.corrcoef(X, dtype="float32").dtype == nr.float32


@pytest.mark.parametrize("mean", [1e15, 2**62])
@pytest.mark.parametrize("variables", [2, 7])
def test_a_large_mean_costs_no_digits(mean, variables):
    x = RNG.integers(0, 4, (variables, 30))
    assert_allclose(nr.cov(x + mean), np.cov(x), atol=1e-14)
    assert_allclose(nr.cov(x + mean, aweights=A), np.cov(x, aweights=A), atol=1e-14)
    assert_allclose(nr.corrcoef((x + mean).T.copy(), rowvar=False), np.corrcoef(x), atol=1e-14)


def test_too_few_observations():
    for x in ([1.0], np.ones((2, 0))):
        with pytest.warns(RuntimeWarning, match="Degrees of freedom"):
            assert np.isnan(nr.cov(x)).all()
    assert nr.cov(np.ones((0, 5))).shape == (0, 0)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"m": np.ones((2, 2, 2))}, ValueError, "2 dimensions"),
        ({"y": [1, 2]}, ValueError, "observations"),
        ({"ddof": 0.5}, ValueError, "integer"),
        ({"fweights": A}, TypeError, "whole"),
        ({"aweights": -A}, ValueError, "negative"),
        ({"aweights": A[1:]}, ValueError, "30 observations"),
        ({"aweights": 0 * A}, ZeroDivisionError, "zero"),
        ({"dtype": int}, TypeError, "float"),
    ],
)
def test_bad_input(options, error, message):
    with pytest.raises(error, match=message):
        nr.cov(**{"m": X, **options})
