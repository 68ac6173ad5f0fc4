"""Derivatives of each metric, with respect to the points and to what weights them."""

import numpy as np
import pytest

import numr as nr
from numr.spatial import cdist, pdist, squareform
from tests.support.derivatives import assert_derivatives, drawn

full = pytest.mark.full
_OTHERS = "braycurtis canberra chebyshev cityblock correlation cosine sqeuclidean"
METRICS = [
    ("euclidean", {}),
    *(pytest.param(x, {}, marks=full) for x in _OTHERS.split()),
    *(pytest.param("minkowski", {"p": p}, marks=full) for p in (0.7, 1.5, 3, 4)),
]


@pytest.mark.parametrize(("metric", "keywords"), METRICS)
@pytest.mark.parametrize("depth", [3, 30])
def test_points_and_weights(metric, keywords, depth):
    def distances(a, b, w):
        return [
            cdist(a, b, metric, **keywords),
            cdist(a, b, metric, w=w + 2, **keywords),
            pdist(b, metric, w=w + 2, **keywords),
        ]

    assert_derivatives(distances, drawn((2, depth), (4, depth), (depth,)), step=1e-7)


@full
@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
def test_counts_vary_only_with_their_weights(metric):
    a = nr.asarray([[0.0, 1, 1], [1, 0, 1], [0, 0, 0], [0, 0, 0]])
    assert_derivatives(lambda w: [pdist(a, metric, w=w + 2), cdist(a, a, metric, w=w + 2)], drawn((3,)))
    assert not nr.grad(lambda x: pdist(x, metric).sum() + 0 * x.sum())(a).any()


@full
@pytest.mark.parametrize(
    "distances",
    [
        lambda a, b, m: [cdist(a, b, "seuclidean"), pdist(a, "seuclidean", V=m[0] + 2)],
        lambda a, b, m: [cdist(a, b, "mahalanobis"), pdist(a, "mahalanobis", VI=m + 4 * nr.eye(3))],
        lambda a, b, m: [cdist(a, b, lambda u, v: u @ m @ v)],
    ],
)
def test_metrics_with_a_form(distances):
    arrays = drawn((3, 3), (4, 3), (3, 3))
    assert_derivatives(distances, arrays)
    for found, expected in zip(nr.graph.record(distances, *arrays)(*arrays), distances(*arrays), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-13)


@pytest.mark.parametrize(
    ("metric", "keywords"), [*METRICS, pytest.param("mahalanobis", {"VI": np.eye(3)}, marks=full)]
)
def test_equal_points_have_no_gradient(metric, keywords):
    a = nr.asarray([[1.0, 0.0, 3.0]] * 2)
    found = nr.grad(lambda x: pdist(x, metric, **keywords).sum() + cdist(x, a, metric, **keywords).sum())(a)
    assert not found.any()


@full
@pytest.mark.parametrize("scale", [1e-200, 1.0, 1e200])
def test_a_direction_is_found_at_any_scale_and_offset(scale):
    a, b = (
        nr.asarray([[2.0**40 + 3, 4]]) * 2.0 ** round(np.log2(scale)),
        nr.asarray([[2.0**40, 0]]) * 2.0 ** round(np.log2(scale)),
    )
    np.testing.assert_allclose(nr.grad(lambda x: cdist(x, b).sum())(a), [[0.6, 0.8]], rtol=1e-15)


@pytest.mark.parametrize(
    "metric", ["euclidean", *(pytest.param(x, marks=full) for x in ("sqeuclidean", "cosine"))]
)
def test_many_long_points(metric):
    assert_derivatives(lambda a, b: [cdist(a, b, metric), pdist(a, metric)], drawn((16, 8), (17, 8)))


def test_products_do_not_serve_where_they_would_cancel():
    (b,) = drawn((16, 8))
    a = b + 1e-12 * b[::-1]
    gaps = np.asarray(a - b)
    expected = gaps / np.linalg.norm(gaps, axis=1, keepdims=True)
    np.testing.assert_allclose(nr.grad(lambda x: nr.trace(cdist(x, b)))(a), expected, rtol=1e-14)


def test_a_nan_among_many_points_spoils_only_what_uses_it():
    a, b = drawn((16, 8), (17, 8))
    b[0, 0] = np.nan
    found = nr.grad(lambda x: cdist(x, b)[0].sum())(a)
    assert nr.isnan(found[0]).any()
    assert not found[1:].any()


def test_an_unused_distance_hides_its_nan():
    b = nr.asarray([[3.0, 4.0], [np.nan, 0.0]])
    np.testing.assert_allclose(nr.grad(lambda x: cdist(x, b)[0, 0])(nr.zeros((1, 2))), [[-0.6, -0.8]])


def test_the_terms_are_never_stored():
    graph = nr.graph.record(nr.grad(lambda x: cdist(*x).sum()), drawn((20, 30), (40, 30)))
    assert max(x.size for x in graph.specs) == 40 * 30


def test_the_upper_triangle_takes_the_gradient():
    found = nr.grad(lambda x: squareform(x, checks=False) @ nr.asarray([1.0, 2, 3]))(nr.ones((3, 3)))
    assert found.tolist() == [[0, 1, 2], [0, 0, 3], [0, 0, 0]]
