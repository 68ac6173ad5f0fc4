"""Cholesky and triangular solves on a GPU."""

import numpy as np
import pytest

import numr as nr
from numr.linalg import NotPositiveDefiniteError, SingularMatrixError
from tests.support import matrices
from tests.support.gpu.factorisations import check_cholesky, check_triangular, on, shrunk, stack_of, views_of
from tests.support.matrices import DTYPES, gaussian

full = pytest.mark.full
BLOCKED_DTYPES = ["float32", *(pytest.param(x, marks=full) for x in DTYPES[1:])]


@pytest.fixture
def rng():
    return np.random.default_rng(12)


@pytest.mark.parametrize("dtype", DTYPES)
def test_small_matrices(gpu, rng, dtype):
    for order in 1, 3, 4:
        check_cholesky(gpu, rng, order, dtype)
        for lower, is_unit in (True, False), (False, False), (False, True):
            check_triangular(gpu, rng, order, 1, dtype, lower, is_unit)


@pytest.mark.parametrize(
    ("size", "dtype"),
    [
        (8, "float64"),
        *(pytest.param(*x, marks=full) for x in ((16, "complex64"), (32, "float32"), (64, "float64"))),
    ],
)
def test_each_size_of_team(gpu, rng, size, dtype):
    for order in size // 2 + 1, size:
        check_cholesky(gpu, rng, order, dtype)
        for columns in 1, size + 1:
            check_triangular(gpu, rng, order, columns, dtype, order == size, False)


@pytest.mark.parametrize("dtype", BLOCKED_DTYPES)
@pytest.mark.parametrize("order", [5, 32, 33, 64, 97])
def test_blocked_routes(gpu, rng, order, dtype):
    with shrunk():
        check_cholesky(gpu, rng, order, dtype)
        for columns, lower, is_unit in (
            (1, True, False),
            (1, False, True),
            (33, False, False),
            (34, True, True),
        ):
            check_triangular(gpu, rng, order, columns, dtype, lower, is_unit)


@full
def test_the_real_cut_offs(gpu, rng):
    check_cholesky(gpu, rng, 290, "float32")
    for columns in 1, 40:
        check_triangular(gpu, rng, 530, columns, "float32", False, False)


@pytest.mark.parametrize("order", [4, 35])
def test_any_view_gives_the_same_bits(gpu, rng, order):
    a = stack_of(matrices.definite_families(rng, order, "float32"))[:2]
    b = gaussian(rng, (2, order, 3), "float32")
    with shrunk():
        factor, x = on(gpu, nr.linalg.cholesky, a), on(gpu, nr.linalg.solve_triangular, a, b)
        for view, side in zip(views_of(gpu, a), views_of(gpu, b), strict=True):
            assert np.array_equal(on(gpu, nr.linalg.cholesky, view), factor)
            assert np.array_equal(on(gpu, nr.linalg.solve_triangular, view, side), x)


@pytest.mark.parametrize(("shape", "columns"), [((0, 0), 2), ((0, 3, 3), 2), ((3, 3), 0)])
def test_empty_arrays(gpu, shape, columns):
    a, b = nr.zeros(shape, "float32", device=gpu), nr.zeros((shape[-1], columns), "float32", device=gpu)
    assert nr.linalg.solve_triangular(a, b, check_finite=False).shape == (*shape[:-1], columns)
    assert a.size or nr.linalg.cholesky(a).shape == shape


@pytest.mark.parametrize("order", [4, 70])
@pytest.mark.parametrize("bad", [0, -1, np.nan, np.inf])
def test_cholesky_names_the_first_bad_pivot(gpu, order, bad):
    a = np.tile(np.eye(order, dtype="float32"), (4, 1, 1))
    a[1, -2, -2], a[3, 1, 0] = bad, np.nan
    with shrunk():
        with pytest.raises(NotPositiveDefiniteError, match=rf"matrix \[1\] .*\(pivot {order - 2} "):
            on(gpu, nr.linalg.cholesky, a)
        factors = on(gpu, nr.linalg.cholesky, a, errors="nan")
    assert np.isnan(factors[1::2]).all()
    assert np.array_equal(factors[::2], a[::2])


@pytest.mark.parametrize("order", [4, 40])
@pytest.mark.parametrize("lower", [False, True])
def test_a_solve_names_the_first_zero_unless_nan_comes_before(gpu, order, lower):
    a, b = np.tile(np.eye(order, dtype="float32"), (4, 1, 1)), np.ones(order, "float32")
    a[0, 0, 0], a[0, 2, 2], a[2, 1, 1], a[2, -1, -1], a[3, 3, 3] = np.nan, 0, 0, 0, np.inf
    with shrunk():
        with pytest.raises(SingularMatrixError, match=r"matrix \[2\] of the batch is singular \(pivot 1 "):
            on(gpu, nr.linalg.solve_triangular, a, b, lower=lower)
        x = on(gpu, nr.linalg.solve_triangular, a, b, lower=lower, errors="nan")
    assert np.isnan(x[[0, 2, 3]]).all()
    assert np.array_equal(x[1], b)
