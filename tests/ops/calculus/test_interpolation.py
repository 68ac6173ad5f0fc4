import itertools

import numpy as np
import pytest

import numr as nr
from tests.support.guarded import beside_unreadable_pages

INF, NAN = np.inf, np.nan
KEYS = np.array([-INF, -2, 0, 0.25, 1, 1.5, 2, 9, INF, NAN])


@pytest.mark.parametrize("knots", [[0, 1, 2], [0, 1, 1], [0, 0, 2], [-INF, 1, INF], [-INF, 0, 1]])
def test_exact_hits_repeated_knots_and_values_that_are_not_finite(knots):
    for values in itertools.product([1.0, 3.0, INF, -INF, NAN], repeat=3):
        for ends in [(), (-5, 7), (None, NAN)]:
            np.testing.assert_array_equal(*(xp.interp(KEYS, knots, values, *ends) for xp in (nr, np)))


@pytest.mark.parametrize("length", [1, 2, 9, 5000])
def test_dense_sparse_and_random_keys(length):
    rng = np.random.default_rng(0)
    knots, values = (beside_unreadable_pages(x, at_end=True) for x in np.sort(rng.random((2, length))))
    keys = np.concatenate([np.linspace(-0.1, 1.1, 10_000), rng.random(1000), knots])
    np.testing.assert_allclose(*(xp.interp(keys, knots, values) for xp in (nr, np)), rtol=1e-15)


def test_complex_values():
    arguments = KEYS, [0, 1, 2], [1 + 2j, -1j, complex(INF, 3)], 4j
    ours, expected = (np.asarray(xp.interp(*arguments)).view(float) for xp in (nr, np))
    np.testing.assert_array_equal(ours, expected)


@pytest.mark.parametrize("period", [360, -360.0])
def test_a_period(period):
    arguments = [[-180, -170, 0], [355, 365, 720]], [190, -190, 350, -350], [5, 10, 3, 4]
    np.testing.assert_allclose(*(xp.interp(*arguments, period=period) for xp in (nr, np)))


def test_a_number_gives_a_scalar_and_integers_do_not_wrap():
    small = np.array([-100, 100], "i1")
    assert {nr.interp(50.0, small, small[::-1])} == {-50}
    assert nr.interp([], small, small).shape == (0,)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((1, [], []), ValueError, "not empty"),
        ((1, [1, 2], [1]), ValueError, r"\(2,\) and \(1,\)"),
        ((1, [[1]], [[1]]), ValueError, "vectors"),
        ((1j, [1], [1]), TypeError, "real"),
        ((1, [1], [1], 1j), TypeError, "left must be one number"),
        ((1, [1], [1], 0, [1, 2]), TypeError, "right must be one number"),
        ((1, [1], [1], None, None, 0), ValueError, "period must not be 0"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        nr.interp(*arguments)
