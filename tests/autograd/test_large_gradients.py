"""The kernels and short cuts that only larger gradients take. NumPy's formulas are the judge."""

import numpy as np
import pytest
import scipy.sparse

import numr as nr
from numr import sparse
from numr.spatial import cdist, pdist
from tests.support.derivatives import assert_derivatives, drawn
from tests.support.strided import threads

full = pytest.mark.full
REALS = ["float64", pytest.param("float32", marks=full)]


def normal(*shape, dtype="float64", seed=0):
    real, imag = np.random.default_rng([seed, *shape]).standard_normal((2, *shape))
    return (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)


def pulled(function, g, *arrays):
    """Return the gradients, which must have the same bits on any number of threads."""
    found = []
    for count in (1, 3):
        with threads(count):
            found.append(
                nr.vjp(function, *(x if sparse.issparse(x) else nr.asarray(x) for x in arrays))[1](g)
            )
    found = [[np.asarray(x.data if sparse.issparse(x) else x) for x in each] for each in found]
    for one, several in zip(*found, strict=True):
        np.testing.assert_array_equal(one, several)
    return found[0]


def assert_close(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        allowed = 100 * np.finfo(ours.dtype).eps * np.nanmax(abs(theirs))
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=allowed)


def ragged(dtype):
    """Empty rows at both ends and between, short ones, and one that spans several chunks."""
    rng = np.random.default_rng(0)
    lengths = np.concatenate([[0, 0], rng.integers(0, 20, 3000), [1500, 0, 17, 16, 0]])
    indptr = np.concatenate([[0], lengths.cumsum()])
    entries = normal(indptr[-1], dtype=dtype), rng.integers(0, 300, indptr[-1]), indptr
    return scipy.sparse.csr_array(entries, (len(lengths), 300))


@pytest.mark.parametrize("dtype", [*REALS, pytest.param("complex128", marks=full)])
@pytest.mark.parametrize("columns", [(), (11,), *(pytest.param((n,), marks=full) for n in (1, 3, 32))])
@pytest.mark.parametrize("format", ["csr", *(pytest.param(x, marks=full) for x in ("csc", "coo"))])
def test_stored_values_of_a_product(format, columns, dtype):
    theirs = {"csr": ragged(dtype), "csc": ragged(dtype).T, "coo": ragged(dtype).tocoo()}[format]
    (rows, width), places = theirs.shape, theirs.tocoo()
    g, x = normal(*columns, rows, dtype=dtype).T, normal(2 * width, *columns, dtype=dtype)[::-2]
    found = pulled(lambda a: a @ nr.asarray(x), g, getattr(sparse, f"{format}_array")(theirs))
    assert_close(found, [(g[places.row] * x[places.col].conj()).reshape(theirs.nnz, -1).sum(1)])


def test_a_sparse_gradient_has_a_pattern_of_its_own():
    a, seen = sparse.csr_array(([1.0, 2.0], [0, 1], [0, 1, 2])), []
    found = nr.grad(lambda x: seen.append(x.indices) or (x @ nr.ones(2)).sum())(a)
    found.indices[0] = 1
    assert a.indices.tolist() == seen[0].tolist() == [0, 1]
    with pytest.raises(ValueError, match="read-only"):
        seen[0][0] = 1


SLOPES = {
    "euclidean": lambda gaps: gaps / np.linalg.norm(gaps, axis=-1, keepdims=True).clip(1e-30),
    "sqeuclidean": lambda gaps: 2 * gaps,
    "cityblock": np.sign,
    "chebyshev": lambda gaps: np.sign(gaps) * (abs(gaps) == abs(gaps).max(-1, keepdims=True)),
}


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("depth", [19, *(pytest.param(x, marks=full) for x in (1, 3, 140))])
@pytest.mark.parametrize("metric", ["euclidean", *(pytest.param(x, marks=full) for x in list(SLOPES)[1:])])
def test_distances_between_many_points(metric, depth, dtype):
    a, b, g = (
        normal(depth, 133, dtype=dtype).T,
        normal(270, depth, dtype=dtype),
        normal(133, 270, dtype=dtype),
    )
    terms = g[..., None] * SLOPES[metric](a[:, None] - b).astype(float)
    assert_close(pulled(lambda a, b: cdist(a, b, metric), g, a, b), [terms.sum(1), -terms.sum(0)])
    terms = np.triu(g[:, :133], 1)[..., None] * SLOPES[metric](a[:, None] - a).astype(float)
    found = pulled(lambda a: pdist(a, metric), g[np.triu_indices(133, 1)], a)
    assert_close(found, [terms.sum(1) - terms.sum(0)])


