import pickle

import numpy as np
import pytest

import numr as nr
from numr.cpu.dense.svd import launch
from numr.linalg import LinAlgError, SVDResult, svd, svdvals
from tests.support.alarms import stop_ever_later
from tests.support.matrices import (
    DTYPES,
    TINY_BLOCKS,
    gaussian,
    general_families,
    sizes_around,
    tuned,
    wide,
)
from tests.support.spectra import from_lower, is_good, svd_ratios, tridiagonal_families
from tests.support.strided import scattered, threads

#: Stacks of such matrices do not go one to a lane. The last two take QR first.
SHAPES = [(23, 19), (19, 23), (launch.OBLONG_LENGTH + 30, 25), (9, launch.OBLONG_LENGTH + 30)]


def random(shape, dtype="float64"):
    return gaussian(np.random.default_rng(0), shape, dtype)


def bits(*parts):
    return [np.asarray(part).tobytes() for part in parts]


def check(a, label):
    for full in {False, a.shape[0] != a.shape[1]}:
        u, s, vh = svd(a, full)
        assert (u.dtype, s.dtype, vh.dtype) == (a.dtype, a.real.dtype, a.dtype)
        assert (u.shape[1], len(vh)) == (a.shape if full else (min(a.shape),) * 2)
        assert is_good(*svd_ratios(a, u, s, vh)), label
    # The values that are found alone, by another method, must fit the same vectors.
    assert is_good(*svd_ratios(a, u, svdvals(a), vh)), label


@pytest.mark.parametrize("dtype", DTYPES)
def test_hard_families(dtype, blocks):
    rng = np.random.default_rng(0)
    squares = [(order, order) for order in [*sizes_around("BIDIAGONAL_LEAF"), 34]]
    for shape in [*squares, (0, 3), (3, 0), (1, 7), (7, 1), (40, 5), *SHAPES]:
        for name, a in (general_families(rng, *shape, dtype) | {"ones": np.ones(shape, dtype)}).items():
            check(a, (shape, name))


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_either_side_of_each_change_of_route(dtype):
    length = launch.OBLONG_LENGTH
    for shape in [(length - 1, 4), (length, 4), (1, length), (210, 139), (210, 140), (210, 141)]:
        check(random(shape, dtype), shape)
    # The most columns that always go by the tree, its first two blocks, and the first two bands and three.
    for shape in [
        (length, 24),
        (length, 25),
        (1027, 3),
        (1028, 3),
        (209, 84),
        (210, 84),
        (1199, 25),
        (1200, 25),
    ]:
        check(random(shape, dtype), shape)
    with tuned(BIDIAGONAL_CROSSOVER=20, BIDIAGONAL_PANEL=4):
        for order in range(18, 31):
            check(random((order, order), dtype), order)


@pytest.mark.parametrize("dtype", DTYPES[:2])
def test_bidiagonals_that_deflate_and_cluster(dtype, blocks):
    rng = np.random.default_rng(0)
    for order in (7, 42, 85):
        for name, (d, e) in tridiagonal_families(rng, order, np.dtype(dtype)).items():
            a = (np.diag(d) + np.diag(e, 1)).astype(dtype)
            check(a, (order, name))
            check(a * (rng.random(a.shape) < 0.8), (order, name, "with zeros"))


def test_tiny_values_of_a_bidiagonal_keep_their_digits():
    rng = np.random.default_rng(0)
    for _ in range(400):
        order, decades = rng.integers(2, 40), rng.choice([1, 8, 40])
        d, e = 10 ** -rng.uniform(0, decades, (2, order))
        a = np.diag(np.sort(d) if order % 3 == 0 else d) + np.diag(e[1:], 1)
        wanted = np.linalg.svdvals(a)
        fits = wanted > 1e-140
        np.testing.assert_allclose(np.asarray(svdvals(a))[fits], wanted[fits], rtol=5e-14)


def test_a_diagonal_comes_back_exactly(blocks):
    d = np.random.default_rng(0).permutation([0.0, 0.0, 3.0, -3.0, *2.0 ** -np.arange(0, 400, 10)])
    wanted = np.sort(abs(d))[::-1].tolist()
    assert svd(np.diag(d)).S.tolist() == svdvals(np.diag(d)).tolist() == wanted


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [*SHAPES[1:3], (3, 300)])
def test_the_ends_of_the_range(shape, dtype):
    a, limits = np.round(4 * random(shape, dtype)), np.finfo(dtype)
    wanted = np.linalg.svdvals(wide(a))
    for scale in (limits.max / a.real.dtype.type(1.01 * wanted[0]), limits.smallest_subnormal * 1024):
        for full in (False, True):
            u, s, vh = svd(a * scale, full)
            assert is_good(*svd_ratios(a, u, wanted, vh))
        for values in (s, svdvals(a * scale)):
            np.testing.assert_allclose(wide(values) / scale, wanted, rtol=1e-4)
    # Even where the values overflow, the vectors are right.
    u, s, vh = svd(a * (limits.max / 32), False)
    assert float(s[0]) == np.inf
    assert is_good(*svd_ratios(a, u, wanted, vh))


