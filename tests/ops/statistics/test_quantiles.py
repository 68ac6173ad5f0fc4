import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import numr as nr
from numr.ops.statistics.places import METHODS

INF, NAN = np.inf, np.nan


def same(ours, expected):
    assert (ours.shape, ours.dtype) == (np.shape(expected), np.asarray(expected).dtype)
    assert_allclose(ours, expected, rtol=1e-13, atol=1e-13)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_is_numpys_on_and_between_the_steps(method):
    rng = np.random.default_rng(0)
    for n in (1, 2, 3, 4, 10, 11, 200, 1001):
        x = rng.normal(size=n)
        for q in (np.arange(21) / 20, np.arange(2 * n + 1) / (2 * n), 0.3, [[0.1], [0.999]], []):
            same(nr.quantile(x, q, method=method), np.quantile(x, q, method=method))


@pytest.mark.parametrize("axis", [None, 0, 1, -1, (0, 2), (2, 1), ()])
@pytest.mark.parametrize("keepdims", [False, True])
def test_axes_and_nans(axis, keepdims):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(6, 7, 300))
    x[1:, 1:, 1:][rng.random((5, 6, 299)) < (0.3 if axis != () else 0)] = NAN
    x = x if axis != () else x[:2, :2, :3]
    for q in (40, [5, 50, 99]):
        same(nr.percentile(x, q, axis, keepdims=keepdims), np.percentile(x, q, axis, keepdims=keepdims))
        same(nr.nanpercentile(x, q, axis, keepdims=keepdims), np.nanpercentile(x, q, axis, keepdims=keepdims))
    same(nr.nanmedian(x, axis, keepdims=keepdims), np.nanmedian(x, axis, keepdims=keepdims))


def test_dtypes():
    for x in (np.float32([1, 2, 5]), np.int32([1, 2, 5]), np.float64(3)):
        for q in (0.25, [0.25], 1, np.float32(0.25)):
            same(nr.quantile(x, q), np.quantile(x, q))
    assert nr.quantile([2**62 + 1, 2**62 + 3], 0.9, method="nearest").item() == 2**62 + 3


def test_extreme_values():
    assert_array_equal(nr.quantile([INF, 2, 7, 1, INF], [0, 0.5, 0.6, 0.875, 1]), [1, 7, INF, INF, INF])
    assert_array_equal(nr.quantile([-INF, 1], [0.0, 0.9, 1.0]), [-INF, -INF, 1])
    assert_array_equal(nr.quantile([-1e308, 1e308], [0.5, 0.75]), [0, 5e307])
    assert nr.quantile(np.int8([-128, 127]), 0.5) == -0.5


@pytest.mark.parametrize(("axis", "shape"), [(None, (4, 5, 9)), (0, (4,)), (2, (4, 5, 9)), ((2, 0), (9, 4))])
def test_weights(axis, shape):
    rng = np.random.default_rng(2)
    x, w = rng.normal(size=(4, 5, 9)), rng.integers(1, 4, shape)
    w.flat[0], x[1, 2, 3] = 0, NAN
    options = {"q": [0, 0.25, 0.5, 1], "axis": axis, "method": "inverted_cdf", "weights": w}
    same(nr.quantile(x, **options), np.quantile(x, **options))
    if w.shape == x.shape:
        same(nr.nanquantile(x, **options), np.nanquantile(x, **options))


def test_lines_without_numbers():
    x = [[NAN, NAN], [NAN, 3.0]]
    weighted = {"method": "inverted_cdf", "weights": [1, 1]}
    for call in (
        lambda: nr.nanmedian(x, 1),
        lambda: nr.nanquantile(x, 0.5, 1),
        lambda: nr.nanquantile(x, 0.5, 1, **weighted),
    ):
        with pytest.warns(RuntimeWarning, match="All-NaN"):
            assert_array_equal(call(), [NAN, 3])
    with pytest.warns(RuntimeWarning, match="empty"):
        assert np.isnan(nr.nanquantile([], 0.5).item())
    assert nr.quantile(np.ones((0, 3)), [0.5], 1).shape == (1, 0)


def test_out_is_filled_and_the_input_is_kept():
    x, out = nr.asarray([[3.0, 1.0, 2.0]]), nr.empty(1)
    assert nr.quantile(x, 0.5, 1, out, overwrite_input=True) is out
    assert (out.tolist(), x.tolist()) == ([2], [[3, 1, 2]])
    assert isinstance(np.nanpercentile(x, [50], axis=1), nr.Array)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"q": 1.5}, ValueError, "range"),
        ({"q": [0.5, NAN]}, ValueError, "range"),
        ({"q": np.linspace(-1, 1, 500)}, ValueError, "range"),
        ({"method": "best"}, ValueError, "method must"),
        ({"a": []}, ValueError, "no elements"),
        ({"a": [1j]}, TypeError, "real"),
        ({"axis": 1}, np.exceptions.AxisError, "axis 1"),
        ({"weights": [1, 1]}, ValueError, "inverted_cdf"),
        ({"weights": [1, -1], "method": "inverted_cdf"}, ValueError, "negative"),
        ({"weights": [0, 0], "method": "inverted_cdf"}, ValueError, "not zero"),
        ({"weights": [1, INF], "method": "inverted_cdf"}, ValueError, "finite"),
    ],
)
def test_bad_input(options, error, message):
    with pytest.raises(error, match=message):
        nr.quantile(**{"a": [1.0, 2.0], "q": 0.5, **options})