def test_tiles_hide_a_nan_behind_a_zero_weight():
    a, b, g = normal(40, 19), normal(50, 19), normal(40, 50)
    b[7, 2], g[1:, 7] = np.nan, 0
    (found,) = pulled(lambda a: cdist(a, nr.asarray(b)), g, a)
    terms = np.delete(g[..., None] * SLOPES["euclidean"](a[:, None] - b), 7, 1)
    assert np.isnan(found[0]).all()
    assert_close([found[1:]], [terms.sum(1)[1:]])


@full
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "canberra"])
def test_tiles_to_second_order(metric):
    assert_derivatives(lambda a, b: [cdist(a, b, metric)], drawn((40, 11), (43, 11)), step=1e-7)


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize(
    "values", ["distinct", pytest.param("tied", marks=full), pytest.param("nan", marks=full)]
)
@pytest.mark.parametrize("semiring", ["min_plus", pytest.param("min_max", marks=full)])
def test_large_semiring_products(semiring, values, dtype):
    a, b, g = (normal(*shape, dtype=dtype) for shape in ((2, 1, 21, 140), (3, 140, 19), (2, 3, 21, 19)))
    if values != "distinct":
        a, b = a.round(), b.round()
    if values == "nan":
        a[0, 0, 3, 5] = b[1, 5, 2] = b[2, 9, 9] = np.nan
    left, right = a[..., None], b[:, None]
    terms = left + right if semiring == "min_plus" else np.maximum(left, right)
    wins = (terms == terms.min(-2, keepdims=True)) | np.isnan(terms)
    shares = g[..., None, :] * wins / wins.sum(-2, keepdims=True)
    for_a, for_b = (
        shares if semiring == "min_plus" else shares * ((x > y) + 0.5 * (x == y) + np.isnan(x))
        for x, y in ((left, right), (right, left))
    )
    found = pulled(lambda a, b: nr.semiring_matmul(a, b, semiring), g, a, b)
    assert_close(found, [for_a.sum((1, 4))[:, None], for_b.sum((0, 2))])


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("count", [5, 70])
def test_coefficients_from_many_points(count, dtype):
    x, g = np.tanh(normal(60_001, dtype=dtype))[::-1], normal(60_001, dtype=dtype, seed=1)
    expected = np.vander(x.astype(float), count)[1:].T @ g[1:]
    x[0], g[0] = np.nan, 0
    assert_close(pulled(lambda c: nr.polyval(c, nr.asarray(x)), g, normal(count, dtype=dtype)), [expected])


@pytest.mark.parametrize("point", [[0.3, 1.7, -2.9, 0.11], [0.3, 0.0, -2.9, 0.11]])
def test_a_recorded_product_has_the_eager_gradient(point):
    x, gradient = nr.asarray(point), nr.grad(nr.prod)
    assert nr.graph.record(gradient, x)(x).tolist() == gradient(x).tolist()


@full
def test_a_constant_line_spoils_no_other_score():
    x, g = normal(3, 5), normal(3, 5, seed=1)
    x[1] = 2
    (found,) = pulled(lambda x: nr.stats.zscore(x, 1), g, x)
    assert not found[1].any()
    assert_close([found[::2]], pulled(lambda x: nr.stats.zscore(x, 1), g[::2], x[::2]))
