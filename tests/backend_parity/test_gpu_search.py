"""Searches on a GPU."""

import numpy as np
import pytest

import numr as nr
from numr.contract import ALL_DTYPES
from numr.core.op import forget_prepared_calls
from numr.gpu import searching
from tests.support.gpu.devices import default_float


def host(x):
    return np.asarray(x.to_device("cpu"))


@pytest.mark.parametrize("dtype", ALL_DTYPES, ids=str)
def test_every_dtype(dtype, gpu):
    table, keys = (nr.asarray(x, nr.float32, device=gpu).astype(dtype) for x in ([0, 0, 0, 1, 1], [1, 0] * 3))
    with nr.tally() as counts:
        places = nr.searchsorted(table, keys)
    assert {device for device, _ in counts.kernels} == {gpu}
    assert places.tolist() == [3, 0] * 3


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("count", [1, 1023, 1025, 17_000])
def test_tables_around_each_edge(count, side, gpu):
    rng = np.random.default_rng(0)
    for length in (1, 2, 3, 511, 512, 513, 5000):
        table, keys = np.sort(rng.integers(0, length, length)), rng.integers(-1, length + 1, count)
        places = nr.searchsorted(nr.asarray(table, device=gpu), nr.asarray(keys, device=gpu), side)
        np.testing.assert_array_equal(host(places), np.searchsorted(table, keys, side))


@pytest.mark.parametrize("long_table", [0, searching.LONG_TABLE])
def test_views_and_nan(long_table, gpu, monkeypatch):
    monkeypatch.setattr(searching, "LONG_TABLE", long_table)
    forget_prepared_calls()
    table, keys = np.r_[np.nan, np.inf, 99:0:-1], np.random.default_rng(0).uniform(-9, 109, (9, 50))
    table, keys = table.astype(default_float(gpu)), keys.astype(default_float(gpu))
    keys[0, :2] = np.nan, np.inf
    places = nr.searchsorted(nr.asarray(table, device=gpu)[::-1], nr.asarray(keys, device=gpu).T[::-1])
    forget_prepared_calls()
    np.testing.assert_array_equal(host(places), np.searchsorted(table[::-1], keys.T[::-1]))
    assert nr.searchsorted(nr.asarray(table, device=gpu), nr.zeros((0, 2), device=gpu)).shape == (0, 2)


def around_zero(dtype, count=300):
    """Return zeros of both signs, subnormals, the least normals, and a few others."""
    rng, limits = np.random.default_rng(0), nr.finfo(dtype)
    least, normal = float(limits.smallest_subnormal), float(limits.smallest_normal)
    sizes = [0, least, 2 * least, normal - least, normal, 1, np.inf]
    parts = (rng.choice(sizes, 2 * count) * rng.choice([-1, 1], 2 * count)).astype("f4")
    return parts.view("c8") if dtype == "complex64" else parts[:count]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "complex64"])
def test_subnormals_are_found_in_the_order_of_sorting(dtype, metal_gpu):
    values = np.append(around_zero(dtype), np.float32(np.nan))
    x = nr.asarray(values).astype(dtype).to_device(metal_gpu)
    for side in ("left", "right"):
        expected = np.searchsorted(np.sort(values), values, side)
        np.testing.assert_array_equal(host(nr.searchsorted(nr.sort(x), x, side)), expected)


def test_what_sorts_and_searches_tells_subnormals_apart(metal_gpu):
    values = around_zero("float32")
    x, tiny = nr.asarray(values, device=metal_gpu), np.float32([3e-45, 1e-45, 0])
    for equal_nan in (True, False):
        distinct, inverse = nr.unique(x, return_inverse=True, equal_nan=equal_nan)
        np.testing.assert_array_equal(host(distinct), np.unique(values))
        np.testing.assert_array_equal(host(distinct)[host(inverse)], values)
    np.testing.assert_array_equal(host(nr.unique(x[:, None], axis=0))[:, 0], np.unique(values))
    np.testing.assert_array_equal(host(nr.digitize(x, tiny)), np.digitize(values, tiny))
    np.testing.assert_array_equal(host(nr.setxor1d(x, tiny)), np.setxor1d(values, tiny))


def test_further_columns(gpu):
    rng = np.random.default_rng(0)
    arrays = rng.uniform(-0.1, 1.1, 3000), np.sort(rng.random(700)), rng.random(700)
    arrays = [x.astype(default_float(gpu)) for x in arrays]
    found = nr.interp(*(nr.asarray(x, device=gpu) for x in arrays), left=7.0)
    tolerance = 45 * np.finfo(default_float(gpu)).eps
    np.testing.assert_allclose(host(found), np.interp(*arrays, left=7.0), rtol=0, atol=tolerance)


def test_a_sorter_is_followed_and_checked(gpu):
    table = np.random.default_rng(0).random(900, default_float(gpu))
    x, order = nr.asarray(table, device=gpu), nr.asarray(np.argsort(table), device=gpu)
    np.testing.assert_array_equal(host(nr.searchsorted(x, x, sorter=order)), np.argsort(np.argsort(table)))
    for shift in (900, -900):
        nr.searchsorted(x, x, sorter=order + shift)
        with pytest.raises(ValueError, match="sorter holds an index outside 0 to 899"):
            nr.synchronize(gpu)
