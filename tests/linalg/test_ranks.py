import numpy as np
import pytest
import scipy.linalg

import numr as nr
import numr.array_api.linalg
from tests.support.matrices import adjoint, gaussian, with_spectrum

SHAPES = [(1, 1), (7, 7), (12, 5), (5, 12), (0, 3), (3, 0)]
NORMS = [None, 2, -2, 1, -1, np.inf, -np.inf, "fro", "nuc"]


def of_rank(shape, rank, dtype="float64"):
    return with_spectrum(np.random.default_rng(0), *shape, np.linspace(3, 1, rank), dtype)


def assert_close(ours, expected):
    np.testing.assert_allclose(np.asarray(ours), expected, atol=1e-12, strict=True)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("shape", SHAPES)
def test_rank_inverse_subspaces_and_polar_form(shape, dtype):
    for rank in {min(shape), min(shape) // 2}:
        a = of_rank(shape, rank, dtype)
        inverse = np.linalg.pinv(a, 1e-10)
        assert_close(nr.linalg.pinv(a), inverse)
        assert nr.linalg.matrix_rank(a) == nr.linalg.pinv(a, return_rank=True)[1] == rank
        spanning, null = np.asarray(nr.linalg.orth(a)), np.asarray(nr.linalg.null_space(a))
        assert (spanning.shape, null.shape) == ((shape[0], rank), (shape[1], shape[1] - rank))
        assert_close(spanning @ adjoint(spanning), a @ inverse)
        assert_close(null @ adjoint(null), np.eye(shape[1]) - inverse @ a)
        for side in ("right", "left"):
            u, p = map(np.asarray, nr.linalg.polar(a, side))
            assert_close(u @ p if side == "right" else p @ u, a)
            assert_close(np.linalg.svdvals(u), np.ones(min(shape)))
            assert (p == adjoint(p)).all()
            assert (np.linalg.eigvalsh(p) > -1e-13).all()


def test_single_precision_does_not_invert_its_rounding_errors():
    a = of_rank((20, 20), 4, "float32")
    np.testing.assert_allclose(np.asarray(nr.linalg.pinv(a)), scipy.linalg.pinv(a), atol=1e-5, strict=True)


def test_pinv_keeps_what_numpy_keeps_unless_it_could_be_rounding():
    for rows, least, rank in [(2, 8e-16, 1), (2, 2e-15, 2), (5000, 1e-13, 2)]:
        a = np.eye(rows, 2) * [1, least]
        assert nr.linalg.pinv(a, return_rank=True)[1] == rank
        np.testing.assert_allclose(np.asarray(nr.linalg.pinv(a)), np.linalg.pinv(a), atol=1e-9)
    assert abs(nr.array_api.linalg.pinv(nr.asarray(a))).max() == 1
    assert_close(nr.linalg.pinv(np.full((500, 100), 0.1)), np.full((100, 500), 2e-4))


def test_tolerances_may_differ_by_matrix():
    a, tolerances = np.stack([np.diag([8.0, -2, 0.5])] * 2), [0.1, 0.6]
    for hermitian in (False, True):
        assert nr.linalg.matrix_rank(a, tolerances, hermitian).tolist() == [3, 2]
        assert nr.linalg.matrix_rank(a, None, hermitian, rtol=tolerances).tolist() == [2, 1]
        assert_close(nr.linalg.pinv(a, tolerances, hermitian), np.linalg.pinv(a, tolerances))
    assert_close(nr.linalg.pinv(a[0], atol=1.5, rtol=0.1), scipy.linalg.pinv(a[0], atol=1.5, rtol=0.1))
    assert nr.linalg.orth(a, 0.1).shape == (2, 3, 2)
    assert [int(nr.linalg.matrix_rank(x)) for x in (0, [0, 0], [0, 2])] == [0, 0, 1]


@pytest.mark.parametrize("p", NORMS)
def test_condition_numbers(p):
    a = gaussian(np.random.default_rng(1), (4, 5, 5), "complex128")
    expected = np.linalg.cond(a[:3], p)
    a[1] *= 2.0**-1020
    a[2] *= 2.0**1020
    a[3] = 0
    np.testing.assert_allclose(np.asarray(nr.linalg.cond(a, p)), [*expected, np.inf], rtol=1e-12, strict=True)


def test_nan_is_not_taken_for_singularity():
    assert np.isnan(float(nr.linalg.cond([[1, np.nan], [0, 1]], 1)))


@pytest.mark.parametrize("name", ["pinv", "matrix_rank", "cond", "null_space", "orth", "polar"])
def test_errors_name_the_function(name):
    with pytest.raises(nr.linalg.LinAlgError, match=f"{name}: the matrix holds NaN"):
        getattr(nr.linalg, name)([[1, np.nan], [0, 1]])


@pytest.mark.parametrize(
    ("name", "a", "options", "words"),
    [
        ("pinv", np.eye(2), {"rcond": 0.1, "rtol": 0.1}, "only one"),
        ("pinv", np.eye(2), {"rcond": np.nan}, "must be a number"),
        ("pinv", np.ones(2), {}, "needs a matrix"),
        ("pinv", np.ones((2, 3)), {"hermitian": True}, "square"),
        ("matrix_rank", np.eye(2), {"tol": 0.1, "rtol": 0.1}, "only one"),
        ("cond", np.eye(2), {"p": 3}, "not 3"),
        ("cond", np.ones((2, 3)), {"p": 1}, "square"),
        ("cond", np.ones((0, 0)), {}, "empty"),
        ("orth", [np.eye(2), np.zeros((2, 2))], {}, r"ranks \[0, 2\]"),
        ("null_space", np.eye(2), {"lapack_driver": "x"}, "'x'"),
        ("polar", np.eye(2), {"side": "up"}, "'up'"),
    ],
)
def test_bad_arguments_are_named(name, a, options, words):
    with pytest.raises(ValueError, match=f"{name}: .*{words}"):
        getattr(nr.linalg, name)(a, **options)
