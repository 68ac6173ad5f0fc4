import numpy as np
import pytest

import numr as nr
from tests.support.numbers import assert_same, edge_values


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int64", "uint64"])
def test_integers_round_exactly_and_wrap(dtype):
    ties = [
        5 * odd * 10**k + step for k in (0, 1, 4, 17, 18) for odd in (1, 3, 5, -1, -3) for step in (-1, 0, 1)
    ]
    info = np.iinfo(dtype)
    values = edge_values(dtype).tolist() + [x for x in ties if info.min <= x <= info.max]
    for decimals in (2, 0, -1, -2, -3, -5, -18, -19, -20, -400):
        rounded = nr.round(nr.asarray(values, dtype), decimals)
        assert rounded.dtype == dtype
        assert [x % 2**info.bits for x in rounded.tolist()] == [
            round(x, decimals) % 2**info.bits for x in values
        ]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_round_as_in_numpy(dtype):
    values = np.append(np.random.default_rng(0).normal(0, 300, 200), [0.125, -0.01, 2.5, 250, np.inf, np.nan])
    for decimals in (-2, -1, 0, 1, 2, 5):
        assert_same(nr.round(values.astype(dtype), decimals), np.round(values.astype(dtype), decimals))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_extreme_decimals_do_not_overflow(dtype):
    values = edge_values(dtype)
    assert_same(nr.round(values, 10**6), values)
    assert_same(nr.round(values, -(10**6)), np.where(np.isfinite(values), np.copysign(0, values), values))


def test_a_narrow_float_need_not_hold_the_power_of_ten():
    assert nr.round(nr.asarray([1000.5, 0.25], "float16"), 5).tolist() == [1000.5, 0.25]


def test_round_checks_decimals_and_writes_out():
    out = nr.zeros(1)
    assert nr.round([1.26], 1, out) is out
    assert out.tolist() == [1.3]
    with pytest.raises(TypeError, match="round: decimals must be an integer"):
        nr.round([1.0], 1.5)
