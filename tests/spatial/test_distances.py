import tracemalloc

import mpmath
import numpy as np
import pytest
import scipy.spatial.distance as peer
from numpy.testing import assert_allclose, assert_array_equal

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.spatial import cdist, pdist, squareform

RNG = np.random.default_rng(0)
WEIGHED = [
    *((x, {}) for x in ("euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine", "correlation")),
    *((x, {}) for x in ("hamming", "jaccard", "canberra", "braycurtis")),
    *(("minkowski", {"p": p}) for p in (0.7, 3, np.inf)),
]
METRICS = [*WEIGHED, ("mahalanobis", {}), ("seuclidean", {})]


def points(count, depth):
    """A third of the coordinates are zero, so that they can match."""
    is_kept = (RNG.random((count, depth)) < 0.67) | (np.arange(depth) == 0)
    return RNG.normal(size=(count, depth)) * is_kept


def agree(a, b, metric="euclidean", **options):
    close = {"rtol": 1e-12, "atol": 1e-14, "strict": True}
    assert_allclose(np.asarray(cdist(a, b, metric, **options)), peer.cdist(a, b, metric, **options), **close)
    assert_allclose(np.asarray(pdist(a, metric, **options)), peer.pdist(a, metric, **options), **close)


@pytest.mark.parametrize(("metric", "options"), METRICS, ids=str)
def test_each_metric_is_scipys(metric, options):
    agree(points(67, 9), points(43, 9), metric, **options)
    agree(points(200, 131), points(20, 131), metric, **options)


@pytest.mark.parametrize(("metric", "options"), WEIGHED, ids=str)
def test_weights(metric, options):
    w = RNG.random(280)[::2] * (np.arange(140) != 3)
    agree(points(11, 140), points(18, 140), metric, w=w, **options)


@pytest.mark.parametrize(
    ("m", "n", "depth"),
    [
        (1, 1, 1),
        (2, 40, 3),
        (40, 2, 3),
        (8, 16, 128),
        (17, 33, 129),
        (3, 2, 999),
        (1, 20, 70),
        (401, 5, 260),
        (193, 2100, 2),
        (0, 3, 2),
        (3, 3, 0),
    ],
)
def test_shapes_and_strides(m, n, depth):
    a, b = points(m, depth), points(n, depth)
    agree(a, b)
    agree(np.asfortranarray(b)[::-1], a[:, ::-1])


@pytest.mark.parametrize(
    ("metric", "options"), [*METRICS[::5], ("jaccard", {}), ("mahalanobis", {})], ids=str
)
def test_the_cpus_tiles_agree_with_the_composed_form(metric, options):
    a = np.float32(points(70, 6))
    remote = nr.asarray(a, device="pretend")
    for call in (lambda x: cdist(x[:30], x, metric, **options), lambda x: pdist(x, metric, **options)):
        assert call(a).dtype == nr.float32
        assert_allclose(call(remote).to_device("cpu"), call(a), rtol=1e-5, atol=1e-6)


def test_nearly_equal_points_keep_their_digits():
    a = 1e3 + RNG.normal(size=(60, 4))
    b, root = a + 1e-10 * RNG.normal(size=a.shape), RNG.normal(size=(4, 4)) + 3 * np.eye(4)
    for metric, options in (
        ("euclidean", {}),
        ("euclidean", {"w": [1, 2, 3, 4]}),
        ("mahalanobis", {"VI": root @ root.T}),
    ):
        assert_allclose(cdist(a, b, metric, **options), peer.cdist(a, b, metric, **options), rtol=1e-12)
        both = np.concatenate([a, b, a[:1]])
        assert_allclose(pdist(both, metric, **options), peer.pdist(both, metric, **options), rtol=1e-12)


@pytest.mark.parametrize(("metric", "mean"), [("cosine", 0), ("correlation", 0), ("correlation", 1e7)])
def test_small_angles(metric, mean):
    u = mean + RNG.normal(size=20)
    v = u + 1e-8 * RNG.normal(size=20)
    with mpmath.workdps(60):
        x, y = (mpmath.matrix(w.tolist()) for w in (u, v))
        if metric == "correlation":
            x, y = x - sum(x) / 20, y - sum(y) / 20
        exact = float(1 - mpmath.fdot(x, y) / (mpmath.norm(x) * mpmath.norm(y)))
    assert_allclose(cdist([u], [v, u], metric), [[exact, 0]], rtol=1e-7)


