import numpy as np
import pytest

import numr as nr


@pytest.mark.parametrize("length", [2, 3, 4, 70])
def test_every_kind_of_spacing(length):
    rng = np.random.default_rng(0)
    f, x = rng.random((length, 3)), np.cumsum(rng.uniform(0.1, 1, length))
    for order in range(1, min(length, 3)):
        for spacing in [(), (2.0,), (x, np.float64(0.5)), (x[::-1], [0.0, 1, 3])]:
            results = [xp.gradient(f, *spacing, edge_order=order) for xp in (nr, np)]
            assert type(results[0]) is tuple
            np.testing.assert_allclose(*results, rtol=0, atol=1e-13)
    np.testing.assert_allclose(*(xp.gradient(f, 3.0, x, axis=(-1, 0)) for xp in (nr, np)), atol=1e-13)


def test_a_nan_spoils_its_own_slope_only_if_the_spacing_is_uneven():
    f = [0, 1, np.nan, 3, 4]
    for x in ([0.0, 2, 4, 6, 8], [0.0, 2, 4, 6, 9]):
        np.testing.assert_array_equal(nr.gradient(f, x), np.gradient(f, x))


def test_integers_do_not_wrap():
    f = np.array([200, 100, 0], "u1")
    assert nr.gradient(f).tolist() == [-100] * 3
    assert nr.gradient(f, f).tolist() == [1] * 3


def test_narrow_samples_keep_their_dtype_but_not_at_the_cost_of_the_spacing():
    assert nr.gradient(np.array([0, 1e-4], "f2"), 1e-8).tolist() == [10000, 10000]
    result = nr.gradient(np.array([0, 1, 3], "f4"), 1e9 + np.array([0, 1, 3]))
    assert (result.dtype, result.tolist()) == (nr.float32, [1, 1, 1])


def test_a_complex_path():
    z = np.array([0, 1j, 1 + 1j, 3])
    np.testing.assert_allclose(nr.gradient(z * z, z, edge_order=2), 2 * z, atol=1e-14)


@pytest.mark.parametrize(
    ("arguments", "keywords", "error", "message"),
    [
        (([1.0],), {}, ValueError, "needs 2 samples"),
        (([1.0, 2.0],), {"edge_order": 2}, ValueError, "needs 3 samples"),
        (([1.0, 2.0],), {"edge_order": 3}, ValueError, "1 or 2"),
        (([1.0, 2.0], [0, 1, 2]), {}, ValueError, "vector of 2 coordinates"),
        (([1.0, 2.0], 1, 2), {}, TypeError, "not 2"),
        (([1.0, 2.0], 1j), {}, TypeError, "not defined"),
        (([1.0, 2.0],), {"axis": (0, 0)}, ValueError, "repeats"),
    ],
)
def test_bad_arguments(arguments, keywords, error, message):
    with pytest.raises(error, match=message):
        nr.gradient(*arguments, **keywords)
