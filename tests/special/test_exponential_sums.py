import math
from math import inf, nan

import numpy as np
import pytest
import scipy.special

import numr as nr
from numr import special

X = np.random.default_rng(0).uniform(-900, 900, (3, 4, 70)) * [[1], [1], [1e-3], [1e-3]]


def assert_same(ours, expected):
    assert ours.shape == np.shape(expected)
    np.testing.assert_allclose(np.asarray(ours), expected, rtol=1e-13, atol=1e-300)


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), ()])
def test_every_choice_of_axes(axis):
    for keepdims in (False, True):
        assert_same(
            special.logsumexp(X, axis, keepdims=keepdims), np.logaddexp.reduce(X, axis, keepdims=keepdims)
        )
    assert_same(special.softmax(X, axis), scipy.special.softmax(X, axis))
    assert_same(nr.exp(special.log_softmax(X / 9, axis)), scipy.special.softmax(X / 9, axis))


def test_weights_broadcast_and_give_signs():
    weights = np.random.default_rng(1).uniform(-1, 1, (2, 1, 4, 70))
    expected, signs = scipy.special.logsumexp(X, -1, weights, return_sign=True)
    found = special.logsumexp(X, -1, weights, return_sign=True)
    assert_same(found[0], expected)
    assert_same(found[1], signs)
    assert_same(special.logsumexp(X, -1, weights), np.where(signs < 0, nan, expected))


def test_a_weight_of_zero_hides_its_term():
    assert special.logsumexp([[inf, 1], [nan, 1], [900, 1]], 1, [0, 1]).tolist() == [1, 1, 1]
    assert special.logsumexp([1, 1], b=[1, -1], return_sign=True) == (-inf, 0)
    assert special.logsumexp([1, 2], b=0, return_sign=True) == (-inf, 0)


def test_infinities_and_nan():
    x = [[-inf, -inf], [inf, 1], [inf, inf], [-inf, 3], [nan, inf], [1e308, -1e308]]
    assert_same(special.logsumexp(x, 1), [-inf, inf, inf, 3, nan, 1e308])
    assert special.softmax([-inf, 0]).tolist() == [0, 1]
    assert special.log_softmax([-inf, 0]).tolist() == [-inf, 0]


def test_terms_far_below_the_peak_still_count():
    assert_same(special.logsumexp([0, -50]), math.exp(-50))
    assert_same(special.log_softmax([1000, 950]), [-math.exp(-50), -50])


def test_nothing_and_one_number():
    assert special.logsumexp(nr.zeros((2, 0)), 1).tolist() == [-inf, -inf]
    assert special.softmax(nr.zeros((2, 0)), 1).shape == (2, 0)
    assert (special.logsumexp(3), special.logsumexp(3, b=1), special.softmax(3), special.log_softmax(3)) == (
        3,
        3,
        1,
        0,
    )


def test_a_narrow_float_is_rounded_once():
    found = special.logsumexp(nr.zeros(70_000, dtype="float16"))
    assert (found.dtype, float(found)) == (nr.float16, float(np.float16(math.log(70_000))))


def test_a_bad_axis_names_the_function():
    with pytest.raises(np.exceptions.AxisError, match="softmax"):
        special.softmax(X, 3)
