import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)

INF, NAN = np.inf, np.nan
RNG = np.random.default_rng(0)


def agree(*arguments, **options):
    for ours, expected in zip(
        nr.histogram(*arguments, **options), np.histogram(*arguments, **options), strict=True
    ):
        assert_array_equal(np.asarray(ours), expected, strict=True)


def around(edges):
    return np.concatenate([edges, np.nextafter(edges, INF), np.nextafter(edges, -INF)])


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    "limits", [(0, 1), (-0.3, 0.7), (1000, 1003.3), (-1e30, 1e-30), (-5, 0), (1e-30, 3e-30)]
)
def test_values_on_and_beside_even_edges(dtype, limits):
    for bins in (1, 3, 10, 49, 1500):
        x = around(np.linspace(*limits, bins + 1).astype(dtype))
        agree(x, bins, limits)
        agree(x, bins)


@pytest.mark.parametrize(
    "edges",
    [
        np.sort(RNG.normal(size=300)),
        np.geomspace(1e-30, 1e30, 77),
        [-INF, 0, INF],
        [-INF, INF],
        [-INF, -INF, 0, 1, 1, 1, 2, INF, INF],
        [0, 1, 2, 2],
        [3, 3],
        [-1e308, 0, 1e308],
        [0, 5e-324, 1e-323],
    ],
)
def test_given_edges_on_the_cpu_and_composed(edges):
    with np.errstate(over="ignore"):
        x = RNG.choice([*around(np.asarray(edges, float)), NAN, INF, -INF, 0.5], 3001)
        agree(x, np.asarray(edges, float))
        x, edges = np.float32(x), np.float32(edges)
    composed = nr.histogram(nr.asarray(x, device="pretend"), edges)[0]
    assert composed.tolist() == nr.histogram(x, edges)[0].tolist() == np.histogram(x, edges)[0].tolist()


def test_bins_that_are_a_few_floats_wide():
    x = 1 + np.arange(40) * 2.0**-52
    for bins in (13, 25, 39):
        counts, edges = nr.histogram(x, bins)
        assert_array_equal(counts, np.histogram(x, np.asarray(edges))[0])


def test_dtypes_layouts_and_long_inputs():
    x = RNG.integers(0, 256, (600, 500), np.uint8)
    agree(x, 256, (0, 256))
    agree(x.T[::3], 17)
    agree(x.astype(float)[:, 0], 5)
    agree(x, np.arange(0, 300, 7))
    agree(x.astype(float), 100, weights=x % 7 * 0.5)
    agree(x, 5, weights=x.astype(int) - 9)
    agree(x[0], 5, weights=x[1] * 1j)
    agree(2**62 + np.arange(9), 2**62 + np.array([0, 3, 8]))
    agree([], 3)
    agree([4.0, 4.0], 3)
    agree(np.float32(x[0]), 3, (np.float64(0.1), np.float64(200)))


def test_weights_and_density():
    x, w = RNG.normal(size=(2, 999))
    for bins in (12, [-2, 0, 0.1, 3]):
        for options in ({"weights": w}, {"density": True}, {"weights": w**2, "density": True}):
            assert_allclose(nr.histogram(x, bins, **options)[0], np.histogram(x, bins, **options)[0], 1e-11)
    assert nr.histogram([0, 1], [0, 1, 2], weights=[1e30, 1.0])[0].tolist() == [1e30, 1]
    with pytest.warns(nr.SaturationWarning):
        assert nr.histogram([0, 0], 1, weights=np.int8([100, 100]))[0].tolist() == [127]


@pytest.mark.parametrize("rule", ["auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges"])
def test_estimators(rule):
    for x in (RNG.normal(size=777), RNG.gamma(3, size=90), RNG.integers(0, 2, 2), [5.0] * 3, []):
        agree(x, rule)
    agree(RNG.normal(size=500), rule, (-1, 2))
    if rule != "stone":
        agree(RNG.integers(0, 6, 2000), rule)


