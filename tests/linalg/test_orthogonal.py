"""The modes of QR, its skinny route and its column pivoting."""

import numpy as np
import pytest
import scipy.linalg

import numr as nr
from tests.support import matrices
from tests.support.matrices import DTYPES, LIMIT, TINY_BLOCKS, gaussian, sizes_around, tuned
from tests.support.strided import scattered, threads

RECTANGLES = [(0, 3), (3, 0), (1, 7), (7, 1), (23, 9), (9, 23), (40, 110)]


def arrays(result):
    return [np.asarray(part) for part in result]


@pytest.mark.parametrize("dtype", DTYPES)
def test_skinny_matrices_are_stable_at_every_depth_of_the_tree(dtype):
    rng = np.random.default_rng(0)
    for shape in [(47, 3), (48, 3), (49, 3), (700, 3), (400, 1), (81, 5), (500, 5)]:
        for name, a in matrices.general_families(rng, *shape, dtype).items():
            with tuned(**TINY_BLOCKS | {"TALL_BYTES": 24 * 3 * a.itemsize}):
                q, r = arrays(nr.linalg.qr(scattered(rng, a)))
                np.testing.assert_array_equal(nr.linalg.qr(a, "r"), r)
            assert max(matrices.qr_ratios(a, q, r)) < LIMIT, (name, shape)
            assert not np.tril(r, -1).any()


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_skinny_stacks_have_numpys_signs(dtype):
    a = gaussian(np.random.default_rng(1), (2, 2500, 21), dtype)
    for ours, numpys in zip(nr.linalg.qr(a), np.linalg.qr(a), strict=True):
        np.testing.assert_allclose(ours, numpys, atol=1e-12)


@pytest.mark.parametrize("dtype", DTYPES)
def test_columns_of_any_sizes_each_keep_their_digits(dtype):
    information = np.finfo(dtype)
    small, large = information.tiny / information.eps, information.max / 2**10
    scales = np.array([small**0.4, small, large**0.4, large, 1, small, large], information.dtype)
    a = gaussian(np.random.default_rng(2), (40, 7), dtype)
    q, r = arrays(nr.linalg.qr(a * scales))
    assert max(matrices.qr_ratios(a, q, r / scales)) < LIMIT


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("mode", ["economic", "full"])
def test_pivoting_is_stable_and_takes_the_longest_column(dtype, mode, blocks):
    rng, eps = np.random.default_rng(3), np.finfo(dtype).eps
    for shape in [(n, n) for n in sizes_around("PIVOTED_PANEL")] + RECTANGLES:
        for name, a in matrices.general_families(rng, *shape, dtype).items():
            q, r, order = arrays(nr.linalg.qr(scattered(rng, a), mode, pivoting=True))
            assert q.shape == (shape[0], shape[0] if mode == "full" else min(shape))
            assert (order.dtype, sorted(order)) == (np.int32, list(range(shape[1])))
            assert max(matrices.qr_ratios(a[:, order], q, r)) < LIMIT, (name, shape)
            assert not np.tril(r, -1).any()
            sizes = abs(matrices.wide(r))
            left = np.hypot.accumulate(sizes[::-1])[::-1].max(axis=1, initial=0)[: min(shape)]
            slack = np.finfo(dtype).smallest_subnormal * 100
            assert (left <= sizes.diagonal() * (1 + 20 * np.sqrt(eps)) + slack).all(), (name, shape)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("shape", [(130, 120), (9, 14), (1, 1)])
def test_pivoted_and_raw_forms_are_lapacks(shape, dtype, blocks):
    a = gaussian(np.random.default_rng(4), shape, dtype)
    (packed, taus), r, order = scipy.linalg.qr(a, mode="raw", pivoting=True)
    ours = nr.linalg.qr(a, "raw", pivoting=True)
    pairs = [
        ([*ours[0], *ours[1:]], [packed, taus, r, order]),
        (nr.linalg.qr(a, "r", pivoting=True), [r, order]),
        (nr.linalg.qr(a, pivoting=True), scipy.linalg.qr(a, mode="economic", pivoting=True)),
        (nr.linalg.qr(np.stack([a, 2 * a]), "raw"), np.linalg.qr(np.stack([a, 2 * a]), "raw")),
    ]
    for results, expected in pairs:
        for result, wanted in zip(results, expected, strict=True):
            np.testing.assert_allclose(np.asarray(result), wanted, atol=1e-11, strict=True)


def test_ties_go_as_in_lapack(blocks):
    a = np.diag(np.arange(40.0) % 3)
    assert nr.linalg.qr(a, pivoting=True).P.tolist() == scipy.linalg.qr(a, pivoting=True)[2].tolist()


@pytest.mark.parametrize("pivoting", [False, True])
def test_bits_do_not_depend_on_threads(pivoting, blocks):
    for shape in [(2600, 3), (3, 150, 90)]:
        a, results = gaussian(np.random.default_rng(5), shape, "float64"), []
        for count in (1, 2, 5):
            with threads(count):
                results.append([x.tobytes() for x in arrays(nr.linalg.qr(a, pivoting=pivoting))])
        assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("pivoting", [False, True])
def test_what_is_not_finite_shows_or_is_refused(bad, pivoting, blocks):
    for place in [(0, 0), (2599, 2), (1000, 1)]:
        a = gaussian(np.random.default_rng(6), (2600, 3), "float64")
        a[place] = bad
        assert not np.isfinite(np.asarray(nr.linalg.qr(a, pivoting=pivoting).R)).all()
    with pytest.raises(ValueError, match=r"qr: .*NaN or infinity"):
        nr.linalg.qr(a, pivoting=pivoting, check_finite=True)
