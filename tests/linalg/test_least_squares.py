import numpy as np
import pytest

import numr as nr
from numr.cpu.memory import idle_scratch
from tests.support import matrices
from tests.support.matrices import DTYPES, adjoint, gaussian, norm, ratio, wide, with_spectrum
from tests.support.strided import scattered, threads

SHAPES = [
    (1, 1),
    (1, 5),
    (5, 1),
    (6, 6),
    (23, 9),
    (9, 23),
    (60, 49),
    (49, 60),
    (150, 2),
    (3, 2500),
    (2500, 3),
]


def lstsq(*arguments, **options):
    return [np.asarray(part) for part in nr.linalg.lstsq(*arguments, **options)]


def assert_numpys(a, b, *rcond):
    for ours, numpys in zip(lstsq(a, b, *rcond), np.linalg.lstsq(a, b, *rcond), strict=True):
        tolerance = 2000 * np.finfo(a.dtype).eps * abs(numpys).max(initial=0)
        np.testing.assert_allclose(ours, numpys, rtol=0, atol=tolerance, strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("sides", [(), (1,), (70,)])
def test_all_four_results_are_numpys_at_full_and_at_lower_rank(dtype, sides, blocks):
    rng = np.random.default_rng(0)
    for rows, columns in SHAPES:
        count = min(rows, columns)
        for rank in {count, count // 2}:
            a = with_spectrum(rng, rows, columns, np.linspace(1, 3, count) * (np.arange(count) < rank), dtype)
            assert_numpys(scattered(rng, a), scattered(rng, gaussian(rng, (rows, *sides), dtype)), 1e-4)


@pytest.mark.parametrize("dtype", DTYPES)
def test_hard_matrices_leave_residuals_orthogonal_to_their_range(dtype, blocks):
    rng = np.random.default_rng(1)
    for rows, columns in SHAPES[:-2]:
        for name, a in matrices.general_families(rng, rows, columns, dtype).items():
            size = abs(a).max() or 1
            b = gaussian(rng, (rows, 2), dtype) * size
            x = wide(lstsq(a, b)[0])
            a, b = wide(a) / size, wide(b) / size
            scales = max(rows, columns), norm(a) or 1, norm(a) * norm(x) + norm(b)
            assert ratio(adjoint(a) @ (b - a @ x), dtype, *scales) < matrices.LIMIT, (name, rows, columns)


@pytest.mark.parametrize(("rows", "columns"), [(0, 0), (0, 3), (3, 0), (4, 2), (2, 4)])
@pytest.mark.parametrize("sides", [(), (0,), (2,)])
def test_empty_and_zero_systems(rows, columns, sides):
    assert_numpys(np.zeros((rows, columns)), np.full((rows, *sides), 2.0))


def test_the_cutoff_follows_numpy():
    a, b = np.diag([1, 1e-3, 5e-16, 1e-17]), np.ones(4)
    for rcond in (None, -1, 0, 1e-30, 1e-3, 0.5, 1, 7):
        assert_numpys(a, b, rcond)
    assert lstsq(a, b, cond=0.01, lapack_driver="gelsy", overwrite_a=True, overwrite_b=True)[2] == 1


def test_rank_that_the_diagonal_of_r_hides_is_found():
    kahan = matrices.general_families(np.random.default_rng(2), 90, 90, "float64")["kahan"]
    assert lstsq(kahan, np.ones(90), 1e-9)[2] == np.linalg.matrix_rank(kahan, rtol=1e-9) == 89


def test_room_for_singular_vectors_is_found_when_a_later_matrix_needs_it():
    rng = np.random.default_rng(6)
    a, b = gaussian(rng, (2, 131, 129), "float64"), np.ones(131)
    a[1, :, 5] = a[1, :, 4]
    idle_scratch.clear()
    x, _, rank, _ = lstsq(a, b)
    assert rank.tolist() == [129, 128]
    np.testing.assert_allclose(x, np.linalg.pinv(a, 1e-10) @ b, atol=1e-10)


def test_stacks_broadcast_and_mark_the_residuals_that_do_not_exist(blocks):
    rng = np.random.default_rng(3)
    a, b = gaussian(rng, (3, 1, 8, 4), "float64"), gaussian(rng, (2, 8, 5), "float64")
    a[1, 0, :, 2] = 0
    together = lstsq(a, b)
    for first, second in np.ndindex(3, 2):
        for whole, part in zip(together, lstsq(a[first, 0], b[second]), strict=True):
            np.testing.assert_array_equal(whole[first, second], part if part.size else np.nan)
    assert [x.shape for x in lstsq(a, b[0, :, 0])] == [(3, 1, 4), (3, 1, 1), (3, 1), (3, 1, 4)]
    assert [x.shape for x in lstsq(a[:0].mT, b[:, :4])] == [(0, 2, 8, 5), (0, 2, 0), (0, 2), (0, 2, 4)]


@pytest.mark.parametrize("shape", [(2600, 3), (120, 70), (70, 120)])
def test_bits_do_not_depend_on_threads(shape, blocks):
    rng, results = np.random.default_rng(4), []
    a, b = gaussian(rng, shape, "float64"), gaussian(rng, (shape[0], 2), "float64")
    for count in (1, 2, 5):
        with threads(count):
            results.append([x.tobytes() for x in lstsq(a, b)])
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("shape", [(2600, 3), (7, 4), (4, 7)])
def test_a_spoilt_side_leaves_the_others_alone(bad, shape):
    rng = np.random.default_rng(7)
    a, b = gaussian(rng, shape, "float64"), gaussian(rng, (shape[0], 3), "float64")
    clean = lstsq(a, b)
    b[-1, 1] = bad
    for spoilt, expected in zip(lstsq(a, b)[:2], clean[:2], strict=True):
        np.testing.assert_allclose(spoilt[..., ::2], expected[..., ::2], rtol=1e-11)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("shape", [(2600, 3), (7, 4), (4, 7)])
def test_what_is_not_finite(bad, shape):
    a, b = gaussian(np.random.default_rng(5), (3, *shape), "float64"), np.ones(shape[0])
    a[2, -1, -1] = bad
    with pytest.raises(nr.linalg.LinAlgError, match=r"lstsq: matrix \[2\] of the batch holds NaN"):
        lstsq(a, b)
    b[-1] = bad
    assert not np.isfinite(lstsq(a[0], b)[0]).any()
    with pytest.raises(ValueError, match="check_finite"):
        lstsq(a[0], b, check_finite=True)


@pytest.mark.parametrize(
    ("shapes", "options", "words"),
    [
        ([(3,), (3,)], {}, "needs a matrix"),
        ([(3, 2), (2,)], {}, r"needs b of shape \(3,\)"),
        ([(3, 2), ()], {}, r"needs b of shape \(3,\)"),
        ([(2, 3, 2), (4, 3, 1)], {}, "broadcast"),
        ([(3, 2), (3,)], {"rcond": 0.1, "cond": 0.1}, "only one"),
        ([(3, 2), (3,)], {"rcond": np.nan}, "real number"),
        ([(3, 2), (3,)], {"rcond": [0.1]}, "real number"),
        ([(3, 2), (3,)], {"lapack_driver": "gels"}, "'gels'"),
    ],
)
def test_bad_arguments_are_named(shapes, options, words):
    with pytest.raises(ValueError, match=f"lstsq: .*{words}"):
        lstsq(*map(np.ones, shapes), **options)