def test_several_dimensions():
    points, w = np.round(RNG.normal(size=(500, 3)), 1), RNG.random(500)
    edges = [-1, 0, 0.5, 1]
    for options in (
        {},
        {"bins": (2, edges, 5), "weights": w},
        {"range": [(-1, 1), None, (0, 2)], "density": True},
    ):
        for sample in (points, list(points.T)):
            (ours, our_edges), (expected, theirs) = (
                nr.histogramdd(sample, **options),
                np.histogramdd(sample, **options),
            )
            assert_allclose(ours, expected, 1e-13)
            assert_array_equal(nr.concatenate(our_edges), np.concatenate(theirs))
    for bins in (4, (2, 3), edges, (edges, 2), np.array([2, 3])):
        assert_array_equal(nr.histogram2d(*points.T[:2], bins)[0], np.histogram2d(*points.T[:2], bins)[0])
    assert_array_equal(nr.histogramdd([1, 2, 2], 2)[0], [1, 2])


def test_integers_that_no_float_holds():
    x, edges = 2**62 + np.array([1, 150, 160, 170]), 2**62 + np.array([0, 100, 200])
    assert_allclose(nr.histogram(x, edges, density=True)[0], [0.0025, 0.0075], 1e-15)
    assert_array_equal(nr.histogram2d(x, np.full(4, 0.5), [edges, 1])[0], [[1], [3]])
    assert nr.histogram(np.int8([0]), np.int8([-100, 100]), density=True)[0] == 1 / 200


def test_narrow_weights_are_clamped_only_where_the_result_is():
    assert nr.histogram([0, 9, 9], [0, 1], weights=np.int8([1, 100, 100]))[0] == 1
    found = nr.histogram([0, 0, 0, 1], [0, 1, 2], weights=np.int8([100] * 4), density=True)[0]
    assert_array_equal(found, [0.75, 0.25])


@pytest.mark.parametrize("rule", ["scott", "doane"])
def test_an_estimate_does_not_depend_on_the_scale(rule):
    x = RNG.normal(size=99) ** 3
    for scale in (2.0**600, 2.0**-600):
        assert_array_equal(nr.histogram(x * scale, rule)[0], np.histogram(x, rule)[0])


def test_weighted_sums_do_not_depend_on_the_threads():
    x, w = RNG.normal(size=(2, 200_000))
    before, results = nr.get_num_threads(), []
    try:
        for threads in (1, 3):
            nr.set_num_threads(threads)
            results.append(nr.histogram(x, 9, weights=w)[0].tolist())
    finally:
        nr.set_num_threads(before)
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nr.histogram([1, 2], 10**10), ValueError, "too many"),
        (lambda: nr.histogram([1, 2], 10**30), ValueError, "too many"),
        (lambda: nr.histogram([0, 1e-9, 2e-9, 3e-9, 4e-9, 1e9], "fd"), ValueError, "outliers"),
        (lambda: nr.histogram2d([1], [2], 10**5), ValueError, "too many"),
        (lambda: nr.histogramdd(np.ones((2, 30))), ValueError, "too many"),
        (lambda: nr.histogram([1, 1 + 1e-15], 100), ValueError, "finite size"),
        (lambda: nr.histogram([1e300, 1e300]), ValueError, "finite size"),
        (lambda: nr.histogram([1, NAN]), ValueError, "not finite"),
        (lambda: nr.histogram([1], range=(2, 1)), ValueError, "below its min"),
        (lambda: nr.histogram([1], range=(None, 1)), ValueError, "two real numbers"),
        (lambda: nr.histogram2d([1], [2], range=1), ValueError, "two real numbers"),
        (lambda: nr.histogram2d([1], [2], None), TypeError, "bins must"),
        (lambda: nr.histogram2d([1], [2], -(10**6)), ValueError, "positive"),
        (lambda: nr.histogram([-1e308, 1e308], "auto"), ValueError, "overflows"),
        (lambda: nr.histogram([1], 0), ValueError, "positive"),
        (lambda: nr.histogram([1], 2.5), TypeError, "integer"),
        (lambda: nr.histogram([1], [2, 1]), ValueError, "monotonically"),
        (lambda: nr.histogram([1], [0, NAN]), ValueError, "NaN"),
        (lambda: nr.histogram([1], "best"), ValueError, "estimator"),
        (lambda: nr.histogram([1], "auto", weights=[1]), TypeError, "weighted"),
        (lambda: nr.histogram([1], weights=[1, 2]), ValueError, "shape"),
        (lambda: nr.histogram([1j]), TypeError, "real"),
        (lambda: nr.histogram2d([1], [1, 2]), ValueError, "same length"),
        (lambda: nr.histogramdd(np.ones((2, 3)), (1, 2)), ValueError, "each of the 3"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
