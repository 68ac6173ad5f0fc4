"""The hypergeometric functions at their poles and limits, and where each method takes over."""

from math import inf, nan

import mpmath as mp
import numpy as np
import pytest

import numr as nr
from numr import special
from tests.backend_parity import pretend  # noqa: F401  (registers the device)
from tests.special.claims.hypergeometric import gauss, kummer


def evaluate(*arguments):
    return np.asarray((special.hyp1f1 if len(arguments) == 3 else special.hyp2f1)(*arguments))


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((1, [0, -1, -2], 0.5), [inf, inf, inf]),
        (([0, -1, -2, -3], -2, 2), [1, 2, 5, inf]),
        ((-1, 1, [1, 0]), [0, 1]),
        (([1, -0.5, -1.5, -1, -2, 0], 2, inf), [inf, -inf, inf, -inf, inf, 1]),
        (([1, 3, -0.5, -1, 0], 2, -inf), [0, 0, inf, inf, 1]),
        (([1, 1e6, 2], [2, 1, 2], [1e300, 1e6, -1e300]), [inf, inf, 0]),
        (([nan, 1, 1, inf, 1], [1, nan, 1, 1, inf], [0, 0, nan, 1, 1]), [nan] * 5),
        ((1, 1, [0, -1], 0.5), [inf, inf]),
        (([0, -1, -2], 1, -1, 0.5), [1, 1.5, inf]),
        ((1, 2, [3, 2.5, 4.5, 4.5], [1, 1, 1.5, inf]), [inf] * 4),
        ((-1, 2, 4, [0, 1, 2, 4, inf, -inf]), [1, 0.5, 0, -1, -inf, inf]),
        (([1, 2, 1.5], 2.5, 2.5, 3), [-0.5, 0.25, nan]),
        (([-2, 2, -0.5], 1.5, 1.5, 1), [0, inf, 0]),
        (([1, -0.5, 0], 2, 3.5, -inf), [0, inf, 1]),
        (([nan, 0, 1, 1, inf], [1, nan, 1, 1, 1], [1, 1, nan, 1, 1], [0, 0, 0, nan, 0.5]), [nan] * 5),
    ],
)
def test_poles_and_limits(arguments, expected):
    np.testing.assert_allclose(evaluate(*arguments), expected, rtol=1e-15)


@pytest.mark.parametrize(
    "arguments",
    [
        (-50.5, 1.5, 30),  # the series cancels beyond what pairs hold
        (-1000.25, 1, 1000),
        (1e-30, 1, 100),  # the first terms are no guide to the sum
        (-5 + 1e-15, 1, 100),
        (1, -200.5, 60),
        (500, 1000, -5000),  # the series alone overflows
        (1, 1e6, -1e5),
        (0.5, 1.5, -1e300),
        (-7.25, -3.5, -1e20),
        (1, 1e4, -1e7),
        (-400, 1, 1700),
        (-3, 2, 1e100),
        (0.5, 0.5, 1, 1 - 2**-53),
        (1, 1, 2, -1e300),
        (1, 2, 3 + 1e-13, 0.999),
        (1.5, 2.5, 7, 1),
        (-2.5, 300.25, 400, 1),
        (3, -7.25, -2.5, 1),
        (-100, 101, 1, 0.5),
        (-240, 34.2, 4.6, 1.28),  # the recurrence's alternating solution leads at first, and then dies away
        (-257, 54.25, 12.35, 1.264),
        (-100.5, 101.5, 1, 0.3),
        (10, 10, 25, 0.99),
        (1, 2, 1e6, 0.999999),
        (300, 300, 700, 0.9),
        (-6, 2.5, -9, 30),
        (1, 1, -20.5, 0.01),
        (0.5, 5000.5, 1.5, -0.01),
    ],
)
def test_hard_cases(arguments):
    with mp.workdps(120):  # with fewer digits, mpmath stops at the dip in some of these series
        expected = float((kummer if len(arguments) == 3 else gauss)(*arguments))
    np.testing.assert_allclose(evaluate(*arguments), expected, rtol=1e-11)


def test_terms_that_sink_out_of_range_and_rise_again_are_counted():
    with mp.workdps(30):
        terms = [mp.mpf(1)]
        for k in range(12_000):
            terms.append(terms[-1] * (k + 1) / (k - mp.mpf(2000.5)) * 0.5)
        assert min(map(abs, terms[:2000])) < mp.mpf("1e-900")
    np.testing.assert_allclose(evaluate(1, 1, -2000.5, 0.5), float(mp.fsum(terms)), rtol=1e-11)


def test_what_is_beyond_reach_gives_nan():
    assert np.isnan(evaluate([-1e9 - 0.5, 1], [1, -1e9 - 0.5], [1e3, 1e9])).all()
    assert np.isnan(evaluate(-1e9 - 0.5, 1e9, 1, 0.5))


def test_a_result_does_not_depend_on_its_neighbours():
    rng = np.random.default_rng(0)
    arguments = [*rng.uniform(-20, 20, (3, 64)), rng.uniform(-3, 1, 64)]
    for chosen in (arguments, [*arguments[:2], arguments[2] * 5]):
        np.testing.assert_array_equal(evaluate(*chosen), [evaluate(*x) for x in zip(*chosen, strict=True)])


@pytest.mark.parametrize(("name", "low", "high"), [("hyp1f1", -50, 50), ("hyp2f1", -9, 1)])
def test_a_device_without_float64(name, low, high):
    rng, function = np.random.default_rng(0), getattr(special, name)
    upper = rng.uniform(-5, 5, (function.nin - 2, 2000))
    arguments = np.array([*upper, rng.uniform(0, 5, 2000), rng.uniform(low, high, 2000)], np.float32)
    found = np.asarray(function(*(nr.asarray(x, device="pretend") for x in arguments)).to_device("cpu"))
    error = abs(found / evaluate(*arguments.astype(float)) - 1)
    assert np.nanmax(error) < 1e-4
    assert np.isnan(found).mean() < 0.01