def test_cosines_between_a_few_points_and_many():
    many = points(3000, 12)
    few = np.array([points(1, 12)[0], many[5] + 1e-8])
    for found in (cdist(few, many, "cosine"), cdist(many, few, "cosine").T):
        assert_allclose(found, cdist(np.tile(few, (5, 1)), many, "cosine")[:2], rtol=1e-12)
    assert_allclose(cdist(few[:1], many, "cosine"), peer.cdist(few[:1], many, "cosine"), rtol=1e-12)


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_equal_points_have_no_angle_whatever_their_arrays(metric):
    for many in (RNG.normal(size=(3000, 12)), RNG.normal(size=(300, 3))):
        assert [cdist(many[at : at + 1], many, metric)[0, at].item() for at in range(40)] == [0] * 40


def test_a_cosine_does_not_depend_on_the_other_points():
    a = RNG.normal(size=(40, 37))
    b = a + 1e-9 * RNG.normal(size=a.shape)
    alone = [cdist(u[None], v[None], "cosine").item() for u, v in zip(a, b, strict=True)]
    assert_array_equal(np.diagonal(cdist(np.asfortranarray(a), b, "cosine")), alone)


PLACES = [("float64", "cpu", 600), ("float32", "cpu", 80), ("float32", "pretend", 80)]


