import mpmath
import numpy as np
import pytest

from numr.scalar import functions
from tests.support.numbers import any_floats, assert_same, edge_values, pairs, worst_ulps
from tests.support.numpy_lanes import evaluate

pytestmark = pytest.mark.parametrize("dtype", ["float32", "float64"])
COUNT = 1500


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def error_of(name, *inputs):
    return worst_ulps(evaluate(getattr(functions, name), *inputs), getattr(mpmath, name), *inputs)


def test_exp_from_underflow_to_overflow(dtype, rng):
    info = np.finfo(dtype)
    low, high = np.log(float(info.smallest_subnormal)), np.log(float(info.max))
    spans = [(low - 5, high + 5), (-2, 2), (low - 1, low + 40), (high - 0.1, high + 0.1), (-1e-9, 1e-9)]
    assert error_of("exp", np.concatenate([rng.uniform(*span, COUNT) for span in spans]).astype(dtype)) < 1.2


def test_log_of_every_magnitude(dtype, rng):
    subnormal = rng.uniform(0, float(np.finfo(dtype).tiny), COUNT)
    near_one = [rng.uniform(0.3, 3, 2 * COUNT), 1 + rng.normal(0, 1e-5, COUNT)]
    x = np.concatenate([abs(any_floats(rng, dtype, COUNT)), subnormal, *near_one]).astype(dtype)
    assert error_of("log", x) < 1.5


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_sin_and_cos_of_every_magnitude(dtype, rng, name):
    near_zeros = np.pi / 2 * np.rint(2.0 ** rng.uniform(0, 45, COUNT))
    # The floats that come closest to a multiple of π/2, overall and among small arguments.
    closest = {
        "float32": [16367173 * 2.0**72, 252.89821],
        "float64": [6381956970095103 * 2.0**797, 14.5 * np.pi],
    }
    parts = [any_floats(rng, dtype, 2 * COUNT), rng.uniform(-8, 8, 2 * COUNT), near_zeros, closest[dtype]]
    assert error_of(name, np.concatenate([*parts, [np.finfo(dtype).max]]).astype(dtype)) < 2


def test_power_up_to_the_ends_of_the_range(dtype, rng):
    x = np.concatenate([abs(any_floats(rng, dtype, COUNT)), rng.uniform(0.6, 1.6, COUNT).astype(dtype)])
    reach = 1.2 * np.log(float(np.finfo(dtype).max))
    y = (rng.uniform(-reach, reach, x.size) / np.log(x.astype(float))).astype(dtype)
    assert error_of("power", x, y) < 2


def test_a_power_that_is_a_float_is_exact(dtype):
    cases = [(x, p) for x in range(-40, 41) for p in range(53) if abs(x) ** p < 2 ** np.finfo(dtype).nmant]
    x, p = np.array(cases, dtype).T
    assert evaluate(functions.power, x, p).tolist() == [x**p for x, p in cases]


@pytest.mark.parametrize("name", ["exp", "log", "sin", "cos", "power"])
def test_special_values_are_those_of_c(dtype, name):
    oracle = getattr(np, name)
    operands = pairs(edge_values(dtype))[: oracle.nin]
    with np.errstate(all="ignore"):
        expected = oracle(*(x.astype(float) for x in operands)).astype(dtype)
    actual = evaluate(getattr(functions, name), *operands)
    special = ~np.isfinite(expected) | (expected == 0) | (abs(expected) == 1)
    assert_same(actual[special], expected[special])
    np.testing.assert_array_max_ulp(actual[~special], expected[~special], 2)