@pytest.mark.parametrize("dtype", DTYPES[:2])
def test_a_tiny_corner_beside_a_large_one(dtype, blocks):
    """Products of two of its elements underflow, which the fused pass must not let spoil the vectors."""
    for exponent in np.linspace(0.4, 1.1, 8) * np.finfo(dtype).minexp:
        a = random((12, 12), dtype)
        a[0, 1:] *= a.dtype.type(2.0**exponent)
        a[1:, 0] = 0
        check(a, exponent)


@pytest.mark.parametrize("shape", SHAPES)
def test_stacks_in_any_layout_are_only_read(shape, blocks):
    rng, a = np.random.default_rng(0), random((2, 1, *shape))
    for _ in range(4):
        view = scattered(rng, a)
        before, parts = view.tobytes(), svd(view, False, overwrite_a=True)
        for index in np.ndindex(2, 1):
            assert is_good(*svd_ratios(a[index], *(part[index] for part in parts)))
        np.testing.assert_allclose(svdvals(view, overwrite_a=True), parts.S, rtol=1e-13)
        assert view.tobytes() == before


@pytest.mark.parametrize("shape", [(0, 4, 3), (2, 0, 3), (2, 300, 0), (0, 300, 2), (3, 0, 0)])
def test_empty_results_are_numpys(shape):
    a = np.ones(shape)
    for full in (False, True):
        for ours, wanted in zip(svd(a, full), np.linalg.svd(a, full), strict=True):
            np.testing.assert_array_equal(np.asarray(ours), wanted, strict=True)
    assert svdvals(a).shape == (shape[0], min(shape[1:]))


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_bits_do_not_depend_on_threads(dtype, blocks, request):
    is_tiny = "tiny" in request.node.name
    for shape in [(61, 53), (3, 20, 41), (11, 210)] if is_tiny else [(330, 301), (3, 90, 90), (700, 60)]:
        a, results = random(shape, dtype), []
        for count in (1, 2, 5):
            with threads(count):
                results.append(bits(*svd(a), *svd(a, False), svdvals(a)))
        assert results[0] == results[1] == results[2], shape


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("shape", SHAPES[1:3])
def test_a_matrix_that_is_not_finite_is_named_or_made_nan(shape, bad, blocks):
    good = random((2, 2, *shape))
    calls = [lambda a, **x: svd(a, **x), lambda a, **x: svd(a, False, **x), lambda a, **x: [svdvals(a, **x)]]
    for corner in [(0, 0), (0, -1), (-1, 0), (-1, -1)]:
        a = good.copy()
        a[1, 0][corner] = bad
        for call in calls:
            with pytest.raises(LinAlgError, match=r'matrix \[1, 0\] of the batch holds NaN.*errors="nan"'):
                call(a, check_finite=False)
            for part, wanted in zip(call(a, errors="nan"), call(good), strict=True):
                assert np.isnan(np.asarray(part[1, 0])).all()
                assert bits(part[0], part[1, 1]) == bits(wanted[0], wanted[1, 1])


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_a_hermitian_matrix_is_read_from_below(dtype):
    a = from_lower(random((19, 19), dtype))
    a[-1] = a[:, -1] = 0
    spoilt = np.where(np.tri(19, dtype=bool), a, np.nan)
    u, s, vh = svd(spoilt, hermitian=True)
    assert is_good(*svd_ratios(a, u, s, vh), *svd_ratios(a, u, svd(spoilt, True, False, True), vh))
    assert all(np.isnan(np.asarray(x)).all() for x in svd(spoilt.T, hermitian=True, errors="nan"))
    with pytest.raises(LinAlgError, match=r"svd: the matrix must be square.*\(2, 3\)"):
        svd(np.ones((2, 3)), hermitian=True)


def test_arguments_and_results():
    result = svd([[0, 2], [3, 0]], lapack_driver="gesvd")
    copy = pickle.loads(pickle.dumps(result))
    assert (type(copy), copy.S.dtype, copy.S.tolist()) == (SVDResult, nr.float64, [3, 2])
    assert svd(np.eye(2, dtype="float16"), compute_uv=False).dtype == nr.float32
    with pytest.raises(LinAlgError, match=r"svdvals: needs a matrix.*\(3,\)"):
        svdvals(np.ones(3))
    with pytest.raises(ValueError, match="lapack_driver must be 'gesdd' or 'gesvd', not 'qr'"):
        svd(np.eye(2), lapack_driver="qr")
    with pytest.raises(ValueError, match="errors must be 'raise' or 'nan', not 'ignore'"):
        svd(np.eye(2), errors="ignore")


@pytest.mark.parametrize("shape", [(100, 100), (300, 60)])
@pytest.mark.parametrize("function", [svd, svdvals])
def test_a_signal_stops_every_stage(function, shape):
    a = nr.asarray(random(shape))
    with tuned(**TINY_BLOCKS):
        wanted = bits(*function(a))
        stops, result = stop_ever_later(lambda: function(a))
    assert stops > 0
    assert bits(*result) == wanted
