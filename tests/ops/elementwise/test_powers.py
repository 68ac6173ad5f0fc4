import numpy as np
import pytest

import numr as nr
from numr.ops.elementwise.powers import _FLOAT_PRODUCTS
from tests.support.numbers import assert_same, worst_ulps
from tests.support.ufuncs import on_lanes


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("exponent", sorted(_FLOAT_PRODUCTS))
def test_products_are_within_two_ulp_from_underflow_to_overflow(dtype, exponent):
    rng, info, op = np.random.default_rng(0), np.finfo(dtype), _FLOAT_PRODUCTS[exponent]
    ends = (
        rng.uniform(info.minexp - info.nmant - 2, info.minexp + 30, 100),
        rng.uniform(-9, 2, 50) + info.maxexp,
    )
    with np.errstate(all="ignore"):
        values = (2 ** (np.concatenate([*ends, rng.uniform(-20, 20, 200)]) / exponent)).astype(dtype)
        values = values[np.isfinite(values) & (values != 0)]
        assert worst_ulps(on_lanes(op, -values), lambda x: x**exponent, -values) <= 2
        special = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, -1, info.max, -info.tiny], dtype)
        assert_same(on_lanes(op, special), np.power(special, np.full(8, exponent, dtype)))


@pytest.mark.parametrize("exponent", [127, 128, 200, 10**30 + 1])
def test_any_whole_power_of_an_integer_wraps(exponent):
    values = np.arange(256, dtype=np.uint8)
    expected = np.array([pow(x, exponent, 256) for x in range(256)], np.uint8)
    assert_same(nr.asarray(values.view(np.int8)) ** exponent, expected.view(np.int8))


def test_integers_refuse_negative_powers_that_would_be_used():
    for base in (2, [2, 2], nr.asarray([2, 2])):
        with pytest.raises(ValueError, match="negative powers"):
            nr.power(base, [1, -1])
    with pytest.raises(ValueError, match="negative powers"):
        nr.power([2, 2], -1, dtype="int64")
    assert nr.power(2.0, [1, -1]).tolist() == nr.power(2, [1, -1], dtype=float).tolist() == [2, 0.5]
    assert nr.power(2, [3, -1], where=[True, False]).tolist() == [8, 0]
    assert nr.power(nr.ones(0, int), nr.ones(0, int)).shape == (0,)


def test_pow_scalar_does_not_round_its_exponent_to_a_narrow_float():
    assert nr.pow_scalar(nr.asarray([-1], "float8_e4m3fn"), np.int64(17)).tolist() == [-1]


@pytest.mark.parametrize("exponent", [1j, [2], None])
def test_pow_scalar_takes_one_real_exponent(exponent):
    with pytest.raises(TypeError, match="pow_scalar: the exponent must be a real number"):
        nr.pow_scalar([1.0], exponent)