@pytest.mark.parametrize(("dtype", "device", "octaves"), PLACES)
@pytest.mark.parametrize(
    ("metric", "options", "degree"),
    [
        ("euclidean", {}, 1),
        ("minkowski", {"p": 3}, 1),
        ("minkowski", {"p": 2.5}, 1),
        ("euclidean", {"w": [0, 2, 3]}, 1),
        ("mahalanobis", {"VI": [[2, 1, 1], [1, 2, 1], [1, 1, 2]]}, 1),
        *((x, {}, 0) for x in ("seuclidean", "mahalanobis", "cosine", "correlation")),
    ],
    ids=str,
)
def test_extreme_scales(metric, options, degree, dtype, device, octaves):
    a = RNG.normal(size=(3000, 3)).astype(dtype)
    a[1] = a[0]
    epsilon = np.finfo(dtype).eps
    for scale in (2.0**octaves, 2.0**-octaves, 2.0 ** (-octaves * 7 // 8)):
        x = nr.asarray(a * scale, device=device)
        for m, n in [(4, 5), (60, 50), (1, 3000), (3000, 2)]:
            found = np.float64(cdist(x[:m], x[:n], metric, **options).to_device("cpu")) / scale**degree
            expected = peer.cdist(np.float64(a[:m]), np.float64(a[:n]), metric, **options)
            assert_allclose(found, expected, rtol=500 * epsilon, atol=0 if degree else 8 * epsilon)
        found = np.float64(pdist(x[:9], metric, **options).to_device("cpu")) / scale**degree
        expected = peer.pdist(np.float64(a[:9]), metric, **options)
        assert_allclose(found, expected, rtol=500 * epsilon, atol=0 if degree else 8 * epsilon)


@pytest.mark.parametrize("p", [3, 5, 100, 2000.5, 1e300])
def test_high_powers(p):
    a = np.array([[0, 0], [3e-4, 4e-4], [3e50, -4e50], [3e-50, 3e-50], [1e300, 1e299]])
    with mpmath.workdps(40):
        power = mpmath.mpf(min(p, 1e20))
        exact = [float(sum(abs(mpmath.mpf(x)) ** power for x in row) ** (1 / power)) for row in a]
    assert_allclose(cdist(a[:1], a, "minkowski", p=p)[0], exact, rtol=1e-15)
    assert_allclose(cdist(np.float32(a[:1]), np.float32(a[:2]), "minkowski", p=p)[0], exact[:2], rtol=5e-7)


@pytest.mark.parametrize("depth", [2, 300, 20000])
def test_one_pair_out_of_range_among_many(depth):
    a = points(400 if depth < 1000 else 3, depth)
    expected, before = peer.cdist(a, a), nr.get_num_threads()
    a[-1], a[-2] = 0, 0
    a[-1, :2] = 3e-200, 4e-200
    try:
        nr.set_num_threads(3)
        found = np.asarray(cdist(a, a))
    finally:
        nr.set_num_threads(before)
    assert_allclose(found[-2:, -2:], [[0, 5e-200], [5e-200, 0]], rtol=1e-15)
    assert_allclose(found[:-2, :-2], expected[:-2, :-2], rtol=1e-13)


def test_the_ends_of_the_range():
    assert_allclose(cdist([[1.5e308]], [[-1.5e308]], w=[0.25]), 1.5e308, rtol=1e-15)
    assert_allclose(cdist([[1e-110]], [[0]], "minkowski", p=3, w=[1e300]), 1e-10, rtol=1e-13)
    assert_array_equal(cdist([[np.inf, 1e200], [np.nan, 1e200]], [[0, 0]]), [[np.inf], [np.nan]])
    assert_allclose(cdist([[1e308]], [[1.5e308]], "canberra"), 0.2, rtol=1e-15)
    assert nr.isnan(cdist([[1e308]], [[1.5e308]], "braycurtis"))
    for size in (1.5e308, 5e-324):
        for count in (1, 5000):
            found = cdist([[1, 0]], np.full((count, 2), size), "cosine")
            assert_allclose(found, 1 - 0.5**0.5, rtol=1e-15)


def test_hamming_tells_huge_integers_apart():
    a = np.uint64([[2**63, 1], [2**63 + 1, 1], [2**63, 1]])
    assert pdist(a, "hamming").tolist() == cdist(a[:1], a, "hamming")[0, 1:].tolist() + [0.5] == [0.5, 0, 0.5]


def test_special_values():
    assert_array_equal(cdist([[1, np.nan], [1, np.inf]], [[5, 0]], "chebyshev"), [[np.nan], [np.inf]])
    assert_allclose(cdist([[0, 0], [1e300, 0], [1e-300, 0]], [[-2, 0]], "cosine"), [[np.nan], [2], [2]])
    assert cdist([[0, 0]], [[0, 0]], "jaccard") == 0
    assert nr.isnan(pdist(np.ones((2, 0)), "cosine"))
    a = points(70, 3)
    for form in (np.diag([1.0, 1, 0]), np.eye(3) + np.eye(3, k=1)):
        agree(a, a[:40], "mahal", VI=form)


def test_other_arguments():
    a, out = points(5, 3), np.empty(10)
    agree(a > 0, RNG.integers(0, 2, (4, 3)), "Hamming")
    agree(a, a[:2], lambda u, v, k: k * abs(u - v).sum(), k=2)
    agree(a, a, "se", V=[1.0, 2.0, 3.0])
    assert pdist(a, out=out) is out
    assert_array_equal(out, pdist(a))


def test_pdist_never_makes_the_square_and_ignores_the_threads():
    a, before = nr.asarray(points(1500, 5)), nr.get_num_threads()
    expected = pdist(a)
    tracemalloc.start()
    try:
        nr.set_num_threads(3)
        found = pdist(a)
        assert tracemalloc.get_traced_memory()[1] < 1.5 * found.nbytes
    finally:
        tracemalloc.stop()
        nr.set_num_threads(before)
    assert_array_equal(found, expected)


@pytest.mark.parametrize("order", [1, 2, 5, 128, 129, 300])
@pytest.mark.parametrize("dtype", ["float64", "int32", "bool"])
def test_squareform(order, dtype):
    vector = RNG.integers(-5, 5, order * (order - 1) // 2).astype(dtype)[::-1]
    assert_array_equal(np.asarray(squareform(vector)), peer.squareform(vector), strict=True)
    assert_array_equal(np.asarray(squareform(peer.squareform(vector))), vector, strict=True)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: cdist(x[0], x), ValueError, "2-dimensional"),
        (lambda x: cdist(x, x[:, :1]), ValueError, "columns"),
        (lambda x: pdist(x * 1j), TypeError, "real"),
        (lambda x: pdist(x, "nearest"), ValueError, "unknown"),
        (lambda x: pdist(x, p=3), TypeError, "not p"),
        (lambda x: pdist(x, "minkowski", p=0), ValueError, "greater than 0"),
        (lambda x: pdist(x, "minkowski", p=None), TypeError, "p must"),
        (lambda x: pdist(x, w=[1, -1]), ValueError, "negative"),
        (lambda x: pdist(x, w=[1]), ValueError, "2 columns"),
        (lambda x: pdist(x, "mahalanobis", VI=np.eye(3)), ValueError, "VI must"),
        (lambda x: pdist(x[:2], "mahalanobis"), ValueError, "singular"),
        (lambda x: pdist(x, "mahalanobis"), nr.linalg.LinAlgError, "no inverse"),
        (lambda x: pdist(x, out=np.empty(4)), ValueError, "shape"),
        (lambda x: squareform(x), ValueError, "square"),
        (lambda x: squareform(x[0]), ValueError, "number of points"),
        (lambda x: squareform(x[:2]), ValueError, "diagonal"),
        (lambda x: squareform([[0, 1], [2, 0]]), ValueError, "symmetric"),
        (lambda x: squareform(x[:2], "tomatrix"), ValueError, "dimensions"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call(np.ones((3, 2)))
